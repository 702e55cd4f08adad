"""The baseline for what comes next, without personalisation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.messages import PrefrankError
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import columns
from prefrank.evidence import Events, Rankings, Ratings
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.item_mean import ItemMeanScorer
from prefrank.personal.popularity import popularity
from prefrank.personal.ranking.merging import ByUser
from prefrank.personal.ranking.scorer import Scorer
from prefrank.personal.timeline import has_clock


@documented
@dataclass(frozen=True, kw_only=True)
class Popular(PersonalMethod):
    """The same list for everybody: each item's share of the events, or of the liked ratings.

    Where times are a real clock, a row's weight halves with every ``half_life`` days of age. A row counts
    once whatever its count, so that one bulk order does not make an item popular. The cost is a few passes
    over the evidence.
    """

    name = "popular"
    takes = (Events, Ratings, Rankings)
    goals = ("like", "next")
    uses_time, needs_order = True, False

    half_life: Literal["auto"] | float | None = setting(
        "auto",
        "Days in which a row's weight halves. auto: whatever best predicts the latest tenth.",
        above=0,
    )
    liked: float | None = setting(None, "The lowest rating that counts. none: each user's upper half.")

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        if isinstance(self.half_life, float) and not has_clock(evidence):
            raise PrefrankError(
                "half_life needs times that compare between users, and the evidence has none. Name their "
                f"column with {columns(time='NAME')}, or leave half_life out."
            )
        shares = np.round(popularity(evidence, self.half_life, self.liked), 12)
        return ItemMeanScorer(len(evidence.users), shares, 0.0)
