"""Tables in each output format, written block by block."""

import io
import json
import os
import sys
import tempfile
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from prefrank.core.messages import PrefrankError, import_extra, note, warn
from prefrank.writing.display import aligned
from prefrank.writing.files import DISK_IS_FULL, check_writable, unwritable, whole_file
from prefrank.writing.text import inert, wrapped

EXTENSIONS = ("csv", "tsv", "json", "parquet", "xlsx")
# Excel's limits.
_MAX_SHEET_ROWS = 1_048_575
_MAX_CELL_CHARACTERS = 32_767
_MAX_EXACT_INTEGER = 10**15 - 1
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^[+-]?\d+(\.\d+)?$"


@dataclass(frozen=True)
class Output:
    """Where a result goes, and in which format."""

    path: Path | None
    format: str
    verbatim: bool

    @classmethod
    def checked(cls, path: Path | None, format: str | None, verbatim: bool) -> "Output":
        """Settle the format, and refuse now what could not be written later."""
        if path is None or str(path) == "-":
            return cls(None, format or ("table" if sys.stdout.isatty() else "csv"), verbatim)
        check_writable(path)
        extension = path.suffix.lower()[1:]
        if extension in EXTENSIONS and format not in (None, extension):
            raise PrefrankError(f"{path} and --format {format} disagree. Leave out --format.")
        if extension not in EXTENSIONS and format is None:
            raise PrefrankError(f"End {path} in one of .{', .'.join(EXTENSIONS)}, or pass --format.")
        if extension == "xlsx":
            import_extra("xlsxwriter", "excel", f"Writing {path}")
        return cls(path, format or extension, verbatim)

    @property
    def is_terminal(self) -> bool:
        """Whether a person is reading as it is written."""
        return self.path is None and sys.stdout.isatty()

    def table(self, blocks: Iterable[pl.DataFrame]) -> None:
        """Write blocks with the same columns as one table. There must be at least one."""
        with self._opened() as out:
            writers = {"table": _aligned, "json": _json, "parquet": _parquet, "xlsx": _workbook}
            writers.get(self.format, self._delimited)(blocks, out)

    def document(self, content: Mapping[str, object]) -> None:
        """Write one JSON object. Tables in it become lists of rows."""
        parts = {
            k: json.loads(v.write_json()) if isinstance(v, pl.DataFrame) else v for k, v in content.items()
        }
        with self._opened() as out:
            out.write(json.dumps(parts, default=str).encode() + b"\n")

    def page(self, *parts: str | list[str] | pl.DataFrame) -> None:
        """Write sentences, lists of lines and tables for a person to read."""
        shown = [part for part in parts if len(part)]
        with self._opened() as out:
            for at, part in enumerate(shown):
                out.write(b"\n" if at else b"")
                if isinstance(part, pl.DataFrame):
                    _aligned([part], out)
                else:
                    for line in map(inert, [part] if isinstance(part, str) else part):
                        out.write((wrapped(line) if out.isatty() else line).encode() + b"\n")

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        if self.path is not None:
            with whole_file(self.path) as draft, draft.open("wb") as out:
                yield out
            return
        try:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        except OSError as error:
            if error.errno not in DISK_IS_FULL:
                raise
            # On exit Python would try to flush the rest, and print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise unwritable("the output", error) from error

    def _delimited(self, blocks: Iterable[pl.DataFrame], out: BinaryIO) -> None:
        guarded, text = False, pl.col(pl.String)
        is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
        for block in _header_and_rows(blocks):
            if not self.verbatim and any(column.any() for column in block.select(is_formula)):
                block = block.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())
                guarded = True
            lines = block.with_columns(text.replace("", None)).write_csv(
                include_header=False, separator="," if self.format == "csv" else "\t"
            )
            out.write(("\n".join(map(inert, lines.split("\n"))) if out.isatty() else lines).encode())
        if guarded:
            note(
                "Text that a spreadsheet would run as a formula now starts with '. --verbatim turns that off."
            )


def _header_and_rows(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield the header as a row like any other, because it too can hold a user's text."""
    for at, block in enumerate(blocks):
        if at == 0:
            yield pl.DataFrame([block.columns], orient="row")
        yield block.cast({pl.Categorical: pl.String, pl.Enum: pl.String})


def _aligned(blocks: Iterable[pl.DataFrame], out: BinaryIO) -> None:
    out.writelines(f"{line}\n".encode() for line in aligned(pl.concat(list(blocks))))


def _json(blocks: Iterable[pl.DataFrame], out: BinaryIO) -> None:
    out.write(b"[")
    for at, block in enumerate(block for block in blocks if block.height):
        rows = block.write_json()[1:-1]
        out.write((b",\n" if at else b"") + (inert(rows) if out.isatty() else rows).encode())
    out.write(b"]\n")


def _parquet(blocks: Iterable[pl.DataFrame], out: BinaryIO) -> None:
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for at, block in enumerate(blocks):
            parts.append(Path(folder, f"{at}.parquet"))
            block.write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(out)


def _workbook(blocks: Iterable[pl.DataFrame], out: BinaryIO) -> None:
    kept, row_count = [], 0
    for block in blocks:
        kept.append(block)
        row_count += block.height
        if row_count > _MAX_SHEET_ROWS:
            raise PrefrankError(f"A sheet is limited to {_MAX_SHEET_ROWS:,} rows. Write .csv or .parquet.")
    xlsxwriter, packed = import_extra("xlsxwriter", "excel", "Writing xlsx"), io.BytesIO()
    # XlsxWriter leaves its temporary files behind when it fails, so they get a folder that we remove.
    with tempfile.TemporaryDirectory() as folder:
        book = xlsxwriter.Workbook(
            packed, {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": folder}
        )
        _fill_sheet(book.add_worksheet(), pl.concat(kept))
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            # The failed call still holds its archive open, which would complain if it outlived our buffer.
            traceback.clear_frames(error.args[0].__traceback__)
            raise error.args[0] from None
    out.write(packed.getbuffer())


def _fill_sheet(sheet: Any, table: pl.DataFrame) -> None:
    is_cut = False
    for line, row in enumerate(chain([table.columns], table.iter_rows())):
        for at, cell in enumerate(row):
            if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) <= _MAX_EXACT_INTEGER):
                sheet.write_number(line, at, cell)
            elif cell is not None:
                # Unlike write, write_string never makes a formula of text.
                sheet.write_string(line, at, str(cell))
                is_cut |= len(str(cell)) > _MAX_CELL_CHARACTERS
    if is_cut:
        warn(f"Text was cut to the {_MAX_CELL_CHARACTERS:,} characters that fit a cell. A .csv keeps it all.")
