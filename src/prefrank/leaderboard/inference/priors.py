"""The prior: a Gaussian with mean zero and a diagonal precision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Floats


@dataclass(frozen=True, eq=False)
class Prior:
    """The scores have the standard deviation ``sd``, which may be infinite. The effects' prior is flat.

    No game says where one ``group`` of items stands, so its scores are held at mean zero. The prior's own
    optimum has that mean too, so holding it there changes nothing, and it lets the same solver run with
    no prior at all. An item without games is a group of its own.
    """

    group: Codes
    sd: float = np.inf

    @classmethod
    def over_groups(cls, group: Codes, sd: float) -> Self:
        """Make the prior from groups in which -1 marks an item without games."""
        unranked = group < 0
        return cls(np.where(unranked, group.max() + np.cumsum(unranked), group).astype(np.int32), sd)

    @cached_property
    def sizes(self) -> Floats:
        """How many items each group has."""
        return np.bincount(self.group).astype(np.float64)

    def precision(self, size: int) -> Floats:
        """Return the precision of each of this many parameters."""
        precision = np.zeros(size)
        precision[: len(self.group)] = self.sd**-2
        return precision

    def centred(self, vector: Floats) -> Floats:
        """Return parameters whose scores have mean zero within each group."""
        centred = vector.copy()
        scores = centred[: len(self.group)]
        if len(self.sizes) == 1:
            scores -= scores.mean()
        else:
            scores -= (np.bincount(self.group, scores) / self.sizes)[self.group]
        return centred
