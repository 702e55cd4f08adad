"""Results pooled for each pair of items, to set what happened beside what the model expects."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Choices, Comparisons, Evidence
from prefrank.leaderboard.observations.lists import counts_of, orders_of
from prefrank.numerics.groups import group_starts, pairs_within_groups

AMOUNTS = "games", "wins", "ties", "expected"
# Round limits on memory and on a saved model's size. Past them, only the leading items' pairs are kept.
_MAX_POOLED_ROWS = 250_000
_POOLED_LEADERS = 2_000
_MAX_POOLED_PAIRS = 2_000_000


@dataclass(frozen=True, eq=False)
class PairTotals(Stored, tag="pair-totals"):
    """One row for each pair that met, with a < b.

    ``wins`` is a's total with a tie as half a win, and ``expected`` is the model's total for the same
    games, effects included. ``complete`` is false when only the pairs among the leading items were kept.
    """

    a: Codes
    b: Codes
    games: Floats
    wins: Floats
    ties: Floats
    expected: Floats
    complete: bool

    def __post_init__(self) -> None:
        seal(self.a, "a", np.int32, (None,), below=2**31)
        seal(self.b, "b", np.int32, (len(self.a),))
        require((self.a < self.b).all(), "a pair is out of order")
        for name in AMOUNTS:
            seal(getattr(self, name), name, np.float64, (len(self.a),))
        require((self.games > 0).all(), "a pair has no games")

    @classmethod
    def pool(
        cls, a: Codes, b: Codes, outcome: Floats, weight: Floats, chance: Floats, complete: bool
    ) -> Self:
        """Add up rows, each with side a's outcome and its predicted chance."""
        wins, expected = (np.where(a > b, 1 - share, share) for share in (outcome, chance))
        amounts = (weight * share for share in (1.0, wins, outcome == 0.5, expected))
        return cls._summed(np.minimum(a, b), np.maximum(a, b), amounts, complete)

    @classmethod
    def _summed(cls, a: Codes, b: Codes, amounts: Iterable[Floats], complete: bool) -> Self:
        distinct, pair = np.unique(a.astype(np.int64) << 32 | b, return_inverse=True)
        games, wins, ties, expected = (
            np.bincount(pair, x, len(distinct)).astype(np.float64) for x in amounts
        )
        a, b = (distinct >> 32).astype(np.int32), (distinct & 0xFFFFFFFF).astype(np.int32)
        return cls(a, b, games, wins, ties, expected, complete)

    @classmethod
    def none(cls) -> Self:
        """Return totals without any pair."""
        codes, amounts = np.zeros(0, np.int32), np.zeros(0)
        return cls(codes, codes, amounts, amounts, amounts, amounts, False)

    @classmethod
    def of_games(cls, games: Comparisons, scores: Floats, chances: Callable[[Flags], Floats]) -> Self:
        """Pool the games or, where the pairs are too many to keep, those among the leading items.

        ``chances`` gives side a's expected share in the flagged rows.
        """
        complete = len(games) <= _MAX_POOLED_ROWS or len(scores) <= _POOLED_LEADERS
        kept = np.ones(len(games), np.bool_)
        if not complete:
            leading = scores >= np.partition(scores, -_POOLED_LEADERS)[-_POOLED_LEADERS]
            kept = leading.take(games.a) & leading.take(games.b)
        a, b, outcome, weight = games.a[kept], games.b[kept], games.outcome[kept], games.weight[kept]
        return cls.pool(a, b, outcome, weight, chances(kept), complete)

    @classmethod
    def of_lists(cls, evidence: Evidence, scores: Floats, chances: Callable[[Codes, Codes], Floats]) -> Self:
        """Do the same with the pairs within each list. Two options that were both passed over are no pair."""
        if isinstance(evidence, Choices):
            assert evidence.item is not None
            owner, item, counts = evidence.task, evidence.item, evidence.weight
            value = evidence.chosen.astype(np.float64)
        else:
            orders, counts = orders_of(evidence), counts_of(evidence)
            owner, item, value = orders.user, orders.item, orders.value
        place, leaders = np.argsort(np.argsort(-scores)), len(scores)
        while (lengths := np.bincount(owner)) @ (lengths - 1) > 2 * _MAX_POOLED_PAIRS:
            leaders //= 2
            kept = place[item] < leaders
            owner, item, value = owner[kept], item[kept], value[kept]
        first, second = pairs_within_groups(group_starts(owner, len(counts)))
        if isinstance(evidence, Choices):
            is_a_pair = (value[first] != value[second]) & (item[first] != item[second])
            first, second = first[is_a_pair], second[is_a_pair]
        a, b, outcome = item[first], item[second], (1 + np.sign(value[first] - value[second])) / 2
        return cls.pool(a, b, outcome, counts[owner[first]], chances(a, b), leaders == len(scores))

    def followed_by(self, later: "PairTotals", code: Codes) -> Self:
        """Add later totals, among whose items these have the given codes."""
        a, b = np.append(code[self.a], later.a), np.append(code[self.b], later.b)
        amounts = (np.append(getattr(self, name), getattr(later, name)) for name in AMOUNTS)
        return self._summed(a, b, amounts, self.complete and later.complete)

    def tie_rate(self) -> float:
        """Return the chance of a tie between equals, if a game's is that times 4p(1 − p)."""
        chance = self.expected / self.games
        return min(float(self.ties.sum() / max(self.games @ (4 * chance * (1 - chance)), 1e-300)), 1.0)

    def surplus(self, item: int) -> float:
        """Return by how much an item's share of its games exceeds what the model expects."""
        side = (self.a == item).astype(np.float64) - (self.b == item)
        return float(side @ (self.wins - self.expected) / max(np.abs(side) @ self.games, 1e-300))

    def majorities(self, count: int) -> tuple[Floats, Floats]:
        """Return how many rivals each item beat, and lost to, over all meetings. A dead heat is half."""
        won = (1 + np.sign((2 * self.wins / self.games - 1).round(12))) / 2
        sides = np.append(self.a, self.b)
        wins, losses = (
            np.bincount(sides, np.append(x, 1 - x), count).astype(np.float64) for x in (won, 1 - won)
        )
        return wins, losses
