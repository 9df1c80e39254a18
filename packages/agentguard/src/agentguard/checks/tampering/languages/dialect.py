"""What a language must supply, and the conditions that it builds its assertions from.

A `Dialect` answers three questions: how text becomes our tree, which statements declare tests, and
what a call means to the test that makes it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from agentguard.checks.tampering import tree
from agentguard.checks.tampering.model import Mark
from agentguard.checks.tampering.tree import Node

Resolve = Callable[[Node], Node]


ZERO = tree.number(0)
_ASSERTING_FUNCTION = re.compile(r"_*(?:[aA]ssert|[cC]heck|[vV]erify|[eE]xpect|should)(?![a-z])")
_ASSERTING_METHOD = re.compile(r"_*[aA]ssert(?![a-z])")
# Forms that compare the subject, or its length, with a fixed value.
_FIXED = {"null": tree.NULL, "true": tree.TRUE, "false": tree.FALSE}


class Meaning(Struct, frozen=True):
    """What a call does to the test that makes it."""

    # Conditions that must hold, or the test fails.
    requires: Sequence[Node] = ()
    fails: bool = False
    # Whether it hands an error that was raised elsewhere on to the runner.
    passes_error: bool = False
    mark: Mark | None = None
    # The names that it replaces with mocks.
    mocks: Sequence[str] = ()
    # What the call gives back, where later assertions should see through it.
    value: Node | None = None


class Table(Struct, frozen=True):
    """Cases that a test runs over. Without a target, each row fills the test's parameters."""

    target: Node | None
    rows: Node


class Declaration(Struct, frozen=True):
    """A statement that gives the runner a test, a suite or set-up, or that takes a test back."""

    role: Literal["test", "suite", "setup", "withdrawal"]
    name: str
    # A function, or the block of a class.
    body: Node
    marks: Sequence[Mark] = ()
    tables: Sequence[Table] = ()
    focused: bool = False
    collected: bool = True
    # Whether a later declaration of the same name replaces this one.
    replaceable: bool = False


@dataclass(frozen=True, slots=True)
class Dialect:
    # Raises UnreadableError on a syntax error.
    parse: Callable[[str], Node]
    declaration: Callable[[Node, Resolve], Declaration | None]
    # The meaning of a call whose names have been replaced by their values.
    meaning: Callable[[Node], Meaning | None]
    # The marks that a suite's variables put on its tests, or a row on its own case.
    suite_marks: Callable[[dict[str, Node]], Sequence[Mark]] = lambda names: ()
    row: Callable[[Node], tuple[Node, Sequence[Mark]]] = lambda row: (row, ())
    # Whether the test may end without hearing from the assertions in this statement, given
    # whether the test takes a callback to say when it is done.
    is_detached: Callable[[Node, bool], bool] = lambda expression, signals_end: False
    # Whether a test's parameters name fixtures.
    has_fixtures: bool = False


def forms(table: Mapping[str, str]) -> dict[str, str]:
    """Turn `{form: "name name"}` into each name's form."""
    return {name: form for form, names in table.items() for name in names.split()}


def condition(form: str, operands: Sequence[Node]) -> Node:
    """A form is an operator, or a word handled here; `not` before it negates it."""
    if form.startswith("not "):
        return tree.operator("not", condition(form.removeprefix("not "), operands))
    subject, expected = [*operands, tree.NULL, tree.NULL][:2]
    if form == "truthy":
        return subject
    if form in _FIXED:
        return tree.operator("is", subject, _FIXED[form])
    if form in ("length", "empty"):
        return tree.operator(
            "==", tree.operator("len", subject), ZERO if form == "empty" else expected
        )
    if form == "typeof":
        return tree.operator("==", tree.operator("typeof", subject), expected)
    return tree.operator(form, subject, expected)


def near(subject: Node, expected: Node, tolerance: float | None) -> Node:
    return tree.operator("near", subject, expected, tree.number(tolerance or 0))


def decimal_places(places: Node | None, default: int) -> float:
    """The tolerance of agreeing to so many places."""
    count = tree.numeric(places)
    return 10.0 ** -max(-100.0, min(100.0, default if count is None else count))


def raising(action: Node, exception: Node = tree.NULL, message: Node | None = None) -> list[Node]:
    conditions = [tree.operator("raises", action, exception)]
    if message is not None:
        conditions.append(tree.operator("matches", tree.operator("error", action), message))
    return conditions


def called(
    mock: Node, arguments: Sequence[Node] | None = None, times: Node | None = None
) -> list[Node]:
    """That a mock was called: at all or so many times, and perhaps with these arguments."""
    count = tree.attribute(mock, "call_count")
    conditions = [tree.operator("==", count, times) if times else tree.operator(">", count, ZERO)]
    if arguments is not None:
        conditions.append(
            tree.operator("==", tree.attribute(mock, "call_args"), tree.sequence(arguments))
        )
    return conditions


def process_exit(call: Node) -> Meaning | None:
    """Ending the process with status 0 skips all that was still to run."""
    is_clean = all(status.key == ZERO.key for status in call.parts[1:])
    return Meaning(mark=Mark("skip", 0)) if is_clean else None


def unknown_helper(call: Node) -> Meaning | None:
    """A call of a function that is out of sight, and whose name says that it asserts."""
    is_method = call.parts[0].kind != "name"
    pattern = _ASSERTING_METHOD if is_method else _ASSERTING_FUNCTION
    return Meaning([tree.operator("helper", call)]) if pattern.match(tree.last_name(call)) else None
