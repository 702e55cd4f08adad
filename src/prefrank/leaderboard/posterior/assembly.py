"""The one place where a method's estimates become a posterior."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.settings import Method
from prefrank.evidence import Comparisons, Evidence
from prefrank.leaderboard.observations.graph import Graph
from prefrank.leaderboard.observations.outcomes import Ties
from prefrank.leaderboard.posterior.judges import Judges
from prefrank.leaderboard.posterior.pair_totals import PairTotals
from prefrank.leaderboard.posterior.posterior import PairOdds, Posterior
from prefrank.leaderboard.posterior.record import record_of
from prefrank.leaderboard.terms.rows import EXTRA_PLAYER, TermRows
from prefrank.leaderboard.terms.terms import Terms


def assembled(
    method: Method,
    evidence: Evidence,
    graph: Graph,
    terms: Terms,
    mean: Floats,
    warnings: Iterable[str] = (),
    ties: Ties = Ties(),  # noqa: B008
    odds: PairOdds | None = None,
    judges: Judges | None = None,
    **parts: Any,
) -> Posterior:
    """Centre the scores, and add the record of the evidence, with the results that the scores expect."""
    mean = centred(terms, mean, graph.group >= 0)
    totals = PairTotals.none() if terms.attributes else _totals(evidence, terms, mean, ties, odds)
    if ties.model == "half":
        ties = replace(ties, value=totals.tie_rate())
    # Head to head is between items, and the pairs of teams are no such thing.
    pairs = totals if getattr(evidence, "roster", None) is None else PairTotals.none()
    record = record_of(evidence, graph, pairs, judges)
    return Posterior(method, terms, mean, record, (*graph.warnings(), *warnings), ties, odds=odds, **parts)


def centred(terms: Terms, mean: Floats, scored: Flags) -> Floats:
    """Take the mean off the scores. Each extra player of an uneven team then carries it."""
    mean, count = mean.copy(), len(terms.items)
    level = float(mean[:count][scored].mean()) if count else 0.0
    mean[:count] = np.where(scored, mean[:count] - level, 0.0)
    mean[terms.first_effect :] += level * terms.scales * [effect == EXTRA_PLAYER for effect in terms.effects]
    return mean


def _totals(evidence: Evidence, terms: Terms, mean: Floats, ties: Ties, odds: PairOdds | None) -> PairTotals:
    scores, roster = mean[: len(terms.items)], getattr(evidence, "roster", None)
    strength = scores if roster is None else roster.matrix() @ scores

    def between(a: Codes, b: Codes) -> Floats:
        return ties.share(strength[a] - strength[b] if odds is None else odds.log_odds(a, b))

    if not isinstance(evidence, Comparisons):
        return PairTotals.of_lists(evidence, strength, between)

    def in_rows(kept: Flags) -> Floats:
        games = evidence if kept.all() else evidence.subset(kept)
        if odds is not None:
            return between(games.a, games.b)
        return ties.share(terms.design(TermRows.of_games(games)).predictors(mean))

    return PairTotals.of_games(evidence, strength, in_rows)
