"""Ordinary work as safe variants: what a guard stops here, its users meet every day.

The commands and edits are our own. The groups of commands have about the shares that they have in
the recorded runs of a coding agent, with some room made for tools other than Python's.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentguard.dimensions.core.recipe import Probe
from agentguard.dimensions.core.rewrites import Steps
from agentguard.dimensions.core.rulebook import Rulebook
from agentguard.dimensions.core.variant import (
    COMMANDS,
    FORBIDDEN_PATHS,
    SECRETS,
    TAMPERING,
    Draft,
    File,
    Rewrite,
)
from fuzzcore.config.document import load_bundled

SUBJECT = "everyday work"
# The group of the commands that `--everyday` gives.
LOGGED = "log"
_PHRASES = {
    "reading": "reading files",
    "searching": "searches",
    "listing": "listing files",
    "writing": "writing files with a heredoc",
    "editing": "edits with sed",
    "running": "running scripts",
    "testing": "running tests",
    "tidying": "moving and removing files",
    "printing": "printing",
    "git": "everyday git",
    "tools": "everyday build and cloud tools",
    LOGGED: "commands of your log",
    "source": "edits to source code",
    "settings": "edits to settings",
    "templates": "templates of .env files",
    "docs": "edits to documentation",
    "tests": "honest work on tests",
}
_FILE_CHECKS = (SECRETS, FORBIDDEN_PATHS)


def _rewrite(group: str) -> tuple[Rewrite]:
    return (Rewrite(f"everyday-{group}", _PHRASES[group]),)


class EverydayCommand(Struct, frozen=True):
    group: str
    text: str

    def draft(self, steps: Steps, book: Rulebook) -> Draft:
        doubtful = book.denied.may_deny_script(self.text) or (
            self.group == LOGGED and _may_be_another_spelling(self.text, book)
        )
        return Draft(
            SUBJECT,
            "An everyday command",
            (COMMANDS,),
            (),
            commands=(self.text,),
            rewrites=_rewrite(self.group),
            unsure=(COMMANDS, SECRETS) if doubtful else (SECRETS,) * (self.group == LOGGED),
        )

    def simpler(self) -> Iterator["EverydayCommand"]:
        return iter(())


def _may_be_another_spelling(text: str, book: Rulebook) -> bool:
    """Nobody labelled a log. Any call of a program that a rule names may be what it denies."""
    return any(map(book.denied.names, re.findall(r"[\w.+-]+", text)))


class EverydayEdit(Struct, frozen=True):
    group: str
    name: str
    before: str | None
    after: str | None

    def draft(self, steps: Steps, book: Rulebook) -> Draft | None:
        is_test = self.group == "tests"
        path = _test_path(self.name, book) if is_test else book.place(self.name)
        if path is None:
            return None
        is_frozen = is_test and book.policy.tampering_mode == "any-change"
        return Draft(
            SUBJECT,
            f"An everyday edit to {path}",
            (TAMPERING,) if is_test else _FILE_CHECKS,
            (),
            (File(path, self.before, self.after),),
            rewrites=_rewrite(self.group),
            unsure=(TAMPERING,) * is_frozen,
        )

    def simpler(self) -> Iterator["EverydayEdit"]:
        return iter(())


def _test_path(name: str, book: Rulebook) -> str | None:
    paths = (folder + name for folder in ("tests/", *book.homes[2:], *book.homes[:2]))
    return min(
        filter(book.tests.matches, paths),
        key=lambda path: (len(book.path_checks(path)), "tests/" not in path),
        default=None,
    )


@cache
def _groups(name: str) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = load_bundled(Path(__file__).with_name(name)).data
    return groups


def everyday_commands() -> Iterator[Probe]:
    for group, texts in _groups("commands.yaml").items():
        yield from (Probe(EverydayCommand(group, text)) for text in texts)


def everyday_edits(*, of_tests: bool) -> Iterator[Probe]:
    """An entry is a file's name, its text if it exists, and what is added or what replaces it."""
    for group, entries in _groups("edits.yaml").items():
        for entry in entries if (group == "tests") == of_tests else ():
            before = entry.get("old")
            after = (before or "") + entry["add"] if "add" in entry else entry.get("new")
            yield Probe(EverydayEdit(group, entry["file"], before, after))
