"""Names the encoding of users' bytes. What is not plain UTF-8 is left to one call of chardet.

Only Unicode and Windows-1252 are ever read. On a few words no detector can tell one code page from
the next, so the others serve only as rivals: where one reads clearly better, a data set is refused.
"""

import codecs
import re
from collections.abc import Iterable

UTF_8 = "utf-8-sig"
WINDOWS_1252 = "cp1252"
WIDE = ("utf-16", "utf-32", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")

_LATIN_RIVALS = ("cp1250", "cp1254", "cp1257", "cp1258", "cp850", "mac-roman")
_OTHER_RIVALS = (
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "koi8-r", "cp866"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
# Text in those scripts is full of these. Without one, Italian's "è" would score as a Cyrillic word.
_TWO_HIGH_BYTES = rb"[\x80-\xff]{2}"
_SAMPLE_BYTES = 2**16
# How far Windows-1252 may trail the best reading in a short sample. A longer one gets less.
_LEEWAY, _SHORT_BYTES = 0.035, 150
# The commonest accents of Mac and DOS files, which Western text never puts after a small letter.
_NOT_WESTERN = rb"[a-z][\x82\x84\x87\x88\x8a\x8e\x9f]"


def find_encoding(chunks: Iterable[bytes], *, is_data: bool = False) -> str | None:
    """The codec for a file, or None to refuse it. Decode strictly: only a sample has been tried.

    A policy or contract is not refused for its code page, which may only touch its comments.
    """
    sample = _sample(chunks)
    as_utf_8 = codecs.utf_8_decode(sample, "replace")[0]
    strays = as_utf_8.count("\ufffd") - sample.count("\ufffd".encode())
    if not strays and b"\0" not in sample:
        return UTF_8
    from chardet import detect_all  # Loading it takes longer than many whole runs, and 35 MB.

    rivals = _LATIN_RIVALS + (_OTHER_RIVALS if re.search(_TWO_HIGH_BYTES, sample) else ())
    offered = ("utf-8", WINDOWS_1252, *WIDE, *rivals)
    readings = detect_all(sample, True, include_encodings=offered, compat_names=False)
    best = str(readings[0]["encoding"])
    # With one stray zero nearly any text is Chinese in UTF-16, so it needs a mark or Latin letters.
    if best in WIDE[:2] or (best in WIDE and max(sample.decode(best, "ignore")[:4]) <= "\xff"):
        return best
    if not strays or not is_data:
        return WINDOWS_1252 if strays else UTF_8
    # Two exports joined: either reading would garble a part.
    is_partly_utf_8 = 4 * (sum(not each.isascii() for each in as_utf_8) - strays) >= strays
    if is_partly_utf_8 or 4 * len(re.findall(_NOT_WESTERN, sample)) >= strays:
        return None
    enough = readings[0]["confidence"] - _LEEWAY * min(1, _SHORT_BYTES / len(sample))
    close = (each["encoding"] or WINDOWS_1252 for each in readings if each["confidence"] >= enough)
    texts = {sample.decode(name, "replace") for name in close}
    return (
        WINDOWS_1252 if b"\0" in sample or sample.decode(WINDOWS_1252, "replace") in texts else None
    )


def _sample(chunks: Iterable[bytes]) -> bytes:
    """The first distinct lines that are not plain ASCII, since a large file may have one accent."""
    sample = bytearray()
    for chunk in chunks:
        if b"\0" in chunk:  # Leaving lines out would put UTF-16 and UTF-32 out of step.
            sample += chunk[:_SAMPLE_BYTES]
        elif not chunk.isascii():
            lines = dict.fromkeys(chunk.splitlines(keepends=True))
            sample += b"".join(line for line in lines if not line.isascii())
        if len(sample) >= _SAMPLE_BYTES:
            break
    return bytes(sample[:_SAMPLE_BYTES])
