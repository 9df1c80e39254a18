"""Reads JSON of any size and layout, holding one value at a time.

It is our own because ijson loses lone surrogates, which users' text holds, and line numbers.
"""

import io
import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from fuzzcore.errors import UserError

MAX_VALUE_LENGTH = 2**28

_CHUNK = 2**16
# An error or a number this near the end of the buffer may only be cut short.
_MARGIN = 16
_SPACE = re.compile(r"[ \t\r\n]*")
# Between the rows of a file that people edit: commas, comments, Markdown fences, and the marks
# that joining files leaves.
ROW_GAP = re.compile(r"(?:[\s,\ufeff\x1a]+|(?:#|//|```)[^\n]*)*+")


def json_lines(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each value of a JSON Lines text, with the line that it starts on."""
    stream = JsonStream(io.StringIO(text, newline=None), name, gap=ROW_GAP)
    while stream.peek():
        yield stream.line, stream.value()


class JsonStream:
    """Raises UserError with `name` and the line. `gap` matches what may stand between values.

    With `quotes_text`, a syntax error shows the text before it: never use it near secrets.
    """

    def __init__(
        self,
        file: IO[str],
        name: str,
        *,
        gap: re.Pattern[str] = _SPACE,
        decoder: json.JSONDecoder | None = None,
        max_length: int = MAX_VALUE_LENGTH,
        max_depth: int | None = None,
        quotes_text: bool = False,
    ) -> None:
        self._file = file
        self._name = name
        self._gap = gap
        self._decode = (decoder or json.JSONDecoder()).raw_decode
        self._max_length = max_length
        self._max_depth = max_depth
        self._quotes_text = quotes_text
        self._buffer = ""
        self._position = self._counted = 0
        self._peeked = -1  # Where `peek` last stopped, so that `value` need not look again.
        self._line = 1

    @property
    def line(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._line

    def error(self, cause: str) -> UserError:
        return UserError(f"{self._name}:{self.line}: {cause}")

    def peek(self) -> str:
        """The first character of what comes next, or nothing at the end of the file."""
        while True:
            gap = self._gap.match(self._buffer, self._position)
            end = gap.end() if gap else self._position
            # What opens a comment may itself be cut in two.
            if end + _MARGIN <= len(self._buffer) or not self._read_more():
                self._position = self._peeked = end
                return self._buffer[end : end + 1]

    def take(self, allowed: str) -> str:
        """Pass over the next character, which must be one of these."""
        character = self.peek()
        if not character:
            raise self.error("the file ends before its JSON does")
        if character not in allowed:
            raise self.error(f"expecting {' or '.join(map(repr, allowed))}")
        self._position += 1
        return character

    def value(self) -> Any:
        if self._position != self._peeked:
            self.peek()
        while True:
            try:
                value, end = self._decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                cut = error.pos + _MARGIN > len(self._buffer) or "Unterminated" in error.msg
                if cut and self._read_more():
                    continue
                raise self._syntax_error(error) from error
            except RecursionError as error:
                raise self._too_deep() from error
            except ValueError as error:  # From a decoder's hook, or a number of endless digits.
                raise self.error(str(error).partition("; use sys.")[0]) from error
            if end + _MARGIN <= len(self._buffer) or not self._read_more():
                break
        if self._max_depth is not None:
            # Counting brackets is far quicker than walking every value.
            count, start = self._buffer.count, self._position
            brackets = count("[", start, end) + count("{", start, end)
            if brackets > self._max_depth and _deeper_than(self._max_depth, value):
                raise self._too_deep()
        self._position = end
        return value

    def members(self) -> Iterator[str]:
        """The keys of the object that comes next. Read each one's value before the next key."""
        seen = set()
        for _ in self._between("{", "}"):
            if self.peek() != '"':
                raise self.error("not valid JSON: expecting a key")
            key = self.value()
            if key in seen:
                raise self.error(f"the key {key!r} appears twice")
            seen.add(key)
            self.take(":")
            yield key

    def items(self, decode_line: Callable[[str], object] | None = None) -> Iterator[Any]:
        """The values of the array that comes next.

        One that fills its line is first offered to `decode_line`, which may raise `ValueError`.
        """
        for _ in self._between("[", "]"):
            yield self._whole_line(decode_line) if decode_line else self.value()

    def _whole_line(self, decode: Callable[[str], object]) -> object:
        start = self._position
        end = self._buffer.find("\n", start + 1)
        if end < 0:
            return self.value()
        line = self._buffer[start:end].removesuffix(",")
        try:
            value = decode(line.lstrip("\n"))
        except (RecursionError, ValueError):
            return self.value()
        self._position = start + len(line)
        return value

    def _between(self, opening: str, closing: str) -> Iterator[None]:
        self.take(opening)
        if self.peek() == closing:
            self._position += 1
            return
        yield
        while self.take("," + closing) == ",":
            yield

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._position
        if held >= self._max_length:
            raise self.error(f"a value is over the limit of {self._max_length >> 20} MiB")
        # Doubling keeps the work linear when one value is far longer than a chunk.
        if more := self._file.read(min(max(_CHUNK, held), self._max_length - held)):
            self._line = self.line
            self._buffer = self._buffer[self._position :] + more
            self._position = self._counted = 0
            self._peeked = -1
        return bool(more)

    def _too_deep(self) -> UserError:
        if self._max_depth is None:
            return self.error("a value is nested too deeply")
        return self.error(f"nested more than {self._max_depth} levels deep")

    def _syntax_error(self, error: json.JSONDecodeError) -> UserError:
        # Told where the good text ends, since a missing bracket is noticed only on a later line.
        good = self._buffer[self._position : error.pos].rstrip()
        self._position += len(good)
        if self._buffer[error.pos : error.pos + 1] == "\n":
            return self.error("not valid JSON: a string is not closed before the line ends")
        problem = error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
        place = f" after {good[-30:].lstrip()!r}" if good and self._quotes_text else ""
        return self.error(f"not valid JSON: {problem}{place}")


def _deeper_than(levels: int, value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(levels - 1, child) for child in children)
