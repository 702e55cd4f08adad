"""The covariance of a fit: from the model, from the sandwich, or from the bootstrap."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.core.messages import PrefrankError, counted, progress
from prefrank.core.spelling import set_to
from prefrank.leaderboard.inference.covariance import Covariance
from prefrank.leaderboard.inference.effects import Effects
from prefrank.leaderboard.inference.learning import Posterior
from prefrank.leaderboard.inference.likelihood import ClusterGradients, Likelihood
from prefrank.leaderboard.inference.newton import Hessian, Optimum, minimise
from prefrank.numerics.threads import map_blocks, spans

Intervals = Literal["model", "robust", "bootstrap"]

MOST_EXACT_ITEMS = 2_000
_MOST_MATRIX_COST = 300_000_000
_FEW_CLUSTERS = 10
_MODEL_UNITS = 10.0
"""How many clusters' worth of weight the pooled model variance has in each item's robust variance."""
_COLLAPSED = 0.1
_FEWEST_DRAWS, _MOST_DRAWS = 4, 32
_NEGLIGIBLE_SHARE = 0.15
_DRAW_BUDGET = 2_000_000


class Errors(NamedTuple):
    """The uncertainty of the scores with any offsets, and of the effects."""

    covariance: Covariance
    effects: Effects
    warnings: list[str]
    dispersion: float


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
    """What makes up for the residuals being smaller than the errors."""
    freedom: float | None = None
    effect_freedom: float | None = None


def has_exact_intervals(model: Likelihood) -> bool:
    """Say whether the whole covariance matrix is within reach."""
    return model.size - len(model.effect_names) <= MOST_EXACT_ITEMS and model.matrix_cost <= _MOST_MATRIX_COST


def check_bootstrap(model: Likelihood) -> None:
    """Refuse a bootstrap whose covariance could not be held."""
    if not has_exact_intervals(model):
        raise PrefrankError(
            f"The bootstrap is limited to {MOST_EXACT_ITEMS:,} items, and lists with {_MOST_MATRIX_COST:,} "
            f"pairs in all. Use {set_to('intervals', 'robust')}, which estimates the same variance at any "
            f"size."
        )


def errors_of(
    posterior: Posterior, kind: Intervals, unbounded: Flags, rounds: int, seed: int, *, learnt: bool = False
) -> Errors:
    """Measure a fit. The ``unbounded`` items, such as one that never lost, keep the model's variance."""
    optimum, between_priors = posterior
    model, prior, expansion = optimum.hessian.model, optimum.hessian.prior, optimum.hessian.expansion
    size, count, exact, warnings = model.size, prior.latent, has_exact_intervals(model), []
    dispersion = prior.dispersion if learnt and model.clusters is None else expansion.dispersion()
    gradients = None
    blend = _Blend(dispersion or 1.0, np.zeros(size), np.ones(size))
    if model.clusters == 1 and (kind != "model" or dispersion is None):
        warnings.append(
            "All the evidence comes from one rater, list or cluster, so nothing shows how another would "
            "differ. The intervals take its comparisons as independent games."
        )
    elif kind != "model" or dispersion is None:
        gradients = expansion.cluster_gradients()
        # With a learnt prior such an item is shrunk like any other, and leaving it out would bias the rest.
        unbounded = np.pad(unbounded & (not learnt), (0, prior.offsets))
        known = dispersion if model.clusters is None else None
        blend = _blend(gradients, optimum.hessian, unbounded, known, learnt)
        if kind == "model":
            gradients, blend = None, replace(blend, own_share=np.zeros(size))
        if model.clusters is not None and model.clusters < _FEW_CLUSTERS:
            warnings.append(
                f"The errors rest on only {model.clusters} raters, lists or clusters. The intervals are "
                "widened with Student's t, and are still rough."
            )
    if exact:
        replicates = None
        if kind == "bootstrap" and gradients is not None:
            replicates = _replicates(optimum, rounds, seed, warnings)
        matrix = _whole(optimum.hessian, blend, gradients, replicates)
        if between_priors.size:
            matrix += between_priors @ between_priors.T
        own, shared, variances = np.zeros(count), matrix[:count, :count].copy(), matrix.diagonal()[count:]
    else:
        own, shared, variances = _sketch(optimum.hessian, blend, gradients, seed, warnings)
        shared = np.hstack((shared, between_priors[:count]))
    # Nothing is known of where one group stands, beyond what the prior says of any one item.
    between = prior.sd**2 if np.count_nonzero(prior.sizes > 1) > 1 else 0.0
    scales = model.effect_scales()
    se = np.sqrt(np.maximum(variances, 0)) / scales
    return Errors(
        Covariance(own, shared, exact, np.pad(prior.group, (0, prior.offsets)), between, blend.freedom),
        Effects(model.effect_names, optimum.parameters[count:] / scales, se, blend.effect_freedom),
        warnings,
        blend.dispersion,
    )


