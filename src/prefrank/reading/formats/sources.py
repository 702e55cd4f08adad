"""From a path or standard input to bytes, and from bytes to the right kind of table."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from prefrank.core.messages import PrefrankError, note, quoted, some_of
from prefrank.core.spelling import option
from prefrank.reading.formats.delimited import DelimitedTable
from prefrank.reading.formats.frames import parquet_table
from prefrank.reading.formats.pgn import TAG, pgn_table
from prefrank.reading.formats.preflib import OLD_HEADER, PreflibTable
from prefrank.reading.formats.records import json_table
from prefrank.reading.formats.study import study_table
from prefrank.reading.formats.table import Table
from prefrank.reading.formats.workbook import sheet_tables
from prefrank.study.file import is_study

File = str | os.PathLike[str] | IO[Any]

MOST_UNPACKED = 8 * 2**30
MOST_EXPANSION = 200
_ALWAYS_UNPACKED = 2**28

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNREAD_FORMATS = {
    b"BZh9": "packed with bzip2. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook. Save it as xlsx without a password",
    b"SQLite format 3\0": "a database, and no whole study. Give the path of a study, or export a table",
}
_TABLE_SUFFIXES = frozenset(
    [
        "csv",
        "tsv",
        "tab",
        "txt",
        "dat",
        "data",
        "json",
        "jsonl",
        "ndjson",
        "parquet",
        "xlsx",
        "pgn",
        "soc",
        "soi",
        "toc",
        "toi",
    ]
)
_PROSE = re.compile("readme|licen[cs]e", re.IGNORECASE)
_PREFLIB_HEADER = re.compile(r"^# *(ALTERNATIVE NAME \d+|NUMBER ALTERNATIVES):", re.MULTILINE)


def file_tables(source: File, encoding: str | None, sheet: str | None = None) -> list[Table]:
    """Open a path, an open file or "-" for standard input. Only a workbook can hold more than one table."""
    name = name_of(source)
    if isinstance(source, str | os.PathLike) and sheet is None and is_study(source):
        return [study_table(source, name)]
    content = _content(source, name)
    if isinstance(content, str):
        content, encoding = content.encode(), "utf-8"
    if content.startswith(b"\x1f\x8b"):
        content = _unpacked(content, name)
    if content.startswith(b"PK\x03\x04"):
        return sheet_tables(content, name, sheet)
    if sheet is not None:
        raise PrefrankError(f"{name} is not a workbook, so it has no sheets. Leave out {option('sheet')}.")
    if content.startswith(b"PAR1"):
        return [parquet_table(content, name)]
    for signature, what in _UNREAD_FORMATS.items():
        if content.startswith(signature):
            raise PrefrankError(f"{name} is {what}.")
    return [_text_table(text_in(content, name, encoding), name)]


def files_in(folder: Path) -> list[Path]:
    """Return the files of a folder and its subfolders that could hold a table, in order of name."""
    found = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    found = [path for path in found if not any(part[0] in "._~" for part in path.relative_to(folder).parts)]
    files = [path for path in found if _suffix(path.name) in _TABLE_SUFFIXES and not _PROSE.match(path.name)]
    if others := [path.name for path in sorted(set(found) - set(files))]:
        note(f"Not read from {folder}, since they are no tables: {some_of(others, len(others))}.")
    if not files:
        raise PrefrankError(
            f"The folder {folder} holds no table. Give a file, or a folder of files such as CSV."
        )
    return files


def _suffix(name: str) -> str:
    return Path(name.lower().removesuffix(".gz")).suffix[1:]


@contextmanager
def decoding(source: object) -> Iterator[None]:
    """Report text that turns out, part of the way through, not to be in its encoding."""
    try:
        yield
    except UnicodeError as error:
        name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "The table"
        raise PrefrankError(
            f"{name} holds broken text ({getattr(error, 'reason', error)}). Check the file, and "
            f"{option('encoding')}."
        ) from error


def name_of(source: object) -> str:
    """Return what messages call a file."""
    if isinstance(source, str | os.PathLike):
        return "stdin" if source == "-" else os.fsdecode(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the file"


def _content(source: File, name: str) -> bytes | str:
    try:
        if isinstance(source, str | os.PathLike):
            return sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
        content: bytes | str = source.read()
        return content
    except UnicodeError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PrefrankError(f"Cannot read {name}: {cause}. Check the path.") from error


def _unpacked(packed: bytes, name: str) -> bytes:
    limit = min(MOST_UNPACKED, max(_ALWAYS_UNPACKED, MOST_EXPANSION * len(packed)))
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as stream:
            while piece := stream.read(2**24):
                unpacked.write(piece)
                if unpacked.tell() > limit:
                    raise PrefrankError(
                        f"{name} unpacks to more than {limit // 2**20:,} MiB, the limit for a gzip file of "
                        "its size. If that is what you expect, unpack it first."
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise PrefrankError(f"{name} is a damaged gzip file ({error}). Get a fresh copy.") from error
    return unpacked.getvalue()


def text_in(content: bytes, name: str, encoding: str | None) -> io.TextIOWrapper:
    """Return the content as a stream in which every kind of line end is a newline."""
    if encoding is None:
        # Names are not prose, so an encoding is judged only by whether it decodes.
        matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
        possible = [name for match in matches for name in match.could_be_from_charset]
        encoding = next((each for each in _ENCODINGS if each in possible), None)
        if encoding is None:
            raise PrefrankError(
                f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with "
                f"{option('encoding')}."
            )
        if encoding == "cp1252":
            note(f"{name} is read as Windows-1252. If names look wrong, pass {option('encoding')}.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding)
    except (LookupError, ValueError) as error:
        raise PrefrankError(
            f"There is no text encoding {quoted(encoding)}. Give one such as utf-8, cp1250 or shift-jis."
        ) from error


def _text_table(text: io.TextIOWrapper, name: str) -> Table:
    opening = text.read(2**16)
    text.seek(0)
    if opening.startswith("\ufeff"):
        text.read(1)
    if opening.count("\0") > len(opening) / 8:
        raise PrefrankError(
            f"{name} is not text, or is UTF-16 without a byte-order mark. Then pass "
            f"{option('encoding', 'utf-16-le')}."
        )
    if OLD_HEADER.match(opening):
        raise PrefrankError(
            f"{name} is in the old PrefLib format, from before 2022. Get it again in the current one, whose "
            "header lines start with #."
        )
    suffix = _suffix(name)
    if suffix in ("soc", "soi", "toc", "toi") or _PREFLIB_HEADER.search(opening):
        return PreflibTable(text, name)
    if suffix == "pgn" or TAG.match(opening.lstrip("\ufeff \n")):
        return pgn_table(text, name)
    if suffix in ("json", "jsonl", "ndjson") or re.match(r'\ufeff?\s*(\{\s*"|\[\s*[\[\]{])', opening):
        return json_table(text, name)
    return DelimitedTable(text, name)
