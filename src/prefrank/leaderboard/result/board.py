"""The result of every leaderboard method."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import Method
from prefrank.core.spelling import columns
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Comparisons, Ids
from prefrank.evidence.origin import Origin
from prefrank.leaderboard.inference.connectivity import Remark
from prefrank.leaderboard.inference.covariance import Covariance, multiplier
from prefrank.leaderboard.inference.effects import Effects
from prefrank.leaderboard.result import outlook, views
from prefrank.leaderboard.result.categories import Categories
from prefrank.leaderboard.result.display import board_html, board_text
from prefrank.leaderboard.result.forecast import Forecast, Forecaster
from prefrank.leaderboard.result.judges import Judges
from prefrank.leaderboard.result.matchup import Matchup
from prefrank.leaderboard.result.pair_odds import PairOdds
from prefrank.leaderboard.result.pair_totals import PairTotals
from prefrank.leaderboard.result.scales import Scale
from prefrank.leaderboard.result.standings import Standings
from prefrank.leaderboard.result.timeline import Timeline
from prefrank.numerics.threads import computing
from prefrank.reading import Reader

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MATRIX_ITEMS = 5_000
_LEAST_NEWCOMER_VARIANCE = 4.0


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Stored, tag="leaderboard"):
    """One ranking for everybody, as a leaderboard method's ``fit`` returns it.

    Attributes:
        method: The settings that made it.
        warnings: What a reader should keep in mind.
        log_likelihood: The log-likelihood of the evidence at the fitted values, without the prior. It is
            None where the method has none for this evidence, and in a file of format 1.
        converged: Whether the solver met its tolerance. It is None in a file of format 1.
        prior: The SD of the prior on the scores, or None if there was none.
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
    prior: float | None = None
    _prior_is_learnt: bool = False
    _judges: Judges | None = None
    _categories: Categories | None = None
    _tie_rate: float | None = None
    _last_played: Floats | None = None
    _timeline: Timeline | None = None
    _origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        count = len(self._items)
        seal(self._scores, "scores", np.float64, (count,))
        seal(self._games, "games", np.float64, (count,))
        seal(self._group, "group", np.int32, (count,))
        seal(self._remarks, "remarks", np.int8, (count,), below=len(Remark))
        require(
            (self._group >= 0).any() and -1 <= self._group.min() <= self._group.max() < count, "no such group"
        )
        require(all(isinstance(text, str) for text in self.warnings), "a warning is not text")
        require((self._pairs.b < count).all(), "a pair is out of range")
        require(self._covariance is None or len(self._covariance.own) == count, "errors of other items")
        require(self._odds is None or self._odds.item_count == count, "odds of other items")
        for part in (self._categories, self._timeline):
            require(part is None or part.item_count == count, "a part is of other items")
        if self._last_played is not None:
            seal(self._last_played, "last_played", np.float64, (count,))
        require(self.prior is None or self.prior > 0, "the prior is not positive")

    def table(
        self,
        *,
        scale: Scale = "logit",
        anchor: tuple[object, float] | None = None,
        level: float = 0.95,
        top: int | None = None,
        min_games: float | None = None,
        active_since: object = None,
        chance_of_top: int | None = None,
    ) -> pl.DataFrame:
        """Return the ranking, best first.

        Args:
            scale: "logit" for natural-log odds with mean zero, "elo" for Elo points, or "share" for
                strengths that sum to 1.
            anchor: An item and the value to hold it at. The errors are then those of the gap to that item.
            level: The level of the intervals.
            top: Show only this many leading rows.
            min_games: Show only the items with at least this many games. Ranks count only those shown.
            active_since: Likewise, only the items that played on or after this date.
            chance_of_top: Add a column ``chance``: that of being among this many best in the item's group.

        Returns:
            The columns ``rank, item, score, se, low, high, best_rank, worst_rank, games, group, note``. With
            categories, a first column ``category`` is null in the overall rows, which come first.
        """
        view = views.View(scale, anchor, level, top, min_games, active_since, chance_of_top)
        with computing():
            return views.table(self, view)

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
        ).fill_nan(None)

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

    def compare(
        self, a: object, b: object, *, level: float = 0.95, advantage: bool = False, category: object = None
    ) -> Matchup:
        """Set one item against another.

        Args:
            a: An item.
            b: Another item.
            level: The level of the gap's interval.
            advantage: Give ``a`` the first side's advantage. Otherwise the ground is neutral.
            category: Compare them within this category, not overall.

        Returns:
            A ``Matchup``: the chance that ``a`` is preferred, the gap with its interval, and an explanation.
        """
        return views.matchup(self, a, b, level, advantage, category)

    def next_pairs(
        self,
        count: int = 10,
        *,
        top: int | None = None,
        new_items: Iterable[object] = (),
        seed: int | None = None,
    ) -> pl.DataFrame:
        """Choose the batch of comparisons that is most worth collecting.

        ``prefrank.next_pairs`` also deals them out to judges, and allows for pairs that are pending.

        Args:
            count: How many pairs.
            top: Spend them on the items that could be among this many best.
            new_items: Items that have no games yet.
            seed: The seed by which the sides are shuffled; by default the method's.

        Returns:
            The columns ``a, b, gain``.
        """
        from prefrank.leaderboard.result.next_pairs import choose_pairs

        seed = self.method.seed if seed is None else seed
        with computing():
            return choose_pairs(*self._for_next_pairs(), count, top=top, new_items=new_items, seed=seed)

    def predict(self, fixtures: Any) -> pl.DataFrame:
        """Forecast games to come, allowing for the errors of the scores.

        Args:
            fixtures: A path, a data frame or a list of ``(a, b)`` pairs. Columns are recognised as for games,
                and may also say which games are neutral, and give their date, category and covariates.

        Returns:
            The fixtures' own columns, then ``win, tie, loss`` for the first side, and ``note``.
        """
        return outlook.predictions(self, fixtures, Reader())

    def history(
        self, items: Iterable[object] | None = None, *, scale: Scale = "logit", level: float = 0.95
    ) -> pl.DataFrame:
        """Return strength through time, for a method that follows it.

        Args:
            items: Whose history; everybody's by default.
            scale: "logit" or "elo", as for ``table``.
            level: The level of the intervals.

        Returns:
            ``item, time, score, se, low, high``, with a row for each moment at which an item played. With
            ``dynamic`` it is smoothed, so each row also draws on the later games.
        """
        return outlook.history(self, items, scale, level)

    def updated(self, games: Any) -> "Leaderboard":
        """Take newer games without a refit, for a method that follows time. Its learnt settings stay.

        Args:
            games: Games that are all later than the board's, as ``fit`` takes them.

        Returns:
            A new ``Leaderboard``.
        """
        return outlook.updated(self, games, Reader())

    def plot_history(
        self,
        items: Iterable[object] | None = None,
        *,
        scale: Scale = "logit",
        level: float = 0.95,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw strength through time, with its intervals. This needs the ``plot`` extra.

        Args:
            items: Whose history; by default the five leaders'.
            scale: "logit" or "elo".
            level: The level of the intervals.
            ax: The Matplotlib axes to draw on. By default a new figure is made.

        Returns:
            The axes.
        """
        from prefrank.leaderboard.result.plot import plot_history

        return plot_history(self, items, scale, level, ax)

    def judges(self) -> pl.DataFrame:
        """Return ``judge, votes, agreement, weight, first_side, note``, with the least weight first.

        ``agreement`` is the share of a judge's decided votes that went to the item which the other judges
        favour. ``weight`` is 1 for a typical judge, 0 for noise and negative for a contrary one.
        """
        if self._judges is None:
            raise PrefrankError(
                "This leaderboard knows no judges. Fit it with bradley-terry or plackett-luce, on evidence "
                f"that names them: {columns(user='NAME')}."
            )
        return self._judges.table()

    @property
    def reliability(self) -> float | None:
        """How far the order can be trusted, from 0 to 1: its estimated squared correlation with the truth."""
        return views.reliability(self)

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
        ranked = self._standings.ranked[order]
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
        """Return side a's chance in each row, effects included, with a tie as half a win."""
        if self._timeline is None:
            return self._forecaster.chances(games)
        forecast = self._timeline.forecast(games)
        return forecast.win + forecast.tie / 2

    def _forecast(self, games: Comparisons) -> Forecast:
        return (self._forecaster if self._timeline is None else self._timeline).forecast(games)

    def _for_next_pairs(self) -> tuple[Standings, float]:
        if self._covariance is None:
            raise PrefrankError(
                f"The next pairs are chosen from the intervals, and {self.method.name} gives none. Use "
                f"bradley-terry."
            )
        variance = self._forecaster.newcomer_variance
        return self._standings, variance if self._prior_is_learnt else max(variance, _LEAST_NEWCOMER_VARIANCE)

    def _matrix_order(self) -> Codes:
        if len(self._items) > _MOST_MATRIX_ITEMS:
            raise PrefrankError(
                f"A matrix is limited to {_MOST_MATRIX_ITEMS:,} items, and there are {len(self._items):,}. "
                "Ask about single pairs with compare(a, b)."
            )
        return self._standings.order.astype(np.int32)

    def _log_odds(self, a: Codes, b: Codes) -> Floats:
        return self._scores[a] - self._scores[b] if self._odds is None else self._odds.log_odds(a, b)

    @cached_property
    def _standings(self) -> Standings:
        parts = self._items, self._scores, self._games, self._group, self._remarks
        return Standings(*parts, self._covariance, self._prior_is_learnt)

    @cached_property
    def _forecaster(self) -> Forecaster:
        spread = float(self._scores[self._standings.ranked].var())
        variance = self.prior**2 if self._prior_is_learnt and self.prior else spread
        tie_rate = self._pairs.tie_rate() if self._tie_rate is None else self._tie_rate
        return Forecaster(self._standings, self._effects, self._odds, self._categories, variance, tie_rate)
