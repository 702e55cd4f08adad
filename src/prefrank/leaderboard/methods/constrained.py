"""The vector estimator of Massimino and Davenport."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.settings import documented, setting
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.point_estimates import as_games, at_a_point
from prefrank.leaderboard.observations.games import Games
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.numerics.projections import project_to_budget, projected_descent

_BUDGET_PER_ITEM = 3.0
"""A round default that lets the average item beat the lowest 95% of the time."""
_TOLERANCE = 1e-9
_MAX_STEPS = 20_000
"""Both err on the safe side, since a step is cheap. A fit that reaches the cap gives a warning."""


@documented
@dataclass(frozen=True, kw_only=True)
class Constrained(LeaderboardMethod):
    """Maximise the Bradley-Terry likelihood over scores x ≥ 0 that sum to at most ``budget`` (ρ).

    This is equation 3.4 of "One-bit matrix completion for pairwise comparison matrices", whose equation 3.1
    misprints log(1 − f(x)) as log f(1 − x). It is solved by spectral projected gradient in place of SPGL1,
    at one pass over the rows and one sort for each step. Ties are half wins, and rankings enter as their
    pairs. The scores are reported with mean zero: subtract the lowest to get the paper's x.

    There are no intervals, since a budget that binds shrinks the scores by an amount that is not known.
    """

    name = "constrained"
    takes = (Comparisons, Rankings)

    budget: Literal["auto"] | float = setting(
        "auto",
        "The most that the scores, counted from the lowest, may sum to. auto: 3 for each item.",
        above=0,
        at_most=1e12,
    )

    def posterior(self, evidence: Evidence) -> Posterior:
        observed = Games(as_games(evidence))
        graph, model = observed.graph, observed.likelihood(())
        played = graph.group >= 0
        budget = _BUDGET_PER_ITEM * played.sum() if self.budget == "auto" else self.budget
        curvature = float(np.median(graph.games[played])) / 4

        def objective(scores: Floats) -> tuple[float, Floats]:
            expansion = model.at(scores)
            return expansion.loss / curvature, expansion.gradient / curvature

        scores, converged = projected_descent(
            objective,
            lambda scores: project_to_budget(scores, budget),
            np.zeros(len(played)),
            tolerance=_TOLERANCE,
            max_steps=_MAX_STEPS,
        )
        warnings = []
        if not graph.bounded:
            warnings.append(
                f"Only the budget ({budget:g}) holds the scores in place: {'; '.join(graph.causes())}."
            )
        if (floored := np.flatnonzero(played & (scores == 0))).size > 1:
            warnings.append(
                f"The budget ({budget:g}) leaves {evidence.items.name_some(floored)} level in last place. "
                "Raise the budget setting to tell them apart."
            )
        if not converged:
            warnings.append(
                f"The fit did not converge in {_MAX_STEPS:,} steps, so the scores may be wrong. Lower the "
                "budget, or use bradley-terry."
            )
        return at_a_point(self, evidence, scores, warnings, converged=converged)
