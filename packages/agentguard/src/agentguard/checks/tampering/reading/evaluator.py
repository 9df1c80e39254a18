"""Follows expressions: replaces names by their values, enters helpers, and notes assertions."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from agentguard.checks.tampering import tree
from agentguard.checks.tampering.languages.dialect import Dialect, Meaning
from agentguard.checks.tampering.model import Assertion, Flow, Mark, State, UnreadableError
from agentguard.checks.tampering.reading.claims import claims_of
from agentguard.checks.tampering.reading.values import Scope, fold, member
from agentguard.checks.tampering.tree import SCALARS, Function, Node, Parameter

# The guard of an exception handler.
CAUGHT = tree.name("<caught>")
_NO_EFFECT = tree.operator("function")
_RECEIVERS = frozenset({"self", "cls", "this"})
_MUTATORS = frozenset(
    {"append", "extend", "insert", "add", "update", "push", "unshift", "pop", "set", "setdefault"}
)
_TAKES_ANY_ARGUMENTS = re.compile(r"\*args|\.\.\.\w|\barguments\b")
_DEEPEST_HELPER = 8


class Evaluator:
    """Nothing is run: a value is a tree, and a call of unknown code stands for its own result."""

    def __init__(self, dialect: Dialect, scope: Scope, steps: int) -> None:
        self.dialect = dialect
        self.scope = scope
        self.flow = Flow()
        self.line = 0
        self.assertions: list[Assertion] = []
        self.effects: list[Node] = []
        self.last_effect_state: State = "live"
        self.mocked: dict[str, int] = {}
        # Looks up a name that the file does not define.
        self.imported: Callable[[str], Node | None] = lambda name: None
        self.doubt = 0
        self.callbacks = 0
        # How many statements that fail the test outright have been passed.
        self.failures = 0
        self.results: list[Node] = []
        self.defined: list[Function] = []
        self.moment = 1
        self.entered: dict[Function, Node] = {}
        self._active: list[Function] = []
        self._helper_call: Node | None = None
        self._last_variable = 0
        self._steps_left = steps

    def run(self, statement: Node) -> None:
        raise NotImplementedError

    def step(self) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise UnreadableError

    def resolve(self, node: Node) -> Node:
        kind = node.kind
        if kind in SCALARS:
            return node
        if kind == "call":
            return self._call(node)
        if kind in ("name", "attribute") and (value := self._named(node)) is not None:
            # Two variables that were made alike are still two things.
            self.moment += node.key != self._last_variable
            self._last_variable = node.key
            return self.handed_over(value) if isinstance(value, Function) else value
        if kind == "name":
            return node
        if isinstance(node, Function):
            return self.callback(node)
        if node.line:
            self.run(node)
            return tree.name("<statement>")
        return self._compound(node)

    def _compound(self, node: Node) -> Node:
        if node.kind == "operator" and node.text in ("await", "&"):
            return self._transparent(node)
        return fold(node.with_parts([self.resolve(part) for part in node.parts]))

    def _transparent(self, node: Node) -> Node:
        operand = node.parts[0]
        value = self.resolve(operand)
        if len(node.parts) > 1:
            return tree.operator(node.text, value, self.resolve(node.parts[1]))
        if node.text == "&" and operand.kind == "name":
            self.disturb(operand)
        return value

    def _named(self, node: Node) -> Node | None:
        """The value of a variable, or of a member of the test's own class."""
        if node.kind == "name":
            return self.scope.find(node.text) or self.imported(node.text)
        if node.kind == "attribute" and node.parts[0].text in _RECEIVERS:
            return self.scope.find("." + node.text)
        return None

    def function_named(self, callee: Node) -> Function | None:
        value = self._named(callee) or callee
        return value if isinstance(value, Function) else None

    def bind(self, target: Node, value: Node, store: Callable[[str, Node], None]) -> None:
        """Give a value to a name, or its elements to the names of a pattern."""
        self.moment += 1
        if target.kind == "name":
            store(target.text, value)
        elif target.kind == "list":
            for position, part in enumerate(target.parts):
                self.bind(part, fold(Node("index", "", (value, tree.number(position)))), store)
        elif target.kind == "map":
            for key, part in (part.parts for part in target.parts if part.kind == "pair"):
                self.bind(part, member(value, key) or tree.attribute(value, key.text), store)
        elif target.kind == "attribute" and target.parts[0].text in _RECEIVERS:
            self.scope.assign("." + target.text, value, self.doubt)
        elif target.kind in ("attribute", "index"):
            self.disturb(target.parts[0])
            self.mocked.setdefault(target.text, self.line)

    def declare(self, target: Node, value: Node) -> None:
        self.bind(target, value, self.scope.names.__setitem__)

    def disturb(self, target: Node) -> None:
        """Stop trusting the literal that a name was given, since something has changed it."""
        while target.kind in ("attribute", "index") and self._named(target) is None:
            target = target.parts[0]
        name = "." + target.text if target.kind == "attribute" else target.text
        value = self.scope.find(name) if target.kind in ("name", "attribute") else None
        if value is not None and (value.kind in SCALARS or value.kind in ("list", "map")):
            self.scope.assign(name, tree.operator("changed", value), 0)

    def _call(self, node: Node) -> Node:
        written, *given = node.parts
        if (function := self.function_named(written)) is not None:
            return self._helper(function, written, given)
        start = len(self.assertions)
        callee = self.resolve(written)
        received, failures = len(self.assertions), self.failures
        arguments = [self.resolve(argument) for argument in given]
        if written.kind == "attribute" and written.text in _MUTATORS:
            self.disturb(written.parts[0])
        is_catch = callee.text == "catch" and node.parts[-1].kind == "function"
        if is_catch and self.failures == failures:
            self.weaken(start, "swallowed", received)
        return self.perform(node.with_parts([callee, *arguments]))

    def perform(self, call: Node) -> Node:
        meaning = self.dialect.meaning(call)
        if meaning is None:
            value = fold(call)
            self.effects.append(value)
            self.last_effect_state = self.flow.state
            self.moment += tree.last_name(call) != "expect"
            return value
        self.obey(meaning)
        return meaning.value or call

    def obey(self, meaning: Meaning) -> None:
        for condition in meaning.requires:
            self.require(condition)
        if meaning.fails:
            self.fail()
        self.failures += meaning.passes_error
        if meaning.mark is not None and self.flow.state != "unreachable":
            self._mark(meaning.mark)
        for name in meaning.mocks:
            self.mocked.setdefault(name, self.line)

    def _mark(self, mark: Mark) -> None:
        conditions = [*self.flow.guards, *filter(None, [mark.condition])]
        condition = tree.sequence(conditions) if conditions else None
        # One statement in a loop is one mark, however many rows reach it.
        others = [known for known in self.flow.marks if known.line != self.line]
        self.flow = replace(self.flow, marks=(*others, Mark(mark.kind, self.line, condition)))

    def require(self, condition: Node, flow: Flow | None = None) -> None:
        self.assertions += (
            Assertion(claim, self.line, flow or self.flow, self._helper_call, self.moment)
            for claim in claims_of(condition)
        )

    def fail(self) -> None:
        """A failure under a condition is an assertion of the opposite."""
        self.failures += 1
        *outer, condition = self.flow.guards or [tree.TRUE]
        if condition is not CAUGHT:
            self.require(tree.negation(condition), replace(self.flow, guards=tuple(outer)))

    def weaken(self, start: int, state: State, end: int | None = None) -> None:
        """Note that a run of the assertions already met cannot fail the test."""
        self.assertions[start:end] = [
            replace(assertion, flow=replace(assertion.flow, state=state))
            if assertion.flow.state == "live"
            else assertion
            for assertion in self.assertions[start:end]
        ]

    def _helper(self, function: Function, callee: Node, given: Sequence[Node]) -> Node:
        is_followed = not _TAKES_ANY_ARGUMENTS.search(function.source)
        arguments = [
            # The helper decides whether, and under what, a function that it is given runs.
            self.define(argument)
            if isinstance(argument, Function) and is_followed
            else self.resolve(argument)
            for argument in given
        ]
        call = tree.call(callee, *arguments)
        outer_call = self._helper_call
        self._helper_call = outer_call or call
        results = self.enter(function, arguments)
        self._helper_call = outer_call
        # A bare `return` may give back a named result.
        if len(results) == 1 and results[0] is not tree.NULL:
            return results[0]
        self.effects.append(call)
        return call

    def define(self, function: Function) -> Function:
        """Note a function that has not run yet, and may never."""
        self.defined.append(function)
        self.entered.pop(function, None)
        return function

    def handed_over(self, function: Function) -> Node:
        """Follow a named function the first time that it is passed to other code."""
        return self.entered.get(function) or self.callback(function)

    def callback(self, function: Function) -> Node:
        """Follow a function that other code calls. It stands for the last thing that it does."""
        flow, start = self.flow, len(self.effects)
        self.doubt += 1
        self.callbacks += 1
        results = self.enter(function, ())
        self.doubt -= 1
        self.callbacks -= 1
        self.moment += 1
        self.flow = flow
        returned = [value for value in results if value is not tree.NULL]
        last = returned[-1:] or self.effects[start:][-1:]
        self.entered[function] = tree.operator("function", *last)
        return self.entered[function]

    def enter(self, function: Function, arguments: Sequence[Node]) -> list[Node]:
        """Follow a function's body, and give the values that it may return."""
        if function in self._active or len(self._active) > _DEEPEST_HELPER + self.callbacks:
            return []
        self.entered.setdefault(function, _NO_EFFECT)
        parameters, body = function.contents()
        scope, flow, line, outer_results = self.scope, self.flow, self.line, self.results
        self.scope, self.results = Scope(scope, "function", self.doubt), []
        if parameters:
            self._pass_arguments(tree.call(function, *arguments), parameters)
        self._active.append(function)
        self.run(body)
        self._active.pop()
        results = self.results
        self.scope, self.line, self.results = scope, line, outer_results
        self.restore(flow)
        return results

    def _pass_arguments(self, call: Node, parameters: Sequence[Parameter]) -> None:
        values = iter(tree.positional(call))
        for target, default in parameters:
            value = next(values, None) or tree.entry(call, target.text)
            if value is None and default is not None:
                value = self.resolve(default)
            self.declare(target, value or (target if target.kind == "name" else tree.IGNORED))

    def restore(self, flow: Flow) -> None:
        """Go back to an earlier flow. Marks stay: a skip holds for the rest of the test."""
        marks = self.flow.marks
        self.flow = flow if marks is flow.marks else replace(flow, marks=marks)
