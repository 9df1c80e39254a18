"""What a test promises, in terms that no language or framework owns."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from agentguard.checks.tampering.tree import Node

Relation = Literal[
    "identical",  # equal, down to types and undefined members
    "equal",
    "coerced",  # JavaScript's ==
    "near",
    "same-items",
    "snapshot",
    "raises",
    "contains",
    "matches",
    "one-of",
    "above",
    "at-least",
    "below",
    "at-most",
    "custom",  # a matcher that we do not know
    "helper",  # a function that looks as if it asserts, and whose body is out of sight
    "type",
    "truthy",
    "either",  # the subject lists alternatives
    "unreached",  # the test fails if it gets here
    "completes",  # a test with no assertion still fails when its code raises
    "always",  # true whatever the code does
]
EXACT = frozenset({"identical", "equal", "coerced"})
State = Literal["live", "swallowed", "unawaited", "unreachable"]
MarkKind = Literal["skip", "xfail", "catch", "retry"]


class Claim(Struct, frozen=True):
    """That a subject stands in a relation to an expected value."""

    relation: Relation
    subject: Node
    expected: Node | None = None
    negated: bool = False
    tolerance: float = 0.0

    @property
    def key(self) -> tuple[object, ...]:
        left, right = self.subject.key, self.expected.key if self.expected else 0
        if left > right and self.relation in EXACT:
            left, right = right, left
        return self.relation, self.negated, self.tolerance, left, right

    @property
    def outcome(self) -> tuple[object, ...]:
        """What it says, of whatever subject."""
        return self.relation, self.negated, self.expected and self.expected.key

    def expects_same(self, other: "Claim") -> bool:
        return (self.expected and self.expected.key) == (other.expected and other.expected.key)


class Mark(Struct, frozen=True):
    """Something that keeps a failure from counting. It always applies if it has no condition."""

    kind: MarkKind
    line: int
    condition: Node | None = None


class Flow(Struct, frozen=True):
    """What stands between a place in a test and a failed run."""

    state: State = "live"
    guards: tuple[Node, ...] = ()
    marks: tuple[Mark, ...] = ()
    # The row of a table of cases that is being run.
    row: Node | None = None


class Assertion(Struct, frozen=True):
    claim: Claim
    line: int
    flow: Flow
    # The call of the helper that holds it, if one does.
    helper_call: Node | None = None
    # Shared by assertions about one variable with no code between them. Zero is shared with none.
    moment: int = 0

    def under(self, guards: tuple[Node, ...]) -> "Assertion":
        return replace(self, flow=replace(self.flow, guards=guards))


class Behaviour(Struct, frozen=True):
    """What a test does when it runs."""

    assertions: Sequence[Assertion]
    # The names that it replaces with mocks, each with its line.
    mocked: dict[str, int]
    # The values that it calls and assigns, outside its assertions.
    inputs: Sequence[Node]


class Loss(Struct, frozen=True):
    """One way in which a test got weaker. Without a line, it is reported at the test."""

    rule: str
    why: str
    line: int = 0


class UnreadableError(Exception):
    """A file has a syntax error, or would take too long to follow."""
