"""The sheets of an xlsx workbook."""

import io
import zipfile
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, import_extra, quoted, some_of
from prefrank.reading.formats.table import TOP_ROWS, Block, Layout, Table

MOST_UNPACKED = 2**30


class SheetTable(Table):
    """One sheet, with every cell as text."""

    def __init__(self, cells: pl.DataFrame, name: str) -> None:
        self.name = name
        self._cells = cells
        self.top = [[(cell or "").strip() for cell in row] for row in cells.head(TOP_ROWS).iter_rows()]

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        body = self._cells[layout.start :]
        yield Block([body.to_series(at) for at in positions], layout.start + 1 + np.arange(body.height))


def sheet_tables(content: bytes, name: str, sheet: str | None) -> list[Table]:
    """Open the sheet with this name, or else every sheet that is not hidden."""
    _check_archive(content, name)
    fastexcel = import_extra("fastexcel", "excel", f"Reading {name}")
    try:
        book = fastexcel.read_excel(content)
        titles: list[str] = book.sheet_names
        if sheet is not None and sheet not in titles:
            raise PrefrankError(
                f"{name} has no sheet {quoted(sheet)}. It has: {some_of(titles, len(titles), 20)}."
            )
        wanted = titles if sheet is None else [sheet]
        sheets = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in wanted]
        return [
            SheetTable(each.to_polars(), f"{name} sheet {quoted(each.name)}" if len(titles) > 1 else name)
            for each in [each for each in sheets if each.visible == "visible"] or sheets
        ] or [SheetTable(pl.DataFrame(), name)]
    except fastexcel.FastExcelError as error:
        raise _damaged(name, error) from error


def _check_archive(content: bytes, name: str) -> None:
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise _damaged(name, error) from error
    if not any(member.filename.startswith("xl/") for member in members):
        raise PrefrankError(
            f"{name} is an archive or a saved model, not a table of evidence. If it is an archive, unpack it."
        )
    if sum(member.file_size for member in members) > MOST_UNPACKED:
        raise PrefrankError(
            f"{name} unpacks to more than the limit of {MOST_UNPACKED // 2**20:,} MiB. Save the sheet as CSV."
        )


def _damaged(name: str, error: Exception) -> PrefrankError:
    cause = str(error).partition("\n")[0]
    return PrefrankError(f"{name} is a damaged workbook ({cause}). Save it again, or as CSV.")
