"""Writes stored documents and reads them back, as streams.

What people read is indented and comes first. Then come the long arrays with a record on each line,
which are written and read without ever being held as text. Any other layout of the same JSON reads
alike, so the kind and version of a file are known only at its end.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

import msgspec
from pydantic import BaseModel, ValidationError

from fuzzcore.config.problems import first_problem, msgspec_problem
from fuzzcore.errors import UserError
from fuzzcore.files import atomic_writer, open_text
from fuzzcore.reports.jsonstream import JsonStream
from fuzzcore.reports.records import Head
from fuzzcore.reports.spool import StoredArray, encode

H = TypeVar("H", bound=Head, covariant=True)
Fields = dict[str, Any]
# The fields that are spooled as they go by, and the objects that hold such fields.
_Arrays = dict[str, "type[StoredArray] | _Arrays"]

_RECORDS_AT_ONCE = 1000


@dataclass(frozen=True)
class Format(Generic[H]):
    """One kind of stored document."""

    model: type[H]
    # Completes "not ...", as in "a report of `ci`".
    title: str
    # Those that can be read. The model reads them all, after `upgrade`.
    versions: Sequence[int | str] = (1,)
    # A key of its own also tells the kind of a file that was written before it had `schema`.
    version_key: str = "schema_version"
    # Turns an earlier version's fields into today's. Both may raise `ValueError` with the cause.
    upgrade: Callable[[Fields], Fields] | None = None
    # Refuses a document whose verdict does not follow from its facts, and may complete it.
    verify: Callable[[Any], H] | None = None
    # Keys that `verify` works out again, and that are not read.
    derived: Sequence[str] = ()

    def describes(self, fields: Fields) -> bool:
        if "schema" in fields or self.version_key == "schema_version":
            return bool(fields.get("schema") == self.model.model_fields["schema_name"].default)
        return self.version_key in fields


def write_document(document: Head, path: Path) -> None:
    """In one atomic step; packed when the name ends in `.gz`."""
    with atomic_writer(path) as file:
        file.writelines(json_pieces(document))


def json_pieces(document: BaseModel) -> Iterator[bytes]:
    yield from _object_pieces(document, "\n")
    yield b"\n"


def _object_pieces(record: BaseModel, newline: str) -> Iterator[bytes]:
    inner = newline + "  "
    bulky = {name: value for name, value in record if _is_bulky(value)}
    small = json.dumps(record.model_dump(by_alias=True, exclude=set(bulky)), indent=2, default=str)
    yield small.removesuffix("\n}").replace("\n", newline).encode()
    for name, value in bulky.items():
        yield f',{inner}"{name}": '.encode()
        if isinstance(value, BaseModel):
            yield from _object_pieces(value, inner)
        else:
            blocks = value.blocks() if isinstance(value, StoredArray) else _blocks(value)
            yield from _array_pieces(blocks, inner)
    yield f"{newline}}}".encode()


def _is_bulky(value: object) -> bool:
    """Records that come by the thousand are dataclasses, since pydantic models cost too much."""
    if isinstance(value, BaseModel):
        return any(isinstance(field, StoredArray) for _, field in value)
    if isinstance(value, list):
        return bool(value) and is_dataclass(value[0])
    return isinstance(value, StoredArray)


def _blocks(records: list[object]) -> Iterator[bytes]:
    for start in range(0, len(records), _RECORDS_AT_ONCE):
        yield b"\n".join(map(encode, records[start : start + _RECORDS_AT_ONCE])) + b"\n"


def _array_pieces(blocks: Iterable[bytes], newline: str) -> Iterator[bytes]:
    yield b"["
    separator = b"\n"
    for block in blocks:
        yield separator + block[:-1].replace(b"\n", b",\n")
        separator = b",\n"
    yield b"]" if separator == b"\n" else f"{newline}]".encode()


def read_document(path: Path, *formats: Format[H]) -> H:
    """The document of whichever of these formats the file has. Raises UserError."""
    expected = " or ".join(each.title for each in formats)
    with open_text(path) as file:
        reader = _FieldReader(JsonStream(file, str(path)), formats)
        fields = reader.document(expected)
    found = next((each for each in formats if each.describes(fields)), None)
    if found is None:
        raise UserError(f"{path}: not {expected}")
    _check_version(path, found, fields.get(found.version_key, found.versions[-1]))
    if reader.bad_record:
        raise reader.bad_record
    try:
        fields = found.upgrade(fields) if found.upgrade else fields
        document = found.model.model_validate(fields | {found.version_key: found.versions[-1]})
        return found.verify(document) if found.verify else document
    except ValidationError as error:
        raise UserError(f"{path}: {first_problem(error, found.model)}") from error
    except msgspec.ValidationError as error:
        # A record is spooled with null for NaN or infinity, and then cannot be read back.
        place, _ = msgspec_problem(error)
        raise UserError(f"{path}: {place}: should be a finite number") from error
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def _check_version(path: Path, format: Format[Head], version: object) -> None:
    if version not in format.versions:
        readable = " and ".join(map(str, format.versions))
        raise UserError(
            f"{path}: {format.version_key}: this release reads {readable}, not {version!r}; "
            "if the file is newer, upgrade"
        )


def _arrays_of(model: type[BaseModel]) -> _Arrays:
    arrays: _Arrays = {}
    for name, field in model.model_fields.items():
        for kind in get_args(field.annotation) or [field.annotation]:
            if isinstance(kind, type) and issubclass(kind, StoredArray):
                arrays[name] = kind
            elif isinstance(kind, type) and issubclass(kind, BaseModel):
                arrays |= {name: inner} if (inner := _arrays_of(kind)) else {}
    return arrays


class _FieldReader:
    def __init__(self, stream: JsonStream, formats: Sequence[Format[Head]]) -> None:
        self._stream = stream
        self._derived = {key for each in formats for key in each.derived}
        self._arrays = {k: v for each in formats for k, v in _arrays_of(each.model).items()}
        # Told last: the version may come later in the file, and explain it better.
        self.bad_record: UserError | None = None

    def document(self, expected: str) -> Fields:
        stream = self._stream
        if stream.peek() != "{":
            raise stream.error(f"not {expected}: expecting a JSON object")
        fields = self._object(self._arrays, "")
        if stream.peek():
            raise stream.error(f"not {expected}: more follows its first JSON object")
        return fields

    def _object(self, arrays: _Arrays, prefix: str) -> Fields:
        stream, fields = self._stream, Fields()
        for key in stream.members():
            kind, opening = arrays.get(key), stream.peek()
            if prefix + key in self._derived and opening == "[":
                for _ in stream.items():
                    pass
            elif isinstance(kind, type):
                fields[key] = self._spooled(prefix + key, kind())
            elif kind and opening == "{":
                fields[key] = self._object(kind, f"{prefix}{key}.")
            else:
                fields[key] = list(stream.items()) if opening == "[" else stream.value()
        return fields

    def _spooled(self, field: str, array: StoredArray) -> StoredArray:
        stream, kind = self._stream, array.item
        if stream.peek() != "[":
            stream.value()
            self._refuse(f"{field}: should be a list")
            return array
        # Our own layout has a record on each line, which decodes in one quick step.
        decode: Callable[[str], object] = msgspec.json.Decoder(kind).decode
        for index, item in enumerate(stream.items(lambda line: (decode(line), line.encode()))):
            try:
                if isinstance(item, tuple):
                    array.append(*item)
                else:
                    array.append(msgspec.convert(item, kind))
            except msgspec.ValidationError as error:
                self._refuse(": ".join(msgspec_problem(error, f"{field}[{index}]")))
        return array

    def _refuse(self, cause: str) -> None:
        self.bad_record = self.bad_record or self._stream.error(cause)
