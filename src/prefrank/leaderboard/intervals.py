"""The covariance of a fit: from the model, from the sandwich, or from the bootstrap."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from prefrank.arrays import Flags, Floats
from prefrank.leaderboard.covariance import Covariance
from prefrank.leaderboard.likelihood import Likelihood, Spread
from prefrank.leaderboard.newton import Curvature, Optimum, minimise
from prefrank.leaderboard.odds import Effects
from prefrank.messages import PrefrankError, counted, progress
from prefrank.numerics.threads import map_blocks

Intervals = Literal["model", "robust", "bootstrap"]

MOST_EXACT_ITEMS = 2_000
_MOST_MATRIX_COST = 300_000_000
_FEW_CLUSTERS = 10
_MODEL_UNITS = 10.0
"""How many clusters' worth of say the pooled model variance has in each item's robust variance."""
_COLLAPSED = 0.1
_FEWEST_DRAWS, _MOST_DRAWS = 4, 32
_NEGLIGIBLE_SHARE = 0.15
_DRAW_BUDGET = 2_000_000


class Errors(NamedTuple):
    """The uncertainty of the scores and of the effects."""

    covariance: Covariance
    effects: Effects
    warnings: list[str]


@dataclass(frozen=True)
class _Blend:
    """How the variance that the evidence shows is mixed with the model's.

    An item that only three judges saw has a sandwich variance with two degrees of freedom, and one that
    never lost has next to none. So each item's own variance is averaged with the model's, scaled by one
    dispersion for all, much as limma moderates variances (Smyth 2004). Well-measured items keep their own.
    """

    dispersion: float
    trust: Floats
    """The share of each parameter's variance that is its own."""
    inflation: Floats
    """What makes up for the residuals being smaller than the errors."""
    freedom: float | None = None
    effect_freedom: float | None = None


def has_exact_intervals(model: Likelihood) -> bool:
    """Say whether the whole covariance matrix is within reach."""
    return model.item_count <= MOST_EXACT_ITEMS and model.matrix_cost <= _MOST_MATRIX_COST


def check_bootstrap(model: Likelihood) -> None:
    """Refuse a bootstrap whose covariance could not be held."""
    if not has_exact_intervals(model):
        raise PrefrankError(
            f"The bootstrap is limited to {MOST_EXACT_ITEMS:,} items, and lists with {_MOST_MATRIX_COST:,} "
            "pairs in all. Use --set intervals=robust, which estimates the same variance at any size."
        )


def errors_of(optimum: Optimum, kind: Intervals, unbounded: Flags, rounds: int, seed: int) -> Errors:
    """Measure a fit. The ``unbounded`` items, such as one that never lost, keep the model's variance."""
    objective, expansion = optimum.curvature.objective, optimum.curvature.expansion
    model, size = objective.model, len(optimum.parameters)
    count, exact, warnings = model.item_count, has_exact_intervals(model), []
    dispersion = expansion.dispersion()
    spread = None
    blend = _Blend(dispersion or 1.0, np.zeros(size), np.ones(size))
    if model.clusters == 1 and (kind != "model" or dispersion is None):
        warnings.append(
            "All the evidence comes from one rater, list or cluster, so nothing shows how another would "
            "differ. The intervals take its comparisons as independent games."
        )
    elif kind != "model" or dispersion is None:
        spread = expansion.spread()
        blend = _blend(spread, expansion.diagonal, unbounded, dispersion if model.clusters is None else None)
        if kind == "model":
            spread, blend = None, replace(blend, trust=np.zeros(size))
        if model.clusters is not None and model.clusters < _FEW_CLUSTERS:
            warnings.append(
                f"The errors rest on only {model.clusters} raters, lists or clusters. The intervals are "
                "widened with Student's t, and are still rough."
            )
    if exact:
        replicates = None
        if kind == "bootstrap" and spread is not None:
            replicates = _replicates(optimum, rounds, seed, warnings)
        matrix = _whole(optimum.curvature, blend, spread, replicates)
        own, shared, variances = np.zeros(count), matrix[:count, :count].copy(), matrix.diagonal()[count:]
    else:
        own, shared, variances = _sketch(optimum.curvature, blend, spread, seed, warnings)
    # Nothing is known of where one group stands, beyond what the prior says of any one item.
    between = 1 / objective.precision if np.count_nonzero(objective.sizes > 1) > 1 else 0.0
    scales = model.effect_scales()
    se = np.sqrt(np.maximum(variances, 0)) / scales
    return Errors(
        Covariance(own, shared, exact, objective.group, between, blend.freedom),
        Effects(model.effect_names, optimum.parameters[count:] / scales, se, blend.effect_freedom),
        warnings,
    )


