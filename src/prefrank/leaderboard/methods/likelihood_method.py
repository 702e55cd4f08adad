"""From a likelihood to a leaderboard: choose the prior, drop what has no estimate, fit, and measure."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import setting
from prefrank.core.spelling import set_to
from prefrank.evidence import Evidence
from prefrank.leaderboard.inference.connectivity import Graph, Remark
from prefrank.leaderboard.inference.identification import (
    ModelWith,
    diverging_effect,
    effect_title,
    unidentified_effects,
    why_it_diverges,
)
from prefrank.leaderboard.inference.intervals import Intervals, check_bootstrap, errors_of
from prefrank.leaderboard.inference.newton import minimise
from prefrank.leaderboard.inference.priors import Prior
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.result.board import Leaderboard

AUTOMATIC_PRIOR = 2.0
_LEADERS = 10


@dataclass(frozen=True, kw_only=True)
class LikelihoodMethod(LeaderboardMethod):
    """A method that maximises a likelihood, and gives intervals."""

    prior: Literal["auto", "none"] | float = setting(
        "auto",
        "SD of a Gaussian prior on the scores. auto: none if the scores are finite without one, else 2.",
        at_least=1e-3,
        at_most=1e3,
    )
    intervals: Literal["auto", "model", "robust", "bootstrap"] = setting(
        "auto", "Where the errors come from. auto: robust if the evidence is clustered, else model."
    )
    rounds: int = setting(400, "Rounds of the bootstrap.", at_least=20, at_most=10_000)
    half_life: float | None = setting(None, "Days in which a game's weight halves.", above=0)

    def _estimate(
        self,
        evidence: Evidence,
        graph: Graph,
        model_with: ModelWith,
        *,
        usual: Intervals,
        effects: tuple[str, ...] = (),
    ) -> Leaderboard:
        """Fit the model that ``model_with`` binds to the evidence, given the names of its effects."""
        kind = usual if self.intervals == "auto" else self.intervals
        warnings: list[str] = []
        prior = Prior.over_groups(graph.group, self._prior_for(graph, warnings))
        model = model_with(effects)
        if kind == "bootstrap":
            check_bootstrap(model)
        for name in unidentified_effects(model_with, effects, prior):
            warnings.append(
                f"{effect_title(name)} cannot be identified, and was left out: it is the same for both sides "
                f"in every game, or follows from who is playing and from the other effects."
            )
            model = model_with(tuple(other for other in model.effect_names if other != name))

        while True:
            optimum = minimise(model, prior)
            runaway = diverging_effect(optimum)
            if runaway is None:
                break
            cause = f"{effect_title(runaway)} has no finite estimate"
            if self.prior == "none":
                raise PrefrankError(
                    f"{cause}: {why_it_diverges(runaway)}. Leave it out, or use {set_to('prior', 'auto')}."
                )
            if prior.sd == np.inf:
                optimum = minimise(model, replace(prior, sd=AUTOMATIC_PRIOR))
                if diverging_effect(optimum) is None:
                    warnings.append(f"{cause} while the scores are free. {_held_by(AUTOMATIC_PRIOR)}")
                    break
            warnings.append(f"{cause}, and was left out: {why_it_diverges(runaway)}.")
            model = model_with(tuple(other for other in model.effect_names if other != runaway))

        if not optimum.converged:
            warnings.append(
                "The fit did not converge, so scores and intervals may be wrong. Weights of very different "
                f"sizes and very long chains of items can cause this. A prior helps: try "
                f"{set_to('prior', 2)}."
            )
        if self.prior == "auto":
            warnings += _thin_leaders(graph, optimum.parameters[: model.item_count])
        errors = errors_of(optimum, kind, graph.remarks != Remark.NONE, self.rounds, self.seed)
        return self._board(
            evidence,
            optimum.parameters[: model.item_count],
            warnings=warnings + errors.warnings,
            graph=graph,
            covariance=errors.covariance,
            effects=errors.effects,
            converged=optimum.converged,
            log_likelihood=-optimum.hessian.expansion.loss,
        )

    def _prior_for(self, graph: Graph, warnings: list[str]) -> float:
        """Return the prior's SD, which is infinite for plain maximum likelihood."""
        faded = graph.marked(Remark.FADED)
        if isinstance(self.prior, float):
            prior = self.prior
        else:
            prior = AUTOMATIC_PRIOR if self.prior == "auto" and (faded.size or not graph.bounded) else np.inf
        if not graph.bounded:
            problem = f"The likelihood has no finite maximum: {'; '.join(graph.causes())}."
            if prior == np.inf:
                raise PrefrankError(
                    f"{problem} Use {set_to('prior', 'auto')} or a number, or add games for them."
                )
            warnings.append(f"{problem} {_held_by(prior)}")
        if faded.size:
            pull = "" if prior == np.inf else f", and the prior (SD {prior:g}) draws their scores to the mean"
            warnings.append(
                f"The half-life leaves too little of the games of {graph.items.name_some(faded)} to say "
                f"where they stand now. Their intervals are wide{pull}."
            )
        return prior


def _thin_leaders(graph: Graph, scores: Floats) -> list[str]:
    """Warn when the top is held by items that few judged, where luck alone puts some of them."""
    leaders, typical = np.argsort(-scores)[:_LEADERS], np.median(graph.games)
    thin = leaders[(graph.games[leaders] < min(typical / 10, 10)) & (graph.group[leaders] >= 0)]
    if len(scores) <= 2 * _LEADERS or not thin.size:
        return []
    return [
        f"Some leaders have very few games, and may be there by luck: {graph.items.name_some(thin)}. "
        f"Read their intervals, or draw such items to the mean with {set_to('prior', 0.5)}."
    ]


def _held_by(prior: float) -> str:
    return f"A Gaussian prior with SD {prior:g} keeps the scores finite; the prior setting changes it."