def dispersion_of(optimum: Optimum, fitted: float) -> float:
    """Return the variance of the gradient relative to the Hessian, by cluster where there are several."""
    hessian = optimum.hessian
    modelled = hessian.expansion.dispersion(fitted)
    # What the prompts of one category have in common belongs in its offsets, and is not noise to them.
    is_shared = hessian.model.shares_errors and not hessian.prior.offsets
    if hessian.model.clusters in (None, 1) or (modelled is not None and not is_shared):
        return modelled or 1.0
    nobody = np.zeros(hessian.prior.latent, dtype=np.bool_)
    shown = _blend(hessian.expansion.cluster_gradients(), hessian, nobody, None, learnt=True).dispersion
    # A few clusters that agree show almost no noise, which would widen the prior, and so fit them better
    # still.
    return max(shown, modelled or 0.0)


def _blend(
    gradients: ClusterGradients, hessian: Hessian, unbounded: Flags, dispersion: float | None, learnt: bool
) -> _Blend:
    """Weigh each item's own variance. A ``dispersion`` of None is estimated from the clusters."""
    count, information = len(unbounded), hessian.expansion.diagonal
    units = np.concatenate(
        (gradients.units[:count] * ~unbounded, np.full(len(information) - count, gradients.all_units))
    )
    free = np.maximum(units - 1, 0)
    free[free < 0.05] = 0
    own_share = free / (free + np.where(np.arange(len(units)) < count, _MODEL_UNITS, 1.0))
    # Fitting takes one unit out of the residuals, less whatever share of it the prior holds back.
    determined = information / hessian.diagonal if learnt else np.ones(len(free))
    inflation = (free + 1) / np.where(free > 0, free + 1 - determined, 1)
    if dispersion is not None:
        return _Blend(dispersion, own_share, inflation)
    measured = np.flatnonzero(free[:count])
    if not measured.size:
        return _Blend(1.0, own_share, inflation, None, max(gradients.all_units - 1, 1))
    ratio = (gradients.squares() * inflation)[measured] / information[measured]
    weight = _MODEL_UNITS * own_share[measured]
    # Satterthwaite's count for a typical item. The scores sum to zero, so the last item adds nothing.
    pooled = free[measured].sum() * max(len(measured) - 1, 1) / len(measured)
    typical = float(np.median(free[measured]))
    own = (typical / (typical + _MODEL_UNITS)) ** 2
    freedom = 1 / (own / typical + (1 - own) / pooled)
    # A quarter unit at the model's dispersion keeps a few unanimous judges from passing for certainty.
    dispersion = float((weight @ ratio + 0.25) / (weight.sum() + 0.25))
    return _Blend(dispersion, own_share, inflation, max(float(freedom), 1), max(gradients.all_units - 1, 1))


def _whole(
    hessian: Hessian, blend: _Blend, gradients: ClusterGradients | None, replicates: Floats | None
) -> Floats:
    """Return A⁻¹(B + P)A⁻¹: P is the prior's precision, A the Hessian plus P, B the gradient's variance."""
    inverse = hessian.inverse()
    if blend.dispersion == hessian.prior.dispersion and gradients is None:
        return blend.dispersion * inverse
    from_prior = np.zeros_like(inverse)
    if hessian.precision.any():
        from_prior = (inverse * hessian.precision) @ inverse
    modelled = blend.dispersion * (inverse - from_prior)
    from_prior *= hessian.prior.dispersion
    if gradients is None:
        return modelled + from_prior
    shown = inverse @ _gram(gradients) @ inverse if replicates is None else np.cov(replicates, rowvar=False)
    # Residuals also vanish on a lone link between two sets of items, however well each set is measured.
    alive = shown.diagonal() * blend.inflation > _COLLAPSED * modelled.diagonal() / max(blend.dispersion, 1)
    own, rest = np.sqrt(blend.own_share * alive * blend.inflation), np.sqrt(1 - blend.own_share * alive)
    matrix: Floats = shown * np.outer(own, own) + modelled * np.outer(rest, rest) + from_prior
    if gradients.signs is None:
        return matrix
    # A difference of clusterings can go below zero in some direction (Cameron, Gelbach and Miller 2011).
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.maximum(values, 0)) @ vectors.T)


