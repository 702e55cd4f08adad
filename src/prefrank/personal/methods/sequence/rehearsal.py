"""A rehearsal of the real task: hold out what some users took last, to learn how far to trust each signal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Flags, Floats
from prefrank.personal.methods.sequence.constants import Constants, power_law
from prefrank.personal.timeline import Timeline, mean_over_lags


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """The log without the held-out rows, and for each user the weights of the items that they went on to."""

    log: Timeline
    targets: csr_array

    @classmethod
    def of(cls, log: Timeline, clock: bool, constants: Constants, rng: np.random.Generator) -> Self:
        """Hold out the latest rows by the clock, if there is one, and the last rows of other users.

        The first show what users take on coming back, and the second what they take straight away.
        """
        user, count = log.user, log.shape[0]
        late = np.zeros(len(log), dtype=np.bool_)
        if clock:
            late = log.time > np.quantile(log.time, 1 - constants.latest_share)
        rows_before = np.bincount(user[~late], minlength=count)
        returns = (rows_before > 0) & (rows_before < np.diff(log.starts))
        draw = rng.random(count)
        stays = _sample((rows_before > 1) & ~returns, draw, constants.queries)
        returns = _sample(returns, draw, constants.queries // 2)
        last = stays[user] & _last_rows(log, constants, rng)

        rest = log.subset(~(late | last))
        # What follows a history is weighed by its lag from the end of that history.
        end = (log.starts[:-1] + np.diff(rest.starts))[user]
        nearest = np.maximum(log.opens - end, 0)
        curve = power_law(constants.horizon_power, constants.horizon)
        weight = mean_over_lags(curve, nearest, np.maximum(log.closes - end, nearest + 1)) * log.interest
        weight *= (last | (late & returns[user])) & (np.bincount(rest.item, minlength=log.item_count) > 0)[
            log.item
        ]
        total = np.bincount(user, weight, count)
        weight *= (_balance(returns & (total > 0), stays & (total > 0), constants) / np.maximum(total, 1e-9))[
            user
        ]
        rows = np.flatnonzero(weight)
        return cls(rest, csr_array((weight[rows], (user[rows], log.item[rows])), shape=log.shape))


def _sample(eligible: Flags, draw: Floats, most: int) -> Flags:
    return np.asarray(eligible & (draw * eligible.sum() < most))


def _last_rows(log: Timeline, constants: Constants, rng: np.random.Generator) -> Flags:
    """Flag a share of each user's rows, up to the horizon: whole moments or, of one moment, any rows."""
    first, end = log.starts[log.user], log.starts[log.user + 1]
    quota = np.clip(np.floor(constants.held_share * (end - first)), 1, constants.horizon)
    last: Flags = (end - log.closes < quota) & (log.opens > first)
    if (rows := np.flatnonzero(log.closes - log.opens == end - first)).size:
        shuffled = rows[np.argsort(log.user[rows] + rng.random(len(rows)) / 2)]
        last[shuffled] = rows - first[rows] < quota[rows]
    return last


def _balance(returns: Flags, stays: Flags, constants: Constants) -> Floats:
    """Weigh the two kinds of user so that each has its say, though no few users speak for all."""
    wanted = constants.latest_weight * stays.sum() / max(int(returns.sum()), 1)
    return np.where(returns, np.clip(wanted, 1, constants.largest_weight), 1.0)
