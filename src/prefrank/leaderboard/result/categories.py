"""Each item's offset in each category in which it played."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Ids
from prefrank.leaderboard.inference.covariance import Covariance, multiplier


@dataclass(frozen=True, eq=False)
class Categories(Stored, tag="categories"):
    """A cell is category × items + item. ``covariance`` is that of the overall scores and then the offsets.

    An item that has no game in a category has the offset 0 there, with the standard deviation ``sd``.
    ``unshrunk`` is what a cell's own games say of its offset, with the precision ``information``.
    """

    names: Ids
    cells: Offsets
    offsets: Floats
    games: Floats
    sd: float
    covariance: Covariance
    unshrunk: Floats
    information: Floats

    def __post_init__(self) -> None:
        seal(self.cells, "cells", np.int64, (None,), below=len(self.names) * max(self.item_count, 0))
        require(len(self.cells) > 0 and (np.diff(self.cells) > 0).all(), "the cells are out of order")
        for name in ("offsets", "games", "unshrunk", "information"):
            seal(getattr(self, name), name, np.float64, self.cells.shape)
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
        """Return the items of a category, and how far each departs from its usual, in standard errors.

        An item's usual is the mean of its offsets, by games. With few categories that is far better known
        than the offset itself, which could belong to the overall score.
        """
        (item, cell), every = self._members(category), np.arange(len(self.cells))
        own = csr_array((np.ones(len(cell)), (np.arange(len(cell)), cell)), (len(cell), len(every)))
        contrasts = own - self._shares[item]
        rows = hstack((csr_array((len(cell), self.item_count)), contrasts), format="csr")
        covariance = self.covariance.mapped(rows, np.zeros(len(cell)), one_group=True)
        # An item that played nowhere else shows nothing of how this category differs.
        is_elsewhere = np.diff(self._shares[item].indptr) > 1
        weights, found = is_elsewhere / max(is_elsewhere.sum(), 1), contrasts @ self.offsets
        pooled = is_elsewhere * (found - weights @ found) / np.sqrt(covariance.about(weights) + 1e-12)
        return item, np.where(np.abs(pooled) > np.abs(self._outliers[cell]), pooled, self._outliers[cell])

    @cached_property
    def _outliers(self) -> Floats:
        """Each cell's departure on its own games, scaled so that chance takes one board in 20 past 1.96.

        Where only one item differs, the learnt SD is small, and pooling would hide it.
        """
        item, precision = self.cells % self.item_count, np.maximum(self.information, 1e-9)
        total = np.bincount(item, precision)[item]
        usual = np.bincount(item, precision * self.unshrunk)[item] / total
        departure = (self.unshrunk - usual) / np.sqrt(np.maximum(1 / precision - 1 / total, 1e-9))
        freedom = self.covariance.freedom
        return np.asarray(departure * multiplier(0.95, freedom) / multiplier(1 - 0.05 / len(item), freedom))

    @cached_property
    def _shares(self) -> csr_array:
        """For each item, the share of its games that lies in each cell."""
        item, games = self.cells % self.item_count, self.games + 1e-300
        shares = games / np.bincount(item, games)[item]
        return csr_array((shares, (item, np.arange(len(item)))), (self.item_count, len(item)))

    def _members(self, category: int) -> tuple[Offsets, Offsets]:
        first, end = np.searchsorted(self.cells, self.item_count * np.array([category, category + 1]))
        return self.cells[first:end] % self.item_count, np.arange(first, end)
