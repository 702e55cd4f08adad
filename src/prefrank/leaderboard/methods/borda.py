"""The Borda count: the share of its games that each item won."""

from dataclasses import dataclass

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.settings import documented
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.observations.levels import Levels
from prefrank.leaderboard.result.board import Leaderboard

_LIGHTEST_GAME = 1e-3


@documented
@dataclass(frozen=True, kw_only=True)
class Borda(LeaderboardMethod):
    """Rank by the share of games won, whoever the opponents were. The plain baseline.

    The score is log((wins + ½)/(losses + ½)), with a tie as half of each. Every pair within a ranking, or
    within one rater's ratings, is a game, so complete rankings come out in the order of the classic Borda
    count. It costs one sort, and has no model of the noise, so it gives no intervals.
    """

    name = "borda"
    takes = (Comparisons, Rankings, Ratings)

    def _train(self, evidence: Evidence) -> Leaderboard:
        if isinstance(evidence, Comparisons):
            (wins, losses), graph = _record_in_games(evidence), None
        else:
            levels = Levels.of(evidence)
            (wins, losses), graph = _record_in_lists(levels), levels.graph()
        return self._board(evidence, np.log(wins + 0.5) - np.log(losses + 0.5), graph=graph)


def _record_in_games(games: Comparisons) -> tuple[Floats, Floats]:
    # Beside the half games that the score adds, tiny weights would be lost; they are no counts anyway.
    heaviest = games.weight.max(initial=1e-300)
    weight = games.weight / heaviest if heaviest < _LIGHTEST_GAME else games.weight
    count, won, lost = len(games.items), weight * games.outcome, weight * (1 - games.outcome)
    wins = np.bincount(games.a, won, count) + np.bincount(games.b, lost, count)
    losses = np.bincount(games.a, lost, count) + np.bincount(games.b, won, count)
    return wins.astype(np.float64), losses.astype(np.float64)


def _record_in_lists(levels: Levels) -> tuple[Floats, Floats]:
    half_ties = (np.diff(levels.level_starts) - 1) / 2
    above = levels.level_starts[:-1] - levels.starts[:-1][levels.list_of_level]
    below = levels.starts[1:][levels.list_of_level] - levels.level_starts[1:]
    wins, losses = (
        np.bincount(
            levels.item,
            ((rivals + half_ties) * levels.count[levels.list_of_level])[levels.level_of_row],
            len(levels.items),
        )
        for rivals in (below, above)
    )
    return wins.astype(np.float64), losses.astype(np.float64)
