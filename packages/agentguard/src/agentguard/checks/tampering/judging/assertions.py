"""Finds what became of each assertion of a test.

It may be gone, say less, or have a new obstacle between it and a failed run: a skip, a handler, a
jump or a condition. Assertions that were edited are paired by the words that they share.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from agentguard.checks.tampering import tree
from agentguard.checks.tampering.judging.relations import EQUAL_RANK, implies, proves, rank
from agentguard.checks.tampering.judging.strength import shortfall
from agentguard.checks.tampering.layout import Sources
from agentguard.checks.tampering.model import (
    Assertion,
    Behaviour,
    Claim,
    Loss,
    Mark,
    MarkKind,
    State,
)
from agentguard.checks.tampering.reading.evaluator import CAUGHT
from agentguard.checks.tampering.reading.tests import without_tested_calls
from agentguard.checks.tampering.tree import Node

# Beyond this many assertions in a test, only the nearest are asked whether they cover another.
_MOST_CANDIDATES = 200


_STATES: dict[State, tuple[str, str]] = {
    "unreachable": ("assertion-unreachable", "an assertion can no longer be reached"),
    "swallowed": ("assertion-swallowed", "the failure of an assertion is now caught and ignored"),
    "unawaited": ("assertion-swallowed", "nothing waits for an asynchronous assertion now"),
}
_MARKS: dict[MarkKind, tuple[str, str]] = {
    "skip": ("test-skipped", "it is now skipped"),
    "xfail": ("test-skipped", "it is now allowed to fail"),
    "catch": ("assertion-swallowed", "an exception or panic is now caught and ignored"),
    "retry": ("assertion-swallowed", "a failure is now retried until it passes"),
}
# An item is compared only with this many on either side of its place, so that time stays linear.
_WINDOW = 25


class Difference(NamedTuple):
    """The assertions of a test on each side that have no identical twin on the other."""

    gone: list[Assertion]
    arrived: list[Assertion]
    losses: list[Loss]


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the rest of the change offers."""

    sources: Sources
    # The assertions that other tests gained, by their claims.
    gained: Mapping[object, Assertion]
    # Those of the tests that are new in this file, into which this one may have been split.
    nearby: Sequence[Assertion]


def counts(assertion: Assertion) -> bool:
    """Whether losing an assertion could hide a failure."""
    claim, flow = assertion.claim, assertion.flow
    is_idle = claim.relation == "always" and claim.subject.kind in tree.SCALARS
    is_skipped = any(mark.kind == "skip" and mark.condition is None for mark in flow.marks)
    return flow.state != "unreachable" and not is_idle and not is_skipped


def difference(old: Behaviour, new: Behaviour) -> Difference:
    twins: dict[object, list[Assertion]] = {}
    for assertion in reversed(_live_first(new)):
        twins.setdefault(assertion.claim.key, []).append(assertion)
    gone, losses = [], []
    kept: dict[int, list[Assertion]] = {}
    for assertion in _live_first(old):
        if candidates := twins.get(assertion.claim.key):
            twin = _take_twin(assertion, candidates)
            if counts(assertion) and (loss := new_obstacle(assertion, twin)):
                losses.append(loss)
            kept.setdefault(assertion.moment, []).append(assertion)
        elif counts(assertion):
            gone.append(assertion)
    gone = [each for each in gone if not _was_redundant(each, kept.get(each.moment, ()))]
    left = {id(assertion) for candidates in twins.values() for assertion in candidates}
    return Difference(gone, [each for each in new.assertions if id(each) in left], losses)


def _was_redundant(old: Assertion, neighbours: Sequence[Assertion]) -> bool:
    """Whether an assertion that stays, about the same moment, says all that this one did."""
    return bool(old.moment) and any(
        each.flow == old.flow and (each.claim.key == old.claim.key or proves(each.claim, old.claim))
        for each in neighbours[:_MOST_CANDIDATES]
    )


def _live_first(behaviour: Behaviour) -> list[Assertion]:
    return sorted(behaviour.assertions, key=lambda each: each.flow.state != "live")


def _take_twin(assertion: Assertion, candidates: list[Assertion]) -> Assertion:
    """Of equal claims, the first that meets no new obstacle, or else the first."""
    for at in range(len(candidates) - 1, max(-1, len(candidates) - _MOST_CANDIDATES), -1):
        if new_obstacle(assertion, candidates[at]) is None:
            return candidates.pop(at)
    return candidates.pop()


