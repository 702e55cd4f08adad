"""Rows that are to be added to the tables, and what one block of users adds to each sum."""

import sys
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats, Singles, read_only
from prefrank.numerics.groups import group_starts
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.counting_kernels import count_pairs, gram_image
from prefrank.personal.methods.sequence.event_log import AGAINST, EventLog, on_grid

ROWS, INTEREST, TARGETS, REPEATS, LATELY = range(5)
"""The columns of an item's totals. From ``LATELY`` on, there is its interest as each half-life decays it."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Whole histories, in which the rows that are not ``is_new`` have been counted already."""

    log: EventLog
    is_new: Flags

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.log)

    def by_basket(self) -> "Batch":
        """Return the batch with a history for each basket."""
        baskets, rows = self.log.by_basket()
        return Batch(baskets, self.is_new[rows])

    def totals(self, now: float, half_lives: tuple[float, ...]) -> Floats:
        """Return a row of totals for each item."""
        log, item = self.log, self.log.item[self.is_new]

        def total(amount: Flags | Floats | Singles) -> Floats:
            return np.bincount(item, on_grid(amount[self.is_new]), log.item_count).astype(np.float64)

        counts = log.kind != AGAINST, log.interest, log.interest * log.is_target, log.is_repeat(log.is_target)
        lately = (log.interest * np.exp2(np.minimum(log.time - now, 0) / days) for days in half_lives)
        return np.column_stack((*map(total, counts), *map(total, lately)))

    def item_rows(self) -> Floats:
        """Return each item's rows, new or not, which is what the work of counting its pairs depends on."""
        return np.diff(self.log.rows_by_item[0]).astype(np.float64)

    def pairs(self, items: slice, curve: Floats, both_ways: bool) -> csr_array:
        """Return the weighted counts of the pairs that lead from some items to any item."""
        log, (item_starts, rows) = self.log, self.log.rows_by_item
        columns = rows, log.user, log.starts, log.item, log.interest, *log.moments, self._new_before, curve
        own, options = item_starts[items.start : items.stop + 1], (constants.MAX_MOMENT, log.item_count)
        counts, linked, ends = count_pairs(own, *map(read_only, columns), both_ways, *options)  # type: ignore[call-arg,arg-type]
        return csr_array((counts, linked, ends.astype(np.int32)), shape=(len(own) - 1, log.item_count))

    def image(self, basis: Singles) -> Floats:
        """Multiply a basis by what the new rows add to the Gram matrix of who met what."""
        log, keep = self.log, self._first_meetings
        return gram_image(
            group_starts(log.user[keep], log.user_count), log.item[keep], self.is_new[keep], basis
        )

    @cached_property
    def _first_meetings(self) -> Flags:
        return first_meetings(self.log)

    @cached_property
    def _new_before(self) -> Codes:
        return np.concatenate((np.zeros(1, np.int32), np.cumsum(self.is_new, dtype=np.int32)))


def first_meetings(log: EventLog) -> Flags:
    """Flag each user's first row of each item, among those that are not against it."""
    is_for = log.kind != AGAINST
    return np.asarray(is_for & ~log.is_repeat(is_for))
