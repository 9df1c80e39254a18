"""The bases of properties that change a case's text, wherever in the input that text is.

`TextProperty`, the simplest, is the one that users' own properties subclass.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar

from msgspec import Struct

from decguard.decision import Case, Input
from decguard.properties.base import (
    AnyProperty,
    Context,
    GateSettings,
    Property,
    PropertySettings,
    Samples,
    SettingsT,
    Skip,
    Steps,
    StepT,
    Transformed,
    Unsuitable,
)
from decguard.properties.option_text import FieldTarget, OptionTarget, OptionText
from fuzzcore.errors import UserError
from fuzzcore.stream import Stream
from fuzzcore.text import shorten

# The start and end of a stretch of the original text, and what takes its place.
Replacement = tuple[int, int, str]
# Matching is quadratic, so a longer stretch is shown as one edit.
_MOST_TOKENS_MATCHED = 1000
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


class Rewriting(Property[SettingsT, StepT]):
    """Edits the input's text, or an option's if its settings are an `OptionTarget` that says so."""

    # Whether every sample is tried on each option that may be edited, not just on one.
    edits_each_option: ClassVar[bool] = False

    def __init__(self, settings: SettingsT, context: Context) -> None:
        super().__init__(settings, context)
        if settings.enabled and self.edits_options and not context.decision.per_case:
            raise Unsuitable("needs `decision.options: per_case`", "edit_option")
        own_field = settings.field if isinstance(settings, FieldTarget) else None
        if own_field and self.edits_options:
            raise Unsuitable("edits the input, and edit_option an option; set one", "field")
        self._own_field = own_field
        self.text_field = own_field or context.text_field

    @cached_property
    def edits_options(self) -> bool:
        return isinstance(self.settings, OptionTarget) and self.settings.edit_option is not None

    def for_case(self, case: Case) -> AnyProperty:
        bound = super().for_case(case)
        if not self.edits_options:
            return bound
        assert isinstance(bound, Rewriting)
        return OptionText(bound)

    def with_origin(self, case: Case, make: Callable[[], list[Transformed]]) -> list[Transformed]:
        """What `make` gives. A property whose text comes from elsewhere adds how that went."""
        return make()

    @abstractmethod
    def replacements(self, text: str, steps: Steps[StepT]) -> Iterable[Replacement]:
        """What any subset of a sample's steps does to the text, from its start to its end."""

    def apply(self, original: Input, steps: Steps[StepT]) -> Transformed:
        text = self.text_of(original)
        pieces, copied = [], 0
        for start, end, new in self.replacements(text, steps):
            pieces += [text[copied:start], new]
            copied = end
        rewritten = "".join(pieces) + text[copied:]
        if isinstance(original, str):
            return Transformed(steps, rewritten)
        return Transformed(steps, {**original, str(self.text_field): rewritten})

    def text_of(self, original: Input) -> str:
        if isinstance(original, str):
            if self._own_field:
                raise Skip(f"the input is a text, so it has no field {self._own_field!r}")
            return original
        field = self.text_field
        if field is None:
            raise Skip("object input has no text to transform (set fuzz.text_field)")
        if not isinstance(text := original.get(field), str):
            raise Skip(f"input field {field!r} is missing or not a string")
        return text


class Textual(Rewriting[SettingsT, StepT]):
    """A property whose steps depend on the text and the stream alone."""

    @abstractmethod
    def draw(self, text: str, stream: Stream) -> Iterable[Steps[StepT]]:
        """The steps of each sample."""

    def generate(self, case: Case, stream: Stream) -> Iterable[Steps[StepT]]:
        return self.draw(self.text_of(case.input), stream)


class Edit(Struct, frozen=True):
    """Replaces `original[start:end]` by `text`. Failures are grouped by `kind`."""

    start: int
    end: int
    text: str
    kind: str


class TextSettings(OptionTarget, PropertySettings):
    """The limits of every property, and the number of samples."""

    samples: Samples = 2


class Editing(Textual[SettingsT, Edit]):
    """Draws edits that are in the order of the text and do not overlap."""

    Step = Edit
    # A phrase for each kind of edit. A kind that has none is its own phrase.
    wording: ClassVar[Mapping[str, str]] = {}

    def replacements(self, text: str, steps: Steps[Edit]) -> Iterable[Replacement]:
        return [(edit.start, edit.end, edit.text) for edit in steps]

    def cause(self, original: Input, steps: Steps[Edit]) -> str:
        return " and ".join(sorted({self.wording.get(edit.kind, edit.kind) for edit in steps}))


class TextProperty(Editing[Any]):
    """Subclass this, set `name` and write `edits`. Sampling, shrinking and replay come with it."""

    Settings: ClassVar[type[GateSettings]] = TextSettings

    @abstractmethod
    def edits(self, text: str, stream: Stream) -> Iterable[Edit]:
        """One sample's edits. Any subset of them must keep the meaning, and none may overlap."""

    def draw(self, text: str, stream: Stream) -> Iterable[Steps[Edit]]:
        try:
            return [_checked(self.edits(text, stream), text) for _ in range(self.most_samples)]
        except Skip:
            raise
        except Exception as error:
            raise UserError(
                f"property {self.name!r} failed on {shorten(text, 60)!r}: {error!r}"
            ) from error


def _checked(edits: Iterable[Edit], text: str) -> Steps[Edit]:
    steps, copied = in_text_order(edits), 0
    for edit in steps:
        if not copied <= edit.start <= edit.end <= len(text):
            raise ValueError(f"{edit} overlaps another edit or lies outside the text")
        if not (isinstance(edit.text, str) and isinstance(edit.kind, str)):
            raise TypeError(f"the text and kind of {edit} must be strings")
        copied = edit.end
    return steps


def in_text_order(edits: Iterable[Edit]) -> Steps[Edit]:
    return tuple(sorted(edits, key=lambda edit: (edit.start, edit.end)))


def differences(before: str, after: str) -> Iterator[Replacement]:
    """What turns one text into the other, word by word."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    offsets = list(accumulate(map(len, old), initial=0))[head:]
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_TOKENS_MATCHED:
        yield offsets[0], offsets[len(old)], "".join(new)
        return
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=False)
    for action, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if action != "equal":
            yield offsets[old_start], offsets[old_end], "".join(new[new_start:new_end])


def _common_length(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))
