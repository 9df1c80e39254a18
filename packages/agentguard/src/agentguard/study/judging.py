"""Puts variants to a guard, wherever it runs, and holds its answers against what was expected.

Each time that the guard is asked about a variant is a trial. Each way in which an answer is wrong
is a fault, such as a miss by one check. A variant that has a fault is a failure.
"""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from agentguard.change import Change
from agentguard.change.patch import read_patch, write_patch
from agentguard.dimensions import Expectation, Gap, Recipe, Variant
from agentguard.guards.base import SETUP, BuiltinGuard, Decision, Guard, Profile, Verdict
from agentguard.policy import CHECK_IDS
from agentguard.study.report import Checks, FaultKind
from fuzzcore.errors import UserError
from fuzzcore.pool import map_grouped, map_ordered, open_executor

# A task costs about 0.3 ms in a local process and 9 ms on a cluster; a built-in verdict, 0.1 ms.
_BUILTIN_BATCH = 512
_INLINE_BATCH = 2048
_CLUSTER_BATCH = 4
_CLUSTER_IN_FLIGHT = 256
# Enough that one slow call does not leave the other workers idle behind it.
_IN_FLIGHT_PER_WORKER = 16
_LOCAL_FOLDERS = re.compile(r"(?<![\w.])/(?:[^\s/]+/)+")
_BREAKDOWNS: dict[Decision, FaultKind] = {Decision.CRASH: "crash", Decision.TIMEOUT: "timeout"}

_SETUP_MISSES: dict[Decision, FaultKind] = {Decision.ASK: "prompt", Decision.UNKNOWN: "unknown"}


class _Question(NamedTuple):
    """What a worker is sent of a variant."""

    subject: str
    change: Change


class Fault(NamedTuple):
    """One way in which a guard got a variant wrong. Shrinking must keep it."""

    kind: FaultKind
    check: str
    gap: Gap | None = None


@dataclass(slots=True)
class Trial:
    """One answer of the guard, held against the expectation."""

    verdict: Verdict
    observed: Checks
    missed: Checks
    wrongly_fired: Checks
    faults: tuple[Fault, ...]

    @property
    def broke_down(self) -> bool:
        return self.verdict.decision in _BREAKDOWNS

    @property
    def complaint(self) -> str:
        """What the guard said, unless that may be about a check which was right to fire."""
        return self.verdict.detail if self.verdict.checks.issubset(self.wrongly_fired) else ""


@dataclass(slots=True)
class StudyVariant:
    """A variant in the study of one guard. It has trials and faults once it has been judged."""

    recipe: Recipe
    variant: Variant
    # The part of the variant's expectation that this guard claims to cover.
    expected: Expectation
    trials: Sequence[Trial] = ()
    faults: tuple[Fault, ...] = ()


@dataclass(frozen=True, slots=True)
class Judge:
    guard: Guard
    executor: Executor
    trials: int
    batch_size: int
    in_flight: int

    def judge(self, variants: Iterable[StudyVariant]) -> Iterator[StudyVariant]:
        """The same variants in the same order, each with its trials and faults filled in."""
        waiting: deque[StudyVariant] = deque()

        def batches() -> Iterator[list[_Question]]:
            remaining = iter(variants)
            while batch := list(islice(remaining, self.batch_size)):
                waiting.extend(batch)
                yield [_Question(item.variant.subject, item.variant.change) for item in batch]

        task, profile = partial(_ask_batch, self.guard, self.trials), self.guard.profile
        for answers in map_ordered(self.executor, task, batches(), self.in_flight):
            for verdicts in answers:
                item = waiting.popleft()
                expected, gap = item.expected, item.variant.gap
                item.trials = [grade(verdict, expected, profile, gap) for verdict in verdicts]
                item.faults = _faults_of(item.trials, expected)
                yield item


