"""Metrics, comparisons and gates, against values worked out on paper."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from decguard.calls.answers import make_answer
from decguard.contract.schema import Gates
from decguard.decision import CallError, Decision
from decguard.judging.comparison import Judge, Limits
from decguard.judging.gates import golden_checks
from decguard.judging.metrics import MetricsTally

LABELS = ("low", "mid", "high")
SCORE = Decision("d", "score", LABELS)
NOUL = Decision("d", "noul", LABELS[:2])
weights = st.lists(st.floats(0, 1), min_size=3, max_size=3).filter(lambda row: sum(row) > 0.01)


def answer(*shares, latency_ms=0.0):
    return make_answer(LABELS[: len(shares)], list(shares), latency_ms, {})


def judge(relation="invariant", decision=SCORE, rounding_noise=0.0, **limits):
    return Judge(decision, relation, Limits(**limits), rounding_noise)


def metrics_of(*cases, **settings):
    tally = MetricsTally(SCORE, **settings)
    for expected, outcome in cases:
        tally.add(expected, outcome)
    return tally.metrics()


def test_metrics_count_only_labelled_cases_that_were_decided():
    metrics = metrics_of(
        ("low", answer(0.5, 0.25, 0.25, latency_ms=10)),
        ("high", answer(1.0, 0.0, 0.0, latency_ms=20)),
        (None, answer(0.0, 1.0, 0.0, latency_ms=40)),
        ("mid", CallError("timeout", "slow")),
        threshold=1.0,
    )
    assert (metrics.counts.labeled, metrics.counts.error_rate) == (2, 0.25)
    assert (metrics.classification.accuracy, metrics.classification.ordinal_mae) == (0.5, 1.0)
    # Over low (F1 2/3) and high (0); mid was neither expected nor predicted in a counted case.
    assert metrics.classification.macro_f1 == pytest.approx(1 / 3)
    assert metrics.calibration.brier == (0.375 + 2) / 2
    assert metrics.calibration.nll == pytest.approx((math.log(2) - math.log(1e-15)) / 2)
    assert metrics.calibration.ece == (0.5 + 1) / 2
    assert (metrics.selective.coverage, metrics.selective.selective_accuracy) == (2 / 3, 0)
    assert (metrics.latency.p50_ms, metrics.latency.p95_ms) == (20, pytest.approx(38))


@pytest.mark.parametrize(("confidence", "upper"), [(0.6, 0.6), (0.7, 0.7), (0.61, 0.7), (1.0, 1.0)])
def test_a_calibration_bin_holds_its_upper_edge(confidence, upper):
    metrics = metrics_of(("low", answer(confidence, 1 - confidence, 0.0)))
    assert [each.upper for each in metrics.calibration.reliability if each.count] == [upper]


def test_a_gate_without_a_value_does_not_hold_and_errors_are_always_gated():
    metrics = metrics_of((None, answer(1.0, 0.0, 0.0)), (None, CallError("timeout", "slow")))
    checks = golden_checks(metrics, Gates(min_accuracy=0), Gates(max_ece=1, max_error_rate=0.5))
    assert [(check.gate, check.status) for check in checks] == [
        ("min_accuracy", "fail"),
        ("max_error_rate", "fail"),
        ("max_ece", "warn"),
        ("max_error_rate", "pass"),
    ]


def test_a_limit_is_broken_only_by_a_strictly_greater_value():
    before, after = answer(0.75, 0.25, 0.0), answer(0.5, 0.25, 0.25)
    assert judge(max_tv_distance=0.25, max_confidence_delta=0.25).assess(before, after)[1] == []
    below = math.nextafter(0.25, 0)
    assert judge(max_tv_distance=below, max_confidence_delta=below).assess(before, after)[1] == [
        "tv_distance 0.25 > 0.25",
        "confidence_delta 0.25 > 0.25",
    ]


def test_declared_rounding_noise_neither_breaks_a_limit_nor_flips_a_tie():
    before, after = answer(0.5, 0.5, 0.0), answer(0.499999, 0.500001, 0.0)
    strict = {"max_tv_distance": 0, "max_flip_rate": 0}
    assert len(judge(**strict).assess(before, after)[1]) == 2
    assert judge(rounding_noise=1e-5, **strict).assess(before, after)[1] == []


def test_rounding_of_many_labels_is_no_distance_either():
    labels = [f"o{n}" for n in range(10)]
    before = make_answer(labels, [0.55] + [0.05] * 9, 0, {})
    moved = [p + 9e-6 * (-1) ** n for n, p in enumerate(before.probabilities.values())]
    rule = judge(decision=Decision("d", "choice", labels), rounding_noise=1e-5, max_tv_distance=0)
    assert rule.assess(before, make_answer(labels, moved, 0, {}))[1] == []


def test_a_flip_is_listed_only_when_flips_are_gated_and_is_no_broken_limit():
    before, after = answer(0.51, 0.49, 0.0), answer(0.49, 0.51, 0.0)
    comparison, violations = judge(max_tv_distance=0.1).assess(before, after)
    assert (comparison.flipped, violations) == (True, [])
    gated = judge(max_tv_distance=0.1, max_flip_rate=0)
    comparison, violations = gated.assess(before, after)
    assert violations == ["selected label changed: 'low' -> 'mid'"]
    assert not gated.breaks_limit(violations)


def test_an_inversion_should_swap_the_two_probabilities():
    inverting = judge("swapped", NOUL, max_tv_distance=0, max_flip_rate=0)
    assert inverting.assess(answer(0.75, 0.25), answer(0.25, 0.75))[1] == []
    assert inverting.assess(answer(0.75, 0.25), answer(0.75, 0.25))[0].tv_distance == 0.5


@pytest.mark.parametrize(("direction", "faults"), [("increasing", 0), ("decreasing", 2)])
def test_a_score_may_move_only_in_its_direction(direction, faults):
    rule = judge("monotonic", direction=direction, max_level_decrease=0.5, max_flip_rate=0)
    comparison, violations = rule.assess(answer(1.0, 0.0, 0.0), answer(0.0, 0.5, 0.5))
    assert (comparison.level_delta, len(violations)) == (1.5, faults)


@given(weights, weights)
def test_distances_are_symmetric_and_ordered(first, second):
    one, other = (answer(*(weight / sum(row) for weight in row)) for row in (first, second))
    there, back = judge().assess(one, other)[0], judge().assess(other, one)[0]
    assert (there.tv_distance, there.js_divergence) == (back.tv_distance, back.js_divergence)
    assert 0 <= there.js_divergence <= there.tv_distance + 1e-12 <= 1 + 1e-12
    assert there.max_abs_delta <= there.tv_distance + 1e-12
