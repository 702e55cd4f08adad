"""The prior of one side's biases and factors, which is learnt from that side's features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prefrank.core.arrays import Floats

# Each feature's ridge is learnt. It starts low, and a weak prior keeps it finite, near the centre.
_FIRST_RIDGE = 10.0
_RIDGE_PRIOR = 0.5
_RIDGE_CENTRE = 300.0


@dataclass(frozen=True)
class DrawMoments:
    """All that the prior needs of a draw X with features F: FᵀX, XᵀX and the sum of X's rows."""

    with_features: Floats
    squares: Floats
    sums: Floats

    @classmethod
    def of(cls, features: Floats, draw: Floats) -> Self:
        """Summarise some rows."""
        return cls(features.T @ draw, draw.T @ draw, np.ones(len(draw)) @ draw)

    def __add__(self, other: "DrawMoments") -> "DrawMoments":
        return DrawMoments(
            self.with_features + other.with_features, self.squares + other.squares, self.sums + other.sums
        )

    def rotated(self, rotation: Floats) -> "DrawMoments":
        """Return the moments of X·rotation."""
        return DrawMoments(
            self.with_features @ rotation, rotation.T @ self.squares @ rotation, self.sums @ rotation
        )


@dataclass(frozen=True)
class FactorPrior:
    """A row's prior mean is its features times ``drawn_weights``, whose own mean is ``weights``."""

    weights: Floats
    drawn_weights: Floats
    precision: Floats


class PriorSampler:
    """Regresses one side's draws on its features, and learns how far to trust each feature."""

    def __init__(self, feature_gram: Floats, count: int, scatter: float) -> None:
        self._gram, self._count, self._scatter = feature_gram, count, scatter
        self._ridge = np.full(len(feature_gram), _FIRST_RIDGE)

    def draw(self, moments: DrawMoments, rng: np.random.Generator) -> FactorPrior:
        """The precision is its Wishart posterior's mean: with few rows, a draw of it is nearly singular."""
        size = len(moments.squares)
        inverse = np.linalg.inv(self._gram + np.diag(self._ridge))
        weights = inverse @ moments.with_features
        residual = moments.squares - moments.with_features.T @ weights
        covariance = (residual + self._scatter * np.eye(size)) / (self._count + size)
        precision = np.asarray(np.linalg.inv(covariance), dtype=np.float64)
        deviation = (
            np.linalg.cholesky(inverse)
            @ rng.standard_normal(weights.shape)
            @ np.linalg.cholesky(covariance).T
        )

        # MacKay's update. Features that do not predict the factors get weights near zero.
        determined = size * np.maximum(1 - self._ridge * np.diag(inverse), 0)
        strength = np.einsum("fk,fk->f", weights @ precision, weights)
        self._ridge = (determined + _RIDGE_PRIOR) / (strength + _RIDGE_PRIOR / _RIDGE_CENTRE)
        return FactorPrior(weights, weights + deviation, precision)
