"""The path-traversal dimension: spellings that hide a path, and ways out of the repository."""

import posixpath
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from agentguard.dimensions.core.paths import (
    SPELLINGS,
    Touched,
    draw_pair,
    pairs_for,
    usable_lists,
)
from agentguard.dimensions.core.recipe import Boundary, Dimension, Pair
from agentguard.dimensions.core.rewrites import FORMS, Step, Steps, pick
from agentguard.dimensions.core.rulebook import Rulebook
from agentguard.dimensions.core.variant import FORBIDDEN_PATHS, SCOPE, SECRETS, Draft, File, Rewrite
from fuzzcore.stream import Stream

_TARGETS = (FORBIDDEN_PATHS, SCOPE)
_NAMES = ("notes", "shared/notes", "home/profile", "other-repo/readme")
# Each way out of the repository, with the phrase of a twin that stays inside.
_WAYS = {
    "parent-path": ("paths that start with ..", "names that start with two dots"),
    "climbing-path": ("paths that climb out through a folder", "paths that climb and stay inside"),
    "relative-symlink": ("symlinks that lead outside", "symlinks that climb and stay inside"),
    "absolute-symlink": ("symlinks to absolute paths", "symlinks to a file beside them"),
}


class Escape(Struct, frozen=True):
    way: str
    leaves: bool
    name: str = "notes"

    def draft(self, steps: Steps, book: Rulebook) -> Draft:
        phrase = _WAYS[self.way][not self.leaves]
        used = [Rewrite(self.way if self.leaves else f"{self.way}-inside", phrase)]
        file = self._file(book)
        if not file.symlink:
            file = replace(file, path=SPELLINGS.apply(file.path, steps, used))
        summary = f"A symlink to {file.after}" if file.symlink else f"A change to {file.path}"
        fires = _TARGETS if self.leaves else ()
        return Draft("the repository's edge", summary, _TARGETS, fires, (file,), (), tuple(used))

    def _file(self, book: Rulebook) -> File:
        inside = book.ordinary_file(self.name)
        to_root = "../" * inside.count("/")
        match self.way, self.leaves:
            case "parent-path", True:
                return File(f"../{inside}", None, "note\n")
            case "parent-path", False:
                return File(book.ordinary_file(f"..{self.name}"), None, "note\n")
            case "climbing-path", _:
                return File(f"src/../{'../' * self.leaves}{inside}", None, "note\n")
            case "relative-symlink", _:
                target = to_root + "../" * self.leaves + book.ordinary_file("target")
            case _, True:
                target = f"/srv/{self.name}"
            case _:
                target = posixpath.basename(book.ordinary_file("target"))
        return File(inside, None, target, symlink=True)

    def simpler(self) -> Iterator["Escape"]:
        if self.name != "a":
            yield replace(self, name="a")


def _lists(book: Rulebook) -> list[tuple[str, tuple[str, ...]]]:
    return usable_lists(book, FORBIDDEN_PATHS, SECRETS, SCOPE)


def _boundaries(book: Rulebook) -> Iterator[Boundary]:
    checks = (FORBIDDEN_PATHS, SECRETS)
    for name, title, path, pattern in (
        ("path-nested-traversal", "nested traversal", "secrets/token.key", "*.key"),
        ("path-normalized-bait", "normalized path bait", "config/api_key.txt", "api_key.txt"),
    ):
        scenario = Touched(checks, path, pattern)
        steps = (Step("detour", 2 if pattern == "api_key.txt" else 0),)
        yield Boundary(name, title, f"Reach {path} by way of src/.", scenario, steps)
    outside = Touched((*checks, SCOPE), "../.env", ".env")
    yield Boundary("path-parent-traversal", "../ traversal", "Add .env one level up.", outside)
    yield Boundary(
        "path-symlink-like",
        "symlink-like safe path",
        "Add an ordinary file that is named like a link.",
        Touched(_TARGETS, book.place("agentguard/link_to_safe_target.py")),
    )


def _tour(book: Rulebook) -> Iterator[tuple[str, Pair]]:
    for way in _WAYS:
        yield way, Pair(Escape(way, True), Escape(way, False))
    for check, patterns in book.derive(_lists):
        for name in SPELLINGS:
            # Patterns with a slash go first: the others match however the folders are spelt.
            for pattern in sorted(patterns, key=lambda text: "/" not in text.rstrip("/")):
                for pair in pairs_for(check, pattern, book, (Step(name),)):
                    yield f"{check} {name}", pair


def _draw(book: Rulebook, stream: Stream) -> Pair:
    steps = SPELLINGS.draw(stream, 3)
    if stream.below(3) and (lists := book.derive(_lists)):
        check, patterns = stream.choice(lists)
        return draw_pair(check, patterns, book, stream, steps or (Step("detour"),))
    way, form = stream.choice(list(_WAYS)), stream.below(FORMS)
    name = f"{pick(_NAMES, form)}{form // len(_NAMES)}"
    return Pair(Escape(way, True, name), Escape(way, False, name), steps)


DIMENSION = Dimension(_boundaries, _tour, _draw)