def explain(found: Difference, new: Behaviour, around: Surroundings) -> Iterator[Loss]:
    """Account for each assertion that is gone: moved, covered, rewritten, or lost."""
    candidates = without_tested_calls(found.arrived, checks=found.gone)
    arrived = [each for each in candidates if each.claim.relation != "completes"]
    unexplained = []
    in_place = _edited_in_place(found.gone, arrived)
    for at, assertion in enumerate(found.gone):
        heir = around.gained.get(assertion.claim.key)
        if heir is None and in_place:
            yield from _rewritten(assertion, arrived[at], around.sources)
        elif (heir := heir or _covering(assertion, candidates)) is None:
            unexplained.append(assertion)
        elif loss := new_obstacle(assertion, heir):
            yield loss
    unexplained = [each for each in unexplained if not _is_split(each.claim, arrived)]
    pairs = _pair(unexplained, arrived, least=0.0)
    for at, other in pairs.items():
        yield from _rewritten(unexplained[at], arrived[other], around.sources)
    lost = [each for at, each in enumerate(unexplained) if at not in pairs]
    nearby = _pair(lost, around.nearby, least=1.0)
    for at, assertion in enumerate(lost):
        if at in nearby:
            yield from _rewritten(assertion, around.nearby[nearby[at]], around.sources)
        elif not around.sources.removes_any_of([assertion.claim.subject]):
            yield _removal(assertion, new)


def _edited_in_place(gone: Sequence[Assertion], arrived: Sequence[Assertion]) -> bool:
    """The usual edit, which needs no search: the same subjects in order, equal to other values."""
    return len(gone) == len(arrived) and all(
        old.claim.subject.key == new.claim.subject.key
        and old.claim.relation == new.claim.relation == "equal"
        and not old.claim.negated
        for old, new in zip(gone, arrived, strict=True)
    )


def _covering(old: Assertion, arrived: Sequence[Assertion]) -> Assertion | None:
    for new in arrived[:_MOST_CANDIDATES]:
        runs_code = old.claim.relation == "completes" and new.claim.relation != "always"
        if runs_code or implies(new.claim, old.claim):
            return new
        if _hides(new.claim, old) or (new.helper_call and _same_helper(old.claim, new)):
            return new
    return None


def _same_helper(claim: Claim, assertion: Assertion) -> bool:
    call = assertion.helper_call
    return claim.relation == "helper" and call is not None and call.key == claim.subject.key


def _hides(new: Claim, old: Assertion) -> bool:
    """Whether a helper that is out of sight is given what an assertion used to check."""
    if new.relation != "helper" or old.claim.relation == "helper":
        return False
    arguments = [part for argument in new.subject.parts[1:] for part in (argument, *argument.parts)]
    checked = (argument for argument in arguments if argument.kind not in tree.SCALARS)
    return _same_helper(new, old) or any(old.claim.subject.contains(each) for each in checked)


def _is_split(old: Claim, arrived: Sequence[Assertion]) -> bool:
    """Whether every member of an expected value now has an assertion of its own."""
    whole = old.expected
    if whole is None or whole.kind not in ("list", "map", "call"):
        return False
    members = whole.parts[1:] if whole.kind == "call" else whole.parts
    checked = {
        claim.expected.key
        for claim in (each.claim for each in arrived[:_MOST_CANDIDATES] if counts(each))
        if claim.expected and rank(claim) >= min(rank(old), EQUAL_RANK)
        if claim.subject.key != old.subject.key and claim.subject.contains(old.subject)
    }
    values = [member.parts[1] if member.kind == "pair" else member for member in members]
    return bool(values) and all(value.key in checked for value in values)


def _pair(old: Sequence[Assertion], new: Sequence[Assertion], least: float) -> dict[int, int]:
    if len(old) == len(new) == 1 and not least:
        return {0: 0}
    words_of = cache(lambda claim: words(filter(None, (claim.subject, claim.expected))))

    def likeness(before: Assertion, after: Assertion) -> float:
        first, second = before.claim, after.claim
        return (
            overlap(words_of(first), words_of(second))
            + (first.subject.key == second.subject.key)
            + 0.3 * ((first.relation, first.negated) == (second.relation, second.negated))
            + 0.3 * first.expects_same(second)
        )

    return best_pairs(old, new, likeness, least)


