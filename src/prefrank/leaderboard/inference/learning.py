"""Learning the prior's SDs from the evidence, and averaging over what is not known of them.

For one prior, the posterior is approximated by a Gaussian: by expectation propagation where the likelihood
offers it, and else around the mode. The slope of the log marginal likelihood by log s is then
Σm²/s² − Σ(1 − v/s²), from the posterior means m and variances v alone, so no determinant is needed.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.leaderboard.inference.design import Marginals
from prefrank.leaderboard.inference.likelihood import Likelihood
from prefrank.leaderboard.inference.newton import Hessian, Optimum
from prefrank.leaderboard.inference.priors import Prior

Block = Literal["sd", "offset_sd"]

_HALF_CAUCHY_SCALE = {"sd": 1.0, "offset_sd": 0.5}
_LOG_SD_RANGE = np.log(0.005), np.log(12.0)
_MOST_INVERTED = 200
_MOST_INVERTED_IF_THIN, _THIN_GAMES = 600, 30
"""With few games each, errors add up along chosen pairs. The diagonal misses that, and lowers the SD."""
_MOST_SWEEPS = 200
_SWEEPS_BEFORE_DAMPING = 15
_MOST_SWEEPS_OF_THE_SD = 60
"""An SD that is still moving by then is barely determined, and is averaged over in any case."""
_LARGEST_MOVE = 4.0
_TOLERANCE = 5e-3
"""The largest move of a last sweep, in standard errors."""
_NARROWEST_AVERAGED = 0.04
_NARROWEST_PROBED, _PROBE_STEP = 0.012, 0.1
_WIDEST_STEP = 0.7
_NEGLIGIBLE_LOG_DENSITY = -4.5
_PROBES = 2


class Posterior(NamedTuple):
    """The posterior mean with its Hessian, and a thin factor F: the doubt about the prior adds F·Fᵀ."""

    optimum: Optimum
    between_priors: Floats


class Learner:
    """Follows the Gaussian approximation of one model's posterior as its prior changes."""

    def __init__(self, model: Likelihood, prior: Prior, start: Floats | None = None) -> None:
        self.model, self.prior = model, prior
        self.mean = np.zeros(model.size) if start is None else start
        self._expand = model.moment_matcher()
        self._marginals: Marginals | None = None
        most = _MOST_INVERTED_IF_THIN if model.games_each < _THIN_GAMES else _MOST_INVERTED
        self._is_dense = model.size <= most and model.has_cheap_matrix

    def settle(self, learnt: tuple[Block, ...] = (), tolerance: float = _TOLERANCE) -> Optimum:
        """Sweep until the mean is still. The ``learnt`` SDs move to their most probable values meanwhile."""
        strides = {block: _Stride() for block in learnt}
        for sweep in range(_MOST_SWEEPS):
            hessian = Hessian(self.model, self.prior, self._expand(self.mean, self._marginals))
            target = -hessian.expansion.gradient - hessian.precision * self.mean
            inverse = hessian.inverse() if self._is_dense else None
            step = hessian.solve(target, 0.02)[0] if inverse is None else inverse @ target
            is_matched = self._marginals is not None
            # Games that all but separate the items make the sweeps swing to and fro.
            share = 1 / (1 + min(sweep // _SWEEPS_BEFORE_DAMPING, 3))
            self._marginals = Marginals(hessian.diagonal, inverse, self.prior.dispersion, share)
            self._variances = self._marginal_variances(hessian, inverse)
            length = float(np.abs(step * np.sqrt(hessian.diagonal)).max())
            if 2 * np.abs(step).max() > _LARGEST_MOVE:
                step *= _LARGEST_MOVE / max(self.model.widest_gap(step), _LARGEST_MOVE)
            self.mean = self.mean + step
            moves = {block: self._local_best(block) - self._log_sd(block) for block in learnt}
            if sweep > _MOST_SWEEPS_OF_THE_SD:
                moves.clear()
            if is_matched and length < tolerance and all(abs(move) < tolerance for move in moves.values()):
                return Optimum(self.mean, hessian, True)
            for block, move in moves.items():
                self._move(block, np.clip(self._log_sd(block) + strides[block].towards(move), *_LOG_SD_RANGE))
            if not self.model.damps_itself:
                self.mean = self.mean - (1 - share) * step
        return Optimum(self.mean, hessian, False)

    def averaged(self, block: Block, best: Optimum) -> Posterior:
        """Average over a grid of one SD, walking out from its most probable value until the density fades."""
        centre, slope = self._log_sd(block), self._local_slope(block)
        points = {centre: (0.0, self.mean, self._variances[self._part(block)].mean())}
        width = (max(slope(centre - 0.1) - slope(centre + 0.1), 1e-6) / 0.2) ** -0.5
        if _NARROWEST_PROBED < width < _NARROWEST_AVERAGED:
            # That width holds the other scores still, while chosen pairs let them all stretch together.
            self._move(block, centre + _PROBE_STEP)
            self.settle(tolerance=2 * _TOLERANCE)
            fall = slope(centre) - self._local_slope(block)(centre + _PROBE_STEP)
            width = min((max(fall, 1e-6) / _PROBE_STEP) ** -0.5, 4 * width)
        if width < _NARROWEST_AVERAGED:
            return Posterior(best, np.zeros((self.model.size, 0)))
        for stride in (-min(1.2 * width, _WIDEST_STEP), min(1.2 * width, _WIDEST_STEP)):
            at, density, last_slope, self.mean = centre, 0.0, slope(centre), best.parameters
            while (
                density > _NEGLIGIBLE_LOG_DENSITY
                and _LOG_SD_RANGE[0] < (at := at + stride) < _LOG_SD_RANGE[1]
            ):
                self._move(block, at)
                self.settle(tolerance=6 * _TOLERANCE)
                next_slope = self._local_slope(block)(at)
                density, last_slope = density + stride * (last_slope + next_slope) / 2, next_slope
                points[at] = density, self.mean, self._variances[self._part(block)].mean()
        grid = sorted(points)
        densities, means, variances = (
            np.array(column) for column in zip(*map(points.get, grid), strict=True)
        )
        weight = np.exp(densities - densities.max())
        weight /= weight.sum()
        mean = weight @ means
        # One covariance stands for the average of the grid's: that of the SD whose variances are typical.
        self.mean = mean
        self._move(block, float(np.interp(np.log(weight @ variances), np.log(variances), grid)))
        typical = self.settle()
        return Posterior(Optimum(mean, typical.hessian, best.converged), (means - mean).T * np.sqrt(weight))

    def effective_parameters(self) -> float:
        """Return how many of the parameters the evidence determines, the rest being held by the prior."""
        latent = self.prior.latent
        held = self._variances[:latent] @ self.prior.precision(latent) / self.prior.dispersion
        return float(self.model.size - held)

    def _marginal_variances(self, hessian: Hessian, inverse: Floats | None) -> Floats:
        """Return the posterior variances, with the level of each group left to the prior."""
        prior, count = self.prior, len(self.prior.group)
        if inverse is not None:
            variances = inverse.diagonal().copy()
            if prior.pinned and prior.sd < np.inf:
                variances[:count] += 1 / (hessian.precision[:count] * prior.sizes[prior.group])
            return prior.dispersion * variances
        determined = hessian.expansion.diagonal / hessian.diagonal
        if self.model.has_collinear_columns:
            # Team-mates, or a score and its offsets, share their information, which the diagonal cannot show.
            probes = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, self.model.size))
            root = np.sqrt(hessian.diagonal)
            found = sum(
                probe * root * hessian.solve(hessian.expansion.hessian_times(probe / root), 0.01)[0]
                for probe in probes
            )
            for part in map(self._part, ("sd", "offset_sd")):
                if determined[part].any():
                    determined[part] *= np.clip(found[part].sum() / _PROBES / determined[part].sum(), 0.05, 1)  # type: ignore[index]
        held = hessian.precision > 0
        variances = np.where(
            held, (1 - determined) / np.where(held, hessian.precision, 1), 1 / hessian.diagonal
        )
        return prior.dispersion * variances

    def _local_slope(self, block: Block) -> "_Slope":
        part = self._part(block)
        return _Slope(
            self.mean[part], self._variances[part], getattr(self.prior, block), _HALF_CAUCHY_SCALE[block]
        )

    def _local_best(self, block: Block) -> float:
        return self._local_slope(block).root(self._log_sd(block))

    def _part(self, block: str) -> slice:
        return (
            slice(len(self.prior.group)) if block == "sd" else slice(len(self.prior.group), self.prior.latent)
        )

    def _log_sd(self, block: Block) -> float:
        return float(np.log(getattr(self.prior, block)))

    def _move(self, block: Block, log_sd: float) -> None:
        self.prior = replace(self.prior, **{block: float(np.exp(log_sd))})  # type: ignore[arg-type]


