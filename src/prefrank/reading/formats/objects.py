"""Plain Python collections as frames: a dict of columns, a list of records or a list of rows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, quoted
from prefrank.evidence.ids import as_column
from prefrank.reading.formats.records import flattened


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
    return pl.DataFrame(
        {str(k): typed_column(lists.get(str(k), [cell] * length)) for k, cell in columns.items()}
    )


def frame_of_rows(rows: Iterable[Any], pair_names: Sequence[str]) -> pl.DataFrame:
    """Return dicts, named tuples or plain rows as a frame. Plain rows of two get ``pair_names``."""
    listed = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if not listed:
        raise PrefrankError("The list is empty. Give at least one row.")
    if all(isinstance(row, Mapping) for row in listed):
        listed = [flattened(row) for row in listed]
        keys = dict.fromkeys(key for row in listed for key in row)
        return frame_of_columns({key: [row.get(key) for row in listed] for key in keys})
    for at, row in enumerate(listed):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) != len(listed[0]):
            raise PrefrankError(
                f"Row {at} of the list is {quoted(row)}. Give every row as a dict, or as tuples of one "
                "length, such as (winner, loser)."
            )
    names = pair_names if len(listed[0]) == 2 else range(len(listed[0]))
    return frame_of_columns(dict(zip(names, zip(*listed, strict=True), strict=True)))


def typed_column(cells: list[Any]) -> pl.Series:
    """Return Python values in their common type. None and NaN are missing, and a mixture is text."""
    cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    present = [at for at, cell in enumerate(cells) if cell is not None and cell == cell]
    values = [json.dumps(x, default=str) if isinstance(x := cells[at], list | tuple) else x for at in present]
    numbers = all(isinstance(value, int | float | np.number) for value in values)
    if numbers and any(isinstance(value, float | np.floating) for value in values):
        values = [float(value) for value in values]
    column = as_column(values)
    return column if len(present) == len(cells) else column.clear(len(cells)).scatter(present, column)
