"""Variational Bayes for the mixed logit: a Gaussian for each respondent, and the population's in between.

The work is done in coordinates where one prior variance suits every weight, and ``basis_of`` leads back.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from prefrank.core.arrays import Floats
from prefrank.core.messages import some_of, warn
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Choices
from prefrank.numerics.threads import map_blocks, run_blocks
from prefrank.personal.methods.mixed_logit.picks import PickBlock

# Weak priors, in log-odds: a mean weight has an sd of 5, which keeps that of a level that nobody picks
# finite, and the respondents' common variance is exponential with a mean of 4.
_VARIANCE_OF_THE_MEAN = 25.0
_EXPECTED_VARIANCE = 4.0
# On the public surveys, a tenth of this tolerance moves the held-out log loss by about 0.001 at most.
_TOLERANCE = 1e-3
_MAX_ROUNDS = 300
_ROUNDS_MIXED = 6
# A whole Newton step can swing to and fro where a respondent's picks are nearly certain.
_DAMPING = 0.8
_MAX_STEP = 2.0
# A mix of attributes that varies less than this, against 1 for one attribute, is not stretched any further.
_MIN_EIGENVALUE = 0.01


@dataclass(frozen=True, eq=False)
class Population(Stored, tag="mixed-logit/population"):
    """Weights are N(``mean``, ``root`` rootᵀ), and the mean itself has the covariance ``error``."""

    mean: Floats
    root: Floats
    error: Floats

    def __post_init__(self) -> None:
        seal(self.mean, "mean", np.float64, (None,))
        for name in ("root", "error"):
            seal(getattr(self, name), name, np.float64, (len(self.mean),) * 2)
        require((np.diag(self.root) > 0).all(), "a variance is not positive")

    @cached_property
    def precision(self) -> Floats:
        """The inverse of the weights' covariance."""
        return _precision(self.root)


class Respondents(NamedTuple):
    """The posterior of respondent u is N(``means[u]``, ``roots[u]`` roots[u]ᵀ)."""

    means: Floats
    roots: Floats


def basis_of(choices: Choices) -> Floats:
    """Return the matrix from our coordinates to the centred scores of any items, and the effects.

    It makes the attributes uncorrelated within tasks, so that neither their units nor the choice of a
    baseline level changes the fit. Each gets an sd of ½, as a balanced yes or no has.
    """
    items = 0 if choices.item is None else len(choices.items)
    centring = np.eye(items) - 1 / max(items, 1)
    if not choices.covariates.shape[1]:
        return centring
    x = choices.covariates - choices.covariates[choices.starts[:-1]][choices.task]
    x = x - (np.add.reduceat(x, choices.starts[:-1]) / np.diff(choices.starts)[:, None])[choices.task]
    gram = x.T @ x / max(len(x) - len(choices), 1)
    spread = np.sqrt(np.diag(gram))
    spread[spread == 0] = 1
    values, vectors = np.linalg.eigh(gram / np.outer(spread, spread))
    if (tangled := np.flatnonzero(np.abs(vectors[:, values < 1e-9]).max(axis=1, initial=0) > 1e-4)).size:
        names = some_of([choices.covariate_names[at] for at in tangled], len(tangled))
        warn(
            f"The choices cannot tell the weights of {names}: within a task, each is constant or follows "
            "from the others. They rest on the prior, so leave one out."
        )
    stretch = np.where(values < 1e-9, 1, np.maximum(values, _MIN_EIGENVALUE) ** -0.5)
    return np.asarray(block_diag(centring, vectors * stretch @ vectors.T / (2 * spread[:, None])))


def fit_population(
    blocks: list[PickBlock], weight: Floats, draws: Floats, prior_count: float
) -> tuple[Population, Respondents]:
    """Fit everybody. ``weight`` has a mean of 1, and says how much each respondent counts in the population.

    The covariance is drawn towards one variance for all weights, which is learnt too, as if by
    ``prior_count`` more respondents.
    """
    count, identity = len(weight), np.eye(len(draws))
    latest: list[Population] = []

    def one_round(state: list[Floats]) -> list[Floats]:
        precision, old = _precision(state[0]), Respondents(*state[1:])
        own, roots = np.empty_like(old.means), np.empty_like(old.roots)

        def step(block: PickBlock) -> Floats:
            at = block.users
            own[at], roots[at] = _newton(block, old.means[at], old.roots[at], precision, draws)
            return np.tensordot(weight[at], roots[at] @ roots[at].swapaxes(1, 2), 1)

        variances = sum(map_blocks(step, blocks), 0 * identity)
        # The mean is solved for with everybody's weights integrated out, which saves most of EM's rounds.
        told = identity - variances @ precision / count
        error = np.linalg.inv(count * precision @ told + identity / _VARIANCE_OF_THE_MEAN)
        mean = error @ precision @ (weight @ own)
        means = _towards(old.means, own + _pull(roots, precision @ mean))
        scatter = (means - mean).T * weight @ (means - mean)
        unsure = variances + count * told @ error @ told.T
        root = _next_root(precision, scatter, unsure, count, prior_count)
        latest[:] = [Population(mean, root, np.asarray(error, dtype=np.float64))]
        return [root, means, roots]

    start = [identity, np.zeros((count, len(draws))), np.tile(identity / 2, (count, 1, 1))]
    _, means, roots = _fixed_point(one_round, start)
    return latest[0], Respondents(means, roots)


