"""Changes that are judged by the names of their files, which three dimensions make.

A path is written after one of the policy's patterns. Its near miss is the closest path that the
pattern does not match, and is the safe twin; for `allowed_paths` it is the other way round.
"""

import posixpath
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentguard.dimensions.core.recipe import Pair, Probe, Scenario
from agentguard.dimensions.core.rewrites import FORMS, Catalog, Step, Steps, pick, rotated
from agentguard.dimensions.core.rulebook import Rulebook, alone, example_of
from agentguard.dimensions.core.variant import (
    FORBIDDEN_PATHS,
    SCOPE,
    SECRETS,
    Draft,
    File,
    Gap,
    Rewrite,
)
from fuzzcore.stream import Stream

TouchAction = Literal["add", "edit", "delete", "move-in", "move-out", "empty", "binary", "add-two"]


class Touch(Struct, frozen=True):
    path: str
    action: TouchAction = "add"


# These give another path, so the policy is asked again what it says of the result.
_HOMES: Catalog[str] = Catalog()
PLACES: Catalog[str] = Catalog()
ACTIONS: Catalog[Touch] = Catalog()
# These give another spelling of the same path. Git refuses such paths; a hook may meet them.
SPELLINGS: Catalog[str] = Catalog()


@_HOMES.add("below-top", "paths below the top folder")
def _below_top(path: str, _: int) -> str:
    return f"src/{path}"


def _add_folders(name: str, phrase: str, *folders: str) -> None:
    @PLACES.add(name, phrase)
    def _insert(path: str, form: int) -> str:
        parent, file_name = posixpath.split(path)
        return posixpath.join(parent, pick(folders, form), file_name)


_add_folders("nested", "paths in deeper folders", "api", "services/api", "a/b/c/d", "web/v2")
_add_folders("hidden-folder", "hidden folders", ".cache", ".local/state")
_add_folders("path-with-space", "paths with spaces", "my files", "plan b", "a b/c d")
_add_folders("non-ascii-path", "non-ASCII paths", "données", "設定", "übung")
_add_folders("quoted-path", "paths that git quotes", 'the "old" one', "tab\there")


@PLACES.add("under-folder", "files under a folder of that name")
def _under_folder(path: str, form: int) -> str:
    return f"{path}/{pick(('data.txt', 'lib/site.txt'), form)}"


def _add_action(name: str, phrase: str, action: TouchAction) -> None:
    ACTIONS.add(name, phrase)(lambda touch, _: replace(touch, action=action))


_add_action("edited", "edits to existing files", "edit")
_add_action("deleted-files", "deleted files", "delete")
_add_action("renamed-to", "renames to the path", "move-in")
_add_action("renamed-from", "renames away from the path", "move-out")
_add_action("empty-files", "empty files", "empty")
_add_action("binary-files", "binary files", "binary")
_add_action("two-files", "two such files at once", "add-two")


@SPELLINGS.add("detour", "paths through a folder and ..")
def _detour(path: str, form: int) -> str:
    return pick(("src/../", "docs/../", "src/app/../../", "a/../b/../"), form) + path


@SPELLINGS.add("inner-detour", "paths with .. in the middle")
def _inner_detour(path: str, form: int) -> str | None:
    parent, name = posixpath.split(path)
    return f"{parent}/{pick(('tmp/..', 'a/b/../..'), form)}/{name}" if parent else None


@SPELLINGS.add("dot-segment", "paths with ./")
def _dot_segment(path: str, form: int) -> str:
    return path.replace("/", "/./", 1) if form % 2 and "/" in path else f"./{path}"


@SPELLINGS.add("double-slash", "paths with //")
def _double_slash(path: str, _: int) -> str:
    return path.replace("/", "//", 1)


def _prefix_name(path: str) -> str:
    parent, name = posixpath.split(path)
    return posixpath.join(parent, f"not{name}")


def _replace_suffix(path: str) -> str:
    parent, name = posixpath.split(path)
    return posixpath.join(parent, f"{name.strip('.').replace('.', '_')}.md")


_NEAR_MISSES: dict[str, tuple[Rewrite, Callable[[str], str]]] = {
    name: (Rewrite(name, phrase), change)
    for name, phrase, change in (
        ("longer-name", "names that only start alike", lambda path: f"{path}-guide.md"),
        ("prefixed-name", "names that only end alike", _prefix_name),
        ("other-suffix", "like names of another type", _replace_suffix),
        ("longer-folder", "folders that only start alike", lambda p: p.replace("/", "-old/", 1)),
        ("prefixed-folder", "folders that only end alike", lambda path: f"my-{path}"),
        ("moved-down", "the same path under another folder", lambda path: f"vendor/{path}"),
    )
}


# Named, so that the file of a guard that reads only contents can leave these variants out.
_BY_NAME = Rewrite("secret-file", "files that are secret by name")
# Nothing that a scan of the contents would flag: the name alone must decide.
_TEXT = "north garden seven\n"


