"""What the two methods that model each match-up, one-bit and low-rank, have in common."""

from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.numerics.links import Link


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
