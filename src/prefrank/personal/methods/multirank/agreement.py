"""A user's neighbours, in order of agreement."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.evidence import Ratings
from prefrank.numerics.groups import group_starts
from prefrank.personal.methods.multirank import agreement_kernels as kernels

_CELLS_PER_RATING = 16
_LOW_HALF = 2**32 - 1


@dataclass(frozen=True)
class Neighbours:
    """Users in order of falling agreement R, then of falling overlap, then of id."""

    user: Codes
    agreement: Floats
    overlap: Offsets


class RaterIndex:
    """Ratings regrouped by item: item ``i`` has ``rater`` and ``level`` at ``starts[i]:starts[i + 1]``."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings = ratings
        self.starts = group_starts(ratings.item, len(ratings.items))
        self._max_levels = int(ratings.level_counts.max(initial=0))
        self.rater, self.level, self._slot, self._slot_above = kernels.index_raters(
            ratings.starts, ratings.item, ratings.levels, self.starts
        )

    def neighbours(
        self, asking: Ratings, user: int, self_code: int, min_overlap: int, pairs: Literal["all", "disjoint"]
    ) -> Neighbours:
        """Return the neighbours of one user of ``asking``.

        R is the share of pairs of common items that the two do not order in opposite ways, and 0 when there
        is no pair. ``self_code`` is that person's own code among the raters, or -1.
        """
        own = slice(asking.starts[user], asking.starts[user + 1])
        items, levels = asking.item[own], asking.levels[own]
        if pairs == "all":
            rising = np.argsort(levels)
            overlap, clashes = self._clashes(items[rising], levels[rising])
        else:
            overlap, clashes = kernels.clashes_over_disjoint_pairs(
                items, levels, len(self.ratings.users), self.starts, self.rater, self.level
            )
        if self_code >= 0:
            overlap[self_code] = 0
        near = np.flatnonzero(overlap >= min_overlap)
        overlap, clashes = overlap[near], clashes[near]
        pair_count = overlap * (overlap - 1) // 2 if pairs == "all" else overlap // 2
        agreement = (pair_count - clashes) / np.maximum(pair_count, 1)
        order = _falling_order(agreement, overlap)
        return Neighbours(near[order].astype(np.int32), agreement[order], overlap[order])

    def without_neighbours(self, asking: Ratings, users: Codes, self_codes: Codes, min_overlap: int) -> Flags:
        """Flag those of these users of ``asking`` who have no neighbour."""
        raters = len(self.ratings.users), self.starts, self.rater
        return kernels.without_neighbours(users, asking.starts, asking.item, self_codes, *raters, min_overlap)

    def most_rated(self, count: int) -> Flags:
        """Flag this many items, those with the most raters."""
        flags = np.zeros(len(self.ratings.items), dtype=np.bool_)
        flags[np.argsort(-np.diff(self.starts), kind="stable")[:count]] = True
        return flags

    def _clashes(self, items: Codes, levels: Codes) -> tuple[Offsets, Offsets]:
        """Use the quicker kernel: one costs levels × levels × users, the other costs more per rating."""
        shape = 2, self._max_levels, len(self.ratings.users)
        walked = int((self.starts[items + 1] - self.starts[items]).sum())
        if (int(levels.max(initial=0)) + 1) * shape[1] * shape[2] < _CELLS_PER_RATING * walked:
            tables = np.zeros(shape, dtype=np.int32)
            return kernels.clashes_among_few_levels(
                items, levels, self.starts, self.rater, self.level, tables
            )
        slots = self.rater, self._slot, self._slot_above
        return kernels.clashes_over_all_pairs(items, levels, self.ratings.starts, self.starts, *slots)


def _falling_order(agreement: Floats, overlap: Offsets) -> Offsets:
    """Do as ``np.lexsort((-overlap, -agreement))``, by NumPy's vectorised sorts, which are not stable."""
    by_overlap = np.sort(np.arange(len(overlap)) - (overlap << 32)) & _LOW_HALF
    order = np.argsort(-agreement[by_overlap])
    rank = np.cumsum(np.diff(agreement[by_overlap[order]], prepend=1) != 0)
    falling: Offsets = by_overlap[np.sort(rank << 32 | order) & _LOW_HALF]
    return falling
