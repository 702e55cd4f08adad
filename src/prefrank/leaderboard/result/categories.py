"""Each item's offset in each category in which it played."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Ids
from prefrank.leaderboard.inference.covariance import Covariance


@dataclass(frozen=True, eq=False)
class Categories(Stored, tag="categories"):
    """A cell is category × items + item. ``covariance`` is that of the overall scores and then the offsets.

    An item that has no game in a category has the offset 0 there, with the standard deviation ``sd``.
    """

    names: Ids
    cells: Offsets
    offsets: Floats
    games: Floats
    sd: float
    covariance: Covariance

    def __post_init__(self) -> None:
        seal(self.cells, "cells", np.int64, (None,), below=len(self.names) * max(self.item_count, 0))
        require(len(self.cells) > 0 and (np.diff(self.cells) > 0).all(), "the cells are out of order")
        seal(self.offsets, "offsets", np.float64, self.cells.shape)
        seal(self.games, "games", np.float64, self.cells.shape)
        require(0 <= self.sd < np.inf, "the offsets' SD is out of range")

    @property
    def item_count(self) -> int:
        """How many items there are."""
        return len(self.covariance.own) - len(self.cells)

    def within(self, category: int, scores: Floats) -> tuple[Floats, Floats, Covariance]:
        """Return every item's score and games in one category, and the covariance of those scores."""
        count, (item, cell) = self.item_count, self._members(category)
        offsets = csr_array((np.ones(len(item)), (item, cell)), (count, len(self.cells)))
        games = np.bincount(item, self.games[cell], count).astype(np.float64)
        covariance = self.covariance.mapped(
            hstack((eye_array(count), offsets), format="csr"), (games == 0) * self.sd**2
        )
        return scores + offsets @ self.offsets, games, covariance

    def departures(self, category: int) -> tuple[Offsets, Floats]:
        """Return the items of a category, and each one's offset from their mean in standard errors."""
        item, cell = self._members(category)
        chosen = csr_array(
            (np.ones(len(cell)), (np.arange(len(cell)), self.item_count + cell)),
            (len(cell), len(self.covariance.own)),
        )
        variance = self.covariance.mapped(chosen, np.zeros(len(cell)), one_group=True).about(
            np.full(len(cell), 1 / len(cell))
        )
        return item, (self.offsets[cell] - self.offsets[cell].mean()) / np.sqrt(variance + 1e-300)

    def _members(self, category: int) -> tuple[Offsets, Offsets]:
        first, end = np.searchsorted(self.cells, self.item_count * np.array([category, category + 1]))
        return self.cells[first:end] % self.item_count, np.arange(first, end)
