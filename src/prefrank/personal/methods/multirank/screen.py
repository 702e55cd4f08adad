"""What is worked out once for all users, so that most items can be ruled out of a short list cheaply.

An item is out once it has lost more pairs than the last item on the list. It cannot win a pair in which no
rater at all put it higher, and its first few voters already show many of its losses to the strongest items.
"""

from typing import TYPE_CHECKING

import numpy as np

from prefrank.core.arrays import Codes, Flags, Offsets, Words
from prefrank.numerics.groups import starts_of_sizes
from prefrank.personal.methods.multirank import ballot_kernels as kernels
from prefrank.personal.methods.multirank.copeland_kernels import LOOK_AHEAD
from prefrank.personal.methods.multirank.planes import TILE, WORDS
from prefrank.personal.methods.multirank.screen_kernels import Bounds, find_winnable

if TYPE_CHECKING:
    from prefrank.personal.methods.multirank.ballot import Ballot

# These change only how many items the screen rules out, and so the speed, but never the list.
_VOTERS_PER_VOTE = 4
_POPULARITY_WEIGHT = 0.25


class Screen:
    """``rivals`` are a tile of well liked and much rated lanes, and ``planes`` hold their levels."""

    def __init__(self, ballot: "Ballot") -> None:
        self._ballot, marks, digits = ballot, ballot.marks, ballot.digits
        self._raters, user, count = np.diff(ballot.starts), marks >> digits, len(ballot.items)
        lane, level = np.repeat(np.arange(count, dtype=np.int32), self._raters), marks & ((1 << digits) - 1)
        self._sizes = np.bincount(user, minlength=ballot.user_count)
        usual = np.bincount(user, level, ballot.user_count) / np.maximum(self._sizes, 1)
        above_usual = np.bincount(lane, np.sign(level - usual[user]), count) / (self._raters + 10)
        strength = above_usual + _POPULARITY_WEIGHT * np.log1p(self._raters)
        self.rivals: Codes = np.sort(np.argsort(-strength, kind="stable")[:TILE]).astype(np.int32)
        self._slot = np.full(count, -1, dtype=np.int32)
        self._slot[self.rivals] = np.arange(TILE)
        self.planes = ballot.planes_of(self.rivals)
        self._winnable: Words = np.zeros((count, len(ballot.planes) * WORDS), dtype=np.uint64)
        find_winnable(ballot.planes, ballot.starts, marks, (0,) * digits, self._winnable)
        # Each user's own marks, as a lane and a level in one number, from the least rated item up.
        order = np.argsort(user[::-1], kind="stable")
        self._own = (lane.astype(np.uint32) << digits | level.astype(np.uint32))[::-1][order]
        self._own_starts: Offsets = starts_of_sizes(self._sizes)

    def no_bounds(self) -> Bounds:
        """Return what is known of a user's tournament before any vote."""
        count = len(self._slot)
        deficits, settled = np.zeros(count, np.int64), np.zeros((count, WORDS), np.uint64)
        return Bounds(self._slot, self._winnable, deficits, settled, np.zeros(TILE, np.int64))

    def heads(self, neighbours: Codes, votes: int) -> tuple[np.ndarray, Offsets, Offsets, Flags]:
        """Return each lane's first voters, where they start and end, and whether more would follow."""
        wanted = int(_VOTERS_PER_VOTE * votes)
        room = np.minimum(self._raters, 2 * wanted)
        starts = starts_of_sizes(room)
        voters, ends = np.zeros(starts[-1] + LOOK_AHEAD, self._ballot.marks.dtype), starts[:-1].copy()
        closed = kernels.queue_first_voters(
            neighbours,
            self._own_starts,
            self._own,
            self._raters,
            wanted,
            self._ballot.digits,
            starts,
            ends,
            voters,
        )
        is_full = (ends == starts[1:]) & (room < self._raters)
        return voters, starts, ends, is_full | (np.arange(len(room)) < closed)
