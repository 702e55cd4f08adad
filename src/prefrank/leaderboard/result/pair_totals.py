"""Results pooled for each pair of items, to set what happened beside what the model expects."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.leaderboard.inference.effects import Effects
from prefrank.leaderboard.observations.levels import orders_of
from prefrank.leaderboard.result.pair_odds import PairOdds
from prefrank.numerics.groups import pairs_within_groups

_MOST_POOLED_ROWS = 250_000
_POOLED_LEADERS = 2_000
_MOST_POOLED_PAIRS = 2_000_000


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
        for name in ("games", "wins", "ties", "expected"):
            seal(getattr(self, name), name, np.float64, (len(self.a),))
        require((self.games > 0).all(), "a pair has no games")

    @classmethod
    def pool(
        cls,
        a: Codes,
        b: Codes,
        outcome: Floats,
        weight: Floats,
        chance: Floats,
        *,
        complete: bool,
        tied: Floats | None = None,
    ) -> Self:
        """Add up rows, each with side a's outcome and its predicted chance, and perhaps a share of ties."""
        swapped = a > b
        packed = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
        distinct, pair = np.unique(packed, return_inverse=True)

        def total(share: Floats | Flags | float) -> Floats:
            return np.bincount(pair, weight * share, len(distinct)).astype(np.float64, copy=False)

        return cls(
            (distinct >> 32).astype(np.int32),
            (distinct & 0xFFFFFFFF).astype(np.int32),
            games=total(1.0),
            wins=total(np.where(swapped, 1 - outcome, outcome)),
            ties=total(outcome == 0.5 if tied is None else tied),
            expected=total(np.where(swapped, 1 - chance, chance)),
            complete=complete,
        )

    @classmethod
    def none(cls) -> Self:
        """Return totals without any pair."""
        codes, amounts = np.zeros(0, np.int32), np.zeros(0)
        return cls(codes, codes, amounts, amounts, amounts, amounts, False)

    def tie_rate(self) -> float:
        """Return the chance of a tie between equals, if a game's is that times 4p(1 − p)."""
        chance = self.expected / self.games
        return min(float(self.ties.sum() / max(self.games @ (4 * chance * (1 - chance)), 1e-300)), 1.0)


def pair_totals(evidence: Evidence, scores: Floats, effects: Effects, odds: PairOdds | None) -> PairTotals:
    """Pool the games of each pair or, where those are too many to keep, of each pair of leading items."""
    place = np.empty(len(scores), dtype=np.int64)
    place[np.argsort(-scores)] = np.arange(len(scores))
    shift: Floats | float = 0.0
    if isinstance(evidence, Comparisons):
        complete = len(evidence) <= _MOST_POOLED_ROWS or len(scores) <= _POOLED_LEADERS
        leading = place < _POOLED_LEADERS
        games = evidence if complete else evidence.subset(leading[evidence.a] & leading[evidence.b])
        a, b, outcome, weight, shift = games.a, games.b, games.outcome, games.weight, effects.shift(games)
    else:
        orders, leaders = orders_of(evidence), len(scores)
        while (lengths := np.diff(orders.starts)) @ (lengths - 1) > 2 * _MOST_POOLED_PAIRS:
            leaders //= 2
            orders = orders.subset(place[orders.item] < leaders)
        first, second = pairs_within_groups(orders.starts)
        a, b, complete = orders.item[first], orders.item[second], leaders == len(scores)
        mine, theirs = orders.value[first], orders.value[second]
        outcome, weight = (mine > theirs) + (mine == theirs) / 2, np.ones(len(first))
        if isinstance(evidence, Rankings) and evidence.counts is not None:
            weight = evidence.counts[orders.user[first]]
    log_odds = scores[a] - scores[b] if odds is None else odds.log_odds(a, b)
    return PairTotals.pool(a, b, outcome, weight, effects.chances(log_odds + shift)[0], complete=complete)


def totals_of_forecasts(
    games: Comparisons,
    code: Codes,
    chances: Floats,
    scores: Floats,
    earlier: PairTotals | None,
    earlier_code: Codes,
) -> PairTotals:
    """Pool games with their forecast chances of a win and a loss, and add any earlier totals."""
    before = earlier or PairTotals.none()
    complete = (earlier is None or earlier.complete) and (
        len(games) <= _MOST_POOLED_ROWS or len(scores) <= _POOLED_LEADERS
    )
    kept = complete | (scores >= np.sort(scores)[-min(_POOLED_LEADERS, len(scores))])
    now = kept[code][games.a] & kept[code][games.b]
    then = kept[earlier_code[before.a]] & kept[earlier_code[before.b]]
    new = (
        code[games.a[now]],
        code[games.b[now]],
        games.outcome[now],
        games.weight[now],
        (1 + chances[now, 0] - chances[now, 1]) / 2,
        games.outcome[now] == 0.5,
    )
    old: tuple[NDArray[Any], ...] = (
        earlier_code[before.a],
        earlier_code[before.b],
        before.wins / before.games,
        before.games,
        before.expected / before.games,
        before.ties / before.games,
    )
    a, b, outcome, weight, chance, tied = (
        np.append(first, second[then]) for first, second in zip(new, old, strict=True)
    )
    return PairTotals.pool(a, b, outcome, weight, chance, complete=complete, tied=tied)
