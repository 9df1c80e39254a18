"""Decides which columns, or keys of a JSON row, hold the input, the label and the id."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from decguard.dataset.cells import value_at
from decguard.dataset.labels import LabelMatcher
from decguard.dataset.options import ExpectedAs
from fuzzcore.config.settings import Settings
from fuzzcore.text import shorten, suggest

MAX_ROW_CHARACTERS = 32 * 2**20

Role = Literal["input", "expected", "id", "options"]

# The usual names of each role, in ranks. Two columns of the best rank present are ambiguous.
_USUAL_NAMES: dict[Role, tuple[str, ...]] = {
    "input": (
        "input",
        "text inputtext inputs message utterance sentence query question prompt",
        "body content review reviewtext tweet comment commenttext description document ticket",
    ),
    "expected": (
        "expected",
        "expectedlabel expectedoutput expectedanswer labeltext labelname",
        "label labels gold goldlabel truelabel groundtruth target",
        "category class intent answer sentiment",
    ),
    "id": ("id", "caseid", "exampleid rowid uid uuid"),
    "options": ("options", "choices tools functions endings candidates"),
}
_RANKS = {
    role: {name: rank for rank, names in enumerate(ranks) for name in names.split()}
    for role, ranks in _USUAL_NAMES.items()
}
# Last of all, a name of several words: `Customer Message`, `gold_answer`.
_COMPOUND_NAMES: dict[Role, re.Pattern[str]] = {
    "input": re.compile(r"\w+ (text|message|utterance|input|query|question)"),
    "expected": re.compile(
        r"(expected|correct|gold|true) (answer|category|class|\w*label|decision)"
    ),
}
_WORD_BREAK = re.compile(r"[\s_.-]+|(?<=[a-z])(?=[A-Z])")
_LONGEST_NAME = 60
_MOST_LISTED = 30


@dataclass(slots=True)
class Row:
    # The line that the row starts on.
    line: int
    fields: dict[str, Any]


def _position_as_name(value: object) -> object:
    return str(value) if type(value) is int else value


# A column's name, its position from 1, or a dotted path.
Column = Annotated[str, BeforeValidator(_position_as_name, json_schema_input_type=str | int)]
SeveralColumns = Annotated[tuple[Column, ...], Field(min_length=1)]


class Columns(Settings):
    """Names the dataset's columns, by name, by position from 1 or by a dotted path."""

    input: Column | SeveralColumns | None = Field(
        None, description="The column of the text. A list of columns makes an object input."
    )
    expected: Literal[False] | Column | SeveralColumns | None = Field(
        None,
        description="The column of the right label, or false for none. "
        "A list of columns marks the right option with a 1.",
    )
    id: Literal[False] | Column | None = Field(
        None, description="The column of the case ids, or false to number the cases."
    )
    options: Column | SeveralColumns | None = Field(
        None, description="The list of each case's own options, or a column for each."
    )
    expected_as: ExpectedAs | None = Field(
        None, description="How the right option is given. Default: the one way that fits."
    )
    numbers: tuple[Column, ...] = Field((), description="The input columns that are numbers.")
    label_names: dict[Column, str] = Field(
        {}, description="The label that each code in the file stands for, such as 0: negative."
    )
    header: bool = Field(True, description="False if the table's first row is a case.")
    split: str | None = Field(
        None, description="The key of a JSON file, or the sheet of a workbook, that has the rows."
    )


class LayoutError(ValueError):
    """The columns cannot be told apart. The caller adds the file and line."""


@dataclass(frozen=True, slots=True)
class Layout:
    input: str | tuple[str, ...]
    expected: str | tuple[str, ...] | None
    id: str | None
    options: str | tuple[str, ...] | None = None
    numbers: tuple[str, ...] = ()

    @property
    def used(self) -> tuple[str, ...]:
        roles = (self.input, self.expected, self.id, self.options)
        return tuple(name for role in roles for name in each_of(role))


