"""What git prints and stores, as text that can be searched, printed and stored.

Git's output, and each file that it takes for text, is read as UTF-8, so that lines stay where git
counts them. A file that it takes for binary may be text in UTF-16 or UTF-32.
"""

import re

from fuzzcore.encoding import WIDE, find_encoding

_LATIN_1_FOR_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
# Git looks no further to tell binary from text.
_SNIFFED_BYTES = 8000
# ASCII with one or three zeros between its characters, from the first zero on.
_SPACED_OUT = re.compile(r"\0(?:(?:[\t-~]\0){7,}+|(?:\0\0[\t-~]\0){7,}+(?:\0\0)?)[\t-~]?")


def decode(data: bytes) -> str:
    """UTF-8, with each byte that is not valid there read as Latin-1."""
    text = data.decode(errors="surrogateescape")
    is_valid = text.isascii() or not _STRAY_BYTE.search(text)
    return text if is_valid else text.translate(_LATIN_1_FOR_STRAY_BYTES)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_SNIFFED_BYTES]


def decode_file(data: bytes) -> str:
    encoding = find_encoding([data]) if is_binary(data) else None
    if encoding in WIDE and "\0" not in (text := data.decode(encoding, "replace")):
        return text
    return decode(data)


def hidden_text(text: str, *, binary: bool) -> str:
    """The ASCII that a file holds in another encoding than the one it was read in.

    A file may be in two at once, as when PowerShell appends to it, and a stray byte puts the rest
    of UTF-16 out of step. No one encoding reads it all, and its secrets must still be found.
    """
    parts = []
    if binary and "\0" not in text and not text.isascii():
        # It was read as UTF-16, in one byte order or the other: get its bytes back.
        orders = ("utf-16-le", "utf-16-be")
        text = "\n\n".join(text.encode(order, "replace").decode("latin-1") for order in orders)
        parts.append(text)
    for run in _SPACED_OUT.finditer(text):
        # Each character stands before its zeros, or in the other byte order after them.
        before = text[max(run.start() - 1, 0) : run.end()].rpartition("\0")[0]
        parts += (each.replace("\0", "") for each in (before, run[0]))
    return "\n".join(parts)
