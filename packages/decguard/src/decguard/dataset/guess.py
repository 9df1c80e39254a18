"""Works out a data file's layout from its structure. Only `init` guesses, and it says so."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from decguard.dataset.columns import (
    Columns,
    LayoutError,
    Row,
    count_roles,
    each_of,
    listing,
    names_the_input,
    real_names,
    usual_rank,
)
from decguard.dataset.guess_options import ANSWER_WORDS, ID_WORDS, find_own_options
from decguard.dataset.labels import are_yes_and_no
from decguard.dataset.profile import Profile, profile, profiles
from decguard.dataset.read import open_rows
from fuzzcore.errors import UserError

_ROWS_STUDIED = 2000
_CONTEXT_WORDS = (
    "passage|context|ctx|premise|hypothesis|article|paragraph|story|instruction|question|stem|"
    "goal|claim|evidence|title|subject line|document|source text|excerpt"
)
# Text about a case, which may give its answer away.
_ABOUT_THE_CASE = (
    "explanations?|exp|rationale|reason(ing|s)?|justification|solution|notes?|remarks?|comments|"
    "source|url|author|annotator|user|name|address|support|fact|cot|parse|category|topic|subject|"
    "label|feedback|critique|prediction|date|time"
)
_OUTCOME_WORDS = (
    "y|outcome|result|decision|approved?|survived|churn(ed)?|exited|default(ed)?|fraud|"
    "diagnosis|species|attrition|status|class|target|label|choices"
)


@dataclass(slots=True)
class Guess:
    columns: Columns
    fixed_options: tuple[str, ...] = ()
    # Whether the input is a row of numbers and categories, with no text to edit.
    is_record: bool = False
    left_out: list[str] = field(default_factory=list)
    # Columns that could hold the labels, for when none was taken.
    categories: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def guess_layout(
    path: Path, given: Columns, fixed_options: Sequence[str], *, has_labels: bool
) -> Guess:
    """Fills in what `given` leaves open. `has_labels` says that the user listed fixed labels."""
    guess = Guess(given)
    if "header" not in given.model_fields_set and _starts_with_a_case(path, given):
        given = given.model_copy(update={"header": False})
        guess.notes.append("The first row was read as a case. If it is a header, pass --header.")
    with open_rows(path, given, guess.notes.append) as (header, all_rows):
        rows = list(islice(all_rows, _ROWS_STUDIED))
    if not rows:
        raise UserError(f"{path}: holds no cases{', only a header' if header else ''}")
    keys = dict.fromkeys(name for row in rows for name in row.fields)
    positions = header.fields if header else {name: at for at, name in enumerate(keys, 1)}
    try:
        given = _with_real_names(given, positions, rows)
        columns = profiles(list(positions), rows)
        own = None
        if given.options or not has_labels:
            own = find_own_options(columns, rows, given, fixed_options)
        if own:
            guess.fixed_options = own.fixed
            expected = given.expected if given.expected is False else own.expected or False
            given = given.model_copy(update={"options": own.source, "expected": expected})
        guess.columns = given
        _fill_in(guess, columns, rows, is_table=header is not None)
    except LayoutError as error:
        raise UserError(f"{path}: {error}") from error
    return guess


def _with_real_names(given: Columns, positions: dict[str, int], rows: Sequence[Row]) -> Columns:
    settings = (name for name in ("input", "expected", "id", "options") if getattr(given, name))
    named = {name: real_names(given, positions, rows, name) for name in settings}
    return given.model_copy(update=named)


def _starts_with_a_case(path: Path, given: Columns) -> bool:
    """Whether a table's first row looks like the rows below it."""
    try:
        with open_rows(path, given.model_copy(update={"header": False})) as (header, all_rows):
            rows = list(islice(all_rows, _ROWS_STUDIED))
    except UserError:
        return False
    if len(rows) < 2 or not all(re.fullmatch(r"column \d+", name) for name in rows[0].fields):
        return False
    if header is None:
        return True
    first = [str(cell).strip() for cell in rows[0].fields.values()]
    words = [cell for cell in first if not cell.isdigit()]
    is_numbering = first == [str(number) for number in range(len(first))]
    has_a_sentence = any(len(cell.split()) > 4 for cell in words)
    names_roles = count_roles(words, given) > 1 or names_the_input(words, given)
    if is_numbering or (names_roles and not has_a_sentence):
        return False
    below = [row for row in rows[1:] if row.fields != rows[0].fields]
    if 2 * len(first) <= len(header.fields):
        return False  # A title.
    is_alike = False
    for name, cell in rows[0].fields.items():
        column, top = profile(name, below), Profile(name, [cell])
        heads_numbers = column.is_number and not top.is_number and len(below) > 3
        if heads_numbers and not top.values <= column.values:
            return False
        is_letter = all(len(value) == 1 for value in column.values | top.values)
        is_letter &= any(" " in each or len(each) > 8 for each in first)
        is_alike |= bool(column.values) and (is_letter or top.values <= column.values)
        is_alike |= column.is_number and top.is_number
    # A header may well have a year in it, but hardly among words that name a role.
    return is_alike and not (count_roles(words, given) and all(len(w) < 16 for w in words))