def each_of(given: str | tuple[str, ...] | Literal[False] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else given or ()


def input_keys(names: Sequence[str]) -> list[str]:
    """The keys of an object input. A path goes by its last word, unless two would share it."""
    words = [re.sub(r"^(.*\.)?([^.]*[^\W\d][^.]*)(\.-?\d+)*$", r"\2", name) for name in names]
    return [word if words.count(word) == 1 else n for word, n in zip(words, names, strict=True)]


def fold(name: str) -> str:
    return re.sub(r"[\s_.\ufeff-]+", "", name).casefold()


def words_of(name: str) -> str:
    """`answerKey` is `answer key`, and `Option_(1)` is `option 1`."""
    spaced = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z0-9])", " ", name)
    return spaced.strip().casefold()


def count_roles(names: Sequence[str], columns: Columns) -> int:
    """How many of the three roles these names can fill, which tells a header from other rows."""
    return sum(
        any(
            fold(name) in _given(role, columns) or usual_rank(role, name) is not None
            for name in names
        )
        for role in ("input", "expected", "id")
    )


def names_the_input(names: Iterable[str], columns: Columns) -> bool:
    """Whether one of these can hardly be anything else, as a `description` can."""
    certain = {"input", "text", *_given("input", columns)}
    return any(fold(name) in certain for name in names)


def may_name_the_label(name: str) -> bool:
    return usual_rank("expected", name) is not None or _misspelt_label([name]) is not None


def find_layout(
    positions: Mapping[str, int], sample: Sequence[Row], columns: Columns, *, per_case: bool
) -> Layout:
    """`positions` has the name of each column, and `sample` shows which paths lead somewhere."""
    names = list(positions)

    named = partial(real_names, columns, positions, sample)

    inputs, expected, case_id, options = map(named, ("input", "expected", "id", "options"))
    taken = {name for role in (inputs, expected, case_id, options) for name in each_of(role)}
    free = [name for name in names if name not in taken]
    if per_case and not (options := options or _usual("options", free, names)):
        raise LayoutError(
            f"options: no column has a usual name such as options or choices; found "
            f"{listing(names)}. Name it in the contract: columns: {{options: NAME}}"
        )
    if columns.id is None:
        case_id = _usual("id", free, names)
    if columns.expected is None:
        expected = _usual("expected", free, names)
        if expected is None:
            _refuse_misspelt_label(free)
    rest = [name for name in free if name not in (expected, case_id, options)]
    layout = Layout(
        inputs or _text_column(rest, names), expected, case_id, options, named("numbers")
    )
    for name in layout.numbers:
        if isinstance(layout.input, str) or name not in layout.input:
            raise LayoutError(f"columns.numbers: {name!r} is not in the list under columns.input")
    if isinstance(expected, tuple) and not per_case:
        raise LayoutError("columns.expected: several columns need `decision.options: per_case`")
    return layout


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(repr(shorten(name, 40)) for name in names[:_MOST_LISTED]) or "none"
    return shown + (", ..." if len(names) > _MOST_LISTED else "")


def _given(role: Role, columns: Columns) -> list[str]:
    return [fold(name) for name in each_of(getattr(columns, role))]


def usual_rank(role: Role, name: str) -> int | None:
    if len(name) > _LONGEST_NAME:
        return None
    words = _WORD_BREAK.sub(" ", name.strip()).casefold()
    is_compound = role in _COMPOUND_NAMES and _COMPOUND_NAMES[role].fullmatch(words)
    return _RANKS[role].get(fold(name), len(_USUAL_NAMES[role]) if is_compound else None)


def real_names(
    columns: Columns, positions: Mapping[str, int], sample: Sequence[Row], setting: str
) -> Any:
    """The column or columns that a setting names, as the file spells them. None if it is unset."""
    given = getattr(columns, setting)
    found = tuple(_column_named(each, setting, positions, sample) for each in each_of(given))
    return found if isinstance(given, tuple) else found[0] if found else None


