"""How well scores order each user's held-out items. Every metric has one value for each user."""

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.evaluation.holdout import cells_of
from prefrank.evaluation.metrics_kernels import rising_pairs
from prefrank.evidence import Ratings
from prefrank.personal.popularity import ratings_below_and_equal


def order_metrics(
    test: Ratings, scores: Floats, *, gain: Floats, hit: Flags, k: int, seed: int
) -> dict[str, Floats]:
    """Return Kendall's tau-b, Spearman's rho, NDCG@k and precision@k of the order that the scores give.

    ``scores``, ``gain`` and ``hit`` have a value for each row of ``test``. Equal scores are ordered by a
    seeded draw. Users whose held-out ratings are all equal have no order to find, and are left out. For a
    user with fewer than k items, precision is over those that there are.
    """
    user, count, sizes = test.user, len(test.users), np.diff(test.starts)
    draw = np.random.default_rng(seed).permutation(len(test))
    predicted = draw[np.lexsort((-scores[draw], user[draw]))]
    place = np.arange(len(test)) - test.starts[user]
    judged = test.level_counts > 1

    def total(values: Floats | Flags | Offsets) -> Floats:
        return np.bincount(user, values, count)[judged].astype(np.float64)

    below, equal = ratings_below_and_equal(test)
    pairs, untied = (sizes * (sizes - 1.0) / 2)[judged], total(below)
    wrong = rising_pairs(test.starts, test.levels[predicted])[judged]

    middle = (sizes[user] - 1) / 2
    true_rank, found_rank = (below + (equal - 1) / 2 - middle)[predicted], middle - place

    discount = (place < k) / np.log2(place + 2)
    ideal = total(gain[np.lexsort((-gain, user))] * discount)
    return {
        "tau": (untied - 2 * wrong) / np.sqrt(pairs * untied),
        "rho": total(true_rank * found_rank) / np.sqrt(total(true_rank**2) * total(found_rank**2)),
        f"ndcg@{k}": total(gain[predicted] * discount) / np.where(ideal > 0, ideal, 1),
        f"precision@{k}": total(hit[predicted] & (place < k)) / np.minimum(sizes[judged], k),
    }


def list_metrics(hits: Ratings, user: Codes, place: Codes, item: Codes, top: int) -> dict[str, Floats]:
    """Return NDCG and recall of top-N lists for each user who has hits. ``place`` counts from 0."""
    width, sizes = len(hits.items), np.diff(hits.starts)
    judged = sizes > 0
    found = np.isin(user.astype(np.int64) * width + item, cells_of(hits))
    discount = 1 / np.log2(np.arange(min(top, width)) + 2)
    ideal = np.cumsum(discount)[np.minimum(sizes[judged], len(discount)) - 1]
    return {
        f"top{top}_ndcg": np.bincount(user, found * discount[place], len(sizes))[judged] / ideal,
        f"top{top}_recall": np.bincount(user, found, len(sizes))[judged] / sizes[judged],
    }
