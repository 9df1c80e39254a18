"""Finds the columns that hold each case's own options, and the one that names the right option.

Names only rank the candidates. What decides is whether the answers fit the options in every row.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase

from decguard.dataset.columns import Columns, Row, each_of, fold, usual_rank
from decguard.dataset.labels import label_key
from decguard.dataset.options import Option, WayFinder, is_tie, listed_options, spelt_answer
from decguard.dataset.profile import Profile

Source = str | tuple[str, ...]

ANSWER_WORDS = (
    "answers?|ans|correct|right|gold|truth|labels?|winner|expected|targets?|best|better|"
    "prefer(red|ence)|verdict|chosen|choice|key|calls?|tool|function|cop|solution"
)
ID_WORDS = "id|idx|ind|index|uid|uuid|qid|guid"
_OPTION_WORDS = (
    "options?|opts?|op|choices?|answers?|ans|endings?|candidates?|alternatives?|responses?|"
    "outputs?|completions?|sol|solutions?|summary|summaries|reply|replies|tools|functions?"
)
# Pairs of these are compared with each other, and their label 0 or 1 is no position.
_NOT_OPTIONS = (
    r"(sent|sentence|s|question|q|text|premise|obs|observation|model|ctx|context|feature)"
    r"|(.* )?(tags|tokens|words|keywords|labels|entities|sentences|categories|topics)"
)
_WINNER_WORDS = "winner|won|best|better|prefer(red|ence)|pick(ed)?|chosen"
_NOT_SIDE_BY_SIDE = f"{ID_WORDS}|model|question|prompt|instruction|passage|context|premise|title"
_RIGHT = r"(chosen|accepted|preferred|correct|best|right|good|winning)( \w+)?"
_WRONG = r"(rejected|dispreferred|distractor|(best )?incorrect|wrong|bad|losing)( \w+){0,2}"
_NONE_OF_THEM = re.compile(r"none( of .*)?|no (tool|call|function|match|answer)\w*|abstain")


@dataclass(frozen=True, slots=True)
class OwnOptions:
    source: Source
    expected: Source | None
    fixed: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Candidate:
    source: Source
    # Whether its name alone says that these are options.
    is_named: bool
    # The column of right answers that gave them away.
    answer: str | None = None


def find_own_options(
    columns: Sequence[Profile], rows: Sequence[Row], given: Columns, fixed: Sequence[str]
) -> OwnOptions | None:
    if not given.options and not given.expected and (sorted_out := _right_and_wrong(columns)):
        return sorted_out
    free = [each for each in columns if each.name not in each_of(given.input)]
    candidates = [_Candidate(given.options, True)] if given.options else _candidates(free, given)
    unanswered = None
    for candidate in candidates:
        rest = [each for each in columns if each.name not in each_of(candidate.source)]
        try:
            listed = [listed_options(row.fields, candidate.source) for row in rows]
        except ValueError:
            if given.options:
                return OwnOptions(candidate.source, given.expected or None, tuple(fixed))
            continue
        if not candidate.is_named and not any(each.is_prose for each in rest):
            continue
        answer = given.expected or candidate.answer
        answers = [answer] if answer else _answers(rest, candidate)
        for expected in answers:
            if (found := _fit(expected, rows, listed, fixed, candidate)) is not None:
                return OwnOptions(candidate.source, expected, found)
        if candidate.is_named and unanswered is None:
            unanswered = _without_a_fit(candidate, rest, given, fixed)
    return unanswered


def _without_a_fit(
    candidate: _Candidate, rest: Sequence[Profile], given: Columns, fixed: Sequence[str]
) -> OwnOptions | None:
    """The cases have no answers, or a faulty one that the reader will point at."""
    named = [each for each in rest if each.filled and _answer_rank(each) == 0]
    lengths = [len(value) for each in named if each.is_category for value in each.values]
    if isinstance(candidate.source, tuple) and not given.options and min(lengths, default=0) > 1:
        return None  # Its labels are words, so the columns are parts of the input.
    expected = given.expected or (named[0].name if named else None)
    return OwnOptions(candidate.source, expected, tuple(fixed))


def _right_and_wrong(columns: Sequence[Profile]) -> OwnOptions | None:
    """`chosen` and `rejected`, or `correct_answer` and its distractors."""
    texts = [
        each
        for each in columns
        if not each.is_called("model|score|rating|id")
        and (each.is_conversation or (each.is_scalar and not each.is_number))
    ]
    right = [each.name for each in texts if re.fullmatch(_RIGHT, each.title)]
    wrong = [each.name for each in texts if re.fullmatch(_WRONG, each.title)]
    return OwnOptions((right[0], *wrong), right[0]) if right and wrong else None


def _candidates(columns: Sequence[Profile], given: Columns) -> list[_Candidate]:
    found = [*_lists(columns), *_families(columns), *_named_by_a_column(columns)]
    if given.header:
        found += [*_holding_the_answer(columns), *_side_by_side(columns)]
    if not given.header and len(columns) > 3 and not all(each.is_number for each in columns[1:-1]):
        is_lettered = all(len(value) == 1 and value.isalpha() for value in columns[-1].values)
        if is_lettered or len(columns) > 4:
            found.append(_Candidate(tuple(each.name for each in columns[1:-1]), False))
    elif not given.header and len(columns) > 4 and columns[0].is_prose:
        found.append(_Candidate(tuple(each.name for each in columns[1:-1]), False))
    return sorted(found, key=lambda candidate: not candidate.is_named)


def _lists(columns: Sequence[Profile]) -> Iterator[_Candidate]:
    for each in columns:
        if each.is_scalar or not each.filled or each.is_conversation:
            continue
        is_named = each.is_called(_OPTION_WORDS) and each.title not in ("answers", "answer")
        if is_named or (
            each.name not in ("input", "metadata") and not re.fullmatch(_NOT_OPTIONS, each.title)
        ):
            yield _Candidate(each.name, is_named)


def _families(columns: Sequence[Profile]) -> Iterator[_Candidate]:
    """Columns whose names differ only in a letter or number that counts up."""
    families: defaultdict[tuple[str, str], dict[str, Profile]] = defaultdict(dict)
    for each in columns:
        title = each.title.replace("first", "1").replace("second", "2")
        marks = re.finditer(r"[0-9]+|\b[a-z]\b|(?<=^op)[a-z]$|(?<=option|choice)[a-z]$", title)
        if mark := [None, *marks][-1]:
            families[title[: mark.start()].strip(), title[mark.end() :].strip()][mark[0]] = each
    found = []
    for parts, members in families.items():
        stem, count = " ".join(parts).strip(), len(members)
        runs = [ascii_lowercase[:count], *([str(n + at) for n in range(count)] for at in (0, 1))]
        run = next((run for run in runs if set(run) == set(members)), None)
        if count < 2 or run is None or re.fullmatch(_NOT_OPTIONS + "|column", stem):
            continue
        ordered = [members[mark] for mark in run]
        is_named = re.fullmatch(rf"(\w+ )?({_OPTION_WORDS})( text)?", stem) is not None
        if is_named or not stem or not all(each.is_number for each in ordered):
            names = tuple(each.name for each in ordered)
            found.append((ordered[0].is_prose, _Candidate(names, is_named)))
    # Options come after what they answer.
    return (candidate for _, candidate in sorted(found, key=lambda pair: pair[0])[::-1])


def _named_by_a_column(columns: Sequence[Profile]) -> Iterator[_Candidate]:
    """A winner that is the name of a column, such as `baseline` or `ours`."""
    for answer in columns:
        winners = {fold(value) for value in answer.values if not is_tie(value)}
        named = [each for each in columns if fold(each.name) in winners and not each.is_number]
        if len(named) == len(winners) > 1 and not _name_the_authors(named, columns):
            yield _Candidate(tuple(each.name for each in named), False)


def _name_the_authors(named: Sequence[Profile], columns: Sequence[Profile]) -> bool:
    """`model_a` says who wrote an answer, when the answers stand beside it."""
    texts = sum(each.is_prose for each in columns)
    return texts > len(named) and all(each.is_called("model") and each.words < 2 for each in named)


def _holding_the_answer(columns: Sequence[Profile]) -> Iterator[_Candidate]:
    """Columns that differ within a row, and one of which is the right answer's text."""
    for answer in filter(_names_an_option, columns):
        holders = [
            each
            for each in columns
            if each is not answer
            and each.is_scalar
            and not each.is_number
            and any(a and a == b for a, b in zip(answer.cells, each.cells, strict=True))
        ]
        if len(holders) > 1 and _differ_in_each_row(holders):
            yield _Candidate(tuple(each.name for each in holders), False, answer.name)