def _fill_in(guess: Guess, columns: list[Profile], rows: Sequence[Row], *, is_table: bool) -> None:
    def settle(**settings: object) -> None:
        guess.columns = guess.columns.model_copy(update=settings)

    def free() -> list[Profile]:
        found = guess.columns
        roles = (found.input, found.expected, found.id, found.options)
        used = [name for role in roles for name in each_of(role)]
        return [
            each
            for each in columns
            if not any(f"{each.name}.".startswith(f"{name}.") for name in used)
        ]

    if guess.columns.id is None:
        ids = _best(free(), lambda each: usual_rank("id", each.name))
        if ids and len(ids[0].values) < len(ids[0].filled):
            guess.notes.append(f"{ids[0].name!r} repeats, so the cases are numbered instead.")
            settle(id=False)
        elif len(ids) > 1:
            settle(id=ids[0].name)
    taken_as_id = [] if guess.columns.id is not None else ids
    if guess.columns.expected is None:
        settle(expected=_label_column(guess, [each for each in free() if each not in taken_as_id]))
    if guess.columns.input is None:
        inputs = _inputs(guess, [each for each in free() if each not in taken_as_id])
        if not inputs:
            raise LayoutError(
                f"no column looks like the input; found {listing([each.name for each in columns])}."
                " Name it with --text-column, and pass --no-header if the first row is a case"
            )
        is_one = len(inputs) == 1 and (inputs[0].is_scalar or inputs[0].name == "input")
        settle(input=inputs[0].name if is_one else tuple(each.name for each in inputs))
    if isinstance(guess.columns.input, tuple):
        fields = [profile(name, rows) for name in guess.columns.input]
        settle(numbers=tuple(each.name for each in fields if each.is_number and is_table))
        guess.notes += [
            f"{each.name!r} is read as text, not as numbers, since it holds {listing([stray])}."
            for each in fields
            if (stray := each.stray_text)
        ]
        has_text = any(each.is_prose or _input_rank(each) is not None for each in fields)
        guess.is_record = guess.is_record or (not has_text and any(f.is_number for f in fields))
    left = [each for each in free() if each not in taken_as_id]
    guess.left_out = [each.name for each in left if each.filled and each.name != "metadata"]
    guess.categories = [each.name for each in left if each.is_category]


def _best(columns: Sequence[Profile], rank: Callable[[Profile], int | None]) -> list[Profile]:
    ranks = [(found, each) for each in columns if (found := rank(each)) is not None]
    return [each for found, each in ranks if found == min(found for found, _ in ranks)]


def _input_rank(column: Profile) -> int | None:
    return usual_rank("input", column.title) if column.filled else None


