"""Plackett-Luce, the default leaderboard for rankings and for choices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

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

    name: ClassVar[str] = "plackett-luce"
    takes: ClassVar[tuple[type, ...]] = (Rankings, Comparisons, Choices)
    grid: ClassVar[Mapping[str, tuple[object, ...]]] = {"prior": ("auto", 0.5, 1.0, 2.0)}

    def observations(self, evidence: Evidence) -> Observations:
        if isinstance(evidence, Comparisons):
            return self.games(evidence)
        if isinstance(evidence, Choices):
            return TaskPicks(evidence, self.half_life)
        assert isinstance(evidence, Rankings)
        return RankedPicks(evidence, self.half_life)
