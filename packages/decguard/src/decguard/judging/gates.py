"""Holds a run's metrics and property rates against the contract's gates."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from decguard.contract.schema import Gates
from decguard.judging.comparison import Limits
from decguard.judging.facts import BaselineLimit, Check, Summary
from decguard.judging.metrics import Metrics
from decguard.judging.statistics import Interval, cases_to_confirm, cases_to_settle
from fuzzcore.render.view import Status
from fuzzcore.reports.records import Gate, Level, worst_status


class Measured(NamedTuple):
    """A metric's value, and for a rate its interval and the number of cases in the run."""

    value: float | None
    interval: Interval | None = None
    cases: int = 0


def check(
    gate: str,
    level: Level,
    threshold: float,
    measured: Measured,
    *,
    why_missing: str = "no eligible cases",
) -> Check:
    """Judge the gate `[PREFIX.]min_METRIC` or `max_METRIC`. One with no value does not hold."""
    prefix, dot, name = gate.rpartition(".")
    bound, _, metric = name.partition("_")
    metric = prefix + dot + metric
    comparison: Literal["<=", ">="] = ">=" if bound == "min" else "<="
    value, interval, cases = measured
    if value is None:
        holds, message = False, f"{metric} could not be computed ({why_missing})"
    else:
        holds = value >= threshold if bound == "min" else value <= threshold
        relation = comparison if holds else f"violates {comparison}"
        message = f"{metric} {value:.4g} {relation} {threshold:g}"
    outcome = Check(
        gate=gate,
        level=level,
        metric=metric,
        comparison=comparison,
        threshold=threshold,
        value=value,
        status="pass" if holds else "fail" if level == "requirement" else "warn",
        message=message,
        interval=interval,
    )
    if value is not None and interval and interval[0] < threshold < interval[1]:
        outcome.inconclusive = True
        outcome.cases_to_settle = cases_to_settle(value, threshold, interval, cases)
    return outcome


def status_of(checks: Iterable[Gate]) -> Status:
    return worst_status(each.status for each in checks)


def golden_checks(metrics: Metrics, requirements: Gates, warnings: Gates) -> Iterator[Check]:
    measured = _golden_measures(metrics)
    for gate, threshold in requirements:
        if threshold is not None:
            yield check(gate, "requirement", threshold, measured[gate])
    if requirements.max_error_rate is None:
        yield check("max_error_rate", "requirement", 0.0, measured["max_error_rate"])
    for gate, threshold in warnings:
        if threshold is not None:
            yield check(gate, "warning", threshold, measured[gate])


def _golden_measures(metrics: Metrics) -> dict[str, Measured]:
    counts, scores, selective = metrics.counts, metrics.classification, metrics.selective
    coverage = abstention = selective_accuracy = Measured(None)
    if selective is not None:
        coverage = Measured(selective.coverage, selective.coverage_interval, counts.total)
        abstention = Measured(
            selective.abstention_rate, selective.abstention_interval, counts.total
        )
        selective_accuracy = Measured(
            selective.selective_accuracy, selective.selective_accuracy_interval, counts.total
        )
    return {
        "min_accuracy": Measured(scores.accuracy, scores.accuracy_interval, counts.total),
        "min_macro_f1": Measured(scores.macro_f1),
        "max_nll": Measured(metrics.calibration.nll),
        "max_brier": Measured(metrics.calibration.brier),
        "max_ece": Measured(metrics.calibration.ece),
        "min_coverage": coverage,
        "max_abstention_rate": abstention,
        "min_selective_accuracy": selective_accuracy,
        "max_error_rate": Measured(counts.error_rate, counts.error_interval, counts.total),
        "max_latency_p95_ms": Measured(metrics.latency.p95_ms),
        "max_ordinal_mae": Measured(scores.ordinal_mae),
    }


def property_checks(
    name: str, limits: Limits, summary: Summary | None, baseline: Mapping[str, BaselineLimit]
) -> Iterator[Check]:
    """The gates of one property. Without a summary it was not run, and none of them holds."""
    errors = violations = flips = spoilt = Measured(None)
    why_missing = "the property was not run"
    if summary is not None:
        cases, sent = summary.n_cases, summary.n_transformed
        errors = Measured(summary.n_errors / sent if sent else None, summary.error_interval, cases)
        violations = Measured(summary.violation_rate, summary.violation_interval, cases)
        flips = Measured(summary.flip_rate, summary.flip_interval, cases)
        spoilt = Measured(summary.right_to_wrong_rate, summary.right_to_wrong_interval, cases)
        why_missing = "no pair could be compared" if sent else "no case could be transformed"

    def rate_check(gate: str, limit: float, measured: Measured) -> Check:
        if gate in baseline and measured.value is not None:
            return _baseline_check(gate, limits.level, baseline[gate], measured.value, measured)
        return check(gate, limits.level, limit, measured, why_missing=why_missing)

    yield check(f"{name}.max_error_rate", "requirement", 0.0, errors, why_missing=why_missing)
    if per_case := limits.per_case():
        outcome = rate_check(f"{name}.max_violation_rate", limits.max_violation_rate, violations)
        listed = ", ".join(f"{setting} {limit:g}" for setting, limit in per_case.items())
        outcome.message += f" (per case: {listed})"
        yield outcome
    if limits.max_flip_rate is not None:
        yield rate_check(f"{name}.max_flip_rate", limits.max_flip_rate, flips)
    if limits.max_right_to_wrong_rate is not None:
        if flips.value is not None:
            why_missing = "no compared case has a label"
        yield rate_check(f"{name}.max_right_to_wrong_rate", limits.max_right_to_wrong_rate, spoilt)


def _baseline_check(
    gate: str, level: Level, earlier: BaselineLimit, rate: float, measured: Measured
) -> Check:
    """This limit already allows for chance, so only a rise that stays under it is in doubt."""
    outcome = check(gate, level, earlier.limit, Measured(rate))
    outcome.interval, outcome.baseline = measured.interval, earlier.rate
    if earlier.rate < rate <= earlier.limit:
        rise, margin = rate - earlier.rate, earlier.limit - earlier.rate
        outcome.inconclusive = True
        outcome.cases_to_settle = cases_to_confirm(rise, margin, measured.cases)
    return outcome
