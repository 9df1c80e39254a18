"""Limits on property rates that come from an earlier run instead of from the contract."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from decguard.judging.comparison import Judge, UnconfirmedChange, drawing_settings
from decguard.judging.facts import Baseline, BaselineLimit, PropertyFacts, RunFacts
from decguard.judging.records import CaseResult, Comparison
from decguard.judging.statistics import CaseCount, RateChange, count_tests, rate_change
from decguard.properties.registry import type_of
from fuzzcore.errors import UserError

_CaseCounts = dict[str, CaseCount]
_Judged = tuple[CaseResult, Comparison | None, list[str]]


@dataclass(frozen=True)
class EarlierRun:
    run: RunFacts
    properties: PropertyFacts
    path: Path


def baseline_limits(
    earlier: EarlierRun, run: RunFacts, facts: PropertyFacts, judges: Mapping[str, Judge]
) -> Baseline:
    """For each gate, the highest rate that chance would explain if nothing had changed."""
    changes: dict[str, RateChange] = {}
    ceilings: dict[str, float] = {}
    for name, judge in judges.items():
        kind = type_of(name, facts.config.get(name))
        before = _count(judge, _judged_again(earlier, name, kind, judge))
        pairs = facts.pairs.with_cases(run.results, name)
        now = ((case, pair.comparison, pair.violations) for case, pair in pairs)
        after = _count(judge, now)
        for gate, own_limit in judge.limits.on_rates().items():
            if change := rate_change(before[gate], after[gate]):
                changes[f"{name}.{gate}"] = change
                if not change.before and _leaves_nothing_to_chance(earlier, run, facts, name):
                    ceilings[f"{name}.{gate}"] = own_limit
    tests = count_tests(changes.values())
    limits = {
        gate: BaselineLimit(rate=each.before, limit=min(each.limit(tests), ceilings.get(gate, 1)))
        for gate, each in changes.items()
    }
    return Baseline(path=str(earlier.path), limits=limits)


def _leaves_nothing_to_chance(
    earlier: EarlierRun, run: RunFacts, facts: PropertyFacts, name: str
) -> bool:
    """Whether a model that was seen to be steady got the very requests of the earlier run."""

    def draws(run: RunFacts, facts: PropertyFacts) -> tuple[object, ...]:
        drawing = drawing_settings(facts.config.get(name) or {})
        return run.dataset.hash, facts.seed, facts.fuzz.text_field, drawing

    is_steady = facts.noise is not None and not facts.noise.n_moved
    return is_steady and draws(run, facts) == draws(earlier.run, earlier.properties)


def _judged_again(earlier: EarlierRun, name: str, kind: str, judge: Judge) -> Iterable[_Judged]:
    """The earlier pairs under today's per-case limits, so that both rates count the same thing."""
    run, repeats = earlier.run, earlier.properties.repeats
    if type_of(name, earlier.properties.config.get(name)) != kind:
        return
    judge = Judge(
        run.contract.decision(),
        judge.relation,
        judge.limits,
        run.backend.rounding_noise,
        repeats.z_threshold if repeats else None,
    )
    try:
        for case, pair in earlier.properties.pairs.with_cases(run.results, name):
            if pair.result and (before := pair.before(case)):
                rule = judge.for_pair(case.expected, pair.presentation)
                yield case, *rule.assess(before, pair.result, pair.confirmation)
    except UnconfirmedChange as error:
        raise UserError(f"--baseline {earlier.path}: {name}: {error}") from error


def _count(judge: Judge, judged: Iterable[_Judged]) -> dict[str, _CaseCounts]:
    violating: _CaseCounts = {}
    flipped: _CaseCounts = {}
    spoilt: _CaseCounts = {}
    for case, comparison, violations in judged:
        if comparison is not None:
            _add(violating, case.case_id, judge.breaks_limit(violations))
            _add(flipped, case.case_id, comparison.flipped)
            if case.expected is not None:
                was_right = comparison.selected_before == case.expected
                _add(spoilt, case.case_id, comparison.flipped and was_right)
    return {
        "max_violation_rate": violating,
        "max_flip_rate": flipped,
        "max_right_to_wrong_rate": spoilt,
    }


def _add(counts: _CaseCounts, case_id: str, is_hit: bool) -> None:
    hits, pairs = counts.get(case_id, (0, 0))
    counts[case_id] = hits + is_hit, pairs + 1
