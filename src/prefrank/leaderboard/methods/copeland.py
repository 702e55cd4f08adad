"""Copeland's rule: rank by head-to-head majorities."""

from dataclasses import dataclass

import numpy as np

from prefrank.core.messages import PrefrankError
from prefrank.core.settings import documented
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.point_estimates import at_a_point
from prefrank.leaderboard.posterior.posterior import Posterior


@documented
@dataclass(frozen=True, kw_only=True)
class Copeland(LeaderboardMethod):
    """Rank by how many rivals each item beats head to head, so that one who beats all the others is first.

    Two items are set against each other on all the ballots or games that hold both, and a dead heat is half
    a win. The score is log((wins + ½)/(losses + ½)) over those majorities (Copeland 1951). It suits
    elections, in which every pair meets. It has no model of the noise, so it gives no intervals.
    """

    name = "copeland"
    takes = (Rankings, Comparisons, Ratings)

    def posterior(self, evidence: Evidence) -> Posterior:
        count = len(evidence.items)
        pairs = at_a_point(self, evidence, np.zeros(count)).record.pairs
        if not pairs.complete:
            raise PrefrankError(
                "copeland counts every pair of items, and these are too many. Use bradley-terry."
            )
        wins, losses = pairs.majorities(count)
        return at_a_point(self, evidence, np.log(wins + 0.5) - np.log(losses + 0.5))