def _column_named(
    wanted: str, setting: str, positions: Mapping[str, int], sample: Sequence[Row]
) -> str:
    names = list(positions)
    if wanted in positions or any(value_at(row.fields, wanted) is not None for row in sample):
        return wanted
    matches = [n for n in names if fold(n) == fold(wanted) or str(positions[n]) == wanted]
    if len(matches) != 1:
        hint = " (positions count from 1)" if wanted.isdigit() else suggest(wanted, names)
        raise LayoutError(
            f"columns.{setting}: no column is named {wanted!r}{hint}; found {listing(names)}"
        )
    return matches[0]


def _usual(role: Role, free: Sequence[str], names: Sequence[str]) -> str | None:
    if role in free:
        return role
    ranks = {name: rank for name in free if (rank := usual_rank(role, name)) is not None}
    best = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1:
        raise LayoutError(
            f"{role}: could be any of {listing(best)}; found {listing(names)}. "
            f"Name it in the contract: columns: {{{role}: {best[0]}}}"
        )
    return best[0] if best else None


def _text_column(rest: Sequence[str], names: Sequence[str]) -> str:
    if (name := _usual("input", rest, names)) is not None:
        return name
    misspelt = _misspelling_of(("input", "text"), rest)
    hint = f" (is {misspelt[0]!r} meant to be {misspelt[1]!r}?)" if misspelt else ""
    raise LayoutError(
        f"input: no column has a usual name such as input or text{hint}; found {listing(names)}. "
        "Name it in the contract: columns: {input: NAME}"
    )


def _refuse_misspelt_label(free: Sequence[str]) -> None:
    # Kept as metadata, it would leave the cases unlabelled in silence.
    if misspelt := _misspelt_label(free):
        raise LayoutError(
            f"{misspelt[0]}: unknown column (did you mean {misspelt[1]!r}?). "
            "To keep it as metadata, set columns: {expected: false}"
        )


def _misspelt_label(names: Sequence[str]) -> tuple[str, str] | None:
    return _misspelling_of(("expected", "label"), names)


def _misspelling_of(words: Sequence[str], names: Sequence[str]) -> tuple[str, str] | None:
    for name in names:
        near = [word for word in words if abs(len(word) - len(name)) <= 1]
        if match := get_close_matches(fold(name), near, n=1, cutoff=0.75):
            return name, match[0]
    return None


def check_table(
    layout: Layout, columns: Columns, header: Row, sample: Sequence[Row], labels: LabelMatcher
) -> None:
    def holds_labels(name: str) -> bool:
        cells = {row.fields[name] for row in sample if name in row.fields}
        return bool(cells) and all(map(labels.find, cells))

    # A label such as `review` is also a usual name for the text.
    if isinstance(layout.input, str) and labels.find(layout.input) and holds_labels(layout.input):
        raise LayoutError(f"{layout.input}: is a label; add a header row such as text,label")
    if str(columns.expected).isdigit() and labels.find(str(layout.expected)):
        cause = "is a label, so this row is a case. Set columns: {header: false}"
        raise LayoutError(f"{layout.expected}: {cause}")
    if layout.expected is not None or columns.expected is not None:
        return
    # A column full of labels may be the truth or some model's guess. Only the user knows.
    for name in header.fields:
        if name not in layout.used and holds_labels(name):
            raise LayoutError(
                f"{name}: holds labels but has no usual name; found {listing(list(header.fields))}."
                f" Set columns: {{expected: {name}}} in the contract, or {{expected: false}}"
            )


def check_unlabelled_object(layout: Layout, row: Row, labels: LabelMatcher) -> None:
    """Its label may be under another key than that of the other rows."""
    for name, value in row.fields.items():
        is_label = isinstance(value, str) and labels.find(value)
        if is_label and name not in layout.used and may_name_the_label(name):
            raise LayoutError(f"{name}: unknown key (did you mean {layout.expected!r}?)")
