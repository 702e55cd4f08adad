"""The covariance of a fit: from the model, from the sandwich, or from the bootstrap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Flags, Floats
from prefrank.core.messages import PrefrankError, counted, progress
from prefrank.core.spelling import set_to
from prefrank.leaderboard.engines.static.newton import Hessian, Optimum, minimise
from prefrank.leaderboard.observations.clusters import ClusterGradients, Clusters
from prefrank.leaderboard.observations.likelihood import Likelihood
from prefrank.leaderboard.posterior.covariance import Covariance, matrix_root
from prefrank.numerics.threads import map_blocks

Intervals = Literal["model", "robust", "bootstrap"]

MAX_EXACT_ITEMS = 2_000
"""Exact intervals invert a dense matrix, which is cubic in the items and takes 32 MB at this size."""
_MAX_MATRIX_COST = 300_000_000
_FEW_CLUSTERS = 10
"""A rule of thumb for when a sandwich variance is too rough to pass without a warning."""
_MODEL_UNITS = 10.0
"""The model's weight in an item's robust variance, in clusters. See experiments/coverage.py."""
_COLLAPSED = 0.1
"""A robust variance this far below the model's means that the fit has absorbed the residuals."""
_MIN_DRAWS, _MAX_DRAWS = 4, 32
_NEGLIGIBLE_SHARE = 0.15
"""Four draws measure a share of the variance this small to within 5% of the standard error."""
_DRAW_BUDGET = 2_000_000


class Errors(NamedTuple):
    """The uncertainty of all the parameters, the observation's own included."""

    covariance: Covariance
    effect_degrees_of_freedom: float | None
    dispersion: float
    warnings: list[str]


@dataclass(frozen=True)
class _Blend:
    """How the variance that the evidence shows is mixed with the model's.

    An item that only three judges saw has a sandwich variance with two degrees of freedom, and one that
    never lost has next to none. So each item's own variance is averaged with the model's, scaled by one
    dispersion for all, much as limma moderates variances (Smyth 2004). Well-measured items keep their own.
    """

    dispersion: float
    own_share: Floats
    """The share of each parameter's variance that is its own."""
    inflation: Floats
    """The factor that corrects for residuals being smaller than the true errors."""
    degrees_of_freedom: float | None = None
    effect_degrees_of_freedom: float | None = None


def has_exact_intervals(model: Likelihood) -> bool:
    """Say whether the whole covariance matrix is within reach."""
    count = model.terms.first_effect
    return count <= MAX_EXACT_ITEMS and (model.matrix_cost <= _MAX_MATRIX_COST or not count)


def check_bootstrap(model: Likelihood) -> None:
    """Refuse a bootstrap whose covariance could not be held."""
    if not has_exact_intervals(model):
        raise PrefrankError(
            f"The bootstrap is limited to {MAX_EXACT_ITEMS:,} items, and lists with {_MAX_MATRIX_COST:,} "
            f"pairs in all. Use {set_to('intervals', 'robust')}, which estimates the same variance at any "
            f"size."
        )


