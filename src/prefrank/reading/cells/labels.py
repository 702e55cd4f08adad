"""Columns of names, held as their distinct values so that all work on text is done once for each."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.evidence import Ids
from prefrank.evidence.factorising import factorised, has_varied_text, looked_up

LONGEST_ID = 10_000
_FIRST_ROWS = 50_000


@dataclass(frozen=True)
class Labels:
    """Row ``r`` holds ``values[code[r]]``. A blank cell points to a null."""

    values: pl.Series
    code: Codes

    def text(self, row: int) -> str:
        """Return one cell, for a message."""
        value = self.values[int(self.code[row])]
        return "" if value is None else str(value)

    def column(self) -> pl.Series:
        """Return the cell of every row."""
        return self.values.gather(self.code)


class LabelCollector:
    """Gathers a column of names block by block."""

    def __init__(self, is_text: bool) -> None:
        self._is_text = is_text
        self._categories = pl.Categorical(pl.Categories.random())
        self._parts: list[pl.Series] = []

    def add(self, column: pl.Series) -> None:
        """Take the next block."""
        # Text is bulky, so it is coded at once, unless it is one frame's column of very many names.
        is_text = isinstance(column.dtype, pl.String | pl.Enum | pl.Null)
        if is_text and (self._is_text or not has_varied_text(column)):
            column = column.cast(pl.String).cast(self._categories)
        self._parts.append(column.fill_nan(None) if column.dtype.is_float() else column)

    def finish(self) -> Labels:
        """Return the whole column."""
        if len({part.dtype for part in self._parts}) > 1:
            # The files of a folder may hold their ids in different types.
            self._parts = [part.cast(pl.String).cast(self._categories) for part in self._parts]
        column = pl.concat(self._parts) if self._parts else pl.Series(dtype=self._categories)
        self._parts = []
        if isinstance(column.dtype, pl.Categorical | pl.String):
            values, codes = factorised(column)
            values = tidied(values, self._is_text)
        elif column.dtype.is_nested():
            values, codes = column, np.arange(len(column), dtype=np.int32)
        else:
            values = column.drop_nulls().unique()
            every = pl.int_range(len(values), dtype=pl.Int32, eager=True)
            codes = column.replace_strict(
                values, every, default=len(values), return_dtype=pl.Int32
            ).to_numpy()
        return Labels(values.extend_constant(None, 1), codes)


def tidied(names: pl.Series, is_text: bool) -> pl.Series:
    """Make blanks null. In a file, padding and how an accent or a space is stored are no part of a name."""
    stripped = names.str.strip_chars().str.strip_chars("\0\ufeff")
    kept = stripped.str.normalize("NFC").str.replace_all("[\xa0\u202f]", " ") if is_text else names
    return pl.select(pl.when(stripped != "").then(kept)).to_series()


def similar_names(names: pl.Series) -> pl.Series:
    """Return the names that differ from another only in case, spacing, quotes or dashes, side by side."""
    plain = (
        names.str.to_lowercase()
        .str.replace_all('[‘’ʼ`´“”"]', "'")
        .str.replace_all("[‐-―−]", "-")
        .str.replace_all(r"[\s\p{Cf}]+", "")
    )
    both = pl.DataFrame({"name": names, "plain": plain})
    return both.filter(plain.is_duplicated()).sort("plain", "name")["name"]


def words_for_missing(names: pl.Series) -> pl.Series:
    """Return the names that programs write for a missing value. Among NL and NO, NA is a code."""
    found = names.filter(names.is_in(["NA", "N/A", "#N/A", "NaN", "nan", "None", "null", "NULL", "<NA>"]))
    if len(found) and names.str.contains("^[A-Z]{2,3}$").mean() > 0.8:  # type: ignore[operator]
        return found.filter(found != "NA")
    return found


def encode(*columns: Labels) -> tuple[Ids, list[Codes]]:
    """Return the ids that the columns share, and each column as codes, with -1 for a blank."""
    values = [column.values for column in columns]
    if len({column.dtype for column in values}) > 1:
        # pandas turns whole numbers into floats in a column that has a gap.
        values = [_as_whole_numbers(column) for column in values]
    if len({column.dtype for column in values}) > 1:
        whole = all(column.dtype.is_integer() for column in values)
        values = [column.cast(pl.Int128 if whole else pl.String) for column in values]
    # Where every id is a whole number, 3.0 is how some program wrote 3. Beside 3.5 it is a name.
    has_endings = values[0].dtype == pl.String and any(column.str.ends_with(".0").any() for column in values)
    if has_endings and all(column.str.contains(r"^-?\d+(\.0)?$").all() for column in values):
        values = [column.str.strip_suffix(".0") for column in values]
    ids, found = Ids.encode(*(column.drop_nulls() for column in values))
    codes = []
    for column, distinct, code in zip(columns, values, found, strict=True):
        lookup = np.full(len(distinct), -1, dtype=np.int32)
        lookup[distinct.is_not_null().to_numpy()] = code
        codes.append(looked_up(lookup, column.code))
    return ids, codes


def _as_whole_numbers(values: pl.Series) -> pl.Series:
    """Return numbers as 64-bit integers if none of them changes by it, and anything else as it is."""
    if not values.dtype.is_numeric():
        return values
    whole = values.cast(pl.Int64, strict=False)
    return whole if whole.cast(values.dtype).equals(values) else values


def only_used(ids: Ids, *columns: Codes) -> tuple[Ids, list[Codes]]:
    """Drop the ids that stood only in rows that were left out."""
    used = np.zeros(len(ids), dtype=np.bool_)
    # The first rows of a long log have usually named everybody.
    for rows in (slice(_FIRST_ROWS), slice(_FIRST_ROWS, None)):
        for column in columns:
            used[column[rows]] = True
        if used.all():
            return ids, list(columns)
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    return Ids(ids.values.filter(used)), [renumbered[column] for column in columns]
