"""Ratings: each user's marks, on a scale of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from prefrank.core.arrays import Codes, Floats, read_only
from prefrank.core.messages import PrefrankError, counted
from prefrank.core.stored import require, seal
from prefrank.evidence.ids import Ids
from prefrank.evidence.rows import RowsByUser
from prefrank.numerics.groups import group_of_rows, group_starts, starts_of_sizes
from prefrank.numerics.threads import map_blocks

_MAX_ROWS_AT_ONCE = 1_500_000
_ROWS_IN_A_BLOCK = 250_000


class RepeatedItemError(PrefrankError):
    """A user rates one item twice, or a list holds one item twice."""


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(RowsByUser, tag="ratings"):
    """Ratings, as ``read`` returns them. Only ``table`` and ``kind`` are public.

    A user's rows are sorted by item. A user or an item may have no rows. ``time`` is in days since 1970.
    """

    kind: ClassVar[str] = "ratings"
    row_fields = ("item", "value", "time")

    value: Floats
    time: Floats | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        seal(self.value, "rating", np.float64, (len(self),))
        if self.time is not None:
            seal(self.time, "time", np.float64, (len(self),))
        rows_without_a_rise = np.flatnonzero(self.item[1:] <= self.item[:-1]) + 1
        require(np.isin(rows_without_a_rise, self.starts).all(), "a user's items are out of order")

    @classmethod
    def from_codes(
        cls,
        users: Ids,
        items: Ids,
        user: ArrayLike,
        item: ArrayLike,
        value: ArrayLike,
        time: ArrayLike | None = None,
    ) -> Self:
        """Build from rows in any order."""
        user, item = np.asarray(user, dtype=np.int32), np.asarray(item, dtype=np.int32)
        cell = user.astype(np.int64) * len(items) + item
        order = np.argsort(cell)
        cell = cell[order]
        if (repeats := np.flatnonzero(cell[1:] == cell[:-1])).size:
            row = order[repeats[:1]]
            raise RepeatedItemError(
                f"{users.name_some(user[row])} has the item {items.name_some(item[row])} more than once."
            )
        del cell
        return cls(
            users,
            items,
            group_starts(user, len(users)),
            item[order],
            np.asarray(value, dtype=np.float64)[order],
            None if time is None else np.asarray(time, dtype=np.float64)[order],
        )

    def __repr__(self) -> str:
        items, users = counted(len(self.items), "item"), counted(len(self.users), "user")
        return f"<{counted(len(self), 'rating')} of {items} by {users}>"

    def table(self) -> pl.DataFrame:
        """Return the columns ``user, item, rating``."""
        return pl.DataFrame(
            {"user": self.users.take(self.user), "item": self.items.take(self.item), "rating": self.value}
        )

    @cached_property
    def levels(self) -> Codes:
        """For each row, how many distinct lower ratings its user gave: all that is kept of a scale."""
        distinct = np.unique(self.value)
        key = self.user.astype(np.int64) * len(distinct) + np.searchsorted(distinct, self.value)
        used = np.unique(key)
        lowest = np.searchsorted(used, np.arange(len(self.users)) * len(distinct))
        return read_only((np.searchsorted(used, key) - lowest[self.user]).astype(np.int32))

    @cached_property
    def level_counts(self) -> Codes:
        """How many distinct ratings each user gave."""
        return read_only(self.by_blocks(Ratings._level_counts))

    def _level_counts(self) -> Codes:
        counts = np.zeros(len(self.users), dtype=np.int32)
        np.maximum.at(counts, self.user, self.levels + 1)
        return counts

    def normal_scores(self) -> Floats:
        """Return Φ⁻¹((midrank − ½)/m) for each row, among the m ratings of its user."""
        return self.by_blocks(Ratings._normal_scores)

    def _normal_scores(self) -> Floats:
        from scipy.special import ndtri

        first_level = starts_of_sizes(self.level_counts)
        level_of_row = first_level[self.user] + self.levels
        sizes = np.bincount(level_of_row, minlength=first_level[-1])
        owner = group_of_rows(first_level)
        at_or_below = np.cumsum(sizes) - self.starts[owner]
        scores: Floats = ndtri((at_or_below - sizes / 2) / np.diff(self.starts)[owner])[level_of_row]
        return scores

    def by_blocks(self, function: Callable[["Ratings"], NDArray[Any]]) -> NDArray[Any]:
        """Return ``function(self)``, for a function that takes each user alone, without large temporaries."""
        if len(self) <= _MAX_ROWS_AT_ONCE:
            return function(self)
        firsts = np.searchsorted(self.starts, np.arange(0, len(self), _ROWS_IN_A_BLOCK))
        edges = pairwise(sorted({*firsts.tolist(), len(self.users)}))
        return np.concatenate(list(map_blocks(lambda users: function(self.of_users(*users)), edges)))
