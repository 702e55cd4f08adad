"""What the methods without intervals have in common."""

from collections.abc import Iterable
from dataclasses import replace

from prefrank.core.arrays import Floats
from prefrank.core.settings import Method
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.leaderboard.observations.graph import Graph
from prefrank.leaderboard.observations.lists import Lists
from prefrank.leaderboard.observations.outcomes import half_wins
from prefrank.leaderboard.posterior.assembly import assembled
from prefrank.leaderboard.posterior.posterior import PairOdds, Posterior
from prefrank.leaderboard.terms.terms import Terms
from prefrank.numerics.links import Link


def at_a_point(
    method: Method,
    evidence: Evidence,
    scores: Floats,
    warnings: Iterable[str] = (),
    odds: PairOdds | None = None,
    converged: bool = True,
) -> Posterior:
    """Return a posterior that has only a mean."""
    graph = Graph.of_games(evidence) if isinstance(evidence, Comparisons) else Lists.of(evidence).graph()
    found = assembled(
        method, evidence, graph, Terms(evidence.items), scores, warnings, odds=odds, converged=converged
    )
    if not isinstance(evidence, Comparisons):
        return found
    losses = half_wins(found.log_odds(evidence.a, evidence.b), evidence.outcome).loss
    return replace(found, log_likelihood=-float(evidence.weight @ losses))


def as_games(evidence: Evidence) -> Comparisons:
    """Return comparisons as they are, and rankings as every pair within a list."""
    games = evidence.as_comparisons() if isinstance(evidence, Rankings) else evidence
    assert isinstance(games, Comparisons)
    return games


def link_warnings(link: Link) -> list[str]:
    """Say when the scores are not log-odds."""
    if link == "logistic":
        return []
    return [
        "With link=probit the scores are in standard deviations, not log-odds, so gaps on the elo and share "
        "scales are about 0.6 times the usual. Chances are unaffected."
    ]
