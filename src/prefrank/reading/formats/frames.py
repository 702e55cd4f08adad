"""Tables whose columns have names and types: data frames, Parquet files and matrices."""

import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, quoted
from prefrank.evidence.factorising import SAMPLE_ROWS, is_varied
from prefrank.reading.formats.objects import frame_of_columns, frame_of_rows, typed_column
from prefrank.reading.formats.table import INDEX, TOP_ROWS, Block, Layout, Table

MOST_PARQUET_ROWS = 500_000_000

_POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class FrameTable(Table):
    """A Polars frame, of which only the wanted columns are ever collected."""

    unit = "row index"
    names_first = True
    handwritten = False

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, name: str = "the table") -> None:
        self.name = name
        head = self._collected(frame.head(TOP_ROWS))
        while nested := [name for name, kind in head.schema.items() if kind == pl.Struct]:
            frame = frame.unnest(nested, separator=".")
            head = self._collected(frame.head(TOP_ROWS))
        self._frame = frame
        self.labels: list[Any] = list(head.columns)
        self.top = _top(
            self.labels, head.with_columns(pl.selectors.datetime().cast(pl.Datetime("ms"))).iter_columns()
        )

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        distinct = list(dict.fromkeys(positions))
        frame = self._collected(self._frame.select(pl.nth(distinct)))
        yield _block([frame.to_series(distinct.index(at)) for at in positions])

    def _collected(self, frame: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
        try:
            return frame.collect() if isinstance(frame, pl.LazyFrame) else frame
        except _POLARS_FAILURES as error:
            raise _damaged(self.name, error) from error


class ForeignTable(Table):
    """A pandas or Arrow table. Only the wanted columns are converted."""

    unit = "row index"
    names_first = True
    handwritten = False
    name = "the table"

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.labels: list[Any] = list(frame.columns)
        head = frame.head(TOP_ROWS)
        self.top = _top(self.labels, (head.get_column(label).to_list() for label in self.labels))

    def blocks(self, layout: Layout, positions: Sequence[int]) -> Iterator[Block]:
        yield _block([_converted(self._frame.get_column(self.labels[at])) for at in positions])


def parquet_table(content: bytes, name: str) -> Table:
    """Open a Parquet file."""
    try:
        # Only the moments matter here, and Polars would otherwise panic at a zone such as +05:30.
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
        frame = pl.scan_parquet(io.BytesIO(content))
        rows = frame.select(pl.len()).collect().item()
    except _POLARS_FAILURES as error:
        raise _damaged(name, error) from error
    if rows > MOST_PARQUET_ROWS:
        raise PrefrankError(
            f"{name} has {rows:,} rows, and the limit is {MOST_PARQUET_ROWS:,}. Take a sample, or add up "
            "identical rows in a weight column."
        )
    return FrameTable(frame, name)


def memory_table(source: Any, wide: bool, square: bool = False) -> Table:
    """Wrap a data frame, a SciPy sparse matrix or, for a wide sheet, a NumPy matrix."""
    if isinstance(source, Mapping) and not hasattr(source, "tocoo"):
        source = frame_of_columns(source)
    elif isinstance(source, list | tuple | Iterator):
        source = frame_of_rows(source, ("winner", "loser"))
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return FrameTable(source)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(source) and source.ndim == 2 and not wide:
        cells = source.tocoo()
        columns = {
            "user": cells.row.astype(np.int64),
            "item": cells.col.astype(np.int64),
            "rating": cells.data,
        }
        return FrameTable(pl.DataFrame(columns), "the matrix")
    if sparse is not None and sparse.issparse(source) and source.ndim == 2 and square:
        source = source.toarray()
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iuf" and wide:
        frame = pl.DataFrame(np.asarray(source), [str(at) for at in range(source.shape[1])], orient="row")
        matrix = FrameTable(frame.with_row_index("user"), "the matrix")
        matrix.labels[1:] = range(source.shape[1])
        return matrix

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
    return ForeignTable(frame)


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


def _converted(column: Any) -> pl.Series:
    import narwhals as nw

    if column.dtype == nw.String and hasattr(native := column.to_native(), "factorize"):
        sample = native.iloc[:: len(native) // SAMPLE_ROWS + 1]
        if not is_varied(len(sample), sample.nunique(), len(native)):
            # Converting each distinct text once is far quicker than converting every cell.
            return _coded(native).alias(str(column.name))
    if getattr(column.dtype, "time_zone", None):
        # Polars knows no zone such as +05:30.
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    try:
        converted: pl.Series = column.to_polars()
    except (ValueError, TypeError, ImportError, AttributeError, OverflowError):
        # PyArrow may be absent, and a pandas column of mixed Python objects has no type in it.
        cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
        return typed_column([None if gap else cell for cell, gap in cells]).alias(str(column.name))
    return converted


def _coded(native: Any) -> pl.Series:
    """Return a pandas column of text as categories."""
    if getattr(native.dtype, "storage", "").startswith("pyarrow"):
        # pandas would do the same, and then copy the codes twice.
        encoded = native.array.__arrow_array__().dictionary_encode().combine_chunks()
        codes, texts = pl.Series(encoded.indices), pl.Series(encoded.dictionary, dtype=pl.String)
    else:
        found, distinct = native.factorize()
        codes = pl.Series(found.astype(np.int32)).scatter(np.flatnonzero(found < 0), None)
        texts = typed_column(distinct.tolist()).cast(pl.String)
    return texts.cast(pl.Categorical(pl.Categories.random())).gather(codes.reinterpret(signed=False))


def _block(columns: list[pl.Series], first_row: int = 0) -> Block:
    for column in columns:
        if isinstance(column.dtype, pl.Struct | pl.Binary | pl.Object | pl.BaseExtension):
            raise PrefrankError(
                f"The column {quoted(column.name)} has the type {column.dtype}. Use text, numbers or dates."
            )
    return Block(columns, np.arange(first_row, first_row + len(columns[0])))


def _top(labels: list[Any], columns: Any) -> list[list[str]]:
    rows = [labels, *zip(*columns, strict=True)]
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


def _damaged(name: str, error: BaseException) -> PrefrankError:
    cause = str(error).partition("\n")[0]
    return PrefrankError(f"Cannot read {name}: {cause}. If it is a damaged file, get a fresh copy.")