def errors_of(
    optimum: Optimum,
    clusters: Clusters,
    kind: Intervals,
    unbounded: Flags,
    rounds: int,
    seed: int,
    *,
    learnt: bool,
) -> Errors:
    """Measure a fit. The ``unbounded`` items, such as one that never lost, keep the model's variance."""
    hessian, between_priors, warnings = optimum.hessian, optimum.between_priors, []
    prior, size, exact = hessian.prior, hessian.model.size, has_exact_intervals(hessian.model)
    dispersion = prior.dispersion if learnt and clusters.count is None else hessian.expansion.dispersion()
    gradients = None
    blend = _Blend(dispersion or 1.0, np.zeros(size), np.ones(size))
    if clusters.count == 1 and (kind != "model" or dispersion is None):
        warnings.append(
            "All the evidence comes from one rater, list or cluster, so nothing shows how another would "
            "differ. The intervals take its comparisons as independent games."
        )
    elif kind != "model" or dispersion is None:
        gradients = _gradients(hessian, clusters)
        # With a learnt prior such an item is shrunk like any other, and leaving it out would bias the rest.
        unbounded = np.pad(unbounded & (not learnt), (0, prior.offsets))
        blend = _blend(gradients, hessian, unbounded, dispersion if clusters.count is None else None, learnt)
        if kind == "model":
            gradients, blend = None, replace(blend, own_share=np.zeros(size))
        if clusters.count is not None and clusters.count < _FEW_CLUSTERS:
            warnings.append(
                f"The errors rest on only {clusters.count} raters, lists or clusters. The intervals are "
                "widened with Student's t, and are still rough."
            )
    if exact:
        is_resampled = kind == "bootstrap" and gradients is not None
        replicates = _replicates(optimum, clusters, rounds, seed, warnings) if is_resampled else None
        own, shared = np.zeros(size), _exact_covariance(hessian, blend, gradients, replicates)
        if between_priors is not None:
            shared += between_priors @ between_priors.T
    else:
        own, shared = _sketch(hessian, clusters, blend, gradients, seed, warnings)
        shared = shared if between_priors is None else np.hstack((shared, between_priors))
    # Nothing is known of where one group stands, beyond what the prior says of any one item.
    between = prior.sds["scores"] ** 2 if np.count_nonzero(prior.sizes > 1) > 1 else 0.0
    group = np.pad(prior.group, (0, size - len(prior.group)))
    covariance = Covariance(own, shared, exact, group, between, blend.degrees_of_freedom)
    return Errors(covariance, blend.effect_degrees_of_freedom, blend.dispersion, warnings)


def dispersion_of(optimum: Optimum, clusters: Clusters, fitted: float) -> float:
    """Return the variance of the gradient relative to the Hessian, by cluster where there are several."""
    hessian = optimum.hessian
    modelled = hessian.expansion.dispersion(fitted)
    # What the prompts of one category have in common belongs in its offsets, and is not noise to them.
    # Loyalty to a brand says nothing of the noise in a price, whose effect a tempered prior would bias.
    is_shared = clusters.clusterings and not hessian.prior.offsets and not hessian.model.terms.attributes
    if clusters.count in (None, 1) or (modelled is not None and not is_shared):
        return modelled or 1.0
    nobody = np.zeros(hessian.prior.first_effect, dtype=np.bool_)
    shown = _blend(_gradients(hessian, clusters), hessian, nobody, None, learnt=True).dispersion
    # A few clusters that agree show almost no noise, which would widen the prior and fit them better still.
    return max(shown, modelled or 0.0)


def _gradients(hessian: Hessian, clusters: Clusters) -> ClusterGradients:
    expansion, count = hessian.expansion, hessian.prior.first_effect
    squares = expansion.design.sparse()
    squares = (squares[:, :count] if 0 < count < squares.shape[1] else squares).power(2)
    return clusters.gradients(
        expansion.row_gradients(), csr_array(squares * expansion.row_derivatives[1][:, None])
    )


