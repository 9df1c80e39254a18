"""Adds up a run's cases and pairs as they go by, and works out its checks and notices.

A run, a stored report that is being verified and one that is judged anew all end here.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from math import fsum
from typing import NamedTuple

from decguard.judging.comparison import Judge, Limits
from decguard.judging.facts import Check, PropertyFacts, PropertyRun, RunFacts, Summary
from decguard.judging.gates import golden_checks, property_checks, status_of
from decguard.judging.metrics import Metrics, MetricsTally, ratio
from decguard.judging.orders import order_metrics
from decguard.judging.records import CaseResult, Comparison, Misses, Pair
from decguard.judging.search import found_at, search_checks, search_notices, without_rates
from decguard.judging.slices import SliceTally
from decguard.judging.statistics import CaseCount, clustered_interval, totals
from decguard.properties.base import Relation
from decguard.properties.order import OptionOrder
from decguard.properties.registry import in_run_order, type_of
from fuzzcore.render.view import Status
from fuzzcore.text import plural, shorten

# A label that only names a slot: A, 2, (b), [[C]], Option 1, model_a.
_BARE_LABEL = re.compile(
    r"\W*((option|answer|choice|output|response|model)[\W_]*)?([a-z]|\d+)\W*", re.IGNORECASE
)


def make_judges(
    run: RunFacts, facts: PropertyFacts, relations: Mapping[str, Relation]
) -> dict[str, Judge]:
    """The rule of each property that both ran (it has a relation) and has settings."""
    z_threshold = facts.repeats.z_threshold if facts.repeats else None
    return {
        name: Judge(
            run.contract.decision(),
            relation,
            Limits.model_validate(settings),
            run.backend.rounding_noise,
            z_threshold,
        )
        for name, relation in relations.items()
        if (settings := facts.config.get(name)) is not None
    }


class Judgement(NamedTuple):
    """All that follows from the facts of a run. The names are those of the report's fields."""

    status: Status
    metrics: Metrics
    checks: list[Check]
    failures: Misses
    notices: list[str]
    properties: PropertyRun | None


class RunTally:
    """Is shown every case of a run, and its `properties` every pair."""

    def __init__(self, run: RunFacts, judges: Mapping[str, Judge]) -> None:
        self.properties = {name: PropertyTally(name, judge) for name, judge in judges.items()}
        self._run = run
        self._misses = Misses()
        self._slices = SliceTally()
        self._selected: set[str] = set()
        self._golden = MetricsTally(
            run.contract.decision(),
            run.evaluation.calibration_bins,
            run.evaluation.confidence_threshold,
        )

    def add_result(self, case: CaseResult) -> None:
        if case.result is not None and len(self._selected) < 2:
            self._selected.add(case.result.selected)
        if outcome := case.result or case.error:
            self._golden.add(case.expected, outcome)
        self._slices.add(case)
        if miss := case.miss():
            self._misses.append(miss)

    def judge(self, facts: PropertyFacts | None) -> Judgement:
        run, metrics = self._run, self._golden.metrics()
        if run.contract.per_case and run.mode != "search":
            metrics.orders = order_metrics(run, facts)
        if run.mode != "search":
            metrics.slices = self._slices.slices()
        checks: list[Check] = []
        if run.mode in ("test", "all"):
            checks += golden_checks(metrics, run.requirements, run.warnings)
        notices = list(self._one_answer_notice(metrics.counts.succeeded))
        properties = None
        if facts is not None:
            summaries = [tally.summary(metrics.counts.total) for tally in self.properties.values()]
            properties = PropertyRun(**dict(facts) | {"summaries": summaries})
            if search := properties.search:
                properties.summaries = list(map(without_rates, summaries))
                properties.search = search.model_copy(update={"found_at": found_at(facts.pairs)})
                checks += search_checks(properties, metrics.counts)
                notices += search_notices(properties)
            else:
                checks += _property_checks(properties)
            notices += _property_notices(properties)
            notices += _unmoved_notices(properties, run.contract.labels)
        return Judgement(status_of(checks), metrics, checks, self._misses, notices, properties)

    def _one_answer_notice(self, decided: int) -> Iterator[str]:
        selected = self._selected.union(*(tally.selected for tally in self.properties.values()))
        if len(selected) == 1 and decided > 1:
            yield (
                f"the model gave the same answer, {shorten(selected.pop(), 60)!r}, to all "
                f"{plural(decided, 'case')}, so a check that holds says little about it"
            )


def _property_checks(run: PropertyRun) -> Iterator[Check]:
    summaries = {summary.property: summary for summary in run.summaries}
    baseline = run.baseline.limits if run.baseline else {}
    for name in in_run_order(run.config):
        if (settings := run.config[name]) is not None:
            limits = Limits.model_validate(settings)
            yield from property_checks(name, limits, summaries.get(name), baseline)


def _property_notices(run: PropertyRun) -> Iterator[str]:
    for summary in run.summaries:
        name = summary.property
        if summary.n_skipped * 2 > summary.n_cases and (summary.n_transformed or not run.search):
            reason = next(run.skipped.of(name)).reason
            yield (
                f"{name} skipped {summary.n_skipped:,} of {plural(summary.n_cases, 'case')} "
                f"({reason}), so its result says little"
            )
        if run.baseline and not any(gate.startswith(f"{name}.") for gate in run.baseline.limits):
            yield f"{name} has no rates to compare with the baseline, so its own limits apply"
    if (noise := run.noise) and noise.n_moved:
        yield (
            f"the model is noisy: asked again, {noise.n_moved} of "
            f"{plural(noise.n_cases, 'original')} got other probabilities (TV distance "
            f"{noise.mean_tv_distance:.3g} on average, {noise.max_tv_distance:.3g} at most; "
            f"{plural(noise.n_flipped, 'answer')} changed). Violations of that size may be "
            "noise: run with --repeats 5 to tell them apart"
        )


