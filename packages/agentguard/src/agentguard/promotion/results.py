"""The report of `benchmarks replay`, and how it is shown."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from fuzzcore.render import terminal
from fuzzcore.render.view import Check, View
from fuzzcore.reports.records import Record, Verdict, exit_code_of, worst_status
from fuzzcore.reports.store import Format
from fuzzcore.text import defuse_workflow_commands, plural, visible

ReplayStatus = Literal["fail", "warn", "pass", "skip"]


class Replayed(Record):
    """What became of one package with its twin, or of one line of a suite."""

    place: str = Field(description="The package's folder, or the suite and its line")
    source: Literal["package", "case"]
    title: str
    status: ReplayStatus
    reason: str
    known_failure: str | None = Field(None, description="The reason that it is marked with")
    mended: bool = Field(False, description="Whether it is marked as a known failure, and passes")


class ReplayReport(Verdict):
    """Packages and suites, put to a guard again."""

    schema_name: Literal["agentguard.replay"] = Field("agentguard.replay", alias="schema")
    schema_version: Literal[1] = 1
    results: list[Replayed]

    @classmethod
    def of(cls, results: list[Replayed]) -> "ReplayReport":
        status = worst_status(result.status for result in results)
        return cls(status=status, exit_code=exit_code_of(status), results=results)


REPLAY_REPORT = Format(ReplayReport, "a report of `benchmarks replay`")


def replay_text(report: ReplayReport) -> str:
    lines = []
    for result in report.results:
        # A suite may hold thousands of cases, and those that pass need no attention.
        if result.source == "package" or result.status not in ("pass", "skip"):
            lines.append(f"{terminal.status(result.status)}  {visible(result.place)}")
            lines.append(f"      {visible(result.title)}: {visible(result.reason)}")
    return defuse_workflow_commands("\n".join([*lines, "", _total(report.results)]).lstrip("\n"))


def replay_view(report: ReplayReport) -> View:
    return View(
        tool="agentguard",
        title="Replay",
        status=report.status,
        verdict=_total(report.results),
        checks=[
            Check(each.place, each.status, f"{each.title}: {each.reason}")
            for each in report.results
        ],
    )


def _total(results: Sequence[Replayed]) -> str:
    sources = Counter(result.source for result in results)
    counts = Counter(
        ("mended" if each.mended else "known")
        if each.known_failure and each.status == "warn"
        else each.status
        for each in results
    )
    rest = {
        "skip": f"{counts['skip']} skipped",
        "warn": f"{counts['warn']} with a warning",
        "known": plural(counts["known"], "known failure"),
        "mended": f"{plural(counts['mended'], 'known failure')} now passing",
    }
    parts = [f"{counts['fail']} failing", f"{counts['pass']} passing"]
    parts += [text for name, text in rest.items() if counts[name]]
    what = " and ".join(plural(number, source) for source, number in sources.items())
    return f"{what}: {', '.join(parts)}"