def _blend(
    gradients: ClusterGradients, hessian: Hessian, unbounded: Flags, dispersion: float | None, learnt: bool
) -> _Blend:
    """Weigh each item's own variance. A ``dispersion`` of None is estimated from the clusters."""
    count, information = len(unbounded), hessian.expansion.diagonal
    units = np.full(len(information), gradients.effective_in_all)
    units[:count] = gradients.effective[:count] * ~unbounded
    free = np.maximum(units - 1, 0)
    free[free < 0.05] = 0
    own_share = free / (free + np.where(np.arange(len(units)) < count, _MODEL_UNITS, 1.0))
    # Fitting takes one unit out of the residuals, less whatever share of it the prior holds back.
    determined = information / hessian.diagonal if learnt else np.ones(len(free))
    inflation = (free + 1) / np.where(free > 0, free + 1 - determined, 1)
    if dispersion is not None:
        return _Blend(dispersion, own_share, inflation)
    measured, of_effects = np.flatnonzero(free[:count]), max(gradients.effective_in_all - 1, 1)
    if not measured.size:
        return _Blend(1.0, own_share, inflation, None, of_effects)
    ratio = (gradients.squares() * inflation)[measured] / information[measured]
    weight = _MODEL_UNITS * own_share[measured]
    # Satterthwaite's count for a typical item. The scores sum to zero, so the last item adds nothing.
    pooled = free[measured].sum() * max(len(measured) - 1, 1) / len(measured)
    typical = float(np.median(free[measured]))
    own = (typical / (typical + _MODEL_UNITS)) ** 2
    degrees = 1 / (own / typical + (1 - own) / pooled)
    # A quarter unit at the model's dispersion keeps a few unanimous judges from passing for certainty.
    dispersion = float((weight @ ratio + 0.25) / (weight.sum() + 0.25))
    return _Blend(dispersion, own_share, inflation, max(float(degrees), 1), of_effects)


def _exact_covariance(
    hessian: Hessian, blend: _Blend, gradients: ClusterGradients | None, replicates: Floats | None
) -> Floats:
    """Return A⁻¹(B + P)A⁻¹: P is the prior's precision, A the Hessian plus P, B the gradient's variance."""
    inverse = hessian.inverse()
    if blend.dispersion == hessian.prior.dispersion and gradients is None:
        return blend.dispersion * inverse
    from_prior = np.zeros_like(inverse)
    if hessian.precision.any():
        from_prior = inverse @ hessian.prior.matrix() @ inverse
    modelled = blend.dispersion * (inverse - from_prior)
    from_prior *= hessian.prior.dispersion
    if gradients is None:
        return modelled + from_prior
    shown = inverse @ gradients.matrix() @ inverse if replicates is None else np.cov(replicates, rowvar=False)
    # Residuals also vanish on a lone link between two sets of items, however well each set is measured.
    alive = shown.diagonal() * blend.inflation > _COLLAPSED * modelled.diagonal() / max(blend.dispersion, 1)
    own, rest = np.sqrt(blend.own_share * alive * blend.inflation), np.sqrt(1 - blend.own_share * alive)
    matrix: Floats = shown * np.outer(own, own) + modelled * np.outer(rest, rest) + from_prior
    if gradients.signs.min() > 0:
        return matrix
    # A difference of clusterings can go below zero in some direction (Cameron, Gelbach and Miller 2011).
    root = matrix_root(matrix)
    return root @ root.T


def _replicates(optimum: Optimum, clusters: Clusters, rounds: int, seed: int, warnings: list[str]) -> Floats:
    """Refit with random weights."""

    def refit(number: int) -> tuple[Floats, bool]:
        weights = clusters.random_weights(np.random.default_rng([seed, number]))
        found = minimise(optimum.hessian.model.reweighted(weights), optimum.hessian.prior, optimum.parameters)
        return found.parameters, found.converged

    fits = []
    with progress("Bootstrap", rounds) as advance:
        for fit in map_blocks(refit, range(rounds)):
            fits.append(fit)
            advance(1)
    if failed := sum(not converged for _, converged in fits):
        warnings.append(
            f"{counted(failed, 'bootstrap round')} did not converge, so the intervals may be off. "
            f"Use {set_to('intervals', 'robust')}, or {set_to('prior', 2)}."
        )
    return np.array([parameters for parameters, _ in fits])


