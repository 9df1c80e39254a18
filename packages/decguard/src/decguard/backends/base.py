"""What a backend is, the rules that its answers must meet, and the count of its calls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import fsum, inf
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, field_validator

from decguard.decision import CallError, Case, Decision, ErrorKind, Input, input_text
from fuzzcore.config.settings import Settings
from fuzzcore.errors import UserError
from fuzzcore.text import shorten, suggest

if TYPE_CHECKING:
    from fuzzcore.config.document import Document

DEFAULT_TOLERANCE = 0.001
_MOST_LABELS_LISTED = 8


@dataclass(slots=True)
class Request:
    """One question. The labels of `decision` are the shown ones, in the order shown."""

    case_id: str
    decision: Decision
    input: Input
    # For each shown label, the position in the contract of the option that it stands for.
    positions: tuple[int, ...] = ()
    prompt_format: str | None = None

    @property
    def text(self) -> str:
        """The input as text."""
        return input_text(self.input)


@dataclass(slots=True)
class Reply:
    """Probabilities by shown label, not yet checked, with facts to keep in the report."""

    probabilities: Mapping[str, Any]
    metadata: dict[str, Any] = field(default_factory=dict)
    # Set by a backend that knows better than the caller's clock, which counts waiting too.
    latency_ms: float | None = None


Prediction = Mapping[str, float] | Reply


class BackendError(Exception):
    """One call failed. The run records it against the case and goes on."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(kind, message)
        self.error = CallError(kind, message)


class RunStopped(UserError):
    """No further call can be made now. The same run can be resumed later."""


class SettingError(Exception):
    """A setting does not fit the decision. `at` leads to it from the backend's section."""

    def __init__(self, at: Sequence[str | int], cause: str) -> None:
        super().__init__(cause)
        self.at = at
        self.cause = cause

    def for_backend(self, name: str) -> UserError:
        """The error as told when there is no file and line to point to."""
        place = [f"backend {name!r}", ".".join(map(str, self.at))]
        return UserError(": ".join([*filter(None, place), self.cause]))


class BackendSettings(Settings):
    provider: str = Field(description="mock, http, openai, systemone, transformers or a plugin.")
    model: str | None = Field(None, description="The model's name.")
    rotations: Literal["all"] | int = Field(
        1,
        description="Average each answer over this many rotations of the options, or over "
        "`all`. Each rotation is one call.",
    )

    @field_validator("rotations", mode="before")
    @classmethod
    def _count_or_all(cls, value: object) -> object:
        if isinstance(value, bool):
            return "all" if value else 1
        if value == "all" or (isinstance(value, int) and value >= 1):
            return value
        raise ValueError("must be 'all' or a whole number from 1")


class Backend:
    """Subclasses give `predict`, or `predict_batch` with a `batch_size`."""

    Settings: ClassVar[type[BackendSettings]] = BackendSettings
    # Settings that cannot change an answer, so a journal or a cache outlives a change to them.
    neutral_settings: ClassVar[frozenset[str]] = frozenset()
    # True when answering costs less than writing the answer down.
    is_free: ClassVar[bool] = False
    # The column that an input of one text comes from, by which a prompt may name it.
    text_name = "input"
    # The contract that describes it, and its section there. None if it came from code.
    written_at: "tuple[Document, Sequence[str | int]] | None" = None

    def __init__(self, settings: BackendSettings, name: str = "default", folder: Path = Path()):
        self.settings = settings
        self.name = name
        self.folder = folder
        self.provider = settings.provider
        self.model = settings.model
        self.model_version: str | None = None
        self.batch_size = 1
        # The most that one probability can move when nothing changed but the arithmetic.
        self.rounding_noise = 0.0
        # The most requests that one answer can take, rotations aside.
        self.requests_per_answer = 1

    @property
    def prompt_formats(self) -> tuple[str, ...]:
        """The other wordings of its prompt that a request may name. Empty if it builds none."""
        return ()

    @property
    def usual_requests_per_answer(self) -> int:
        return self.requests_per_answer

    def details(self) -> dict[str, Any]:
        """Facts for the report. Never a credential."""
        return {}

    def identity(self) -> dict[str, Any]:
        """All that decides the answers. Only a hash of it is stored."""
        return self.settings.model_dump(mode="json", exclude={"rotations", *self.neutral_settings})

    def bind(self, decision: Decision) -> None:
        """Learn the contract's decision, before any request. Loads nothing and calls nothing."""

    def check_case(self, case: Case, decision: Decision) -> None:
        """Raise SettingError, before any call, if a case cannot be asked under its `decision`."""

    def check_health(self) -> None:
        """Raise UserError if the model is known to be out of order."""

    def predict(self, request: Request) -> Prediction:
        raise NotImplementedError(f"{type(self).__name__} must define predict or predict_batch")

    def predict_batch(self, requests: Sequence[Request]) -> Sequence[Prediction | CallError]:
        return [self.predict(request) for request in requests]

    def rotation_count(self, options: int) -> int:
        wanted = self.settings.rotations
        return options if wanted == "all" else min(wanted, options)

    def describe(self, decision: Decision) -> dict[str, Any]:
        """The `backend` section of a report."""
        details = self.details()
        rotations = self.settings.rotations
        if not decision.per_case:
            rotations = self.rotation_count(len(decision.labels))
        if rotations != 1:
            details = {**details, "rotations": rotations}
        return {
            "name": self.name,
            "provider": self.provider,
            "model": self.model,
            "model_version": self.model_version,
            "details": details,
        }


