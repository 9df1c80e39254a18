"""Opens a data file, and turns its rows into cases.

The content decides whether the file is JSON or a table. The first rows decide which columns hold
the input, the label and the id. Rows are then read one at a time, so a file may be of any length.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import TextIO

from decguard.dataset.binary_rows import parquet_rows, sheet_as_csv
from decguard.dataset.cases import CaseBuilder
from decguard.dataset.columns import Columns, Row, count_roles, listing
from decguard.dataset.csv_rows import csv_rows
from decguard.dataset.exported import SOURCE, as_written, exported_columns
from decguard.dataset.json_rows import json_rows, looks_like_json
from decguard.dataset.options import ExpectedAs
from decguard.decision import Case
from fuzzcore import files
from fuzzcore.encoding import WINDOWS_1252
from fuzzcore.errors import UserError

Notify = Callable[[str], object]

MAX_FILE_BYTES = 2 * 2**30

ROWS_SAMPLED = 200
_WORDS_SHOWN = 5
_WORD = re.compile(r'[^ \t\n",;|]+')
_CHARACTERS_SNIFFED = 2**16
_CHUNK = 2**18
_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1\x15"
# Text that would otherwise pass for a table of one column.
_OTHER_FORMATS = {
    r"__label__\S+ ": "in fastText's format",
    r"(#.*\n|version:.*\n| *\n){0,20}nlu:\s": "Rasa's training data",
}
_BINARY_FORMATS = {
    _ZIP: "a workbook or zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    _PARQUET: "a Parquet file",
    b"%PDF-": "a PDF",
    b"SQLite format 3": "an SQLite database",
}


def read_cases(
    path: Path,
    labels: Sequence[str] | None,
    columns: Columns | None = None,
    notify: Notify | None = None,
    fixed_options: Sequence[str] = (),
) -> Iterator[Case]:
    """The file's cases, one at a time.

    With `labels` None, any expected label is taken as spelt. Empty `labels` are those of a
    decision whose cases have their own options.
    """
    per_case = labels is not None and not labels
    columns = exported_columns(path, per_case=per_case) or columns or Columns()
    if per_case:
        way = columns.expected_as or find_expected_as(path, columns, fixed_options)
        columns = columns.model_copy(update={"expected_as": way})
    with _open_cases(path, labels, columns, fixed_options, notify) as (builder, rows):
        yield from filter(None, map(builder.build, rows))
    for notice in builder.finish():
        if notify:
            notify(notice)


def find_expected_as(path: Path, columns: Columns, fixed_options: Sequence[str]) -> ExpectedAs:
    """How the file gives its right options. Any row may be the one that settles it."""
    with _open_cases(path, (), columns, fixed_options) as (builder, rows):
        return builder.find_way(rows)


@contextmanager
def _open_cases(
    path: Path,
    labels: Sequence[str] | None,
    columns: Columns,
    fixed_options: Sequence[str],
    notify: Notify | None = None,
) -> Iterator[tuple[CaseBuilder, Iterator[Row]]]:
    with open_rows(path, columns, notify) as (header, rows):
        if header and next(iter(header.fields), None) == SOURCE:
            header, rows = None, (as_written(row, path) for row in rows)
        sample = list(islice(rows, ROWS_SAMPLED))
        if not sample and header is None:
            raise UserError(f"{path}: holds no cases")
        builder = CaseBuilder(path, labels, fixed_options, columns, header, sample)
        filled = filterfalse(builder.is_blank, chain(sample, rows))
        if (first := next(filled, None)) is None:
            raise UserError(f"{path}: holds no cases, only a header")
        yield builder, chain([first], filled)


@contextmanager
def open_rows(
    path: Path, columns: Columns, notify: Notify | None = None
) -> Iterator[tuple[Row | None, Iterator[Row]]]:
    """A table's header, if this is a table, and the rows."""
    if is_parquet(path):
        yield None, parquet_rows(path)
        return
    if _start_of(path).startswith(_ZIP) and _is_workbook(path):
        with sheet_as_csv(path, columns, MAX_FILE_BYTES) as file:
            yield csv_rows(file, path, columns)
        return
    with open_text(path) as file:
        if notify and file.encoding == WINDOWS_1252:
            notify(_code_page_notice(file, path))
        yield _text_rows(file, path, columns)


def is_parquet(path: Path) -> bool:
    return _start_of(path).startswith(_PARQUET)


def _is_workbook(path: Path) -> bool:
    import zipfile

    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()
    return False


def _code_page_notice(file: TextIO, path: Path) -> str:
    """Polish or Turkish text can pass for Western, so the user is shown how it came out."""
    words: dict[str, None] = {}
    while len(words) < _WORDS_SHOWN and (text := file.read(_CHARACTERS_SNIFFED)):
        if not text.isascii():
            words |= dict.fromkeys(filterfalse(str.isascii, _WORD.findall(text)))
    file.seek(0)
    return (
        f"{path}: is not UTF-8, so it was read as Windows-1252, with words such as "
        f"{listing(list(words)[:_WORDS_SHOWN])}. If they look wrong, save it as UTF-8"
    )


def _text_rows(file: TextIO, path: Path, columns: Columns) -> tuple[Row | None, Iterator[Row]]:
    """The content decides between JSON and a table, not the name."""
    start = file.read(_CHARACTERS_SNIFFED)
    file.seek(0)
    for pattern, kind in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise UserError(f"{path}: is {kind}; convert it to CSV with the columns text and label")
    if not looks_like_json(start):
        header, rows = csv_rows(file, path, columns)
        # The name settles only which reader complains about a file that neither can read.
        if count_roles(list(header.fields), columns) or ".json" not in path.name.lower():
            return header, rows
        file.seek(0)
    return None, json_rows(file, path, columns)


def dataset_hash(path: Path) -> str:
    """The hash of the file's bytes, unpacked if it is gzip."""
    digest = hashlib.sha256()
    for chunk in _chunks(path):
        digest.update(chunk)
    return f"sha256:{digest.hexdigest()}"


def open_text(path: Path) -> AbstractContextManager[TextIO]:
    """The file as seekable text, in which every kind of line ending reads as a line feed."""
    start = _start_of(path)
    for mark, kind in _BINARY_FORMATS.items():
        if start.startswith(mark):
            raise UserError(f"{path}: is {kind}; export it as CSV or JSONL")
    return files.open_text(path, _chunks(path))


def _start_of(path: Path) -> bytes:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise UserError(f"{path}: is a pipe or device, but is read more than once; save it first")
    with files.open_input(path) as file:
        return file.read(16)


def _chunks(path: Path) -> Iterator[bytes]:
    with files.open_input(path) as file:
        stored_size = path.stat().st_size
        while chunk := file.read(_CHUNK):
            if max(stored_size, file.tell()) > MAX_FILE_BYTES:
                raise UserError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
            yield chunk
