"""Words pydantic's complaints for someone who reads or edits the file."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fuzzcore.text import suggest

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError
    from pydantic_core import ErrorDetails

Schema = dict[str, Any]

_MOST_KEYS_LISTED = 16
_WORDING = {
    "missing": "is required",
    **dict.fromkeys(["string_type", "path_type"], "should be text"),
    **dict.fromkeys(["float_type", "float_parsing"], "should be a number"),
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], "should be a whole number"),
    **dict.fromkeys(["bool_type", "bool_parsing"], "should be true or false"),
    **dict.fromkeys(["list_type", "tuple_type", "set_type", "frozen_set_type"], "should be a list"),
    **dict.fromkeys(
        ["dict_type", "model_type", "model_attributes_type", "dataclass_type"],
        "should be a mapping of keys to values",
    ),
}


def first_problem(error: "ValidationError", model: type) -> str:
    """`field: cause`, for data whose lines are not known."""
    from pydantic import TypeAdapter

    problem = error.errors(include_url=False)[0]
    cause = describe(problem, TypeAdapter(model))
    return ": ".join(filter(None, [field_name(problem["loc"]), cause]))


def msgspec_problem(error: Exception, within: str = "") -> tuple[str, str]:
    """The field and the cause that msgspec names. `within` is the field that it was given."""
    cause, _, inside = str(error).partition(" - at `$")
    return (within + inside.rstrip("`")).removeprefix("."), cause


def field_name(location: Sequence[str | int]) -> str:
    """As in `results[3].case_id`."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".")


def describe(problem: "ErrorDetails", adapter: "TypeAdapter[Any]") -> str:
    """The cause alone. It never repeats a free-form value, which may be a pasted credential."""
    kind, context = problem["type"], problem.get("ctx", {})
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        *parent, key = problem["loc"]
        return _unknown_key(str(key), _keys_at(adapter, parent))
    if kind in ("literal_error", "enum"):
        return _one_of(problem["input"], context["expected"])
    if kind == "union_tag_invalid":
        return f"{context['discriminator']} {_one_of(context['tag'], context['expected_tags'])}"
    if kind == "union_tag_not_found":
        return f"{context['discriminator']} is required"
    message = problem["msg"].removeprefix("Value error, ").replace(" after validation", "")
    return _WORDING.get(kind) or re.sub(r"^\w+ should", "should", message)


def _one_of(given: object, expected: str) -> str:
    options = re.findall(r"'([^']*)'", expected)
    return f"should be {expected}{suggest(str(given), options)}"


def _unknown_key(key: str, known: list[str]) -> str:
    if nearest := suggest(key, known):
        return f"unknown key{nearest}"
    if 0 < len(known) <= _MOST_KEYS_LISTED:
        return f"unknown key (the keys here are {', '.join(known)})"
    return "unknown key"


def _keys_at(adapter: "TypeAdapter[Any]", location: Sequence[str | int]) -> list[str]:
    from pydantic import PydanticUserError

    try:
        root = adapter.json_schema()
    except PydanticUserError:  # A plugin's settings may hold types that have no schema.
        return []
    schemas = list(_branches(root, root))
    for part in location:
        inner = [child for schema in schemas if isinstance(child := _inside(schema, part), dict)]
        schemas = [branch for child in inner for branch in _branches(child, root)] or schemas
    return list(dict.fromkeys(key for schema in schemas for key in schema.get("properties", {})))


def _inside(schema: Schema, part: str | int) -> object:
    if isinstance(part, int):
        return schema.get("items")
    return schema.get("properties", {}).get(part) or schema.get("additionalProperties")


def _branches(schema: Schema, root: Schema) -> Iterator[Schema]:
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    yield schema
    for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _branches(branch, root)
