"""Learning the prior's SDs from the evidence, and averaging over what is not known of them.

For one prior, the posterior is approximated by a Gaussian: by expectation propagation where the likelihood
offers it, and else around the mode. The slope of the log marginal likelihood by log s is then
Σm²/s² − Σ(1 − v/s²), from the posterior means m and variances v alone, so no determinant is needed.
"""

from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.engines.static.newton import Hessian, Optimum
from prefrank.leaderboard.observations.likelihood import Likelihood
from prefrank.leaderboard.terms.design import Marginals
from prefrank.leaderboard.terms.priors import Prior, PriorBlock

_HALF_CAUCHY_SCALES: dict[PriorBlock, float] = {"scores": 1.0, "offsets": 0.5, "weights": 0.5}
"""Real boards' scores have SDs from 0.3 to 3, and a category or one feature explains only part of that."""
_LOG_SD_RANGE = np.log(0.005), np.log(12.0)
_MAX_INVERTED = 200
"""Every sweep inverts the Hessian up to this size. Larger boards use its diagonal, and probes if thin."""
_THIN_GAMES = 30
"""With fewer games each, errors add up along the graph. The diagonal misses that, and lowers the SD."""
_MAX_SWEEPS = 200
"""A generous cap. A fit that reaches it is reported as not converged."""
_SWEEPS_BEFORE_DAMPING = 15
_MAX_SD_SWEEPS = 60
"""An SD that is still moving by then is barely determined, and is averaged over in any case."""
_MAX_MOVE = 4.0
"""The most that one sweep may change a gap, in log-odds. That takes an even game to 98%."""
_TOLERANCE = 5e-3
"""The largest move of a last sweep, in standard errors."""
_MIN_AVERAGED_WIDTH = 0.04
"""If the posterior of log s is narrower, averaging moves no interval by as much as 1% of its width."""
_MIN_PROBED_WIDTH, _PROBE_STEP = 0.012, 0.1
"""The width can be underestimated, so one down to about a third of that is measured by a trial step."""
_SLIGHT_SHRINKAGE, _NARROW_WIDTH = 0.02, 0.2
"""If the prior shrinks the scores by under 2% and its SD is known to 20%, averaging is skipped."""
_MAX_GRID_STEP = 0.7
"""About log 2, so that the SDs on the grid are at most a factor of two apart."""
_NEGLIGIBLE_LOG_DENSITY = -4.5
"""That of a Gaussian three SDs from its peak."""
_PROBES = 2
"""Each costs a solve. Few are needed, because only a sum over many parameters is estimated."""


class _LogSd(NamedTuple):
    """The log posterior of a log SD at its present value.

    The ``slope`` is exact. The ``curvature`` takes each parameter as measured apart from the others.
    """

    slope: float
    curvature: float
    mean_variance: float
    shrinkage: float

    @property
    def move(self) -> float:
        """A Newton step, of at most one unit."""
        return self.slope / max(self.curvature, abs(self.slope), 1e-9)


