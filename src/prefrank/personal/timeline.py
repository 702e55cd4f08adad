"""Each user's events or ratings in order of time, and how much each one says that they want its like."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles
from prefrank.evidence.rows import run_starts
from prefrank.numerics.groups import group_of_rows, group_starts


@dataclass(frozen=True, eq=False)
class Timeline:
    """User ``u``'s rows are ``starts[u]:starts[u + 1]``, oldest first.

    The rows that a user has at one time are a moment, and have no order among themselves: row r's moment is
    ``opens[r]:closes[r]``. ``interest`` is about 1 for an event or a liked item, and 0 for a disliked one.
    """

    item_count: int
    starts: Offsets
    item: Codes
    time: Floats
    interest: Singles
    opens: Offsets
    closes: Offsets

    @classmethod
    def of_rows(
        cls, shape: tuple[int, int], user: Codes, item: Codes, time: Floats | None, interest: Floats | Singles
    ) -> Self:
        """Build from rows that are sorted by user. Without times, each user has one moment."""
        if time is None:
            time = np.zeros(len(item))
        elif ((time[1:] < time[:-1]) & (user[1:] == user[:-1])).any():
            order = np.lexsort((time, user))
            item, time, interest = item[order], time[order], interest[order]
        edges = np.append(run_starts([user, time]), len(item))
        sizes = np.diff(edges)
        columns = group_starts(user, shape[0]), item.astype(np.int32), time, interest.astype(np.float32)
        return cls(shape[1], *columns, np.repeat(edges[:-1], sizes), np.repeat(edges[1:], sizes))

    def __len__(self) -> int:
        return len(self.item)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of users and of items."""
        return len(self.starts) - 1, self.item_count

    @cached_property
    def user(self) -> Codes:
        """The user of each row."""
        return group_of_rows(self.starts)

    @cached_property
    def rows_by_item(self) -> tuple[Offsets, Offsets]:
        """Where each item starts, and the rows in order of item."""
        return group_starts(self.item, self.item_count), np.argsort(self.item, kind="stable")

    @cached_property
    def repeated_items(self) -> Codes:
        """The item of each row whose user has taken it before."""
        rows = self.rows_by_item[1]
        item = self.item[rows]
        return np.asarray(item[1:][(np.diff(item) == 0) & (np.diff(self.user[rows]) == 0)])

    def subset(self, keep: Flags) -> Self:
        """Return the flagged rows."""
        return self.of_rows(
            self.shape, self.user[keep], self.item[keep], self.time[keep], self.interest[keep]
        )


def mean_over_lags(running_sum: Floats, nearest: Offsets, past_farthest: Offsets) -> Floats:
    """Return the mean weight of some lags, which is what each of the rows of a moment that spans them gets.

    ``running_sum`` starts with 0, and lags past its end weigh nothing.
    """
    last = len(running_sum) - 1
    total = running_sum[np.minimum(past_farthest, last)] - running_sum[np.minimum(nearest, last)]
    return np.asarray(total / (past_farthest - nearest))
