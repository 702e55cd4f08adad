"""Plackett-Luce, the default leaderboard for rankings and for choices."""

from dataclasses import dataclass

from prefrank.core.settings import documented
from prefrank.evidence import Choices, Comparisons, Evidence, Rankings
from prefrank.leaderboard.methods.static import StaticMethod
from prefrank.leaderboard.observations.likelihood import Observations
from prefrank.leaderboard.observations.picks import RankedPicks, TaskPicks


@documented
@dataclass(frozen=True, kw_only=True)
class PlackettLuce(StaticMethod):
    """A list is made by picking the best of the items left, each with a chance in proportion to e^x.

    Objective: the summed log-loss of the picks, plus ½·Σ (x/SD)² when there is a prior (Luce 1959; Plackett
    1975). A Newton step takes passes that are linear in the rows; exact intervals also visit each pair
    within a list once.

    Items tied for last are those that a list did not reach, and earlier ties are handled by Efron's
    approximation. A choice is one such pick, with any attributes as covariates (the conditional logit), and
    the worst is a pick among the rest with the signs reversed. Comparisons are lists of two, for which this
    is Bradley-Terry with ties as half wins.
    """

    name = "plackett-luce"
    takes = (Rankings, Comparisons, Choices)

    def observations(self, evidence: Evidence) -> Observations:
        if isinstance(evidence, Comparisons):
            return self.games(evidence)
        if isinstance(evidence, Choices):
            return TaskPicks(evidence, self.half_life)
        assert isinstance(evidence, Rankings)
        return RankedPicks(evidence, self.half_life)
