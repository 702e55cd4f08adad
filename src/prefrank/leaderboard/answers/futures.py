"""Possible futures: strengths drawn once for each, which drift until each game."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, hstack

from prefrank.core.arrays import Singles
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.threads import spans

_BLOCK_VALUES = 200_000
_DRIFT_STEPS = 4
"""Strength moves this often. A season's drift is a small part of its doubt, so finer steps change nothing."""


def drawn_errors(
    posterior: Posterior, rows: TermRows, count: int, random: np.random.Generator
) -> Iterator[Singles]:
    """Yield blocks with a column for each future: how far each row's predictor then lies from its mean."""
    terms, players = posterior.terms, rows.players
    scored = posterior.standings.scored
    code = terms.items.find(players.values)
    is_known = np.append(scored, False)[code]
    members, coded = rows.members(), terms.coded(rows, scored).matrix
    used = np.unique(coded.indices).astype(np.int64)
    # What the covariance lacks is independent noise: newcomers, groups' levels, and drift.
    parts = [members * np.sqrt(posterior.newcomer_variance * ~is_known)]
    if posterior.record.group.max(initial=0) > 0:
        groups = np.unique(np.where(is_known, posterior.record.group[code], -1), return_inverse=True)[1]
        level = np.sqrt(posterior.newcomer_variance) * is_known
        parts.append(members @ csr_array((level, (np.arange(len(code)), groups))))
    if posterior.timeline is not None and posterior.record.last_played is not None and rows.time is not None:
        now = float(posterior.record.last_played.max())
        steps = np.linspace(now, max(rows.time.max(), now), _DRIFT_STEPS + 1)
        variances = np.maximum.accumulate([posterior.timeline.variances_at(time)[code] for time in steps])
        for start, end, added in zip(steps, steps[1:], np.diff(variances, axis=0), strict=False):
            parts.append(members * np.sqrt(added * is_known) * (rows.time > (start + end) / 2)[:, None])
    noise = csr_array(hstack(parts, format="csr"))
    noise.eliminate_zeros()
    noise = noise[:, np.unique(noise.indices)]
    design = hstack((noise, coded[:, used]), format="csr").astype(np.float32)
    for block in spans(count, 2 * max(_BLOCK_VALUES // (2 * rows.count), 1)):
        size = block.stop - block.start
        drawn = np.zeros((design.shape[1], size), np.float32)
        random.standard_normal(dtype=np.float32, out=drawn[: noise.shape[1]])
        if posterior.covariance is not None and len(used):
            drawn[noise.shape[1] :] = np.concatenate(list(posterior.covariance.draws(used, size, random))).T
        yield np.asarray(design @ drawn)
