"""What the solver and the intervals need from a model, whatever its kind of evidence.

A vector of parameters holds the score of every item, followed by the effects. Losses are negative
log-likelihoods, and do not change when all the scores of a group move together.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.arrays import Floats
from prefrank.leaderboard.levels import Levels


class Spread(NamedTuple):
    """The gradient, taken apart into the pieces that are independent of one another."""

    pieces: csr_array
    """A row for each piece, so that piecesᵀ·pieces is the middle of the sandwich."""
    units: Floats
    """For each item, how many equal pieces would carry its information as evenly."""
    all_units: float
    """The same number for the evidence as a whole."""


class Expansion(ABC):
    """The loss at one point, with its gradient, its Hessian and that Hessian's diagonal."""

    loss: float
    gradient: Floats
    diagonal: Floats

    @abstractmethod
    def times(self, vector: Floats) -> Floats:
        """Multiply by the Hessian."""

    @abstractmethod
    def matrix(self) -> Floats:
        """Return the Hessian."""

    @abstractmethod
    def spread(self) -> Spread:
        """Take the gradient apart by cluster, or by game where there are no clusters."""

    @abstractmethod
    def dispersion(self) -> float | None:
        """Return the variance of the gradient relative to the Hessian, or None if only clusters can tell."""

    def shake(self, random: np.random.Generator, dispersion: float) -> Floats:
        """Draw a gradient such as chance alone would give at the true parameters."""
        pieces = self.spread().pieces
        return np.asarray(random.standard_normal(pieces.shape[0]) @ pieces)


class Likelihood(ABC):
    """A model bound to its evidence."""

    item_count: int
    effect_names: tuple[str, ...] = ()
    clusters: int | None
    """How many clusters the evidence falls in, or None if every game stands alone."""
    matrix_cost: int = 0
    """Roughly the operations that the Hessian takes as a matrix, beyond one pass over the evidence."""

    @abstractmethod
    def at(self, parameters: Floats) -> Expansion:
        """Expand the loss around a point."""

    @abstractmethod
    def widest_gap(self, scores: Floats) -> float:
        """Return the largest difference between the scores of two items that meet."""

    @abstractmethod
    def redrawn(self, random: np.random.Generator) -> Self:
        """Return the model with a random weight on each cluster or game: one round of the bootstrap."""

    def effect_scales(self) -> Floats:
        """Return what each effect's column was divided by, to bring it near 1."""
        return np.ones(len(self.effect_names))


def spread_of_lists(levels: Levels, gradient: Floats, information: Floats) -> Spread:
    """Gather the gradient and the information of each row of the lists by whoever made them."""
    cells = (levels.cluster[levels.list_of_row], levels.item)
    shape = (int(levels.cluster.max()) + 1, len(levels.items))
    return spread_of_clusters(csr_array((gradient, cells), shape), csr_array((information, cells), shape))


def spread_of_clusters(pieces: csr_array, information: csr_array) -> Spread:
    """Count the effective clusters (Kish's count), from what each cluster knows about each item."""
    squares = information.power(2).sum(axis=0)
    units = information.sum(axis=0) ** 2 / np.where(squares > 0, squares, 1)
    totals = information.sum(axis=1)
    return Spread(pieces, units, float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 1.0)
