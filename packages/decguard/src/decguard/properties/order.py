"""The same options, or the same keys of an object, in another order.

An order shrinks towards one swap of two neighbours. Each candidate costs a call, so the likeliest
single swaps are tried first: those at either end, and those of the options whose probability moved
most. Only then are swaps taken away one by one.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import chain, permutations
from typing import Any, TypeVar

from msgspec import Struct

from decguard.decision import Answer, Case, Input, Presentation
from decguard.properties.base import (
    Property,
    PropertySettings,
    Samples,
    Skip,
    Steps,
    Transformed,
    remove_steps,
)
from fuzzcore.shrink import Complexity, Pass, removal_pass
from fuzzcore.stream import Stream

T = TypeVar("T")

# Position i shows the item that was at position order[i].
Order = tuple[int, ...]
Swap = tuple[int, int]
# The item that gained most from a reordering, and the one that lost most.
Movers = tuple[int, int]
# Keys and list indices that lead from the input to an object inside it.
KeyPath = tuple[str | int, ...]

_MOST_ITEMS_ENUMERATED = 6
_MOST_SHUFFLES = 1000


class OptionOrderSettings(PropertySettings):
    """Shows the options in other orders."""

    samples: Samples = 3


class Reorder(Struct, frozen=True):
    order: Order


class OptionOrder(Property[OptionOrderSettings, Reorder]):
    name = "option_order"
    Settings = OptionOrderSettings
    Step = Reorder
    decision_types = ("choice", "noul")

    def generate(self, case: Case, stream: Stream) -> Iterable[Steps[Reorder]]:
        size = len(self.context.decision.movable)
        if size < 2:
            raise Skip("only one option can move")
        return map(_as_steps, _draw_orders(size, self.settings.samples, stream))

    def apply(self, original: Input, steps: Steps[Reorder]) -> Transformed:
        return Transformed(steps, original, _present(self.context.decision.labels, steps[0].order))

    def passes(self) -> Sequence[Pass[Steps[Reorder]]]:
        return (_simplify,)

    def passes_knowing(self, before: Answer, after: Answer) -> Sequence[Pass[Steps[Reorder]]]:
        return (partial(_simplify, movers=self._movers(before, after)),)

    def _movers(self, before: Answer, after: Answer) -> Movers:
        labels = self.context.decision.movable
        if before.selected != after.selected and {before.selected, after.selected} <= set(labels):
            return labels.index(after.selected), labels.index(before.selected)
        gains = [after.probabilities[label] - before.probabilities[label] for label in labels]
        return gains.index(max(gains)), gains.index(min(gains))

    def complexity(self, steps: Steps[Reorder]) -> Complexity:
        return _complexity(steps[0].order)

    def dump_steps(self, steps: Steps[Reorder]) -> list[dict[str, Any]]:
        return [{"order": list(step.order)} for step in steps]

    def cause(self, original: Input, steps: Steps[Reorder]) -> str:
        order = steps[0].order
        last = len(order) - 1
        match swaps_of(order):
            case [(0, 1)]:
                return "swapping the two options" if last == 1 else "swapping the first two options"
            case [(0, _)]:
                return "swapping the first option with a later one"
            case [(left, right)] if right == last:
                if left == last - 1:
                    return "swapping the last two options"
                return "swapping the last option with an earlier one"
            case [_]:
                return "swapping two options in the middle"
        return "reordering several options"


def _as_steps(order: Order) -> Steps[Reorder]:
    return (Reorder(order),)


def _simplify(
    steps: Steps[Reorder], movers: Movers | None = None
) -> Generator[Steps[Reorder], bool, None]:
    return _wrapped(_simpler_orders(steps[0].order, movers), _as_steps)


@lru_cache(maxsize=1024)
def _present(labels: tuple[str, ...], order: Order) -> Presentation:
    """The fixed options, which `order` leaves out, stay last."""
    return tuple((labels[at], labels[at]) for at in (*order, *range(len(order), len(labels))))


@lru_cache(maxsize=1024)
def _complexity(order: Order) -> Complexity:
    return Complexity({"swaps": len(swaps_of(order))}, tie_break=(_displacement(order), order))


class KeyOrderSettings(PropertySettings):
    """Reorders the keys of an object input, and of the objects inside it."""

    samples: Samples = 2


class ReorderKeys(Struct, frozen=True):
    path: KeyPath
    order: Order


class KeyOrder(Property[KeyOrderSettings, ReorderKeys]):
    name = "key_order"
    Settings = KeyOrderSettings
    Step = ReorderKeys

    def generate(self, case: Case, stream: Stream) -> Iterable[Steps[ReorderKeys]]:
        drawn = {
            path: _draw_orders(len(keys), self.settings.samples, stream)
            for path, keys in _objects(case.input)
            if len(keys) > 1
        }
        if not drawn:
            raise Skip("input has no object with two keys or more")
        for sample in range(self.settings.samples):
            yield tuple(
                ReorderKeys(path, orders[sample % len(orders)]) for path, orders in drawn.items()
            )

    def apply(self, original: Input, steps: Steps[ReorderKeys]) -> Transformed:
        return Transformed(steps, _reordered(original, {step.path: step.order for step in steps}))

    def passes(self) -> Sequence[Pass[Steps[ReorderKeys]]]:
        return (remove_steps, _simplify_orders)

    def complexity(self, steps: Steps[ReorderKeys]) -> Complexity:
        orders = [step.order for step in steps]
        swaps = sum(len(swaps_of(order)) for order in orders)
        return Complexity({"swaps": swaps}, tie_break=(sum(map(_displacement, orders)), orders))

    def dump_steps(self, steps: Steps[ReorderKeys]) -> list[dict[str, Any]]:
        return [{"path": list(step.path), "order": list(step.order)} for step in steps]

    def cause(self, original: Input, steps: Steps[ReorderKeys]) -> str:
        swaps = swaps_of(steps[0].order)
        if len(steps) > 1 or len(swaps) > 1:
            return "reordering several keys"
        keys = dict(_objects(original))[steps[0].path]
        first, second = sorted(keys[index] for index in swaps[0])
        return f'swapping the keys "{first}" and "{second}"'


def _objects(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, list[str]]]:
    if isinstance(value, dict):
        yield path, list(value)
        for key, child in value.items():
            yield from _objects(child, (*path, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _objects(child, (*path, index))


def _reordered(value: Any, orders: dict[KeyPath, Order], path: KeyPath = ()) -> Any:
    if isinstance(value, list):
        return [_reordered(child, orders, (*path, index)) for index, child in enumerate(value)]
    if not isinstance(value, dict):
        return value
    keys = list(value)
    shown = [keys[index] for index in orders[path]] if path in orders else keys
    return {key: _reordered(value[key], orders, (*path, key)) for key in shown}


def _simplify_orders(steps: Steps[ReorderKeys]) -> Generator[Steps[ReorderKeys], bool, None]:
    for index, step in enumerate(steps):
        yield from _wrapped(_simpler_orders(step.order), partial(_with_order, steps, index))


def _with_order(steps: Steps[ReorderKeys], index: int, order: Order) -> Steps[ReorderKeys]:
    return (*steps[:index], ReorderKeys(steps[index].path, order), *steps[index + 1 :])


def _draw_orders(size: int, count: int, stream: Stream) -> list[Order]:
    """Up to `count` distinct orders, none of them the original one."""
    if size <= _MOST_ITEMS_ENUMERATED:
        return stream.sample(_other_orders(size), count)
    identity = tuple(range(size))
    orders: list[Order] = []
    for _ in range(_MOST_SHUFFLES):
        order = tuple(stream.shuffle(identity))
        if order != identity and order not in orders:
            orders.append(order)
        if len(orders) == count:
            break
    return orders


@cache
def _other_orders(size: int) -> tuple[Order, ...]:
    return tuple(permutations(range(size)))[1:]


@lru_cache(maxsize=1024)
def swaps_of(order: Order) -> tuple[Swap, ...]:
    """The fewest swaps that give `order`. Each settles one position, from the left."""
    items = list(range(len(order)))
    position_of = items.copy()
    swaps = []
    for here, wanted in enumerate(order):
        if (there := position_of[wanted]) != here:
            swaps.append((here, there))
            items[there] = items[here]
            position_of[items[there]] = there
    return tuple(swaps)


def _displacement(order: Order) -> int:
    """How far the items moved. Squared, so that putting any two back in order lowers it."""
    return sum((position - item) ** 2 for position, item in enumerate(order))


def _simpler_orders(order: Order, movers: Movers | None = None) -> Generator[Order, bool, None]:
    """A pass that may stop at its first success, since the minimizer then runs it again."""
    swaps = swaps_of(order)
    if len(swaps) == 1:
        yield from _until_accepted(_swapped(order, [swap]) for swap in _narrower(*swaps[0]))
        return
    guesses = chain(_end_swaps(order), _mover_swaps(order, *movers) if movers else ())
    if not (yield from _until_accepted(_swapped(order, [swap]) for swap in guesses)):
        yield from _remove_swaps(order)
        yield from _until_accepted(_neighbours_restored(order))


def _wrapped(
    orders: Generator[Order, bool, None], wrap: Callable[[Order], T]
) -> Generator[T, bool, None]:
    """A pass over orders as a pass over the values that hold them."""
    try:
        order = next(orders)
        while True:
            order = orders.send((yield wrap(order)))
    except StopIteration:
        return


def _until_accepted(candidates: Iterable[Order]) -> Generator[Order, bool, bool]:
    for candidate in candidates:
        if (yield candidate):
            return True
    return False


def _swapped(order: Order, swaps: Iterable[Swap]) -> Order:
    """The original order of as many items as `order` has, with only these swaps made."""
    items = list(range(len(order)))
    for left, right in swaps:
        items[left], items[right] = items[right], items[left]
    return tuple(items)


_remove_swaps = removal_pass(swaps_of, _swapped, at_least=1)


def _end_swaps(order: Order) -> Iterator[Swap]:
    """Models mostly favour the first or last place, so one swap there often does it alone."""
    last = len(order) - 1
    if order[0] != 0:
        yield from ((0, 1), (0, order[0]))
    if order[last] != last:
        yield from ((last - 1, last), (order[last], last))


def _mover_swaps(order: Order, gainer: int, loser: int) -> Iterator[Swap]:
    """Each of the two goes to an end, to the other's place, or to where the order has put it."""
    last = len(order) - 1
    swaps = [(gainer, 0), (loser, last), (gainer, loser)]
    swaps += [(loser, order.index(loser)), (gainer, order.index(gainer))]
    swaps += [(gainer, last), (loser, 0)]
    return (swap for swap in swaps if swap[0] != swap[1])


def _narrower(left: int, right: int) -> list[Swap]:
    if right - left == 1:
        return []
    middle = (left + right) // 2
    return [
        (left, left + 1),
        (right - 1, right),
        (left, middle),
        (middle, right),
        (left, right - 1),
        (left + 1, right),
    ]


def _neighbours_restored(order: Order) -> Iterator[Order]:
    for index in range(len(order) - 1):
        if order[index] > order[index + 1]:
            yield (*order[:index], order[index + 1], order[index], *order[index + 2 :])
