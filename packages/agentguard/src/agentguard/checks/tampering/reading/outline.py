"""Finds the tests of a file without reading their bodies."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from agentguard.checks.tampering import tree
from agentguard.checks.tampering.languages.dialect import Declaration, Dialect, Table
from agentguard.checks.tampering.model import Behaviour, Mark, UnreadableError
from agentguard.checks.tampering.reading.tests import STEPS, Suite, Test, TestCase
from agentguard.checks.tampering.reading.tracer import Tracer, catches_assertions, rows_of
from agentguard.checks.tampering.reading.values import Scope
from agentguard.checks.tampering.tree import Function, Node

_LARGEST_CACHED_TEXT = 20_000


class Outline(Struct, frozen=True):
    tests: Sequence[Test]
    # Each value that a name is given outside the tests.
    definitions: Mapping[str, Sequence[Node]]
    # The tests and suites that keep all others from running, with their lines.
    focused: Mapping[str, int]
    mocked: Mapping[str, int]


def read_outline(text: str, dialect: Dialect) -> Outline:
    """Raises UnreadableError. Short texts are remembered: a fuzzer sends the same ones again."""
    return (_remembered if len(text) <= _LARGEST_CACHED_TEXT else _read)(text, dialect)


def _read(text: str, dialect: Dialect) -> Outline:
    try:
        return _Outliner(dialect, STEPS + len(text)).read(dialect.parse(text))
    except RecursionError:
        raise UnreadableError from None


_remembered = lru_cache(maxsize=512)(_read)


class _Outliner(Tracer):
    """Follows the code that runs when the file is loaded."""

    def __init__(self, dialect: Dialect, steps: int) -> None:
        super().__init__(dialect, Scope(None, "barrier"), steps)
        self._suite = Suite("", self.scope)
        self._suites = [self._suite]
        self._tests: dict[object, Test] = {}
        self._by_path: dict[tuple[str, ...], Test] = {}
        self._by_suite: dict[tuple[str, ...], list[Test]] = {}
        self._focused: dict[str, int] = {}
        self._own_mocks: dict[str, int] = {}

    def read(self, module: Node) -> Outline:
        self.run(module)
        definitions: dict[str, list[Node]] = {}
        for suite in self._suites:
            for name, value in suite.scope.names.items():
                definitions.setdefault(name.lstrip("."), []).append(value)
        tests = [*self._tests.values(), *self._top_level()]
        return Outline(tests, definitions, self._focused, self.mocked)

    def _top_level(self) -> list[Test]:
        """Assertions outside any test, as in a plain script, count as one more test."""
        assertions = [each for each in self.assertions if each.claim.relation != "helper"]
        if not assertions:
            return []
        summary = [(each.claim.key, each.flow.state, len(each.flow.guards)) for each in assertions]
        line = assertions[0].line
        function = Function(repr(summary), line, lambda: ((), tree.NOTHING))
        behaviour = Behaviour(assertions, {}, ())
        return [Test("top level", (), line, function, self.dialect, True, followed=behaviour)]

    def run(self, statement: Node) -> None:
        declaration = self._declaration(statement)
        if declaration is not None:
            self.line = statement.line
            self._declare(declaration)
        elif statement.kind == "define":
            self._add_helper(statement.text, statement.parts[0])
        else:
            super().run(statement)
            if statement.kind in ("declare", "assign") and statement.parts[0].kind == "name":
                self._add_helper(statement.parts[0].text, statement.parts[1])
                self._share_with_methods(statement.parts[0].text)

    def _declaration(self, statement: Node) -> Declaration | None:
        if statement.kind == "do" and self._own_function(statement) is not None:
            return None
        # Mocks that a decorator makes belong to its test alone.
        mocked, self.mocked = self.mocked, {}
        declaration = self.dialect.declaration(statement, self.resolve)
        self._own_mocks, self.mocked = self.mocked, mocked
        if declaration is not None and statement.kind == "define":
            for decorator in statement.parts[1:]:
                if (function := self._own_function(decorator)) and _swallows(function):
                    marks = (*declaration.marks, Mark("catch", decorator.line))
                    return replace(declaration, marks=marks)
        return declaration

    def _own_function(self, statement: Node) -> Function | None:
        """The function of this file that a statement or a decorator calls."""
        value = statement.parts[0]
        return self.function_named(value.parts[0] if value.kind == "call" else value)

    def _share_with_methods(self, name: str) -> None:
        """Let a class's tests reach one of its members through `self`."""
        if self._suite.parent is not None and name in self.scope.names:
            self.scope.names["." + name] = self.scope.names[name]

    def _add_helper(self, name: str, function: Node) -> None:
        if isinstance(function, Function):
            self.scope.names[name] = function
            self._share_with_methods(name)
            self._add(Declaration("test", name, function, collected=False), (), is_helper=True)

    def _declare(self, declaration: Declaration) -> None:
        if declaration.role == "setup":
            if isinstance(declaration.body, Function):
                self._suite.setup.append(declaration.body)
            self._add_helper(declaration.name, declaration.body)
            return
        if declaration.role == "withdrawal":
            if test := self._by_path.get((*self._suite.path, declaration.name)):
                test.collected = False
            return
        if declaration.role == "suite" and declaration.replaceable:
            self._replace_suite((*self._suite.path, declaration.name))
        if declaration.focused:
            self._focused.setdefault(declaration.name, self.line)
        flow = self.flow
        self.flow = replace(flow, marks=(*flow.marks, *declaration.marks))
        self._for_each_case(declaration, declaration.tables, ())
        self.flow = flow

    def _for_each_case(
        self, declaration: Declaration, tables: Sequence[Table], arguments: Sequence[Node]
    ) -> None:
        self.step()
        if not tables:
            if declaration.role == "suite":
                self._open_suite(declaration, arguments)
            else:
                self._add(declaration, arguments)
            return
        target, table, flow = tables[0].target, tables[0].rows, self.flow
        rows = rows_of(table)
        if rows == []:
            flow = replace(flow, state="unreachable")
        for written in rows or [tree.operator("item", table)]:
            row, marks = self.dialect.row(written)
            case = row if flow.row is None else tree.sequence([flow.row, row])
            self.flow = replace(flow, row=case, marks=(*flow.marks, *marks))
            with self.nested("block"):
                if target is not None:
                    self.declare(target, row)
                else:
                    arguments = row.parts if row.kind == "list" else [row]
                self._for_each_case(declaration, tables[1:], arguments)

    def _open_suite(self, declaration: Declaration, arguments: Sequence[Node]) -> None:
        outer, body = self._suite, self.function_named(declaration.body) or declaration.body
        with self.nested("function"):
            collected = outer.collected and declaration.collected
            self._suite = Suite(declaration.name, self.scope, outer, collected)
            self._suites.append(self._suite)
            if isinstance(body, Function):
                parameters, body = body.contents()
                for parameter, argument in zip(parameters, arguments, strict=False):
                    self.declare(parameter.target, argument)
            self.run(body)
        self._suite = outer

    def _add(
        self, declaration: Declaration, arguments: Sequence[Node], is_helper: bool = False
    ) -> None:
        function = self.function_named(declaration.body)
        identity = (id(function or declaration.body), declaration.name, is_helper)
        function = function or _calling(declaration.body, self.line)
        test = self._tests.get(identity)
        if test is None:
            suites = self._suite.path
            collected = declaration.collected and self._suite.collected
            test = Test(
                declaration.name, suites, self.line, function, self.dialect, collected, is_helper
            )
            test.mocked = dict.fromkeys(self._own_mocks, self.line)
            self._tests[identity] = test
            if declaration.replaceable:
                self._replace_namesake(test)
        if not (is_helper and test.runs):
            test.runs.append(TestCase(self.scope, self.flow, self._suite, arguments))

    def _replace_suite(self, path: tuple[str, ...]) -> None:
        """A second class of one name takes the tests of the first with it."""
        if not self.flow.guards:
            for test in self._by_suite.pop(path, ()):
                test.collected = False

    def _replace_namesake(self, test: Test) -> None:
        path = (*test.suites, test.name)
        if (earlier := self._by_path.get(path)) is not None and not self.flow.guards:
            earlier.collected, test.hides_namesake = False, True
        self._by_path[path] = test
        self._by_suite.setdefault(test.suites, []).append(test)


def _swallows(function: Function) -> bool:
    """Whether a function, or one inside it, catches failed assertions and does not raise."""
    for node in function.contents()[1].walk():
        if isinstance(node, Function) and _swallows(node):
            return True
        if node.kind == "handler" and catches_assertions(node.parts[0]):
            return all(each.kind != "raise" for each in node.walk())
    return False


def _calling(value: Node, line: int) -> Function:
    """The function that a test stands for when its body is made by other code."""
    body = Node("do", "", (value,), line)
    return Function(repr(value), line, lambda: ((), body))
