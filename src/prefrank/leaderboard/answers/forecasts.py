"""What a posterior expects of any rows: chances in games, shares of options, and possible futures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles
from prefrank.evidence import Ids
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.design import row_of_entries
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.numerics.groups import shares_within
from prefrank.numerics.threads import spans

_BLOCK_VALUES = 200_000
_DRIFT_STEPS = 4
"""Strength moves this often. Drift is a small part of a season's uncertainty, so a few steps suffice."""


class Gaps(NamedTuple):
    """Side a's lead in each game. ``unknown`` flags a newcomer, and ``apart`` sides from two groups."""

    mean: Floats
    variance: Floats
    unknown: Flags
    apart: Flags


def gaps(posterior: Posterior, rows: TermRows) -> Gaps:
    """Return each game's log-odds with their variance. A newcomer is taken at the prior."""
    terms, group = posterior.terms, posterior.record.group
    coded = terms.coded(rows, group >= 0)
    members = coded.matrix[:, : len(terms.items)]
    row = row_of_entries(members)
    own = group[members.indices]
    apart = np.bincount(row, own != own[members.indptr[row]], rows.count) > 0
    unknown = coded.newcomers > 0
    if posterior.timeline is not None:
        return Gaps(*posterior.timeline.gaps(rows), unknown, apart)
    mean = coded.matrix @ posterior.mean
    variance = (coded.newcomers + 2 * apart) * posterior.newcomer_variance
    if posterior.odds is not None and rows.roster is None and rows.a is not None and rows.b is not None:
        code = terms.items.find(rows.sides.values)
        mean[~unknown] = posterior.odds.log_odds(code[rows.a[~unknown]], code[rows.b[~unknown]])
    if posterior.cells is not None:
        variance += coded.missing_offsets * posterior.cells.sd**2
    if posterior.covariance is not None:
        variance += posterior.covariance.of_rows(coded.matrix)
    return Gaps(mean, variance, unknown, apart)


def chances(posterior: Posterior, rows: TermRows) -> tuple[Floats, Floats, Floats]:
    """Return side a's chances of a win, a tie and a loss."""
    return posterior.ties.chances(*gaps(posterior, rows)[:2])


def pooled_shares(
    posterior: Posterior,
    starts: Offsets,
    item: Codes | None,
    covariates: Floats,
    categories: Ids | None,
    category: Codes | None,
) -> Floats:
    """Return each option's share of its set, if all had the same tastes. The arrays have a row for each."""
    terms = posterior.terms
    names = [name for attribute in terms.attributes for name in attribute.effect_names]
    columns = dict(zip(names, covariates.T, strict=True))
    rows = TermRows(len(covariates), terms.items, item, None, None, categories, category, columns)
    return shares_within(np.asarray(terms.coded(rows).matrix @ posterior.mean), starts)


def drawn_errors(
    posterior: Posterior, rows: TermRows, count: int, random: np.random.Generator
) -> Iterator[Singles]:
    """Yield blocks with a column for each future: how far each row's predictor then lies from its mean.

    The strengths are drawn once for each future, and drift until each game.
    """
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
