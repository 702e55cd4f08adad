"""The numbers from which a page gives the chance of any item against any other."""

from typing import Any

import numpy as np
import polars as pl

from prefrank.leaderboard.answers.forecasts import chances
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.rows import TermRows

MAX_EXACT_ITEMS = 400
"""Their 79,800 pairs add 320 kB to the page."""
_GAPS = np.linspace(-8, 8, 161)
_THOUSANDTHS = np.array([np.base_repr(count, 36).rjust(2, "0") for count in range(1001)])


def neutral_chances(posterior: Posterior, a: pl.Series, b: pl.Series) -> tuple[Any, Any, Any]:
    """Return the chances of a win, a tie and a loss for each ``a``, as ``compare`` gives them."""
    items, zeros = posterior.items, np.zeros(len(a))
    first, second = (items.find(side).astype(np.int32) for side in (a, b))
    covariates = dict.fromkeys(posterior.terms.covariates, zeros)
    return chances(posterior, TermRows(len(a), items, first, second, covariates=covariates))


def chance_model(posterior: Posterior, table: pl.DataFrame) -> dict[str, Any] | None:
    """Describe the leading rows of a table that have scores, or return None if there is no pair of them.

    A small board gets the ``table`` of all its pairs: for each item against each one above it, the chances
    of a win and a tie in thousandths, as two digits each in base 36. A large one gets each item's score and
    variance, and the ``curve`` of those two chances by the gap. That leaves out how errors go together.
    """
    scored = table.filter(pl.col("score").is_null().cum_sum() == 0)
    if posterior.odds is not None:
        # A method with its own odds for each pair has no curve.
        scored = scored.head(MAX_EXACT_ITEMS)
    if len(scored) < 2:
        return None
    model = {"groups": scored["group"].to_list()}
    if len(scored) <= MAX_EXACT_ITEMS:
        win, tie, _ = neutral_chances(
            posterior, *map(scored["item"].gather, np.tril_indices(len(scored), -1))
        )
        counts = np.rint(1000 * np.column_stack((win, tie))).astype(np.int64)
        return model | {"table": "".join(_THOUSANDTHS[counts.ravel()])}
    codes, covariance = posterior.items.find(scored["item"]), posterior.standings.covariance
    variances = np.zeros(len(codes)) if covariance is None else covariance.within_group[codes]
    return model | {
        "scores": posterior.scores[codes].round(2).tolist(),
        "variances": variances.round(2).tolist(),
        "curve": np.column_stack(posterior.ties.chances(_GAPS)[:2]).round(4).tolist(),
        "step": float(_GAPS[1] - _GAPS[0]),
    }
