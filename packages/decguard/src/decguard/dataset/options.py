"""Reads a case's own options, and finds the one that its right answer names."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from decguard.dataset.cells import unpacked, value_at
from decguard.dataset.labels import as_text, label_key
from fuzzcore.text import shorten

ExpectedAs = Literal["text", "letter", "index0", "index1"]
WAYS: tuple[ExpectedAs, ...] = get_args(ExpectedAs)

_TEXT_KEYS = ("text", "name", "content", "option", "choice", "answer", "value", "title")
_LETTER_KEYS = ("label", "key", "letter", "id")
# `B`, `(b)`, `[[B]]`, `model_b` and `Output (b)`; `2` and `answer_2`.
_LETTER = re.compile(r"(?:[a-z]+[\s_-]+)?[(\[]*([a-z])[)\].:]*", re.IGNORECASE)
_INDEX = re.compile(r"(?:[a-z]+ ?)?\(?([0-9]{1,6})\)?")
_MARK = re.compile(r"[A-Za-z0-9]")
_TIE = re.compile(r"(tie|draw|equal|same|both|neither)\b.{0,20}")
# How published test splits hide their answers.
_HIDDEN = "-1"
WAYS_IN_WORDS = {
    "text": "the text",
    "letter": "the letter",
    "index0": "the number from 0",
    "index1": "the number from 1",
}


@dataclass(frozen=True, slots=True)
class Option:
    # Empty for a gap, which still takes up its letter and number.
    text: str
    description: str | None = None
    # What the file calls it: its column, or a letter of its own.
    key: str | None = None


def listed_options(fields: Mapping[str, Any], source: str | tuple[str, ...]) -> list[Option]:
    """The options of one list field, or of several columns. Raises `ValueError`."""
    if isinstance(source, tuple):
        return [_option(value_at(fields, name), name) for name in source]
    return options_in(value_at(fields, source))


def options_in(cell: object) -> list[Option]:
    value = unpacked(cell)
    if isinstance(value, list):
        return [_option(each) for each in value]
    if not isinstance(value, dict):
        found = "is empty" if value is None else f"is {shorten(as_text(value), 40)!r}"
        raise ValueError(f'{found}, but should be a list of options such as ["red", "blue"]')
    lists = {key: each for key, each in value.items() if isinstance(each, list)}
    if any(key in lists for key in _TEXT_KEYS) or _are_marks_and_texts(lists):
        if len(set(map(len, lists.values()))) > 1:
            raise ValueError(f"its lists {', '.join(lists)} differ in length")
        rows = zip(*lists.values(), strict=True)
        return [_option(dict(zip(lists, row, strict=True))) for row in rows]
    is_marked = all(len(key) > 1 and mark in (0, 1) for key, mark in value.items())
    if not is_marked and all(_LETTER.fullmatch(k) or _INDEX.fullmatch(label_key(k)) for k in value):
        return [_option(each, key) for key, each in value.items()]
    if lists:
        raise ValueError(f"is an object; name the list in it, which may be {next(iter(lists))!r}")
    return [Option(name, _description(each)) for name, each in value.items()]


def _option(value: object, key: str | None = None) -> Option:
    if isinstance(value, list) and value and all(isinstance(turn, dict) for turn in value):
        # An answer that is stored with the conversation before it.
        value = value[-1]
    if not isinstance(value, dict):
        text = "" if value is None else as_text(value)
        return Option(text if text.strip() else "", key=key)
    if isinstance(value.get("function"), dict):
        value = value["function"]
    if marked := _mark_and_text(value):
        return _option(marked[1], key or marked[0])
    named = next((name for name in (*_TEXT_KEYS, *_LETTER_KEYS) if name in value), None)
    if named is None:
        raise ValueError(f"an option has no `text` or `name`, only {', '.join(value) or 'nothing'}")
    letters = [value[name] for name in _LETTER_KEYS if name != named and name in value]
    key = key or (as_text(letters[0]) if letters else None)
    return Option(_option(value[named]).text, _description(value), key)


def _mark_and_text(option: Mapping[str, Any]) -> tuple[str, str] | None:
    """An option of two texts under any names, such as `{"tag": "A", "wording": "red"}`."""
    if len(option) != 2 or option.keys() <= {*_TEXT_KEYS, *_LETTER_KEYS} or "description" in option:
        return None
    if not all(isinstance(each, str) for each in option.values()):
        return None
    first, second = sorted(option, key=lambda name: (name in _TEXT_KEYS, len(option[name]) > 1))
    # Beside a usual text, a digit is more likely a score.
    is_marked = _MARK.fullmatch(option[first]) and not (
        second in _TEXT_KEYS and option[first].isdigit()
    )
    return (option[first], option[second]) if is_marked else None


def _are_marks_and_texts(lists: Mapping[str, list[Any]]) -> bool:
    rows = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=False)]
    return bool(rows) and all(map(_mark_and_text, rows))


def _description(value: object) -> str | None:
    text = value.get("description") if isinstance(value, dict) else value
    return text if isinstance(text, str) and text.strip() else None


def merged(listed: Iterable[Option], fixed: Sequence[str]) -> dict[str, Option]:
    """The first of each option that is neither a gap nor a fixed one, by its trimmed text."""
    distinct: dict[str, Option] = {}
    for option in listed:
        if option.text and option.text.strip() not in fixed:
            distinct.setdefault(option.text.strip(), option)
    return distinct


def spelt_answer(
    fields: Mapping[str, Any], names: Sequence[str], listed: Sequence[Option]
) -> str | Option | None:
    """The right answer as these columns spell it, the option that they mark, or None for none."""
    values = [value_at(fields, name) for name in names]
    value = values[0] if len(values) == 1 else values
    if isinstance(value, str) and not any(value == option.text for option in listed):
        value = unpacked(value)
    if isinstance(value, dict) and list(value) == [option.text for option in listed]:
        value = list(value.values()) if len(value) > 1 else value
    if isinstance(value, list) and len(value) >= max(len(listed), 2):
        marks = [label_key(str(each or 0)) for each in value]
        if {*marks} <= {"0", "1", "false", "true"}:
            # A mark for each option, and then one for a tie.
            choices = [*listed, *["tie"] * len(value)]
            value = [choices[at] for at, mark in enumerate(marks) if mark in ("1", "true")]
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        value = value[-1:] if "role" in value[-1] else list({_called(each) for each in value})
    if isinstance(value, list):
        if len(value) > 1:
            raise ValueError(f"has {len(value)} right answers, but a decision has one")
        value = value[0] if value else None
    if isinstance(value, dict):
        value = _called(value)
    if value is None or isinstance(value, Option):
        return value
    return as_text(value).strip() or None


def _called(call: dict[str, Any]) -> str:
    """A tool call is `{"name": "f", ...}` or `{"f": {arguments}}`."""
    if len(call) == 1 and "function" not in call and isinstance(next(iter(call.values())), dict):
        return next(iter(call))
    return _option(call).text


def is_tie(spelling: str) -> bool:
    return _TIE.fullmatch(label_key(spelling)) is not None


def right_option(
    answer: str | Option, listed: Sequence[Option], way: ExpectedAs, fixed: Sequence[str]
) -> str | None:
    """The trimmed text of the option that `answer` names. Raises `ValueError` if there is none."""
    found = answer if isinstance(answer, Option) else _find(answer, listed, way, fixed)
    if found and found.text:
        return found.text.strip()
    if found or isinstance(answer, Option):
        raise ValueError("the right option is empty")
    if ties := [option for option in fixed if is_tie(option) and is_tie(answer)]:
        return ties[0]
    if label_key(answer) == _HIDDEN and way != "text":
        return None
    tie = "; for ties, set decision.fixed_options: [tie]" if is_tie(answer) else ""
    shown = json.dumps([shorten(option.text, 30) for option in listed[:8]], ensure_ascii=False)
    raise ValueError(
        f"{shorten(answer, 60)!r} is not {WAYS_IN_WORDS[way]} of one of the {len(listed)} "
        f"options {shown}{tie}"
    )


def _find(
    answer: str, listed: Sequence[Option], way: ExpectedAs, fixed: Sequence[str]
) -> Option | None:
    own = listed if way == "text" else ()
    named = [*own, *map(Option, fixed)]
    if exact := [option for option in named if option.text.strip() == answer]:
        return exact[0]
    key = label_key(answer)
    alike = {option.text.strip(): option for option in named if label_key(option.text) == key}
    if len(alike) == 1:
        return alike.popitem()[1]
    if way == "text":
        return None
    letter = _LETTER.fullmatch(answer)
    if way == "letter":
        keys = {label_key(option.key): option for option in listed if option.key}
        if found := keys.get(key) or (letter and keys.get(letter[1].lower())):
            return found
        endings = {each.rpartition(" ")[2].rpartition("_")[2]: keys[each] for each in keys}
        if letter and len(endings) == len(listed) and letter[1].lower() in endings:
            return endings[letter[1].lower()]
        if not letter or (keys and all(len(each) == 1 and each.isalpha() for each in keys)):
            return None
        position = ord(letter[1].lower()) - ord("a")
    elif index := _INDEX.fullmatch(key):
        position = int(index[1]) - (way == "index1")
    else:
        return None
    return listed[position] if 0 <= position < len(listed) else None


class WayFinder:
    """Rules out, row by row, the ways in which the right answers cannot have been given."""

    def __init__(self, fixed: Sequence[str]) -> None:
        self._fixed = fixed
        # For each way that is left, a hash of the options that it takes for the right ones.
        self._readings = dict.fromkeys(WAYS, 0)
        self._all_keyed = True

    def see(self, answer: str | Option, listed: Sequence[Option]) -> None:
        """Raises `ValueError` when no way is left."""
        self._all_keyed &= any(answer == option.key for option in listed)
        causes = []
        for way, so_far in list(self._readings.items()):
            try:
                self._readings[way] = hash((so_far, right_option(answer, listed, way, self._fixed)))
            except ValueError as error:
                del self._readings[way]
                causes.append(str(error))
        if not self._readings:
            every_way = len(causes) == len(WAYS)
            raise ValueError(
                causes[0].replace("the text", "the text, letter or number", 1)
                if every_way
                else f"{causes[-1]}, as the answers above it are"
            )

    @property
    def ways(self) -> list[ExpectedAs]:
        """One way if the data settles it, else those that fit and differ."""
        if self._all_keyed and "letter" in self._readings:
            return ["letter"]
        by_reading = {reading: way for way, reading in reversed(self._readings.items())}
        return sorted(by_reading.values(), key=WAYS.index)
