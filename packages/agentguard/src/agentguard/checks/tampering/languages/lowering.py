"""The part of turning a tree-sitter tree into our own that all languages share."""

import re
from collections.abc import Callable, Sequence
from functools import cache, wraps
from importlib import import_module
from itertools import filterfalse
from operator import attrgetter
from typing import Any, ClassVar

import tree_sitter

from agentguard.checks.tampering import tree
from agentguard.checks.tampering.model import UnreadableError
from agentguard.checks.tampering.tree import Function, Kind, Node, Parameter

Syntax = tree_sitter.Node
Rule = Callable[[Any, Syntax], Node]

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": "", "\\": "\\", "'": "'", '"': '"', "`": "`"}
# Functions and statements carry line numbers, and Go's literals depend on the file's types.
_DEPENDS_ON_PLACE = re.compile(rb"[{=]|lambda|yield|forEach|\+\+|--")
_IS_COMMENT = attrgetter("is_extra")
_LONGEST_REMEMBERED = 200
_MOST_REMEMBERED = 4_096
_SPELLINGS = {"&&": "and", "||": "or", "!": "not", "===": "is"}
_NEGATIONS = {"!=": "==", "!==": "is", "is not": "is", "not in": "in"}


@cache
def _parser(module: str, function: str) -> tree_sitter.Parser:
    """Threads may share it: parsing bytes never gives up the interpreter's lock."""
    return tree_sitter.Parser(tree_sitter.Language(getattr(import_module(module), function)()))


def unescape(text: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, match[0])

    return _ESCAPE.sub(replacement, text) if "\\" in text else text


def operation(spelling: str, *operands: Node) -> Node:
    if spelling in _NEGATIONS:
        return tree.operator("not", tree.operator(_NEGATIONS[spelling], *operands))
    return tree.operator(_SPELLINGS.get(spelling, spelling), *operands)


def joined(pieces: Sequence[Node]) -> Node:
    """The pieces of a string with interpolations, as a sum."""
    total = pieces[0] if pieces else tree.string("")
    for piece in pieces[1:]:
        total = tree.operator("+", total, piece)
    return total


def lowers(*types: str) -> Callable[[Rule], Rule]:
    """Mark a method as the rule for these types of tree-sitter node."""

    def mark(rule: Rule) -> Rule:
        rule.__dict__["types"] = types
        return rule

    return mark


def remembered(rule: Rule) -> Rule:
    """Reuse the tree of a short expression: tests repeat them, and so do both sides of a change."""
    known: dict[bytes, Node] = {}

    @wraps(rule)
    def lower(lowering: "Lowering", syntax: Syntax) -> Node:
        source = lowering.source[syntax.start_byte : syntax.end_byte]
        node = known.get(source)
        if node is None:
            node = rule(lowering, syntax)
            if len(source) < _LONGEST_REMEMBERED and not _DEPENDS_ON_PLACE.search(source):
                if len(known) >= _MOST_REMEMBERED:
                    known.clear()
                known[source] = node
        return node

    return lower


