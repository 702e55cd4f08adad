"""Each user's events or ratings in order of time, and the weights that rows get by their lag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles
from prefrank.evidence.rows import run_starts
from prefrank.numerics.groups import group_of_rows, group_starts, rows_of_groups

AGAINST = 0
"""The kind of the rows that count against their item. Each type that shows interest has a kind after it."""

_COLUMNS = "item", "time", "interest", "kind", "is_target", "basket"
_GRID = 2.0**20


@dataclass(frozen=True, eq=False)
class EventLog:
    """User ``u``'s rows are ``starts[u]:starts[u + 1]``, oldest first.

    The rows that a user has at one time are a moment, and have no order among themselves. ``interest`` is
    about 1 for an event or a liked item, and 0 for a disliked one.
    """

    item_count: int
    starts: Offsets
    item: Codes
    time: Floats
    interest: Singles
    kind: NDArray[np.int8]
    is_target: Flags
    basket: Codes | None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put the users of several logs end to end."""
        sizes = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        columns: dict[str, Any] = {
            name: np.concatenate([p.columns[name] for p in parts]) for name in parts[0].columns
        }
        return replace(parts[0], starts=np.cumsum(sizes), **columns)

    def __len__(self) -> int:
        return len(self.item)

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides what to move."""
        return sum(column.nbytes for column in self.columns.values())

    @property
    def user_count(self) -> int:
        """The number of users."""
        return len(self.starts) - 1

    @cached_property
    def user(self) -> Codes:
        """The user of each row."""
        return group_of_rows(self.starts)

    @cached_property
    def moments(self) -> tuple[Codes, Codes]:
        """For each row, the first row of its moment and the row after the last."""
        return moments_from(run_starts([self.user, self.time]), len(self))

    @cached_property
    def lags(self) -> tuple[Offsets, Offsets]:
        """For each row, how many of its user's rows come after its moment, and how many from its start."""
        ends = self.starts[1:][self.user]
        return ends - self.moments[1], ends - self.moments[0]

    @cached_property
    def rows_by_item(self) -> tuple[Offsets, Codes]:
        """Where each item starts, and the rows in order of item."""
        return rows_by_code(self.item, self.item_count)

    def is_repeat(self, among: Flags) -> Flags:
        """Flag those of some rows whose user has an earlier one of them with the same item."""
        rows = self.rows_by_item[1]
        rows, flags = rows[among[rows]], np.zeros(len(self), dtype=np.bool_)
        flags[rows[1:]] = (np.diff(self.item[rows]) == 0) & (np.diff(self.user[rows]) == 0)
        return flags

    def lag_weights(self, curve: Floats) -> Floats:
        """Return each row's interest times its share of a curve's weights.

        The shares come before the interest, so that a history of dislikes weighs nothing.
        """
        whole = curve.take(self.starts[1:] - self.starts[:-1], mode="clip")
        return self.interest * mean_over_lags(curve, *self.lags) / whole[self.user]

    def taken(self, rows: Flags | Offsets, starts: Offsets) -> Self:
        """Return some rows as the histories that ``starts`` cuts them into."""
        return replace(self, starts=starts, **{name: column[rows] for name, column in self.columns.items()})

    def subset(self, keep: Flags) -> Self:
        """Return the flagged rows."""
        return self.taken(keep, group_starts(self.user[keep], self.user_count))

    def of_users(self, users: Codes | Offsets) -> Self:
        """Return the rows of some users."""
        position, rows = rows_of_groups(self.starts, users)
        return self.taken(rows, group_starts(position, len(users)))

    def by_basket(self) -> tuple[Self, Offsets]:
        """Return each basket as a history of one moment, and where its rows came from."""
        assert self.basket is not None
        keys = self.user.astype(np.int64) << 32 | self.basket
        rows = np.argsort(keys, kind="stable")
        baskets = self.taken(rows, np.append(run_starts([keys[rows]]), len(self)))
        return replace(baskets, time=np.zeros(len(self))), rows

    @property
    def columns(self) -> dict[str, Any]:
        """The arrays that have an entry for each row."""
        return {name: column for name in _COLUMNS if (column := getattr(self, name)) is not None}


def moments_from(firsts: Offsets, row_count: int) -> tuple[Codes, Codes]:
    """Given the first row of each moment, return where each row's moment opens and closes."""
    edges = np.concatenate((firsts, [row_count]), dtype=np.int32)
    sizes = edges[1:] - edges[:-1]
    return edges[:-1].repeat(sizes), edges[1:].repeat(sizes)


def rows_by_code(code: Codes, count: int) -> tuple[Offsets, Codes]:
    """Return where each code starts, and the rows in order of code. A transpose sorts in linear time."""
    ones, starts = np.ones(len(code), dtype=np.bool_), np.arange(len(code) + 1, dtype=np.int32)
    columns = csr_array((ones, code, starts), shape=(len(code), count)).tocsc()
    return columns.indptr.astype(np.int64), columns.indices.astype(np.int32, copy=False)


def on_grid(values: Flags | Floats | Singles) -> Floats:
    """Round so that sums are exact, and so the same however the users are split among workers."""
    return np.asarray(np.rint(values * np.float64(_GRID)) / _GRID)


@cache
def geometric(decay: float, length: int | None = None) -> Floats:
    """Return the curve of weights that fall by a factor with each lag, by default until a hundredth is left.

    A curve is the running sum of its weights, from 0. Lags past its end weigh nothing.
    """
    return np.append(0, np.cumsum(decay ** np.arange(length or int(np.log(0.01) / np.log(decay)) + 1.0)))


@cache
def power_law(power: float, length: int) -> Floats:
    """Return the curve of the weights lag^−power."""
    return np.append(0, np.cumsum(np.arange(1.0, length + 1) ** -power))


def mean_over_lags(curve: Floats, nearest: Offsets, past_farthest: Offsets) -> Floats:
    """Return the mean weight of some lags, which is what each row of a moment that spans them gets."""
    total = curve.take(past_farthest, mode="clip") - curve.take(nearest, mode="clip")
    return np.asarray(total / (past_farthest - nearest))
