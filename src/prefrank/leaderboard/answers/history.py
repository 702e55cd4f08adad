"""Strength through time."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, quoted
from prefrank.core.methods import method_option
from prefrank.evidence.rows import as_dates
from prefrank.leaderboard.answers.scales import Scale, linear_columns
from prefrank.leaderboard.posterior.covariance import multiplier
from prefrank.leaderboard.posterior.posterior import Posterior, Track


def history(posterior: Posterior, items: Iterable[object] | None, scale: Scale, level: float) -> pl.DataFrame:
    """Return ``item, time, score, se, low, high``."""
    if posterior.timeline is None:
        raise PrefrankError(
            f"{posterior.method.name} gives each item one score for all time. Use {method_option('dynamic')}."
        )
    if scale not in ("logit", "elo"):
        raise PrefrankError(f"A history's scale must be logit or elo, not {quoted(scale)}.")
    wanted, reach = np.full(len(posterior.items), items is None), multiplier(level)
    for name in [items] if isinstance(items, str | int) else () if items is None else items:
        wanted[posterior.items.code(name)] = True
    item, time, score, se = _without_common_change(posterior.timeline.track())
    # A player of two categories has two rows at one moment, and the later knows both.
    kept = wanted[item] & np.append((item[1:] != item[:-1]) | (time[1:] != time[:-1]), True)
    columns = {"item": posterior.items.take(item[kept]), "time": as_dates(time[kept])}
    return pl.DataFrame(columns | linear_columns(score[kept], se[kept], reach, scale)).fill_nan(None)


def _without_common_change(track: Track) -> Track:
    """Take out the average change of those who had played. No game says whether all rose or fell together."""
    item, time, score, se = track
    is_first = np.append(True, item[1:] != item[:-1])
    moment, count = np.unique(time, return_inverse=True)[1], is_first.sum()
    change = np.bincount(moment, np.where(is_first, 0, score - np.roll(score, 1)))
    level = np.cumsum(change / np.cumsum(np.bincount(moment, is_first)))
    se = np.sqrt(se**2 * (1 - 2 / count) + np.mean(se[np.roll(is_first, -1)] ** 2) / count)
    return Track(item, time, score - (level - level[-1])[moment], se)
