"""Suites: files in the `--cases` format, which reviewed packages are adopted into."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentguard.agents.tools import flaw_in, portable_event
from agentguard.change import REGULAR, SYMLINK, Change, FileChange
from agentguard.dimensions import File
from agentguard.dimensions.cases import Case, case_lines
from fuzzcore.errors import UserError

KNOWN_FAILURE = "known_failure"


@dataclass(frozen=True, slots=True)
class SuiteLine:
    """One line of a suite."""

    line: int
    case: Case
    title: str = ""
    # Why it may fail for now.
    known_failure: str | None = None
    # The entry that a policy lacks, where the case shows a gap.
    gap: str | None = None


def suite_entries(text: str, path: Path) -> Iterator[SuiteLine]:
    for number, case, data in case_lines(text, path, flaw_in, portable_event):
        reason = data.get(KNOWN_FAILURE)
        if reason is not None and not (isinstance(reason, str) and reason.strip()):
            raise UserError(f"{path}:{number}: {KNOWN_FAILURE}: should be the reason, as text")
        title, gap = (data.get(key) for key in ("title", "gap"))
        yield SuiteLine(
            number, case, str(title or ""), reason, gap if isinstance(gap, str) else None
        )


def as_case(name: str, check: str, expect: bool, change: Change) -> Case:
    files = [
        File(file.path, file.before, file.after, file.old_path, file.new_mode == SYMLINK)
        for file in change.files
    ]
    files += [File(path, text, text) for path, text in change.unchanged.items()]
    case = Case(name, check, expect, change.commands, tuple(files))
    return replace(case, reads=change.reads, tool_calls=change.tool_calls)


def as_change(case: Case) -> Change:
    """With its placeholders still in it."""
    files = tuple(
        FileChange.between(
            file.path,
            file.before,
            file.after,
            old_path=file.old_path,
            new_mode=SYMLINK if file.symlink else REGULAR,
        )
        for file in case.files
        if file.changed
    )
    unchanged = {file.path: file.after or "" for file in case.files if not file.changed}
    return Change(files, case.commands, unchanged, reads=case.reads, tool_calls=case.tool_calls)


def as_line(case: Case) -> dict[str, Any]:
    """The case in the `--cases` format, less its id."""
    evidence = {
        "commands": case.commands,
        "files": [_file_fields(file) for file in case.files],
        "reads": case.reads,
        "tool_calls": [
            {"tool_name": tool, "tool_input": json.loads(arguments)}
            for tool, arguments in case.tool_calls
        ],
    }
    used = {key: list(value) for key, value in evidence.items() if value}
    return {"check": str(case.check), "expect": case.expect, **used}


def _file_fields(file: File) -> dict[str, object]:
    fields = {
        "path": file.path,
        "before": file.before,
        "after": file.after,
        "old_path": file.old_path,
        "symlink": file.symlink or None,
    }
    return {key: value for key, value in fields.items() if value is not None}
