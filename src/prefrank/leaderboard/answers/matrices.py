"""Every pair at once: the log-odds, the covariance, and the results of those that met."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError
from prefrank.leaderboard.answers.arguments import require_intervals
from prefrank.leaderboard.answers.table import listed_order
from prefrank.leaderboard.posterior.pair_totals import AMOUNTS
from prefrank.leaderboard.posterior.posterior import Posterior

_MAX_ITEMS = 5_000


def log_odds_matrix(posterior: Posterior) -> Floats:
    """Return each item's log-odds against each other, or NaN where the evidence cannot compare them."""
    order = _order(posterior)
    rows = np.array([posterior.log_odds(np.full_like(order, code), order) for code in order])
    group = posterior.record.group[order]
    return np.where((group[:, None] == group) & (group >= 0), rows, np.nan)


def covariance_matrix(posterior: Posterior) -> Floats:
    """Return the covariance of the scores about their mean."""
    covariance, order = require_intervals(posterior, "A covariance"), _order(posterior)
    scored, matrix = posterior.standings.scored[order], covariance.among(order)
    with_mean = matrix[:, scored].mean(axis=1)
    matrix += with_mean[scored].mean() - with_mean - with_mean[:, None]
    return np.where(scored[:, None] & scored, matrix, np.nan)


def head_to_head(posterior: Posterior) -> pl.DataFrame:
    """Return ``a, b, games, wins, ties, expected``."""
    pairs, items = posterior.record.pairs, posterior.items
    totals = {name: getattr(pairs, name) for name in AMOUNTS}
    return pl.DataFrame({"a": items.take(pairs.a), "b": items.take(pairs.b)} | totals)


def _order(posterior: Posterior) -> Codes:
    if not 0 < (count := len(posterior.items)) <= _MAX_ITEMS:
        raise PrefrankError(
            f"A matrix needs items, and is limited to {_MAX_ITEMS:,}; there are {count:,}. Ask about single "
            "pairs with compare(a, b)."
        )
    return listed_order(posterior)
