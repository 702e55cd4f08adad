"""Bradley-Terry, the default leaderboard."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, note, quoted
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import columns, set_to
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.inference.design import Design
from prefrank.leaderboard.inference.effects import ADVANTAGE, TIE
from prefrank.leaderboard.methods.likelihood_method import LikelihoodMethod
from prefrank.leaderboard.methods.problems import GameProblem, ListProblem
from prefrank.leaderboard.observations.fading import fading, with_faded_items
from prefrank.leaderboard.observations.games import check_weights
from prefrank.leaderboard.observations.levels import Levels
from prefrank.leaderboard.observations.raters import RaterLikelihood
from prefrank.leaderboard.result.board import Leaderboard


@documented
@dataclass(frozen=True, kw_only=True)
class BradleyTerry(LikelihoodMethod):
    """The log-odds that a beats b are x_a − x_b, plus any advantage and covariates.

    Objective: the summed log-loss, plus ½·Σ (x/SD)² when there is a prior (Bradley and Terry 1952; ties by
    Davidson 1970). Identical rows are one weighted row, and Newton's method takes a few passes over them,
    with conjugate gradients beyond 400 items. Exact intervals are cubic in the items, so beyond 2,000 they
    are approximate and linear.

    Ratings and rankings enter as the pairs within each person's own list, so that a rater's scale cancels.
    A list of m items counts as m − 1 games, costs O(m), and is one cluster for the errors.
    """

    name: ClassVar[str] = "bradley-terry"
    takes: ClassVar[tuple[type, ...]] = (Comparisons, Ratings, Rankings)
    grid: ClassVar[Mapping[str, tuple[object, ...]]] = {"prior": ("auto", 0.5, 1.0, 2.0)}

    ties: Literal["half", "davidson", "drop"] = setting(
        "half", "A tie is half a win for each side, an outcome of its own (Davidson's model), or left out."
    )
    advantage: bool = setting(False, "Fit an advantage for side a, except in rows marked neutral.")

    def _train(self, evidence: Evidence) -> Leaderboard:
        if self.advantage and not (isinstance(evidence, Comparisons) and evidence.sided):
            given = "a winner and a loser" if isinstance(evidence, Comparisons) else f"only {evidence.kind}"
            raise PrefrankError(
                f"advantage needs to know which side came first or was at home, and this has {given}. "
                "Give the columns a, b and an outcome, or leave advantage out."
            )
        if self.ties == "davidson" and not isinstance(evidence, Comparisons):
            raise PrefrankError(
                f"ties=davidson is for comparisons. In {evidence.kind}, how often two items tie depends on "
                f"each person's scale: use {set_to('ties', 'half')} or {set_to('ties', 'drop')}."
            )
        if isinstance(evidence, Rankings) and (evidence.roster or evidence.categories):
            evidence = evidence.as_comparisons(per_list=True)
        return self._of_games(evidence) if isinstance(evidence, Comparisons) else self._of_lists(evidence)

    def _of_games(self, games: Comparisons) -> Leaderboard:
        check_weights(games)
        for name in {ADVANTAGE, TIE}.intersection(games.covariate_names):
            raise PrefrankError(f"{quoted(name)} names a built-in effect. Rename that covariate's column.")
        if self.ties == "drop" and len(games):
            games = games.subset(games.outcome != 0.5)
            if not len(games):
                raise PrefrankError(
                    f"No comparisons are left, since every one is a tie. Use {set_to('ties', 'half')}."
                )
        if (shared := " and by ".join(games.clusterings())) and self.intervals == "model":
            note(
                f"Model intervals ignore the clusters. Use {set_to('intervals', 'robust')} to allow for them."
            )
        elif shared and games.cluster is None:
            note(
                f"The errors are clustered by {shared}. {columns(cluster=None)} takes the votes as "
                f"independent."
            )
        effects = (ADVANTAGE,) * self.advantage + games.covariate_names + (TIE,) * (self.ties == "davidson")
        return self._estimate(GameProblem(games, effects, self.half_life))

    def _of_lists(self, evidence: Evidence) -> Leaderboard:
        levels = Levels.of(evidence)
        graph, weight = levels.graph(self.ties == "half"), np.ones(len(levels.item))
        if self.half_life is not None:
            weight = fading(levels.time, self.half_life)
            graph = with_faded_items(
                graph, np.bincount(levels.item, weight * levels.count[levels.list_of_row], len(levels.items))
            )

        def bind(design: Design, list_weight: Floats) -> RaterLikelihood:
            return RaterLikelihood(levels, np.sqrt(weight), list_weight, self.ties == "drop")

        return self._estimate(ListProblem(evidence, levels, graph, bind, clustered=True))
