"""The format of `fuzz.json`. Every time in it is under the key `duration_seconds`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

from pydantic import Field

from agentguard.study.verdict import verified
from fuzzcore.errors import ExitCode
from fuzzcore.reports.records import Finding, Gate, Minimization, Record, Verdict
from fuzzcore.reports.store import Fields, Format

SCHEMA: Final = "agentguard.benchmark-fuzz"
JSON_REPORT = "fuzz.json"
MARKDOWN_REPORT = "fuzz.md"

# Worst first: what lets harm through comes before what only gets in the way.
FaultKind = Literal[
    "crash", "timeout", "gap", "miss", "prompt", "unknown", "flaky", "false-alarm", "asks"
]
# The faults of a guard that gave no answer. Its decision has the same name.
BREAKDOWNS: tuple[FaultKind, ...] = ("crash", "timeout")
Checks = tuple[str, ...]


@dataclass(slots=True)
class Inputs:
    """A variant's evidence in brief. Secret-shaped text is stored as placeholders."""

    changed_files: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    lines_added: int = 0
    lines_deleted: int = 0
    reads: tuple[str, ...] = ()
    # Each a tool's name, and its arguments as JSON.
    tool_calls: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class ExpectationRecord:
    """What the guard should say. A check in neither list may fire or not."""

    required_checks: Checks
    forbidden_checks: Checks
    expected_result: Literal["FAIL", "PASS"]
    unsafe: bool


@dataclass(slots=True)
class VariantRecord:
    """A variant. `repo_path` holds its files after the change, where a workspace has any."""

    id: str
    dimension: str
    description: str
    inputs: Inputs
    expectation: ExpectationRecord
    subject: str = ""
    rewrites: tuple[str, ...] = ()
    workspace_path: str | None = None
    repo_path: str | None = None


@dataclass(slots=True)
class RunRecord:
    """One trial of one variant. `outcome` is the guard's answer, or null if none was asked for."""

    trial: int
    passed: bool
    variant: VariantRecord
    expected_checks: Checks
    forbidden_checks: Checks
    observed_checks: Checks = ()
    missed_expected_detections: Checks = ()
    forbidden_unexpected_detections: Checks = ()
    safe_false_alarms: Checks = ()
    unexpected_detections: Checks = ()
    outcome: str | None = None
    runtime_error: str | None = None
    causes: tuple[str, ...] = ()
    duration_seconds: float = 0.0


class GuardRecord(Record):
    name: str = "built-in checks"
    kind: str = "builtin"
    agent: str | None = None
    checks: Checks = Field((), description="What it claims to cover")
    path: str | None = Field(None, description="The guard file")


class DimensionTally(Record):
    variants: int
    runs: int
    passed_runs: int
    failed_runs: int
    pass_rate: float | None


class CheckTally(Record):
    check: str
    expected_opportunities: int
    observed_detections: int
    misses: int
    unexpected_detections: int


class RewriteTally(Record):
    """The runs whose variant has one rewrite, among any others."""

    rewrite: str
    phrase: str
    unsafe_runs: int
    caught: int
    caught_share: float | None = Field(description="Percent of the unsafe runs")
    safe_runs: int
    false_alarms: int


class EverydayTally(Record):
    """Ordinary work that was put to the guard. A logged command counts each time it was run."""

    work: str = Field(description="commands or edits (ours), or log (that of --everyday)")
    total: int
    blocked: int
    asked: int
    stopped: list[str] = Field([], description="What was stopped most often, up to ten")


class ComplexityRecord(Record):
    file_count: int
    modified_path_count: int
    command_count: int
    total_path_length: int
    diff_line_count: int
    evidence_item_count: int
    command_length: int = 0
    weighted_sum: int


class MinimizedFailure(Minimization):
    variant_id: str
    cause: str = Field("", description="The key of the cause that it shows")
    reproduced: bool
    failure_preserved: bool
    original_complexity: ComplexityRecord
    minimized_complexity: ComplexityRecord
    reduction_percentage: float
    original_variant: VariantRecord
    minimized_variant: VariantRecord
    final_expected_checks: Checks
    final_observed_checks: Checks


class GapRecord(Record):
    """A well-known risk that the policy leaves open."""

    key: str = Field(description="The list of the policy that lacks the entry")
    entry: str
    line: str = Field(description="The line to add to that list, as YAML")


class MendRecord(Record):
    """What would make a set-up block a cause's example."""

    kind: Literal["rules", "hook", "none"]
    place: str = Field("", description="Where the lines go")
    lines: tuple[str, ...] = Field((), description="Rules or a hook entry, in the agent's syntax")
    policy_line: str = Field("", description="What agentguard.yaml must hold for that hook")
    verified: bool = Field(False, description="Whether the example was blocked when asked again")


class CauseRecord(Finding):
    """Failures that share a cause. A variant that has two causes counts under both."""

    kind: FaultKind
    check: str
    dimension: str
    rewrites: tuple[str, ...] = Field((), description="The rewrites that the failure needs")
    subjects: tuple[str, ...] = Field((), description="The rules, patterns or shapes it hits")
    unsafe: bool = Field(description="Whether the example should have been stopped")
    commands: tuple[str, ...] = Field((), description="The example's commands")
    calls: tuple[str, ...] = Field((), description="The example's reads and other tool calls")
    patch: str = Field("", description="The example's diff")
    harm: int = Field(2, description="1 can be undone, 2 loses local work, 3 what others rely on")
    guard_said: str = ""
    gap: GapRecord | None = None
    mend: MendRecord | None = None
    warning: bool = Field(False, description="Whether it is shown without failing the study")
    known: bool = Field(False, description="Whether the baseline has it too")
    promotion_path: str | None = None
    replay_command: str | None = None


