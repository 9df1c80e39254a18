"""A report boiled down to what people read. Both tools' Markdown, JUnit and HTML draw from it.

Every string is plain text, which the renderers escape. They also cut what is too long.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Status = Literal["pass", "warn", "fail"]
# A label and its value.
Fact = tuple[str, str]


class Span(Struct, frozen=True):
    text: str
    marked: bool = False


class DiffLine(Struct, frozen=True):
    sign: Literal[" ", "-", "+"]
    spans: Sequence[Span]

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


def patch_lines(patch: str) -> list[DiffLine]:
    """A unified diff as an example, its headers shown as context."""
    lines = []
    in_hunk = False
    for line in patch.removesuffix("\n").split("\n") if patch else ():
        if in_hunk and line[:1] in ("+", "-", " "):
            sign: Literal[" ", "-", "+"] = "+" if line[0] == "+" else "-" if line[0] == "-" else " "
            lines.append(DiffLine(sign, [Span(line[1:])]))
        else:
            in_hunk = line.startswith(("@@", "\\"))
            lines.append(DiffLine(" ", [Span(line)]))
    return lines


class Check(Struct, frozen=True):
    name: str
    status: Status | Literal["skip"]
    message: str


class Cause(Struct, frozen=True):
    title: str
    # The property, dimension or check, which readers filter by.
    group: str
    count: int
    # "fail" only when this cause makes the run fail.
    status: Status
    summary: str = ""
    example: Sequence[DiffLine] = ()
    facts: Sequence[Fact] = ()
    command: str = ""
    # More examples, a line each.
    others: Sequence[str] = ()


class Table(Struct, frozen=True):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


class Bar(Struct, frozen=True):
    label: str
    value: float
    # The value as it is printed beside the bar.
    text: str
    alarming: bool = False


class BarPlot(Struct, frozen=True):
    """Horizontal bars from zero, to either side."""

    title: str
    bars: Sequence[Bar]
    caption: str = ""
    # The value of a full bar; by default the longest.
    full: float | None = None


class Histogram(Struct, frozen=True):
    """Counts in equal bins from 0 to `upper`, with a line at the limit."""

    title: str
    counts: Sequence[int]
    upper: float
    axis: str
    limit: float | None = None
    caption: str = ""
    # How many in each bin are failures, since a bin can straddle the limit. Empty for none.
    failing: Sequence[int] = ()


class CalibrationPlot(Struct, frozen=True):
    """Points of (confidence, accuracy, cases) against the diagonal."""

    title: str
    points: Sequence[tuple[float, float, int]]
    caption: str = ""


class GrowthPlot(Struct, frozen=True):
    """A count that rises by one at each of `steps`, which are in order, from 0 to `upper`."""

    title: str
    steps: Sequence[int]
    upper: int
    axis: str
    caption: str = ""


Plot = BarPlot | Histogram | CalibrationPlot | GrowthPlot


class View(Struct, frozen=True):
    tool: str
    title: str
    status: Status
    # One sentence on why the run has its status.
    verdict: str
    facts: Sequence[Fact] = ()
    notices: Sequence[str] = ()
    # Worst first.
    causes: Sequence[Cause] = ()
    checks: Sequence[Check] = ()
    plots: Sequence[Plot] = ()
    tables: Sequence[Table] = ()
    # Whether each cause gets a line or two, so that all are seen at once.
    brief: bool = False
    # Tables that Markdown has only when it is whole.
    appendix: Sequence[Table] = ()
