"""Bradley-Terry with a skew-symmetric term of low rank, which can hold rock-paper-scissors."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import note, progress, quoted
from prefrank.core.settings import documented, setting
from prefrank.evidence import Comparisons, Evidence, Ids, Rankings
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.low_rank.cycles import FactorOdds, strongest_triples
from prefrank.leaderboard.methods.low_rank.selection import RANKS, PooledGames, RankTrial, SkewSearch
from prefrank.leaderboard.methods.point_estimates import as_games, at_a_point, link_warnings
from prefrank.leaderboard.observations.graph import Graph
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.numerics.pair_counts import PairCounts
from prefrank.numerics.skew_factors import PRIOR_PRECISION, halves

_CLEAR_GAIN = 2.0
"""The conventional two standard errors."""
_CYCLES_NAMED = 3
_NO_PRIOR = 1e-8
"""A precision too small to move the scores. It only fixes their level."""


@documented
@dataclass(frozen=True, kw_only=True)
class LowRank(LeaderboardMethod):
    """Give each pair its own odds, and say whether preferences form cycles that one score cannot explain.

    The gap of i over j is x_i − x_j + (UVᵀ − VUᵀ)_ij, fitted to the log-loss + ½·penalty·(‖U‖² + ‖V‖²): the
    higher ranks that Massimino and Davenport leave open. An item's score is its mean gap over its group. A
    tie is half a win. A step costs O(rank × pairs that met), and the problem is not convex.

    Five-fold cross-validation chooses whichever of ``rank`` and ``penalty`` is auto, and with an auto
    penalty also whether a second fit should shrink the items outside the cycles harder. With an auto rank
    the term is dropped unless its held-out gain is two standard errors above zero.
    """

    name = "low-rank"
    takes = (Comparisons, Rankings)
    honours = LeaderboardMethod.honours | {"clusters"}

    rank: int | Literal["auto"] = setting(
        "auto", "Columns in each of U and V. One holds a cycle of any length.", at_least=1, at_most=64
    )
    penalty: float | Literal["auto"] = setting("auto", "The ridge on U and V.", at_least=1e-6, at_most=1e12)
    link: Literal["logistic", "probit"] = setting("logistic", "The curve from a gap to a chance.")

    def posterior(self, evidence: Evidence) -> Posterior:
        comparisons = as_games(evidence)
        graph = Graph.of_games(comparisons)
        games = _pooled(comparisons)
        search = SkewSearch(games, self.link, _NO_PRIOR if graph.bounded else PRIOR_PRECISION, self.seed)
        with progress("Looking for cycles", len(RANKS)) as advance:
            trial = search.best(self.rank, self.penalty, advance)
        gains = trial.gain > max(_CLEAR_GAIN * trial.error, 1.0)
        fit = search.refit(trial) if gains or self.rank != "auto" else search.plain
        triples, met = np.zeros((0, 3), dtype=np.int32), np.zeros(0)
        if gains:
            triples, met = strongest_triples(fit.parameters, self.link, games.pairs, graph)

        verdict = _verdict(trial, gains, games.weight.sum(), triples, evidence.items)
        warnings = link_warnings(self.link)
        if gains:
            warnings.append(verdict)
        else:
            note(verdict)
        if not graph.bounded:
            warnings.append(f"A prior with SD 2 keeps the scores finite: {'; '.join(graph.causes())}.")
        if not fit.converged:
            warnings.append("low-rank did not converge, so its odds may be off. Try a higher penalty.")
        odds = FactorOdds(fit.parameters, self.link, triples, met, verdict)
        scores = _mean_gaps(fit.parameters, graph.group + 1)
        return at_a_point(self, evidence, scores, warnings, odds, fit.converged)


def _pooled(games: Comparisons) -> PooledGames:
    """Merge the rows first, so that the folds do not depend on which side was written first."""
    merged = Comparisons.from_codes(
        games.items,
        np.minimum(games.a, games.b),
        np.maximum(games.a, games.b),
        np.where(games.a < games.b, games.outcome, 1 - games.outcome),
        weight=games.weight,
        cluster=games.prompt if games.cluster is None else games.cluster,
    )
    pooled = PairCounts.of_games(len(games.items), merged.a, merged.b, merged.outcome, merged.weight)
    return PooledGames(*pooled, merged.weight, merged.cluster)


def _mean_gaps(parameters: Floats, group: Codes) -> Floats:
    means = np.zeros((group.max() + 1, parameters.shape[1]))
    np.add.at(means, group, parameters / np.bincount(group)[group, None])
    (left, right), (mean_left, mean_right) = halves(parameters), halves(means[group])
    gaps: Floats = parameters[:, 0] - means[group, 0] + (left * mean_right - right * mean_left).sum(axis=1)
    return gaps


def _verdict(trial: RankTrial, gains: bool, games: float, triples: Codes, items: Ids) -> str:
    measured = (
        f"{trial.gain:z,.1f} ± {trial.error:,.1f} nats of log-loss over {games:,.0f} held-out games "
        f"(rank {trial.rank}, penalty {trial.penalty:.3g})"
    )
    if not gains:
        return f"No circles found: modelling match-ups saves {measured}, which is no clear gain."
    if not len(triples):
        return (
            f"Some match-ups depart from what one score for each item predicts: modelling them saves "
            f"{measured}. No three items clearly go in a circle."
        )
    named = "; ".join(
        " > ".join(quoted(name) for name in items.text.gather(triple[[0, 1, 2, 0]]))
        for triple in triples[:_CYCLES_NAMED]
    )
    return (
        f"Preferences go in circles, which no single order can show. Strongest: {named}. "
        f"Modelling match-ups saves {measured}."
    )
