"""The prior: a Gaussian with mean zero and a diagonal precision."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prefrank.core.arrays import Codes, Floats


@dataclass(frozen=True, eq=False)
class Prior:
    """The scores have the SD ``sd``, which may be infinite, and the ``offsets`` after them ``offset_sd``.

    No game says where one ``group`` of items stands, so its scores are ``pinned`` at mean zero. The prior's
    own optimum has that mean too, so holding it there changes nothing, and it lets the same solver run with
    no prior at all. Only between uneven teams does that level matter. An item without games is its own group.
    The effects' prior is flat.
    """

    group: Codes
    sd: float = np.inf
    offsets: int = 0
    offset_sd: float = 1.0
    pinned: bool = True
    dispersion: float = 1.0
    """How much noisier the evidence is than its loss says. The prior weighs that much more against it."""

    @cached_property
    def sizes(self) -> Floats:
        """How many items each group has."""
        return np.bincount(self.group).astype(np.float64)

    @property
    def latent(self) -> int:
        """How many parameters are scores or offsets."""
        return len(self.group) + self.offsets

    def precision(self, size: int) -> Floats:
        """Return the precision of each of this many parameters, in the units of the loss."""
        precision = np.zeros(size)
        precision[: len(self.group)] = self.dispersion / self.sd**2
        precision[len(self.group) : self.latent] = self.dispersion / self.offset_sd**2
        return precision

    def centred(self, vector: Floats) -> Floats:
        """Return parameters whose scores have mean zero within each group."""
        centred = vector.copy()
        scores = centred[: len(self.group)]
        if self.pinned and len(self.sizes) == 1:
            scores -= scores.mean()
        elif self.pinned:
            scores -= (np.bincount(self.group, scores) / self.sizes)[self.group]
        return centred


def with_lone_groups(group: Codes) -> Codes:
    """Give a group of its own to each item without games, which has the group -1."""
    unranked = group < 0
    return np.where(unranked, group.max() + np.cumsum(unranked), group).astype(np.int32)
