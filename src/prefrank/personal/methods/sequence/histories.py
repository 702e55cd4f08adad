"""The histories of a block of users, as the signals read them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.numerics.groups import rows_of_groups
from prefrank.personal.timeline import Timeline, mean_over_lags


@dataclass(frozen=True, eq=False)
class Histories:
    """The rows of user ``owner`` of the block, each of which spans the lags ``nearest:past_farthest``.

    ``item`` is coded as the model's log is. Where ``is_own`` is false, it only stands in for a newer item.
    """

    starts: Offsets
    owner: Offsets
    item: Codes
    is_own: Flags
    interest: Floats
    nearest: Offsets
    past_farthest: Offsets
    features: Floats | None
    """A row for each user."""

    @classmethod
    def of(cls, log: Timeline, users: Codes, features: Floats | None) -> Self:
        """Take some users' rows from a timeline, and their rows of the features."""
        owner, rows = rows_of_groups(log.starts, users)
        ends = log.starts[users + 1]
        return cls(
            np.concatenate(([0], np.cumsum(ends - log.starts[users]))),
            owner.astype(np.int64),
            log.item[rows],
            np.ones(len(rows), dtype=np.bool_),
            log.interest[rows].astype(np.float64),
            ends[owner] - log.closes[rows],
            ends[owner] - log.opens[rows],
            None if features is None else features[users],
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def weights(self, running_sum: Floats) -> Floats:
        """Return each row's interest times its share of these weights by lag.

        The shares come before the interest, so that a history of dislikes weighs nothing.
        """
        whole = running_sum[np.minimum(np.diff(self.starts), len(running_sum) - 1)]
        return (
            self.interest * mean_over_lags(running_sum, self.nearest, self.past_farthest) / whole[self.owner]
        )

    def mixture(self, running_sum: Floats, item_count: int) -> csr_array:
        """Return those weights as a matrix of users by items."""
        weight = self.weights(running_sum).astype(np.float32)
        return csr_array((weight, self.item, self.starts), (len(self), item_count))

    @cached_property
    def seen(self) -> tuple[Offsets, Offsets, Offsets]:
        """The user and the item of each distinct pair, and the pair of each row that ``is_own``."""
        cells, pair = np.unique((self.owner << 32 | self.item)[self.is_own], return_inverse=True)
        return cells >> 32, cells & (2**32 - 1), pair
