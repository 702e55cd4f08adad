"""Tables whose columns have names and types: data frames, Parquet files and matrices."""

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, quoted
from prefrank.numerics.threads import spans
from prefrank.reading.formats.objects import frame_of_columns, frame_of_rows
from prefrank.reading.formats.table import TOP_ROWS, Block, Layout, Table
from prefrank.reading.schema.vocabulary import columns_for, squashed

MOST_PARQUET_ROWS = 500_000_000

_BLOCK_ROWS = 250_000

_POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class FrameTable(Table):
    """A Polars frame, of which only the wanted columns are ever collected."""

    unit = "row index"
    names_first = True
    handwritten = False

    def __init__(self, frame: pl.DataFrame | pl.LazyFrame, name: str = "the table") -> None:
        self.name = name
        self._frame = frame
        head = self._collected(frame.head(TOP_ROWS))
        self.labels: list[Any] = list(head.columns)
        self.top = _top(self.labels, head.iter_columns())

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
        import narwhals as nw

        columns = [self._frame.get_column(self.labels[at]) for at in positions]
        # Converted text is bulky, so it comes a block at a time. Other types are settled by the whole column.
        whole = [None if column.dtype == nw.String else _converted(column) for column in columns]
        for rows in spans(len(self._frame), _BLOCK_ROWS) or [slice(0, 0)]:
            parts = [
                _converted(column[rows]).cast(pl.String) if ready is None else ready[rows]
                for column, ready in zip(columns, whole, strict=True)
            ]
            yield _block(parts, rows.start)


def parquet_table(content: bytes, name: str) -> Table:
    """Open a Parquet file."""
    try:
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


def memory_table(source: Any, wide: bool) -> Table:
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
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "iuf" and wide:
        matrix = FrameTable(pl.DataFrame(source, orient="row").with_row_index("user"), "the matrix")
        matrix.labels[1:] = range(source.shape[1])
        return matrix

    import narwhals as nw

    try:
        frame = nw.from_native(source, eager_only=True, pass_through=True)
        index = nw.maybe_get_index(frame) if isinstance(frame, nw.DataFrame) else None
        if index is not None and _holds_ids(index, frame, wide):
            frame = nw.from_native(source.reset_index(), eager_only=True)
    except (ValueError, nw.exceptions.NarwhalsError) as error:
        raise PrefrankError(f"The table cannot be used ({error}). Give each column its own name.") from error
    if not isinstance(frame, nw.DataFrame):
        raise PrefrankError(
            f"Cannot read a {type(source).__name__}. Give a path, a pandas, Polars or Arrow table, a SciPy "
            "sparse matrix or, with wide=True, a NumPy matrix."
        )
    return ForeignTable(frame)


def _holds_ids(index: Any, frame: Any, wide: bool) -> bool:
    """A pandas index is a column if it has a name, or if it labels the raters of a wide sheet."""
    if any(name is not None for name in index.names):
        return not set(index.names) & set(frame.columns)
    if not wide or index.dtype.kind not in "iu":
        return wide
    # Whole numbers may be only what filtering left of the row numbers, so a column of raters comes first.
    names = [str(name) for name in frame.columns]
    has_raters = columns_for("user", names) or "id" in map(squashed, names)
    only_numbers = all(dtype.is_numeric() for dtype in frame.schema.values())
    return only_numbers and not has_raters and type(index).__name__ != "RangeIndex"


def _converted(column: Any) -> pl.Series:
    try:
        converted: pl.Series = column.to_polars()
    except (ValueError, TypeError, ImportError, OverflowError):
        # A pandas column of mixed Python objects has no type in Arrow.
        cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
        return pl.Series(str(column.name), [None if gap else str(cell) for cell, gap in cells], pl.String)
    return converted


def _block(columns: list[pl.Series], first_row: int = 0) -> Block:
    for column in columns:
        if column.dtype.is_nested() or isinstance(column.dtype, pl.Binary | pl.Object | pl.BaseExtension):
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
