"""One user's tournament among a set of items, by Copeland's count or by FAS-Pivot."""

from dataclasses import dataclass

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Words
from prefrank.personal.methods.multirank.agreement import Neighbours
from prefrank.personal.methods.multirank.ballot import Ballot
from prefrank.personal.methods.multirank.chance_kernels import order_by_pivots, toss_coins
from prefrank.personal.methods.multirank.copeland_kernels import (
    TILE,
    WORDS,
    Field,
    play_out_contenders,
    play_tiles,
)

_WEIGHT_DIGITS = 40
_FEW_CONTENDERS = 0.4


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
        field, lanes, tiles = self._field(), self.lanes, len(self.ballot.planes)
        margin = np.zeros(tiles * TILE, dtype=np.int64)
        undecided = np.zeros((len(lanes) * self.uses_coin, tiles * WORDS), dtype=np.uint64)
        play_tiles(field, 0, 1, margin, undecided)
        finished, others = lanes[lanes < TILE], lanes[lanes >= TILE]
        # The most-rated items have now played everybody, and their results set a bar for the rest.
        has_a_bar = top <= len(finished) and not self.uses_coin
        floor = int(np.sort(margin[finished])[-top]) if has_a_bar else -len(lanes)
        if np.count_nonzero(margin[others] + len(others) - 1 >= floor) < _FEW_CONTENDERS * len(others):
            margin[others] += len(others) - 1
            play_out_contenders(field, floor, margin)
        else:
            play_tiles(field, 1, tiles, margin, undecided)
        if self.uses_coin:
            toss_coins(undecided, lanes, self.keys, self.user_key, margin)
        wins: Floats = (margin[lanes] + len(lanes) - 1) / 2
        return wins

    def pivot(self, top: int, crowd_place: Codes) -> Floats:
        """Return how many lanes come after each wanted lane, which is final for the best ``top``."""
        queues = self.ballot.queues(self.neighbours.user, self.lanes)
        order = order_by_pivots(
            queues.voters,
            queues.starts,
            self.ballot.digits,
            self._weights(),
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

    def _field(self) -> Field:
        queues, rule = self.ballot.queues(self.neighbours.user, self.lanes), self.rule
        return Field(
            self.ballot.planes,
            queues.voters,
            queues.starts,
            self._weights(),
            self.lanes,
            self.own_level,
            rule.neighbors,
            (0,) * self.ballot.digits,
            (0,) * rule.left_digits,
            (0,) * rule.sum_digits,
            rule.slack_digits,
        )

    def _weights(self) -> Offsets:
        weights = np.zeros(self.ballot.user_count, dtype=np.int64)
        weights[self.neighbours.user] = self.rule.weights(self.neighbours.agreement)
        return weights
