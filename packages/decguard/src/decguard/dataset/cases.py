"""Turns each row of a data file into a case."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from decguard.dataset.cells import as_number, value_at
from decguard.dataset.columns import (
    Columns,
    LayoutError,
    Row,
    check_table,
    check_unlabelled_object,
    each_of,
    find_layout,
    input_keys,
    listing,
)
from decguard.dataset.labels import LabelMatcher, as_text, label_key
from decguard.dataset.options import (
    WAYS_IN_WORDS,
    ExpectedAs,
    Option,
    WayFinder,
    listed_options,
    merged,
    right_option,
    spelt_answer,
)
from decguard.decision import Case, Input
from fuzzcore.errors import UserError
from fuzzcore.text import plural, suggest

T = TypeVar("T")

ONE_LABEL = "a decision has one. Test each label as a yes/no decision, with a column of its own"

_LINES_SHOWN = 5
_REPEATS = "options that repeat were merged in"
_GAPS = "empty options were left out of"
_NO_CHOICE = "left out, for having fewer than two different options:"


class CaseBuilder:
    def __init__(
        self,
        path: Path,
        labels: Sequence[str] | None,
        fixed_options: Sequence[str],
        columns: Columns,
        header: Row | None,
        sample: list[Row],
    ) -> None:
        self._path = path
        self._matcher = LabelMatcher(labels) if labels else None
        self._per_case = labels is not None and not labels
        if labels and (columns.options or columns.expected_as):
            setting = "options" if columns.options else "expected_as"
            raise UserError(f"{path}: columns.{setting} needs `decision.options: per_case`")
        self._fixed = fixed_options
        self._label_names = {label_key(code): name for code, name in columns.label_names.items()}
        self._lines_noted: defaultdict[str, list[int]] = defaultdict(list)
        self._header = header
        self._sample = sample
        self._columns = columns
        self._is_table = header is not None
        self._line_of_id: dict[str, int] = {}
        self._names: set[str] = set()
        first = [header] if header else sample
        self._lay_out([name for row in first for name in row.fields], first[0].line)
        if header and self._matcher:
            with self._at(header.line):
                check_table(self._layout, columns, header, sample, self._matcher)

    def is_blank(self, row: Row) -> bool:
        """A sheet's rows are often numbered further down than they are filled in."""
        return self._is_table and len(row.fields) == 1 and self._layout.id in row.fields

    def build(self, row: Row) -> Case | None:
        """None for a row that leaves nothing to choose."""
        self._meet_keys(row)
        layout = self._layout
        case = Case(
            self._read(row, layout.id, self._id) or f"case-{len(self._line_of_id) + 1}",
            self._input(row),
            metadata=self._metadata(row),
        )
        if self._per_case:
            self._add_options(case, row)
        elif isinstance(layout.expected, str):
            case.expected = self._read(row, layout.expected, self._label)
        lacks_its_key = layout.expected and layout.expected not in row.fields
        if lacks_its_key and self._matcher and not self._is_table:
            with self._at(row.line):
                check_unlabelled_object(layout, row, self._matcher)
        if case.id in self._line_of_id:
            cause = f"duplicate id {case.id!r} (first on line {self._line_of_id[case.id]})"
            raise self._error(row, layout.id or "id", cause)
        self._line_of_id[case.id] = row.line
        if self._per_case and (not case.options or len(case.options) + len(self._fixed) < 2):
            self._lines_noted[_NO_CHOICE].append(row.line)
            return None
        return case

    def finish(self) -> list[str]:
        """The notices, once every row is built."""
        if len(self._lines_noted.get(_NO_CHOICE, ())) == len(self._line_of_id):
            raise UserError(f"{self._path}: no row has two different options to choose from")
        notices = []
        for what, lines in self._lines_noted.items():
            shown = ", ".join(map(str, list(dict.fromkeys(lines))[:_LINES_SHOWN]))
            where = f"line {shown}{', ...' if len(lines) > _LINES_SHOWN else ''}"
            notices.append(f"{self._path}: {what} {plural(len(lines), 'case')} ({where})")
        return notices

    def find_way(self, rows: Iterable[Row]) -> ExpectedAs:
        finder = WayFinder(self._fixed)
        for row in rows:
            self._meet_keys(row)
            listed = self._options(row)
            with self._reading(row, self._layout.expected):
                if (answer := self._answer(row, listed)) is not None:
                    finder.see(answer, listed)
        if len(finder.ways) > 1:
            ways = " or ".join(f"columns: {{expected_as: {way}}}" for way in finder.ways)
            raise UserError(
                f"{self._path}: {self._layout.expected}: the data cannot settle whether this gives "
                f"{' or '.join(WAYS_IN_WORDS[way] for way in finder.ways)} of the right option. "
                f"Say which with {ways}"
            )
        return finder.ways[0]

    def _meet_keys(self, row: Row) -> None:
        if not self._names.issuperset(row.fields):
            # JSON rows need not share their keys: the first label may come far down the file.
            self._lay_out([*self._columns_used, *row.fields], row.line)

    def _lay_out(self, names: list[str], line: int) -> None:
        numbered = {name: number for number, name in enumerate(dict.fromkeys(names), 1)}
        positions = self._header.fields if self._header else numbered
        with self._at(line):
            self._layout = find_layout(
                positions, self._sample, self._columns, per_case=self._per_case
            )
        used = self._layout.used
        self._used = {name if name in positions else name.partition(".")[0] for name in used}
        self._columns_used: list[str] = [name for name in positions if name in self._used]
        inputs = each_of(self._layout.input)
        keys = zip(inputs, input_keys(inputs), strict=True)
        self._input_keys = [name if name in positions else key for name, key in keys]
        self._names.update(names)

    def _options(self, row: Row) -> list[Option]:
        with self._reading(row, self._layout.options):
            return listed_options(row.fields, self._layout.options or ())

    def _answer(self, row: Row, listed: Sequence[Option]) -> str | Option | None:
        answer = spelt_answer(row.fields, each_of(self._layout.expected), listed)
        return self._named(answer) if isinstance(answer, str) else answer

    def _named(self, spelling: str) -> str:
        if not self._label_names:
            return spelling
        return self._label_names.get(label_key(spelling), spelling)

    def _add_options(self, case: Case, row: Row) -> None:
        listed = self._options(row)
        distinct = merged(listed, self._fixed)
        texts = [option.text.strip() for option in listed]
        filled = list(filter(None, texts))
        if len(set(filled)) < len(filled):
            self._lines_noted[_REPEATS].append(row.line)
        # Empty columns at the end only mean that this case has fewer options.
        if texts[: len(filled)] != filled:
            self._lines_noted[_GAPS].append(row.line)
        case.options = tuple(option.text for option in distinct.values())
        descriptions = tuple(option.description for option in distinct.values())
        case.option_descriptions = descriptions if any(descriptions) else ()
        with self._reading(row, self._layout.expected):
            if (answer := self._answer(row, listed)) is not None:
                way = self._columns.expected_as or "text"
                right = right_option(answer, listed, way, self._fixed)
                case.expected = distinct[right].text if right in distinct else right

    @contextmanager
    def _reading(self, row: Row, names: str | tuple[str, ...] | None) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self._error(row, ", ".join(each_of(names)), str(error)) from error

    @contextmanager
    def _at(self, line: int) -> Iterator[None]:
        try:
            yield
        except LayoutError as error:
            raise UserError(f"{self._path}:{line}: {error}") from error

    def _read(self, row: Row, name: str | None, convert: Callable[[Any], T]) -> T | None:
        if name is None or (value := value_at(row.fields, name)) is None:
            return None
        try:
            return convert(value)
        except ValueError as error:
            raise self._error(row, name, str(error)) from error

    def _id(self, value: object) -> str:
        if isinstance(value, bool):
            raise ValueError("should be text or a number")
        return as_text(value).strip() if self._is_table else as_text(value)

    def _label(self, value: object) -> str | None:
        if isinstance(value, list):
            if len(value) > 1:
                raise ValueError(f"has several labels, but {ONE_LABEL}")
            value = value[0] if value else ""
        if not (spelling := self._named(as_text(value))).strip():
            return None
        if self._matcher is None:
            return spelling.strip()
        try:
            return self._matcher.require(spelling)
        except ValueError as error:
            if self._line_of_id or self._columns.expected or self._layout.expected == "expected":
                raise
            # A column such as `category` may have nothing to do with this decision.
            advice = "If this is not the column of labels, set columns: {expected: NAME}, or false"
            raise ValueError(f"{error}. {advice}") from error

    def _input(self, row: Row) -> Input:
        name = self._layout.input
        if isinstance(name, tuple):
            keyed = zip(self._input_keys, name, strict=True)
            return {key: self._field(row, each) for key, each in keyed}
        value = value_at(row.fields, name)
        if isinstance(value, str | dict):
            return value
        if value is not None:
            raise self._error(row, name, "should be text or an object")
        if self._is_table or name in row.fields:
            raise self._error(row, name, "is empty; fill it in or remove the row")
        near = [key for key in row.fields if key not in self._used and suggest(key, [name])]
        hint = f" (is {near[0]!r} meant to be {name!r}?)" if near else ""
        raise self._error(row, name, f"is required{hint}; found {listing(list(row.fields))}")

    def _field(self, row: Row, name: str) -> Any:
        if name in self._layout.numbers:
            return self._read(row, name, as_number)
        value = value_at(row.fields, name)
        return "" if value is None and self._is_table else value

    def _metadata(self, row: Row) -> dict[str, Any]:
        extra = {name: value for name, value in row.fields.items() if name not in self._used}
        if self._is_table or "metadata" not in extra:
            return extra
        given = extra.pop("metadata")
        if not isinstance(given, dict | None):
            raise self._error(row, "metadata", "should be an object")
        return extra | (given or {})

    def _error(self, row: Row, field: str, cause: str) -> UserError:
        return UserError(f"{self._path}:{row.line}: {field}: {cause}")
