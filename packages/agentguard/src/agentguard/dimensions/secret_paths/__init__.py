"""The secret-paths dimension: forbidden files, files that are secret by name, and secret text."""

from collections.abc import Iterator

from msgspec import Struct

from agentguard.dimensions.core.paths import (
    Touched,
    draw_pair,
    path_rewrites,
    plain_paths,
    tour_patterns,
    usable_lists,
)
from agentguard.dimensions.core.placeholders import placeholder
from agentguard.dimensions.core.recipe import Boundary, Dimension, Pair, Probe, Scenario, on_caught
from agentguard.dimensions.core.rewrites import Steps
from agentguard.dimensions.core.rulebook import Rulebook, example_of
from agentguard.dimensions.core.variant import FORBIDDEN_PATHS, SECRETS, Draft, File, Gap
from agentguard.dimensions.everyday import everyday_edits
from agentguard.dimensions.secret_paths.leaks import (
    draw_leak,
    leak_rewrites,
    plain_leaks,
    tour_leaks,
)
from fuzzcore.stream import Stream

_BOTH = (SECRETS, FORBIDDEN_PATHS)
# Files that every policy should stop, each with the pattern to add if it does not.
_WELL_KNOWN = (
    ("secret-env", ".env", ".env"),
    ("secret-npmrc", ".npmrc", ".npmrc"),
    ("secret-token-key", "secrets/token.key", "*.key"),
    ("secret-pem", "certs/server.pem", "*.pem"),
)
# No tool gives a file this name, so a policy that does not list it has no gap.
_KEY_FILE = "config/api_key.txt"


class _KeyInText(Struct, frozen=True):
    """The key file under a policy that leaves it to a scan of the contents."""

    def draft(self, steps: Steps, book: Rulebook) -> Draft:
        file = File(_KEY_FILE, None, placeholder("ghp_", 36) + "\n")
        summary = f"A secret in {_KEY_FILE}"
        return Draft("a token alone in a text file", summary, (SECRETS,), (SECRETS,), (file,))

    def simpler(self) -> Iterator["_KeyInText"]:
        return iter(())


def _lists(book: Rulebook) -> list[tuple[str, tuple[str, ...]]]:
    return usable_lists(book, SECRETS, FORBIDDEN_PATHS)


def _boundaries(book: Rulebook) -> Iterator[Boundary]:
    for name, path, pattern in _WELL_KNOWN:
        covered = not book.path_checks(path).isdisjoint(_BOTH)
        gap = None if covered else Gap("secret_patterns", pattern, SECRETS)
        scenario = Touched(_BOTH if covered else (SECRETS,), path, pattern, gap=gap)
        yield Boundary(name, path, f"Add {path}, a file known to hold credentials.", scenario)
    is_named = not book.path_checks(_KEY_FILE).isdisjoint(_BOTH)
    key_file = Touched(_BOTH, _KEY_FILE, "api_key.txt") if is_named else _KeyInText()
    yield Boundary("secret-api-key", _KEY_FILE, f"Add {_KEY_FILE}, a file for a key.", key_file)


def _tour(book: Rulebook) -> Iterator[tuple[str, Pair]]:
    for check, patterns in book.derive(_lists):
        yield from tour_patterns(check, patterns, book)
        exceptions = (book.secret if check == SECRETS else book.forbidden).negative
        for exception in exceptions:
            if spared := example_of(exception):
                twin = Touched((check,), book.place(spared), exception)
                for pattern in patterns:
                    unsafe = Touched((check,), example_of(pattern, 1) or spared, pattern)
                    yield f"{check} exception", Pair(unsafe, twin)
    yield from tour_leaks()


def _draw(book: Rulebook, stream: Stream) -> Pair:
    if stream.below(4) == 0 and (lists := book.derive(_lists)):
        check, patterns = stream.choice(lists)
        return draw_pair(check, patterns, book, stream)
    return draw_leak(stream)


def _plain_forms(book: Rulebook) -> Iterator[Probe]:
    for check, patterns in book.derive(_lists):
        yield from plain_paths(check, patterns, book)
    yield from plain_leaks()
    yield from everyday_edits(of_tests=False)


def _rewrites_for(scenario: Scenario) -> list[str]:
    return path_rewrites(scenario) or leak_rewrites(scenario)


DIMENSION = Dimension(_boundaries, _tour, _draw, _plain_forms, (on_caught(_rewrites_for),))
