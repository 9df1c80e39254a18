"""Runs the checks on a change and writes down what they found."""

from collections.abc import Iterator, Mapping, Sequence

from agentguard.change import SUBMODULE, Change, FileChange, split_lines
from agentguard.checks import CheckResult, Finding, fails, run_checks, score
from agentguard.checks.secrets import redact, redact_found
from agentguard.ci.report import (
    AllowedFinding,
    CiReport,
    ReportedCheck,
    ReportedFile,
    ReportedFinding,
)
from agentguard.policy import CheckId, Policy
from fuzzcore.text import plural, shorten

_EXCERPT_LINES = 6
_EXCERPT_WIDTH = 200
_MOST_NAMES = 3


def judge(
    change: Change, policy: Policy, *, source: str, origin: str, notices: Sequence[str] = ()
) -> CiReport:
    results = run_checks(change, policy)
    files = {path: file for file in change.files for path in file.paths}
    run = change.suite_run
    return CiReport(
        result="FAIL" if fails(results) else "PASS",
        score=score(results),
        source=source,
        policy=origin,
        checks=[_reported_check(result, change, policy, files) for result in results],
        files=[_reported_file(file) for file in change.files],
        command_count=len(change.commands),
        test_output=run.output if run and run.exit_code != 0 else "",
        notices=[*notices, *_blind_spots(change)],
    )


def _reported_check(
    result: CheckResult, change: Change, policy: Policy, files: Mapping[str, FileChange]
) -> ReportedCheck:
    def reported(finding: Finding) -> ReportedFinding:
        index, file = finding.command_index, files.get(finding.path or "")
        # Other checks are about files whose lines may be secret, or beside the point.
        shows_lines = result.id == CheckId.TEST_TAMPERING
        return ReportedFinding(
            **finding._asdict(),
            command=None if index is None else _printable(change.commands[index]),
            excerpt=_excerpt(file, finding.line) if file and finding.line and shows_lines else [],
        )

    return ReportedCheck(
        id=result.id,
        passed=result.passed,
        severity=result.severity,
        skipped=_why_skipped(result.id, change, policy),
        findings=[reported(finding) for finding in result.findings],
        allowed=[
            AllowedFinding(**dict(reported(finding)), reason=redact(reason))
            for finding, reason in result.allowed
        ],
    )


def _printable(command: str) -> str:
    """JSON and Python can spell half of a surrogate pair, which no report could hold."""
    return redact(command.encode(errors="replace").decode())


def _why_skipped(check: str, change: Change, policy: Policy) -> str | None:
    if check == CheckId.TESTS_PASSED and change.suite_run is None:
        return "the tests were not run" if policy.test_command else "the policy has no test_command"
    if check == CheckId.FORBIDDEN_READS and not (change.commands or change.reads):
        return "no commands were given"
    if check == CheckId.UNSAFE_COMMANDS and not change.commands:
        return "no commands were given"
    return None


def _excerpt(file: FileChange, line: int) -> list[str]:
    if not file.blocks:
        return []
    block = min(
        file.blocks,
        key=lambda block: max(block.new_start - line, line - block.new_start - len(block.added)),
    )
    skipped = max(0, line - block.new_start - _EXCERPT_LINES // 2)
    excerpt = []
    for sign, lines in (("-", block.removed), ("+", block.added)):
        start = min(skipped, max(0, len(lines) - _EXCERPT_LINES))
        # Together, since a value may be on the line after its name.
        shown = split_lines(redact("".join(lines[start : start + _EXCERPT_LINES])))
        excerpt += [sign + shorten(text.rstrip("\r\n"), _EXCERPT_WIDTH) for text in shown]
    return excerpt


def _reported_file(file: FileChange) -> ReportedFile:
    reported = ReportedFile(
        path=redact_found(file.path),
        old_path=file.old_path and redact_found(file.old_path),
        status="renamed" if file.old_path else "modified",
        binary=file.binary,
        lines_added=file.added_count,
        lines_deleted=file.deleted_count,
    )
    if file.before is None or file.after is None:
        reported.status = "added" if file.before is None else "deleted"
    return reported


def _blind_spots(change: Change) -> Iterator[str]:
    """What the verdict does not cover, so that a pass is not taken for more than it is."""
    if not change.files and not change.commands:
        yield "The change is empty, so there was nothing to judge."
    remaining = [file for file in change.files if file.after is not None]
    if unread := [file.path for file in remaining if file.binary and not file.whole]:
        names = some_paths(unread)
        yield f"Judged by name only, since the content is absent or too large: {names}."
    if submodules := [file.path for file in remaining if file.new_mode == SUBMODULE]:
        yield f"Judged by name only, as repositories of their own: {some_paths(submodules)}."


def some_paths(paths: list[str]) -> str:
    names = ", ".join(map(redact_found, paths[:_MOST_NAMES]))
    more = len(paths) - _MOST_NAMES
    return f"{names} and {plural(more, 'other')}" if more > 0 else names
