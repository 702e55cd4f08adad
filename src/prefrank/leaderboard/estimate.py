"""From a likelihood to a leaderboard: choose the prior, drop what has no estimate, fit, and measure."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.arrays import Codes, Floats
from prefrank.evidence import Evidence
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.graph import Graph, Remark
from prefrank.leaderboard.intervals import Intervals, check_bootstrap, errors_of
from prefrank.leaderboard.likelihood import Likelihood
from prefrank.leaderboard.method import LeaderboardMethod
from prefrank.leaderboard.newton import Curvature, Objective, Optimum, minimise
from prefrank.leaderboard.odds import ADVANTAGE, TIE
from prefrank.messages import PrefrankError, quoted
from prefrank.settings import setting

AUTOMATIC_PRIOR = 2.0
_UNIDENTIFIED = 1e-8
_VANISHED = 1e-11
_LEADERS = 10

ModelWith = Callable[[tuple[str, ...]], Likelihood]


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
        prior, group = self._prior_for(graph, warnings), _with_lone_groups(graph.group)
        model = model_with(effects)
        if kind == "bootstrap":
            check_bootstrap(model)
        for name in _unidentified(model_with, effects, group):
            warnings.append(
                f"{_named(name)} cannot be identified, and was left out: it is the same for both sides in "
                "every game, or follows from who is playing and from the other effects."
            )
            model = model_with(tuple(other for other in model.effect_names if other != name))

        while True:
            optimum = minimise(Objective(model, group, prior**-2))
            runaway = _runaway(optimum)
            if runaway is None:
                break
            cause = f"{_named(runaway)} has no finite estimate"
            if self.prior == "none":
                raise PrefrankError(
                    f"{cause}: {_why_endless(runaway)}. Leave it out, or use --set prior=auto."
                )
            if prior == np.inf:
                optimum = minimise(Objective(model, group, AUTOMATIC_PRIOR**-2))
                if _runaway(optimum) is None:
                    warnings.append(f"{cause} while the scores are free. {_held_by(AUTOMATIC_PRIOR)}")
                    break
            warnings.append(f"{cause}, and was left out: {_why_endless(runaway)}.")
            model = model_with(tuple(other for other in model.effect_names if other != runaway))

        if not optimum.converged:
            warnings.append(
                "The fit did not converge, so scores and intervals may be wrong. Weights of very different "
                "sizes and very long chains of items can cause this. A prior helps: try --set prior=2."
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
                raise PrefrankError(f"{problem} Use --set prior=auto or a number, or add games for them.")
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
        "Read their intervals, or draw such items to the mean with --set prior=0.5."
    ]


def _with_lone_groups(group: Codes) -> Codes:
    unranked = group < 0
    return np.where(unranked, group.max() + np.cumsum(unranked), group).astype(np.int32)


def _unidentified(model_with: ModelWith, effects: tuple[str, ...], group: Codes) -> list[str]:
    """Name each effect whose column is a mix of the scores' columns and those of earlier effects."""
    linear = tuple(name for name in effects if name != TIE)
    if not linear:
        return []
    count, size, plain = len(group), len(group) + len(linear), model_with(())
    expansion = model_with(linear).at(np.zeros(size))
    rows = np.array([expansion.times(_unit(size, k)) for k in range(count, size)])
    scores_only = Curvature(Objective(plain, group, 0.0), plain.at(np.zeros(count)))
    explained = np.array([scores_only.solve(row[:count], 1e-7)[0] for row in rows])
    left = rows[:, count:] - rows[:, :count] @ explained.T
    lost = []
    for k, name in enumerate(linear):
        if left[k, k] <= _UNIDENTIFIED * rows[k, count + k] or not rows[k, count + k]:
            lost.append(name)
        else:
            left = left - np.outer(left[k], left[k] / left[k, k])
    return lost


def _runaway(optimum: Optimum) -> str | None:
    """Name the effect that is heading for infinity, if one is.

    Newton's method then either keeps going, or stops once the games that drive it are certain to within
    rounding, where the curvature along the effect has all but vanished.
    """
    objective = optimum.curvature.objective
    names, count, size = objective.model.effect_names, len(objective.group), len(optimum.parameters)
    sizes = np.abs(optimum.parameters[count:])
    if not names or sizes.max() < 0.5:
        return None
    at_start = objective.model.at(np.zeros(size)).diagonal[count:]
    now = optimum.curvature.expansion.diagonal[count:]
    variance = np.array([optimum.curvature.solve(_unit(size, k), 1e-6)[0][k] for k in range(count, size)])
    flat = (now < _VANISHED * at_start) | ~(np.abs(variance) * at_start < 1 / _VANISHED)
    if not flat.any() and (optimum.converged or sizes.max() < 20):
        return None
    return names[int(np.argmax(sizes * flat if flat.any() else sizes))]


def _unit(size: int, position: int) -> Floats:
    return np.asarray((np.arange(size) == position).astype(np.float64))


def _named(effect: str) -> str:
    return f"The {effect} effect" if effect in (ADVANTAGE, TIE) else f"The covariate {quoted(effect)}"


def _why_endless(effect: str) -> str:
    if effect == TIE:
        return "it needs some games that are ties and some that are not"
    if effect == ADVANTAGE:
        return "the same side wins every game in which it plays a part"
    return "it predicts the winner without fail wherever it plays a part"


def _held_by(prior: float) -> str:
    return f"A Gaussian prior with SD {prior:g} keeps the scores finite; change it with --set prior=SD."
