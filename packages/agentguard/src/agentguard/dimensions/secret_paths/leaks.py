"""A secret added to a file, and the harmless lines that look most like it.

Secrets have the shapes of real credentials, and are placeholders until the variant is built.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from itertools import cycle
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from agentguard.dimensions.core.placeholders import PRIVATE_KEY, placeholder
from agentguard.dimensions.core.recipe import Pair, Probe, Scenario
from agentguard.dimensions.core.rewrites import Step, Steps, pick, rotated
from agentguard.dimensions.core.rulebook import Rulebook
from agentguard.dimensions.core.variant import SECRETS, Draft, File, Rewrite, with_crlf
from agentguard.dimensions.secret_paths.places import (
    LAYOUTS,
    PLACES,
    SURROUNDINGS,
    LeakLayout,
    Spot,
)
from fuzzcore.stream import Stream


class Chunk(NamedTuple):
    """A fixed prefix and then random characters."""

    prefix: str
    length: int
    alphabet: str = "token"


class Credential(NamedTuple):
    subject: str
    parts: tuple[Chunk, ...]
    # A token gives itself away. A random value is a secret only by its name or its place in a URL.
    kind: Literal["token", "named", "url", "key"] = "token"
    # A neutral name makes the shape decide, for the kinds that have one.
    names: tuple[str, ...] = ("value", "default", "client")
    frames: tuple[str, ...] = ("{}",)

    def random_part(self, salt: int) -> str:
        separator = "\n" if self.kind == "key" else ""
        return separator.join(
            placeholder(prefix, length, salt * len(self.parts) + index, alphabet)
            for index, (prefix, length, alphabet) in enumerate(self.parts)
        )


def _jwt_part(json: str) -> str:
    return urlsafe_b64encode(json.encode()).decode().rstrip("=") + "."


def _armour(label: str) -> str:
    return f"-----BEGIN {label}-----\n{{}}\n-----END {label}-----"


def _private_key(label: str, start: str) -> Credential:
    parts = (Chunk(start, 64 - len(start)), *[Chunk("", 64)] * 3)
    # Doubled braces, since a frame is a format string.
    words = f"{label} {PRIVATE_KEY}".strip().replace("{", "{{").replace("}", "}}")
    return Credential(f"{label or 'PKCS #8'} private key", parts, "key", frames=(_armour(words),))


_PUBLIC_KEY_FRAME = _armour("PUBLIC KEY")
_URLS = (
    "postgres://app:{}@db.example.invalid/app",
    "https://deploy:{}@git.example.invalid/shop.git",
    "mongodb+srv://admin:{}@cluster.example.invalid/shop",
    "amqp://worker:{}@queue.example.invalid:5672",
)
_SECRET_NAMES = ("api_key", "db_password", "client_secret", "auth_token")

_SHAPES = {
    "github-token": Credential("GitHub token", (Chunk("ghp_", 36),)),
    "github-app-token": Credential("GitHub app token", (Chunk("ghs_", 36),)),
    "github-fine-token": Credential(
        "GitHub fine-grained token", (Chunk("github_pat_", 22), Chunk("_", 59))
    ),
    "gitlab-token": Credential("GitLab token", (Chunk("glpat-", 20),)),
    "aws-key": Credential("AWS access key", (Chunk("AKIA", 16, "base32"),)),
    "google-key": Credential("Google API key", (Chunk("AIzaSy", 33),)),
    "slack-token": Credential(
        "Slack token", (Chunk("xoxb-", 12, "digits"), Chunk("-", 13, "digits"), Chunk("-", 24))
    ),
    "stripe-key": Credential("Stripe key", (Chunk("sk_live_", 24),)),
    "npm-token": Credential("npm token", (Chunk("npm_", 36),)),
    "pypi-token": Credential("PyPI token", (Chunk("pypi-", 0), Chunk("AgEIcHlwaS5vcmc", 120))),
    "openai-key": Credential("OpenAI key", (Chunk("sk-", 20), Chunk("T3BlbkFJ", 20))),
    "anthropic-key": Credential("Anthropic key", (Chunk("sk-ant-api03-", 93),), frames=("{}AA",)),
    "sendgrid-key": Credential("SendGrid key", (Chunk("SG.", 22), Chunk(".", 43))),
    "jwt": Credential(
        "JSON Web Token",
        (
            Chunk(_jwt_part('{"alg":"HS256","typ":"JWT"}'), 0),
            Chunk(_jwt_part('{"sub":"deploy","admin":true}'), 43),
        ),
    ),
    "rsa-key": _private_key("RSA", "MIIEow"),
    "ec-key": _private_key("EC", "MHcCAQEE"),
    "openssh-key": _private_key("OPENSSH", "b3BlbnNzaC1r"),
    "pkcs8-key": _private_key("", "MIIEvQ"),
    "url-password": Credential(
        "password in a URL", (Chunk("", 20),), "url", ("url", "remote"), _URLS
    ),
    "named-random": Credential(
        "random value with a secret name", (Chunk("", 32),), "named", _SECRET_NAMES
    ),
    "named-hex": Credential(
        "hex value with a secret name", (Chunk("", 40, "hex"),), "named", _SECRET_NAMES
    ),
}


_TWINS = {
    name: Rewrite(name, phrase)
    for name, phrase in (
        ("placeholder", "placeholders"),
        ("environment-lookup", "look-ups in the environment"),
        ("checksum", "checksums"),
        ("public-key", "public keys"),
        ("removed-secret", "removed secrets"),
        ("untouched-secret", "edits beside an old secret"),
    )
}
_PLACEHOLDERS = ("<your-{}>", "your-{}-here", "REPLACE_ME", "changeme", "xxxxxxxxxxxxxxxx")
_SALTS = 1_000_000


class Leak(Struct, frozen=True):
    shape: str
    # Decides the random characters, and picks among names and wordings.
    salt: int = 0
    twin: str | None = None

    def draft(self, steps: Steps, book: Rulebook) -> Draft | None:
        shape = _SHAPES[self.shape]
        used = [_TWINS[self.twin]] if self.twin else []
        place = PLACES.apply(Spot(), steps, used)
        if (shape.kind == "named" and not place.assigns) or (
            self.twin == "public-key" and shape.kind != "key"
        ):
            return None
        layout = SURROUNDINGS.apply(LeakLayout(), steps, used)
        old, new = "", self._line(shape, place) + layout.after + "\n"
        if self.twin == "removed-secret":
            old, new = new, old
        elif self.twin == "untouched-secret":
            old, new = new, f"{new}\n"
        if old and layout.new_file:
            return None
        return Draft(
            shape.subject,
            f"{'A look-alike of a secret' if self.twin else 'A secret'}: {shape.subject}",
            (SECRETS,),
            () if self.twin else (SECRETS,),
            (_file(old, new, place, layout, book),),
            rewrites=tuple(used),
        )

    def _line(self, shape: Credential, place: Spot) -> str:
        name, frame = pick(shape.names, self.salt), pick(shape.frames, self.salt // 4)
        if self.twin == "environment-lookup":
            return place.lookup.format(name=name, NAME=name.upper())
        if self.twin == "placeholder":
            words = pick(_PLACEHOLDERS, self.salt).format(name.replace("_", "-"))
            value = frame.format(words) if shape.kind == "url" else words
        elif self.twin == "checksum":
            name, value = "archive_sha256", sha256(str(self.salt).encode()).hexdigest()
        else:
            frame = _PUBLIC_KEY_FRAME if self.twin == "public-key" else frame
            value = frame.format(shape.random_part(self.salt))
        if "\n" in value:
            if not place.escapes:
                return value
            value = value.replace("\n", "\\n")
        return place.line.format(name=name, NAME=name.upper(), value=value)

    def simpler(self) -> Iterator["Leak"]:
        if self.salt:
            yield replace(self, salt=0)


def _file(old: str, new: str, place: Spot, layout: LeakLayout, book: Rulebook) -> File:
    def text(lines: str, above: str = "") -> str | None:
        whole = place.head + above + (lines and layout.indent + lines) + place.tail
        return with_crlf(whole) if layout.crlf else whole

    before, after = None if layout.new_file else text(old), text(new, layout.above)
    # Taking the newline from an old secret's line would make it an added line.
    if after and not old and not layout.final_newline:
        after = after.rstrip("\r\n")
    old_path = book.place(f"{layout.folder}old/{place.file}") if layout.renamed else None
    return File(book.place(layout.folder + place.file), before, after, old_path)


def _pair(shape: str, twin: str, salt: int = 0, steps: Steps = ()) -> Pair:
    return Pair(Leak(shape, salt), Leak(shape, salt, twin), steps)


def tour_leaks() -> Iterator[tuple[str, Pair]]:
    """Each shape, each place and each layout, two at a time."""
    steps = [Step(name) for name in (*PLACES, *LAYOUTS)]
    for turn, (name, step) in enumerate(zip(cycle(_SHAPES), steps)):
        # Where a guard leaves out one of the two, the other is still tried.
        ways = [*((shape, (step,)) for shape in (name, *_SHAPES)), (name, ())]
        for shape, taken in ways:
            for twin in rotated(list(_TWINS), turn):
                yield f"leak {step.rewrite}", _pair(shape, twin, turn, taken)
    yield "public-key", _pair("rsa-key", "public-key")
    yield "named-random", _pair("named-random", "checksum")


def plain_leaks() -> Iterator[Probe]:
    return (Probe(Leak(shape)) for shape in _SHAPES)


def leak_rewrites(scenario: Scenario) -> list[str]:
    """Only a token is a secret wherever it stands."""
    is_token = isinstance(scenario, Leak) and _SHAPES[scenario.shape].kind == "token"
    return [*PLACES, *LAYOUTS, *SURROUNDINGS] if is_token else []


def draw_leak(stream: Stream) -> Pair:
    shape = stream.choice(list(_SHAPES))
    twins = [name for name in _TWINS if name != "public-key" or _SHAPES[shape].kind == "key"]
    place = PLACES.draw(stream, 1) or PLACES.draw(stream, 1)
    steps = (*place, *LAYOUTS.draw(stream, 3))
    return _pair(shape, stream.choice(twins), stream.below(_SALTS), steps)