class Learner:
    """Follows the Gaussian approximation of one model's posterior as its prior changes.

    ``is_collinear`` says that some parameters mostly appear together, as team-mates do, or a score and its
    offsets.
    """

    def __init__(self, model: Likelihood, prior: Prior, start: Floats, *, is_collinear: bool) -> None:
        self.model, self.prior, self.mean = model, prior, start
        self._expand = model.moment_matcher()
        self._marginals: Marginals | None = None
        self._is_collinear = is_collinear or model.games_each < _THIN_GAMES
        self._is_dense = model.terms.first_effect <= _MAX_INVERTED and model.has_cheap_matrix

    def settle(self, learnt: tuple[PriorBlock, ...] = (), tolerance: float = _TOLERANCE) -> Optimum:
        """Sweep until the mean converges. The ``learnt`` SDs move to their most probable values meanwhile."""
        strides = {block: _StepSize() for block in learnt}
        for sweep in range(_MAX_SWEEPS):
            self.prior = self.prior.following(self.mean)
            hessian = Hessian(self.model, self.prior, self._expand(self.mean, self._marginals))
            target = -hessian.expansion.gradient - self.prior.times(self.mean)
            inverse = hessian.inverse() if self._is_dense else None
            step = hessian.solve(target, 0.02)[0] if inverse is None else inverse @ target
            is_matched = self._marginals is not None
            # Games that all but separate the items make the sweeps swing to and fro.
            share = 1 / (1 + min(sweep // _SWEEPS_BEFORE_DAMPING, 3))
            self._marginals = Marginals(hessian.diagonal, inverse, self.prior.dispersion, share)
            self._variances = (
                self.prior.variances_if_apart(self._determined(hessian))
                if inverse is None
                else self.prior.variances_given(inverse)
            )
            length = float(np.abs(step * np.sqrt(np.minimum(hessian.diagonal, 1e12))).max())
            if 2 * np.abs(step).max() > _MAX_MOVE:
                step *= _MAX_MOVE / max(self.model.widest_gap(step), _MAX_MOVE)
            self.mean = self.mean + step
            moves = {block: self._move_of(block) for block in learnt if sweep <= _MAX_SD_SWEEPS}
            if is_matched and length < tolerance and all(abs(move) < tolerance for move in moves.values()):
                return Optimum(self.mean, hessian, True)
            for block, move in moves.items():
                log_sd = self._log_sd(block) + strides[block].towards(move)
                self._move_to(block, np.clip(log_sd, *_LOG_SD_RANGE))
            if not self.model.damps_itself:
                self.mean = self.mean - (1 - share) * step
        return Optimum(self.mean, hessian, False)

    def averaged(self, block: PriorBlock, best: Optimum) -> Optimum:
        """Average over a grid of one SD, walking out from its most probable value until the density fades."""
        centre, top = self._log_sd(block), self._at(block)
        points = {centre: (0.0, self.mean, top.mean_variance)}
        width = max(top.curvature, 1e-5) ** -0.5
        if top.shrinkage < _SLIGHT_SHRINKAGE and width < _NARROW_WIDTH:
            return best
        if _MIN_PROBED_WIDTH < width < _MIN_AVERAGED_WIDTH:
            # That width holds the other scores still, but with adaptive pairs they can all stretch together.
            self._move_to(block, centre + _PROBE_STEP)
            self.settle(tolerance=2 * _TOLERANCE)
            width = min((max(top.slope - self._at(block).slope, 1e-6) / _PROBE_STEP) ** -0.5, 4 * width)
        if width < _MIN_AVERAGED_WIDTH:
            return best
        for stride in (-min(1.2 * width, _MAX_GRID_STEP), min(1.2 * width, _MAX_GRID_STEP)):
            at, density, slope, self.mean = centre + stride, 0.0, top.slope, best.parameters
            while density > _NEGLIGIBLE_LOG_DENSITY and _LOG_SD_RANGE[0] < at < _LOG_SD_RANGE[1]:
                self._move_to(block, at)
                self.settle(tolerance=6 * _TOLERANCE)
                here = self._at(block)
                density, slope = density + stride * (slope + here.slope) / 2, here.slope
                points[at] = density, self.mean, here.mean_variance
                at += stride
        grid = sorted(points)
        densities, means, variances = map(np.array, zip(*map(points.get, grid), strict=True))
        weight = np.exp(densities - densities.max())
        weight /= weight.sum()
        mean = weight @ means
        # One covariance stands for the average of the grid's: that of the SD whose variances are typical.
        self.mean = mean
        self._move_to(block, float(np.interp(np.log(weight @ variances), np.log(variances), grid)))
        typical = self.settle()
        return Optimum(mean, typical.hessian, best.converged, (means - mean).T * np.sqrt(weight))

    def effective_parameters(self) -> float:
        """Return how many of the parameters the evidence determines, the rest being held by the prior."""
        return float(self.model.size - self._variances[0] @ self.prior.precision / self.prior.dispersion)

    def _determined(self, hessian: Hessian) -> Floats:
        """Return the share of each parameter's precision that comes from the evidence, without an inverse."""
        determined = hessian.expansion.diagonal / hessian.diagonal
        if self._is_collinear:
            # Such parameters share their information, which the diagonal cannot show.
            probes = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, self.model.size))
            root = np.sqrt(hessian.diagonal)
            found = sum(
                probe * root * hessian.solve(hessian.expansion.hessian_times(probe / root), 0.01)[0]
                for probe in probes
            )
            for part in map(self._part, ("scores", "offsets")):
                if determined[part].any():
                    determined[part] *= np.clip(found[part].sum() / _PROBES / determined[part].sum(), 0.05, 1)  # type: ignore[index]
        return determined

    def _at(self, block: PriorBlock) -> _LogSd:
        prior, variance = self.prior, self.prior.sds[block] ** 2
        if block == "weights":
            assert prior.regressors is not None
            part = slice(prior.regressors.feature_count)
            means, variances, total = prior.weights(self.mean)[part], self._variances[1][part], variance
        else:
            part = self._part(block)
            means, variances = prior.residuals(self.mean)[part], self._variances[0][part]
            total = variance + (prior.extra_variance if block == "scores" else 0.0)  # type: ignore[assignment]
        # With the share r of its variance from this SD, a parameter adds r·(z² − determined) to the slope.
        share, squares, determined = variance / total, means**2 / total, np.maximum(1 - variances / total, 0)
        slopes = share * (squares - determined)
        curvatures = 2 * share**2 * determined * (2 * squares - determined) - 2 * slopes
        tail = variance / (variance + _HALF_CAUCHY_SCALES[block] ** 2)
        return _LogSd(
            float(slopes.sum() + 1 - 2 * tail),
            float(curvatures.sum() + 4 * tail * (1 - tail)),
            float(variances.mean()),
            float(1 - determined.mean()),
        )

    def _move_of(self, block: PriorBlock) -> float:
        here = self._log_sd(block)
        return float(np.clip(here + self._at(block).move, *_LOG_SD_RANGE) - here)

    def _part(self, block: str) -> slice:
        count = len(self.prior.group)
        return slice(count) if block == "scores" else slice(count, self.prior.first_effect)

    def _log_sd(self, block: PriorBlock) -> float:
        return float(np.log(self.prior.sds[block]))

    def _move_to(self, block: PriorBlock, log_sd: float) -> None:
        self.prior = self.prior.with_sd(block, float(np.exp(log_sd)))


class _StepSize:
    """Grows while an SD keeps moving one way, as with adaptive pairs, and shrinks when it turns back."""

    def __init__(self) -> None:
        self._gain, self._last = 1.0, 0.0

    def towards(self, move: float) -> float:
        """Return the step to take when the local slope asks for ``move``."""
        if move * self._last < 0:
            self._gain = min(1.0, self._gain * (0.6 if abs(move) > abs(self._last) / 2 else 1))
        elif abs(move) > abs(self._last) / 2 > 0:
            self._gain *= 1.5
        self._last = move
        return float(np.clip(self._gain * move, -1, 1))
