"""The baseline without personalisation."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.settings import documented, setting
from prefrank.core.stored import require, seal
from prefrank.evidence import Comparisons, Rankings, Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import wins_and_games
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.scorer import Query, Scorer


@documented
@dataclass(frozen=True, kw_only=True)
class ItemMean(PersonalMethod):
    """The same order for everybody: each item's mean rating, minus its mean place, or its share of wins.

    It shows what personalisation buys. Unlike most methods here it depends on the users' scales. The cost
    is one pass over the evidence.
    """

    name = "item-mean"
    takes = (Ratings, Comparisons, Rankings)
    honours = frozenset({"judges", "weights", "ties"})
    uses_scale = True
    grid: ClassVar = {"damping": (0.0, 2.0, 10.0, 50.0)}

    damping: float = setting(0.0, "Ratings of the overall mean that are added to each item.", at_least=0)

    def _train(self, evidence: ByUser) -> Scorer:
        if isinstance(evidence, Ratings):
            totals = np.bincount(evidence.item, evidence.value, len(evidence.items))
            counts = np.bincount(evidence.item, minlength=len(evidence.items)).astype(np.float64)
        else:
            assert isinstance(evidence, Comparisons)
            totals, counts = wins_and_games(evidence)  # type: ignore[assignment]
        overall = float(totals.sum() / counts.sum()) if len(evidence) else 0.0
        added = np.where(counts > 0, self.damping, 1.0)
        return ItemMeanScorer(
            len(evidence.users or ()), (totals + added * overall) / (counts + added), overall
        )


@dataclass(frozen=True, eq=False)
class ItemMeanScorer(Scorer, tag="item-mean/scorer"):
    """The items' means. An item with no evidence has the overall mean."""

    user_count: int
    means: Floats
    overall: float

    def __post_init__(self) -> None:
        seal(self.means, "means", np.float64, (None,))
        require(np.isfinite(self.overall), "the overall mean is not finite")

    @property
    def shape(self) -> tuple[int, int]:
        return self.user_count, len(self.means)

    def scores(self, query: Query) -> Floats:
        scores = np.full(query.wanted.shape, self.overall)
        scores[:, : len(self.means)] = self.means
        return scores

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Scorer:
        return replace(self, user_count=len(evidence.users or ()))
