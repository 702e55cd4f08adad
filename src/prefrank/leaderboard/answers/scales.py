"""Scores and their intervals, on the scale that was asked for."""

import math
from numbers import Real
from typing import Literal, get_args

import numpy as np

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.messages import PrefrankError, quoted
from prefrank.leaderboard.posterior.covariance import multiplier
from prefrank.leaderboard.posterior.posterior import Standings

Scale = Literal["logit", "elo", "share"]

_ELO_CENTRE, ELO_SLOPE = 1000.0, 400 / math.log(10)
_MAX_LOG = 700.0
"""The exponential of a float overflows just past 709."""


def scaled_columns(
    standings: Standings, scale: Scale, anchor: tuple[int, float] | None, level: float
) -> dict[str, Floats]:
    """Return ``score, se, low, high``. The last three are NaN without a covariance.

    The errors are those of the gap to the scale's reference point: the anchor, else the mean score,
    or for shares the total strength.
    """
    _check(scale, anchor)
    scores, ranked, covariance = standings.scores, standings.scored, standings.covariance
    reach = multiplier(level, None if covariance is None else covariance.degrees_of_freedom)
    if not len(scores):
        return dict.fromkeys(("score", "se", "low", "high"), scores)
    if anchor is not None:
        base = (np.arange(len(scores)) == anchor[0]).astype(np.float64)
    else:
        base = np.exp(scores - scores.max()) * ranked if scale == "share" else ranked.astype(np.float64)
        base /= base.sum()
    gap = scores - scores @ base
    se = np.full(len(scores), np.nan) if covariance is None else np.sqrt(covariance.about(base))
    if anchor is not None and covariance is not None:
        se[anchor[0]] = 0

    if scale != "share":
        return linear_columns(gap, se, reach, scale, None if anchor is None else anchor[1])
    if anchor is not None:
        logs = math.log(anchor[1]) + gap
        score = np.where(base == 1, anchor[1], _exp(logs))
        low, high = np.minimum(_exp(logs - reach * se), score), np.maximum(_exp(logs + reach * se), score)
        return {"score": score, "se": score * se, "low": low, "high": high}
    # An interval for the log-odds of a share stays between 0 and 1.
    rest = np.maximum(1 - base, np.finfo(np.float64).eps)
    factor = _exp(reach * se / rest)
    low, high = base / (base + rest * factor), base * factor / (base * factor + rest)
    return {"score": base, "se": base * se, "low": np.minimum(low, base), "high": np.maximum(high, base)}


def linear_columns(
    gap: Floats, se: Floats, reach: float, scale: Scale, origin: float | None = None
) -> dict[str, Floats]:
    """Return the same columns in log-odds or in Elo points, for gaps from the ``origin`` or the centre."""
    centre, slope = (_ELO_CENTRE, ELO_SLOPE) if scale == "elo" else (0.0, 1.0)
    score, se = (centre if origin is None else origin) + slope * gap, slope * se
    return {"score": score, "se": se, "low": score - reach * se, "high": score + reach * se}


def _exp(logs: Floats) -> Floats:
    return np.exp(np.minimum(logs, _MAX_LOG))


def _check(scale: Scale, anchor: tuple[int, float] | None) -> None:
    if scale not in get_args(Scale):
        raise PrefrankError(f"scale must be logit, elo or share, not {quoted(scale)}.")
    if anchor is None:
        return
    if not isinstance(anchor[1], Real) or not math.isfinite(anchor[1]):
        raise PrefrankError(f"The anchor's value must be a finite number, not {quoted(anchor[1])}.")
    if scale == "share" and anchor[1] <= 0:
        raise PrefrankError(f"On the share scale the anchor is a strength above 0, not {anchor[1]:g}.")


def whole_if_possible(counts: Floats) -> Floats | Offsets:
    """Return counts as integers, unless weights have made them fractional."""
    is_whole = counts.max(initial=0) < 2**53 and (counts == counts.round()).all()
    return counts.astype(np.int64) if is_whole else counts
