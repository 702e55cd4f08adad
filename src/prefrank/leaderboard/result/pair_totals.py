"""Results pooled for each pair of items, to set what happened beside what the model expects."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.stored import Stored, require, seal


@dataclass(frozen=True, eq=False)
class PairTotals(Stored, tag="pair-totals"):
    """One row for each pair that met, with a < b.

    ``wins`` is a's total with a tie as half a win, and ``expected`` is the model's total for the same
    games, effects included. ``complete`` is false when only the pairs among the leading items were kept.
    """

    a: Codes
    b: Codes
    games: Floats
    wins: Floats
    ties: Floats
    expected: Floats
    complete: bool

    def __post_init__(self) -> None:
        seal(self.a, "a", np.int32, (None,), below=2**31)
        seal(self.b, "b", np.int32, (len(self.a),))
        require((self.a < self.b).all(), "a pair is out of order")
        for name in ("games", "wins", "ties", "expected"):
            seal(getattr(self, name), name, np.float64, (len(self.a),))
        require((self.games > 0).all(), "a pair has no games")

    @classmethod
    def pool(
        cls, a: Codes, b: Codes, outcome: Floats, weight: Floats, chance: Floats, *, complete: bool
    ) -> Self:
        """Add up rows, each with side a's outcome and its predicted chance."""
        swapped = a > b
        packed = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
        distinct, pair = np.unique(packed, return_inverse=True)

        def total(share: Floats | Flags | float) -> Floats:
            return np.bincount(pair, weight * share, len(distinct)).astype(np.float64, copy=False)

        return cls(
            (distinct >> 32).astype(np.int32),
            (distinct & 0xFFFFFFFF).astype(np.int32),
            games=total(1.0),
            wins=total(np.where(swapped, 1 - outcome, outcome)),
            ties=total(outcome == 0.5),
            expected=total(np.where(swapped, 1 - chance, chance)),
            complete=complete,
        )
