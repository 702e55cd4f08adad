"""The sheets of an xlsx workbook."""

import io
import re
import zipfile
import zlib

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, import_extra, quoted, some_of
from prefrank.reading.formats.table import TOP_ROWS, Block, Blocks, Grid, blocks_of

MAX_UNPACKED_BYTES = 2**30

_FORMULA = re.compile(rb'<c (r="\w+")[^>]*><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*)</v>|<v ?/>)?</c>')
_NO_RESULT = rb'<c \1 t="str"><v>=formula (open the workbook and save it, to calculate this)</v></c>'


def sheet_grids(content: bytes, name: str, sheet: str | None) -> list[Grid]:
    """Open the sheet with this name, or else every sheet that is not hidden."""
    content = _with_faults_as_text(content, name)
    fastexcel = import_extra("fastexcel", "excel", f"Reading {name}")
    try:
        book = fastexcel.read_excel(content)
        titles: list[str] = book.sheet_names
        if sheet is not None and sheet not in titles:
            raise PrefrankError(f"{name} has no sheet {quoted(sheet)}. It has: {some_of(titles, most=20)}.")
        wanted = titles if sheet is None else [sheet]
        sheets = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in wanted]
        return [
            _grid(each.to_polars(), f"{name} sheet {quoted(each.name)}" if len(titles) > 1 else name)
            for each in [each for each in sheets if each.visible == "visible"] or sheets
        ] or [_grid(pl.DataFrame(), name)]
    except fastexcel.FastExcelError as error:
        raise _damaged(name, error) from error


def _grid(cells: pl.DataFrame, name: str) -> Grid:
    def below(start: int, width: int) -> Blocks:
        return blocks_of(Block(cells[start:].get_columns(), np.arange(start, cells.height) + 1))

    return Grid(name, "row", [[(x or "").strip() for x in row] for row in cells.head(TOP_ROWS).rows()], below)


def _with_faults_as_text(content: bytes, name: str) -> bytes:
    """Show errors and uncalculated formulas as text. The library would make them blanks and zeros."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if not any(member.startswith("xl/") for member in archive.namelist()):
            raise PrefrankError(f"{name} is an archive or a saved model, not a table. Unpack an archive.")
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES // 2**20:,} MiB"
            raise PrefrankError(f"{name} unpacks to more than the limit of {limit}. Save the sheet as CSV.")
        parts = {member: archive.read(member) for member in archive.namelist() if member.endswith("ml")}
        mended = {}
        for member, xml in parts.items():
            if member.startswith("xl/worksheets/") and (b"<f" in xml or b' t="e"' in xml):
                is_stale = b"fullCalcOnLoad" in parts.get("xl/workbook.xml", b"")
                is_stale &= {result for _, result in _FORMULA.findall(xml)} <= {b"0", b""}
                shown = _FORMULA.sub(_NO_RESULT, xml) if is_stale else xml
                mended[member] = shown.replace(b' t="e"', b' t="str"')
        if all(parts[member] == xml for member, xml in mended.items()):
            return content
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as copy:
            for member in archive.namelist():
                copy.writestr(member, mended.get(member) or archive.read(member))
        return packed.getvalue()
    except PrefrankError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise _damaged(name, error) from error


def _damaged(name: str, error: Exception) -> PrefrankError:
    cause = str(error).partition("\n")[0]
    return PrefrankError(f"{name} is a damaged workbook ({cause}). Save it again, or as CSV.")
