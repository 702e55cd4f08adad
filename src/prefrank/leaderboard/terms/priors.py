"""The Gaussian prior: scores around the mean of their group or of their features, and offsets around zero."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from prefrank.core.arrays import Codes, Floats

PriorBlock = Literal["scores", "offsets", "weights"]
"""The sets of parameters that each have one standard deviation, which can be learnt."""

_PROXY_SD = 1.0
"""The prior SD of a standardised proxy's weight. A perfect proxy's is the scores' own SD, near 1."""


@dataclass(frozen=True, eq=False)
class Regressors:
    """A standardised column for each feature of the items, and last for any proxy.

    ``proxy_variance`` is the error of each item's entry in the proxy's column.
    """

    names: tuple[str, ...]
    columns: Floats
    scales: Floats
    proxy_variance: Floats | None = None

    @property
    def feature_count(self) -> int:
        """How many of the columns are not the proxy."""
        return len(self.names) - (self.proxy_variance is not None)


@dataclass(frozen=True, eq=False)
class Prior:
    """``sds`` has the SD of each block. That of the scores may be infinite, and the effects' prior is flat.

    No game says where a ``group`` of items stands, so its scores are ``pinned`` at mean zero. The prior's own
    optimum has that mean too, so holding it there changes nothing, and it lets the same solver run with no
    prior at all. Only between uneven teams does that level matter. An item without games is its own group.

    With ``regressors`` F, the scores are x = Fw + u, and only u has the scores' SD. The weights w are
    integrated out, so the likelihood and its design never see them.
    """

    group: Codes
    offsets: int
    size: int
    sds: dict[PriorBlock, float]
    pinned: bool = True
    regressors: Regressors | None = None
    proxy_weight: float = 0.0
    """The estimate by which the proxy's own error is carried into each item's variance."""
    dispersion: float = 1.0
    """How much noisier the evidence is than its loss says. The prior weighs that much more against it."""

    @cached_property
    def sizes(self) -> Floats:
        """How many items each group has."""
        return np.bincount(self.group).astype(np.float64)

    @property
    def first_effect(self) -> int:
        """How many parameters are scores or offsets."""
        return len(self.group) + self.offsets

    @cached_property
    def extra_variance(self) -> Floats | float:
        """What the proxy's error adds to the variance of each item around its prediction."""
        noise = None if self.regressors is None else self.regressors.proxy_variance
        return 0.0 if noise is None else self.proxy_weight**2 * noise

    @cached_property
    def precision(self) -> Floats:
        """The precision of each parameter around its mean, in the units of the loss."""
        precision = np.zeros(self.size)
        precision[: len(self.group)] = self.dispersion / (self.sds["scores"] ** 2 + self.extra_variance)
        precision[len(self.group) : self.first_effect] = self.dispersion / self.sds["offsets"] ** 2
        return precision

    def with_sd(self, block: PriorBlock, sd: float) -> Self:
        """Return the prior with another SD for one block."""
        return replace(self, sds=self.sds | {block: sd})

    def following(self, mean: Floats) -> Self:
        """Return the prior with the proxy's weight as these scores show it."""
        if self.regressors is None or self.regressors.proxy_variance is None:
            return self
        return replace(self, proxy_weight=float(self.weights(mean)[-1]))

    def centred(self, vector: Floats) -> Floats:
        """Return parameters whose scores have mean zero within each group."""
        centred = vector.copy()
        scores = centred[: len(self.group)]
        if self.pinned and len(self.sizes) == 1:
            scores -= scores.mean()
        elif self.pinned:
            scores -= (np.bincount(self.group, scores) / self.sizes)[self.group]
        return centred

    def residuals(self, vector: Floats) -> Floats:
        """Return parameters whose scores are measured from what the prior expects of them."""
        if self.regressors is None:
            return self.centred(vector)
        residuals, count = vector.copy(), len(self.group)
        residuals[:count] -= self._columns @ (self._regression @ vector[:count])
        return residuals

    def times(self, vector: Floats) -> Floats:
        """Multiply by the prior's precision matrix."""
        return self.precision * self.residuals(vector)

    def matrix(self) -> Floats:
        """Return the prior's precision matrix."""
        matrix, count = np.diag(self.precision), len(self.group)
        if self.regressors is not None:
            matrix[:count, :count] -= (self.precision[:count, None] * self._columns) @ self._regression
        elif self.pinned:
            share = self.precision[:count] / self.sizes[self.group]
            matrix[:count, :count] -= (self.group[:, None] == self.group) * share
        return matrix

    def weights(self, mean: Floats) -> Floats:
        """Return the regressors' weights, given the parameters."""
        return self.weight_map @ mean[: len(self.group)]

    @property
    def weight_map(self) -> Floats:
        """The matrix that takes the scores to the mean of the weights."""
        return self._regression[self.pinned :]

    @property
    def weight_variances(self) -> Floats:
        """The variances that the weights would have if the scores were known."""
        return self.dispersion * self._weight_covariance.diagonal()[self.pinned :]

    def variances_given(self, inverse: Floats) -> tuple[Floats, Floats]:
        """Return the posterior variances of the residuals and of the weights, from the Hessian's inverse."""
        variances, count = inverse.diagonal().copy(), len(self.group)
        if self.regressors is None:
            if self.pinned and self.sds["scores"] < np.inf:
                # The inverse holds each group's level at zero, but it is as unsure as the prior leaves it.
                variances[:count] += 1 / (self.precision[:count] * self.sizes[self.group])
            return self.dispersion * variances, np.zeros(0)
        shared = self._regression @ inverse[:count, :count]
        of_weights = shared @ self._regression.T + self._weight_covariance
        variances[:count] += (self._columns * (self._columns @ of_weights - 2 * shared.T)).sum(axis=1)
        return self.dispersion * variances, self.dispersion * of_weights.diagonal()[self.pinned :]

    def variances_if_apart(self, determined: Floats) -> tuple[Floats, Floats]:
        """Do the same for parameters measured apart, each with this share of its precision from evidence."""
        variances = (1 - determined) / np.where(self.precision > 0, self.precision, np.inf)
        if self.regressors is None:
            return self.dispersion * variances, np.zeros(0)
        count, columns = len(self.group), self._columns
        of_weights = self._covariance_with((self.precision * determined)[:count])
        variances[:count] += determined[:count] ** 2 * (columns @ of_weights * columns).sum(axis=1)
        return self.dispersion * variances, self.dispersion * of_weights.diagonal()[self.pinned :]

    @cached_property
    def _columns(self) -> Floats:
        """The regressors, after a column of ones that stands for the pinned level."""
        assert self.regressors is not None
        return np.hstack((np.ones((len(self.group), int(self.pinned))), self.regressors.columns))

    @cached_property
    def _weight_covariance(self) -> Floats:
        return self._covariance_with(self.precision[: len(self.group)])

    @cached_property
    def _regression(self) -> Floats:
        return self._weight_covariance @ (self._columns.T * self.precision[: len(self.group)])

    def _covariance_with(self, precision: Floats) -> Floats:
        assert self.regressors is not None
        features = self.regressors.feature_count
        sds = [np.inf] * self.pinned + [self.sds["weights"]] * features
        sds += [_PROXY_SD] * (len(self.regressors.names) - features)
        gram = self._columns.T @ (self._columns * precision[:, None])
        return np.asarray(np.linalg.inv(gram + np.diag(self.dispersion / np.square(sds))), np.float64)
