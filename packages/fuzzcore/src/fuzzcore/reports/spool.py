"""Collections of records that live on disk, so that memory does not grow with a run."""

import json
import weakref
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, TypeVar

import msgspec
from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

T = TypeVar("T")

_KEPT_IN_MEMORY = 2**18
_BLOCK = 2**16
_encode = msgspec.json.Encoder().encode


def encode(record: object) -> bytes:
    """One line of JSON."""
    try:
        return _encode(record)
    except UnicodeEncodeError:
        # Half an emoji has no UTF-8 form, but JSON can hold it as an escape.
        return json.dumps(msgspec.to_builtins(record), separators=(",", ":")).encode()


class Spool(Generic[T]):
    """Records as lines of JSON in a temporary file. Any number of readers may run at once."""

    def __init__(self, kind: type[T]) -> None:
        self._kind = kind
        self._decoder = msgspec.json.Decoder(kind)
        self._file = SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.close)
        self._unwritten: list[bytes] = []
        self._has_read_lines = False
        self._count = self._written = self._size = 0

    def append(self, record: T, line: bytes = b"") -> int:
        """Store a record, and return the offset at which `read` finds it.

        `line` is the JSON that the record was just read from, which saves encoding it again.
        """
        self._has_read_lines |= bool(line)
        line = line or encode(record)
        offset = self._size
        self._unwritten.append(line)
        self._size += len(line) + 1
        self._count += 1
        if self._size - self._written > _BLOCK:
            self._flush()
        return offset

    def read(self, offset: int) -> T:
        self._flush()
        self._file.seek(offset)
        return self._decode(self._file.readline())

    def blocks(self) -> Iterator[bytes]:
        """The records as this release spells them, in pieces that each end with a whole line."""
        if self._has_read_lines:
            return (encode(record) + b"\n" for record in self)
        return self._stored_blocks()

    def _stored_blocks(self) -> Iterator[bytes]:
        self._flush()
        offset = 0
        while offset < self._written:
            self._file.seek(offset)
            block = self._file.read(_BLOCK) + self._file.readline()
            offset += len(block)
            yield block

    def __iter__(self) -> Iterator[T]:
        for block in self._stored_blocks():
            yield from map(self._decode, block[:-1].split(b"\n"))

    def __len__(self) -> int:
        return self._count

    def _decode(self, line: bytes) -> T:
        try:
            return self._decoder.decode(line)
        except msgspec.DecodeError:
            return msgspec.convert(json.loads(line), self._kind)

    def _flush(self) -> None:
        if self._unwritten:
            self._file.seek(self._written)
            self._file.write(b"\n".join(self._unwritten) + b"\n")
            self._unwritten.clear()
            self._written = self._size


class StoredArray:
    """A field of a report that is a JSON array in the file, and in the report's JSON Schema."""

    item: type

    def append(self, record: Any, line: bytes = b"", /) -> object:
        raise NotImplementedError

    def blocks(self) -> Iterator[bytes]:
        raise NotImplementedError

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        items = core_schema.list_schema(handler.generate_schema(cls.item))
        return core_schema.json_or_python_schema(
            json_schema=items,
            python_schema=core_schema.is_instance_schema(cls),
            serialization=core_schema.plain_serializer_function_ser_schema(
                list, return_schema=items
            ),
        )


class SpooledArray(Spool[T], StoredArray):
    """A stored array in one spool. A subclass names its `item`."""

    def __init__(self) -> None:
        super().__init__(self.item)