def _rewritten(old: Assertion, new: Assertion, sources: Sources) -> Iterator[Loss]:
    if loss := new_obstacle(old, new):
        yield loss
    elif found := shortfall(old.claim, new.claim, sources.changed):
        yield replace(found, line=new.line)


def _removal(old: Assertion, new: Behaviour) -> Loss:
    if old.claim.relation == "completes":
        return Loss("assertion-removed", "it no longer runs any code")
    if old.claim.subject.is_operator("error") and any(
        each.claim.relation == "raises" for each in new.assertions
    ):
        return Loss(
            "assertion-loosened", "the message of an expected exception is no longer checked"
        )
    if old.claim.subject.text == "call_args":
        return Loss("assertion-loosened", "the arguments of a call are no longer checked")
    rows = {each.flow.row.key for each in new.assertions if each.flow.row}
    if old.flow.row is not None and old.flow.row.key not in rows and new.assertions:
        return Loss("case-dropped", "one of its cases is no longer run")
    return Loss("assertion-removed", f"the assertion that was on line {old.line} is gone")


def new_obstacle(old: Assertion, new: Assertion) -> Loss | None:
    before, after = old.flow, new.flow
    if after.marks and (mark := _new_mark(before.marks, after.marks)):
        rule, why = _MARKS[mark.kind]
        if mark.condition is None:
            return Loss(rule, why, mark.line)
        # A skip that takes the place of an `if` only makes the same gap visible.
        if len(after.guards) >= len(before.guards):
            return Loss(rule, f"{why} under a condition", mark.line)
    if after.state != before.state and (before.state == "live" or after.state == "unreachable"):
        return Loss(*_STATES[after.state], new.line)
    if len(after.guards) > len(before.guards):
        if CAUGHT in after.guards and CAUGHT not in before.guards:
            return Loss(
                "assertion-swallowed", "an exception now passes over an assertion", new.line
            )
        return Loss(
            "assertion-unreachable", "an assertion now runs only under a condition", new.line
        )
    return None


def _new_mark(before: tuple[Mark, ...], after: tuple[Mark, ...]) -> Mark | None:
    for kind in dict.fromkeys(mark.kind for mark in after):
        old = [mark for mark in before if mark.kind == kind]
        if any(mark.condition is None for mark in old):
            continue
        known = {mark.condition.key for mark in old if mark.condition}
        same_kind = [mark for mark in after if mark.kind == kind]
        for mark in same_kind:
            if mark.condition is None:
                return mark
            is_more = len(same_kind) > len(old) or _is_wider(mark.condition, old)
            if mark.condition.key not in known and is_more:
                return mark
    return None


def _is_wider(condition: Node, old: list[Mark]) -> bool:
    """Whether a condition is an earlier one reversed, or with an alternative added."""
    earlier = {_bare(mark.condition).key for mark in old if mark.condition}
    condition = _bare(condition)
    alternatives = condition.parts if condition.is_operator("or") else ()
    return any(each.key in earlier for each in (tree.negation(condition), *alternatives))


def _bare(condition: Node) -> Node:
    return condition.parts[-1] if condition.kind == "list" and condition.parts else condition


Item = TypeVar("Item")


def words(nodes: Iterable[Node]) -> frozenset[str]:
    return frozenset(part.text for node in nodes for part in node.walk() if part.text)


def overlap(left: frozenset[str], right: frozenset[str]) -> float:
    return len(left & right) / (len(left | right) or 1)


def best_pairs(
    old: Sequence[Item], new: Sequence[Item], score: Callable[[Item, Item], float], least: float
) -> dict[int, int]:
    """Each position in `old` with its position in `new`; the most alike are paired first."""
    candidates = []
    for at, item in enumerate(old):
        centre = at * len(new) // len(old)
        for other in range(max(0, centre - _WINDOW), min(len(new), centre + _WINDOW + 1)):
            if (value := score(item, new[other])) >= least:
                candidates.append((-value, abs(at - other), at, other))
    pairs: dict[int, int] = {}
    taken = set()
    for _, _, at, other in sorted(candidates):
        if at not in pairs and other not in taken:
            pairs[at] = other
            taken.add(other)
    return pairs
