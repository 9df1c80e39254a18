"""Builds a diff and holds it against the regression gates, or verifies a stored one."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from decguard.contract.schema import Regression
from decguard.judging.comparison import Limits
from decguard.judging.facts import Check, ContractInfo
from decguard.judging.gates import Measured, check, status_of
from decguard.judging.metrics import ratio
from decguard.judging.search import refuse_rates
from decguard.judging.statistics import wilson
from decguard.report.diff.changes import AnswerComparison, compare_properties
from decguard.report.diff.schema import (
    Delta,
    Diff,
    PropertyChanges,
    PropertyDiff,
    RunInfo,
    Segment,
    Shift,
)
from decguard.report.schema import Report
from decguard.report.verify import Inconsistent, require_checks, require_same, require_status
from fuzzcore.errors import UserError
from fuzzcore.reports.records import Level, exit_code_of
from fuzzcore.text import plural

if TYPE_CHECKING:
    from decguard.contract.load import Contract

# A gate, its level and its threshold.
_Limit = tuple[str, Level, float]
# What each gate measures, in the order of the checks.
_Values = dict[str, float | None]


def compare_runs(
    baseline: Report,
    candidate: Report,
    paths: tuple[str, str],
    contract: "Contract | None" = None,
    segment_by: Sequence[str] = (),
) -> Diff:
    """Without a contract, the one gate is that errors do not rise."""
    _require_comparable(baseline, candidate, paths, contract)
    regression = contract.file.regression if contract else Regression()
    evaluation = contract.file.evaluation if contract else candidate.evaluation
    keys = [*regression.segment_by, *segment_by]
    answers = AnswerComparison(baseline, candidate, evaluation, keys)
    if not answers.counts.matched:
        alike = " with the same options" if answers.other_options else ""
        raise UserError(
            f"{paths[1]}: no case id is also in {paths[0]}{alike}, so nothing can be compared"
        )
    shift, metrics = answers.shift(), answers.metrics()
    segments = answers.segments.segments(regression.min_segment_size)
    worst = _worst_segment(segments)
    values = _values(shift, metrics, worst)
    checks = list(_checks(_limits(regression, values), values, answers.counts.compared, worst))
    property_changes = PropertyChanges()
    properties = []
    if baseline.properties and candidate.properties:
        runs = (baseline.properties, candidate.properties)
        properties = list(compare_properties(*runs, property_changes))
    status = status_of(checks)
    return Diff(
        status=status,
        exit_code=exit_code_of(status),
        checks=checks,
        notices=[*_case_notices(answers), *_property_notices(baseline, candidate, properties)],
        contract=ContractInfo.of(contract) if contract else candidate.contract,
        baseline=_run_info(baseline, paths[0]),
        candidate=_run_info(candidate, paths[1]),
        same_dataset=baseline.dataset.hash == candidate.dataset.hash,
        evaluation=evaluation,
        counts=answers.counts,
        shift=shift,
        metrics=metrics,
        segments=segments,
        properties=properties,
        changes=answers.changes,
        property_changes=property_changes,
    )


def verified_diff(stored: Diff) -> Diff:
    """The diff with its checks worked out afresh, once they agree with what it claims."""
    try:
        for place, claimed, actual in _figures(stored):
            require_same(place, claimed, actual)
        limits = [(each.gate, each.level, each.threshold) for each in stored.checks]
        worst = _worst_segment(stored.segments)
        values = _values(stored.shift, stored.metrics, worst)
        checks = list(_checks(limits, values, stored.counts.compared, worst))
    except KeyError as error:
        raise Inconsistent(f"checks: the diff has no value for {error}") from error
    if ("max_error_rate_increase", "requirement") not in [limit[:2] for limit in limits]:
        raise Inconsistent("checks: max_error_rate_increase is missing, and every diff requires it")
    require_checks(stored.checks, checks)
    require_status(stored, status_of(checks))
    return stored.model_copy(update={"checks": checks})


def _figures(diff: Diff) -> Iterator[tuple[str, object, object]]:
    """(place, what the diff says, what its details give), from the details up."""
    counts, kinds = diff.counts, Counter(change.kind for change in diff.changes)
    yield "counts.answer_flips", counts.answer_flips, kinds["flip"]
    yield "counts.newly_errored", counts.newly_errored, kinds["newly_errored"]
    yield "counts.recovered", counts.recovered, kinds["recovered"]
    errored = counts.newly_errored + counts.recovered + counts.still_errored
    yield "counts.matched", counts.matched, counts.compared + errored
    if not counts.answer_flips <= counts.compared or counts.matched < 1:
        raise Inconsistent("counts.compared: is too small for the changes that are listed")
    flip_rate = ratio(counts.answer_flips, counts.compared)
    yield "shift.answer_flip_rate", diff.shift.answer_flip_rate, flip_rate
    errors = diff.metrics["error_rate"]
    before = ratio(counts.recovered + counts.still_errored, counts.matched)
    after = ratio(counts.newly_errored + counts.still_errored, counts.matched)
    yield "metrics.error_rate.baseline", errors.baseline, before
    yield "metrics.error_rate.candidate", errors.candidate, after
    for name, each in diff.metrics.items():
        yield (
            f"metrics.{name}.delta",
            each.delta,
            Delta.between(each.baseline, each.candidate).delta,
        )
    for segment in diff.segments:
        drop = Delta.between(segment.baseline_accuracy, segment.candidate_accuracy).drop()
        yield f"segments[{segment.key}={segment.value}].accuracy_drop", segment.accuracy_drop, drop


def _require_comparable(
    baseline: Report, candidate: Report, paths: tuple[str, str], contract: "Contract | None"
) -> None:
    refuse_rates(baseline, paths[0])
    refuse_rates(candidate, paths[1])
    first, second = baseline.contract.decision(), candidate.contract.decision()
    if first != second:
        raise UserError(f"{paths[1]}: is of the decision {second}, but {paths[0]} is of {first}")
    if contract:
        candidate.contract.require_decision(contract.decision, str(contract.path))


def _run_info(report: Report, path: str) -> RunInfo:
    return RunInfo(
        path=path,
        created_at=report.created_at,
        mode=report.mode,
        contract_hash=report.contract.hash,
        dataset=report.dataset,
        backend=report.backend,
    )


def _worst_segment(segments: list[Segment]) -> Segment | None:
    gated = [each for each in segments if each.gated and each.accuracy_drop is not None]
    return max(gated, key=lambda each: each.accuracy_drop or 0.0, default=None)


def _values(shift: Shift, metrics: Mapping[str, Delta], worst: Segment | None) -> _Values:
    return {
        "max_answer_flip_rate": shift.answer_flip_rate,
        "max_accuracy_drop": metrics["accuracy"].drop(),
        "max_macro_f1_drop": metrics["macro_f1"].drop(),
        "max_ece_increase": metrics["ece"].delta,
        "max_brier_increase": metrics["brier"].delta,
        "max_nll_increase": metrics["nll"].delta,
        "max_mean_tv_distance": shift.mean_tv_distance,
        "max_mean_confidence_shift": shift.mean_abs_confidence_delta,
        "max_error_rate_increase": metrics["error_rate"].delta,
        "max_latency_p95_increase_ms": metrics["latency_p95_ms"].delta,
        "max_segment_accuracy_drop": worst.accuracy_drop if worst else None,
    }


def _checks(
    limits: Iterable[_Limit], values: _Values, cases: int, worst: Segment | None
) -> Iterator[Check]:
    for gate, level, limit in limits:
        measured = Measured(value := values[gate])
        if gate == "max_answer_flip_rate" and value is not None:
            measured = Measured(value, wilson(value, cases), cases)
        outcome = check(gate, level, limit, measured, why_missing="no comparable cases")
        if gate == "max_mean_confidence_shift":
            outcome.message = outcome.message.replace(outcome.metric, "mean_abs_confidence_delta")
            outcome.metric = "mean_abs_confidence_delta"
        elif gate == "max_segment_accuracy_drop" and worst:
            outcome.message += f" (worst segment {worst.key}={worst.value})"
        yield outcome


def _limits(regression: Regression, gates: Iterable[str]) -> Iterator[_Limit]:
    for gate in gates:
        if (limit := getattr(regression, gate)) is not None:
            yield gate, "requirement", limit
    if regression.max_error_rate_increase is None:
        yield "max_error_rate_increase", "requirement", 0.0
    for gate, limit in regression.warnings:
        if limit is not None:
            yield gate, "warning", limit


def _case_notices(answers: AnswerComparison) -> Iterator[str]:
    if answers.edited_cases:
        yield f"the runs differ in the input or label of {plural(answers.edited_cases, 'case')}"
    if count := answers.other_options:
        yield f"the runs differ in the options of {plural(count, 'case')}, which are not compared"
    for key in answers.segments.unused_keys():
        yield f"no case has the metadata key {key!r}, so it gives one segment"


def _property_notices(
    baseline: Report, candidate: Report, properties: list[PropertyDiff]
) -> Iterator[str]:
    old, new = (run.properties.config if run.properties else {} for run in (baseline, candidate))
    compared = [each.property for each in properties]
    if alone := [
        name for name in old | new if name not in compared and (old.get(name) or new.get(name))
    ]:
        yield f"checked in only one run, so not compared: {', '.join(alone)}"
    for name in compared:
        before, after = (Limits.model_validate(config[name]) for config in (old, new))
        if before.of_a_pair() != after.of_a_pair():
            yield f"{name}: the runs' limits differ; `decguard report -c` judges both alike"
    if any(each.new for each in properties):
        yield "new property failures change no status here; `--baseline` gates their rates"
