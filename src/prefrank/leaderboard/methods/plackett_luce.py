"""Plackett-Luce, the default leaderboard for rankings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import ClassVar

import numpy as np

from prefrank.core.messages import counted, note
from prefrank.core.methods import method_option
from prefrank.core.settings import documented
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.leaderboard.methods.bradley_terry import BradleyTerry
from prefrank.leaderboard.methods.likelihood_method import LikelihoodMethod
from prefrank.leaderboard.methods.problems import ListProblem
from prefrank.leaderboard.observations.fading import fading, with_faded_items
from prefrank.leaderboard.observations.levels import Levels
from prefrank.leaderboard.observations.lists import ListLikelihood
from prefrank.leaderboard.result.board import Leaderboard


@documented
@dataclass(frozen=True, kw_only=True)
class PlackettLuce(LikelihoodMethod):
    """A list is made by picking the best of the items left, each with a chance in proportion to e^x.

    Objective: the summed log-loss of the picks, plus ½·Σ (x/SD)² when there is a prior (Luce 1959; Plackett
    1975). A Newton step takes passes that are linear in the rows; exact intervals also visit each pair
    within a list once.

    Items that a list leaves out play no part in it. Items tied for last are those that it did not reach, as
    on a ballot of the top few, and earlier ties are handled by Efron's approximation. Comparisons are lists
    of two, for which this is Bradley-Terry with ties as half wins.
    """

    name: ClassVar[str] = "plackett-luce"
    takes: ClassVar[tuple[type, ...]] = (Rankings, Comparisons)
    grid: ClassVar[Mapping[str, tuple[object, ...]]] = {"prior": ("auto", 0.5, 1.0, 2.0)}

    def _train(self, evidence: Evidence) -> Leaderboard:
        if isinstance(evidence, Comparisons):
            return replace(BradleyTerry(**asdict(self))._train(evidence), method=self)
        levels = Levels.of(evidence)
        graph, weight = levels.graph(~levels.is_last), np.ones(len(levels.count))
        if drawn := int(levels.count[np.bincount(levels.list_of_level) == 1].sum()):
            note(
                f"plackett-luce learns nothing from a list in which all tie, as in {counted(drawn, 'list')} "
                f"here. Use {method_option('bradley-terry')} to count them as draws."
            )
        if self.half_life is not None:
            weight = np.maximum.reduceat(fading(levels.time, self.half_life), levels.starts[:-1])
            left = np.bincount(levels.item, (weight * levels.count)[levels.list_of_row], len(levels.items))
            graph = with_faded_items(graph, left)
        problem = ListProblem(
            evidence,
            levels,
            graph,
            lambda design, list_weight: ListLikelihood(levels, weight * list_weight, design),
            clustered=1 < len(levels.copies) < len(weight),
        )
        return self._estimate(problem)
