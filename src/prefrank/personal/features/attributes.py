"""The items' features as they were written, which is what the rules of a list refer to."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csc_array

from prefrank.core.arrays import Codes, Flags
from prefrank.core.messages import PrefrankError, quoted, some_of
from prefrank.core.stored import Stored, require
from prefrank.evidence import Ids
from prefrank.evidence.features import Features, tag_rows

_WHOLE_NUMBER = r"^(-?\d+)\.0+$"


class Tagging(NamedTuple):
    """One column, as a 0/1 matrix of items by its values. A cell may hold several, with | between them."""

    code: dict[str, int]
    matrix: csc_array

    def items_with(self, value: str) -> Flags | None:
        """Flag the items that have a value, whatever its case. Return None if none has it."""
        flags, text = np.zeros(self.matrix.shape[0], dtype=np.bool_), value.strip().lower()
        if not text:
            flags[self.matrix.indices] = True
            return ~flags
        code = self.code.get(text, self.code.get(text.removesuffix(".0")))
        if code is None:
            return None
        flags[self.matrix.indices[self.matrix.indptr[code] : self.matrix.indptr[code + 1]]] = True
        return flags


@dataclass(frozen=True, eq=False)
class Attributes(Stored, tag="features/attributes"):
    """Columns of text, each with a cell for every item of a model."""

    columns: tuple[pl.Series, ...] = ()

    def __post_init__(self) -> None:
        require(all(column.dtype == pl.String for column in self.columns), "a feature is not text")

    def with_items(self, position: Codes, count: int) -> Self:
        """Return the columns over more items, among which ours are at ``position``."""
        source = np.full(count, -1)
        source[position] = np.arange(len(position))
        return type(self)(tuple(_gathered(column, source) for column in self.columns))

    def overwritten_by(self, table: Features, items: Ids) -> Self:
        """Take all that a table says, since such things as stock change. Other items and columns stay."""
        source, columns = table.ids.find(items.values), {column.name: column for column in self.columns}
        for given in table.cells:
            if given.dtype in (pl.String, pl.List(pl.String)):
                cells = _gathered(given if given.dtype == pl.String else given.list.join("|"), source)
                # A rule names a column in any case, so "Stock" must replace "stock" and not stand beside it.
                earlier = (x.name for x in self.columns if x.name.lower() == given.name.lower())
                name = given.name if given.name in columns else next(earlier, given.name)
                columns[name] = cells.zip_with(pl.Series(source >= 0), columns.get(name, cells)).alias(name)
        return type(self)(tuple(columns.values()))

    def tagging(self, name: str) -> Tagging:
        """Return a column, whatever the case of its name."""
        names = [column.name for column in self.columns]
        found = [at for at, own in enumerate(names) if own.lower() == name.strip().lower()]
        if not found:
            near = "".join(f" Did you mean {quoted(own)}?" for own in get_close_matches(name, names, n=1))
            raise PrefrankError(
                f"The items have no feature {quoted(name)}.{near} They have {some_of(names, len(names), 12)}."
            )
        at = names.index(name) if name in names else found[0]
        if at not in self._taggings:
            self._taggings[at] = _tagging(self.columns[at])
        return self._taggings[at]

    @cached_property
    def _taggings(self) -> dict[int, Tagging]:
        return {}


def _tagging(cells: pl.Series) -> Tagging:
    # pandas writes the whole numbers of a column with gaps as 7.0.
    pairs = tag_rows(cells).with_columns(pl.col("tag").str.replace(_WHOLE_NUMBER, "${1}")).unique()
    values, (code,) = Ids.encode(pairs["tag"])
    entries = np.ones(len(code), dtype=np.bool_), (pairs["row"].to_numpy(), code)
    matrix = csc_array(entries, shape=(len(cells), len(values)))
    return Tagging({text: code for code, text in enumerate(values.text)}, matrix)


def _gathered(cells: pl.Series, source: Codes) -> pl.Series:
    return cells.gather(pl.Series(source).replace(-1, None))
