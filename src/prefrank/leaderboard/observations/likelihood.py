"""What the static engine needs from an observation: its rows, and their loss with two derivatives.

Losses are negative log-likelihoods.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import columns
from prefrank.evidence import Evidence, Ids
from prefrank.leaderboard.observations.clusters import Clusters
from prefrank.leaderboard.observations.graph import Graph
from prefrank.leaderboard.observations.outcomes import attenuation
from prefrank.leaderboard.terms.design import Design, Marginals
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.leaderboard.terms.terms import Terms

_MAX_HALVINGS = 40
"""Weights stop halving here, so that the oldest games stay in the graph that was checked before the fit."""
_MAX_CHEAP_COST = 2_000_000
_MIN_KAPPA = 0.75
"""Beyond this the posterior is too far from a Gaussian for one factor to describe it."""


class Expansion(ABC):
    """The loss at one point, with its gradient, its Hessian and that Hessian's diagonal."""

    design: Design
    loss: float
    gradient: Floats
    diagonal: Floats

    @abstractmethod
    def hessian_times(self, vector: Floats) -> Floats:
        """Multiply a vector by the Hessian."""

    @abstractmethod
    def hessian(self) -> Floats:
        """Return the Hessian as a dense matrix."""

    @property
    @abstractmethod
    def row_derivatives(self) -> tuple[Floats, Floats]:
        """The first and second derivatives of the loss by each row's predictor."""

    def dispersion(self, fitted: float | None = None) -> float | None:
        """Return the variance of the gradient relative to the Hessian, or None if only clusters can tell.

        ``fitted`` is the effective number of parameters, if a prior makes it less than their number.
        """
        return None

    def row_gradients(self) -> csr_array:
        """Return each row's share of the gradient."""
        return csr_array(self.design.sparse() * self.row_derivatives[0][:, None])

    def random_gradient(self, random: np.random.Generator) -> Floats | None:
        """Draw a gradient whose covariance is the Hessian, if the rows are independent enough for that."""
        return None

    def sparse_hessian(self) -> csr_array | None:
        """Return the Hessian as a sparse matrix, if it is one."""
        return None


class _Attenuated(Expansion):
    """The expansion of loss(κ·x)/κ, from that of the loss at κ·x."""

    def __init__(self, inner: Expansion, kappa: float) -> None:
        self._inner, self._kappa, self.design = inner, kappa, inner.design
        self.loss, self.gradient, self.diagonal = inner.loss / kappa, inner.gradient, kappa * inner.diagonal

    def hessian_times(self, vector: Floats) -> Floats:
        return self._kappa * self._inner.hessian_times(vector)

    def hessian(self) -> Floats:
        return self._kappa * self._inner.hessian()

    @property
    def row_derivatives(self) -> tuple[Floats, Floats]:
        first, second = self._inner.row_derivatives
        return first, self._kappa * second

    def dispersion(self, fitted: float | None = None) -> float | None:
        return self._inner.dispersion(fitted)


MomentMatcher = Callable[[Floats, Marginals | None], Expansion]


class Likelihood(ABC):
    """An observation's loss as a function of the parameters of some terms."""

    terms: Terms
    size: int
    """The number of parameters: those of the terms, and last any of the observation's own."""
    matrix_cost: int = 0
    """Roughly the operations that the Hessian takes as a matrix, beyond one pass over the evidence."""
    is_chain_like = False
    """Set once the solver has found the graph of games to be long and thin."""
    damps_itself = False
    """Whether the moment matcher heeds the marginals' share, so that its Newton steps can be taken whole."""
    games_each = float("inf")
    """The mean number of games of a parameter, where the rows are games."""

    @property
    def has_cheap_matrix(self) -> bool:
        """Whether the Hessian as a matrix can be afforded at every step."""
        return self.matrix_cost <= _MAX_CHEAP_COST

    def moment_matcher(self) -> MomentMatcher:
        """Return an expansion whose Newton steps lead to the posterior mean, and not to the mode.

        Averaged over the posterior, a logistic chance is that of a smaller gap. Here every gap is taken to
        be as uncertain as the average one. The mode would put the prior's SD a tenth too low on thin lists.
        """
        kappa, count = 1.0, len(self.terms.items)

        def expand(parameters: Floats, marginals: Marginals | None) -> Expansion:
            nonlocal kappa
            if marginals is None or not count:
                return self.at(parameters)
            variance = marginals.dispersion / marginals.diagonal[:count].mean()
            wanted = max(float(attenuation(2 * variance)), _MIN_KAPPA)
            kappa += marginals.share**2 * (wanted - kappa)
            return _Attenuated(self.at(kappa * parameters), kappa)

        return expand

    def first_guess(self) -> Floats:
        """Return where to begin a fit."""
        return np.zeros(self.size)

    @abstractmethod
    def at(self, parameters: Floats) -> Expansion:
        """Expand the loss around a point."""

    @abstractmethod
    def widest_gap(self, parameters: Floats) -> float:
        """Return the largest difference between the predictors of two sides that meet."""

    @abstractmethod
    def reweighted(self, factors: Floats) -> Self:
        """Return the likelihood with each game's or list's weight multiplied by a factor."""


class Verdicts(NamedTuple):
    """What judges preferred, as pairs. A pair is one row that is a game, or two rows of a list."""

    first: Offsets | slice
    second: Offsets | None
    outcome: Floats
    weight: Floats


class Panel(NamedTuple):
    """The judges, who made each row, and how much each judge judged.

    ``called`` is what a warning calls them, or None where it is no fault to differ, as in races and ballots.
    """

    names: Ids
    judge_of_row: Codes
    amounts: Floats
    called: str | None
    copies: Floats | float = 1.0
    """How many people stand behind each row."""
    harshness: Floats | None = None


class Observations(ABC):
    """Evidence under one model of how results come about. ``graph`` is over those who get scores."""

    evidence: Evidence
    rows: TermRows
    graph: Graph
    clusters: Clusters
    effects: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    counts: Floats
    """How many games or lists each row stands for."""
    panel: Panel | None = None
    needs_sandwich: bool
    """Whether the model's own errors would be wrong, because rows share theirs."""

    @abstractmethod
    def likelihood(self, effects: tuple[str, ...], slopes: Floats | None = None) -> Likelihood:
        """Return the likelihood with these effects, and with a slope for each judge."""

    @abstractmethod
    def verdicts(self) -> Verdicts:
        """Return the pairs by which the judges are set against each other."""


def fading(time: Floats | None, half_life: float) -> Floats:
    """Return each row's weight: 1 for the newest, and half as much for every ``half_life`` days before."""
    if time is None:
        raise PrefrankError(
            "half_life needs the time of each row, and the evidence has none. Name the column with "
            f"{columns(time='NAME')}, or leave half_life out."
        )
    return np.asarray(np.exp2(-np.minimum(time.max() - time, _MAX_HALVINGS * half_life) / half_life))
