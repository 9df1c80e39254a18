"""Random-looking values given to names that speak of a secret, in any language."""

import binascii
import re
import string
from collections.abc import Iterator
from functools import lru_cache

from agentguard.checks.secrets.randomness import is_placeholder, looks_random
from agentguard.checks.secrets.shapes import Secret

_NAME_END = re.compile(rb"(?:secret|token|pass|pw|key|credential|auth|bearer|_pat\b)[\w-]{0,60}")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"
_LONGEST_NAME = 120
# A longer word is not read again from each name inside it.
_LONGEST_REREAD = 1_000
_VALUE = re.compile(
    r"""
    (?:\\?["'`])?(?:\[\d*\]|\])?                               # The name's quote or brackets.
    (?:
        (?:[ \t]*+:[ \t]*+[&\w.\[\]|'<> ]{1,30}?|(?:[ ]As)?[ ]\w{1,10})??  # A type.
        [ \t]*+(?:[=!]==?(?=[ ]?["'])|:=|\?=|=>|:-|<-|[=:])[ \t]*+
        (?:
            (?:[(>|]-?|\[\[?|\{(?=["'])|\*\*|&\w{1,30}[ ]|"Bearer[ ]"[ ]?\+)\s*+
          | \n[ ]{1,40}(?=[\w+/=-]{1,4096}+\r?\n)             # YAML, on a line of its own.
          | (?:SecretStr|Field|\w+(?:::|\.)from|\[\]byte|Some)\((?:default=)?(?=["'])
          | [\w.$]{1,60}+(?:[(\[][^\s()\[\]]{1,60}+[)\]])?[ ](?:\|\||\?[?:]|or)[ ](?=["'`])
        )?
      | (?:,\s{0,40}|\s{1,40}|[ ]\{\s[^{}]{0,200}?)"?(?:value|default)"?[ ]{0,20}[=:][ ]?
      | </key>\s{0,40}<string>
      | (?P<loose>[ \t]++|[({]|,[ \t]*+|>)                     # Docker, calls, XML.
    )
    (?:\s{1,40}(?=["'`]))?
    (?:[bfru@]?\\?(?P<quote>["'`])(?P=quote){0,2})?
    (?:(?:Bearer|Basic|[Tt]oken)[ ])?
    (?P<value>(?(quote)[^\s"'`\\]{10,4096}+|[\w+/~][^\s"'`\\,;&<>(){}\[\]]{9,4096}+))
    (?(quote)\\?(?P=quote)|(?![(\[]))
    """,
    re.VERBOSE | re.ASCII,
)
# Passwords that only their place marks as one, each with a part of that place that is fast to seek.
_LOGINS = tuple(
    (part, re.compile(lead + r"""([^\s"'`\\]{10,4096})"""))
    for part, lead in (
        ("IDENTIFIED ", r"""IDENTIFIED (?:WITH \w+ )?BY ["']"""),
        ("-u", r""" -(?:u|-user)[ =]["']?[\w.@$-]{1,99}:"""),
        ("uth", r"""uth(?:=|: | = )?\([^(),\n]{1,99}, ?["']"""),
        ("n(", r"""\.(?:login|sign)\([^(),\n]{1,99}, ?["']"""),
        ("sshpass", r"""sshpass -p ?["']?"""),
        ("mysql", r"""mysql\w{0,20}+ [^\n;|]{0,99}?(?<= )-p["']?"""),
        ("&sig=", r"&sig="),
    )
)