class Lowering:
    """Reads one file. A type of node that has no rule keeps its name and its children."""

    _rules: ClassVar[dict[str, Rule]]

    def __init_subclass__(cls) -> None:
        methods = [*vars(Lowering).values(), *vars(cls).values()]
        cls._rules = {type_: rule for rule in methods for type_ in getattr(rule, "types", ())}

    def __init__(self, text: str) -> None:
        self.source = text.removeprefix("\ufeff").replace("\r\n", "\n").encode(errors="replace")

    def file(self, module: str, function: str = "language") -> Node:
        root = _parser(module, function).parse(self.source).root_node
        if root.has_error:
            raise UnreadableError
        return self.block(root)

    def lower(self, syntax: Syntax | None) -> Node:
        if syntax is None:
            return tree.NULL
        rule = self._rules.get(syntax.type)
        if rule is not None:
            return rule(self, syntax)
        children = self.lower_children(syntax)
        return Node("operator", syntax.type if children else self.text(syntax), children)

    def text(self, syntax: Syntax | None) -> str:
        if syntax is None:
            return ""
        return self.source[syntax.start_byte : syntax.end_byte].decode("utf-8", "replace")

    def between(self, start: int, end: int) -> str:
        return self.source[start:end].decode("utf-8", "replace")

    def children(self, syntax: Syntax | None) -> list[Syntax]:
        """The named children, without comments."""
        return list(filterfalse(_IS_COMMENT, syntax.named_children)) if syntax else []

    def lower_children(self, syntax: Syntax | None) -> list[Node]:
        if syntax is None:
            return []
        return list(map(self.lower, filterfalse(_IS_COMMENT, syntax.named_children)))

    def field(self, syntax: Syntax, field: str) -> Node:
        return self.lower(syntax.child_by_field_name(field))

    def field_text(self, syntax: Syntax, field: str) -> str:
        return self.text(syntax.child_by_field_name(field))

    def field_block(self, syntax: Syntax, field: str) -> Node:
        child = syntax.child_by_field_name(field)
        return self.lower(child) if child else tree.NOTHING

    def statement(self, kind: Kind, syntax: Syntax, *parts: Node, text: str = "") -> Node:
        return Node(kind, text, parts, syntax.start_point[0] + 1)

    def function(self, syntax: Syntax) -> Function:
        def read() -> tuple[Sequence[Parameter], Node]:
            return self.parameters(syntax), self.function_body(syntax)

        return Function(self.text(syntax), syntax.start_point[0] + 1, read)

    def parameters(self, function: Syntax) -> Sequence[Parameter]:
        raise NotImplementedError

    def function_body(self, function: Syntax) -> Node:
        return self.field_block(function, "body")

    def branches(self, cases: Sequence[tuple[Node | None, Node]]) -> Node:
        """Cases, each with its condition or none for the default, as nested `if` statements."""
        rest = next((body for condition, body in cases if condition is None), tree.NOTHING)
        for condition, body in reversed(cases):
            if condition is not None:
                rest = Node("if", "", (condition, body, rest), body.line)
        return rest

    def conditional_loop(self, syntax: Syntax, condition: Node, body: Node) -> Node:
        """A loop that runs while a condition holds; `i < len(rows)` goes over the rows."""
        if condition.is_operator("<") and condition.parts[0].kind == "name":
            counter, limit = condition.parts
            if limit.is_operator("len") or (
                limit.kind == "call" and tree.last_name(limit) == "len"
            ):
                target = tree.sequence([counter, tree.IGNORED])
                return self.statement("loop", syntax, target, limit.parts[-1], body, text="pairs")
            return self.statement(
                "loop", syntax, counter, tree.call(tree.name("range"), limit), body
            )
        return self.statement("loop", syntax, tree.IGNORED, tree.operator("while", condition), body)

    @lowers("block", "statement_block", "statement_list")
    def block(self, syntax: Syntax) -> Node:
        return Node("block", "", self.lower_children(syntax), syntax.start_point[0] + 1)

    @lowers("expression_statement")
    def _expression_statement(self, syntax: Syntax) -> Node:
        first, *others = self.lower_children(syntax)
        is_statement = first.line and first.kind != "function" and not others
        return first if is_statement else self.statement("do", syntax, first)

    @lowers("identifier", "this")
    @remembered
    def _name(self, syntax: Syntax) -> Node:
        return tree.name(self.text(syntax))

    @lowers("true", "false")
    def _boolean(self, syntax: Syntax) -> Node:
        return tree.boolean(syntax.type == "true")

    @lowers("none", "null", "undefined", "nil")
    def _null(self, syntax: Syntax) -> Node:
        return tree.NULL

    @lowers("integer", "float", "number", "int_literal", "float_literal")
    @remembered
    def _number(self, syntax: Syntax) -> Node:
        text = self.text(syntax)
        try:
            is_whole = text.isdigit() or text[:2].lower() in ("0x", "0o", "0b")
            return tree.number(int(text, 0) if is_whole else float(text))
        except ValueError:
            return tree.string(text)

    @lowers("parenthesized_expression", "else_clause", "finally_clause")
    def _wrapper(self, syntax: Syntax) -> Node:
        return self.lower(self.children(syntax)[-1])

    @lowers("binary_expression", "binary_operator", "boolean_operator")
    def binary(self, syntax: Syntax) -> Node:
        spelling = self.field_text(syntax, "operator")
        return operation(spelling, self.field(syntax, "left"), self.field(syntax, "right"))

    @lowers("unary_expression", "unary_operator", "not_operator")
    def _unary(self, syntax: Syntax) -> Node:
        return operation(self.text(syntax.child(0)), self.lower(self.children(syntax)[-1]))

    @lowers("await", "await_expression")
    def _await(self, syntax: Syntax) -> Node:
        return tree.operator("await", *self.lower_children(syntax)[:1] or [tree.NULL])

    @lowers("list", "tuple", "array", "array_pattern", "pattern_list", "tuple_pattern")
    def sequence(self, syntax: Syntax) -> Node:
        return tree.sequence(self.lower_children(syntax))

    @lowers("return_statement")
    def _return(self, syntax: Syntax) -> Node:
        values = self.lower_children(syntax)
        return self.statement("exit", syntax, values[0] if values else tree.NULL, text="return")

    @lowers("break_statement", "continue_statement")
    def _jump(self, syntax: Syntax) -> Node:
        return self.statement("exit", syntax, tree.NULL, text=syntax.type.partition("_")[0])

    @lowers("raise_statement", "throw_statement")
    def _raise(self, syntax: Syntax) -> Node:
        return self.statement("raise", syntax, *self.lower_children(syntax)[:1] or [tree.NULL])

    @lowers("while_statement")
    def _while(self, syntax: Syntax) -> Node:
        condition = self.field(syntax, "condition")
        return self.conditional_loop(syntax, condition, self.field_block(syntax, "body"))

    @lowers("augmented_assignment", "augmented_assignment_expression")
    def update(self, syntax: Syntax) -> Node:
        target = self.field(syntax, "left")
        spelling = self.field_text(syntax, "operator").removesuffix("=")
        value = operation(spelling, target, self.field(syntax, "right"))
        return self.statement("assign", syntax, target, value)

    @lowers("update_expression", "inc_statement", "dec_statement")
    def _count(self, syntax: Syntax) -> Node:
        target = self.lower(self.children(syntax)[0])
        return self.statement("assign", syntax, target, tree.operator("counted", target))
