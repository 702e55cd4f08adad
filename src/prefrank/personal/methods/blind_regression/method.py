"""Blind regression: a first-order guess at each missing rating from every three that surround it."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Singles
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import documented, setting
from prefrank.core.stored import require
from prefrank.evidence import Rankings, Ratings
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.blind_regression import kernels
from prefrank.personal.methods.neighbours import FittedRatings, NeighbourScorer, centred
from prefrank.personal.scorer import Query, Scorer

MAX_ITEMS = 15_000
# A new user may rate on any scale, and the kernel's sums must stay within single precision.
_FARTHEST = 1e20


@documented
@dataclass(frozen=True, kw_only=True)
class BlindRegression(PersonalMethod):
    """Predicts r(u,i) as a weighted mean of r(u,j) + r(v,i) − r(v,j). It depends on the users' scales.

    The weight is exp(−λ·min(s²(u,v), s²(i,j))), where s² is the sample variance of the differences between
    two users' or two items' ratings, and both pairs must share ``min_overlap`` (β) ratings (Lee, Li, Shah
    and Song 2016, called LA by Katz-Samuels and Scott). λ is ``decay`` over the variance of a rating about
    its user's mean, so that it suits any unit. Where there is no term the prediction is the user's mean.

    Fitting is free. Ranking a user costs the ratings of their items times the items ranked, and keeps a
    table of items by items, so the limit is 15,000 items.
    """

    name = "blind-regression"
    takes = (Ratings, Rankings)
    honours = frozenset({"judges"})
    uses_scale = True
    grid: ClassVar = {"decay": (0.3, 1.0, 2.0, 4.0), "min_overlap": (3, 10)}

    decay: float = setting(2.0, "How fast weight falls as differences vary.", at_least=0, at_most=1e6)
    min_overlap: int = setting(3, "Ratings that two users, or two items, must share.", at_least=2)

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Ratings)
        return BlindRegressionScorer(FittedRatings(evidence), evidence, self.min_overlap, self.decay)


@dataclass(frozen=True, eq=False)
class BlindRegressionScorer(NeighbourScorer, tag="blind-regression/scorer"):
    """The scores are predicted ratings."""

    decay: float

    def __post_init__(self) -> None:
        super().__post_init__()
        require(isinstance(self.decay, float) and 0 <= self.decay < np.inf, "decay is out of range")
        if self.shape[1] > MAX_ITEMS:
            raise PrefrankError(
                f"blind-regression compares every two items, and its limit is {MAX_ITEMS:,} items, not "
                f"{self.shape[1]:,}. Use ordinal-factors, or leave out the rarest items."
            )

    def scores(self, query: Query) -> Floats:
        fitted, (means, offsets) = self.fitted, self._centred
        scores = np.repeat(means[query.users, None], query.wanted.shape[1], axis=1)
        for row, user in enumerate(query.users):
            own = slice(self.asking.starts[user], self.asking.starts[user + 1])
            items, wanted = self.asking.item[own], np.flatnonzero(query.wanted[row, : self.shape[1]])
            scores[row, wanted] += fitted.unit * kernels.predict_offsets(
                items,
                (offsets[own] / fitted.unit).clip(-_FARTHEST, _FARTHEST),
                self._self_codes[user],
                wanted,
                self._item_weights(items),
                fitted.by_user,
                fitted.by_item,
                self.min_overlap,
                self.decay,
            )
        return scores

    def _item_weights(self, needed: Codes) -> Singles:
        """Return the table with these rows filled. Two threads may fill one row: they write the same."""
        fitted, (table, ready) = self.fitted, self._table
        missing = needed[~ready[needed]]
        kernels.fill_item_weights(
            missing, table, fitted.by_user, fitted.by_item, self.min_overlap, self.decay
        )
        ready[missing] = True
        return table

    @cached_property
    def _table(self) -> tuple[Singles, Flags]:
        # Pages of zeros take no memory until they are written, so a few users cost only their own rows.
        count = self.shape[1]
        return np.zeros((count, count), dtype=np.float32), np.zeros(count, dtype=np.bool_)

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        return centred(self.asking)
