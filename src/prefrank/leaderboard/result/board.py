"""The result of every leaderboard method."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.settings import Method
from prefrank.core.spelling import set_to, spelled
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Comparisons, Ids
from prefrank.leaderboard.inference.connectivity import NOTES, Remark
from prefrank.leaderboard.inference.covariance import Covariance, multiplier
from prefrank.leaderboard.inference.effects import ADVANTAGE, TIE, Effects
from prefrank.leaderboard.result.display import board_html, board_text
from prefrank.leaderboard.result.matchup import Matchup, explain
from prefrank.leaderboard.result.pair_odds import PairOdds
from prefrank.leaderboard.result.pair_totals import PairTotals
from prefrank.leaderboard.result.scales import Scale, scaled_columns
from prefrank.numerics.threads import computing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MATRIX_ITEMS = 5_000


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Stored, tag="leaderboard"):
    """One ranking for everybody, as a leaderboard method's ``fit`` returns it.

    Attributes:
        method: The settings that made it.
        warnings: What a reader should keep in mind.
        log_likelihood: The log-likelihood of the evidence at the fitted values, without the prior. It is
            None where the method has none for this evidence, and in a file of format 1.
        converged: Whether the solver met its tolerance. It is None in a file of format 1.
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
    log_likelihood: float | None = None
    converged: bool | None = None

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
        """Return the ranking, best first.

        Args:
            scale: "logit" for natural-log odds with mean zero, "elo" for Elo points, or "share" for
                strengths that sum to 1.
            anchor: An item and the value to hold it at. The errors are then those of the gap to that item.
            level: The level of the intervals.

        Returns:
            The columns ``rank, item, score, se, low, high, best_rank, worst_rank, games, group, note``.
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
        """Return the advantage, the covariates' slopes and the tie effect, whichever were fitted.

        Args:
            level: The level of the intervals.

        Returns:
            The columns ``name, estimate, se, low, high``, in log-odds.
        """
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

        Args:
            a: An item.
            b: Another item.
            advantage: Give ``a`` the first side's advantage. Otherwise the ground is neutral.

        Returns:
            The chance at the fitted scores, with any covariates at zero.
        """
        return self.compare(a, b, advantage=advantage).probability

    def compare(self, a: object, b: object, *, level: float = 0.95, advantage: bool = False) -> Matchup:
        """Set one item against another.

        Args:
            a: An item.
            b: Another item.
            level: The level of the gap's interval.
            advantage: Give ``a`` the first side's advantage. Otherwise the ground is neutral.

        Returns:
            A ``Matchup``: the chance that ``a`` is preferred, the gap with its interval, and an explanation.
        """
        pair = np.array([self._ranked_code(a), self._ranked_code(b)], dtype=np.int32)
        if pair[0] == pair[1]:
            raise PrefrankError(f"Both sides are {quoted(a)}. Name two different items.")
        if self._group[pair[0]] != self._group[pair[1]]:
            raise PrefrankError(
                f"{quoted(a)} and {quoted(b)} are in groups that never meet, so the evidence holds no chance "
                f"for one against the other. Add games between the groups: "
                f"{spelled('prefrank next', 'next_pairs')} suggests some."
            )
        bonus = self._effects.value(ADVANTAGE) if advantage else 0.0
        if bonus is None:
            raise PrefrankError(
                f"This leaderboard has no advantage effect. Fit it with {set_to('advantage', True)}."
            )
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
        """Choose the batch of comparisons that is most worth collecting.

        Args:
            count: How many pairs.
            top: Spend them on the items that could be among this many best.
            new_items: Items that have no games yet.

        Returns:
            The columns ``a, b, gain``.
        """
        from prefrank.leaderboard.result.next_pairs import next_pairs

        if self._covariance is None:
            raise PrefrankError(
                f"The next pairs are chosen from the intervals, and {self.method.name} gives none. "
                "Use bradley-terry."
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
        """Whether the data has cycles and what modelling them gains, in words. Empty if none were sought."""
        return "" if self._odds is None else self._odds.verdict

    def matrix(self) -> Floats:
        """Return the log-odds that each row's item beats each column's, both in the order of ``table``.

        An entry is NaN where the evidence cannot compare the two.
        """
        order = self._matrix_order()
        rows = np.array([self._log_odds(np.full_like(order, code), order) for code in order])
        group = self._group[order]
        return np.where((group[:, None] == group) & (group >= 0), rows, np.nan)

    def covariance(self) -> Floats:
        """Return the covariance matrix of the scores in log-odds, with rows in the order of ``table``.

        Its diagonal is the square of the table's ``se``. An unranked item's entries are NaN.
        """
        if self._covariance is None:
            raise PrefrankError(
                f"{self.method.name} gives no intervals, and so no covariance. Use bradley-terry."
            )
        order = self._matrix_order()
        ranked = self._ranked[order]
        with computing():
            matrix = self._covariance.among(order)
        with_mean = matrix[:, ranked].mean(axis=1)
        matrix += with_mean[ranked].mean() - with_mean - with_mean[:, None]
        return np.where(ranked[:, None] & ranked, matrix, np.nan)

    def head_to_head(self) -> pl.DataFrame:
        """Return ``a, b, games, wins, ties, expected`` for each pair that met.

        ``wins`` is a's total with a tie as half a win, and ``expected`` is the model's for the same games. A
        board with very many pairs keeps only those among its leading items.
        """
        pairs = self._pairs
        totals = {name: getattr(pairs, name) for name in ("games", "wins", "ties", "expected")}
        return pl.DataFrame({"a": self._items.take(pairs.a), "b": self._items.take(pairs.b)} | totals)

    def plot(
        self, *, top: int = 30, scale: Scale = "logit", level: float = 0.95, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the leading scores with their intervals. This needs the ``plot`` extra.

        Args:
            top: How many items.
            scale: As for ``table``.
            level: The level of the intervals.
            ax: The Matplotlib axes to draw on. By default a new figure is made.

        Returns:
            The axes.
        """
        from prefrank.leaderboard.result.plot import plot_board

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

    def _matrix_order(self) -> Codes:
        if len(self._items) > _MOST_MATRIX_ITEMS:
            raise PrefrankError(
                f"A matrix is limited to {_MOST_MATRIX_ITEMS:,} items, and there are {len(self._items):,}. "
                "Ask about single pairs with compare(a, b)."
            )
        return self._order.astype(np.int32)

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
