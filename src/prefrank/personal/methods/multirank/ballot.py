"""A set of items, and the crowd's ratings of them laid out for voting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Offsets, Words
from prefrank.core.messages import PrefrankError
from prefrank.numerics.groups import starts_of_sizes
from prefrank.numerics.vectors import aligned_zeros
from prefrank.personal.methods.multirank import ballot_kernels as kernels
from prefrank.personal.methods.multirank.agreement import RaterIndex
from prefrank.personal.methods.multirank.copeland_kernels import LOOK_AHEAD
from prefrank.personal.methods.multirank.planes import TILE, WORDS
from prefrank.personal.methods.multirank.screen import Screen

MAX_ITEMS = 50_000
MAX_BYTES = 4 * 10**9


@dataclass(frozen=True)
class Queues:
    """Lane ``l``'s raters in one user's order of neighbours are ``voters[starts[l]:starts[l + 1]]``."""

    voters: NDArray[Any]
    starts: Offsets


class Ballot:
    """Gives each item a lane, which is its bit position in the planes.

    The most-rated items come first, so that a pair is polled among the rarer item's raters.
    """

    def __init__(self, index: RaterIndex, items: NDArray[np.integer[Any]]) -> None:
        known = len(index.starts) - 1
        raters = index.starts[np.minimum(items + 1, known)] - index.starts[np.minimum(items, known)]
        order = np.argsort(-raters, kind="stable")
        self.items: Codes = items[order].astype(np.int32)
        self.user_count = len(index.ratings.users)
        self.digits = max(1, int(index.ratings.level_counts.max(initial=0)).bit_length())
        self.starts = starts_of_sizes(raters[order])
        # A mark is a user and their level + 1 in one number.
        self.marks = np.empty(
            self.starts[-1], np.uint32 if self.user_count << self.digits <= 2**32 else np.uint64
        )
        rated = self.items[: np.count_nonzero(raters)]
        kernels.gather_marks(rated, index.starts, index.rater, index.level, self.digits, self.marks)

    @cached_property
    def planes(self) -> Words:
        """Every user's levels as bit planes, with a row for each tile."""
        if (
            len(self.items) > MAX_ITEMS
            or -(-len(self.items) // TILE) * self.user_count * self.digits * TILE // 8 > MAX_BYTES
        ):
            raise PrefrankError(
                f"A tournament of {len(self.items):,} items for {self.user_count:,} users is past the limit "
                f"of {MAX_ITEMS:,} items or {MAX_BYTES // 10**9} GB. Lower the pool setting, give fewer "
                "candidates, or set aggregate=pivot."
            )
        return self.planes_of(np.arange(len(self.items), dtype=np.int32))

    @cached_property
    def screen(self) -> Screen:
        """What rules most of the items out of a short list."""
        return Screen(self)

    def planes_of(self, lanes: Codes) -> Words:
        """Return every user's levels of these lanes."""
        shape = -(-len(lanes) // TILE), self.user_count * self.digits * WORDS
        planes = aligned_zeros(shape[0], 2 * shape[1]).view(np.uint64)
        kernels.fill_planes(lanes, self.starts, self.marks, self.digits, TILE, planes)
        return planes

    def queues(self, neighbours: Codes, lanes: Codes) -> Queues:
        """Line up the raters of these lanes in this order of neighbours, leaving out everybody else."""
        seats = -(-len(neighbours) // 64) * 64
        # The others get seats of their own, since writing to one place again and again is slow.
        seat = seats + np.arange(self.user_count, dtype=np.int32) % kernels.SPARE_SEATS
        seat[neighbours] = np.arange(len(neighbours))
        voters = np.empty(
            int((self.starts[lanes + 1] - self.starts[lanes]).sum()) + LOOK_AHEAD, self.marks.dtype
        )
        starts = kernels.queue_voters(seat, seats, lanes, self.starts, self.marks, self.digits, voters)
        voters[starts[-1] :][:LOOK_AHEAD] = 0
        return Queues(voters, starts)