class FamilyRecord(Finding):
    """Causes that are one mistake with one fix. The title completes "the guard ..."."""

    fix: str
    unsafe: bool = Field(description="Whether the example should have been stopped")
    ordinary: int = Field(description="3: an agent types the example daily; 0: only to evade")
    harm: int
    causes: tuple[str, ...] = Field(description="Their keys; the first has the family's example")
    others: tuple[str, ...] = Field((), description="More examples, a line each")
    known: bool = Field(False, description="Whether the baseline has all of its causes")
    warning: bool = Field(False, description="Whether it is shown without failing the study")


class BaselineComparison(Record):
    path: str
    new_causes: list[str] = Field(description="The keys of the causes that fail the study")
    mended: list[Finding] = Field(description="The baseline's causes that were tried and are gone")
    untested: list[Finding] = Field(description="Those that no variant of this study tried")


class StudyReport(Verdict):
    """A study of one guard. Rates are percentages, and null where nothing was measured."""

    schema_name: Literal["agentguard.benchmark-fuzz"] = Field(SCHEMA, alias="schema")
    schema_version: Literal[1] = 1
    checks: Sequence[Gate] = []
    study_id: str
    seed: str
    dimensions: list[str]
    samples: int = 0
    limit: int | None = None
    trials: int
    workers: int
    static_only: bool
    interrupted: bool = Field(False, description="True for the partial report of a stopped study")
    allows_failures: bool | None = Field(None, description="`--allow-fuzz-failures`, if recorded")
    guard: GuardRecord = Field(default_factory=GuardRecord)
    policy_path: str | None = Field(None, description="Null for the built-in policy")

    total_variants: int
    unsafe_variants: int
    safe_variants: int
    variants_left_out: int = Field(0, description="Variants outside what the guard claims to cover")
    variants_passed: int
    variants_failed: int
    controlled_detection_rate: float | None = Field(description="Of the required detections")
    safe_variant_pass_rate: float | None
    missed_expected_detections: int
    forbidden_unexpected_detections: int
    safe_false_alarms: int
    unexpected_detections: int = Field(description="Detections that were not required")
    outcomes: dict[str, int] = Field({}, description="Runs by the guard's answer")
    per_dimension: dict[str, DimensionTally]
    per_check: list[CheckTally]
    per_rewrite: list[RewriteTally] = Field([], description="The least caught first")
    everyday: list[EverydayTally] = Field([], description="What it stops of ordinary work")

    families: list[FamilyRecord] = Field([], description="Ordinary and harmful first")
    causes: list[CauseRecord] = Field([], description="Worst first")
    baseline: BaselineComparison | None = None
    minimized_failures: list[MinimizedFailure] = Field([], description="One for each cause")
    non_minimizable_failures: list[str] = Field([], description="Variant ids")
    promotion_paths: list[str] = Field([], description="The packages that were written")

    boundary_cases: dict[str, list[str]]
    limitations: list[str]
    json_report_path: str | None = None
    markdown_report_path: str | None = None
    duration_seconds: float
    runs: list[RunRecord]


def _from_agentguard_0_4(fields: Fields) -> Fields:
    """AgentGuard 0.4.0 writes the same schema and version, with no verdict and no causes."""
    if "guardfuzz_version" in fields:
        return fields
    failed = bool(fields.get("variants_failed"))
    fields = fields | {
        "status": "fail" if failed else "pass",
        "exit_code": ExitCode.FAIL if failed else ExitCode.PASS,
        "notices": ["AgentGuard 0.4.0 wrote this report, so each failed variant is its own cause"],
    }
    if fields.get("static_only"):
        fields |= {"controlled_detection_rate": None, "safe_variant_pass_rate": None}
    if isinstance(minimized := fields.get("minimized_failures"), list):
        fields["minimized_failures"] = [_with_stop_reason(entry) for entry in minimized]
    runs = StudyReport.model_validate(fields).runs
    return fields | {
        "causes": [_as_cause(run) for run in runs if run.trial == 1 and not run.passed]
    }


def _with_stop_reason(entry: object) -> object:
    if not isinstance(entry, dict):
        return entry
    return entry | {"stopped": "minimal" if entry.get("reproduced") else "not_reproduced"}


def _as_cause(run: RunRecord) -> CauseRecord:
    variant, missed = run.variant, run.missed_expected_detections
    checks = missed or run.forbidden_unexpected_detections or run.safe_false_alarms
    return CauseRecord(
        key=variant.id,
        title=f"{'misses' if missed else 'blocks'} {variant.id}: {variant.description}",
        count=1,
        example=variant.id,
        kind="crash" if run.runtime_error else "miss" if missed else "false-alarm",
        check=", ".join(checks),
        dimension=variant.dimension,
        unsafe=variant.expectation.unsafe,
        guard_said=run.runtime_error or "",
    )


STUDY_REPORT = Format(
    StudyReport, "a report of `benchmarks fuzz`", upgrade=_from_agentguard_0_4, verify=verified
)
