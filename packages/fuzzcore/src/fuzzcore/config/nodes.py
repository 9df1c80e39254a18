"""Reads YAML 1.2 or JSON into a tree that remembers lines and how each scalar was spelt."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from fuzzcore.errors import UserError

MAX_DEPTH = 64
# Counted with aliases expanded, since a few lines of them can stand for billions of values.
MAX_VALUES = 1_000_000

_CONSTANTS: dict[str, object] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_PLAIN_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_YAML_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_YAML_TAG + name for name in ("int", "float", "bool", "null", "map", "seq")}
_TEXT_TAGS = {"!", _YAML_TAG + "str"}


@dataclass(slots=True)
class Node:
    value: "dict[str, Node] | list[Node] | object"
    line: int
    source: str = ""
    size: int = 1
    depth: int = 0
    # Whether it is unquoted text that YAML joined from several lines.
    is_folded: bool = False

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    def child(self, key: str | int) -> "Node | None":
        if isinstance(self.value, dict) and isinstance(key, str):
            return self.value.get(key)
        if isinstance(self.value, list) and isinstance(key, int) and key < len(self.value):
            node: Node = self.value[key]
            return node
        return None


_Loader: Any = yaml.BaseLoader


class _LenientLoader(_Loader):  # type: ignore[misc]
    """Allows what YAML 1.2 does and PyYAML does not: `{a: Why?}`, and a tab after a colon."""

    _in_plain_text = False

    def peek(self, index: int = 0) -> str:
        character: str = super().peek(index)
        if character == "?" and (self._in_plain_text or not super().peek(index + 1).isspace()):
            return "¿"  # Any character that is no syntax. The text is taken from the source.
        return character

    def scan_plain(self) -> Any:
        self._in_plain_text = True
        token = super().scan_plain()
        self._in_plain_text = False
        return token

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.peek() == "\t" and (self.flow_level or not self.allow_simple_key):
            self.forward()
            super().scan_to_next_token()


def read_nodes(text: str, name: str) -> Node:
    if _is_json(text):
        # JSON allows tabs between values and these characters in strings; YAML does not.
        text = _NOT_PLAIN_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
        text = text.replace("\t", " ")
    try:
        return _Reader(yaml.parse(text, _LenientLoader), name).document()
    except yaml.MarkedYAMLError as error:
        raise UserError(_describe_syntax_error(error, name)) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError(f"{name}:{line}: holds the control code {error.character:#04x}") from error
    except (ValueError, OverflowError) as error:
        raise UserError(f"{name}: a \\U escape names no character; use single quotes") from error


def read_bundled_nodes(text: str, name: str) -> Node:
    """Our own files need no leniency, so the much faster libyaml reads them where it is built."""
    return _Reader(yaml.parse(text, getattr(yaml, "CBaseLoader", _LenientLoader)), name).document()


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _describe_syntax_error(error: yaml.MarkedYAMLError, name: str) -> str:
    place = f"{name}:{error.problem_mark.line + 1}" if error.problem_mark else name
    message = f"{place}: not valid YAML or JSON: {error.problem}"
    if error.context == "while scanning an alias":
        return f"{message}; put quotes around a value that starts with *"
    if error.context and error.context_mark:
        return f"{message} ({error.context} on line {error.context_mark.line + 1})"
    return message


def _scalar(source: str) -> object:
    if source in _CONSTANTS:
        return _CONSTANTS[source]
    if _INTEGER.fullmatch(source):
        return int(source)
    return float(source) if _FLOAT.fullmatch(source) else source


class _Reader:
    def __init__(self, events: Iterator[Any], name: str) -> None:
        self._events = events
        self._name = name
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node:
        starts = (event for event in self._events if isinstance(event, yaml.NodeEvent))
        roots = (self._node(event, 0) for event in starts)
        root = next(roots, Node(None, 1))
        for extra in roots:
            if extra.value is not None:
                raise self._error(extra.line, "a second YAML document starts here; keep one")
        return root

    def _error(self, line: int, cause: str) -> UserError:
        return UserError(f"{self._name}:{line}: {cause}")

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        is_alias = isinstance(event, yaml.AliasEvent)
        node = self._alias(event.anchor, line) if is_alias else self._value(event, line, depth)
        self._check_depth(depth + node.depth, line)
        if node.size > MAX_VALUES:
            raise self._error(line, f"aliases expand to more than {MAX_VALUES:,} values")
        if event.anchor and not is_alias:
            self._anchors[event.anchor] = node
        return node

    def _check_depth(self, depth: int, line: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(line, f"nested more than {MAX_DEPTH} levels deep")

    def _alias(self, anchor: str, line: int) -> Node:
        if anchor not in self._anchors:
            raise self._error(line, f"*{anchor} names no anchor above it; put text in quotes")
        node = self._anchors[anchor]
        return Node(node.value, line, node.source, node.size, node.depth)

    def _value(self, event: Any, line: int, depth: int) -> Node:
        if event.tag and event.tag not in _PLAIN_TAGS | _TEXT_TAGS:
            raise self._error(line, "YAML tags are not read; quote a value that starts with !")
        if isinstance(event, yaml.ScalarEvent):
            # JSON spells an emoji as two escapes, which the YAML scanner leaves apart.
            source = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            is_text = bool(event.style) or event.tag in _TEXT_TAGS
            is_folded = not event.style and getattr(event.end_mark, "line", 0) >= line
            return Node(source if is_text else _scalar(source), line, source, is_folded=is_folded)
        self._check_depth(depth, line)
        children = []
        while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(inner, depth + 1))
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        return Node(
            self._mapping(children) if is_mapping else children,
            line,
            size=1 + sum(child.size for child in children),
            depth=1 + max((child.depth for child in children), default=0),
        )

    def _mapping(self, children: list[Node]) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if isinstance(key.value, dict | list):
                raise self._error(key.line, "a key must be text; quote a value with { or [ in it")
            if key.source == "<<" and isinstance(value.value, dict | list):
                merged = self._merged(value) | merged
            elif key.source in entries:
                first = entries[key.source].line
                raise self._error(key.line, f"duplicate key {key.source!r} (first on line {first})")
            else:
                value.line = key.line
                entries[key.source] = value
        return merged | entries

    def _merged(self, node: Node) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        for source in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(source.value, dict):
                raise self._error(source.line, "<< takes a mapping or a list of mappings")
            merged = source.value | merged
        return merged
