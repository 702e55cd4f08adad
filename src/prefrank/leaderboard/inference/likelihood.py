"""What the solver and the intervals need from a model, whatever its design and its observations.

A vector of parameters holds the score of every item first, and the effects last. Losses are negative
log-likelihoods.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats
from prefrank.leaderboard.inference.design import Marginals
from prefrank.leaderboard.inference.effects import attenuation

_CHEAP_MATRIX = 2_000_000
_LEAST_KAPPA = 0.75
"""Beyond this the posterior is too far from a Gaussian for one factor to describe it."""


class ClusterGradients(NamedTuple):
    """The gradient, taken apart into the pieces that are independent of one another."""

    pieces: csr_array
    """A row for each cluster or game, so that piecesᵀ·pieces is the middle of the sandwich."""
    units: Floats
    """For each item, how many equal pieces would carry its information as evenly (Kish's count)."""
    all_units: float
    """The same number for the evidence as a whole."""
    signs: Floats | None = None
    """With two clusterings, -1 for the pieces of their intersection, which both have counted."""

    def squares(self) -> Floats:
        """Return the diagonal of the middle of the sandwich."""
        return np.asarray(np.maximum(self.signed() @ self.pieces.power(2), 0))

    def signed(self) -> Floats:
        """Return the sign of each piece."""
        return np.ones(self.pieces.shape[0]) if self.signs is None else self.signs

    @classmethod
    def of(
        cls, pieces: csr_array, information: csr_array, copies: Floats | None = None
    ) -> "ClusterGradients":
        """Count the effective clusters from what each knows of each item. A row may be ``copies`` of one."""
        share = np.ones(information.shape[0]) if copies is None else 1 / copies
        squares, totals = share @ information.power(2), information.sum(axis=1)
        units = information.sum(axis=0) ** 2 / np.where(squares > 0, squares, 1)
        return cls(pieces, units, float(totals.sum() ** 2 / (share @ totals**2)) if totals.any() else 1.0)


class Expansion(ABC):
    """The loss at one point, with its gradient, its Hessian and that Hessian's diagonal."""

    loss: float
    gradient: Floats
    diagonal: Floats

    @abstractmethod
    def hessian_times(self, vector: Floats) -> Floats:
        """Multiply a vector by the Hessian."""

    @abstractmethod
    def hessian(self) -> Floats:
        """Return the Hessian as a dense matrix."""

    @abstractmethod
    def cluster_gradients(self) -> ClusterGradients:
        """Take the gradient apart by cluster, or by game where there are no clusters."""

    @abstractmethod
    def dispersion(self, fitted: float | None = None) -> float | None:
        """Return the variance of the gradient relative to the Hessian, or None if only clusters can tell.

        ``fitted`` is the effective number of parameters, if a prior makes it less than their number.
        """

    def random_gradient(self, random: np.random.Generator, dispersion: float) -> Floats:
        """Draw a gradient such as chance alone would give at the true parameters."""
        pieces = self.cluster_gradients().pieces
        return np.asarray(random.standard_normal(pieces.shape[0]) @ pieces)

    def links(self) -> csr_array | None:
        """Return the Hessian of the scores as a sparse matrix, if it is one."""
        return None

    @property
    def unscaled(self) -> "Expansion":
        """The observation model's own expansion, which this one may have been derived from."""
        return self


class _Attenuated(Expansion):
    """The expansion of loss(κ·x)/κ, from that of the loss at κ·x."""

    def __init__(self, inner: Expansion, kappa: float) -> None:
        self._inner, self._kappa = inner, kappa
        self.loss, self.gradient, self.diagonal = inner.loss / kappa, inner.gradient, kappa * inner.diagonal

    def hessian_times(self, vector: Floats) -> Floats:
        return self._kappa * self._inner.hessian_times(vector)

    def hessian(self) -> Floats:
        return self._kappa * self._inner.hessian()

    def cluster_gradients(self) -> ClusterGradients:
        return self._inner.cluster_gradients()

    def dispersion(self, fitted: float | None = None) -> float | None:
        return self._inner.dispersion(fitted)

    def random_gradient(self, random: np.random.Generator, dispersion: float) -> Floats:
        return self._inner.random_gradient(random, dispersion)

    @property
    def unscaled(self) -> Expansion:
        return self._inner


class Likelihood(ABC):
    """An observation model bound to a design."""

    item_count: int
    size: int
    """The number of parameters."""
    effect_names: tuple[str, ...] = ()
    clusters: int | None
    """How many clusters the evidence falls in, or None if every game stands alone."""
    matrix_cost: int = 0
    """Roughly the operations that the Hessian takes as a matrix, beyond one pass over the evidence."""
    shares_errors = True
    """Whether a cluster can hold more than the one game or list that the model itself takes as a unit."""
    is_thin = False
    """Set once the solver has found the graph of games to be long and thin."""
    damps_itself = False
    """Whether the moment matcher heeds the marginals' share, so that its Newton steps can be taken whole."""
    games_each = float("inf")
    """The mean number of games of a parameter, where the rows are games."""
    has_collinear_columns = False
    """Whether some parameters mostly appear together, as team-mates do, or a score and its offsets."""

    @property
    def has_cheap_matrix(self) -> bool:
        """Whether the Hessian as a matrix can be afforded at every step."""
        return self.matrix_cost <= _CHEAP_MATRIX

    def moment_matcher(self) -> Callable[[Floats, Marginals | None], Expansion]:
        """Return an expansion whose Newton steps lead to the posterior mean, and not to the mode.

        Averaged over the posterior, a logistic chance is that of a smaller gap. Here every gap is taken to
        be as doubtful as the average one. The mode would put the prior's SD a tenth too low on thin lists.
        """
        kappa = 1.0

        def expand(parameters: Floats, marginals: Marginals | None) -> Expansion:
            nonlocal kappa
            if marginals is None:
                return self.at(parameters)
            variance = marginals.dispersion / marginals.diagonal[: self.item_count].mean()
            wanted = max(float(attenuation(np.array(2 * variance))), _LEAST_KAPPA)
            kappa += marginals.share**2 * (wanted - kappa)
            return _Attenuated(self.at(kappa * parameters), kappa)

        return expand

    @abstractmethod
    def at(self, parameters: Floats) -> Expansion:
        """Expand the loss around a point."""

    @abstractmethod
    def widest_gap(self, parameters: Floats) -> float:
        """Return the largest difference, effects aside, between two sides that meet."""

    @abstractmethod
    def redrawn(self, random: np.random.Generator) -> Self:
        """Return the model with a random weight on each cluster or game: one round of the bootstrap."""

    def effect_scales(self) -> Floats:
        """Return what each effect's column was divided by, to bring it near 1."""
        return np.ones(len(self.effect_names))


def summed_by(cluster: Codes, values: Floats, matrix: csr_array) -> csr_array:
    """Multiply each row of a matrix by its value, and add up the rows of each cluster."""
    cells = np.repeat(cluster, np.diff(matrix.indptr)), matrix.indices
    weighted = matrix.data * np.repeat(values, np.diff(matrix.indptr))
    return csr_array((weighted, cells), (int(cluster.max()) + 1, matrix.shape[1]))