def _side_by_side(columns: Sequence[Profile]) -> Iterator[_Candidate]:
    """The last few texts, if they are of like length and as many as an answer has marks."""
    for answer in columns:
        marks = {value for value in answer.values if not is_tie(value)}
        # Of two texts, an answer may as well say whether they agree.
        is_answer = answer.is_called(_WINNER_WORDS) or (len(marks) > 2 and _names_an_option(answer))
        texts = [
            each
            for each in columns
            if each is not answer
            and each.is_scalar
            and not (each.is_number or each.is_called(_NOT_SIDE_BY_SIDE))
            and (each.is_prose or len(marks) > 2)
        ][-len(marks) :]
        if is_answer and len(texts) == len(marks) > 1 and _differ_in_each_row(texts):
            lengths = [each.words for each in texts]
            shares_values = texts[0].is_prose or texts[0].values & texts[1].values
            if max(lengths) <= 2 * min(lengths) and shares_values:
                yield _Candidate(tuple(each.name for each in texts), False, answer.name)


def _names_an_option(column: Profile) -> bool:
    """A `label` more likely names a class of all the row's texts."""
    is_class = column.is_called("labels?|class|targets?")
    return column.is_scalar and not is_class and _answer_rank(column) < 2


def _differ_in_each_row(columns: Sequence[Profile]) -> bool:
    """All but a few, as the verdicts of several annotators do not."""
    rows = list(zip(*(each.cells for each in columns), strict=True))
    filled = ([cell for cell in row if cell] for row in rows)
    return sum(len(set(row)) == len(row) for row in filled) >= 0.9 * len(rows)


