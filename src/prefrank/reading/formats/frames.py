"""Tables whose columns have names and types: data frames, Parquet files, matrices and Python collections."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, quoted
from prefrank.evidence.factorising import SAMPLE_ROWS, is_varied
from prefrank.evidence.ids import as_column
from prefrank.reading.formats.records import fields_of
from prefrank.reading.formats.table import INDEX, Block, Table, growing_slices

MAX_PARQUET_ROWS = 500_000_000

_POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def frame_table(frame: pl.DataFrame | pl.LazyFrame, name: str = "the table") -> Table:
    """Wrap a Polars frame, of which only the wanted columns are ever collected."""

    def collected(part: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
        try:
            return part.collect() if isinstance(part, pl.LazyFrame) else part
        except _POLARS_FAILURES as error:
            raise _damaged(name, error) from error

    def blocks(positions: Sequence[int], size: int | None) -> Iterator[Block]:
        distinct = list(dict.fromkeys(positions))
        for rows in growing_slices(length, size):
            part = collected(frame.select(pl.nth(distinct))[rows])
            columns = [_plain(part.to_series(distinct.index(at))) for at in positions]
            yield Block(columns, np.arange(rows.start, rows.stop, dtype=np.int32))

    while nested := [key for key, kind in collected(frame.head(0)).schema.items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    names = frame.collect_schema().names()
    length = len(frame) if isinstance(frame, pl.DataFrame) else collected(frame.select(pl.len())).item()
    if length > MAX_PARQUET_ROWS:
        raise PrefrankError(
            f"{name} has {length:,} rows, and the limit is {MAX_PARQUET_ROWS:,}. Take a sample, or add up "
            "identical rows in a weight column."
        )
    return Table(name, [key.strip() for key in names], blocks)


def parquet_table(content: bytes, name: str) -> Table:
    """Open a Parquet file."""
    # Polars would otherwise panic at a zone such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    return frame_table(pl.scan_parquet(io.BytesIO(content)), name)


def memory_table(source: Any, wide: bool = False, square: bool = False) -> Table:
    """Wrap a data frame, a collection, a SciPy sparse matrix or, for a sheet, a NumPy matrix."""
    if isinstance(source, Mapping) and not hasattr(source, "tocoo"):
        source = frame_of_columns(source)
    elif isinstance(source, list | tuple | Iterator):
        source = frame_of_rows(source, ("winner", "loser"))
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return frame_table(source)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(source) and source.ndim == 2 and (square or not wide):
        if not square:
            return frame_table(_stored_cells(source), "the matrix")
        source = source.toarray()
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iuf" and wide:
        frame = pl.DataFrame(np.asarray(source), [str(at) for at in range(source.shape[1])], orient="row")
        matrix = frame_table(frame.with_row_index("user"), "the matrix")
        return replace(matrix, labels=["user", *range(source.shape[1])])
    return _foreign_table(source, wide, square)


def _stored_cells(matrix: Any) -> pl.DataFrame:
    """SciPy adds up the entries of one cell. A stored 0 is a rating, unless it pads a block or band."""
    cells = matrix.tocoo(copy=True)
    cells.sum_duplicates()
    if matrix.format in ("bsr", "dia"):
        cells.eliminate_zeros()
    columns = {"user": cells.row.astype(np.int64), "item": cells.col.astype(np.int64), "rating": cells.data}
    return pl.DataFrame(columns)


def _foreign_table(source: Any, wide: bool, square: bool) -> Table:
    """Wrap a pandas or Arrow table. Only the wanted columns are converted."""
    import narwhals as nw

    try:
        frame = with_index(source, wide, square)
    except (ValueError, nw.exceptions.NarwhalsError) as error:
        raise PrefrankError(f"The table cannot be used ({error}). Give each column its own name.") from error
    if not isinstance(frame, nw.DataFrame):
        raise PrefrankError(
            f"Cannot read a {type(source).__name__}. Give a path, a pandas, Polars or Arrow table, a SciPy "
            "sparse matrix, records or, with wide=True or matrix=True, a NumPy matrix."
        )
    labels = list(frame.columns)

    def blocks(positions: Sequence[int], size: int | None) -> Iterator[Block]:
        for rows in growing_slices(len(frame), size):
            columns = [_plain(_converted(frame.get_column(labels[at])[rows])) for at in positions]
            yield Block(columns, np.arange(rows.start, rows.stop, dtype=np.int32))

    return Table("the table", [str(label).strip() for label in labels], blocks, labels=labels)


def with_index(source: Any, wide: bool = False, square: bool = False) -> Any:
    """Return a table as Narwhals sees it, with a pandas index as a column unless it numbers the rows."""
    import narwhals as nw

    frame = nw.from_native(source, eager_only=True, pass_through=True)
    index = nw.maybe_get_index(frame) if isinstance(frame, nw.DataFrame) else None
    if index is None or set(index.names) & set(frame.columns):
        return frame
    if any(name is not None for name in index.names):
        return nw.from_native(source.reset_index(), eager_only=True)
    is_numbering = type(index).__name__ == "RangeIndex" or (index.dtype.kind in "iu" and not wide)
    if (is_numbering and not square) or index.nlevels > 1:
        return frame
    return nw.from_native(source.rename_axis(INDEX).reset_index(), eager_only=True)


def frame_of_columns(columns: Mapping[Any, Any]) -> pl.DataFrame:
    """Return a dict of columns as a frame. A single value stands for a whole column of it."""
    lists = {
        str(name): list(cells.values() if isinstance(cells, Mapping) else cells)
        for name, cells in columns.items()
        if isinstance(cells, Iterable) and not isinstance(cells, str)
    }
    lengths = {len(cells) for cells in lists.values()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{quoted(name)} has {len(cells):,}" for name, cells in lists.items())
        raise PrefrankError(f"The columns differ in length: {sizes}. Give each a value for every row.")
    length = max(lengths, default=1)
    return pl.DataFrame({str(k): _typed(lists.get(str(k), [cell] * length)) for k, cell in columns.items()})


def frame_of_rows(rows: Iterable[Any], pair_names: Sequence[str]) -> pl.DataFrame:
    """Return dicts, named tuples or plain rows as a frame. Plain rows of two get ``pair_names``."""
    listed = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if not listed:
        raise PrefrankError("The list is empty. Give at least one row.")
    if all(isinstance(row, Mapping) for row in listed):
        return frame_of_columns(fields_of(listed, "The list"))
    for at, row in enumerate(listed):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != len(listed[0]):
            raise PrefrankError(
                f"Row {at} of the list is {quoted(row)}. Give every row as a dict, or as tuples of one "
                "length, such as (winner, loser)."
            )
    names = pair_names if len(listed[0]) == 2 else range(len(listed[0]))
    return frame_of_columns(dict(zip(names, zip(*listed, strict=True), strict=True)))


def _typed(cells: list[Any]) -> pl.Series:
    """Return Python values in their common type. None and NaN are missing, and a mixture is text."""
    cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    present = [at for at, cell in enumerate(cells) if cell is not None and cell == cell]
    values = [cells[at] for at in present]
    values = [json.dumps(x, default=str) if isinstance(x, list | tuple | dict) else x for x in values]
    numbers = all(isinstance(value, int | float | np.number) for value in values)
    if numbers and any(isinstance(value, float | np.floating) for value in values):
        values = [float(value) for value in values]
    column = as_column(values)
    if column.dtype == pl.Object:
        column = as_column(map(str, values))
    return column if len(present) == len(cells) else column.clear(len(cells)).scatter(present, column)


def _converted(column: Any) -> pl.Series:
    import narwhals as nw

    if column.dtype == nw.String and len(column) > SAMPLE_ROWS and hasattr(column.to_native(), "factorize"):
        sample = column.to_native().iloc[:: len(column) // SAMPLE_ROWS + 1]
        if not is_varied(len(sample), sample.nunique(), len(column)):
            # Converting each distinct text once is far quicker than converting every cell.
            return _coded(column.to_native())
    zone = getattr(column.dtype, "time_zone", None) or "UTC"
    try:
        # Polars knows no zone such as +05:30, and no pandas period, so those go through text.
        if (zone == "UTC" or "/" in zone) and column.dtype != nw.Unknown:
            converted: pl.Series = column.to_polars()
            return converted
    except (ValueError, TypeError, ImportError, AttributeError, OverflowError):
        # PyArrow may be absent, and a pandas column of mixed Python objects has no type in it.
        pass
    cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
    is_dated = column.dtype == nw.Datetime
    return _typed([None if gap else cell.isoformat() if is_dated else cell for cell, gap in cells])


def _coded(native: Any) -> pl.Series:
    """Return a pandas column of text as categories."""
    if getattr(native.dtype, "storage", "").startswith("pyarrow"):
        # pandas would do the same, and then copy the codes twice.
        encoded = native.array.__arrow_array__().dictionary_encode().combine_chunks()
        codes, texts = pl.Series(encoded.indices), pl.Series(encoded.dictionary, dtype=pl.String)
    else:
        found, distinct = native.factorize()
        codes = pl.Series(found.astype(np.int32)).scatter(np.flatnonzero(found < 0), None)
        texts = _typed(distinct.tolist()).cast(pl.String)
    names, codes = texts.cast(pl.Categorical(pl.Categories.random())), codes.reinterpret(signed=False)
    # Polars numbers new categories in order, though it does not promise to. Then the codes need no copy.
    return (
        codes.cat.to(names.dtype)
        if (names.to_physical() == np.arange(len(names))).all()
        else names.gather(codes)
    )


def _plain(column: pl.Series) -> pl.Series:
    """Write bytes as text: sixteen of them as a UUID, and others as the text that old files keep so."""
    column = column.ext.storage() if isinstance(column.dtype, pl.BaseExtension) else column
    if zone := re.fullmatch(r"([+-])(\d\d):(\d\d)", getattr(column.dtype, "time_zone", None) or ""):
        # Polars cannot work in a zone such as +05:30, so these go through text.
        local = column.dt.epoch("ms") + int(zone[1] + "60000") * (60 * int(zone[2]) + int(zone[3]))
        return local.cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.3f") + zone[0]
    if column.dtype != pl.Binary:
        return column
    if not (column.bin.size() == 16).all():
        with suppress(pl.exceptions.ComputeError):
            return column.cast(pl.String)
    return column.bin.encode("hex").str.replace(r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")


def _damaged(name: str, error: BaseException) -> PrefrankError:
    cause = str(error).partition("\n")[0]
    return PrefrankError(f"Cannot read {name}: {cause}. If it is a damaged file, get a fresh copy.")
