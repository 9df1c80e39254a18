"""The reports of a run and of a replay. Their attributes are the keys of their JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, PrivateAttr, computed_field

from decguard.decision import Answer, CallError, Input, Presentation
from decguard.judging.facts import BackendInfo, Calls, Check, PropertyRun, RunFacts
from decguard.judging.metrics import Metrics
from decguard.judging.records import CaseResult, Comparison, Confirmation, Misses, Pair
from decguard.judging.tally import Judgement
from decguard.report.causes import Cause, Diagnosis, diagnose
from fuzzcore.reports.records import Verdict, exit_code_of
from fuzzcore.reports.spool import SpooledArray
from fuzzcore.version import __version__


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class DecguardHead(Verdict):
    """The head of a report, a replay and a diff."""

    model_config = ConfigDict(serialize_by_alias=True)

    decguard_version: str = __version__
    created_at: str = Field(default_factory=now)

    def fails(self, *, fail_on_warn: bool) -> bool:
        return self.status == "fail" or (fail_on_warn and self.status == "warn")


def _causes_are_optional(schema: dict[str, Any]) -> None:
    """Earlier releases stored none."""
    schema["required"] = [name for name in schema["required"] if name != "causes"]


class Report(DecguardHead, RunFacts):
    """A run of `decguard test` or `decguard fuzz`."""

    model_config = ConfigDict(json_schema_extra=_causes_are_optional)

    schema_name: Literal["decguard.report"] = Field("decguard.report", alias="schema")
    metrics: Metrics
    checks: Sequence[Check]
    failures: Misses = Field(default_factory=Misses)
    properties: PropertyRun | None
    _diagnosis: Diagnosis | None = PrivateAttr(None)

    @classmethod
    def of(cls, run: RunFacts, judgement: Judgement, **head: Any) -> Self:
        """When `run` is a stored report, its head is kept but for the verdict."""
        verdict = judgement._asdict() | {"exit_code": exit_code_of(judgement.status)}
        return cls(**dict(run) | head | verdict)

    # Never read from a file, so it cannot disagree with the pairs.
    @computed_field(description="The property failures by cause, worst first")  # type: ignore[prop-decorator]
    @property
    def causes(self) -> list[Cause]:
        return [cause.finding() for cause in self.diagnosis().causes]

    def input_paths(self) -> list[str | None]:
        return [self.contract.path, self.dataset.path]

    def diagnosis(self) -> Diagnosis:
        """Worked out once, and only on demand: `replay` and `diff` have no use for it."""
        if self._diagnosis is None:
            self._diagnosis = diagnose(self, self.properties, self.checks)
        return self._diagnosis

    def walk(
        self, name: str | None = None, *, failing: bool = False
    ) -> Iterator[tuple[CaseResult, Pair]]:
        """The pairs of one property or of all, each with its case."""
        if self.properties is not None:
            yield from self.properties.pairs.with_cases(self.results, name, failing=failing)


@dataclass(slots=True)
class Example:
    """One stored request, sent again."""

    kind: Literal["transformed", "reduced", "core"]
    input: Input
    presentation: Presentation | None
    stored_violations: list[str]
    stored_error: CallError | None
    result: Answer | None
    error: CallError | None
    comparison: Comparison | None
    violations: list[str]
    reproduced: bool
    prompt_format: str | None = None
    confirmation: Confirmation | None = None
    # Of a core: its own original, and what is left of the labels.
    original: Input | None = None
    labels: tuple[str, ...] | None = None


@dataclass(slots=True)
class ReplayOutcome:
    id: str
    property: str
    case_id: str
    # The original's input.
    input: Input
    # Whether the seed gives the stored steps again; None when they never came from the seed.
    regenerated: bool | None
    original: Answer | None
    original_error: CallError | None
    examples: list[Example]
    reproduced: bool


class Outcomes(SpooledArray[ReplayOutcome]):
    item = ReplayOutcome


class Replay(DecguardHead):
    """A run of `decguard replay`."""

    schema_name: Literal["decguard.replay"] = Field("decguard.replay", alias="schema")
    replay_version: Literal["0.1"] = "0.1"
    source: str | None = Field(description="The report that was replayed")
    contract_path: str | None
    contract_hash: str
    contract_changed: bool
    labels: tuple[str, ...]
    backend: BackendInfo
    calls: Calls | None = None
    status: Literal["pass", "fail"]
    n_reproduced: int
    outcomes: Outcomes

    def labels_of(self, outcome: ReplayOutcome) -> tuple[str, ...]:
        """Where each case has its own options, the answer to its original lists them."""
        return self.labels or tuple(outcome.original.probabilities if outcome.original else ())

    def input_paths(self) -> list[str | None]:
        return [self.source, self.contract_path]
