"""Where each item may truly rank, from joint draws of the scores."""

from collections.abc import Iterator

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.leaderboard.posterior.covariance import multiplier
from prefrank.leaderboard.posterior.posterior import Standings

_MAX_JOINTLY_RANKED = 2_000
"""Joint draws fill a table of items by ranks, so larger groups take the pooled approximation."""
_MIN_DRAWS, _MAX_DRAWS, _DRAWN_SCORES = 1_000, 10_000, 200_000
"""A thousand draws place the ends of a 95% range to within one percent of probability."""
_CHANCE_DRAWS, _MAX_CHANCE_SCORES = 4_000, 40_000_000
"""Four thousand draws give a chance with a standard error of at most 0.008."""
_MAX_ERRORS_BEHIND = 4.5
"""Standard errors behind the last place in the top, past which an item's chance is taken as 0."""


def rank_ranges(standings: Standings, group: Codes, level: float, seed: int) -> tuple[Offsets, Offsets]:
    """Return the central interval of each item's rank within its ``group``, which is -1 if it has none."""
    best, worst = np.ones((2, len(group)), dtype=np.int64)
    random = np.random.default_rng(seed)
    for members in _members(standings, group, 1):
        ranges = _drawn_ranges if len(members) <= _MAX_JOINTLY_RANKED else _pooled_ranges
        low, high = ranges(standings, members, level, random)
        place = np.arange(1, len(members) + 1)
        best[members], worst[members] = np.minimum(low, place), np.maximum(high, place)
    return best, worst


def chances_of_top(standings: Standings, group: Codes, top: int, seed: int) -> Floats:
    """Return how often each item is among the best of its group."""
    covariance, scores = standings.for_order[0], standings.scores
    chances, random = (group >= 0).astype(np.float64), np.random.default_rng(seed)
    reach = _MAX_ERRORS_BEHIND * np.sqrt(covariance.within_group)
    for members in _members(standings, group, top):
        floor = np.sort((scores - reach / 2)[members])[-top]
        contenders = members[(scores + reach)[members] >= floor]
        draws = int(np.clip(_MAX_CHANCE_SCORES // len(contenders), 100, _CHANCE_DRAWS))
        wins = np.zeros(len(contenders))
        for errors in covariance.draws(contenders, draws, random):
            best = np.argpartition(-(scores[contenders] + errors), top - 1, axis=1)[:, :top]
            wins += np.bincount(best.ravel(), minlength=len(contenders))
        chances[members], chances[contenders] = 0, wins / draws
    return chances


def _members(standings: Standings, group: Codes, more_than: int) -> Iterator[Offsets]:
    """Yield the items of each group of more than so many, best first."""
    order = standings.order[group[standings.order] >= 0]
    order = order[np.argsort(group[order], kind="stable")]
    sizes = np.bincount(group[order])
    ends = np.cumsum(sizes)
    for number in np.flatnonzero(sizes > more_than):
        yield order[ends[number] - sizes[number] : ends[number]]


def _drawn_ranges(
    standings: Standings, members: Offsets, level: float, random: np.random.Generator
) -> tuple[Offsets, Offsets]:
    count = len(members)
    draws = int(np.clip(_DRAWN_SCORES // count, _MIN_DRAWS, _MAX_DRAWS))
    times = np.zeros(count * count, dtype=np.int64)
    for errors in standings.for_order[0].draws(members, draws, random):
        in_order = np.argsort(-(standings.scores[members] + errors), axis=1)
        np.add.at(times, (in_order * count + np.arange(count)).ravel(), 1)
    up_to, tail = times.reshape(count, count).cumsum(axis=1), (1 - level) / 2 * draws
    return 1 + (up_to <= tail).sum(axis=1), 1 + (up_to < draws - tail).sum(axis=1)


def _pooled_ranges(
    standings: Standings, members: Offsets, level: float, random: np.random.Generator
) -> tuple[Offsets, Offsets]:
    """Among thousands, the others' errors average out, so a rank follows from the item's own score."""
    covariance, scores = standings.for_order[0], standings.scores[members]
    se = np.sqrt(covariance.within_group[members])
    drawn = scores + se * random.standard_normal((max(_DRAWN_SCORES // len(members), 2), len(members)))
    everybody, margin = np.sort(drawn, axis=None), multiplier(level, covariance.degrees_of_freedom) * se
    best, worst = (
        (drawn.size - np.searchsorted(everybody, end, side="right") - (drawn > end).sum(axis=0)) / len(drawn)
        for end in (scores + margin, scores - margin)
    )
    return 1 + np.floor(best).astype(np.int64), 1 + np.ceil(worst).astype(np.int64)
