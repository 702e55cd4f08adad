"""One user's tournament among a set of items, by Copeland's count or by FAS-Pivot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Words
from prefrank.personal.methods.multirank.agreement import Neighbours
from prefrank.personal.methods.multirank.ballot import Ballot
from prefrank.personal.methods.multirank.chance_kernels import order_by_pivots, toss_coins
from prefrank.personal.methods.multirank.copeland_kernels import Field, play_all
from prefrank.personal.methods.multirank.planes import TILE, WORDS
from prefrank.personal.methods.multirank.screen_kernels import bound_deficits, play_contenders

_WEIGHT_DIGITS = 40
"""This keeps 12 decimal digits of an agreement, and leaves room in 64 bits to add up millions of votes."""
_MIN_SCREENED_LANES = 2 * TILE
_MAX_SCREENED_LANES = 20_000
_LANES_PER_PLACE = 20


@dataclass(frozen=True)
class VoteRule:
    """How many neighbours vote on a pair, and what their votes weigh.

    Weights are whole multiples of 2⁻⁴⁰, so that a sum does not depend on its order. Rounding could turn an
    exact tie into a win, so a sum within a few units for each vote of zero counts as a tie.
    """

    neighbors: int
    weighted: bool

    @property
    def left_digits(self) -> int:
        """Binary digits of the count of votes that are left after the next one."""
        return max(4, (self.neighbors - 1).bit_length())

    @property
    def slack_digits(self) -> int:
        """A sum is a tie if it is at least minus half of 2 to this power, and below plus half of it."""
        return self.left_digits + 2 if self.weighted else 0

    @property
    def sum_digits(self) -> int:
        """Binary digits of a signed sum of votes."""
        return self.left_digits + 2 + _WEIGHT_DIGITS * self.weighted

    def weights(self, agreement: Floats) -> Offsets:
        """Return the weight of a vote at each agreement."""
        weights = np.rint(agreement * 2.0**_WEIGHT_DIGITS) if self.weighted else np.ones(len(agreement))
        return weights.astype(np.int64)

    def is_tie(self, total: int) -> bool:
        """Say whether a sum of weighted votes leaves the pair undecided."""
        slack = 1 << self.slack_digits
        return 0 <= total + slack // 2 < slack


@dataclass(frozen=True)
class Tournament:
    """The wanted ``lanes`` of a ballot, judged for one user. ``own_level`` and ``keys`` go by lane."""

    ballot: Ballot
    lanes: Codes
    neighbours: Neighbours
    rule: VoteRule
    own_level: Codes
    keys: Words
    user_key: np.uint64
    uses_coin: bool

    def copeland(self, top: int) -> Floats:
        """Return the wins of each wanted lane, an undecided pair being half of one.

        A lane that is sure to be outside the best ``top`` may get only an upper bound that is also outside.
        """
        lanes, tiles = self.lanes, len(self.ballot.planes)
        is_short = len(lanes) >= max(_MIN_SCREENED_LANES, _LANES_PER_PLACE * top)
        if is_short and len(self.ballot.items) <= _MAX_SCREENED_LANES and not self.uses_coin:
            return len(lanes) - 1 - self._deficits(top) / 2
        margin = np.zeros(tiles * TILE, dtype=np.int64)
        undecided = np.zeros((len(lanes) * self.uses_coin, tiles * WORDS), dtype=np.uint64)
        play_all(self._field(lanes), margin, undecided)
        if self.uses_coin:
            toss_coins(undecided, lanes, self.keys, self.user_key, margin)
        wins: Floats = (margin[lanes] + len(lanes) - 1) / 2
        return wins

    def _deficits(self, top: int) -> Offsets:
        """Bound every lane's deficit from below, and then play out the lanes with the least bounds first."""
        screen, lanes, alike = self.ballot.screen, self.lanes, VoteRule(self.rule.neighbors, weighted=False)
        *heads, is_cut_short = screen.heads(self.neighbours.user, alike.neighbors)
        bounds, best = screen.no_bounds(), np.full(top, 2 * len(lanes))
        bound_deficits(self._laid_out(screen.planes, heads, alike), is_cut_short, self.rule.weighted, bounds)
        deficits = bounds.deficits
        deficits[screen.rivals] = np.maximum(deficits[screen.rivals], bounds.settled_deficits)
        waiting, batch = lanes[np.argsort(deficits[lanes] << 20 | lanes)], top + 2
        while len(contenders := waiting[:batch][deficits[waiting[:batch]] <= best[-1]]):
            play_contenders(self._field(np.sort(contenders)), contenders, bounds, best)
            waiting, batch = waiting[batch:], 4 * batch
        return deficits[lanes]

    def pivot(self, top: int, crowd_place: Codes) -> Floats:
        """Return how many lanes come after each wanted lane, which is final for the best ``top``."""
        queues = self.ballot.queues(self.neighbours.user, self.lanes)
        order = order_by_pivots(
            queues.voters,
            queues.starts,
            self.ballot.digits,
            self._weights,
            1 << self.rule.slack_digits,
            self.rule.neighbors,
            self.lanes,
            self.own_level,
            crowd_place,
            self.keys,
            self.user_key,
            self.uses_coin,
            top,
        )
        return (len(order) - 1 - np.argsort(order)).astype(np.float64)

    def _field(self, queued: Codes) -> Field:
        queues = self.ballot.queues(self.neighbours.user, queued)
        return self._laid_out(
            self.ballot.planes, (queues.voters, queues.starts, queues.starts[1:]), self.rule
        )

    def _laid_out(self, planes: Words, queues: Sequence[Any], rule: VoteRule) -> Field:
        voters, starts, ends = queues
        return Field(
            planes,
            voters,
            starts,
            ends,
            self._weights,
            self.lanes,
            self.own_level,
            rule.neighbors,
            (0,) * self.ballot.digits,
            (0,) * rule.left_digits,
            (0,) * rule.sum_digits,
            rule.slack_digits,
        )

    @cached_property
    def _weights(self) -> Offsets:
        weights = np.zeros(self.ballot.user_count, dtype=np.int64)
        weights[self.neighbours.user] = self.rule.weights(self.neighbours.agreement)
        return weights