def _sketch(
    hessian: Hessian,
    clusters: Clusters,
    blend: _Blend,
    gradients: ClusterGradients | None,
    seed: int,
    warnings: list[str],
) -> tuple[Floats, Floats]:
    """Return each parameter's own variance, and a thin factor for the rest.

    The own part takes an item's opponents as known. What their errors add is measured on random draws from
    the fit's distribution: a few where it is small, and more where the items are loosely linked.
    """
    prior, expansion, diagonal = hessian.prior, hessian.expansion, hessian.diagonal
    count, size = prior.first_effect, len(diagonal)
    varying = blend.dispersion * expansion.diagonal
    if gradients is not None:
        varying += blend.own_share * (gradients.squares() * blend.inflation - varying)
    played = np.pad(prior.sizes[prior.group] > 1, (0, prior.offsets), constant_values=True)
    own = ((varying + hessian.precision * prior.dispersion) / diagonal / diagonal)[:count] * played

    # A prior bounds the condition number, and with it the error that a small residual can hide.
    held = hessian.precision[:count] / diagonal[:count]
    tolerance = float(np.clip(0.1 * np.quantile(held[played], 0.01), 1e-5, 1e-2))
    prior_sd = np.sqrt(prior.dispersion / np.where(hessian.precision > 0, hessian.precision, np.inf))
    random, draws, settled = np.random.default_rng(seed), [], True
    for gradient in _random_gradients(hessian, clusters, gradients, blend.dispersion, random):
        gradient += prior.times(prior_sd * random.standard_normal(size))
        moved, solved = hessian.solve(gradient, tolerance)
        draws.append((moved - gradient / diagonal)[:count])
        settled &= solved
        share = np.mean([np.mean(draw[played] ** 2 / own[played]) for draw in draws])
        if len(draws) >= _MIN_DRAWS and (
            share < _NEGLIGIBLE_SHARE or len(draws) >= min(_MAX_DRAWS, _DRAW_BUDGET // count)
        ):
            break
    warnings.append(
        f"The intervals are approximate, since exact ones are limited to {MAX_EXACT_ITEMS:,} items and to "
        f"lists of moderate length. Each item's own error is exact; what the others add to it "
        f"({share / (1 + share):.0%} of the variance) is estimated from {len(draws)} random draws"
        + ("." if settled else ", which did not settle, so the intervals may be too narrow.")
    )
    shared = np.zeros((size, len(draws) + size - count))
    shared[:count, : len(draws)] = np.stack(draws, axis=1) / np.sqrt(len(draws))
    shared[count:, len(draws) :] = _root_of_effects(hessian, blend, gradients)
    return np.pad(own, (0, size - count)), shared


def _random_gradients(
    hessian: Hessian,
    clusters: Clusters,
    gradients: ClusterGradients | None,
    dispersion: float,
    random: np.random.Generator,
) -> Iterator[Floats]:
    """Yield gradients such as chance alone would give at the true parameters."""
    while (gradient := hessian.expansion.random_gradient(random)) is not None:
        yield np.sqrt(dispersion) * gradient
    pieces = (gradients or _gradients(hessian, clusters)).pieces
    # The pieces of a few long lists are mostly fitted away, so they would understate the noise.
    scale = np.sqrt(dispersion * hessian.expansion.diagonal.sum() / max(pieces.power(2).sum(), 1e-300))
    while True:
        yield np.asarray(scale * random.standard_normal(pieces.shape[0]) @ pieces)


def _root_of_effects(hessian: Hessian, blend: _Blend, gradients: ClusterGradients | None) -> Floats:
    """Return a square root of the effects' covariance, which takes one solve for each effect."""
    count, size = hessian.prior.first_effect, len(hessian.diagonal)
    if count == size:
        return np.zeros((0, 0))
    inverse = hessian.effect_rows(1e-3)
    from_prior = np.array([hessian.prior.times(column) for column in inverse]) @ inverse.T
    matrix = blend.dispersion * (inverse[:, count:] - from_prior)
    if gradients is not None:
        influence = gradients.pieces @ inverse.T
        shown = blend.inflation[count] * influence.T @ (influence * gradients.signs[:, None])
        matrix += blend.own_share[count] * (shown - matrix)
    return matrix_root(matrix + hessian.prior.dispersion * from_prior)