def _gram(gradients: ClusterGradients) -> Floats:
    """Return the middle of the sandwich."""
    pieces, signs = gradients.pieces, gradients.signed()
    rows, size = pieces.shape
    if pieces.nnz < rows * size / 20:
        gram = np.asarray((pieces.T @ (pieces * signs[:, None])).toarray())
    else:
        gram = np.zeros((size, size))
        for part in spans(rows, 4096):
            block = pieces[part].toarray()
            gram += block.T @ (block if gradients.signs is None else block * signs[part, None])
    return gram


def _replicates(optimum: Optimum, rounds: int, seed: int, warnings: list[str]) -> Floats:
    """Refit with random weights. No weight is 0, so no item drops out and no round has to be thrown away."""

    def refit(number: int) -> tuple[Floats, bool]:
        model = optimum.hessian.model.redrawn(np.random.default_rng([seed, number]))
        found = minimise(model, optimum.hessian.prior, optimum.parameters)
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
    hessian: Hessian, blend: _Blend, gradients: ClusterGradients | None, seed: int, warnings: list[str]
) -> tuple[Floats, Floats, Floats]:
    """Return each score's own variance, a thin factor for the rest, and the variances of the effects.

    The own part takes an item's opponents as known. What their errors add is measured on random draws from
    the fit's distribution: a few where it is small, and more where the items are loosely linked.
    """
    prior, expansion, precision = hessian.prior, hessian.expansion, hessian.precision
    count, size, diagonal = prior.latent, len(hessian.diagonal), hessian.diagonal
    varying = blend.dispersion * expansion.diagonal
    if gradients is not None:
        shown = gradients.squares() * blend.inflation
        varying += blend.own_share * (shown - varying)
    played = np.pad(prior.sizes[prior.group] > 1, (0, prior.offsets), constant_values=True)
    precision = precision * prior.dispersion
    own = (varying + precision)[:count] / diagonal[:count] / diagonal[:count] * played

    random, draws, settled = np.random.default_rng(seed), [], True
    while True:
        gradient = expansion.random_gradient(random, blend.dispersion)
        gradient[:count] += prior.centred(np.sqrt(precision[:count]) * random.standard_normal(count))
        moved, solved = hessian.solve(gradient, 1e-5)
        draws.append((moved - gradient / diagonal)[:count])
        settled &= solved
        if len(draws) >= _FEWEST_DRAWS:
            share = np.mean([np.mean(draw[played] ** 2 / own[played]) for draw in draws])
            if share < _NEGLIGIBLE_SHARE or len(draws) >= min(_MOST_DRAWS, _DRAW_BUDGET // count):
                break
    warnings.append(
        f"The intervals are approximate, since exact ones are limited to {MOST_EXACT_ITEMS:,} items and to "
        f"lists of moderate length. Each item's own error is exact; what the others add to it "
        f"({share / (1 + share):.0%} of the variance) is estimated from {len(draws)} random draws"
        + ("." if settled else ", which did not settle, so the intervals may be too narrow.")
    )

    variances = np.zeros(size - count)
    for effect in range(count, size):
        column = hessian.solve((np.arange(size) == effect).astype(np.float64), 1e-8)[0]
        from_prior = hessian.precision @ column**2
        variance = blend.dispersion * (column[effect] - from_prior)
        if gradients is not None:
            influence = gradients.pieces @ column
            variance += blend.own_share[effect] * (
                blend.inflation[effect] * max(influence @ (influence * gradients.signed()), 0) - variance
            )
        variances[effect - count] = variance + prior.dispersion * from_prior
    return own, np.stack(draws, axis=1) / np.sqrt(len(draws)), variances
