"""A table of the features of items or of users."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, quoted, warn
from prefrank.evidence import Ids
from prefrank.evidence.features import Features
from prefrank.reading.builders.groups import kept_ids, owners
from prefrank.reading.builders.side_files import opened
from prefrank.reading.cells.rows import Rows
from prefrank.reading.formats.sources import decoding
from prefrank.reading.formats.table import Table, as_text
from prefrank.reading.schema.forms import Form, Request, Roles
from prefrank.reading.schema.numbers import Numbers
from prefrank.reading.schema.vocabulary import columns_for, is_id, squashed

MAX_COLUMNS = 2000

_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "\\n")


def as_features(
    source: Any, role: str, known: Ids, encoding: str | None = None, skip_bad_rows: bool = False
) -> Features:
    """Read a file or a data frame. The ``known`` ids help to find the header and the column of ids."""
    if isinstance(source, Features):
        return source
    table = opened(source, encoding, lambda row, _: not row[0].isdecimal() and known.find(row[:1])[0] < 0)
    if len(table.names) > MAX_COLUMNS:
        raise PrefrankError(
            f"{table.name} has {len(table.names):,} columns, and the limit is {MAX_COLUMNS:,}. Join columns "
            "of flags into one of tags, with | between them."
        )
    with decoding(source):
        at = _id_column(table, role, known)
        roles = Roles(Form("features", (role,)), table, {role: [at]})
        rows = Rows([roles], Request(skip_bad_rows=skip_bad_rows, keeps_every_column=True))
    wanted = table.unused([at])
    if not wanted:
        raise PrefrankError(f"{table.name} has only ids. Add a column for each feature of the {role}s.")
    every = owners(rows, role)
    columns = {table.shown(n): rows.labels("own", n) for n in wanted}
    rows.settle()
    ids, code = kept_ids(rows, every)
    cells = pl.DataFrame(
        {
            name: _plain_numbers(_feature_cells(x.values), table.name, name).gather(rows.kept(x.code))
            for name, x in columns.items()
        }
    )
    return Features(ids, _one_row_each(cells, code, ids, table.name), table.name, table.has_header)


def _id_column(table: Table, role: str, known: Ids) -> int:
    """Choose among the columns that are named like ids, and the first, by how many known ids they hold."""
    words = [squashed(name) for name in table.names]
    if role in words:
        return words.index(role)
    named = columns_for(role, table.names)
    claims = [at for at in named if is_id(table.names[at])] + [at for at, w in enumerate(words) if w == "id"]
    claims += [*named, next((at for at, name in enumerate(table.names) if name), 0)]
    cells = dict(zip(claims, table.head(claims, 200).columns, strict=True))
    names = {at: as_text(column).drop_nulls().str.strip_chars().unique() for at, column in cells.items()}
    return max(claims, key=lambda at: (known.find(names[at]) >= 0).sum())


def _feature_cells(values: pl.Series) -> pl.Series:
    """Make the words that programs write for a missing value null. Lists, also those in JSON, stay lists."""
    if values.dtype.is_nested():
        return values.arr.to_list() if isinstance(values.dtype, pl.Array) else values
    text = values.cast(pl.String).str.strip_chars()
    text = pl.select(pl.when(~text.str.to_lowercase().is_in(_BLANKS)).then(text)).to_series()
    if text.null_count() < len(text) and (text.str.starts_with("[") & text.str.ends_with("]")).all():
        with suppress(pl.exceptions.PolarsError):
            lists = text.str.json_decode(pl.List(pl.String))
            with suppress(pl.exceptions.PolarsError):
                return lists.cast(pl.List(pl.Float64))
            return lists
    return text


def _plain_numbers(cells: pl.Series, where: str, name: str) -> pl.Series:
    """Write a column that is mostly numbers with decimal points and no thousands marks."""
    if cells.dtype != pl.String:
        return cells
    column = Numbers.of(cells)
    # This spares a long column of titles the parsing.
    if column.odd_text.str.contains(r"\pL").sum() > len(cells) / 2:
        return cells
    values, unreadable, doubtful = column.parsed()
    if unreadable.mean() > 0.5:
        return cells
    plain = pl.Series(values, nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    if doubtful.any():
        plain = cells.str.replace("[.,]", "").zip_with(pl.Series(doubtful), plain)
        first = int(doubtful.argmax())
        warn(
            f"In {where}, {name} {quoted(cells[first])} is read as {plain[first]}. If its mark is a decimal "
            "one, write such numbers with another number of decimals."
        )
    else:
        column.warn_of_points(where, name)
    return cells.clone().scatter(column.odd_rows, plain.fill_null(cells).gather(column.odd_rows))


def _one_row_each(cells: pl.DataFrame, code: Codes, ids: Ids, where: str) -> pl.DataFrame:
    """Put the rows in the order of the ids. Several rows of one id give it all of their tags."""
    if len(ids) == len(cells):
        return cells[np.argsort(code)]
    values = cells.group_by(pl.Series("\0", code)).agg(pl.all().drop_nulls().unique().sort()).sort("\0")
    lists = [column.name for column in cells if column.dtype.is_nested()]
    for column in values.drop("\0"):
        differs, own = column.list.len() > 1, cells[column.name].drop_nulls()
        if differs.any() and (own.name in lists or not own.cast(pl.Float64, strict=False).has_nulls()):
            raise PrefrankError(
                f"{where} gives {ids.name_some(np.flatnonzero(differs.to_numpy()))} two different numbers "
                f"for {quoted(column.name)}. Keep one row for each."
            )
    return values.drop("\0").select(
        pl.col(name).list.first() if name in lists else pl.col(name).list.join("|").replace("", None)
        for name in cells.columns
    )
