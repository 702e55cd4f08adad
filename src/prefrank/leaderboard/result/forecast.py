"""The log-odds of games from a leaderboard's scores, and the chances of a win, a tie and a loss."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Flags, Floats
from prefrank.evidence import Comparisons
from prefrank.leaderboard.inference.effects import Effects, attenuation
from prefrank.leaderboard.inference.sides import members, with_offsets
from prefrank.leaderboard.result.categories import Categories
from prefrank.leaderboard.result.pair_odds import PairOdds
from prefrank.leaderboard.result.standings import Standings


class Forecast(NamedTuple):
    """For side a of each game. ``unknown`` flags a game with a newcomer, ``apart`` one between two groups."""

    win: Floats
    tie: Floats
    loss: Floats
    unknown: Flags
    apart: Flags


@dataclass(frozen=True)
class Forecaster:
    """The parts of a leaderboard that say who will win. A newcomer has the score 0."""

    standings: Standings
    effects: Effects
    odds: PairOdds | None
    categories: Categories | None
    newcomer_variance: float
    tie_rate: float

    def chances(self, games: Comparisons) -> Floats:
        """Return side a's chance at the fitted scores, with a tie as half a win.

        Two sides that the leaderboard cannot compare (unknown, unranked or in different groups) are level.
        """
        gap, _, unknown, apart = self._gaps(games, with_variance=False)
        is_level = apart | (unknown & (games.roster is None))
        return self.effects.chances(np.where(is_level, 0, gap) + self.effects.shift(games))[0]

    def forecast(self, games: Comparisons) -> Forecast:
        """Return the chances averaged over the errors of the scores."""
        gap, variance, unknown, apart = self._gaps(games, with_variance=True)
        chance, tie = self.effects.chances((gap + self.effects.shift(games)) * attenuation(variance))
        if not self.effects.models_ties:
            # Ties were half wins. They are shared out as they were seen, most often between equals.
            tie = np.minimum(self.tie_rate * 4 * chance * (1 - chance), 2 * np.minimum(chance, 1 - chance))
        return Forecast(chance - tie / 2, tie, np.maximum(1 - chance - tie / 2, 0), unknown, apart)

    def _gaps(self, games: Comparisons, *, with_variance: bool) -> tuple[Floats, Floats, Flags, Flags]:
        board, roster = self.standings, games.roster
        # A method that knows nothing of players has ranked each line-up as a whole.
        if (
            roster is not None
            and (board.items.find(games.items.values)[np.diff(roster.starts) > 1] >= 0).any()
        ):
            roster = None
        code = board.items.find((games.items if roster is None else roster.players).values)
        known = np.flatnonzero((code >= 0) & board.ranked[code])
        named = members(games.a, roster, len(code)) - members(games.b, roster, len(code))
        rows = named @ csr_array((np.ones(len(known)), (known, code[known])), (len(code), len(board.items)))
        strangers = np.diff(named.indptr) - np.diff(rows.indptr)
        present, group = abs(rows), board.group.astype(np.float64)
        apart = (present @ group**2) * np.diff(rows.indptr) > (present @ group) ** 2 + 0.5
        means, covariance = board.scores, board.covariance
        variance = (strangers + 2 * apart) * self.newcomer_variance
        if self.categories is not None and games.category is not None and games.categories is not None:
            category = self.categories.names.find(games.categories.values)[games.category]
            entries, rows = np.diff(rows.indptr), with_offsets(rows, category, self.categories.cells)
            variance += (2 * entries - abs(rows).sum(axis=1)) * self.categories.sd**2
            means, covariance = np.concatenate((means, self.categories.offsets)), self.categories.covariance
        gap = rows @ means
        if self.odds is not None:
            both = (strangers == 0) & (roster is None)
            gap[both] = self.odds.log_odds(code[games.a[both]], code[games.b[both]])
        if with_variance and covariance is not None:
            variance += covariance.of_rows(rows)
        return gap, variance, strangers > 0, apart
