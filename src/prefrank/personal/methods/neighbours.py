"""What blind regression and EigenRank share: both use the differences between other users' ratings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.stored import Stored, require
from prefrank.evidence import Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.multirank.agreement import RaterIndex
from prefrank.personal.scorer import Query, Scorer


def centred(ratings: Ratings) -> tuple[Floats, Floats]:
    """Return each user's mean, and each rating less its user's mean."""
    means = np.bincount(ratings.user, ratings.value, len(ratings.users)) / np.diff(ratings.starts).clip(1)
    varied = ratings.level_counts[ratings.user] > 1
    return means, np.where(varied, ratings.value - means[ratings.user], 0)


@dataclass(frozen=True, eq=False)
class FittedRatings(Stored, tag="neighbours/ratings"):
    """The ratings that were fitted, and what is worked out from them once."""

    ratings: Ratings

    @cached_property
    def unit(self) -> float:
        """How far a rating typically lies from its user's mean: the root of the mean square."""
        offsets = centred(self.ratings)[1]
        largest = np.abs(offsets).max(initial=0)
        return float(largest * np.sqrt(np.mean((offsets / largest) ** 2))) if largest else 1.0

    @cached_property
    def by_user(self) -> tuple[Offsets, Codes, Floats]:
        """Where each user's rows start, their items, and each rating less the user's mean, in units."""
        return self.ratings.starts, self.ratings.item, centred(self.ratings)[1] / self.unit

    @cached_property
    def by_item(self) -> tuple[Offsets, Codes, Floats]:
        """The same for each item's rows, with their raters."""
        offsets = self.by_user[2][np.argsort(self.ratings.item, kind="stable")]
        return self.index.starts, self.index.rater, offsets

    @cached_property
    def index(self) -> RaterIndex:
        """The raters of each item."""
        return RaterIndex(self.ratings)


@dataclass(frozen=True, eq=False)
class NeighbourScorer(Scorer):
    """Ranks for the users of ``asking`` from the ratings of ``fitted``. Nobody is their own neighbour."""

    fitted: FittedRatings
    asking: Ratings
    min_overlap: int

    def __post_init__(self) -> None:
        require(len(self.fitted.ratings.items) == len(self.asking.items), "two tables of items differ")
        require(isinstance(self.min_overlap, int) and self.min_overlap >= 2, "min_overlap is out of range")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.asking.users), len(self.asking.items)

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Scorer:
        assert isinstance(evidence, Ratings)
        return replace(self, asking=evidence)

    def block_size(self, query: Query) -> int:
        return min(super().block_size(query), 16)

    def unsupported(self, users: Codes) -> Flags:
        return self.fitted.index.without_neighbours(self.asking, users, self._self_codes, self.min_overlap)

    @cached_property
    def _self_codes(self) -> Codes:
        return self.fitted.ratings.users.find(self.asking.users.values)