def _answer_rank(column: Profile) -> int:
    if re.fullmatch(rf"(({ANSWER_WORDS}) ?)+(index|idx|letter|option)?", column.title):
        return 0
    return 1 if column.is_called(ANSWER_WORDS) or usual_rank("expected", column.name) else 2


def _answers(rest: Sequence[Profile], candidate: _Candidate) -> list[Source]:
    """What may hold the right answers, the likeliest first."""
    unlikely = f"{ID_WORDS}|turn|level|difficulty|round|version|grade|pred(icted|iction)?"
    ranked = sorted(
        (
            each
            for each in rest
            if each.filled and (not each.is_called(unlikely) or not _answer_rank(each))
        ),
        key=_answer_rank,
    )
    answers: list[Source] = [each.name for each in ranked]
    if isinstance(source := candidate.source, str):
        marks = ("correct", "is_correct", "isCorrect", "label", "score")
        return [*answers, *(f"{source}.*.{mark}" for mark in marks), source]
    flags = [each for each in rest if each.values and each.values <= {"0", "1", "true", "false"}]
    flags.sort(key=lambda each: each.is_called("tie|draw"))
    is_one_each = len(flags) - len(source) in (0, 1)
    return [tuple(each.name for each in flags), *answers] if is_one_each else answers


def _fit(
    expected: Source,
    rows: Sequence[Row],
    listed: Sequence[list[Option]],
    fixed: Sequence[str],
    candidate: _Candidate,
) -> tuple[str, ...] | None:
    """The fixed options that these answers need, or None if they do not name the options."""
    answered = []
    try:
        for row, options in zip(rows, listed, strict=True):
            answer = spelt_answer(row.fields, each_of(expected), options)
            if answer is not None:
                answered.append((answer, options))
        outside = [
            answer
            for answer, options in answered
            if isinstance(answer, str) and all(answer != each.text.strip() for each in options)
        ]
        ties = ["tie" for answer in outside if is_tie(answer)]
        nones = [answer for answer in outside if _NONE_OF_THEM.fullmatch(label_key(answer))]
        needed = tuple(fixed or (*ties[:1], *nones[:1]))
        finder = WayFinder(needed)
        for answer, options in answered:
            finder.see(answer, options)
    except ValueError:
        return None
    # Any long list has an item 0 and an item 1.
    is_chance = finder.ways[0].startswith("index") and len(set(map(len, listed))) > 3
    if len(answered) == len(ties) + len(nones) or (is_chance and not candidate.is_named):
        return None
    return needed
