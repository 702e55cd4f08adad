"""One column of a table of features, as a few sparse columns of numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_array, diags_array, eye_array

from prefrank.core.arrays import Floats
from prefrank.core.messages import counted, quoted, warn
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence.features import cells_as_text, numbers_and_days, tag_rows

# The commonest tags or words are kept, which bounds the size of a saved model.
MAX_TAGS = 20_000

# These are rules of thumb, not tuned. A few bends suit a price or a year, and a few stray cells, such as
# "unknown", should not change what a column is taken for.
_KNOTS = 8
_SHARE_OF_NUMBERS = 0.9
_SHARE_OF_DISTINCT_TITLES = 0.8
# Cells of several words are text, not categories, if more than this share of them differ.
_SHARE_OF_DISTINCT_TEXTS = 0.5
# A longer text has its words scaled down, so that a description does not drown the other columns.
_WORDS_OF_A_TITLE = 6
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{M}\p{N}--\p{Han}\p{Hiragana}\p{Katakana}]+"
_YEAR_OF_A_TITLE = r"\((\d{4})\)$"

Kind = Literal["number", "year", "tags", "words"]


@dataclass(frozen=True, eq=False)
class TextColumn(Stored, tag="features/column"):
    """Each of a column's ``tags`` or words gets an indicator.

    A number is shared between its two nearest ``knots``. They are quantiles, so neither its unit nor an
    outlier matters. The kind "year" is the number in brackets that ends a title.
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
        require(self.width > (self.kind in ("number", "year")), "a feature has no values")

    @classmethod
    def learnt(cls, cells: pl.Series) -> list["TextColumn"]:
        """Return the ways in which a column's rows can be compared. A title may have a year and words."""
        found = [cls._learnt(cells)]
        if found[0] is not None and found[0].kind == "year":
            found.append(
                cls._learnt(cells_as_text(cells).str.replace(_YEAR_OF_A_TITLE, "").str.strip_chars())
            )
        return [column for at, column in enumerate(found) if column and (at == 0 or column.kind == "words")]

    @classmethod
    def _learnt(cls, cells: pl.Series) -> "TextColumn | None":
        is_list, cells = cells.dtype == pl.List, cells_as_text(cells)
        present = cells.drop_nulls()
        kinds: list[Kind] = ["number"]
        if present.n_unique() > _SHARE_OF_DISTINCT_TITLES * len(present):
            kinds.append("year")
        for kind in kinds:
            numbers = _numbers(present, kind)
            numbers = numbers[~np.isnan(numbers)]
            if len(numbers) > _SHARE_OF_NUMBERS * len(present):
                knots = np.unique(numbers)
                if len(knots) > _KNOTS:
                    knots = np.unique(np.quantile(numbers, np.linspace(0, 1, _KNOTS), method="nearest"))
                return cls(cells.name, kind, knots, present[:0]) if len(knots) > 1 else None
        is_text = (
            present.n_unique() > _SHARE_OF_DISTINCT_TEXTS * len(present)
            and 2 * (present.str.count_matches(_WORD) > 1).sum() > len(present)
            and 2 * present.str.contains("|", literal=True).sum() < len(present)
            and not is_list
        )
        rows = _word_rows(present) if is_text else tag_rows(present)
        counts = rows["tag"].value_counts().filter(pl.col("count").is_between(2, len(cells) - 1))
        tags = counts.sort("count", "tag", descending=[True, False]).head(MAX_TAGS)["tag"]
        # A few namesakes do not make a column of titles a category.
        is_names = len(kinds) > 1 and counts["count"].sum() < (1 - _SHARE_OF_DISTINCT_TITLES) * len(present)
        if is_names or tags.is_empty():
            return None
        return cls(cells.name, "words" if is_text else "tags", np.empty(0), tags)

    @property
    def width(self) -> int:
        """How many columns of numbers it gives."""
        return len(self.tags) + len(self.knots)

    def describe(self) -> str:
        """Say how the column is read."""
        of_numbers = {"number": "a number", "year": "the year in a title"}
        return f"{self.name}: {of_numbers.get(self.kind, counted(self.width, self.kind.removesuffix('s')))}"

    def encode(self, cells: pl.Series, source: str) -> csr_array:
        """Return a row for each cell. A blank, or a tag that was not learnt, gives zeros."""
        cells = cells_as_text(cells)
        if self.kind in ("tags", "words"):
            pairs = tag_rows(cells) if self.kind == "tags" else _word_rows(cells)
            pairs = pairs.with_columns(pl.col("tag").cast(pl.Enum(self.tags), strict=False))
            row, column = (part.to_physical().to_numpy().astype(np.int64) for part in pairs.drop_nulls())
            lengths = np.bincount(row)[row] if self.kind == "words" else np.ones(len(row))
            value = np.sqrt(np.minimum(_WORDS_OF_A_TITLE / lengths, 1))
            return csr_array((value, (row, column)), shape=(len(cells), self.width))
        numbers = _numbers(cells, self.kind)
        if self.kind == "number" and (odd := cells.filter(np.isnan(numbers)).drop_nulls()).len():
            warn(
                f"In {source}, the column {quoted(self.name)} is taken as numbers, and "
                f"{counted(len(odd), 'cell')} that cannot be read as one as blank. "
                f"The first is {quoted(odd[0])}."
            )
        shares = np.column_stack([np.interp(numbers, self.knots, peak) for peak in np.eye(self.width)])
        return csr_array(np.nan_to_num(shares))

    def rarity(self, block: csr_array) -> Floats:
        """Return the weight of each of its columns in a cosine: the inverse document frequency."""
        rows = (block > 0).sum(axis=0) if self.kind == "words" else block.sum(axis=0)
        return np.asarray(np.log((block.shape[0] + 1) / (rows + 0.5)))

    def mixing(self, block: csr_array) -> csr_array:
        """Return the matrix that readies its columns for the principal components of the whole table.

        Common words are damped. A number's shares become centred ramps, so that near values stay near and a
        blank is the mean.
        """
        if self.kind == "tags":
            return csr_array(eye_array(self.width))
        if self.kind == "words":
            return csr_array(diags_array(self.rarity(block) / np.log(block.shape[0] + 1)))
        ramps = np.tri(self.width)[:, 1:] * np.sqrt(2 / self.width)
        return csr_array(ramps - block.sum(axis=0) @ ramps / block.sum())


def _word_rows(cells: pl.Series) -> pl.DataFrame:
    """Return ``row, tag`` for each row's distinct words, in lower case."""
    words = cells.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
    return pl.DataFrame({"tag": words}).with_row_index("row").explode("tag").drop_nulls().unique()


def _numbers(cells: pl.Series, kind: Kind) -> Floats:
    """Return numbers, dates as days, and true and false as 1 and 0. Anything else is NaN."""
    if kind == "year":
        readings = [cells.str.extract(_YEAR_OF_A_TITLE)]
    else:
        truth = cells.str.to_lowercase().replace_strict({"true": 1, "false": 0}, default=None)
        readings = [*numbers_and_days(cells), truth]
    values = pl.select(pl.coalesce(each.cast(pl.Float64, strict=False) for each in readings)).to_series()
    return np.where(np.abs(values.to_numpy()) < 1e300, values.to_numpy(), np.nan)
