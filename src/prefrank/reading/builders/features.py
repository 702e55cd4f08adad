"""A table of the features of items or of users."""

import io
import os
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, counted, quoted, warn
from prefrank.core.spelling import spelled
from prefrank.evidence import Ids
from prefrank.evidence.features import Features
from prefrank.reading.formats.frames import memory_table
from prefrank.reading.formats.sources import decoding, file_tables
from prefrank.reading.formats.table import Layout, Table
from prefrank.reading.schema.vocabulary import columns_for, is_id, squashed

MOST_COLUMNS = 2000

_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "\\n")


def as_features(
    source: Any,
    role: str,
    known: Ids,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
) -> Features:
    """Read a file or a data frame. The ``known`` ids help to find the header and the column of ids."""
    if isinstance(source, Features):
        return source
    with decoding(source):
        is_file = isinstance(source, str | os.PathLike | io.IOBase)
        table = file_tables(source, encoding)[0] if is_file else memory_table(source, False)
        layout = _layout(table, role, known)
        columns = _columns(table, layout, skip_bad_rows)
    at = _id_column(layout, columns, role, known)
    ids = _tidied(columns[at], keep_type=True)
    # A column without a name under a header is the row numbers that pandas and R write.
    wanted = [n for n, name in enumerate(layout.names) if n != at and (name or not layout.has_header)]
    cells = pl.DataFrame({layout.shown(n): _tidied(columns[n]) for n in wanted})
    if not wanted:
        raise PrefrankError(f"{table.name} has only ids. Add a column for each feature of the {role}s.")
    if (
        nameless := ids.is_null() & cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    ).any():
        _refuse_or_skip(
            f"{table.name} has {counted(int(nameless.sum()), 'row')} with no {role}", skip_bad_rows
        )
    ids, cells = ids.drop_nulls(), cells.filter(ids.is_not_null())
    if ids.is_empty():
        raise PrefrankError(f"{table.name} has no rows. Give a row for each {role}.")
    distinct, (code,) = Ids.encode(ids)
    return Features(distinct, _one_row_each(cells, code, distinct, table.name), table.name, layout.has_header)


def _layout(table: Table, role: str, known: Ids) -> Layout:
    at = next((at for at, row in enumerate(table.top) if any(row)), None)
    if at is None:
        raise PrefrankError(f"{table.name} is empty. Give a row for each {role}.")
    row = table.top[at]
    if len(row) > MOST_COLUMNS:
        raise PrefrankError(
            f"{table.name} has {len(row):,} columns, and the limit is {MOST_COLUMNS:,}. Join columns of "
            "flags into one of tags, with | between them."
        )
    if not table.names_first and (row[0].isdecimal() or known.find(row[:1])[0] >= 0):
        return Layout([""] * len(row), at, has_header=False)
    return Layout(row, at + 1)


def _columns(table: Table, layout: Layout, skip_bad_rows: bool) -> list[pl.Series]:
    blocks = list(table.blocks(layout, range(len(layout.names))))
    if faults := [fault for block in blocks for fault in block.faults]:
        others = f" ({counted(len(faults), 'bad row')} in all)" if len(faults) > 1 else ""
        _refuse_or_skip(f"{table.name} {table.unit} {faults[0][0]}: {faults[0][1]}{others}", skip_bad_rows)
    if not blocks:
        return [pl.Series(dtype=pl.String) for _ in layout.names]
    return [pl.concat(parts) for parts in zip(*(block.columns for block in blocks), strict=True)]


def _refuse_or_skip(fault: str, skip_bad_rows: bool) -> None:
    if not skip_bad_rows:
        raise PrefrankError(f"{fault}. Fix or remove such rows{spelled(', or pass --skip-bad-rows', '')}.")
    warn(f"{fault}. Such rows are skipped.")


def _id_column(layout: Layout, columns: list[pl.Series], role: str, known: Ids) -> int:
    """Choose among the columns that are named like ids, and the first, by how many known ids they hold."""
    words = [squashed(name) for name in layout.names]
    if role in words:
        return words.index(role)
    named = columns_for(role, layout.names)
    claims = [at for at in named if is_id(layout.names[at])] + [at for at, w in enumerate(words) if w == "id"]
    claims += [*named, next((at for at, name in enumerate(layout.names) if name), 0)]
    return max(claims, key=lambda at: (known.find(_tidied(columns[at], keep_type=True).unique()) >= 0).sum())


def _tidied(column: pl.Series, keep_type: bool = False) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if keep_type and column.dtype.is_numeric():
        return column
    text = column.cast(pl.String).str.strip_chars()
    is_blank = text == "" if keep_type else text.str.to_lowercase().is_in(_BLANKS)
    return pl.select(pl.when(~is_blank).then(text)).to_series()


def _one_row_each(cells: pl.DataFrame, code: Any, ids: Ids, where: str) -> pl.DataFrame:
    """Put the rows in the order of the ids. Several rows of one id give it all of their tags."""
    if len(ids) == len(cells):
        return cells[np.argsort(code)]
    values = cells.group_by(pl.Series("\0", code)).agg(pl.all().drop_nulls().unique().sort()).sort("\0")
    for column in values.drop("\0"):
        differs = column.list.len() > 1
        if differs.any() and cells[column.name].drop_nulls().cast(pl.Float64, strict=False).null_count() == 0:
            raise PrefrankError(
                f"{where} gives {ids.name_some(np.flatnonzero(differs.to_numpy()))} two different numbers "
                f"for {quoted(column.name)}. Keep one row for each."
            )
    return values.drop("\0").select(pl.all().list.join("|").replace("", None))
