"""Asks transformed requests and judges the answers, telling a real change from noise.

A run, a search, shrinking and replay all ask through here, so one rule holds for them all.

Without repeats, each request is asked once and its answer is believed. If anything fails, a few
originals are asked again at the end, and a notice says so when their answers moved.

With N repeats, the rule has two stages:

1. Each request is asked N times, and its answer is the mean. A pair whose means flip or break a
   limit is only a suspect: among thousands of pairs, noise alone makes many.
2. A suspect and its original are both asked afresh, `confirmation_calls` times. The answers that
   raised the suspicion are not used again, as they were picked for being far apart. They only fix
   the direction in which the change is tested. The pair fails if the fresh means break the limit
   too, and differ in that direction by `z_threshold` standard errors.

The threshold rises with the number of pairs, so that noise fails at most one run in a hundred.
A pair that was never a suspect has no confirmation, which is why a stored run with repeats can be
judged by looser limits but not by tighter ones.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from msgspec import Struct, field

from decguard.calls.answers import all_or_error, mean_answer
from decguard.calls.caller import Asker, OnProgress
from decguard.decision import Answer, CallError, Query
from decguard.judging.comparison import Judge, tv_distance
from decguard.judging.facts import Noise, Repeats
from decguard.judging.records import Comparison, Confirmation, Pairs, Results
from decguard.judging.statistics import shift_score, z_threshold

# Confirmations multiply a batch many times over, so they are asked in parts.
_MOST_CALLS_AT_ONCE = 8192
PROBED_CASES = 10
# Two orders of adding the same floats differ by less, and nobody calls that noise.
_ARITHMETIC = 1e-9


# Many answers to one query, or the first error among them.
_Samples = list[Answer] | CallError


class Trial(Struct):
    """A transformed request and its original. `Examiner.examine` fills in the outcome."""

    query: Query
    judge: Judge
    original: Query
    before: Answer
    # Fresh answers to the original, once a change had to be confirmed against them.
    reference: list[Answer] | None = None
    result: Answer | None = None
    error: CallError | None = None
    comparison: Comparison | None = None
    violations: list[str] = field(default_factory=list)
    confirmation: Confirmation | None = None


def repeat_rule(repeats: int, most_pairs: int) -> Repeats:
    """The rule that keeps the false alarm rate over a run of at most this many pairs."""
    threshold = z_threshold(most_pairs)
    # With this many calls, a change of twice the noise of one call reaches the threshold.
    calls = max(2 * repeats, math.ceil(threshold**2))
    return Repeats(repeats=repeats, confirmation_calls=calls, z_threshold=threshold)


class Examiner:
    def __init__(self, caller: Asker, rule: Repeats | None) -> None:
        self._caller = caller
        self._rule = rule

    def ask(
        self, queries: Sequence[Query], occasion: str, on_progress: OnProgress | None = None
    ) -> list[Answer | CallError]:
        """One answer to each query: with repeats, their mean.

        `occasion` tells this asking from every other asking of a query with the same id.
        """
        if self._rule is None:
            return self._caller.ask(queries, on_progress)
        sampled = self._sample(queries, self._rule.repeats, occasion, on_progress)
        return [each if isinstance(each, CallError) else _mean(each) for each in sampled]

    def examine(
        self, trials: Sequence[Trial], occasion: str, on_progress: OnProgress | None = None
    ) -> None:
        suspects = []
        answers = self.ask([trial.query for trial in trials], occasion, on_progress)
        for trial, answer in zip(trials, answers, strict=True):
            if isinstance(answer, CallError):
                trial.error = answer
            elif self._rule and trial.judge.suspects(trial.before, answer):
                suspects.append((trial, trial.judge.harmful_direction(trial.before, answer)))
            else:
                trial.result = answer
                trial.comparison, trial.violations = trial.judge.assess(trial.before, answer)
        if self._rule:
            calls = self._rule.confirmation_calls
            step = max(1, _MOST_CALLS_AT_ONCE // calls)
            for start in range(0, len(suspects), step):
                self._confirm(suspects[start : start + step], calls, f"{occasion}/confirm")

    def _confirm(
        self, suspects: Sequence[tuple[Trial, list[float]]], calls: int, occasion: str
    ) -> None:
        """Test each change on answers that had no part in raising the suspicion."""
        originals = {each.original.id: each.original for each, _ in suspects if not each.reference}
        queries = [*originals.values(), *(trial.query for trial, _ in suspects)]
        sampled = self._sample(queries, calls, occasion)
        references = dict(zip(originals, sampled, strict=False))
        for (trial, direction), after in zip(suspects, sampled[len(originals) :], strict=True):
            before = trial.reference or references[trial.original.id]
            if isinstance(before, CallError):
                trial.error = before
            elif isinstance(after, CallError):
                trial.error = after
            else:
                _conclude(trial, direction, before, after)

    def _sample(
        self,
        queries: Sequence[Query],
        count: int,
        occasion: str,
        on_progress: OnProgress | None = None,
    ) -> list[_Samples]:
        names = [f"{occasion}/{index}" for index in range(count)]
        repeated = [replace(query, fresh=name) for query in queries for name in names]
        answers = self._caller.ask(repeated, on_progress)
        return [all_or_error(answers[at : at + count]) for at in range(0, len(answers), count)]


def _conclude(
    trial: Trial, direction: list[float], before: list[Answer], after: list[Answer]
) -> None:
    def along_direction(answers: list[Answer], *, transformed: bool) -> list[float]:
        rows = (trial.judge.shares(answer, transformed=transformed) for answer in answers)
        return [math.fsum(w * p for w, p in zip(direction, row, strict=True)) for row in rows]

    z = shift_score(
        along_direction(before, transformed=False), along_direction(after, transformed=True)
    )
    trial.reference, trial.result = before, _mean(after)
    trial.confirmation = Confirmation(_mean(before), len(after), z)
    trial.comparison, trial.violations = trial.judge.assess(
        trial.confirmation.original, trial.result, trial.confirmation
    )


def _mean(answers: list[Answer]) -> Answer:
    first = answers[0]
    latency = math.fsum(answer.latency_ms for answer in answers) / len(answers)
    # Averaging equal floats can move them by a rounding error, and so across a limit.
    if all(answer.probabilities == first.probabilities for answer in answers):
        return replace(first, latency_ms=latency)
    return mean_answer(answers, latency)


def probe_noise(
    caller: Asker, results: Results, pairs: Pairs, most: int = PROBED_CASES
) -> Noise | None:
    """Nothing is asked when no pair violates. Noise shows best in the cases that do."""
    failing: dict[str, None] = {}
    for pair in pairs.failing():
        if pair.violations:
            failing[pair.case_id] = None
        if len(failing) == most:
            break
    if not failing:
        return None
    others = (case for case in results if case.result and case.case_id not in failing)
    cases = list(islice(chain(map(results.get, failing), others), most))
    again = caller.ask([Query.of(case.as_case(), caller.decision, "noise") for case in cases])
    answered = [
        (case.result, answer)
        for case, answer in zip(cases, again, strict=True)
        if case.result and isinstance(answer, Answer)
    ]
    return (
        _measure_noise(answered, max(caller.backend.rounding_noise, _ARITHMETIC))
        if answered
        else None
    )


def _measure_noise(answered: list[tuple[Answer, Answer]], rounding: float) -> Noise:
    distances = [tv_distance(old.probabilities, new.probabilities) for old, new in answered]
    moved = [
        (old, new)
        for old, new in answered
        if any(
            abs(p - new.probabilities[label]) > rounding for label, p in old.probabilities.items()
        )
    ]
    return Noise(
        n_cases=len(answered),
        n_moved=len(moved),
        n_flipped=sum(old.selected != new.selected for old, new in moved),
        mean_tv_distance=sum(distances) / len(distances),
        max_tv_distance=max(distances),
    )
