"""The table of effects: the first side's advantage, covariates, ties, and the weights of features."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, quoted, some_of, warn
from prefrank.core.spelling import option
from prefrank.leaderboard.answers.categories import Categories
from prefrank.leaderboard.posterior.covariance import multiplier
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.rows import DRAW, TIE


def effects(posterior: Posterior, level: float, price: str | None = None) -> pl.DataFrame:
    """Return ``name, estimate, se, low, high``. Attributes of options also get rows for each category."""
    terms, ties, weights = posterior.terms, posterior.ties, posterior.weights
    reach = multiplier(level, posterior.effect_degrees_of_freedom)
    if price is not None and (price not in terms.covariates or posterior.covariance is None):
        choose = (
            f"Choose from: {some_of(terms.covariates, len(terms.covariates), 20)}"
            if terms.covariates
            else f"Give it as {option('covariate', price)} too"
        )
        raise PrefrankError(f"{option('price')} names {quoted(price)}, which has no effect here. {choose}.")

    def rows(mean: Floats, matrix: Floats) -> pl.DataFrame:
        estimate, matrix = mean / terms.scales, matrix / terms.scales / terms.scales[:, None]
        found = _with_intervals(terms.effects, estimate, np.sqrt(matrix.diagonal()), reach)
        if price is None:
            return found
        return found.hstack(_willingness(estimate, matrix, terms.effects.index(price), reach))

    covariance, own = posterior.covariance, np.arange(terms.first_effect, terms.size)
    # Effects belong to no group of items, so the doubt about a group's level is not theirs.
    matrix = np.full((len(own),) * 2, np.nan) if covariance is None else covariance.within(own)
    parts = [rows(posterior.mean[own], matrix)]
    if price is not None and (high := parts[0]["high"][terms.effects.index(price)]) >= 0:
        warn(
            f"A higher {quoted(price)} is not clearly disliked (its interval reaches {high:+.3g}), so the "
            "willingness to pay means little."
        )
    if ties.model != "half":
        estimate, se = np.array([[ties.value], [ties.se]], dtype=np.float64)
        parts.append(_with_intervals((TIE if ties.model == "davidson" else DRAW,), estimate, se, reach))
    if weights is not None:
        parts.append(_with_intervals(weights.names, weights.estimate, weights.se, multiplier(level)))
    found = pl.concat(parts, how="diagonal")
    if posterior.cells is not None and terms.attributes:
        categories = Categories(posterior)
        within = [rows(*categories.effects(code)) for code in range(len(categories.names))]
        found = categories.stacked(found, within)
    return found.fill_nan(None)


def _with_intervals(names: tuple[str, ...], estimate: Floats, se: Floats, reach: float) -> pl.DataFrame:
    ends = {"low": estimate - reach * se, "high": estimate + reach * se}
    return pl.DataFrame({"name": pl.Series(names, dtype=pl.String), "estimate": estimate, "se": se} | ends)


def _willingness(estimate: Floats, matrix: Floats, price: int, reach: float) -> pl.DataFrame:
    """Divide each effect by the dislike of one unit of price. The errors are by the delta method."""
    dislike = -estimate[price] or np.nan
    worth = np.where(np.arange(len(estimate)) == price, np.nan, estimate / dislike)
    variance = matrix.diagonal() + 2 * worth * matrix[price] + worth**2 * matrix[price, price]
    margin = reach * np.sqrt(np.maximum(variance, 0)) / abs(dislike)
    return pl.DataFrame({"wtp": worth, "wtp_low": worth - margin, "wtp_high": worth + margin})