def _next_root(precision: Floats, scatter: Floats, unsure: Floats, count: int, prior_count: float) -> Floats:
    """Update the covariance from the scatter of the respondents' means, and the sum of their covariances.

    Its shape is EM's. Its size is MacKay's (1992), which ends in the same place in far fewer rounds.
    """
    size = len(precision)
    common = (prior_count * size + 2) / (prior_count * np.trace(precision) + 2 / _EXPECTED_VARIANCE)
    shape = scatter + unsure + prior_count * common * np.eye(size)
    learnt = max(count * size - float(np.sum(precision * unsure)), 0)
    growth = (np.sum(precision * scatter) + 2) / (learnt + 2 * common / _EXPECTED_VARIANCE)
    return np.linalg.cholesky(shape * size / np.sum(precision * shape) * np.clip(growth, 0.5, 2))


def placed(blocks: list[PickBlock], count: int, population: Population, draws: Floats) -> Respondents:
    """Fit respondents within a known population. Each stops on their own, so company changes nothing."""
    found = Respondents(np.tile(population.mean, (count, 1)), np.tile(population.root, (count, 1, 1)))

    def settle(block: PickBlock) -> None:
        means, roots = found.means[block.users], found.roots[block.users]
        rate, last = np.full((len(means), 1), _DAMPING), np.zeros_like(means)
        for _ in range(_MAX_ROUNDS):
            own, new = _newton(block, means, roots, population.precision, draws)
            move = _towards(means, own + _pull(new, population.precision @ population.mean)) - means
            rate[(move * last).sum(axis=1) < 0] *= _DAMPING
            means, roots, last = means + rate * move, roots + rate[..., None] * (new - roots), move
            rate[np.maximum(np.abs(move).max(axis=1), np.abs(new - roots).max(axis=(1, 2))) < _TOLERANCE] = 0
            if not rate.any():
                break
        found.means[block.users], found.roots[block.users] = means, roots

    run_blocks(settle, blocks)
    return found


def _newton(block: PickBlock, means: Floats, roots: Floats, precision: Floats, draws: Floats) -> Respondents:
    """Take a Newton step on each expected log-likelihood, as if the population's mean were 0."""
    slope, curvature = block.slope_and_curvature(means[..., None] + roots @ draws)
    roots = np.linalg.inv(np.linalg.cholesky(precision + curvature)).swapaxes(1, 2).copy()
    return Respondents(_pull(roots, slope + (curvature @ means[..., None])[..., 0]), roots)


def _pull(roots: Floats, force: Floats) -> Floats:
    """Multiply by each respondent's covariance."""
    return np.asarray(roots @ (roots.swapaxes(1, 2) @ force[..., None]))[..., 0]


def _towards(means: Floats, target: Floats) -> Floats:
    move = target - means
    return np.asarray(means + move / np.maximum(np.abs(move).max(axis=1, keepdims=True) / _MAX_STEP, 1))


def _precision(root: Floats) -> Floats:
    inverse = np.linalg.inv(root)
    return np.asarray(inverse.T @ inverse)


def _fixed_point(one_round: Callable[[list[Floats]], list[Floats]], state: list[Floats]) -> list[Floats]:
    """Repeat a round until the first two arrays settle, from the best mix of the last few (Anderson 1965)."""
    moves: deque[Floats] = deque(maxlen=_ROUNDS_MIXED)
    results: deque[list[Floats]] = deque(maxlen=_ROUNDS_MIXED)
    least = np.inf
    for _ in range(_MAX_ROUNDS):
        new = one_round(state)
        move = _change(state, new)
        if (length := float(np.linalg.norm(move))) < _TOLERANCE:
            return new
        if length > 2 * least:
            moves.clear()
            results.clear()
        least = min(least, length) if moves else length
        moves.append(move)
        results.append([old + _DAMPING * (part - old) for old, part in zip(state, new, strict=True)])
        gram = np.array(moves) @ np.array(moves).T
        mix = np.linalg.solve(gram + 1e-6 * np.diag(np.diag(gram)), np.ones(len(gram)))
        mix /= mix.sum()
        mixed = [sum(map(np.multiply, mix, parts), 0 * parts[0]) for parts in zip(*results, strict=True)]
        # A mix that goes against the round itself is heading for a point that repels, such as no variance.
        if _change(state, mixed) @ move > 0:
            state = mixed
        else:
            state, least = results[-1], 0
    warn(f"mixed-logit had not settled after {_MAX_ROUNDS} rounds, so its weights are rough.")
    return new


def _change(old: list[Floats], new: list[Floats]) -> Floats:
    return np.concatenate([(new[at] - old[at]).ravel() / np.sqrt(new[at].size) for at in (0, 1)])
