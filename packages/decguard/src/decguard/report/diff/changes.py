"""What changed between two runs: the answers, each segment's accuracy, and the failing pairs."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import fsum
from typing import Literal

from decguard.contract.schema import Evaluation
from decguard.decision import Answer, CallError
from decguard.judging.comparison import js_divergence, tv_distance
from decguard.judging.facts import PropertyRun
from decguard.judging.metrics import Metrics, MetricsTally, ratio
from decguard.judging.records import CaseResult, Pair, Pairs
from decguard.report.diff.schema import (
    CaseCounts,
    Change,
    Changes,
    Delta,
    PropertyChange,
    PropertyChanges,
    PropertyDiff,
    Segment,
    Shift,
)
from decguard.report.schema import Report
from fuzzcore.reports.spool import encode

_MISSING = "(missing)"


class AnswerComparison:
    """Cases are matched by id, and each run's metrics are worked out again on those alone."""

    def __init__(
        self, baseline: Report, candidate: Report, evaluation: Evaluation, keys: Sequence[str]
    ) -> None:
        self.counts = CaseCounts(len(baseline.results), len(candidate.results))
        self.changes = Changes()
        self.segments = _SegmentTallies(keys)
        self.edited_cases = self.other_options = 0
        decision = candidate.contract.decision()
        self._before, self._after = (
            MetricsTally(decision, evaluation.calibration_bins, evaluation.confidence_threshold)
            for _ in range(2)
        )
        self._distances, self._divergences, self._confidence_deltas = (array("d") for _ in range(3))
        for case in candidate.results:
            if case.case_id in baseline.results:
                self._add(baseline.results.get(case.case_id), case)
        self.counts.only_in_baseline = self.counts.baseline_cases - self.counts.matched
        self.counts.only_in_candidate = self.counts.candidate_cases - self.counts.matched

    def shift(self) -> Shift:
        compared = self.counts.compared
        sizes = array("d", map(abs, self._confidence_deltas))
        return Shift(
            answer_flip_rate=ratio(self.counts.answer_flips, compared),
            mean_tv_distance=ratio(fsum(self._distances), compared),
            max_tv_distance=max(self._distances, default=None),
            mean_js_divergence=ratio(fsum(self._divergences), compared),
            mean_confidence_delta=ratio(fsum(self._confidence_deltas), compared),
            mean_abs_confidence_delta=ratio(fsum(sizes), compared),
            max_abs_confidence_delta=max(sizes, default=None),
        )

    def metrics(self) -> dict[str, Delta]:
        before, after = _headline(self._before.metrics()), _headline(self._after.metrics())
        return {name: Delta.between(before[name], after[name]) for name in before}

    def _add(self, old: CaseResult, new: CaseResult) -> None:
        if set(old.options) != set(new.options):
            self.other_options += 1
            return
        self.counts.matched += 1
        self.edited_cases += _content(old) != _content(new)
        self._before.add(old.expected, _outcome(old))
        self._after.add(new.expected, _outcome(new))
        self.segments.add(old, new)
        if old.result and new.result:
            self._compare(old.result, new.result, new)
        elif old.result or new.result:
            self.counts.recovered += new.result is not None
            self.counts.newly_errored += new.result is None
            self.changes.append(_change(old.result, new))
        else:
            self.counts.still_errored += 1

    def _compare(self, before: Answer, after: Answer, case: CaseResult) -> None:
        old, new = before.probabilities, after.probabilities
        self.counts.compared += 1
        self._distances.append(tv_distance(old, new))
        self._divergences.append(js_divergence(old.values(), map(new.__getitem__, old)))
        self._confidence_deltas.append(after.confidence - before.confidence)
        if before.selected != after.selected:
            self.counts.answer_flips += 1
            self.counts.newly_wrong += before.selected == case.expected
            self.counts.newly_correct += after.selected == case.expected
            self.changes.append(_change(before, case))


def _content(case: CaseResult) -> tuple[object, ...]:
    return case.input, case.expected, case.options, case.option_descriptions


def _outcome(case: CaseResult) -> Answer | CallError:
    outcome = case.result or case.error
    assert outcome is not None, "load_report refuses a case with neither"
    return outcome


def _change(before: Answer | None, case: CaseResult) -> Change:
    after = case.result
    both = (before.probabilities, after.probabilities) if before and after else None
    return Change(
        case_id=case.case_id,
        kind="flip" if both else "recovered" if after else "newly_errored",
        input=case.input,
        expected=case.expected,
        baseline_selected=before.selected if before else None,
        candidate_selected=after.selected if after else None,
        baseline_confidence=before.confidence if before else None,
        candidate_confidence=after.confidence if after else None,
        tv_distance=tv_distance(*both) if both else None,
        error=str(case.error) if case.error else None,
    )


