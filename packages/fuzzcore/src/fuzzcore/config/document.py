"""Validates a parsed file against a model."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from fuzzcore.config.nodes import Node, read_bundled_nodes, read_nodes
from fuzzcore.config.problems import describe, field_name
from fuzzcore.errors import UserError
from fuzzcore.files import read_text

if TYPE_CHECKING:
    from pydantic import TypeAdapter
    from pydantic_core import ErrorDetails

T = TypeVar("T")
Location = Sequence[str | int]

MAX_BYTES = 4 * 2**20
_MOST_ERRORS_SHOWN = 5
_WANTS_TEXT = {"string_type", "literal_error"}


def load_document(path: Path) -> "Document":
    return parse_document(read_text(path, MAX_BYTES), str(path))


def load_bundled(path: Path) -> "Document":
    """A file that comes with the tools."""
    return Document(str(path), read_bundled_nodes(path.read_text("utf-8"), str(path)))


def parse_document(text: str, name: str) -> "Document":
    return Document(name, read_nodes(text, name))


class Document:
    def __init__(self, name: str, root: Node) -> None:
        self.name = name
        self._root = root

    @property
    def data(self) -> Any:
        """The content as plain values. Keys are always text, and an empty file is None."""
        return self._root.plain()

    def error(self, at: Location, cause: str) -> UserError:
        """`file:line: field: cause`, on the line of the field or of its nearest parent."""
        place = f"{self.name}:{self._find(at)[0].line}"
        return UserError(": ".join(filter(None, [place, field_name(at), cause])))

    def is_folded(self, at: Location) -> bool:
        return self._find(at)[0].is_folded

    def validate(self, model: type[T], at: Location = ()) -> T:
        """The part at `at` as a `model`. An empty or absent part counts as an empty mapping."""
        from pydantic import BaseModel, TypeAdapter, ValidationError

        if isinstance(model, type) and issubclass(model, BaseModel):
            model.model_rebuild()  # Or the adapter and the model would each build a schema.
        adapter = TypeAdapter(model)
        node, found = self._find(at)
        while True:
            data = node.plain() if len(found) == len(at) and node.value is not None else {}
            try:
                result = adapter.validate_python(data)
                self._refuse_switches_as_numbers(at, data, result)
                return result
            except ValidationError as error:
                problems = error.errors(include_url=False)
            retyped = [problem for problem in problems if self._keep_as_text(at, problem)]
            if not retyped:
                raise self._invalid(at, problems, adapter)

    def _find(self, at: Location) -> tuple[Node, list[str | int]]:
        """The deepest node on the way, and the way to it less the names of union branches."""
        node, found = self._root, []
        for part in at:
            if (child := node.child(part)) is not None:
                node = child
                found.append(part)
        return node, found

    def _keep_as_text(self, at: Location, problem: "ErrorDetails") -> bool:
        """Where text is wanted, an unquoted 007, 1.10 or true is the text that was typed."""
        node, _ = self._find([*at, *problem["loc"]])
        if problem["type"] not in _WANTS_TEXT or not node.source or isinstance(node.value, str):
            return False
        node.value = node.source
        return True

    def _refuse_switches_as_numbers(self, at: Location, given: object, result: object) -> None:
        """pydantic reads `max_rate: true` as 1, a limit that nothing breaks."""
        if isinstance(given, bool) and type(result) in (int, float):
            raise self.error(at, "should be a number")
        if isinstance(given, dict):
            for key, value in given.items():
                inner = result.get(key) if isinstance(result, dict) else getattr(result, key, None)
                self._refuse_switches_as_numbers([*at, key], value, inner)
        elif isinstance(given, list) and isinstance(result, list | tuple):
            for index, (value, inner) in enumerate(zip(given, result, strict=False)):
                self._refuse_switches_as_numbers([*at, index], value, inner)

    def _invalid(
        self, at: Location, problems: "list[ErrorDetails]", adapter: "TypeAdapter[Any]"
    ) -> UserError:
        # A misspelt key also makes the right one go missing, so it is told first.
        problems.sort(key=lambda problem: problem["type"] == "missing")
        by_field: dict[tuple[str | int, ...], ErrorDetails] = {}
        for problem in problems:
            _, found = self._find([*at, *problem["loc"]])
            absent = problem["loc"][-1:] if problem["type"] == "missing" else ()
            by_field.setdefault((*found, *absent), problem)
        # Every branch of a union complains; the one that got furthest was meant.
        parents = {field[:length] for field in by_field for length in range(len(field))}
        fields = [field for field in by_field if field not in parents]
        lines = [
            str(self.error(field, describe(by_field[field], adapter)))
            for field in fields[:_MOST_ERRORS_SHOWN]
        ]
        if len(fields) > len(lines):
            lines.append(f"and {len(fields) - len(lines)} more")
        return UserError("\n".join(lines))
