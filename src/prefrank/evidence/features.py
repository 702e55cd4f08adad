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
