"""What everybody thinks of each item, as ``History.of`` finds it, from sums over the parts."""

from typing import NamedTuple

import numpy as np

from prefrank.cluster.users import Part, Parts
from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.numerics.threads import computing
from prefrank.personal.popularity import best_half_life, liked_rows
from prefrank.personal.timeline import has_clock

_ROWS_OF_A_SAMPLE = 200_000


class Crowd(NamedTuple):
    """The last three fields of a ``History``."""

    mean_score: Floats
    liked: Floats
    lacks_order: bool


def crowd_of(parts: Parts, rating_count: int, item_count: int) -> Crowd:
    """Summarise the ratings. The half-life of popularity is chosen on a sample of them."""
    tasks, days, now = parts.tasks, np.inf, 0.0
    samples = tasks.client.gather(tasks.each(_sample, parts.futures, 1 + rating_count // _ROWS_OF_A_SAMPLE))
    if all(sample is not None for sample in samples):
        item, time = map(np.concatenate, zip(*samples, strict=True))
        days, now = best_half_life(item, time, item_count), time.max()
    scores, counts, liked = tasks.total(tasks.each(_totals, parts.futures, days, now))
    means, shares = scores / np.maximum(counts, 1), liked / max(liked.sum(), 1e-300)
    return Crowd(np.round(means, 12), np.round(shares, 12), not parts.sizes.any())


def _sample(part: Part, stride: int) -> tuple[Codes, Floats] | None:
    """Return some liked rows, the latest among them, if the times are a clock."""
    ratings = part.ratings
    if ratings.time is None or not has_clock(ratings):
        return None
    with computing(1):
        rows = np.flatnonzero(liked_rows(ratings))
    rows = rows[np.argsort(-ratings.time[rows], kind="stable")[::stride]]
    return ratings.item[rows], ratings.time[rows]


def _totals(part: Part, days: float, now: float) -> tuple[Floats, Offsets, Floats]:
    ratings, count = part.ratings, len(part.ratings.items)
    with computing(1):
        scores, keep = ratings.normal_scores(), liked_rows(ratings)
    weight = np.ones(keep.sum()) if ratings.time is None else np.exp2((ratings.time[keep] - now) / days)
    return (
        np.bincount(ratings.item, scores, count).astype(np.float64),
        np.bincount(ratings.item, minlength=count),
        np.bincount(ratings.item[keep], weight, count).astype(np.float64),
    )
