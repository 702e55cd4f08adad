"""One column of a table of features, as a few sparse columns of numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats
from prefrank.core.messages import counted, quoted, warn
from prefrank.core.stored import Stored, require, seal
from prefrank.personal.features.attributes import tag_rows

MAX_TAGS = 20_000

_KNOTS = 8
_SHARE_OF_NUMBERS = 0.9
_SHARE_OF_DISTINCT_TITLES = 0.8
_YEAR_OF_A_TITLE = r"\((\d{4})\)$"

Kind = Literal["number", "year", "tags"]


@dataclass(frozen=True, eq=False)
class Column(Stored, tag="features/column"):
    """A column of ``tags`` gives each one an indicator. A number is shared between its two nearest ``knots``.

    The knots are quantiles, so neither a number's unit nor an outlier matters. The kind "year" is the number
    in brackets that ends a title.
    """

    name: str
    kind: Kind
    knots: Floats
    tags: pl.Series

    def __post_init__(self) -> None:
        seal(self.knots, "knots", np.float64, (None,))
        require((np.diff(self.knots) > 0).all(), "the knots are out of order")
        require(
            self.tags.dtype == pl.String and self.tags.drop_nulls().n_unique() == len(self.tags), "bad tags"
        )
        require(self.width > (self.kind != "tags"), "a feature has no values")

    @classmethod
    def learnt(cls, cells: pl.Series) -> "Column | None":
        """Decide what a column holds. Return None if no two rows could be compared by it."""
        present = cells.drop_nulls()
        kinds: list[Kind] = ["number"]
        if present.n_unique() > _SHARE_OF_DISTINCT_TITLES * len(present):
            kinds.append("year")
        for kind in kinds:
            numbers = _numbers(present, kind)
            if len(numbers := numbers[~np.isnan(numbers)]) > _SHARE_OF_NUMBERS * len(present):
                knots = np.unique(numbers)
                if len(knots) > _KNOTS:
                    knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _KNOTS), method="nearest"))
                return cls(cells.name, kind, knots, present[:0]) if len(knots) > 1 else None
        counts = tag_rows(present)["tag"].value_counts().filter(pl.col("count").is_between(2, len(cells) - 1))
        tags = counts.sort("count", "tag", descending=[True, False]).head(MAX_TAGS)["tag"]
        # A few namesakes do not make a column of titles a category.
        is_names = len(kinds) > 1 and counts["count"].sum() < (1 - _SHARE_OF_DISTINCT_TITLES) * len(present)
        return None if is_names or tags.is_empty() else cls(cells.name, "tags", np.empty(0), tags)

    @property
    def width(self) -> int:
        """How many columns of numbers it gives."""
        return len(self.tags) if self.kind == "tags" else len(self.knots)

    def describe(self) -> str:
        """Say how the column is read."""
        words = {"number": "a number", "year": "the year in a title", "tags": counted(self.width, "tag")}
        return f"{self.name}: {words[self.kind]}"

    def encode(self, cells: pl.Series, source: str) -> csr_array:
        """Return a row for each cell. A blank, or a tag that was not learnt, gives zeros."""
        if self.kind == "tags":
            pairs = tag_rows(cells).with_columns(pl.col("tag").cast(pl.Enum(self.tags), strict=False))
            row, column = (part.to_physical().to_numpy().astype(np.int64) for part in pairs.drop_nulls())
            return csr_array((np.ones(len(row)), (row, column)), shape=(len(cells), self.width))
        numbers = _numbers(cells, self.kind)
        if self.kind == "number" and (odd := cells.filter(np.isnan(numbers)).drop_nulls()).len():
            warn(
                f"In {source}, the column {quoted(self.name)} is taken as numbers, and "
                f"{counted(len(odd), 'cell')} that cannot be read as one as blank. "
                f"The first is {quoted(odd[0])}."
            )
        shares = np.column_stack([np.interp(numbers, self.knots, peak) for peak in np.eye(self.width)])
        return csr_array(np.nan_to_num(shares))


def _numbers(cells: pl.Series, kind: Kind) -> Floats:
    """Return numbers, dates as days, and true and false as 1 and 0. Anything else is NaN."""
    text = pl.lit(cells).str.to_lowercase()
    readings = [
        text.str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}").str.replace_all(
            r"(\d),(\d{3})", "${1}${2}"
        ),
        text.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False).to_physical(),
        text.replace_strict({"true": 1, "false": 0}, default=None),
    ]
    if kind == "year":
        readings = [text.str.extract(_YEAR_OF_A_TITLE)]
    values = pl.select(pl.coalesce(each.cast(pl.Float64, strict=False) for each in readings)).to_series()
    return np.where(np.abs(values.to_numpy()) < 1e300, values.to_numpy(), np.nan)
