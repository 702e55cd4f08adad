"""Wins and losses, added up for each pair of items that met."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets


@dataclass(frozen=True, eq=False)
class PairCounts:
    """``first`` is below ``second``, pairs are sorted, and ``wins`` are those of ``first``."""

    item_count: int
    first: Offsets
    second: Offsets
    wins: Floats
    losses: Floats

    @classmethod
    def of_games(
        cls, item_count: int, a: Codes, b: Codes, outcome: Floats, weight: Floats
    ) -> tuple[Self, Offsets, Floats]:
        """Pool games. Also return each game's pair, and the share of it that the pair's first item won."""
        cells, pair = np.unique(
            np.minimum(a, b).astype(np.int64) * item_count + np.maximum(a, b), return_inverse=True
        )
        first, second = np.divmod(cells, item_count)
        share = np.where(a < b, outcome, 1 - outcome)
        none = np.zeros(len(cells))
        return cls(item_count, first, second, none, none).recounted(pair, share, weight), pair, share

    def recounted(self, pair: Offsets, share: Floats, weight: Floats) -> Self:
        """Return the same pairs with the totals of other games."""
        wins, losses = (
            np.bincount(pair, weight * part, len(self.first)).astype(np.float64)
            for part in (share, 1 - share)
        )
        return replace(self, wins=wins, losses=losses)

    @property
    def games(self) -> Floats:
        """How often each pair met."""
        return self.wins + self.losses
