"""Follows statements, to learn which assertions run, on what, and whether they can fail."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from agentguard.checks.tampering import tree
from agentguard.checks.tampering.languages.dialect import Dialect
from agentguard.checks.tampering.model import Flow
from agentguard.checks.tampering.reading.evaluator import CAUGHT, Evaluator
from agentguard.checks.tampering.reading.values import Extent, Scope, truth
from agentguard.checks.tampering.tree import Function, Node

# Exception types that include a failed assertion. A handler with no type is given null.
_CATCH_ALL = frozenset({"null", "AssertionError", "Exception", "BaseException", "failureException"})


def rows_of(table: Node, with_keys: bool = False) -> list[Node] | None:
    """The rows of a table that is written out, or None for any other iterable."""
    if table.kind == "list":
        if with_keys:
            return [tree.sequence([tree.number(at), row]) for at, row in enumerate(table.parts)]
        return list(table.parts)
    if table.kind == "map":
        return [tree.sequence(row.parts) if with_keys else row for row in table.parts]
    bounded = table.is_operator("while") or tree.last_name(table) == "range"
    is_empty = bounded and len(table.parts) <= 2 and table.parts and truth(table.parts[-1]) is False
    return [] if is_empty or table.key == tree.NULL.key else None


def catches_assertions(exception: Node) -> bool:
    return any(node.text in _CATCH_ALL for node in exception.walk())


def _as_branch(expression: Node) -> Node:
    """`a && b`, `a || b` or `a ? b : c`, run for its effect, as an `if` statement."""
    condition, *sides = expression.parts
    then, otherwise = [*(Node("do", "", (side,)) for side in sides), tree.NOTHING][:2]
    if expression.text == "or":
        condition = tree.negation(condition)
    return Node("if", "", (condition, then, otherwise))


class Tracer(Evaluator):
    def __init__(self, dialect: Dialect, scope: Scope, steps: int) -> None:
        super().__init__(dialect, scope, steps)
        # Whether the test is given a callback to say when it is done.
        self.signals_end = False
        self._last_exit = ""

    def run(self, statement: Node) -> None:
        self.step()
        self.line = statement.line or self.line
        rule = _RULES.get(statement.kind)
        if rule is None:
            self.resolve(Node(statement.kind, statement.text, statement.parts))
        else:
            rule(self, statement)

    @contextmanager
    def nested(self, extent: Extent) -> Iterator[None]:
        outer = self.scope
        self.scope = Scope(outer, extent, self.doubt)
        yield
        self.scope = outer

    def run_unreachable(self, statement: Node) -> None:
        flow, failures, last_exit = self.flow, self.failures, self._last_exit
        self.flow = replace(flow, state="unreachable")
        with self.nested("barrier"):
            self.run(statement)
        self.flow, self.failures, self._last_exit = flow, failures, last_exit

    def _block(self, statement: Node) -> None:
        for part in statement.parts:
            if part.kind == "define" and part.text not in self.scope.names:
                self.scope.names[part.text] = part.parts[0]
        for part in statement.parts:
            self.run(part)

    def _do(self, statement: Node) -> None:
        expression, start = statement.parts[0], len(self.assertions)
        if expression.kind == "operator" and expression.text in ("and", "or", "choice"):
            self._if(_as_branch(expression))
            return
        value = self.resolve(expression)
        # Some assertions are properties, as in `expect(x).to.be.true`.
        if expression.kind == "attribute" and (meaning := self.dialect.meaning(value)):
            self.obey(meaning)
        asserted = len(self.assertions) > start
        if asserted and self.dialect.is_detached(expression, self.signals_end):
            self.weaken(start, "unawaited")

    def _assert(self, statement: Node) -> None:
        effects = len(self.effects)
        self.require(self.resolve(statement.parts[0]))
        del self.effects[effects:]

    def _assignment(self, statement: Node) -> None:
        target, value = statement.parts
        if isinstance(value, Function) and target.kind == "name":
            self.define(value)
        else:
            value = self.resolve(value)
        if statement.kind == "declare":
            self.declare(target, value)
        else:
            local = statement.text == "local"
            self.bind(target, value, partial(self.scope.assign, doubt=self.doubt, local=local))

    def _define(self, statement: Node) -> None:
        function, *decorators = statement.parts
        assert isinstance(function, Function)
        self.scope.names[statement.text] = self.define(function)
        if decorators:
            # A decorator may register the function, or turn it into something else.
            self.callback(function)
            self.scope.names[statement.text] = tree.name(statement.text)

    def _class(self, statement: Node) -> None:
        with self.nested("function"):
            for part in statement.parts[0].parts:
                if part.kind == "define" and isinstance(part.parts[0], Function):
                    self.callback(part.parts[0])

    def _exit(self, statement: Node) -> None:
        value = self.resolve(statement.parts[0])
        if self.flow.state != "unreachable" and statement.text in ("return", "yield"):
            self.results.append(value)
        if statement.text != "yield":
            self._leave(statement.text)

    def _leave(self, how: str) -> None:
        if self.flow.state != "unreachable":
            self._last_exit = how
            self.flow = replace(self.flow, state="unreachable")

    def _raise(self, statement: Node) -> None:
        exception = self.resolve(statement.parts[0])
        if tree.last_name(exception) == "SkipTest":
            if exception.kind != "call":
                self.perform(tree.call(exception))
            return
        guards = self.flow.guards
        passes_on = bool(guards) and guards[-1].key == exception.key
        is_check = bool(guards) and not self.callbacks and not passes_on
        if is_check or tree.last_name(exception) == "AssertionError":
            self.fail()
        else:
            self.failures += 1
            if not guards:
                self.effects.append(tree.operator("raise", exception))
        self._leave("raise")

    def _if(self, statement: Node) -> None:
        condition, then, otherwise = statement.parts
        effects = len(self.effects)
        condition = self.resolve(condition)
        del self.effects[effects:]
        known = truth(condition)
        if known is not None:
            self.run_unreachable(otherwise if known else then)
            self.run(then if known else otherwise)
            return
        opposite = tree.negation(condition)
        start = len(self.assertions)
        then_failed, then_left = self._branch(then, condition)
        middle = len(self.assertions)
        # What follows a failure is not under a condition: the test has failed if it is not run.
        only_fails = otherwise.kind == "block" and len(otherwise.parts) == 1
        guard = None if then_failed and not only_fails else opposite
        else_failed, else_left = self._branch(otherwise, guard)
        self._lift_shared(start, middle)
        if then_left and else_left:
            self._leave("return")
        elif then_left and not then_failed:
            self._guard(opposite)
        elif else_left and not else_failed:
            self._guard(condition)

    def _lift_shared(self, start: int, middle: int) -> None:
        """What both branches of an `if` expect does not depend on its condition."""
        branches = self.assertions[start:middle], self.assertions[middle:]
        then, otherwise = ({each.claim.outcome for each in branch} for branch in branches)
        depth = len(self.flow.guards)
        for at, assertion in enumerate(self.assertions[start:] if then & otherwise else (), start):
            if assertion.claim.outcome in then and assertion.claim.outcome in otherwise:
                guards = assertion.flow.guards
                self.assertions[at] = assertion.under((*guards[:depth], *guards[depth + 1 :]))

    def _guard(self, condition: Node) -> None:
        self.flow = replace(self.flow, guards=(*self.flow.guards, condition))

    def _branch(self, body: Node, guard: Node | None) -> tuple[bool, bool]:
        """Follow code that may not run. Says whether it can fail the test, and if it leaves."""
        if body is tree.NOTHING:
            return False, False
        flow, failures = self.flow, self.failures
        if guard is not None:
            self._guard(guard)
        self.doubt += 1
        with self.nested("block"):
            self.run(body)
        self.doubt -= 1
        left = self.flow.state == "unreachable" and flow.state != "unreachable"
        self.restore(flow)
        return self.failures > failures, left

    def _loop(self, statement: Node) -> None:
        target, iterable, body = statement.parts
        table = self.resolve(iterable)
        with_keys = statement.text == "pairs"
        rows = rows_of(table, with_keys)
        if rows:
            self._unroll(statement, rows)
            return
        item = tree.operator("item", table)
        with self.nested("block"):
            self.declare(
                target, tree.sequence([tree.operator("key", table), item]) if with_keys else item
            )
            if rows is None:
                self._branch(body, None)
            else:
                self.run_unreachable(body)

    def _unroll(self, loop: Node, rows: Sequence[Node]) -> None:
        target, _, body = loop.parts
        outer = start = self.flow
        for row in rows:
            case = row.parts[-1] if loop.text == "pairs" and row.parts else row
            self.flow = replace(start, row=case)
            with self.nested("block"):
                self.declare(target, row)
                self.run(body)
            stopped = self.flow.state == "unreachable" and self._last_exit != "continue"
            if stopped and loop.text != "callback":
                start = replace(start, state="unreachable")
            start = replace(start, marks=self.flow.marks)
        self.flow = replace(outer, marks=start.marks)

    def _try(self, statement: Node) -> None:
        body, success, cleanup, *handlers = statement.parts
        start, effects, flow = len(self.assertions), len(self.effects), self.flow
        self.run(body)
        end = len(self.assertions)
        action = tree.operator("function", *self.effects[effects:][-1:])
        self.run(success)
        must_raise = bool(handlers) and self._takes_failure(start, flow)
        after = flow if must_raise else self.flow
        self.restore(flow)
        for handler in handlers:
            exception = self.resolve(handler.parts[0])
            if must_raise:
                self.require(tree.operator("raises", action, exception))
            with self.nested("block"):
                self.declare(handler.parts[1], tree.operator("error", action))
                failed, _ = self._branch(handler.parts[2], None if must_raise else CAUGHT)
            if not (failed or must_raise):
                self._swallow(start, end, exception)
        self.run(cleanup)
        if self.flow.state == "unreachable" and any(part.kind == "exit" for part in cleanup.parts):
            self.weaken(start, "swallowed", end)
        self.restore(after)

    def _takes_failure(self, start: int, flow: Flow) -> bool:
        """Whether a `try` ends in a failure, which then says that its code must raise."""
        if len(self.assertions) == start:
            return False
        last = self.assertions[-1]
        if last.claim.relation != "unreached" or last.flow.guards != flow.guards:
            return False
        self.assertions.pop()
        return True

    def _swallow(self, start: int, end: int, exception: Node) -> None:
        if catches_assertions(exception):
            self.weaken(start, "swallowed", end)
            return
        # Any other exception that is caught passes over the assertions that come after it.
        caught = self.assertions[start:end]
        self.assertions[start:end] = [each.under((CAUGHT, *each.flow.guards)) for each in caught]

    def _with(self, statement: Node) -> None:
        manager, target, body = statement.parts
        effects = len(self.effects)
        manager = self.resolve(manager)
        del self.effects[effects:]
        expects = manager.is_operator("expecting")
        if not expects:
            self.bind(target, manager, partial(self.scope.assign, doubt=self.doubt, local=True))
        start, flow, self._last_exit = len(self.assertions), self.flow, ""
        self.run(body)
        if self._last_exit == "raise":
            # Any context manager may take the exception.
            self.flow = replace(self.flow, state=flow.state)
        is_warning = expects and "Warning" in tree.last_name(manager.parts[0])
        if (expects and not is_warning) or tree.last_name(manager) == "suppress":
            self.restore(flow)
            caught = manager.parts[0] if expects else manager
            self._swallow(start, len(self.assertions), caught)
        if expects:
            self.line = statement.line
            action = tree.operator("function", *self.effects[effects:][-1:])
            error = tree.operator("error", action)
            self.require(tree.operator("raises", action, manager.parts[0]))
            for pattern in manager.parts[1:]:
                self.require(tree.operator("matches", error, pattern))
            self.bind(target, error, partial(self.scope.assign, doubt=self.doubt, local=True))


_RULES: dict[str, Callable[[Tracer, Node], None]] = {
    "block": Tracer._block,
    "do": Tracer._do,
    "assert": Tracer._assert,
    "declare": Tracer._assignment,
    "assign": Tracer._assignment,
    "define": Tracer._define,
    "class": Tracer._class,
    "exit": Tracer._exit,
    "raise": Tracer._raise,
    "if": Tracer._if,
    "loop": Tracer._loop,
    "try": Tracer._try,
    "with": Tracer._with,
}
