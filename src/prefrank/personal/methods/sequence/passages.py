"""Other users' histories, in which a continuation looks for stretches like the end of this user's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Flags, Offsets, Singles
from prefrank.core.stored import Stored, require, seal, seal_starts
from prefrank.numerics.groups import group_of_rows, starts_of_sizes
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.event_log import (
    EventLog,
    geometric,
    moments_from,
    power_law,
    rows_by_code,
)
from prefrank.personal.methods.sequence.signal_kernels import PassageIndex, sealed


@dataclass(frozen=True, eq=False)
class Passages(Stored, tag="sequence/passages"):
    """The columns of an event log that a continuation reads."""

    item_count: int
    starts: Offsets
    item: Codes
    interest: Singles
    opens_moment: Flags

    def __post_init__(self) -> None:
        seal(self.item, "item", np.int32, (None,), below=self.item_count)
        require(self.starts.size > 0, "the passages have no users")
        seal_starts(self.starts, "starts", len(self.starts) - 1, len(self.item))
        seal(self.interest, "interest", np.float32, self.item.shape)
        seal(self.opens_moment, "moments", np.bool_, self.item.shape)
        require(
            self.opens_moment[self.starts[self.starts < len(self.item)]].all(), "two users share a moment"
        )

    @classmethod
    def of(cls, log: EventLog) -> Self:
        """Keep the users who have more than one moment."""
        log = log.of_users(np.unique(log.user[log.lags[0] > 0]))
        return cls(log.item_count, log.starts, log.item, log.interest, log.moments[0] == np.arange(len(log)))

    def with_items(self, position: Codes, item_count: int) -> Self:
        """Return the passages over more items, with ours at ``position``."""
        return replace(self, item_count=item_count, item=position[self.item])

    @cached_property
    def index(self) -> PassageIndex:
        """The passage around each occurrence of each item."""
        opens, closes = moments_from(np.flatnonzero(self.opens_moment), len(self.item))
        user, size = group_of_rows(self.starts), closes - opens
        first = opens[np.maximum(closes - constants.CONTEXT, self.starts[user])]
        end = closes[np.minimum(closes + constants.SUCCESSOR_REACH, self.starts[user + 1]) - 1]
        tied_before = starts_of_sizes(size > 1)
        bounds = np.column_stack((first, closes, end, tied_before[end] == tied_before[first]))
        keep = np.flatnonzero((end > closes) & (end - first <= constants.MAX_MOMENT) & (self.interest > 0))
        keep = np.random.default_rng(0).permutation(keep)
        item_starts, order = rows_by_code(self.item[keep], self.item_count)
        curves = (
            geometric(constants.CONTEXT_DECAY, constants.CONTEXT),
            power_law(1, constants.SUCCESSOR_REACH),
        )
        columns = item_starts, bounds[keep[order]].astype(np.int32), self.item, self.interest, size, *curves
        return sealed(PassageIndex(*columns, constants.MATCH_POWER, constants.OCCURRENCES))
