"""Matches a label as a file spells it with the contract's label."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

from fuzzcore.text import shorten, suggest

# `3.0` is how a column with gaps spells 3. But `007` and `1.10` may be codes, and stay apart.
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]+)(?:\.0+)?")
_TRUTH_VALUES = ({"yes", "true", "y", "1"}, {"no", "false", "n", "0"})
_MOST_LISTED = 12


def as_text(value: object) -> str:
    """A JSON scalar as it would be typed. Raises `ValueError` for a list or an object."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise ValueError("should be one value, not a list or an object")
    # A column of whole numbers turns into floats when pandas finds a gap in it.
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def label_key(label: str) -> str:
    """What is left of a label without its case, spacing and a whole number's `.0`."""
    label = unicodedata.normalize("NFKC", label).strip().casefold()
    if number := _WHOLE_NUMBER.fullmatch(label):
        return number[1]
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)", " ", label)


def truth_value(label: str) -> bool | None:
    key = label_key(label)
    return True if key in _TRUTH_VALUES[0] else False if key in _TRUTH_VALUES[1] else None


def are_yes_and_no(labels: Iterable[str]) -> bool:
    return set(map(truth_value, labels)) == {True, False}


class LabelMatcher:
    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = labels
        self._known = {label: label for label in labels}

    def find(self, spelling: str) -> str | None:
        """The one label that this can mean."""
        if spelling not in self._known and len(matches := self._matches(spelling)) == 1:
            self._known[spelling] = matches[0]
        return self._known.get(spelling)

    def require(self, spelling: str) -> str:
        if (label := self.find(spelling)) is not None:
            return label
        listed = ", ".join(self._labels[:_MOST_LISTED])
        if len(self._labels) > _MOST_LISTED:
            listed += f" and {len(self._labels) - _MOST_LISTED} more"
        raise ValueError(
            f"{shorten(spelling, 60)!r} is not a label of the contract"
            f"{suggest(spelling, self._labels)}; the labels are {listed}"
        )

    def _matches(self, spelling: str) -> list[str]:
        key = label_key(spelling)
        if matches := [label for label in self._labels if label_key(label) == key]:
            return matches
        if len(self._labels) == 2 and are_yes_and_no(self._labels):
            return [label for label in self._labels if truth_value(label) == truth_value(spelling)]
        return []
