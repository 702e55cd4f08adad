"""The chances of a win, a tie and a loss in any games, averaged over the errors of the scores."""

from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.design import row_of_entries
from prefrank.leaderboard.terms.rows import TermRows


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
    mean, variance = (
        coded.matrix @ posterior.mean,
        (coded.newcomers + 2 * apart) * posterior.newcomer_variance,
    )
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
