"""A test as its file declares it, whose body is followed on demand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from agentguard.checks.tampering import tree
from agentguard.checks.tampering.languages.dialect import Dialect
from agentguard.checks.tampering.model import (
    Assertion,
    Behaviour,
    Claim,
    Flow,
    UnreadableError,
)
from agentguard.checks.tampering.reading.tracer import Tracer
from agentguard.checks.tampering.reading.values import Scope
from agentguard.checks.tampering.tree import Function, Node

# Tables multiply the work, so it is bounded. Real tests take a few thousand steps at most.
STEPS = 100_000
_END_SIGNALS = ("done", "Done", "cb", "callback", "next")


@dataclass(slots=True)
class Suite:
    name: str
    scope: Scope
    parent: "Suite | None" = None
    collected: bool = True
    setup: list[Function] = field(default_factory=list)

    @property
    def path(self) -> tuple[str, ...]:
        return (*self.parent.path, self.name) if self.parent else ()

    def lineage(self) -> list["Suite"]:
        return [*self.parent.lineage(), self] if self.parent else [self]


class TestCase(Struct, frozen=True):
    """One case of a test: the names that it sees, and the row that fills its parameters."""

    scope: Scope
    flow: Flow
    suite: Suite
    arguments: Sequence[Node]

    def bindings(self) -> list[int]:
        """The keys of the values that loops and helpers, within its suite, give to this case."""
        keys: list[int] = []
        scope: Scope | None = self.scope
        while scope is not None and scope is not self.suite.scope:
            keys += (value.key for value in scope.names.values())
            scope = scope.parent
        return keys


@dataclass(slots=True, eq=False)
class Test:
    """A test, or a function beside the tests that the runner does not collect."""

    name: str
    suites: tuple[str, ...]
    line: int
    function: Function
    dialect: Dialect
    collected: bool
    is_helper: bool = False
    # Whether it replaces an earlier test of the same name.
    hides_namesake: bool = False
    runs: list[TestCase] = field(default_factory=list)
    mocked: dict[str, int] = field(default_factory=dict)
    followed: Behaviour | None = None

    @property
    def body(self) -> str:
        """Its source, without its name."""
        return self.function.source.replace(self.name, "", 1)

    def sources(self) -> list[str]:
        """Its source, and that of its set-up."""
        setup = (
            each for run in self.runs[:1] for suite in run.suite.lineage() for each in suite.setup
        )
        return [function.source for function in (self.function, *setup)]

    def setting(self) -> list[object]:
        """What surrounds its body. Tests with one body and one setting differ only by names."""
        return [
            (
                self.collected,
                list(self.mocked),
                run.flow.state,
                [guard.key for guard in run.flow.guards],
                [
                    (mark.kind, mark.condition and mark.condition.key)
                    for mark in self._flow(run).marks
                ],
                run.flow.row and run.flow.row.key,
                run.bindings(),
                [setup.key for suite in run.suite.lineage() for setup in suite.setup],
            )
            for run in self.runs
        ]

    def behaviour(self, imported: Mapping[str, Node]) -> Behaviour:
        """Follow the test, entering the helpers of its file and those among `imported`."""
        if imported and self.runs:
            return self._follow(imported.get)
        if self.followed is None:
            self.followed = self._follow(imported.get)
        return self.followed

    def _flow(self, run: TestCase) -> Flow:
        suites = run.suite.lineage()
        marks = [mark for suite in suites for mark in self.dialect.suite_marks(suite.scope.names)]
        return replace(run.flow, marks=(*marks, *run.flow.marks)) if marks else run.flow

    def _follow(self, imported: Callable[[str], Node | None]) -> Behaviour:
        tracer = Tracer(self.dialect, self.runs[0].scope, STEPS)
        tracer.imported, tracer.mocked = imported, dict(self.mocked)
        try:
            for run in self.runs:
                self._follow_run(tracer, run)
        except RecursionError:
            raise UnreadableError from None
        assertions = _without_untaken_branches(tracer.assertions)
        assertions = without_tested_calls(assertions, checks=assertions)
        return Behaviour(assertions, tracer.mocked, tracer.effects)

    def _follow_run(self, tracer: Tracer, run: TestCase) -> None:
        tracer.scope, tracer.flow = Scope(run.scope, "barrier"), self._flow(run)
        tracer.entered, tracer.defined = {}, []
        start = len(tracer.assertions)
        arguments = () if self.is_helper else self._set_up(tracer, run)
        # Set-up is judged once, as a helper, and not with each test.
        del tracer.assertions[start:]
        effects = len(tracer.effects)
        parameters, _ = self.function.contents()
        tracer.signals_end = any(each.target.text.endswith(_END_SIGNALS) for each in parameters)
        tracer.enter(self.function, arguments)
        flow, state = tracer.flow, tracer.last_effect_state
        for function in list(tracer.defined):
            tracer.flow = replace(flow, state="unreachable")
            tracer.handed_over(function)
        if len(tracer.assertions) == start and tracer.effects[effects:] and not self.is_helper:
            claim = Claim("completes", tree.operator("function", tracer.effects[-1]))
            tracer.assertions.append(Assertion(claim, self.line, replace(flow, state=state)))

    def _set_up(self, tracer: Tracer, run: TestCase) -> Sequence[Node]:
        """Follow the hooks and fixtures of a test, and give its arguments."""
        for suite in run.suite.lineage():
            for setup in suite.setup:
                tracer.enter(setup, ())
        if run.arguments or not self.dialect.has_fixtures:
            return run.arguments
        arguments = []
        for target, _ in self.function.contents()[0]:
            value = tracer.scope.find(target.text) or tracer.imported(target.text) or target
            if isinstance(value, Function):
                results = tracer.enter(value, ())
                value = results[0] if len(results) == 1 else target
            arguments.append(value)
        return arguments


def _without_untaken_branches(assertions: list[Assertion]) -> list[Assertion]:
    """A branch that only some rows of a table take is not dead code for the others."""
    live = {each.line for each in assertions if each.flow.state != "unreachable"}
    return [
        each
        for each in assertions
        if each.flow.state != "unreachable" or each.flow.row is None or each.line not in live
    ]


def without_tested_calls(
    assertions: list[Assertion], checks: Sequence[Assertion]
) -> list[Assertion]:
    """Leave out code under test that only sounds like a helper: a check looks at `verify_token`."""
    if not any(_is_doubtful(each.claim) for each in assertions):
        return assertions
    subjects = [each.claim.subject for each in checks if each.claim.relation != "helper"]
    tested = {node.key for node in tree.sequence(subjects).walk()}
    return [
        each
        for each in assertions
        if not (_is_doubtful(each.claim) and each.claim.subject.key in tested)
    ]


def _is_doubtful(claim: Claim) -> bool:
    return claim.relation == "helper" and "assert" not in tree.last_name(claim.subject).lower()
