"""The report of a diff. Its attributes are the keys of its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from decguard.contract.schema import Evaluation
from decguard.decision import Input
from decguard.judging.facts import BackendInfo, Check, ContractInfo, DatasetInfo, Mode
from decguard.report.schema import DecguardHead
from fuzzcore.reports.records import Record
from fuzzcore.reports.spool import SpooledArray


class RunInfo(Record):
    path: str | None
    created_at: str
    mode: Mode
    contract_hash: str
    dataset: DatasetInfo
    backend: BackendInfo


@dataclass(slots=True)
class CaseCounts:
    baseline_cases: int
    candidate_cases: int
    matched: int = 0
    only_in_baseline: int = 0
    only_in_candidate: int = 0
    # Matched, and answered in both runs.
    compared: int = 0
    answer_flips: int = 0
    newly_wrong: int = 0
    newly_correct: int = 0
    newly_errored: int = 0
    recovered: int = 0
    still_errored: int = 0


class Shift(Record):
    """How far the answers to the compared cases moved."""

    answer_flip_rate: float | None
    mean_tv_distance: float | None
    max_tv_distance: float | None
    mean_js_divergence: float | None
    mean_confidence_delta: float | None
    mean_abs_confidence_delta: float | None
    max_abs_confidence_delta: float | None


class Delta(Record):
    baseline: float | None
    candidate: float | None
    delta: float | None

    @classmethod
    def between(cls, baseline: float | None, candidate: float | None) -> "Delta":
        delta = None if baseline is None or candidate is None else candidate - baseline
        return cls(baseline=baseline, candidate=candidate, delta=delta)

    def drop(self) -> float | None:
        # Subtracted from zero, since negating no change would print as -0.
        return None if self.delta is None else 0.0 - self.delta


class Segment(Record):
    """The matched cases that share one value of a metadata key."""

    key: str
    value: str
    matched: int
    compared: int
    baseline_accuracy: float | None
    candidate_accuracy: float | None
    accuracy_drop: float | None
    answer_flip_rate: float | None
    gated: bool


@dataclass(slots=True)
class Change:
    case_id: str
    kind: Literal["flip", "newly_errored", "recovered"]
    input: Input
    expected: str | None
    baseline_selected: str | None
    candidate_selected: str | None
    baseline_confidence: float | None
    candidate_confidence: float | None
    tv_distance: float | None
    error: str | None


@dataclass(slots=True)
class PropertyChange:
    """A transformation that both runs tried, and that only one of them failed."""

    id: str
    property: str
    kind: Literal["new", "mended"]
    # The id and the violations are those of the run that failed.
    violations: list[str]


class PropertyDiff(Record):
    property: str
    violation_rate: Delta
    flip_rate: Delta
    new: int
    mended: int
    still_failing: int
    unmatched: int = Field(description="Failures of either run that the other did not judge")


class Changes(SpooledArray[Change]):
    item = Change


class PropertyChanges(SpooledArray[PropertyChange]):
    item = PropertyChange


class Diff(DecguardHead):
    """A run of `decguard diff`."""

    schema_name: Literal["decguard.diff"] = Field("decguard.diff", alias="schema")
    diff_version: Literal["0.1"] = "0.1"
    checks: Sequence[Check]
    contract: ContractInfo
    baseline: RunInfo
    candidate: RunInfo
    same_dataset: bool
    evaluation: Evaluation
    counts: CaseCounts
    shift: Shift
    metrics: dict[str, Delta]
    segments: list[Segment]
    properties: list[PropertyDiff]
    changes: Changes
    property_changes: PropertyChanges

    def input_paths(self) -> list[str | None]:
        old, new = self.baseline, self.candidate
        return [self.contract.path, old.path, old.dataset.path, new.path, new.dataset.path]
