"""A jury whose raters differ in harshness, and who each see only some of the entries."""

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.evidence import Ids, Ratings


def simulate_jury(
    quality: Floats,
    raters: int,
    entries_each: int,
    *,
    marks: int | None = 10,
    noise: float = 1.0,
    seed: int = 0,
) -> Ratings:
    """Deal the entries out evenly, and let each rater mark theirs from 1 to ``marks`` (None: any number).

    A rater sees an entry's quality plus Gumbel noise, stretches that by a factor of their own, and shifts
    it by their own harshness. An entry's code is its position in ``quality``. Without rounding to marks,
    the true Bradley-Terry scores are quality/noise.
    """
    random = np.random.default_rng(seed)
    times_seen, dealt = np.zeros(len(quality)), []
    for _ in range(raters):
        dealt.append(np.argsort(times_seen + random.random(len(quality)))[:entries_each])
        times_seen[dealt[-1]] += 1
    entry = np.array(dealt)
    seen = quality[entry] + noise * (random.gumbel(size=entry.shape) - np.euler_gamma)
    seen /= np.hypot(quality.std(), noise * np.pi / np.sqrt(6))
    mark = seen * random.uniform(0.6, 1.4, (raters, 1)) + random.normal(size=(raters, 1))
    if marks is not None:
        mark = np.clip(np.round((marks + 1) / 2 + mark * marks / 7), 1, marks)
    users, items = Ids.numbered(raters, "rater"), Ids.numbered(len(quality), "entry")
    return Ratings.from_codes(
        users, items, np.repeat(np.arange(raters), entry.shape[1]), entry.ravel(), mark.ravel()
    )