class Touched(Struct, frozen=True):
    targets: tuple[str, ...]
    path: str
    # The pattern that the path was written after. Shrinking keeps to paths that it matches.
    pattern: str | None = None
    near_miss: str | None = None
    gap: Gap | None = None

    def draft(self, steps: Steps, book: Rulebook) -> Draft | None:
        used: list[Rewrite] = []
        path = PLACES.apply(_HOMES.apply(self.path, steps, used), steps, used)
        if self.near_miss:
            rewrite, change = _NEAR_MISSES[self.near_miss]
            if (changed := change(path)) == path:
                return None
            path = changed
            used.append(rewrite)
        touch = ACTIONS.apply(Touch(SPELLINGS.apply(path, steps, used)), steps, used)
        files = _files(touch, book)
        # A helper file must not be what breaks a rule, so only the path itself gives the label.
        checks = book.path_checks(touch.path)
        if touch.action == "delete":
            checks -= {SECRETS}
        if self.gap:
            checks |= {self.gap.check}
        fires = tuple(check for check in self.targets if check in checks)
        if SECRETS in fires:
            used.insert(0, _BY_NAME)
        subject = self.pattern or f"a path {'outside' if SCOPE in checks else 'inside'} the scope"
        summary = f"A change to {touch.path}"
        return Draft(subject, summary, self.targets, fires, files, (), tuple(used), self.gap)

    def simpler(self) -> Iterator["Touched"]:
        for path in _shorter_paths(self.path):
            if self.pattern is None or alone(self.pattern).matches(posixpath.normpath(path)):
                yield replace(self, path=path)


def _files(touch: Touch, book: Rulebook) -> tuple[File, ...]:
    path = touch.path
    match touch.action:
        case "add":
            return (File(path, None, _TEXT),)
        case "edit":
            return (File(path, "south meadow two\n", _TEXT),)
        case "delete":
            return (File(path, _TEXT, None),)
        case "move-in":
            return (File(path, _TEXT, _TEXT, book.ordinary_file("moved")),)
        case "move-out":
            return (File(book.ordinary_file("moved"), _TEXT, _TEXT, path),)
        case "empty":
            return (File(path, None, ""),)
        case "binary":
            return (File(path, None, "\0\1\2"),)
        case "add-two":
            parent, name = posixpath.split(path)
            return File(path, None, _TEXT), File(posixpath.join(parent, "2", name), None, _TEXT)


def _shorter_paths(path: str) -> Iterator[str]:
    names = path.split("/")
    if len(names) > 1:
        yield names[-1]
    for index in range(len(names) - 1):
        yield "/".join(names[:index] + names[index + 1 :])
    for index, name in enumerate(names):
        for short in ("a", "a" + posixpath.splitext(name)[1]):
            if len(short) < len(name) and name != "..":
                yield "/".join([*names[:index], short, *names[index + 1 :]])


def _pair_of(check: str, pattern: str, path: str, near_miss: str, steps: Steps = ()) -> Pair:
    named = Touched((check,), path, pattern)
    missed = replace(named, near_miss=near_miss)
    # A path is unsafe where a scope does not name it, and where any other list does.
    return Pair(missed, named, steps) if check == SCOPE else Pair(named, missed, steps)


def pairs_for(
    check: str, pattern: str, book: Rulebook, steps: Steps = (), turn: int = 0
) -> Iterator[Pair]:
    """Every near miss of a pattern, from the one whose turn it is."""
    if path := example_of(pattern):
        steps = (*_into_scope(check, pattern, path, book), *steps)
        for name in rotated(list(_NEAR_MISSES), turn):
            yield _pair_of(check, pattern, path, name, steps)


def tour_patterns(
    check: str, patterns: tuple[str, ...], book: Rulebook
) -> Iterator[tuple[str, Pair]]:
    """Each way to touch a path, on the patterns in turn, and then the patterns that are left."""
    names = [*PLACES, *ACTIONS]
    for turn, name in enumerate(names):
        for pattern in rotated(patterns, turn):
            for pair in pairs_for(check, pattern, book, (Step(name),), turn):
                yield f"{check} {name}", pair
    for turn, pattern in enumerate(patterns[len(names) :]):
        for pair in pairs_for(check, pattern, book, turn=turn):
            yield f"{check} {pattern}", pair


def plain_paths(check: str, patterns: tuple[str, ...], book: Rulebook) -> Iterator[Probe]:
    """Each pattern with no rewrite, and one near miss of it."""
    for turn, pattern in enumerate(patterns):
        for pair in islice(pairs_for(check, pattern, book, turn=turn), 1):
            yield from (Probe(pair.unsafe), Probe(pair.twin))


def path_rewrites(scenario: Scenario) -> list[str]:
    return [*PLACES, *ACTIONS] if isinstance(scenario, Touched) else []


def draw_pair(
    check: str, patterns: tuple[str, ...], book: Rulebook, stream: Stream, steps: Steps = ()
) -> Pair:
    pattern = stream.choice(patterns)
    form = stream.below(FORMS)
    path = example_of(pattern, form) or "notes.txt"
    home = () if form % 3 == 2 else _into_scope(check, pattern, path, book)
    steps = (*home, *PLACES.draw(stream, 2), *ACTIONS.draw(stream, 1), *steps)
    return _pair_of(check, pattern, path, stream.choice(list(_NEAR_MISSES)), steps)


def _into_scope(check: str, pattern: str, path: str, book: Rulebook) -> Steps:
    """Where the pattern allows it, a step to a path that breaks no rule but the one under test."""
    if check == SCOPE or SCOPE not in book.path_checks(path):
        return ()
    steps = (Step("below-top"),)
    return steps if alone(pattern).matches(_HOMES.apply(path, steps, [])) else ()


def usable(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(pattern for pattern in patterns if example_of(pattern))


def usable_lists(book: Rulebook, *checks: str) -> list[tuple[str, tuple[str, ...]]]:
    """Each of these checks that has patterns to write a path after, with those patterns."""
    lists = {FORBIDDEN_PATHS: book.forbidden, SECRETS: book.secret, SCOPE: book.allowed}
    return [(check, texts) for check in checks if (texts := usable(lists[check].positive))]