@dataclass(slots=True)
class CallCounts:
    made: int = 0
    # Further attempts at calls that were already counted.
    retries: int = 0
    # Calls saved: asked before in this run, found in the cache, or found in the journal.
    deduplicated: int = 0
    cached: int = 0
    resumed: int = 0
    # None until a server says.
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def saved(self) -> int:
        return self.deduplicated + self.cached + self.resumed

    @property
    def usage(self) -> dict[str, int]:
        """The tokens so far, in the form that `add_usage` takes."""
        tokens = {"input_tokens": self.input_tokens, "output_tokens": self.output_tokens}
        return {name: count for name, count in tokens.items() if count is not None}

    def add_usage(self, usage: object) -> None:
        """Count the tokens in a reply's `usage`, under either of the usual pairs of names."""
        if not isinstance(usage, dict):
            return
        read = usage.get("prompt_tokens", usage.get("input_tokens"))
        written = usage.get("completion_tokens", usage.get("output_tokens"))
        self.input_tokens = _added(self.input_tokens, read)
        self.output_tokens = _added(self.output_tokens, written)


def check_label_map(label_map: Mapping[str, str], decision: Decision) -> None:
    for theirs, ours in label_map.items():
        if ours not in decision.labels:
            cause = f"{ours!r} is not a label of the decision{suggest(ours, decision.labels)}"
            raise SettingError(["label_map", theirs], cause)


def plain_label(label: str) -> str:
    """A label as it is matched with a classifier's own name for it."""
    return " ".join(label.casefold().replace("_", " ").split())


def describe_exception(error: BaseException) -> str:
    return shorten(f"{type(error).__name__}: {error}".removesuffix(": "), 500)


def read_probabilities(given: object, labels: Sequence[str], tolerance: float) -> list[float]:
    """The probability of each of `labels`. What breaks a rule is refused, never repaired."""
    if type(given) is not dict and not isinstance(given, Mapping):
        raise invalid(f"expected a mapping of label to probability, got {type(given).__name__}")
    # `in` rather than KeyError, since a Counter or a defaultdict invents what it lacks.
    values = [given[label] for label in labels if label in given]
    if not len(values) == len(labels) == len(given):
        raise invalid(_mismatch(given, labels))
    for value in values:
        if type(value) is not float or not 0.0 <= value <= 2.0:
            values = [_number(label, given[label]) for label in labels]
            break
    total = fsum(values)
    if abs(total - 1.0) > tolerance:
        raise invalid(f"probabilities sum to {total:.6g}, outside 1 ± {tolerance:g}")
    return values


def invalid(message: str) -> BackendError:
    return BackendError("invalid_response", message)


def _number(label: str, value: object) -> float:
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        value = value.item()  # A NumPy or PyTorch scalar.
    if isinstance(value, bool) or not isinstance(value, Real):
        raise invalid(f"probability for {label!r} is not a number")
    try:
        number = float(value)
    except OverflowError:
        number = inf
    if not 0.0 <= number <= 2.0:
        raise invalid(f"probability for {label!r} is {number:g}, outside 0 to 1")
    return number


def _mismatch(given: Mapping[Any, Any], labels: Sequence[str]) -> str:
    missing = [label for label in labels if label not in given]
    unknown = [label for label in given if label not in labels]
    parts = [
        f"{kind} labels {_listed(found)}"
        for kind, found in (("missing", missing), ("unknown", unknown))
        if found
    ]
    return "probabilities do not match the labels: " + "; ".join(parts)


def _listed(labels: Sequence[object]) -> str:
    names = [shorten(repr(label), 60) for label in labels[:_MOST_LABELS_LISTED]]
    if len(labels) > len(names):
        names.append(f"and {len(labels) - len(names):,} more")
    return f"[{', '.join(names)}]"


def _added(total: int | None, count: object) -> int | None:
    return (total or 0) + count if type(count) is int and 0 <= count < 2**32 else total
