"""Wording helpers that keep a user's text as text."""

import re
import shlex
from collections.abc import Iterable

# Control codes, line separators, direction overrides, lone surrogates and non-characters.
# It is slow to compile and seldom needed, so it is kept as text.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
_NAMED_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
# GitHub's runner obeys `::` at the start of a line, and the older `##[` anywhere in one.
_WORKFLOW_COMMAND = r"(?m)^((?:[^\S\n]|\x1b\[[\d;]*m)*):(?=:)|#(?=#\[)"


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return _NAMED_ESCAPES.get(match[0]) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def visible(text: str) -> str:
    """The text on one line, with everything that could steer a terminal spelled out."""
    return text if text.isprintable() else re.sub(_UNSAFE, _escape, text)


def defuse_workflow_commands(text: str, spelling: str = "\\x{:02x}") -> str:
    """Text that a CI log cannot mistake for a command, one character of each being respelt."""
    if "::" not in text and "##[" not in text:
        return text
    return re.sub(
        _WORKFLOW_COMMAND, lambda match: (match[1] or "") + spelling.format(ord(match[0][-1])), text
    )


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"


def suggest(word: str, options: Iterable[str]) -> str:
    """` (did you mean 'x'?)` for the nearest option, or nothing when none is near."""
    from difflib import get_close_matches

    by_folded = {option.casefold(): option for option in options}
    nearest = get_close_matches(word[:200].casefold(), by_folded, n=1)
    return f" (did you mean {by_folded[nearest[0]]!r}?)" if nearest else ""


def shell_command(*arguments: object) -> str:
    """One printable line that passes exactly these arguments when pasted into a shell."""
    return " ".join(_shell_word(str(argument)) for argument in arguments)


def _shell_word(word: str) -> str:
    if visible(word) == word:
        return shlex.quote(word)
    quoted = word.replace("\\", "\\\\").replace("'", "\\'")
    return "$'" + re.sub(_UNSAFE, _shell_bytes, quoted) + "'"


def _shell_bytes(match: re.Match[str]) -> str:
    is_raw_byte = "\udc80" <= match[0] <= "\udcff"
    encoded = match[0].encode("utf-8", "surrogateescape" if is_raw_byte else "surrogatepass")
    return "".join(f"\\x{byte:02x}" for byte in encoded)
