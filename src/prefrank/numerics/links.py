"""The two curves f that turn a gap between items into the chance of a win."""

from typing import Literal

import numpy as np
from scipy.special import expit, log_ndtr, logit, ndtri

from prefrank.core.arrays import Floats

Link = Literal["logistic", "probit"]

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


def log_chance(link: Link, gap: Floats) -> Floats:
    """Return log f(gap)."""
    if link == "probit":
        return log_ndtr(gap)
    # SciPy's log_expit is not vectorised, and takes over four times as long on 20,000 pairs.
    logarithm: Floats = np.minimum(gap, 0) - np.log1p(np.exp(-np.abs(gap)))
    return logarithm


def log_odds(link: Link, gap: Floats) -> Floats:
    """Return log(f(gap) / f(−gap))."""
    return gap if link == "logistic" else log_ndtr(gap) - log_ndtr(-gap)


def gap_of_chance(link: Link, chance: Floats) -> Floats:
    """Invert f. The chances 0 and 1 give infinities."""
    return logit(chance) if link == "logistic" else ndtri(chance)


def losses_of(link: Link, gap: Floats, wins: Floats, losses: Floats) -> Floats:
    """Return −wins·log f(gap) − losses·log f(−gap) for each pair."""
    if link == "logistic":
        return losses * gap - (wins + losses) * log_chance(link, gap)
    return -wins * log_ndtr(gap) - losses * log_ndtr(-gap)


def derivatives_of(link: Link, gap: Floats, wins: Floats, losses: Floats) -> tuple[Floats, Floats]:
    """Return the first and second derivatives of ``losses_of`` by the gap."""
    if link == "logistic":
        chance, rest = expit(gap), expit(-gap)
        return losses * chance - wins * rest, (wins + losses) * chance * rest
    # φ/Φ from logarithms, since both vanish far out in the tail.
    log_density = -0.5 * gap * gap - _LOG_ROOT_TWO_PI
    up, down = np.exp(log_density - log_ndtr(gap)), np.exp(log_density - log_ndtr(-gap))
    return losses * down - wins * up, wins * up * (up + gap) + losses * down * (down - gap)
