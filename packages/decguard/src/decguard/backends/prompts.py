"""Prompts that show the options as presented, and other wordings that mean the same."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from pydantic import Field

from decguard.backends.base import BackendError, Request, SettingError
from decguard.backends.slots import OWN_TEXT, SlotNames, name_slots
from decguard.decision import Case, Decision, Input, input_text
from fuzzcore.config.settings import Settings
from fuzzcore.text import shorten, suggest

_WORD = re.compile(r"\{([A-Za-z_]+)\}")
_PLACEHOLDER = re.compile(r"\{([^\W\d][\w. -]{0,200})\}")
_ESCAPE_OR_PLACEHOLDER = re.compile(r"\{\{|\}\}|" + _PLACEHOLDER.pattern)
_SLOT = re.compile(r"option_([0-9]+)")
# The FLAN models were trained on this heading, and do much worse without its capitals.
_BODY = "{input}\n\n{question}\nOPTIONS:\n{options}"
_OTHER_BODIES = {
    "question_first": "{question}\n\n{input}\n\nOptions:\n{options}",
    "input_last": "{question}\nOptions:\n{options}\n\nText: {input}",
    "labelled": "Text: {input}\nQuestion: {question}\nChoices:\n{options}",
    "headings": "## Text\n{input}\n\n## Question\n{question}\n\n## Options\n{options}",
}


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in a value, or JSON in the template, stay as they are."""
    return _WORD.sub(lambda match: values.get(match[1], match[0]), template)


def check_hypothesis(template: str) -> str:
    found = _WORD.findall(template)
    for name in found:
        if name != "option":
            raise ValueError(f"unknown placeholder {{{name}}}{suggest(name, ['option'])}")
    if not found:
        raise ValueError("must contain {option}")
    return template


class PromptSettings(Settings):
    prompt: str | None = Field(
        None,
        description="A template with {input} or the input's fields by name, and {options} or "
        "each slot, from {option_1}.",
    )
    system: str | None = Field(None, description="A system message.")
    slot_names: SlotNames | None = Field(
        None,
        description="How the model names each slot: a list, or the first name, such as "
        "`Output (a)`; or `text`, if it answers with the option itself.",
    )
    equivalent_prompts: dict[str, str] = Field(
        {}, description="Named templates that mean the same, for the prompt_format property."
    )


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str | None
    text: str


class _Template:
    """A prompt and its system message. `at` leads to it from the backend's section.

    A plain one knows {input}, {options} and {question}, which is the decision's, and leaves every
    other brace alone. Any other may name fields and slots, and doubles a brace to write one.
    """

    def __init__(self, text: str, system: str | None, at: Sequence[str], *, plain: bool) -> None:
        self.at = at
        self._texts = (system or "", text)
        self.is_plain = plain
        found = [each for part in self._texts for each in _pattern(part).findall(part) if each]
        self._names = dict.fromkeys(_WORD.findall(text) if plain else found)
        self.slots = {int(slot[1]) for name in self._names if (slot := _SLOT.fullmatch(name))}
        self.lists_options = "options" in self._names
        others = [name for name in self._names if name != "options" and not _SLOT.fullmatch(name)]
        self._fields = ["input"] if plain else others

    def check_options(self, shown: Decision) -> None:
        if not self.slots and not self.lists_options:
            raise SettingError(self.at, "must contain {options}, or {option_1} and so on")
        if 0 in self.slots:
            raise SettingError(self.at, "slots are counted from {option_1}")
        if shown.labels and (last := max(self.slots, default=0)) > len(shown.labels):
            cause = f"has {{option_{last}}}, but there are {len(shown.labels)} options"
            raise SettingError(self.at, f"{cause}; {{options}} lists any number")
        # A tie is usually offered in the prompt's own words.
        for slot in range(1, len(shown.movable) + 1):
            if slot not in self.slots and not self.lists_options:
                cause = f"never shows option {slot}; add {{option_{slot}}}, or use {{options}}"
                raise SettingError(self.at, cause)

    def inputs(self, given: Input, text_name: str, shown: Decision) -> dict[str, str]:
        """The text of each placeholder that stands for the input, or for a part of it."""
        record = {text_name: given} if isinstance(given, str) else given
        found = {} if self.is_plain else _fields_of(record, self._fields)
        # Beside other fields, or alone, a field named `input` is meant. Else the whole is.
        if "input" in self._fields and ("input" not in found or len(found) == 1 < len(record)):
            found["input"] = input_text(given)
        may_ask = shown.description or "input" in self._fields
        for name in self._fields:
            if name not in found and not (name == "question" and may_ask):
                known = list(dict.fromkeys([*record, "input"]))
                raise SettingError(
                    self.at,
                    f"the input has no field {{{name}}}{suggest(name, known)}; it has "
                    f"{shorten(', '.join(record), 200)}. To show the braces, write {{{{{name}}}}}",
                )
        if not found:
            example = next(iter(record), "input")
            raise SettingError(self.at, f"never shows the input; add {{{example}}}")
        return found

    def filled(self, values: Mapping[str, str]) -> Prompt:
        if self.is_plain:
            return Prompt(self._texts[0] or None, fill(self._texts[1], values))

        def value(match: re.Match[str]) -> str:
            slot = _SLOT.fullmatch(match[1] or "")
            name = f"option_{int(slot[1])}" if slot else match[1]
            return values[name] if name else match[0][0]

        system, text = (_pattern(part).sub(value, part) for part in self._texts)
        return Prompt(system or None, text)


