"""Features: what is known of each item or user apart from the evidence."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from prefrank.core.arrays import Flags
from prefrank.evidence.ids import Ids


@dataclass(frozen=True, eq=False)
class Features:
    """A row of ``cells`` for each of ``ids``, as text with nulls for blanks.

    What a column means is settled by the model that is fitted to it, so that a later file with a single row
    is read in the same way. Without a header, the columns are named by their numbers in the file.
    """

    ids: Ids
    cells: pl.DataFrame
    source: str
    has_header: bool

    def subset(self, keep: Flags) -> Self:
        """Return the flagged rows."""
        return replace(self, ids=Ids(self.ids.values.filter(keep)), cells=self.cells.filter(keep))


def cells_as_text(cells: pl.Series) -> pl.Series:
    """Join a list with |. Any other cell that is not text, such as a record, is blank."""
    if isinstance(cells.dtype, pl.List) and not cells.dtype.inner.is_nested():
        return cells.cast(pl.List(pl.String)).list.join("|").replace("", None)
    return cells if cells.dtype == pl.String else pl.Series(cells.name, [None] * len(cells), pl.String)


def tag_rows(cells: pl.Series) -> pl.DataFrame:
    """Return ``row, tag`` for each row's distinct tags, in lower case."""
    rows = pl.DataFrame({"tag": cells.str.to_lowercase().str.split("|")}).with_row_index("row").explode("tag")
    return rows.with_columns(pl.col("tag").str.strip_chars()).filter(pl.col("tag") != "").unique()


def numbers_and_days(cells: pl.Series) -> list[pl.Series]:
    """Read text as numbers, which may have commas, and as dates in days. What is neither is null in both."""
    text = pl.lit(cells)
    plain = text.str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}")
    number = plain.str.replace_all(r"(\d),(\d{3})", "${1}${2}").cast(pl.Float64, strict=False)
    day = text.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False).to_physical()
    return pl.select(number=number, day=day).get_columns()
