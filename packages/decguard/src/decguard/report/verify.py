"""Checks that a stored verdict follows from the facts stored with it.

A run's report holds every answer and limit, so all of it is worked out again. A replay holds no
limits, so its verdict is held to the violations that it lists. This catches damage and careless
edits; it is no signature.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

from decguard.decision import Answer, CallError, Decision, Presentation
from decguard.judging.comparison import Judge, UnconfirmedChange
from decguard.judging.facts import Check, PropertyRun, Search
from decguard.judging.records import CaseResult, Core, Pair, Pairs, Reduced
from decguard.judging.tally import PropertyTally, RunTally, make_judges
from decguard.report.schema import DecguardHead, Example, Replay, Report
from fuzzcore.render.view import Status
from fuzzcore.reports.records import Record, exit_code_of

# Another Python or release may add floats up in another order.
_TOLERANCE = 1e-9
# The loosest `probability_tolerance`, as a report may have been judged anew with a tighter one.
_SUM_TOLERANCE = 0.1 + _TOLERANCE
_CHECK_VERDICT = {"gate", "level", "threshold", "value", "status"}


class Inconsistent(ValueError):
    """A report that cannot be trusted. The message starts with the place."""


def verified_report(stored: Report) -> Report:
    """The report as worked out afresh from its answers, once that agrees with what it claims."""
    properties = stored.properties
    if (properties is None) != (stored.mode == "test"):
        raise Inconsistent(f"properties: does not fit a report of mode {stored.mode!r}")
    if properties is not None:
        _verify_spending(stored, properties.search)
    judges = make_judges(stored, properties, properties.relations()) if properties else {}
    tally = RunTally(stored, judges)
    _verify_results(stored, tally)
    if properties is not None:
        for each in tally.properties.values():
            _verify_pairs(stored, properties, each)
        _drop_unjudged_pairs(properties, list(judges))
    derived = Report.of(stored, tally.judge(properties))
    for place, claimed, actual in _claims(stored, derived):
        require_same(place, claimed, actual)
    require_checks(stored.checks, derived.checks)
    require_status(stored, derived.status)
    return derived


def verified_replay(stored: Replay) -> Replay:
    reproduced = unjudged = 0
    for outcome in stored.outcomes:
        place = f"outcomes[{outcome.id}]"
        labels = stored.labels_of(outcome)
        _verify_outcome(f"{place}.original", outcome.original, outcome.original_error, labels)
        if (outcome.original is None) == bool(outcome.examples):
            raise Inconsistent(
                f"{place}: should have examples exactly if its original has an answer"
            )
        for example in outcome.examples:
            _verify_example(f"{place}.{example.kind}", example, example.labels or labels)
        any_example = any(example.reproduced for example in outcome.examples)
        require_same(f"{place}.reproduced", outcome.reproduced, any_example)
        reproduced += outcome.reproduced
        unjudged += outcome.original is None
    if unjudged and not reproduced:
        raise Inconsistent(
            "status: a replay has none while failures are unjudged and none reproduced"
        )
    require_same("n_reproduced", stored.n_reproduced, reproduced)
    require_status(stored, "fail" if reproduced else "pass")
    return stored


def _verify_example(place: str, example: Example, labels: tuple[str, ...]) -> None:
    _verify_outcome(place, example.result, example.error, labels)
    _verify_presentation(place, example.presentation, labels)
    if example.result is not None and example.comparison is None:
        raise Inconsistent(f"{place}: has an answer but no comparison")
    fails = bool(example.violations or example.error)
    require_same(f"{place}.reproduced", example.reproduced, fails)


def _verify_spending(report: Report, search: Search | None) -> None:
    if (search is None) == (report.mode == "search"):
        raise Inconsistent(f"properties.search: does not fit a report of mode {report.mode!r}")
    if search is not None:
        made = report.calls.made if report.calls else 0
        if not max(made, *search.found_at, 0) <= search.spent <= search.budget:
            raise Inconsistent("properties.search.spent: should cover the calls, within the budget")


def _verify_results(report: Report, tally: RunTally) -> None:
    decision = report.contract.decision()
    if report.results.has_duplicates():
        raise Inconsistent("results: two cases have the same id")
    for case in report.results:
        place, labels = f"results[{case.case_id}]", case.labels(decision)
        if bool(case.options) != decision.per_case:
            raise Inconsistent(f"{place}.options: should be listed exactly if they are per_case")
        if case.expected is not None and case.expected not in labels:
            raise Inconsistent(f"{place}.expected: is not one of the labels")
        _verify_outcome(place, case.result, case.error, labels)
        tally.add_result(case)


def _verify_outcome(
    place: str, answer: Answer | None, error: CallError | None, labels: tuple[str, ...]
) -> None:
    if (answer is None) == (error is None):
        raise Inconsistent(f"{place}: should have either a result or an error")
    if answer is None:
        return
    shares = answer.probabilities
    values = [shares.get(label, -1) for label in labels]
    if len(shares) != len(labels) or min(values, default=0) < 0:
        raise Inconsistent(f"{place}.result: should have a probability for each label")
    if not abs(sum(values) - 1) <= _SUM_TOLERANCE:
        raise Inconsistent(f"{place}.result: the probabilities do not sum to 1")
    top = max(values)
    selected = labels[values.index(top)]
    if answer.selected != selected or answer.confidence != top:
        require_same(f"{place}.result.selected", answer.selected, selected)
        require_same(f"{place}.result.confidence", answer.confidence, top)


def _verify_pairs(report: Report, properties: PropertyRun, tally: PropertyTally) -> None:
    tally.n_skipped = sum(1 for _ in properties.skipped.of(tally.name))
    cases, decision = tally.n_skipped, report.contract.decision()
    for case_id, group in groupby(properties.pairs.of(tally.name), attrgetter("case_id")):
        pairs = list(group)
        if case_id not in report.results:
            raise Inconsistent(f"pairs[{pairs[0].id}]: its case is not among the results")
        case = report.results.get(case_id)
        labels = case.labels(decision)
        for pair in pairs:
            judge = tally.judge.for_pair(case.expected, pair.presentation)
            _verify_pair(case, pair, judge, labels)
            if core := properties.cores.get(pair.id):
                _verify_core(pair.id, core, case, judge, decision)
        tally.add_case(pairs, case.expected)
        cases += 1
    # A search leaves out the cases that promise little.
    if cases > len(report.results) or (cases < len(report.results) and not properties.search):
        raise Inconsistent(
            f"properties.pairs: {tally.name} should have each case's pairs together, or list "
            "the case as skipped"
        )


def _verify_pair(case: CaseResult, pair: Pair, judge: Judge, labels: tuple[str, ...]) -> None:
    place = f"pairs[{pair.id}]"
    # Another order is asked even when the listed one got no answer, and then has both.
    is_alone = bool(case.options and case.error and pair.error and pair.result)
    _verify_outcome(place, pair.result, None if is_alone else pair.error, labels)
    _verify_presentation(place, pair.presentation, labels)
    if pair.reduced:
        _verify_presentation(place, pair.reduced.presentation, labels)
    if pair.result is None or is_alone:
        if pair.comparison or pair.violations or pair.reduced:
            raise Inconsistent(f"{place}: has a verdict but no answer")
        return
    before = pair.before(case)
    if before is None:
        raise Inconsistent(f"{place}: was compared with an original that has no answer")
    if pair.confirmation:
        _verify_outcome(f"{place}.confirmation", before, None, labels)
    _verify_judgement(place, before, pair.result, pair, judge)
    if pair.reduced:
        _verify_outcome(f"{place}.reduced", pair.reduced.result, None, labels)
        _verify_judgement(f"{place}.reduced", before, pair.reduced.result, pair.reduced, judge)


def _verify_core(
    pair_id: str, core: Core, case: CaseResult, judge: Judge, decision: Decision
) -> None:
    place = f"properties.cores[{pair_id}]"
    if bool(core.options) != bool(case.options) or not set(core.options) <= set(case.options):
        raise Inconsistent(f"{place}.options: should be some of its case's own")
    labels = decision.for_case(case.cut_to(core.original, core.options, pair_id)).labels
    _verify_outcome(f"{place}.original", core.original_result, None, labels)
    _verify_outcome(place, core.result, None, labels)
    _verify_presentation(place, core.presentation, labels)
    if not judge.objects(core.original_result, core.result):
        raise Inconsistent(f"{place}: its two answers break no limit")


def _verify_presentation(place: str, shown: Presentation | None, labels: tuple[str, ...]) -> None:
    if shown is not None and not _shows_each_once(shown, labels):
        raise Inconsistent(f"{place}: its presentation should show each label once")


@lru_cache(maxsize=256)
def _shows_each_once(presentation: Presentation, labels: tuple[str, ...]) -> bool:
    meant = dict(presentation).values()
    return len(presentation) == len(labels) and set(meant) == set(labels)


def _verify_judgement(
    place: str, before: Answer, after: Answer, claim: Pair | Reduced, judge: Judge
) -> None:
    try:
        comparison, violations = judge.assess(before, after, claim.confirmation)
    except UnconfirmedChange as error:
        raise Inconsistent(f"{place}: breaks a limit but has no confirmation") from error
    if claim.comparison != comparison:
        claimed = asdict(claim.comparison) if claim.comparison else None
        require_same(f"{place}.comparison", claimed, asdict(comparison))
    if claim.violations != violations:
        raise _does_not_follow(f"{place}.violations", claim.violations, violations)


def _drop_unjudged_pairs(properties: PropertyRun, judged: list[str]) -> None:
    """DecGuard 0.1.1 keeps the pairs of a property that a later contract left out."""
    unjudged = set(properties.pairs.properties()) - set(judged)
    if listed := sorted(name for name in unjudged if properties.config.get(name) is not None):
        raise Inconsistent(f"properties.summaries: {listed[0]} has pairs but no summary")
    if unjudged:
        kept = Pairs(judged)
        for name in judged:
            for pair in properties.pairs.of(name):
                kept.append(pair)
        properties.pairs = kept


def _claims(stored: Report, derived: Report) -> Iterator[tuple[str, Any, Any]]:
    """(place, what the report says, what its answers give), from the details up."""
    yield "dataset.n_cases", stored.dataset.n_cases, len(stored.results)
    yield "metrics", _stated(stored.metrics), derived.metrics.model_dump()
    if stored.properties and derived.properties:
        claimed = {each.property: _stated(each) for each in stored.properties.summaries}
        actual = {each.property: each.model_dump() for each in derived.properties.summaries}
        yield "properties.summaries", claimed, actual
        if (search := stored.properties.search) and derived.properties.search:
            yield "properties.search.found_at", search.found_at, derived.properties.search.found_at


def _stated(record: Record) -> dict[str, Any]:
    return record.model_dump(exclude_unset=True)


def require_checks(claimed: Sequence[Check], actual: Sequence[Check]) -> None:
    def by_name(checks: Sequence[Check]) -> dict[str, dict[str, Any]]:
        return {
            f"{check.gate} ({check.level})": check.model_dump(include=_CHECK_VERDICT)
            for check in checks
        }

    require_same("checks", sorted(by_name(claimed)), sorted(by_name(actual)))
    require_same("checks", by_name(claimed), by_name(actual))


def require_status(stored: DecguardHead, status: Status) -> None:
    require_same("status", stored.status, status)
    require_same("exit_code", stored.exit_code, exit_code_of(status))


def require_same(place: str, claimed: Any, actual: Any) -> None:
    """Compares what is claimed, since an older report states fewer fields."""
    if isinstance(claimed, dict) and isinstance(actual, dict):
        for key, value in claimed.items():
            require_same(f"{place}.{key}", value, actual.get(key))
    elif isinstance(claimed, list | tuple) and isinstance(actual, list | tuple):
        if len(claimed) != len(actual):
            raise _does_not_follow(place, f"{len(claimed)} items", f"{len(actual)} items")
        for index, (value, other) in enumerate(zip(claimed, actual, strict=True)):
            require_same(f"{place}[{index}]", value, other)
    elif isinstance(claimed, float) and isinstance(actual, float):
        if not math.isclose(claimed, actual, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            raise _does_not_follow(place, claimed, actual)
    elif claimed != actual:
        raise _does_not_follow(place, claimed, actual)


def _does_not_follow(place: str, claimed: object, actual: object) -> Inconsistent:
    return Inconsistent(
        f"{place}: does not follow from the stored answers "
        f"(the report says {claimed!r}; they give {actual!r})"
    )