class _Stride:
    """Lengthens the steps of an SD that creeps one way, as on chosen pairs, and cuts them at a turn."""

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


class _Slope:
    """The slope of the log posterior of log s, if each parameter were measured apart from the others.

    It is exact at the current SD, and a good guide to where the next sweep should go.
    """

    def __init__(self, means: Floats, variances: Floats, sd: float, scale: float) -> None:
        self._information = np.maximum(1 / np.maximum(variances, 1e-200) - sd**-2, 0)
        self._squares, self._scale = (means * (self._information + sd**-2)) ** 2, scale

    def __call__(self, log_sd: float) -> float:
        precision = float(np.exp(-2 * log_sd))
        total = self._information + precision
        evidence = ((precision * self._squares / total - self._information) / total).sum()
        return float(evidence + 1 - 2 / (1 + self._scale**2 * precision))

    def root(self, near: float) -> float:
        """Return where the slope is zero, within one unit of ``near``, by false position."""
        here = self(near)
        far = float(np.clip(near + np.sign(here), *_LOG_SD_RANGE))
        there = self(far)
        if here * there >= 0:
            return far
        for _ in range(6):
            middle = near - here * (far - near) / (there - here)
            value = self(middle)
            far, there = (near, here) if value * here < 0 else (far, there / 2)
            near, here = middle, value
            if abs(value) < 1e-6:
                break
        return near
