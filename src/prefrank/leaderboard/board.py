"""The result of every leaderboard method."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import Method
from prefrank.core.stored import Stored, require
from prefrank.leaderboard import fixtures as further
from prefrank.leaderboard.answers import display, findings, matrices, plot
from prefrank.leaderboard.answers.brackets import Draws
from prefrank.leaderboard.answers.effects import effects
from prefrank.leaderboard.answers.history import history
from prefrank.leaderboard.answers.judges import judges_table
from prefrank.leaderboard.answers.matchups import Matchup, matchup
from prefrank.leaderboard.answers.next_pairs import choose_pairs
from prefrank.leaderboard.answers.scales import Scale
from prefrank.leaderboard.answers.seasons import League
from prefrank.leaderboard.answers.table import View, table
from prefrank.leaderboard.posterior.posterior import Posterior, Proxy
from prefrank.numerics.threads import computing
from prefrank.reading import Reader

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard(Stored, tag="leaderboard"):
    """One ranking for everybody, as a leaderboard method's ``fit`` returns it.

    Every answer is a function of its ``posterior``, whose parts may change between releases.
    """

    posterior: Posterior

    def __post_init__(self) -> None:
        require(isinstance(self.posterior, Posterior), "a leaderboard has no posterior")

    @property
    def method(self) -> Method:
        """The settings that made it."""
        return self.posterior.method

    @property
    def warnings(self) -> tuple[str, ...]:
        """What a reader should keep in mind."""
        return self.posterior.warnings

    @property
    def log_likelihood(self) -> float | None:
        """That of the evidence at the fitted values, without the prior, or None if the method has none."""
        return self.posterior.log_likelihood

    @property
    def converged(self) -> bool | None:
        """Whether the solver met its tolerance. It is None in a file of format 1."""
        return self.posterior.converged

    @property
    def prior(self) -> float | None:
        """The SD of the prior on the scores, or None if there was none."""
        return self.posterior.prior_sd

    @property
    def proxy(self) -> Proxy | None:
        """The ``slope``, ``residual`` and ``worth`` of any proxy, and the items that it has ``flattered``."""
        return self.posterior.proxy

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
        view = View(scale, anchor, level, top, min_games, active_since, chance_of_top)
        with computing():
            return table(self.posterior, view)

    def effects(self, *, level: float = 0.95, price: str | None = None) -> pl.DataFrame:
        """Return whichever were fitted of the advantage, the covariates, ties and the features' weights.

        Args:
            level: The level of the intervals.
            price: The covariate that is a price. It adds ``wtp, wtp_low, wtp_high``, the willingness to pay.

        Returns:
            The columns ``name, estimate, se, low, high``, in log-odds. Choices with categories have a first
            column ``category``, as in ``table``.
        """
        return effects(self.posterior, level, price)

    def probability(self, a: object, b: object, *, advantage: bool = False) -> float:
        """Return the chance that ``a`` is preferred to ``b``, with a tie as half a win.

        Args:
            a: An item.
            b: Another item.
            advantage: Give ``a`` the first side's advantage. Otherwise the ground is neutral.

        Returns:
            The chance, allowing for the errors of the scores, with any covariates at zero.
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
        return matchup(self.posterior, a, b, level, advantage, category)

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
        seed = self.method.seed if seed is None else seed
        return choose_pairs(self.posterior, count, top=top, new_items=new_items, seed=seed)

    def predict(self, fixtures: Any, *, unplayed: bool = False) -> pl.DataFrame:
        """Forecast games to come, allowing for the errors of the scores.

        Args:
            fixtures: A path, a data frame or a list of ``(a, b)`` pairs. Columns are recognised as for games,
                and may also say which games are neutral, and give their date, category and covariates.
                For a board of choices, it is a line-up of options, as for ``Ranker.predict``.
            unplayed: The fixtures are a file of games, and only its rows without a result are wanted.

        Returns:
            The fixtures' own columns, then ``win, tie, loss`` for the first side, and ``note``.
            Options get ``share`` instead.
        """
        if not unplayed:
            return further.predictions(self.posterior, fixtures, Reader())
        if (found := further.unplayed_in(self.posterior, fixtures, Reader())) is None:
            raise PrefrankError("Every row has a result. Leave out unplayed=True to forecast them all.")
        return further.forecasts_of(self.posterior, found)

    def simulate(
        self,
        fixtures: Any,
        *,
        since: object = None,
        points: tuple[float, float, float] = (3, 1, 0),
        level: float = 0.95,
        chance_of_top: int | None = None,
        chance_of_bottom: int | None = None,
        places: bool = False,
        knockout: bool = False,
        draws: Draws = "toss",
        runs: int = further.RUNS,
        seed: int | None = None,
    ) -> pl.DataFrame:
        """Play the rest of a season, or a knockout bracket, many times over.

        Args:
            fixtures: The games to come, as for ``predict``. Dated ones that have been played are left out.
            since: The date on which the season began. It may be left out if the games are of one season.
            points: Those for a win, a draw and a loss.
            level: The level of the interval of the final points.
            chance_of_top: Add a column ``chance``: that of ending among this many best.
            chance_of_bottom: Add ``chance_bottom`` likewise.
            places: Add each final place's chance, as ``place_1`` and so on.
            knockout: The fixtures are the first round of a bracket, in order. A blank or "bye" is a bye.
            draws: Whether a drawn game of a bracket is settled by a "toss" or by a "replay".
            runs: How many times to play.
            seed: The seed of the draws; by default the method's.

        Returns:
            ``item, played, points, expected, low, high, first``. For a bracket, ``item``, the chance of
            reaching each later round, and ``first``.
        """
        if draws != "toss" and not knockout:
            raise PrefrankError("draws is for a bracket. Add knockout, or leave it out.")
        purpose: further.Purpose = "bracket" if knockout else "season"
        games = further.read_fixtures(self.posterior, fixtures, Reader(), purpose=purpose).each_once()
        league = League(since, points, level, chance_of_top, chance_of_bottom, places)
        return further.simulated(self.posterior, games, league, draws if knockout else None, runs, seed)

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
        return history(self.posterior, items, scale, level)

    def updated(self, games: Any) -> "Leaderboard":
        """Take newer games without a refit, for a method that follows time. Its learnt settings stay.

        Args:
            games: Games that are no earlier than the board's last day, as ``fit`` takes them.

        Returns:
            A new ``Leaderboard``.
        """
        return Leaderboard(further.updated(self.posterior, games, Reader()))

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
        return plot.plot_history(self.posterior, items, scale, level, ax)

    def judges(self) -> pl.DataFrame:
        """Return ``judge, votes, agreement, weight, first_side, note``, with the least weight first.

        ``agreement`` is the share of a judge's decided votes that went to the item which the other judges
        favour. ``weight`` is 1 for a typical judge, 0 for noise and negative for a contrary one. Where
        raters' levels are used, ``harshness`` is how far below the usual each one marks.
        """
        return judges_table(self.posterior)

    @property
    def reliability(self) -> float | None:
        """How far the order can be trusted, from 0 to 1: its estimated squared correlation with the truth."""
        return findings.reliability(self.posterior)

    def circles(self) -> pl.DataFrame:
        """Return the triples in which a beats b, b beats c and c beats a. Only ``low-rank`` seeks them."""
        return self.posterior.circles()

    @property
    def verdict(self) -> str:
        """Whether the data has cycles and what modelling them gains, in words. Empty if none were sought."""
        return self.posterior.verdict

    def matrix(self) -> Floats:
        """Return the log-odds that each row's item beats each column's, both in the order of ``table``.

        An entry is NaN where the evidence cannot compare the two.
        """
        return matrices.log_odds_matrix(self.posterior)

    def covariance(self) -> Floats:
        """Return the covariance matrix of the scores in log-odds, with rows in the order of ``table``.

        Its diagonal is the square of the table's ``se``. An unranked item's entries are NaN.
        """
        with computing():
            return matrices.covariance_matrix(self.posterior)

    def head_to_head(self) -> pl.DataFrame:
        """Return ``a, b, games, wins, ties, expected`` for each pair that met.

        ``wins`` is a's total with a tie as half a win, and ``expected`` is the model's for the same games. A
        board with very many pairs keeps only those among its leading items.
        """
        return matrices.head_to_head(self.posterior)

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
        return plot.plot_board(self.posterior, top, scale, level, ax)

    def _repr_html_(self) -> str:
        return display.board_html(self.posterior)

    def __repr__(self) -> str:
        return display.board_text(self.posterior)
