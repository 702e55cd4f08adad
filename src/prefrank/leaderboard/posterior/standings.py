"""One set of scores with its covariance: the overall board, or one category."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.evidence import Ids
from prefrank.leaderboard.posterior.covariance import Covariance


@dataclass(frozen=True, eq=False)
class Standings:
    """``group`` is -1 for an item that has no score."""

    items: Ids
    scores: Floats
    games: Floats
    group: Codes
    remarks: NDArray[np.int8]
    covariance: Covariance | None
    prior_is_learnt: bool

    @cached_property
    def scored(self) -> Flags:
        """Flags the items that have a score."""
        return self.group >= 0

    @cached_property
    def order(self) -> Offsets:
        """The items from first to last. Scores that differ only by rounding go by id."""
        return np.argsort(np.where(self.scored, -self.scores.round(9), np.inf), kind="stable")

    @cached_property
    def for_order(self) -> tuple[Covariance, float]:
        """The covariance by which an order is judged, and the scale's relative error, which it lacks."""
        assert self.covariance is not None
        return (
            self.covariance.apart_from_scale(self.centred) if self.prior_is_learnt else (self.covariance, 0.0)
        )

    @cached_property
    def centred(self) -> Floats:
        """Each score less the mean of its group."""
        group, scores = self.group[self.scored], self.scores[self.scored]
        centred = np.zeros(len(self.scores))
        centred[self.scored] = (
            scores - (np.bincount(group, scores) / np.maximum(np.bincount(group), 1))[group]
        )
        return centred