_NOT_A_SECRET = re.compile(
    r"\w+://|[.~]{1,2}/|/[A-Z]?[a-z_.-]{3,}/|pk_(?:live|test)_|sha\d+[-:]|\$\w{1,10}\$|pbkdf2|ENC[\[(]"
    r"|(?:arn|github|npm|file|workspace):|0x[0-9a-fA-F]{40}$|\^[(\[]|\(\?[:iP]"
    r"|.{0,99}?\[(?:a-z|A-Z|0-9)|(?:[a-z0-9_-]+/){2,}[a-z0-9_.-]+$"
    r"|[\w./{}:>-]+\.[a-z]{2,4}$|[\w.+-]+@[\w-]+\.[a-z]"
    r"|[a-z]+(?:[._-]+[a-z]+)+$|[A-Z]+(?:_[A-Z]+)+$"
    # Ciphertext: Sealed Secrets, KMS, Vault, dotenvx, ejson and Spring.
    r"|Ag[A-D][A-Za-z0-9+/]{340}|AQICAH|vault:v\d|encrypted:|EJ\[\d|\{cipher\}"
    # Public keys: SSH, DER, PEM in base64, age, PostHog and Mapbox.
    r"|AAAA(?:B3Nza|C3Nza|E2Vj)|MI[GI]\w{1,3}(?:MA0GCSqG|ANBgkq)|MFkwEwYH|MHYwEAYH|MCowBQYD"
    r"|LS0tLS1CRUdJTiB(?:QVUJMSU|DRVJUSU)|age1[a-z0-9]{58}$|phc_|pk\.eyJ"
)
# A variable as the value of a field or an argument, such as `key: rsaPKCS8Key,`.
_VARIABLE = re.compile(r"(?<=[ ])[A-Za-z_]\w{0,23}(?:\.\w{1,24})*(?:[,;]\r?$|\))", re.MULTILINE)
_HEX = re.compile(r"[0-9a-fA-F-]+")
_SHORTEST_HEX_KEY = 32
# As caches are named: `v2-deps-linux-` and a digest.
_LABELLED_DIGEST = re.compile(r"(?:[A-Za-z0-9.]{1,16}[-_:/]){2,12}[0-9a-f]{16,64}(?:-\w{1,16})?")
_NEARBY = 300
_EXAMPLE_WORD = re.compile(rb"(?i)pass|secret|test|example|sesame|changeme")


_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_PASSWORD_WORD = re.compile(
    r"\w*(?:password|passwd|passphrase)s?|(?:db|pg|ssh|require)?(?:pass|pwd?)"
)
_SECRET_WORD = re.compile(
    r"\w*(?:secret|token|credential)s?|auth|authorization|bearer|pat"
    r"|(?:api|app|access|auth|secret|private|signing|master|license)key"
)
_SECRET_KEY_KIND = re.compile(
    "api|app|access|auth|secret|private|priv|signing|sign|encryption|encrypt|crypto|master|license"
    "|client|account|session|service|consumer|subscription|admin|hmac|jwt|aes|deploy|shared"
)
# Words that make a key or token something that anyone may see.
_OPEN_KIND = re.compile("public|pub|publishable|fake|dummy|example|mock|checksum")
# These do too, unless the name goes on to say otherwise, as `PAGE_ACCESS_TOKEN` does.
_USUALLY_OPEN_KIND = re.compile(
    "site|cache|primary|foreign|sort|partition|row|idempotency|object"
    "|gpg|pgp|recv|socket|host|page|next|continuation|cursor|csrf|xsrf"
)
_SURELY_SECRET = re.compile(r"(?:secret|(?:api|access|auth|secret|private|master)(?:key|token))s?$")
# Words after the secret one that make the value a fact about a secret.
_ABOUT = re.compile(
    "ids?|name|url|uri|paths?|files?|dir|hash|hashed|sha|md|digest|checksum|fingerprint|thumbprint"
    "|type|kind|header|prefix|field|env|var|regex|pattern|format|chars|charset|alphabet|endpoint"
    "|version|arn|address|ref|label|class|hint"
)
# Under a name that ends in `key` and says no more.
_SHORTEST_PLAIN_KEY = 24


def assigned_secrets(text: str) -> Iterator[Secret]:
    # Bytes, because lowering a str can change its length.
    lowered = text.encode("ascii", "replace").lower()
    position = 0
    while name_end := _NAME_END.search(lowered, position):
        position = name_end.end()
        match = _VALUE.match(text, position)
        if match is None:
            continue
        lead = text[max(0, position - _LONGEST_NAME) : position]
        before = lead.rstrip(_NAME_CHARACTERS)
        name = lead[len(before) :]
        # `{{token:...}}` is a placeholder, and `checksum/secret` the digest of one.
        if not before.endswith(("{{", "checksum/")) and _holds_secret(name, match):
            what = f"a random value for {name}"
            yield Secret("assigned-secret", what, *match.span("value"), _is_lone_key(name))
            position = match.end()
        elif not match["quote"] and len(match["value"]) > _LONGEST_REREAD:
            position = match.end() - _LONGEST_NAME