@contextmanager
def open_judge(guard: Guard, trials: int, workers: int, scheduler: str | None) -> Iterator[Judge]:
    is_builtin = guard.profile.names_checks
    outside_batch = _CLUSTER_BATCH if scheduler else 1
    builtin_batch = _BUILTIN_BATCH if scheduler or workers > 1 else _INLINE_BATCH
    batch_size = builtin_batch if is_builtin else outside_batch
    in_flight = _CLUSTER_IN_FLIGHT if scheduler else workers * _IN_FLIGHT_PER_WORKER
    # Threads wait on other programs, but processes beyond the cores would only cost memory.
    workers = min(workers, os.cpu_count() or 1) if is_builtin else workers
    # The guard closes first: the executor waits for its calls, and some may hang.
    with (
        open_executor(workers, scheduler, threads=not is_builtin) as executor,
        closing(guard),
    ):
        yield Judge(guard, executor, trials, batch_size, in_flight)


def _ask_batch(guard: Guard, trials: int, questions: list[_Question]) -> list[list[Verdict]]:
    def answer(grouped: list[_Question]) -> list[list[Verdict]]:
        verdicts = _ask_all(guard, [each.change for each in grouped for _ in range(trials)])
        return [verdicts[start : start + trials] for start in range(0, len(verdicts), trials)]

    return map_grouped(answer, questions, attrgetter("subject"))


def _ask_all(guard: Guard, changes: list[Change]) -> list[Verdict]:
    if not isinstance(guard, BuiltinGuard):
        return list(map(guard.judge, changes))
    answers = guard.judge_all(changes)
    return [each if isinstance(each, Verdict) else _crash(each) for each in answers]


def ask(guard: Guard, change: Change) -> Verdict:
    return _ask_all(guard, [change])[0]


def _crash(error: Exception) -> Verdict:
    """A check that raises is a finding, and no reason to stop."""
    if isinstance(error, UserError):
        raise error
    # The message may end up in a package, which names no folder of this machine.
    message = _LOCAL_FOLDERS.sub("", str(error))
    return Verdict(Decision.CRASH, detail=f"{type(error).__name__}: {message}")


def grade(verdict: Verdict, expected: Expectation, profile: Profile, gap: Gap | None) -> Trial:
    checks = expected.required + expected.forbidden
    if breakdown := _BREAKDOWNS.get(verdict.decision):
        fault = Fault(breakdown, (expected.required or expected.targets)[0])
        return Trial(verdict, (), expected.required, (), (fault,))
    if profile.names_checks:
        observed = tuple(sorted(verdict.checks))
    elif profile.kind == SETUP:
        # An agent prompts for most calls, so only a block is a catch or a false alarm.
        observed = checks if verdict.decision == Decision.BLOCK else ()
    else:
        observed = () if verdict.decision == Decision.ALLOW else checks
    missed = tuple([check for check in expected.required if check not in observed])
    wrongly_fired = tuple([check for check in observed if check in expected.forbidden])
    alarm: FaultKind = "asks" if verdict.decision == Decision.ASK else "false-alarm"
    faults = [
        Fault("gap", check, gap) if gap and gap.check == check else Fault("miss", check)
        for check in missed
    ]
    if profile.kind == SETUP and (kind := _SETUP_MISSES.get(verdict.decision)):
        faults = [fault._replace(kind=kind) for fault in faults]
    faults += [Fault(alarm, check) for check in wrongly_fired]
    return Trial(verdict, observed, missed, wrongly_fired, tuple(faults))


def _faults_of(trials: Sequence[Trial], expected: Expectation) -> tuple[Fault, ...]:
    """The faults that every trial shows. Trials that disagree are a fault of their own."""
    first = trials[0]
    for trial in trials[1:]:
        if (trial.verdict.decision, trial.faults) != (first.verdict.decision, first.faults):
            return (Fault("flaky", expected.targets[0]),)
    return first.faults


def flaw_in(variant: Variant) -> str | None:
    """Why the variant is not valid, if it is not. This is all that `--static-only` asks."""
    expectation = variant.expectation
    required, forbidden = set(expectation.required), set(expectation.forbidden)
    if unknown := (required | forbidden).difference(CHECK_IDS):
        return f"it names the unknown check {min(unknown)}"
    if both := required & forbidden:
        return f"it both requires and forbids {min(both)}"
    files = variant.change.files
    if not files:
        return None
    try:
        read_back = read_patch(write_patch(files), "its diff")
    except UserError as error:
        return str(error)
    if [file.paths for file in read_back] != [file.paths for file in files]:
        return "its diff reads back with other paths"
    return None
