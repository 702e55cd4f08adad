"""The base of the methods that have a likelihood, and so give intervals."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, note
from prefrank.core.methods import method_option
from prefrank.core.settings import setting
from prefrank.core.spelling import columns, set_to
from prefrank.evidence import Evidence, Rankings
from prefrank.leaderboard.inference.connectivity import Graph, Remark
from prefrank.leaderboard.inference.intervals import Errors, Intervals, check_bootstrap, errors_of
from prefrank.leaderboard.inference.newton import Optimum
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.estimation import Estimation
from prefrank.leaderboard.methods.problems import Problem
from prefrank.leaderboard.result.board import Leaderboard
from prefrank.leaderboard.result.categories import Categories
from prefrank.leaderboard.result.judges import Judges

_LEADERS = 10


@dataclass(frozen=True, kw_only=True)
class LikelihoodMethod(LeaderboardMethod):
    """A method that fits a likelihood, with teams, categories and judges."""

    takes_teams: ClassVar[bool] = True
    takes_categories: ClassVar[bool] = True

    prior: Literal["auto", "learn", "none"] | float = setting(
        "auto",
        "SD of a Gaussian prior on the scores. learn: estimate it from the evidence, and report posterior "
        "means. none: plain maximum likelihood. auto: learn where that would mislead, else none.",
        at_least=1e-3,
        at_most=1e3,
    )
    intervals: Literal["auto", "model", "robust", "bootstrap"] = setting(
        "auto", "Where the errors come from. auto: robust if the evidence is clustered, else model."
    )
    rounds: int = setting(400, "Rounds of the bootstrap.", at_least=20, at_most=10_000)
    half_life: float | None = setting(None, "Days in which a game's weight halves.", above=0)
    judges: Literal["equal", "weighted"] = setting(
        "equal", "Count every judge alike, or by how far each agrees with the others."
    )

    def _estimate(self, problem: Problem) -> Leaderboard:
        weighted = self.judges == "weighted"
        if weighted and problem.judges is None:
            raise PrefrankError(
                f"{set_to('judges', 'weighted')} needs to know who judged. Name the column with "
                f"{columns(user='NAME')}."
            )
        usual: Intervals = "robust" if problem.is_clustered or weighted else "model"
        kind, graph = usual if self.intervals == "auto" else self.intervals, problem.graph
        if kind == "bootstrap":
            check_bootstrap(problem.model(problem.effects))
        _suggest_dynamic(problem.evidence, self.half_life)
        estimation = Estimation(problem, self.prior)
        posterior = estimation.posterior(weigh_judges=weighted)
        optimum, warnings = posterior.optimum, estimation.warnings
        prior, count = optimum.hessian.prior, len(graph.items)
        scores = optimum.parameters[:count]
        if self.prior == "auto" and not estimation.learns:
            warnings += _thin_leaders(graph, scores)
        is_learnt = estimation.learns or prior.offsets > 0
        errors = errors_of(
            posterior, kind, graph.remarks != Remark.NONE, self.rounds, self.seed, learnt=is_learnt
        )
        judges = _judges(problem, optimum, estimation.slopes)
        if judges is not None and problem.judges_are:
            warnings += judges.warnings(weighted, problem.judges_are)
        loss = (
            optimum.hessian.model.at(optimum.parameters).loss if is_learnt else optimum.hessian.expansion.loss
        )
        return self._board(
            problem.evidence,
            scores,
            warnings=warnings + errors.warnings,
            graph=graph,
            covariance=errors.covariance.of_first(count),
            effects=errors.effects,
            converged=optimum.converged,
            log_likelihood=-loss,
            prior=None if prior.sd == np.inf or self.prior == "none" else prior.sd,
            _prior_is_learnt=estimation.learns,
            _judges=judges,
            _categories=_categories(problem, optimum, errors),
        )


def _judges(problem: Problem, optimum: Optimum, slopes: Floats | None) -> Judges | None:
    if problem.judges is None:
        return None
    votes, amounts = problem.votes(optimum)
    weights = votes.slopes() if slopes is None else slopes
    return Judges(problem.judges, amounts, votes.agreement(), weights, votes.first_side(), votes.conduct())


def _categories(problem: Problem, optimum: Optimum, errors: Errors) -> Categories | None:
    if problem.categories is None:
        return None
    hessian = optimum.hessian
    cells = slice(len(problem.graph.items), hessian.prior.latent)
    information = np.maximum(hessian.expansion.diagonal[cells], 1e-9)
    # At the optimum the likelihood pulls as hard as the prior does, which shows where it alone would go.
    unshrunk = -hessian.expansion.gradient[cells] * (1 / hessian.precision[cells] + 1 / information)
    return Categories(
        problem.categories,
        problem.cells,
        optimum.parameters[cells].copy(),
        problem.cell_games,
        hessian.prior.offset_sd,
        errors.covariance,
        unshrunk,
        information / errors.dispersion,
    )


def _suggest_dynamic(evidence: Evidence, half_life: float | None) -> None:
    time = evidence.orders.time if isinstance(evidence, Rankings) else evidence.time
    if (
        time is not None
        and half_life is None
        and evidence.kind != "ratings"
        and (years := np.ptp(time) / 365.25) >= 2
    ):
        note(
            f"These games span {years:.0f} years, and all count alike. For each item's strength now, use "
            f"{method_option('dynamic')}."
        )


def _thin_leaders(graph: Graph, scores: Floats) -> list[str]:
    """Warn when the top is held by items that few judged, where luck alone puts some of them."""
    leaders, typical = np.argsort(-scores)[:_LEADERS], np.median(graph.games)
    thin = leaders[(graph.games[leaders] < min(typical / 10, 10)) & (graph.group[leaders] >= 0)]
    if len(scores) <= 2 * _LEADERS or not thin.size:
        return []
    return [
        f"Some leaders have very few games, and may be there by luck: {graph.items.name_some(thin)}. "
        f"Read their intervals, or draw such items to the mean with {set_to('prior', 'learn')}."
    ]