def login_passwords(text: str) -> Iterator[Secret]:
    for part, pattern in _LOGINS:
        if part not in text:
            continue
        for match in pattern.finditer(text):
            if _could_be_secret(match[1]):
                yield Secret("assigned-secret", "a password to log in with", *match.span(1))


def _holds_secret(name: str, match: re.Match[str]) -> bool:
    value, shortest = match["value"], shortest_secret(name)
    if shortest is None or len(value) < shortest:
        return False
    if shortest == _SHORTEST_PLAIN_KEY and _is_lookup_key(name, match):
        return False
    if _is_code_or_prose(name, match) or _is_search_key(name, match):
        return False
    return _could_be_secret(value)


def _is_lone_key(name: str) -> bool:
    return name.lower() in ("key", "keys")


def _is_search_key(name: str, match: re.Match[str]) -> bool:
    """Algolia's key for searching is made to stand in a page, beside the name of its index."""
    if len(match["value"]) != _SHORTEST_HEX_KEY or re.search("(?i)admin|write|secret", name):
        return False
    around = match.string[max(0, match.start() - _NEARBY) : match.end() + _NEARBY].lower()
    if "search" in name.lower():
        return "algolia" in around or "only" in name.lower()
    return name == "apiKey" and "indexname" in around and "appid" in around


def _is_lookup_key(name: str, match: re.Match[str]) -> bool:
    """A `key` is as often a map's or a record's, and those are often digests."""
    value, is_lone = match["value"], _is_lone_key(name)
    if is_lone and _LABELLED_DIGEST.fullmatch(value):
        return True
    if _HEX.fullmatch(value) and (is_lone or len(value) < _SHORTEST_HEX_KEY):
        return True
    return match["loose"] == "("


def _is_code_or_prose(name: str, match: re.Match[str]) -> bool:
    if match["quote"]:
        return False
    if (match["loose"] or "").isspace() and name.isalpha() and name.islower():
        return name not in ("password", "requirepass")
    return _VARIABLE.match(match.string, match.start("value")) is not None


def _could_be_secret(value: str) -> bool:
    if _NOT_A_SECRET.match(value) or not (value.isascii() and value.isprintable()):
        return False
    return looks_random(value) and not is_placeholder(value) and not _encodes_an_example(value)


def _encodes_an_example(value: str) -> bool:
    """Base64 makes even `user:password` look random."""
    try:
        decoded = binascii.a2b_base64(value, strict_mode=True)
    except ValueError:
        return False
    return decoded.isascii() and _EXAMPLE_WORD.search(decoded) is not None


_SHORTEST_PASSWORD, _SHORTEST_TOKEN = 10, 16


@lru_cache(maxsize=4096)
def shortest_secret(name: str) -> int | None:
    """How long a value must be to count as a secret under this name. None: the name is harmless."""
    words = [word.lower() for word in _WORDS.findall(name)]
    for index in reversed(range(len(words))):
        word, kind = words[index], words[index - 1] if index else ""
        if _ABOUT.fullmatch(word):
            return None
        if _PASSWORD_WORD.fullmatch(word):
            return None if kind in ("hashed", "encrypted") else _SHORTEST_PASSWORD
        if word in ("key", "keys") or _SECRET_WORD.fullmatch(word):
            if any(map(_OPEN_KIND.fullmatch, words[:index])):
                return None
            is_usually_open = any(map(_USUALLY_OPEN_KIND.fullmatch, words[:index]))
            if is_usually_open and not _SURELY_SECRET.search(kind + word):
                return None
            is_plain = word.startswith("key") and not _SECRET_KEY_KIND.fullmatch(kind)
            if not is_plain:
                return _SHORTEST_TOKEN
            if index == len(words) - 1:
                return _SHORTEST_PLAIN_KEY
    return None
