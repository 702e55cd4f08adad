"""The result of every leaderboard method."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.arrays import Codes, Flags, Floats, Offsets
from prefrank.evidence import Comparisons, Ids
from prefrank.leaderboard.covariance import Covariance, multiplier
from prefrank.leaderboard.graph import NOTES, Remark
from prefrank.leaderboard.matchup import Matchup, explain
from prefrank.leaderboard.odds import ADVANTAGE, TIE, Effects, PairOdds
from prefrank.leaderboard.pairs import PairTotals
from prefrank.leaderboard.scales import Scale, scaled_columns
from prefrank.leaderboard.summary import board_html, board_text
from prefrank.messages import PrefrankError, quoted
from prefrank.numerics.threads import computing
from prefrank.settings import Method
from prefrank.stored import Stored, require, seal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MATRIX_ITEMS = 5_000


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Stored):
    """One ranking for everybody, as a leaderboard method's ``fit`` returns it.

    ``method`` holds the settings that made it, and ``warnings`` what a reader should keep in mind.
    """

    method: Method
    warnings: tuple[str, ...]
    _items: Ids
    _scores: Floats
    _games: Floats
    _group: Codes
    _remarks: NDArray[np.int8]
    _pairs: PairTotals
    _covariance: Covariance | None = None
    _effects: Effects = field(default_factory=Effects)
    _odds: PairOdds | None = None

    def __post_init__(self) -> None:
        count = len(self._items)
        seal(self._scores, "scores", np.float64, (count,))
        seal(self._games, "games", np.float64, (count,))
        seal(self._group, "group", np.int32, (count,))
        seal(self._remarks, "remarks", np.int8, (count,), below=len(Remark))
        require(self._ranked.any() and -1 <= self._group.min() <= self._group.max() < count, "no such group")
        require(all(isinstance(text, str) for text in self.warnings), "a warning is not text")
        require((self._pairs.b < count).all(), "a pair is out of range")
        require(self._covariance is None or len(self._covariance.own) == count, "errors of other items")
        require(self._odds is None or self._odds.item_count == count, "odds of other items")

    def table(
        self, *, scale: Scale = "logit", anchor: tuple[object, float] | None = None, level: float = 0.95
    ) -> pl.DataFrame:
        """Return ``rank, item, score, se, low, high, best_rank, worst_rank, games, group, note``.

        ``scale`` is natural-log odds with mean zero, Elo points, or shares that sum to 1. ``anchor`` is an
        item and the value to hold it at; the errors are then those of the gap to that item.
        """
        if anchor is not None and (not isinstance(anchor, tuple | list) or len(anchor) != 2):
            raise PrefrankError(f'anchor is an item and its value, such as ("oak", 0), not {quoted(anchor)}.')
        held = None if anchor is None else (self._ranked_code(anchor[0]), anchor[1])
        order, ranked_count = self._order, int(self._ranked.sum())
        with computing():
            columns = scaled_columns(self._scores, self._ranked, self._covariance, scale, held, level)
        best, worst = self._rank_range(level)
        table = pl.DataFrame(
            {
                "rank": np.arange(1, len(order) + 1),
                "item": self._items.take(order),
                **{name: pl.Series(column[order], nan_to_null=True) for name, column in columns.items()},
                "best_rank": best,
                "worst_rank": worst,
                "games": _whole_if_possible(self._games[order]),
                "group": self._group[order].astype(np.int64) + 1,
                "note": pl.Series([NOTES[remark] for remark in Remark]).gather(self._remarks[order]),
            }
        )
        scored = pl.col("rank", *columns, "best_rank", "worst_rank", "group")
        return table.with_columns(pl.when(pl.col("rank") <= ranked_count).then(scored).name.keep())

    def effects(self, *, level: float = 0.95) -> pl.DataFrame:
        """Return ``name, estimate, se, low, high`` for the advantage, the covariates and the tie effect."""
        effects = self._effects
        margin = multiplier(level, effects.freedom) * effects.se
        return pl.DataFrame(
            {
                "name": pl.Series(effects.names, dtype=pl.String),
                "estimate": effects.estimate,
                "se": effects.se,
                "low": effects.estimate - margin,
                "high": effects.estimate + margin,
            }
        )

    def probability(self, a: object, b: object, *, advantage: bool = False) -> float:
        """Return the chance that ``a`` is preferred to ``b``, with a tie as half a win.

        The ground is neutral, unless ``advantage`` gives ``a`` the first side, and covariates are zero.
        """
        return self.compare(a, b, advantage=advantage).probability

    def compare(self, a: object, b: object, *, level: float = 0.95, advantage: bool = False) -> Matchup:
        """Return the chance of ``probability``, with the gap behind it, its interval and an explanation."""
        pair = np.array([self._ranked_code(a), self._ranked_code(b)], dtype=np.int32)
        if pair[0] == pair[1]:
            raise PrefrankError(f"Both sides are {quoted(a)}. Name two different items.")
        if self._group[pair[0]] != self._group[pair[1]]:
            raise PrefrankError(
                f"{quoted(a)} and {quoted(b)} are in groups that never meet, so the evidence holds no chance "
                "for one against the other. Add games between the groups: prefrank next suggests some."
            )
        bonus = self._effects.value(ADVANTAGE) if advantage else 0.0
        if bonus is None:
            raise PrefrankError("This leaderboard has no advantage effect. Fit it with --set advantage=true.")
        log_odds = self._log_odds(pair[:1], pair[1:])
        chance, tie = (float(part[0]) for part in self._effects.chances(log_odds + bonus))
        gap, covariance = float(log_odds[0]), self._covariance
        reach = multiplier(level, None if covariance is None else covariance.freedom)
        se = margin = low = high = None
        if covariance is not None:
            matrix = covariance.among(pair)
            se = float(np.sqrt(max(matrix.trace() - 2 * matrix[0, 1], 0)))
            margin, low, high = reach * se, gap - reach * se, gap + reach * se
        explanation = explain(a, b, chance, gap, margin, level, self._facts(pair, tie, advantage))
        first, second = self._items.take(pair)
        modelled_tie = tie if TIE in self._effects.names else None
        return Matchup(first, second, chance, modelled_tie, gap, se, low, high, explanation)

    def next_pairs(
        self, count: int = 10, *, top: int | None = None, new_items: Iterable[object] = ()
    ) -> pl.DataFrame:
        """Return ``a, b, gain``: the batch of comparisons that is most worth collecting.

        ``top`` spends them on the items that could be among that many best. ``new_items`` have no games yet.
        """
        from prefrank.leaderboard.next_pairs import next_pairs

        if self._covariance is None:
            raise PrefrankError(
                f"The next pairs are chosen from the intervals, and {self.method.name} gives none. "
                "Use --method bradley-terry."
            )
        with computing():
            return next_pairs(
                self._items, self._scores, self._ranked, self._covariance, count, top, new_items
            )

    def circles(self) -> pl.DataFrame:
        """Return the triples in which a beats b, b beats c and c beats a. Only ``low-rank`` seeks them."""
        found = None if self._odds is None else self._odds.circles(self._items)
        return pl.DataFrame(schema=dict.fromkeys("abc", self._items.values.dtype)) if found is None else found

    @property
    def verdict(self) -> str:
        """Whether the data has circles and what modelling them gains, in words. Empty if none were sought."""
        return "" if self._odds is None else self._odds.verdict

    def matrix(self) -> Floats:
        """Return the log-odds that each row's item beats each column's, both in the order of ``table``.

        An entry is NaN where the evidence cannot compare the two.
        """
        order, count = self._order.astype(np.int32), len(self._items)
        if count > _MOST_MATRIX_ITEMS:
            raise PrefrankError(
                f"A matrix is limited to {_MOST_MATRIX_ITEMS:,} items, and there are {count:,}. "
                "Ask for single pairs with probability(a, b)."
            )
        rows = np.array([self._log_odds(np.full_like(order, code), order) for code in order])
        group = self._group[order]
        return np.where((group[:, None] == group) & (group >= 0), rows, np.nan)

    def plot(
        self, *, top: int = 30, scale: Scale = "logit", level: float = 0.95, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the leading scores with their intervals. Needs the ``plot`` extra."""
        from prefrank.leaderboard.plot import plot_board

        return plot_board(self, top=top, scale=scale, level=level, ax=ax)

    def _repr_html_(self) -> str:
        return board_html(self)

    def __repr__(self) -> str:
        return board_text(self)

    def _chances(self, games: Comparisons) -> Floats:
        """Return side a's chance in each row, effects included, with a tie as half a win.

        Two items that the leaderboard cannot compare (unknown, unranked or in different groups) are level.
        """
        code = self._items.find(games.items.values)
        a, b = code[games.a], code[games.b]
        known = (a >= 0) & (b >= 0) & self._ranked[a] & (self._group[a] == self._group[b])
        log_odds = self._effects.shift(games)
        log_odds[known] += self._log_odds(a[known], b[known])
        return self._effects.chances(log_odds)[0]

    def _log_odds(self, a: Codes, b: Codes) -> Floats:
        return self._scores[a] - self._scores[b] if self._odds is None else self._odds.log_odds(a, b)

    @cached_property
    def _ranked(self) -> Flags:
        return self._group >= 0

    @cached_property
    def _order(self) -> Offsets:
        """The items from first to last. Scores that differ only by rounding go by id."""
        return np.argsort(np.where(self._ranked, -self._scores.round(9), np.inf), kind="stable")

    def _rank_range(self, level: float) -> tuple[pl.Series, pl.Series]:
        if self._covariance is None:
            unknown = pl.repeat(None, len(self._items), dtype=pl.Int64, eager=True)
            return unknown, unknown
        above, below = self._covariance.clearly_above_and_below(self._scores.round(9), level)
        return pl.Series(1 + above[self._order]), pl.Series(self._ranked.sum() - below[self._order])

    def _ranked_code(self, item: object) -> int:
        code = self._items.code(item)
        if not self._ranked[code]:
            raise PrefrankError(f"{quoted(item)} is unranked, since no game of it counts. Name another item.")
        return code

    def _facts(self, pair: Codes, tie: float, advantage: bool) -> list[str]:
        facts = []
        if TIE in self._effects.names:
            facts.append(f"The chance counts a tie ({tie:.1%} of games) as half a win.")
        if ADVANTAGE in self._effects.names:
            facts.append(
                "The chance includes the first side's advantage." if advantage else "The ground is neutral."
            )
        pairs = self._pairs
        for row in np.flatnonzero((pairs.a == pair.min()) & (pairs.b == pair.max())):
            games, ties = pairs.games[row], pairs.ties[row]
            wins = (pairs.wins[row] if pair[0] < pair[1] else games - pairs.wins[row]) - ties / 2
            won, tied, lost = (f"{round(part, 2):z,.10g}" for part in (wins, ties, games - wins - ties))
            facts.append(
                f"Head to head, {self._items.name_some(pair[:1])} won {won}, tied {tied} and lost {lost}."
            )
        for code in pair[self._remarks[pair] != Remark.NONE]:
            name = quoted(self._items.text[int(code)])
            facts.append(f"Note on {name}: {NOTES[Remark(self._remarks[code])]}.")
        if self._covariance is not None and not self._covariance.exact:
            facts.append("The interval is approximate.")
        return facts


def _whole_if_possible(games: Floats) -> Floats | Offsets:
    return games.astype(np.int64) if games.max() < 2**53 and (games == games.round()).all() else games
