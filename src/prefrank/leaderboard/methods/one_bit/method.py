"""One-bit matrix completion: the matrix method of Massimino and Davenport."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import PrefrankError, note, progress
from prefrank.core.settings import documented, setting
from prefrank.core.stored import require, seal
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.one_bit.completion import complete
from prefrank.leaderboard.methods.point_estimates import as_games, at_a_point, link_warnings
from prefrank.leaderboard.observations.graph import Graph
from prefrank.leaderboard.posterior.posterior import PairOdds, Posterior
from prefrank.numerics.links import log_odds
from prefrank.numerics.pair_counts import PairCounts
from prefrank.numerics.skew_factors import PRIOR_PRECISION, SkewProblem

MAX_ITEMS = 1_000
_MAX_STEPS = 3_000
"""A generous cap, since a fit takes a few hundred. Reaching it gives a warning."""
_MIN_BOUND, _MAX_BOUND = 1e-3, 100.0


@dataclass(frozen=True, eq=False)
class CompletedOdds(PairOdds, tag="one-bit/odds"):
    """The completed matrix, in log-odds."""

    matrix: Floats

    def __post_init__(self) -> None:
        seal(self.matrix, "matrix", np.float64, (None, None))
        require(np.array_equal(self.matrix, -self.matrix.T), "the matrix is not skew-symmetric")

    @property
    def item_count(self) -> int:
        return len(self.matrix)

    def log_odds(self, a: Codes, b: Codes) -> Floats:
        return self.matrix[a, b]


@documented
@dataclass(frozen=True, kw_only=True)
class OneBit(LeaderboardMethod):
    """Complete the matrix of all match-ups from the games seen, and score each item by its row's mean.

    Minimises −Σ log f(X_winner,loser) subject to ‖X‖_* ≤ α·n·√s and |X_ij| ≤ α (equation 2.3 of Massimino
    and Davenport, after Davenport, Plan, van den Berg and Wootters), with scores (X − Xᵀ)e/(2n) (equation
    2.4). α is ``bound`` and s is ``rank``. A step costs O(n³), and a fit takes a few hundred.

    Departures: the paper's log f(1 − X) is read as log(1 − f(X)); a tie is half a win; of several optima
    the one of least nuclear norm is taken; and where groups never meet, a row's mean is over its own group.
    """

    name = "one-bit"
    takes = (Comparisons, Rankings)
    grid = {"bound": (0.25, 0.5, 1.0, 2.0, 4.0)}  # noqa: RUF012

    bound: float | Literal["auto"] = setting(
        "auto",
        "The largest gap between two items (α). auto is the range of a fit with one score for each item.",
        at_least=_MIN_BOUND,
        at_most=_MAX_BOUND,
    )
    rank: int = setting(2, "The rank (s) that sets the limit on the nuclear norm.", at_least=1)
    link: Literal["logistic", "probit"] = setting("logistic", "The curve from a gap to a chance.")
    tolerance: float = setting(1e-5, "The relative duality gap at which to stop.", at_least=1e-9, at_most=0.1)

    def posterior(self, evidence: Evidence) -> Posterior:
        count = len(evidence.items)
        if count > MAX_ITEMS:
            raise PrefrankError(
                f"one-bit takes at most {MAX_ITEMS:,} items, since every step decomposes an items × items "
                f"matrix, and this evidence has {count:,}. Use bradley-terry, or low-rank for cycles."
            )
        games = as_games(evidence)
        graph = Graph.of_games(games)
        pairs, _, _ = PairCounts.of_games(count, games.a, games.b, games.outcome, games.weight)
        plain = SkewProblem(pairs, self.link, PRIOR_PRECISION).fit(np.zeros((count, 1)), 1.0, 1e-5).parameters
        bound = _auto_bound(plain) if self.bound == "auto" else self.bound
        ranked = graph.group >= 0
        radius = bound * ranked.sum() * self.rank**0.5
        with progress("Completing the matrix", _MAX_STEPS) as advance:
            found = complete(pairs, self.link, bound, radius, self.tolerance, _MAX_STEPS, advance)

        warnings = link_warnings(self.link)
        if found.gap > self.tolerance:
            warnings.append(
                f"one-bit did not converge: after {found.steps:,} steps the relative duality gap is "
                f"{found.gap:.2g}, above the tolerance of {self.tolerance:g}. A lower bound converges sooner."
            )
        if not graph.bounded:
            warnings.append(f"Only the bound of {bound:.3g} holds some gaps in: {'; '.join(graph.causes())}.")
        if _is_poorly_sampled(pairs, plain[:, 0], ranked):
            warnings.append(
                "one-bit assumes that many pairs meet, at random. Here some items met few rivals, or mostly "
                "their equals, so its order may be far off. Use bradley-terry or low-rank."
            )
        together = graph.group[:, None] == graph.group
        scores = (found.matrix * together).sum(axis=1) / together.sum(axis=1)
        odds = CompletedOdds(log_odds(self.link, found.matrix))
        return at_a_point(self, evidence, scores, warnings, odds, found.gap <= self.tolerance)


def _auto_bound(plain_scores: Floats) -> float:
    # Scores can be level while match-ups are not, as in rock-paper-scissors.
    bound = float(np.clip(np.ptp(plain_scores).round(2), 1.0, _MAX_BOUND))
    note(f"one-bit: using bound={bound:g}.")
    return bound


def _is_poorly_sampled(pairs: PairCounts, plain_scores: Floats, ranked: Flags) -> bool:
    """Whether under n·log n pairs met, their items' rivals vary too much, or their gaps too little."""
    rivals = np.bincount(np.append(pairs.first, pairs.second), minlength=pairs.item_count)[ranked]
    if rivals.mean() < min(2 * np.log(len(rivals)), len(rivals) - 1):
        return True
    variance_by_chance = rivals.mean() * (1 - rivals.mean() / (len(rivals) - 1))
    square_gap = np.mean((plain_scores[pairs.first] - plain_scores[pairs.second]) ** 2)
    return bool(rivals.var() > 4 * variance_by_chance or square_gap < 0.5 * plain_scores[ranked].var())
