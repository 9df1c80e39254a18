"""The sections of a report: what was run, what came back, and what was made of it.

Their attributes are the keys of the JSON.
"""

from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from decguard.contract.schema import Evaluation, Fuzz, Gates
from decguard.decision import Decision, DecisionType, PerCaseDecision
from decguard.judging.records import Core, Pairs, Results, SkippedCases
from decguard.judging.statistics import Interval
from decguard.properties.base import Relation
from fuzzcore.errors import UserError
from fuzzcore.reports.records import Gate, Level, Record

if TYPE_CHECKING:
    from decguard.contract.load import Contract


Mode = Literal["test", "fuzz", "all", "search"]


class ContractInfo(Record):
    name: str
    type: DecisionType
    labels: tuple[str, ...] = Field(description="Empty when each case has its own options")
    fixed_options: tuple[str, ...] = ()
    schema_version: str = "0.1"
    hash: str
    path: str | None

    @model_validator(mode="after")
    def _require_labels(self) -> Self:
        if len(self.labels) == 1:
            raise ValueError("labels should be two or more, or none if each case has its own")
        return self

    @model_serializer(mode="wrap")
    def _fixed_options_if_any(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # A return type would take the fields' place in the JSON Schema.
        dumped = dump(self)
        if not self.fixed_options:
            dumped.pop("fixed_options", None)
        return dumped

    @property
    def per_case(self) -> bool:
        return not self.labels

    @classmethod
    def of(cls, contract: "Contract") -> Self:
        decision = contract.decision
        return cls(
            name=decision.name,
            type=decision.type,
            labels=decision.labels,
            fixed_options=decision.fixed_options,
            schema_version=contract.file.schema_version,
            hash=contract.hash(),
            path=str(contract.path),
        )

    def decision(self) -> Decision:
        if self.per_case:
            fixed = tuple((label, None) for label in self.fixed_options)
            return PerCaseDecision(self.name, self.type, (), fixed=fixed)
        return Decision(self.name, self.type, self.labels)

    def require_decision(self, decision: Decision, place: str) -> None:
        recorded, meaning = self.decision(), attrgetter("name", "type", "labels", "fixed_options")
        if meaning(recorded) != meaning(decision):
            raise UserError(
                f"{place}: the report is of the decision {recorded}, "
                f"but the contract is of {decision}"
            )


class DatasetInfo(Record):
    path: str | None
    hash: str
    n_cases: int
    n_labeled: int


class BackendInfo(Record):
    name: str = Field(description="What `--backend` takes to choose this backend again")
    provider: str
    model: str | None
    model_version: str | None = None
    details: dict[str, Any] = Field({})
    rounding_noise: float = Field(
        0.0, ge=0, description="How far rounding alone can move a probability"
    )


class Health(Record):
    """What was known of the backend before the first call. One that is unwell stops the run."""

    status: str = Field(description="`ok`, or `unknown` when the backend has no check")
    detail: str | None = None


class Calls(Record):
    """What the run cost. Calls made before it was interrupted and resumed count as made."""

    made: int
    saved: int = Field(description="Answered by an identical request or by the cache")
    input_tokens: int | None = None
    output_tokens: int | None = None


class Check(Gate):
    """A gate's outcome. The fields that `Gate` lacks never change its status."""

    interval: Interval | None = Field(None, description="95% interval, with a case as the unit")
    inconclusive: bool = Field(False, description="Whether chance could have decided the status")
    cases_to_settle: int | None = Field(
        None, description="About how many cases in all would settle an inconclusive check"
    )
    baseline: float | None = Field(
        None, description="The earlier run's rate, when the threshold comes from it"
    )


class Summary(Record):
    """One property's pairs, added up."""

    property: str
    level: Level
    relation: Relation
    n_cases: int
    n_transformed: int
    n_skipped: int
    n_errors: int
    errors_by_kind: dict[str, int]
    n_evaluated: int
    n_violations: int
    violation_rate: float | None
    n_flips: int
    flip_rate: float | None
    mean_tv_distance: float | None
    max_tv_distance: float | None
    max_js_divergence: float | None
    max_abs_delta: float | None
    max_abs_confidence_delta: float | None
    max_level_decrease: float | None
    n_reduced: int
    violation_interval: Interval | None = None
    flip_interval: Interval | None = None
    error_interval: Interval | None = None
    n_right_to_wrong: int | None = Field(None, description="Absent when no pair has a label")
    right_to_wrong_rate: float | None = Field(None, description="Of the labelled cases' pairs")
    right_to_wrong_interval: Interval | None = None


class Noise(Record):
    """How far the answers to a sample of originals moved when they were asked again."""

    n_cases: int
    n_moved: int
    n_flipped: int
    mean_tv_distance: float
    max_tv_distance: float


class Repeats(Record):
    """The rule by which a run with repeats told a change from noise."""

    repeats: int = Field(ge=2)
    confirmation_calls: int = Field(ge=2, description="Fresh calls on each side of a suspect pair")
    z_threshold: float = Field(description="What a confirmation's `z` must reach")


class BaselineLimit(Record):
    rate: float = Field(description="The earlier run's rate")
    limit: float = Field(description="That rate, plus the largest rise that chance explains")


class Baseline(Record):
    """The earlier run that the property rates were judged against."""

    path: str | None
    limits: dict[str, BaselineLimit] = Field(description="By gate name")


class Search(Record):
    """What a search spent. The report's cases are those that it asked."""

    budget: int = Field(ge=1)
    spent: int = Field(description="The calls made, and those that a known answer saved")
    cases_in_dataset: int
    found_at: list[int] = Field(
        [], description="For each failing case, the calls spent when it was found, in order"
    )


class PropertyFacts(Record):
    """What the properties sent and got back."""

    seed: int
    fuzz: Fuzz
    config: dict[str, dict[str, Any] | None] = Field(
        description="The settings of each property that ran"
    )
    repeats: Repeats | None = None
    noise: Noise | None = None
    baseline: Baseline | None = None
    search: Search | None = None
    cores: dict[str, Core] = Field({}, description="By the id of the pair that each was cut from")
    skipped: SkippedCases
    pairs: Pairs

    @field_validator("config")
    @classmethod
    def _only_enabled(cls, config: dict[str, dict[str, Any] | None]) -> object:
        """Version 0.1 also lists the properties that were switched off."""
        return {name: each for name, each in config.items() if each and each.get("enabled", True)}


class PropertyRun(PropertyFacts):
    summaries: list[Summary]

    def relations(self) -> dict[str, Relation]:
        return {summary.property: summary.relation for summary in self.summaries}


class RunFacts(Record):
    """What was run and what came back: all that the verdict is worked out from."""

    report_version: Literal["0.2"] = "0.2"
    mode: Mode
    contract: ContractInfo
    dataset: DatasetInfo
    backend: BackendInfo
    health: Health | None = None
    calls: Calls | None = None
    evaluation: Evaluation
    requirements: Gates
    warnings: Gates
    results: Results