def _headline(metrics: Metrics) -> dict[str, float | None]:
    return {
        "accuracy": metrics.classification.accuracy,
        "macro_f1": metrics.classification.macro_f1,
        "ordinal_mae": metrics.classification.ordinal_mae,
        "ece": metrics.calibration.ece,
        "brier": metrics.calibration.brier,
        "nll": metrics.calibration.nll,
        "coverage": metrics.selective.coverage if metrics.selective else None,
        "error_rate": metrics.counts.error_rate,
        "latency_p50_ms": metrics.latency.p50_ms,
        "latency_p95_ms": metrics.latency.p95_ms,
    }


@dataclass(slots=True)
class _Accuracy:
    right: int = 0
    judged: int = 0

    def add(self, case: CaseResult) -> None:
        if case.result and case.expected is not None:
            self.judged += 1
            self.right += case.result.selected == case.expected


@dataclass(slots=True)
class _SegmentTally:
    matched: int = 0
    compared: int = 0
    flips: int = 0
    before: _Accuracy = field(default_factory=_Accuracy)
    after: _Accuracy = field(default_factory=_Accuracy)


class _SegmentTallies:
    def __init__(self, keys: Sequence[str]) -> None:
        self._by_key: dict[str, dict[str, _SegmentTally]] = {
            key: defaultdict(_SegmentTally) for key in keys
        }

    def add(self, old: CaseResult, new: CaseResult) -> None:
        for key, tallies in self._by_key.items():
            value = new.metadata.get(key, _MISSING)
            tally = tallies[value if isinstance(value, str) else json.dumps(value, sort_keys=True)]
            tally.matched += 1
            tally.before.add(old)
            tally.after.add(new)
            if old.result and new.result:
                tally.compared += 1
                tally.flips += old.result.selected != new.result.selected

    def unused_keys(self) -> list[str]:
        return [key for key, tallies in self._by_key.items() if list(tallies) == [_MISSING]]

    def segments(self, least_gated: int) -> list[Segment]:
        return [
            _segment(key, value, tallies[value], least_gated)
            for key, tallies in self._by_key.items()
            for value in sorted(tallies)
        ]


def _segment(key: str, value: str, tally: _SegmentTally, least_gated: int) -> Segment:
    accuracy = Delta.between(*(ratio(run.right, run.judged) for run in (tally.before, tally.after)))
    return Segment(
        key=key,
        value=value,
        matched=tally.matched,
        compared=tally.compared,
        baseline_accuracy=accuracy.baseline,
        candidate_accuracy=accuracy.candidate,
        accuracy_drop=accuracy.drop(),
        answer_flip_rate=ratio(tally.flips, tally.compared),
        gated=tally.matched >= least_gated,
    )


def compare_properties(
    baseline: PropertyRun, candidate: PropertyRun, changes: PropertyChanges
) -> Iterator[PropertyDiff]:
    """One for each property that both runs checked."""
    earlier = {summary.property: summary for summary in baseline.summaries}
    for after in candidate.summaries:
        name = after.property
        if (before := earlier.get(name)) is None:
            continue
        failed, fails = _violating(baseline.pairs, name), _violating(candidate.pairs, name)
        new = _passed_in(baseline.pairs, name, fails - failed)
        mended = _passed_in(candidate.pairs, name, failed - fails)
        _record(changes, candidate.pairs, name, new, "new")
        _record(changes, baseline.pairs, name, mended, "mended")
        yield PropertyDiff(
            property=name,
            violation_rate=Delta.between(before.violation_rate, after.violation_rate),
            flip_rate=Delta.between(before.flip_rate, after.flip_rate),
            new=len(new),
            mended=len(mended),
            still_failing=len(failed & fails),
            unmatched=len(failed ^ fails) - len(new) - len(mended),
        )


def _request(pair: Pair) -> int:
    """Pairs match by what was sent, since another seed gives one id to another transformation."""
    options = sorted(pair.result.probabilities) if pair.result else None
    return hash(encode([pair.case_id, pair.input, pair.presentation, pair.prompt_format, options]))


def _violating(pairs: Pairs, name: str) -> set[int]:
    return {_request(pair) for pair in pairs.failing(name) if pair.violations}


def _passed_in(pairs: Pairs, name: str, requests: set[int]) -> set[int]:
    """Those of the requests that the run judged. One that errored has not been mended."""
    if not requests:
        return set()
    return requests.intersection(_request(pair) for pair in pairs.of(name) if pair.comparison)


def _record(
    changes: PropertyChanges,
    pairs: Pairs,
    name: str,
    requests: set[int],
    kind: Literal["new", "mended"],
) -> None:
    for pair in pairs.failing(name) if requests else ():
        if _request(pair) in requests:
            changes.append(PropertyChange(pair.id, name, kind, pair.violations))
