"""The Borda count: the share of its games that each item won."""

from dataclasses import dataclass

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import documented
from prefrank.evidence import Choices, Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.point_estimates import at_a_point
from prefrank.leaderboard.observations.lists import Lists
from prefrank.leaderboard.posterior.posterior import Posterior

_LIGHTEST_GAME = 1e-3
"""A round cut-off. If every weight is below it, they cannot be counts of games, and are rescaled."""


@documented
@dataclass(frozen=True, kw_only=True)
class Borda(LeaderboardMethod):
    """Rank by the share of games won, whoever the opponents were. The plain baseline.

    The score is log((wins + ½)/(losses + ½)), with a tie as half of each. Every pair within a ranking, or
    within one rater's ratings, is a game, so complete rankings come out in the order of the classic Borda
    count. It costs one sort, and has no model of the noise, so it gives no intervals.
    """

    name = "borda"
    takes = (Comparisons, Rankings, Ratings, Choices)

    def posterior(self, evidence: Evidence) -> Posterior:
        if isinstance(evidence, Choices) and evidence.item is None:
            raise PrefrankError(
                "borda counts the wins of items, and these options have only attributes. Use plackett-luce."
            )
        wins, losses = _in_games(evidence) if isinstance(evidence, Comparisons) else _in_lists(evidence)
        return at_a_point(self, evidence, np.log(wins + 0.5) - np.log(losses + 0.5))


def _in_games(games: Comparisons) -> tuple[Floats, Floats]:
    # Tiny weights would be lost beside the half games that the score adds.
    heaviest = games.weight.max(initial=1e-300)
    weight = games.weight / heaviest if heaviest < _LIGHTEST_GAME else games.weight
    count, won, lost = len(games.items), weight * games.outcome, weight * (1 - games.outcome)
    wins = np.bincount(games.a, won, count) + np.bincount(games.b, lost, count)
    losses = np.bincount(games.a, lost, count) + np.bincount(games.b, won, count)
    return wins.astype(np.float64), losses.astype(np.float64)


def _in_lists(evidence: Evidence) -> tuple[Floats, Floats]:
    lists = Lists.of(evidence)
    half_ties, count = (np.diff(lists.tier_starts) - 1) / 2, lists.count[lists.list_of_tier]
    above = lists.tier_starts[:-1] - lists.starts[:-1][lists.list_of_tier]
    below = lists.starts[1:][lists.list_of_tier] - lists.tier_starts[1:]
    wins = np.bincount(lists.item, ((below + half_ties) * count)[lists.tier_of_row], len(lists.items))
    losses = np.bincount(lists.item, ((above + half_ties) * count)[lists.tier_of_row], len(lists.items))
    return wins.astype(np.float64), losses.astype(np.float64)
