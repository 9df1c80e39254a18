"""What is asked of a decision model, and what comes back."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from os.path import commonprefix
from typing import Any, Literal, Protocol

from fuzzcore.text import shorten

DecisionType = Literal["choice", "noul", "score"]
ErrorKind = Literal[
    "invalid_response",
    "timeout",
    "unavailable",
    "backend_error",
    "exception",
    # These two mark a pair that was never sent: it had nothing to be compared with, or no text.
    "original_error",
    "paraphrase_error",
]
Input = str | dict[str, Any]
# Pairs of (shown label, contract label), in the order shown.
Presentation = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Decision:
    """A question and its options. In a request, the labels are the shown ones, in shown order."""

    name: str
    type: DecisionType
    labels: tuple[str, ...]
    description: str | None = None
    # One for each label, or empty when no option has a description.
    option_descriptions: tuple[str | None, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({self.type}: {', '.join(self.labels)})"

    @property
    def per_case(self) -> bool:
        """Whether each case brings its own options."""
        return False

    @property
    def fixed_options(self) -> tuple[str, ...]:
        """The options that are shown last in every request, and never move."""
        return ()

    @property
    def movable(self) -> tuple[str, ...]:
        """The labels before the fixed options."""
        return self.labels[: len(self.labels) - len(self.fixed_options)]

    @property
    def as_listed(self) -> Presentation:
        return tuple((label, label) for label in self.labels)

    def for_case(self, case: "Case") -> "Decision":
        """The decision with the options of this case, as listed."""
        return self


@dataclass(frozen=True, slots=True)
class PerCaseDecision(Decision):
    """A choice among each case's own options. The contract's has no labels; a case's has them."""

    # Pairs of a fixed option and its description.
    fixed: tuple[tuple[str, str | None], ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({self.type}: {', '.join(['per_case', *self.fixed_options])})"

    @property
    def per_case(self) -> bool:
        return True

    @property
    def fixed_options(self) -> tuple[str, ...]:
        return tuple(label for label, _ in self.fixed)

    def for_case(self, case: "Case") -> Decision:
        described = dict(zip(case.options, case.option_descriptions, strict=False))
        fixed = dict(self.fixed)
        options = {each: described.get(each) for each in case.options if each not in fixed} | fixed
        descriptions = tuple(options.values()) if any(options.values()) else ()
        return replace(self, labels=tuple(options), option_descriptions=descriptions)


def input_text(content: object) -> str:
    """An input or a field as text. An object keeps its key order, which may be the edit."""
    return content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def short_option(option: str, among: Iterable[str], width: int = 40) -> str:
    """The start of an option on one line, and where it parts from another that starts alike."""

    def start(text: str) -> str:
        return shorten(" ".join(text[: 20 * width].split()), width)

    alike = [other for other in among if other != option and start(other) == start(option)]
    if not alike:
        return start(option)
    head = width // 3
    shared = max(len(commonprefix([option, other])) for other in alike)  # noqa: RUF071 (no paths)
    parting = shared - head // 2
    if parting <= head:
        return shorten(option, width)
    return f"{option[:head]}…{shorten(option[parting:], width - head - 1)}"


@dataclass(slots=True)
class Case:
    id: str
    input: Input
    expected: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    # The case's own options as listed, without the fixed ones. `expected` is then an option's text.
    options: tuple[str, ...] = ()
    # One for each option, or empty when none has a description.
    option_descriptions: tuple[str | None, ...] = ()

    @property
    def size(self) -> int:
        """About how many characters it holds."""
        return len(str(self.input)) + sum(map(len, self.options))


@dataclass(slots=True)
class Query:
    """One thing that the engine wants answered."""

    id: str
    input: Input
    presentation: Presentation | None = None
    # Another wording of the prompt, for backends that build one.
    prompt_format: str | None = None
    # Set to ask afresh. It names the asking, so that a resumed run finds the answer again.
    fresh: str | None = None
    # The case's decision, where it has options of its own. None stands for the contract's.
    decision: Decision | None = None

    @classmethod
    def of(cls, case: Case, decision: Decision, fresh: str | None = None) -> "Query":
        """The case as it is listed. `decision` is the contract's."""
        own = decision.for_case(case) if case.options else None
        return cls(case.id, case.input, fresh=fresh, decision=own)

    def variant(self, id: str, form: "Form", fresh: str | None = None) -> "Query":
        """The same case in another form."""
        return Query(id, form.input, form.presentation, form.prompt_format, fresh, self.decision)


class Form(Protocol):
    """What is sent for a transformed case."""

    @property
    def input(self) -> Input: ...
    @property
    def presentation(self) -> Presentation | None: ...
    @property
    def prompt_format(self) -> str | None: ...


@dataclass(slots=True)
class Answer:
    """A valid answer, by contract label and in the contract's order."""

    probabilities: dict[str, float]
    selected: str
    confidence: float
    latency_ms: float = 0.0
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class CallError:
    """Why one query got no answer."""

    kind: ErrorKind
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@dataclass(frozen=True, slots=True)
class Author:
    """A chat model that is asked for text, not for a decision."""

    url: str
    model: str
    api_key_env: str | None
    system: str
    temperature: float
    timeout_s: float