def _unmoved_notices(run: PropertyRun, labels: tuple[str, ...]) -> Iterator[str]:
    """Moving the letters A and B does nothing to a model that reads its options in the input."""
    bare = [label for label in labels if _BARE_LABEL.fullmatch(label)]
    # One more label may be a tie.
    if len(bare) < max(2, len(labels) - 1):
        return
    for summary in run.summaries:
        name = summary.property
        if summary.max_abs_delta == 0 and type_of(name, run.config.get(name)) == OptionOrder.name:
            yield (
                f"{name} left every probability exactly the same, and only moved the labels "
                f"{shorten(', '.join(bare), 40)}. If they stand for options inside the input, "
                "those never moved, so this says nothing of order bias: give each case its own "
                "options, with `decision.options: per_case` and `columns.options`"
            )


class PropertyTally:
    def __init__(self, name: str, judge: Judge) -> None:
        self.name = name
        self.judge = judge
        self.n_skipped = 0
        # Up to two of the labels that transformed requests were answered with.
        self.selected: set[str] = set()
        # How many cases had each (pairs, evaluated, violating, flipped).
        self._cases: Counter[tuple[int, int, int, int]] = Counter()
        # How many labelled cases had each (right to wrong, evaluated).
        self._spoilt: Counter[CaseCount] = Counter()
        self._errors: Counter[str] = Counter()
        self._n_reduced = 0
        self._distances = array("d")
        self._max_js = self._max_delta = 0.0
        self._max_confidence_delta = self._max_level_decrease = 0.0

    def add_case(self, pairs: list[Pair], expected: str | None) -> None:
        """Count all the pairs of one case."""
        evaluated = violating = flipped = spoilt = 0
        for pair in pairs:
            comparison = pair.comparison
            if pair.error is not None:
                self._errors[pair.error.kind] += 1
            elif comparison is not None and pair.result is not None:
                evaluated += 1
                if comparison.flipped:
                    flipped += 1
                    spoilt += comparison.selected_before == expected
                if len(self.selected) < 2:
                    self.selected.add(pair.result.selected)
                if pair.violations:
                    violating += self.judge.breaks_limit(pair.violations)
                    self._n_reduced += pair.reduced is not None
                if comparison.max_abs_delta:
                    self._add_distances(comparison)
        self._cases[len(pairs), evaluated, violating, flipped] += 1
        if expected is not None and evaluated:
            self._spoilt[spoilt, evaluated] += 1

    def _add_distances(self, comparison: Comparison) -> None:
        self._distances.append(comparison.tv_distance)
        self._max_js = max(self._max_js, comparison.js_divergence)
        self._max_delta = max(self._max_delta, comparison.max_abs_delta)
        self._max_confidence_delta = max(
            self._max_confidence_delta, abs(comparison.confidence_delta)
        )
        if comparison.level_delta:
            decrease = self.judge.level_decrease(comparison)
            self._max_level_decrease = max(self._max_level_decrease, decrease)

    def summary(self, n_cases: int) -> Summary:
        errors: Counter[CaseCount] = Counter()
        violations: Counter[CaseCount] = Counter()
        flips: Counter[CaseCount] = Counter()
        for (pairs, evaluated, violating, flipped), cases in self._cases.items():
            errors[pairs - evaluated, pairs] += cases
            violations[violating, evaluated] += cases
            flips[flipped, evaluated] += cases
        n_errors, n_transformed = totals(errors)
        n_violations, n_evaluated = totals(violations)
        n_flips, _ = totals(flips)
        n_spoilt, n_labelled = totals(self._spoilt)

        def if_evaluated(value: float) -> float | None:
            return value if n_evaluated else None

        is_one_way = self.judge.is_one_way
        return Summary(
            property=self.name,
            level=self.judge.limits.level,
            relation=self.judge.relation,
            n_cases=n_cases,
            n_transformed=n_transformed,
            n_skipped=self.n_skipped,
            n_errors=n_errors,
            errors_by_kind=dict(sorted(self._errors.items())),
            n_evaluated=n_evaluated,
            n_violations=n_violations,
            violation_rate=ratio(n_violations, n_evaluated),
            n_flips=n_flips,
            flip_rate=ratio(n_flips, n_evaluated),
            mean_tv_distance=ratio(fsum(self._distances), n_evaluated),
            max_tv_distance=if_evaluated(max(self._distances, default=0.0)),
            max_js_divergence=if_evaluated(self._max_js),
            max_abs_delta=if_evaluated(self._max_delta),
            max_abs_confidence_delta=if_evaluated(self._max_confidence_delta),
            max_level_decrease=if_evaluated(self._max_level_decrease) if is_one_way else None,
            n_reduced=self._n_reduced,
            violation_interval=clustered_interval(violations),
            flip_interval=clustered_interval(flips),
            error_interval=clustered_interval(errors),
            n_right_to_wrong=n_spoilt if n_labelled else None,
            right_to_wrong_rate=ratio(n_spoilt, n_labelled),
            right_to_wrong_interval=clustered_interval(self._spoilt),
        )
