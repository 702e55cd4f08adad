"""EigenRank: neighbours' differences in rating, turned into an order greedily or by a random walk."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from prefrank.core.arrays import Flags, Floats, Offsets, Singles
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import documented, setting
from prefrank.core.stored import require
from prefrank.evidence import Rankings, Ratings
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.eigenrank.kernels import greedy_places, preferences
from prefrank.personal.methods.neighbours import FittedRatings, NeighbourScorer
from prefrank.personal.scorer import Query, Scorer

MAX_RANKED = 10_000
_MAX_WALK_STEPS = 1000
"""A generous cap. With the default restart of 0.1, the walk converges within about 200 steps."""


@documented
@dataclass(frozen=True, kw_only=True)
class EigenRank(PersonalMethod):
    """Orders the items by how much higher similar users rated one than another. It depends on their scales.

    A user's similarity to another is 2R − 1, where R is Multi-Rank's agreement. Of the ``neighbors`` most
    similar, those who rated both items give Ψ(i,j), the similarity-weighted mean of r(v,i) − r(v,j) (Liu
    and Yang 2008). The greedy order repeatedly takes the item with the largest Σ_j Ψ(i,j) among those left.
    The walk steps from i to j in proportion to exp Ψ(j,i), and scores an item by its share of the visits.

    Unlike the source, a similarity over n shared items is scaled by n/(n + ``damping``), or on large data the
    neighbours would be those who agree on a few items by luck. Ψ is in units of a rating's spread about its
    user's mean, and the walk restarts at any item alike.
    Fitting is free. Ranking a user costs the square of the items ranked, whose limit is 10,000.
    """

    name = "eigenrank"
    takes = (Ratings, Rankings)
    honours = frozenset({"judges"})
    uses_scale = True
    grid: ClassVar = {"neighbors": (100, 400), "damping": (5.0, 20.0, 80.0), "order": ("greedy", "walk")}

    neighbors: int = setting(400, "Most similar users who are consulted.", at_least=1)
    min_overlap: int = setting(5, "Items that a neighbour must share with the user.", at_least=2)
    damping: float = setting(20.0, "Overlap at which a similarity counts for half.", at_least=0)
    order: Literal["greedy", "walk"] = setting("greedy", "How preferences become a ranking.")
    restart: float = setting(
        0.1, "Chance that the walk jumps to a random item.", at_least=0, at_most=0.99, needs=("order=walk",)
    )
    pool: int = setting(
        2000,
        "Most-rated items that are ranked when there are no candidates.",
        at_least=1,
        at_most=MAX_RANKED,
    )

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Ratings)
        return EigenRankScorer(FittedRatings(evidence), evidence, self.min_overlap, self)


@dataclass(frozen=True, eq=False)
class EigenRankScorer(NeighbourScorer, tag="eigenrank/scorer"):
    """A greedy score is the number of items placed lower. A walk's score is 1 for an even share of visits."""

    method: EigenRank

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.method, EigenRank), "the settings are missing")

    def scores(self, query: Query) -> Floats:
        scores = np.zeros(query.wanted.shape)
        for row, user in enumerate(query.users):
            wanted = np.flatnonzero(query.wanted[row])
            if len(wanted) > MAX_RANKED:
                raise PrefrankError(
                    f"eigenrank compares every two of a user's candidates, and its limit is {MAX_RANKED:,}, "
                    f"not {len(wanted):,}. Give fewer, or use ordinal-factors."
                )
            wanted = wanted[np.argsort(query.catalogue.place[wanted])]
            table = self._preferences(user, wanted, query.wanted.shape[1])
            if self.method.order == "greedy":
                scores[row, wanted] = len(wanted) - 1 - greedy_places(table)
            elif table.any():
                scores[row, wanted] = len(wanted) * visits(table, self.method.restart)
            else:
                scores[row, wanted] = 1
        return scores

    def pool(self) -> Flags:
        return self._pool

    @cached_property
    def _pool(self) -> Flags:
        return self.fitted.index.most_rated(self.method.pool)

    def _preferences(self, user: int, wanted: Offsets, width: int) -> Singles:
        fitted = self.fitted
        near = fitted.index.neighbours(self.asking, user, self._self_codes[user], self.min_overlap, "all")
        similarity = (2 * near.agreement - 1) * (near.overlap / (near.overlap + self.method.damping))
        best = np.argsort(-similarity, kind="stable")[: min(self.method.neighbors, np.sum(similarity > 0))]
        lane = np.full(width, -1)
        lane[wanted] = np.arange(len(wanted))
        return preferences(near.user[best], similarity[best], lane, len(wanted), *fitted.by_user)


def visits(table: Singles, restart: float) -> Floats:
    """Return the stationary distribution of the walk, given Ψ."""
    # Ψ(j,i) is −Ψ(i,j), so a row of steps comes from a row of the table.
    steps = np.exp(table.min(axis=1, keepdims=True) - table, dtype=np.float64)
    steps /= steps.sum(axis=1, keepdims=True)
    shares: Floats = np.full(len(table), 1 / len(table))
    for _ in range(_MAX_WALK_STEPS):
        before, shares = shares, (1 - restart) * (shares @ steps) + restart / len(table)
        if np.abs(shares - before).sum() < 1e-9:
            break
    return shares
