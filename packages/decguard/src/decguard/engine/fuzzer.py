"""Turns a window of answered cases into judged, shrunk and stored pairs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

from decguard.calls.caller import Asker
from decguard.decision import Answer, CallError, Case, Query
from decguard.engine.examiner import Examiner, Trial
from decguard.engine.plan import Plan
from decguard.engine.reach import needs_prompt_formats
from decguard.engine.shrinking import FailedPair, shrink
from decguard.judging.facts import PropertyFacts
from decguard.judging.records import Pair, Skipped
from decguard.judging.tally import PropertyTally
from decguard.properties.base import AnyProperty, Skip, Steps, Transformed
from decguard.properties.order import OptionOrder
from decguard.properties.registry import BUILT_IN
from fuzzcore.events import Listener, Progress

# A case, the query of its original, and what that was answered.
_Answered = tuple[Case, Query, Answer | CallError]
_Sent = tuple[Pair, Trial, AnyProperty, Steps[Any]]
# A property as it is for one case and its pairs, each with its sample, or why there are none.
_Drawn = tuple[AnyProperty, list[tuple[Pair, Transformed]]] | Skip

_LONGEST_INPUT_DRAWN_AHEAD = 2000


def connected_properties(plan: Plan, caller: Asker) -> dict[str, AnyProperty]:
    """The plan's properties, now knowing the backend's prompt formats and a way to call a model."""
    formats = plan.backend.prompt_formats if needs_prompt_formats(plan.properties.values()) else ()
    return {
        name: type(each)(
            each.settings, replace(each.context, prompt_formats=formats, complete=caller.complete)
        )
        for name, each in plan.properties.items()
    }


class Meter:
    """Reports progress in cases: one is done once its original and all its pairs are asked."""

    def __init__(self, listener: Listener, cases: int, pairs_per_case: int) -> None:
        self.failures = 0
        self._listener = listener
        self._total = cases
        self._originals_share = 1 / (1 + pairs_per_case)
        self._done = self._window = self._shrunk = 0
        self._shown = (-1, 0)

    @contextmanager
    def window(self, cases: int) -> Iterator[None]:
        self._window = cases
        self._show(0)
        yield
        self._show(1)
        self._done += cases

    def originals_asked(self, share: float) -> None:
        self._show(share * self._originals_share)

    def pairs_asked(self, share: float) -> None:
        self._show(self._originals_share + share * (1 - self._originals_share))

    @contextmanager
    def shrinking(self, failures: int) -> Iterator[Callable[[int], None]]:
        self._shrunk += failures

        def show(left: int) -> None:
            self._listener(Progress("shrinking", self._shrunk - left, self._shrunk, self.failures))

        self._show(1)
        yield show
        show(0)

    def _show(self, share_of_window: float) -> None:
        state = self._done + int(share_of_window * self._window), self.failures
        if state != self._shown:
            self._shown = state
            self._listener(Progress("cases", state[0], self._total, self.failures))


class Fuzzer:
    def __init__(
        self,
        properties: dict[str, AnyProperty],
        tallies: dict[str, PropertyTally],
        facts: PropertyFacts,
        examiner: Examiner,
        meter: Meter,
    ) -> None:
        self._properties = properties
        self._tallies = tallies
        self._facts = facts
        self._examiner = examiner
        self._meter = meter
        self._drawn_ahead: dict[tuple[str, str], _Drawn] = {}

    def draw_ahead(self, cases: Sequence[Case]) -> Iterator[None]:
        """Draw for `fuzz`, a step at a time. Only draws that are sure to be quick are made."""
        short = [case for case in cases if case.size <= _LONGEST_INPUT_DRAWN_AHEAD]
        for name, each in self._properties.items():
            if type(each).name in BUILT_IN and each.seeded:
                for case in short:
                    self._drawn_ahead[name, case.id] = self._draw(each, case)
                    yield

    def fuzz(self, window: Sequence[_Answered]) -> None:
        sent: list[_Sent] = []
        cases = [case for case, _, _ in window]
        groups = []
        for each in self._properties.values():
            each.prepare(cases)
            groups += [self._transform(each, answered, sent) for answered in window]
        self._examiner.examine([trial for _, trial, _, _ in sent], "pair", self._meter.pairs_asked)
        self._ask_other_orders(window, groups)
        failures = []
        for pair, trial, each, steps in sent:
            pair.result, pair.error, pair.comparison = trial.result, trial.error, trial.comparison
            pair.violations, pair.confirmation = trial.violations, trial.confirmation
            if trial.violations:
                failures.append(FailedPair(pair, each, steps, trial))
            elif trial.error:
                self._meter.failures += 1
        self._meter.failures += len(failures)
        self._shrink(failures)
        self._store(groups, {case.id: case.expected for case in cases})

    def _draw(self, each: AnyProperty, case: Case) -> _Drawn:
        each = each.for_case(case)
        try:
            samples = enumerate(each.transformations(case, self._facts.seed))
        except Skip as reason:
            return reason
        return each, [(new_pair(each, case.id, index, sample), sample) for index, sample in samples]

    def _transform(self, each: AnyProperty, answered: _Answered, sent: list[_Sent]) -> list[Pair]:
        """The pairs of one case. Those that can be compared are added to `sent`."""
        case, original, before = answered
        name, tally = each.name, self._tallies[each.name]
        drawn = self._drawn_ahead.pop((name, case.id), None) or self._draw(each, case)
        if isinstance(drawn, Skip):
            self._facts.skipped.append(Skipped(name, case.id, str(drawn)))
            tally.n_skipped += 1
            return []
        pairs, (each, samples) = [], drawn
        for pair, sample in samples:
            pairs.append(pair)
            if isinstance(before, CallError):
                cause = f"the original case errored ({before.kind}), nothing to compare"
                pair.error = CallError("original_error", cause)
            elif sample.error:
                pair.error = sample.error
            else:
                fresh = "again" if sample.fresh else None
                query = original.variant(pair.id, pair, fresh)
                judge = tally.judge.for_pair(case.expected, pair.presentation)
                sent.append((pair, Trial(query, judge, original, before), each, sample.steps))
        return pairs

    def _ask_other_orders(self, window: Sequence[_Answered], groups: list[list[Pair]]) -> None:
        """An order counts towards accuracy even when there is no original to compare it with."""
        unanswered = {
            case.id: original
            for case, original, before in window
            if case.options and isinstance(before, CallError)
        }
        if not unanswered:
            return
        pairs = [
            pair
            for pair in chain.from_iterable(groups)
            if pair.case_id in unanswered
            and isinstance(self._properties[pair.property], OptionOrder)
        ]
        queries = [unanswered[pair.case_id].variant(pair.id, pair) for pair in pairs]
        for pair, answer in zip(pairs, self._examiner.ask(queries, "pair"), strict=True):
            pair.result = answer if isinstance(answer, Answer) else None

    def _shrink(self, failures: list[FailedPair]) -> None:
        fuzz = self._facts.fuzz
        if fuzz.minimize and fuzz.max_minimize_calls and failures:
            with self._meter.shrinking(len(failures)) as on_round:
                shrink(failures, self._examiner, fuzz.max_minimize_calls, on_round)

    def _store(self, groups: list[list[Pair]], expected: dict[str, str | None]) -> None:
        store = self._facts.pairs.append
        for pairs in filter(None, groups):
            self._tallies[pairs[0].property].add_case(pairs, expected[pairs[0].case_id])
            for pair in pairs:
                store(pair)


def new_pair(each: AnyProperty, case_id: str, index: int, sample: Transformed) -> Pair:
    return Pair(
        f"{each.name}/{case_id}/{index}",
        each.name,
        case_id,
        index,
        each.dump_steps(sample.steps),
        dict(sample.provenance) if sample.provenance else {},
        sample.input,
        sample.presentation,
        prompt_format=sample.prompt_format,
    )