def _blend(spread: Spread, information: Floats, unbounded: Flags, dispersion: float | None) -> _Blend:
    """Weigh each item's own variance. A ``dispersion`` of None is estimated from the clusters."""
    count = len(unbounded)
    units = np.concatenate((spread.units * ~unbounded, np.full(len(information) - count, spread.all_units)))
    free = np.maximum(units - 1, 0)
    free[free < 0.05] = 0
    trust = free / (free + np.where(np.arange(len(units)) < count, _MODEL_UNITS, 1.0))
    inflation = (free + 1) / np.where(free > 0, free, 1)
    if dispersion is not None:
        return _Blend(dispersion, trust, inflation)
    measured = np.flatnonzero(free[:count])
    if not measured.size:
        return _Blend(1.0, trust, inflation, None, max(spread.all_units - 1, 1))
    ratio = (spread.pieces.power(2).sum(axis=0) * inflation)[measured] / information[measured]
    say = _MODEL_UNITS * trust[measured]
    # Satterthwaite's count for a typical item. The scores sum to zero, so the last item adds nothing.
    pooled = free[measured].sum() * max(len(measured) - 1, 1) / len(measured)
    typical = float(np.median(free[measured]))
    own = (typical / (typical + _MODEL_UNITS)) ** 2
    freedom = 1 / (own / typical + (1 - own) / pooled)
    # A quarter unit at the model's dispersion keeps a few unanimous judges from passing for certainty.
    dispersion = float((say @ ratio + 0.25) / (say.sum() + 0.25))
    return _Blend(dispersion, trust, inflation, max(float(freedom), 1), max(spread.all_units - 1, 1))


def _whole(curvature: Curvature, blend: _Blend, spread: Spread | None, replicates: Floats | None) -> Floats:
    """Return A⁻¹(B + P)A⁻¹: P is the prior's precision, A the Hessian plus P, B the gradient's variance."""
    objective = curvature.objective
    inverse = curvature.inverse()
    if blend.dispersion == 1 and spread is None:
        return inverse
    from_prior = np.zeros_like(inverse)
    if objective.precision:
        of_scores = inverse[: len(objective.group)]
        from_prior = objective.precision * (of_scores.T @ of_scores)
    modelled = blend.dispersion * (inverse - from_prior)
    if spread is None:
        return modelled + from_prior
    shown = inverse @ _gram(spread) @ inverse if replicates is None else np.cov(replicates, rowvar=False)
    # Residuals also vanish on a lone link between two sets of items, however well each set is measured.
    alive = shown.diagonal() * blend.inflation > _COLLAPSED * modelled.diagonal() / max(blend.dispersion, 1)
    own, rest = np.sqrt(blend.trust * alive * blend.inflation), np.sqrt(1 - blend.trust * alive)
    return np.asarray(shown * np.outer(own, own) + modelled * np.outer(rest, rest) + from_prior)


def _gram(spread: Spread) -> Floats:
    pieces = spread.pieces
    rows, size = pieces.shape
    if pieces.nnz < rows * size / 20:
        return np.asarray((pieces.T @ pieces).toarray())
    gram = np.zeros((size, size))
    for start in range(0, rows, 4096):
        block = pieces[start : start + 4096].toarray()
        gram += block.T @ block
    return gram


def _replicates(optimum: Optimum, rounds: int, seed: int, warnings: list[str]) -> Floats:
    """Refit with random weights. No weight is 0, so no item drops out and no round has to be thrown away."""
    objective = optimum.curvature.objective

    def refit(number: int) -> tuple[Floats, bool]:
        model = objective.model.redrawn(np.random.default_rng([seed, number]))
        found = minimise(replace(objective, model=model), optimum.parameters)
        return found.parameters, found.converged

    fits = []
    with progress("Bootstrap", rounds) as advance:
        for fit in map_blocks(refit, range(rounds)):
            fits.append(fit)
            advance(1)
    if failed := sum(not converged for _, converged in fits):
        warnings.append(
            f"{counted(failed, 'bootstrap round')} did not converge, so the intervals may be off. "
            "Use --set intervals=robust, or --set prior=2."
        )
    return np.array([parameters for parameters, _ in fits])


def _sketch(
    curvature: Curvature, blend: _Blend, spread: Spread | None, seed: int, warnings: list[str]
) -> tuple[Floats, Floats, Floats]:
    """Return each score's own variance, a thin factor for the rest, and the variances of the effects.

    The own part takes an item's opponents as known. What their errors add is measured on random draws from
    the fit's distribution: a few where it is small, and more where the items are loosely linked.
    """
    objective, expansion = curvature.objective, curvature.expansion
    count, size, diagonal = len(objective.group), len(curvature.diagonal), curvature.diagonal
    varying = blend.dispersion * expansion.diagonal
    if spread is not None:
        shown = spread.pieces.power(2).sum(axis=0) * blend.inflation
        varying += blend.trust * (shown - varying)
    played = objective.sizes[objective.group] > 1
    own = (varying[:count] + objective.precision) / diagonal[:count] / diagonal[:count] * played

    random, draws, settled = np.random.default_rng(seed), [], True
    while True:
        push = expansion.shake(random, blend.dispersion)
        push[:count] += objective.centred(np.sqrt(objective.precision) * random.standard_normal(count))
        moved, solved = curvature.solve(push, 1e-5)
        draws.append((moved - push / diagonal)[:count])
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
        column = curvature.solve((np.arange(size) == effect).astype(np.float64), 1e-8)[0]
        from_prior = objective.precision * (column[:count] @ column[:count])
        variance = blend.dispersion * (column[effect] - from_prior)
        if spread is not None:
            pulls = spread.pieces @ column
            variance += blend.trust[effect] * (blend.inflation[effect] * (pulls @ pulls) - variance)
        variances[effect - count] = variance + from_prior
    return own, np.stack(draws, axis=1) / np.sqrt(len(draws)), variances
