"""Cuts a view down until its page fits a size, and says what was left out."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fuzzcore.render.view import BarPlot, Cause, Check, DiffLine, Fact, Plot, Span, Table, View
from fuzzcore.text import plural, shorten, visible

_WORST_FIRST = {"fail": 0, "warn": 1, "pass": 2, "skip": 3}
_MOST_BARS = 80


class Room(Struct, frozen=True):
    causes: int
    rows: int
    lines: int
    width: int

    def halved(self) -> "Room":
        return Room(
            max(1, self.causes // 2),
            max(1, self.rows // 2),
            max(2, self.lines * 3 // 4),
            max(20, self.width * 3 // 4),
        )


def fit(view: View, draw: Callable[[View], str], room: Room, max_bytes: int) -> str:
    """`draw` gets a view whose every string is one printable line."""
    while True:
        page = draw(_Cutter(room).view(view))
        if len(page.encode()) <= max_bytes or room == room.halved():
            return page
        room = room.halved()


class _Cutter(Struct, frozen=True):
    room: Room

    def view(self, view: View) -> View:
        rows = self.room.rows
        checks = view.checks
        if len(checks) > rows:
            checks = sorted(checks, key=lambda check: _WORST_FIRST[check.status])
        notices = [
            *map(self.text, view.notices[:rows]),
            *_left_out(len(view.notices) - rows, "notice"),
            *_left_out(len(view.causes) - self.room.causes, "cause"),
            *_left_out(len(checks) - rows, "check"),
        ]
        return View(
            tool=view.tool,
            title=self.text(view.title),
            status=view.status,
            verdict=self.text(view.verdict),
            facts=self.facts(view.facts),
            notices=notices,
            causes=[self.cause(cause) for cause in view.causes[: self.room.causes]],
            checks=[
                Check(self.text(c.name), c.status, self.text(c.message)) for c in checks[:rows]
            ],
            plots=[self.plot(plot) for plot in view.plots[:rows]],
            tables=[self.table(table) for table in view.tables[:rows] if table.rows],
            brief=view.brief,
            appendix=[self.table(table) for table in view.appendix[:rows]],
        )

    def text(self, text: str) -> str:
        return shorten(visible(text[: self.room.width + 1]), self.room.width)

    def facts(self, facts: Sequence[Fact]) -> list[Fact]:
        return [(self.text(label), self.text(value)) for label, value in facts[: self.room.rows]]

    def cause(self, cause: Cause) -> Cause:
        return replace(
            cause,
            title=self.text(cause.title),
            group=self.text(cause.group),
            summary=self.text(cause.summary),
            example=self.example(cause.example),
            others=[self.text(other) for other in cause.others[: self.room.rows]],
            facts=self.facts(cause.facts),
            # Half a command is worse than none.
            command=visible(cause.command) if len(cause.command) <= 4 * self.room.width else "",
        )

    def example(self, lines: Sequence[DiffLine]) -> list[DiffLine]:
        shown = [self.line(line) for line in lines[: self.room.lines]]
        if len(lines) > len(shown):
            shown.append(DiffLine(" ", [Span(f"… {plural(len(lines) - len(shown), 'more line')}")]))
        return shown

    def line(self, line: DiffLine) -> DiffLine:
        # Every span keeps a share, so that long context cannot push the edit out of sight.
        spans = line.spans[: self.room.width // 4]
        share = self.room.width // len(spans) if len(line.text) > self.room.width else None
        shown = [Span(visible(_both_ends(span.text, share)), span.marked) for span in spans]
        return DiffLine(line.sign, shown if len(spans) == len(line.spans) else [*shown, Span("…")])

    def table(self, table: Table) -> Table:
        rows = [[self.text(cell) for cell in row] for row in table.rows[: self.room.rows]]
        if len(table.rows) > len(rows):
            more = f"… {plural(len(table.rows) - len(rows), 'more row')}"
            rows.append([more, *[""] * (len(table.columns) - 1)])
        return Table(self.text(table.title), [self.text(name) for name in table.columns], rows)

    def plot(self, plot: Plot) -> Plot:
        plot = replace(plot, title=self.text(plot.title), caption=self.text(plot.caption))
        if not isinstance(plot, BarPlot):
            return plot
        bars = [
            replace(bar, label=self.text(bar.label), text=self.text(bar.text))
            for bar in plot.bars[:_MOST_BARS]
        ]
        caption = " ".join([plot.caption, *_left_out(len(plot.bars) - len(bars), "bar")])
        return replace(plot, bars=bars, caption=caption.strip())


def _both_ends(text: str, width: int | None) -> str:
    if width is None or len(text) <= width:
        return text
    return f"{text[: width // 2]}…{text[-(width // 2) :]}"


def _left_out(count: int, noun: str) -> list[str]:
    return [f"Left out for size: {plural(count, noun)}. The JSON report has all."] * (count > 0)