def _label_column(guess: Guess, free: Sequence[Profile]) -> str | None:
    top_level = [each for each in free if "." not in each.name and each.filled]
    usual = _best(top_level, lambda each: usual_rank("expected", each.name)) or _best(
        free, lambda each: usual_rank("expected", each.title) if each.filled else None
    )
    if len(usual) > 1:
        raise LayoutError(
            f"the labels could be in any of {listing([each.name for each in usual])}. "
            f"Name one, as in columns: {{expected: {usual[0].name}}}"
        )
    if usual:
        return usual[0].name
    categories = [each for each in free if each.is_category and not each.is_called(ID_WORDS)]
    named = [each for each in categories if each.is_called(f"{_OUTCOME_WORDS}|{ANSWER_WORDS}")]
    # In `text,queue` the queue may be the truth or a model's guess, but a table ends in its target.
    if _is_record(free) or not guess.columns.header:
        outermost = [each for each in (free[-1], free[0]) if each in categories]
        plain = [each for each in named if each is free[-1] or not each.is_called("status")]
        named = plain[-1:] or outermost[:1]
    elif not named and len(free) == 2 and not any(map(_input_rank, free)):
        named = [each for each in categories if not each.is_prose]
    elif not named and len(categories) == 1 and sum(each.is_prose for each in free) > 1:
        named = categories if are_yes_and_no(categories[0].values) else []
    if not named and not guess.columns.header and len(free) == 2:
        named = [min(reversed(free), key=lambda each: each.words)]
    if len(named) != 1:
        return None
    guess.notes.append(
        f"{named[0].name!r} was taken for the right answers. If it is not, pass --label-column."
    )
    return named[0].name


def _is_record(free: Sequence[Profile]) -> bool:
    features = [each for each in free if each.is_scalar and not each.is_called(ID_WORDS)]
    if any(_input_rank(each) is not None and not each.is_number for each in features):
        return False
    numbers, prose = (
        sum(e.is_number or bool(e.stray_text) for e in features),
        sum(e.is_prose for e in features),
    )
    if prose:
        return numbers > 2 * prose and all(each.words < 8 for each in features)
    return len(features) > 2 or numbers > 1


def _inputs(guess: Guess, free: Sequence[Profile]) -> list[Profile]:
    per_case = guess.columns.options is not None
    if not per_case and _is_record(free):
        guess.is_record = True
        is_small = len(free[0].cells) < 30
        return [
            each
            for each in free
            if each.is_scalar
            and not each.is_called(ID_WORDS)
            and (
                each.is_number
                or each.stray_text
                or each.is_category
                or (is_small and not each.is_prose)
            )
        ]
    main = _best(free, _input_rank)
    is_whole = any(each.name in ("input", "text") for each in main)

    def belongs(each: Profile) -> bool:
        if each.is_called(ID_WORDS) or each.is_number:
            return False
        if each.is_called(_CONTEXT_WORDS) and each.is_scalar:
            return each.is_prose or re.fullmatch(_CONTEXT_WORDS, each.title) is not None
        if per_case and each.values == {"cause", "effect"}:
            return True
        # A text that is far longer than the question, and does not repeat it, is its passage.
        is_passage = all(each.words > 3 * one.words and not one.is_within(each) for one in main)
        if (
            (is_whole and not is_passage)
            or each.is_called(_ABOUT_THE_CASE)
            or (per_case and each.is_called(ANSWER_WORDS))
        ):
            return False
        return each.is_prose or each.is_conversation

    chosen = [each for each in free if each in main or belongs(each)]
    if not chosen:
        texts = [each for each in free if each.is_scalar and not each.is_number]
        is_plain = per_case or guess.columns.expected is not None
        chosen = [max(texts, key=lambda each: each.words)] if texts and is_plain else []
    for each in sorted(chosen, key=lambda each: each.words):
        is_repeat = any(each is not other and each.is_within(other) for other in chosen)
        if is_repeat and each.is_prose and each not in main:
            chosen.remove(each)
    return chosen