@dataclass(frozen=True, slots=True)
class _Format:
    template: _Template
    option: str
    separator: str = "\n"


class Prompts:
    """One backend's prompt in all of its formats. `closing` ends the built-in templates.

    `lettered` says whether slots have names where nothing else settles it, and `text_name` is the
    column that an input of one text came from.
    """

    def __init__(
        self,
        settings: PromptSettings,
        decision: Decision,
        text_name: str,
        *,
        lettered: bool,
        closing: str = "",
    ) -> None:
        self._slot_names = settings.slot_names
        self._text_name = text_name
        self._asks_by_field: dict[_Template, bool] = {}

        def built_in(body: str) -> _Template:
            return _Template(body + closing, settings.system, ["prompt"], plain=True)

        def written(text: str, *at: str) -> _Template:
            is_plain = {*_WORD.findall(text), "question"} == {"input", "options", "question"}
            is_plain &= not decision.per_case and not settings.slot_names
            return _Template(text, settings.system, at, plain=is_plain)

        first = written(settings.prompt, "prompt") if settings.prompt else built_in(_BODY)
        # Our other templates are equivalent to our own, but not to one that the user wrote.
        others = {} if settings.prompt else {n: built_in(b) for n, b in _OTHER_BODIES.items()}
        for name, text in settings.equivalent_prompts.items():
            others[name] = written(text, "equivalent_prompts", name)
        self._templates = [first, *others.values()]
        self.shows_slots = any(template.slots for template in self._templates)
        self.is_custom = bool(settings.prompt) and not first.is_plain
        # Scored as whole texts, a case's own options would be ranked mostly by their length.
        wanted = lettered or settings.slot_names or decision.per_case or first.slots
        self.is_named = named = bool(wanted) and settings.slot_names != OWN_TEXT
        usual = _Format(first, "{name}. {option}" if named else "- {option}")
        self._formats: dict[str | None, _Format] = {None: usual}
        if first.lists_options:
            marked = "({name}) {option}" if named else "* {option}"
            self._formats["markers"] = replace(usual, option=marked)
            self._formats["one_line"] = _Format(first, usual.option if named else "{option}", "; ")
        self._formats |= {name: replace(usual, template=each) for name, each in others.items()}
        self._check_options(decision)

    @property
    def formats(self) -> tuple[str, ...]:
        return tuple(name for name in self._formats if name is not None)

    def names(self, shown: Decision) -> list[str]:
        """What the model is to say for each shown option."""
        return name_slots(self._slot_names if self.is_named else OWN_TEXT, shown)

    def check_case(self, case: Case, shown: Decision) -> None:
        if shown.per_case:
            self._check_options(shown)
        for template in self._templates:
            if template.is_plain:
                continue
            # Or a case that lacks the field would get the decision's question in its place.
            by_field = "question" in template.inputs(case.input, self._text_name, shown)
            if self._asks_by_field.setdefault(template, by_field) != by_field:
                raise SettingError(template.at, "only some cases have the field {question}")

    def render(self, request: Request, most_characters: int | None = None) -> Prompt:
        """`most_characters` cuts the input, or each of its fields, and never an option."""
        chosen, shown = self._formats.get(request.prompt_format), request.decision
        if chosen is None:
            raise unknown_format(request.prompt_format)
        try:
            chosen.template.check_options(shown)
            names = self.names(shown)
            inputs = chosen.template.inputs(request.input, self._text_name, shown)
        except SettingError as error:
            raise BackendError("backend_error", f"{error.at[0]}: {error.cause}") from None
        options = option_texts(shown.labels, shown.option_descriptions)
        listed = chosen.separator.join(
            fill(chosen.option, {"name": name, "option": option})
            for name, option in zip(names, options, strict=True)
        )
        values = {"question": question_of(shown), "options": listed, "names": ", ".join(names)}
        values |= {name: text[:most_characters] for name, text in inputs.items()}
        values |= {f"option_{slot}": option for slot, option in enumerate(options, 1)}
        return chosen.template.filled(values)

    def _check_options(self, shown: Decision) -> None:
        for template in self._templates:
            template.check_options(shown)
        if shown.labels:
            self.names(shown)


def _pattern(template: str) -> re.Pattern[str]:
    """JSON may end in `}}` but never holds `{{`, so only then are braces taken to be doubled."""
    return _ESCAPE_OR_PLACEHOLDER if "{{" in template else _PLACEHOLDER


def _fields_of(record: Mapping[str, Any], names: Sequence[str]) -> dict[str, str]:
    found = {}
    for name in names:
        value: Any = record
        for key in [name] if name in record else name.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        if value is not None:
            found[name] = input_text(value)
    return found


def unknown_format(name: str | None) -> BackendError:
    return BackendError("backend_error", f"this backend has no prompt format {name!r}")


def question_of(decision: Decision) -> str:
    if decision.description:
        return decision.description.strip()
    topic = decision.name.replace("_", " ")
    if decision.type == "noul":
        return f"Does this apply to the text: {topic}?"
    if decision.type == "score":
        return f"Rate the text for {topic}."
    return "Which option is best?" if decision.per_case else "Which option fits the text best?"


def option_texts(labels: Sequence[str], descriptions: Sequence[str | None]) -> list[str]:
    return [
        f"{label}: {description}" if description else label
        for label, description in zip_longest(labels, descriptions)
    ]
