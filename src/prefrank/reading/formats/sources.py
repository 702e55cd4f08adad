"""From a path or standard input to bytes, and from bytes to the right kind of table."""

import filecmp
import gzip
import io
import os
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TextIO
from urllib.parse import unquote

import polars as pl
from charset_normalizer import from_bytes

from prefrank.core.messages import PrefrankError, note, quoted, some_of
from prefrank.core.spelling import option
from prefrank.reading.formats import pgn, preflib
from prefrank.reading.formats.delimited import delimited_grid
from prefrank.reading.formats.frames import memory_table, parquet_table
from prefrank.reading.formats.records import json_table
from prefrank.reading.formats.study import study_table
from prefrank.reading.formats.table import Grid, Table
from prefrank.reading.formats.workbook import sheet_grids
from prefrank.study.file import is_study

File = str | os.PathLike[str] | IO[Any]

MAX_UNPACKED_BYTES = 8 * 2**30
_MAX_EXPANSION = 200
_ALWAYS_UNPACKED = 2**28

_UNREAD_FORMATS = {
    b"BZh9": "packed with bzip2. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it first",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook. Save it as xlsx without a password",
    b"SQLite format 3\0": "a database, but not a study. Give the path of a study, or export a table",
}
_TABLE_SUFFIX = re.compile("csv|tsv|tab|txt|data?|inter|jsonl?|ndjson|parquet|xlsx|pgn|[st]o[ci]")
_PROSE = re.compile("readme|licen[cs]e", re.IGNORECASE)


def is_file(source: object) -> bool:
    """Whether this is a path or an open file, and not a table in memory."""
    return isinstance(source, str | os.PathLike) or hasattr(source, "readline")


def tables_in(
    source: Any, encoding: str | None = None, sheet: str | None = None, *, spaces: bool = True
) -> list[Table | Grid]:
    """Open a path, an open file, "-" for standard input or an object. Only a workbook has several tables."""
    if not is_file(source):
        return [memory_table(source)]
    name = name_of(source)
    if isinstance(source, str | os.PathLike) and sheet is None and is_study(source):
        return [study_table(source, name)]
    content = _content(source, name)
    if isinstance(content, str):
        content, encoding = content.encode(), "utf-8"
    if content.startswith(b"\x1f\x8b"):
        content = _unpacked(content, name)
    if content.startswith(b"PK\x03\x04"):
        return list(sheet_grids(content, name, sheet))
    if sheet is not None:
        raise PrefrankError(f"{name} is not a workbook, so it has no sheets. Leave out {option('sheet')}.")
    if content.startswith(b"PAR1"):
        return [parquet_table(content, name)]
    for signature, what in _UNREAD_FORMATS.items():
        if content.startswith(signature):
            raise PrefrankError(f"{name} is {what}.")
    return [_text_table(text_in(content, name, encoding), name, spaces)]


def files_in(folder: Path) -> list[Path]:
    """Return the files of a folder and its subfolders that could be tables, in order and each once."""
    found = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    found = [path for path in found if not any(part[0] in "._~" for part in path.relative_to(folder).parts)]
    files = [path for path in found if _suffix(path.name) in preflib.SUFFIXES] or [
        path for path in found if _TABLE_SUFFIX.fullmatch(_suffix(path.name)) and not _PROSE.match(path.name)
    ]
    if others := [path.name for path in sorted(set(found) - set(files))]:
        note(f"Not read from {folder}, because they are not tables: {some_of(others)}.")
    if not files:
        raise PrefrankError(
            f"The folder {folder} holds no table. Give a file, or a folder of files such as CSV."
        )
    alike, copies = defaultdict[object, list[Path]](list), []
    for path in sorted(
        files, key=lambda path: (*preflib.SUFFIXES, _suffix(path.name)).index(_suffix(path.name))
    ):
        earlier = alike[path.stat().st_size, *partitions_of(path, folder).items()]
        election = alike[path.with_suffix("")] if _suffix(path.name) in preflib.SUFFIXES else []
        if election or any(filecmp.cmp(path, other, shallow=False) for other in earlier):
            copies.append(path)
        earlier.append(path)
        election.append(path)
    if copies:
        note(f"Not read from {folder}, because they repeat another file: {some_of(x.name for x in copies)}.")
    return sorted(set(files) - set(copies))


def partitions_of(path: Path, folder: Path) -> dict[str, str]:
    """Return the columns that Hive, Spark and Arrow keep in the names of folders, as in date=2024-01-31/."""
    parts = (part.partition("=") for part in path.relative_to(folder).parts[:-1] if "=" in part)
    return {key: unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, _, value in parts}


def with_constant(table: Table, name: str, value: str) -> Table:
    """Return the table with a column that holds one value, unless it has a column of that name."""
    if name in table.names:
        return table
    wider = table.with_column(name, [0], lambda cells: pl.repeat(value, len(cells), eager=True))
    return replace(wider, consumed=table.consumed)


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
    limit = min(MAX_UNPACKED_BYTES, max(_ALWAYS_UNPACKED, _MAX_EXPANSION * len(packed)))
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


def text_in(content: bytes, name: str, encoding: str | None) -> Callable[[], TextIO]:
    """Return a function that opens the content as text, in which every kind of line end is a newline."""
    if encoding is None:
        # Names are not prose, so no sample of them is judged: the first encoding that decodes is taken.
        allowed = ["utf_8", "utf_16", "cp1252"]
        match = from_bytes(
            content, 1, 1, threshold=1e9, cp_isolation=allowed, preemptive_behaviour=False
        ).best()
        if match is None:
            raise PrefrankError(
                f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with "
                f"{option('encoding')}."
            )
        encoding = match.encoding
        if encoding == "cp1252":
            note(f"{name} is read as Windows-1252. If names look wrong, pass {option('encoding')}.")

    def opened() -> TextIO:
        try:
            text = io.TextIOWrapper(io.BytesIO(content), encoding)
        except (LookupError, ValueError) as error:
            raise PrefrankError(
                f"There is no text encoding {quoted(encoding)}. Give one such as utf-8, cp1250 or shift-jis."
            ) from error
        if text.read(1) != "\ufeff":
            text.seek(0)
        return text

    return opened


def _text_table(opened: Callable[[], TextIO], name: str, spaces: bool) -> Table | Grid:
    opening, suffix = opened().read(2**16), _suffix(name)
    if opening.count("\0") > len(opening) / 8:
        raise PrefrankError(
            f"{name} is not text, or is UTF-16 without a byte-order mark. Then pass "
            f"{option('encoding', 'utf-16-le')}."
        )
    if preflib.OLD_HEADER.match(opening):
        raise PrefrankError(
            f"{name} is in the old PrefLib format, from before 2022. Get it again in the current one, whose "
            "header lines start with #."
        )
    if suffix in preflib.SUFFIXES or preflib.HEADER.search(opening):
        return preflib.preflib_table(opened(), name)
    if suffix == "pgn" or pgn.OPENING.match(opening):
        return pgn.pgn_table(opened().read(), name)
    if suffix in ("json", "jsonl", "ndjson") or re.match(r'\s*(\{\s*"|\[\s*[\[\]{])', opening):
        return json_table(opened(), name)
    return delimited_grid(opened, name, spaces=spaces)
