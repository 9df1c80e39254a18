"""Shrinks failing transformations in lockstep, so that their calls share batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from decguard.engine.examiner import Examiner, Trial
from decguard.judging.records import Pair, Reduced
from decguard.properties.base import AnyProperty, Skip, Steps
from fuzzcore.shrink import ERRORED, INVALID, PASSED, Outcome, Problem, Shrunk, minimize_all

# Candidates are held to the failure that they came from, so all that fail do so alike.
_SAME_FAILURE = Outcome.failed("same")


@dataclass(slots=True)
class FailedPair:
    pair: Pair
    property: AnyProperty
    steps: Steps[Any]
    trial: Trial
    # The trial of the simplest candidate so far that failed in the same way.
    simplest: Trial | None = None

    def can_shrink(self) -> bool:
        """Whether the minimizer has any simpler candidate to try. It takes no call to tell."""
        problem = _problem(self, budget=0)
        return minimize_all([problem], lambda _: ())[0].stopped == "budget"


def shrink(
    failures: Sequence[FailedPair],
    examiner: Examiner,
    budget: int,
    on_round: Callable[[int], None],
) -> None:
    """Set `reduced` on each pair that has a simpler form. `on_round` is told how many are left."""
    rounds = 0

    def evaluate(batch: list[tuple[int, Steps[Any]]]) -> list[Outcome]:
        nonlocal rounds
        rounds += 1
        on_round(len(batch))
        trials = [(failures[index], _trial(failures[index], steps)) for index, steps in batch]
        examiner.examine([trial for _, trial in trials if trial], f"shrink/{rounds}")
        return [_outcome(failure, trial) if trial else INVALID for failure, trial in trials]

    problems = [_problem(each, budget) for each in failures]
    for failure, shrunk in zip(failures, minimize_all(problems, evaluate), strict=True):
        failure.pair.reduced = _reduced(failure, shrunk)


def _problem(failure: FailedPair, budget: int) -> Problem[Steps[Any]]:
    owner, start = failure.property, failure.trial
    assert start.result is not None
    passes = owner.passes_knowing(start.before, start.result)
    return Problem(failure.steps, passes, owner.complexity, budget, _SAME_FAILURE)


def _trial(failure: FailedPair, steps: Steps[Any]) -> Trial | None:
    start = failure.trial
    try:
        sent = failure.property.apply(start.original.input, steps)
    except Skip:
        return None
    query = start.original.variant(start.query.id, sent)
    return Trial(query, start.judge, start.original, start.before, start.reference)


def _outcome(failure: FailedPair, trial: Trial) -> Outcome:
    """A flip must stay a flip, and a broken limit a broken limit."""
    if trial.error is not None:
        return ERRORED
    start, judge = failure.trial, trial.judge
    if not (trial.violations and trial.comparison and start.comparison):
        return PASSED
    # Of a move the wrong way, the smallest is wanted, unless a gate counts its flip.
    keeps_flip = not judge.is_one_way or judge.objects_to_flip(start.comparison.selected_before)
    if keeps_flip and start.comparison.flipped and not trial.comparison.flipped:
        return PASSED
    if judge.breaks_limit(start.violations) and not judge.breaks_limit(trial.violations):
        return PASSED
    # The minimizer proposes only simpler candidates, so it accepts every one that fails.
    failure.simplest = trial
    return _SAME_FAILURE


def _reduced(failure: FailedPair, shrunk: Shrunk[Steps[Any]]) -> Reduced | None:
    trial = failure.simplest
    if trial is None or trial.result is None or trial.comparison is None:
        return None
    return Reduced(
        steps=failure.property.dump_steps(shrunk.value),
        input=trial.query.input,
        presentation=trial.query.presentation,
        result=trial.result,
        comparison=trial.comparison,
        violations=trial.violations,
        backend_calls=shrunk.attempted,
        stopped=shrunk.stopped,
        prompt_format=trial.query.prompt_format,
        confirmation=trial.confirmation,
        steps_accepted=shrunk.accepted,
    )
