"""Rows that are held out at first, and the requests that the weights are learnt from."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Words
from prefrank.numerics.groups import group_starts, rows_of_groups, starts_of_sizes
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import Batch
from prefrank.personal.methods.sequence.event_log import EventLog, mean_over_lags, power_law
from prefrank.personal.methods.sequence.histories import Histories, cell_keys

# The usual lag at which a later row stops counting. It only has to exceed what a user takes in a few weeks.
_LATE_HORIZON = 200


class Queries(NamedTuple):
    """Histories, and the weight of each cell that came next. Those that are current end at the cut."""

    histories: Histories
    target: Offsets
    weight: Floats
    is_current: Flags


class HoldoutRule(NamedTuple):
    """Every row after the ``cut`` is held out, and so are the last rows of other users with a low draw."""

    cut: float
    max_draw: float


@dataclass(frozen=True, eq=False)
class Cohort:
    """Some users' rows, a random key for each user that follows from their id, and their features."""

    log: EventLog
    keys: Words
    features: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put several cohorts end to end."""
        keys, features = np.concatenate([p.keys for p in parts]), np.concatenate([p.features for p in parts])
        return cls(EventLog.joined([part.log for part in parts]), keys, features)

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.log)

    @cached_property
    def draw(self) -> Floats:
        """A number from 0 to 1 for each user."""
        return _uniform(self.keys, 0)

    def sample(self, share: float) -> "Cohort":
        """Return the users whose draw is below a share."""
        users = np.flatnonzero(self.draw < share)
        return Cohort(self.log.of_users(users), self.keys[users], self.features[users])

    def rule(self, has_clock: bool, share: float) -> HoldoutRule:
        """Decide what to hold out, given that these users are the ``sample`` of a share."""
        log, cut = self.log, np.inf
        if has_clock and log.is_target.any():
            late = np.clip(constants.LATE_TARGETS / log.is_target.sum(), *constants.LATE_SHARES)
            cut = float(np.quantile(log.time[log.is_target], 1 - late, method="higher"))
        draws = np.sort(self.draw[self._may_lose_last_rows(cut)])
        return HoldoutRule(cut, float(draws[constants.QUERIES]) if len(draws) > constants.QUERIES else share)

    def held(self, rule: HoldoutRule) -> Flags:
        """Flag the rows that are held out."""
        users = np.flatnonzero(self._may_lose_last_rows(rule.cut) & (self.draw < rule.max_draw))
        held = self.log.time > rule.cut
        held[rows_of_groups(self.log.starts, users)[1]] = _last_rows(
            self.log.of_users(users), self.keys[users]
        )
        return held

    def earlier(self, rule: HoldoutRule) -> Batch:
        """Return the rows that are not held out."""
        log = self.log.subset(~self.held(rule))
        return Batch(log, np.ones(len(log), dtype=np.bool_))

    def later(self, rule: HoldoutRule) -> Batch:
        """Return the rows that are held out, within their users' histories."""
        held = self.held(rule)
        keep = (np.bincount(self.log.user[held], minlength=self.log.user_count) > 0)[self.log.user]
        return Batch(self.log.subset(keep), held[keep])

    def next_queries(self, rule: HoldoutRule) -> Queries:
        """Ask what users take on coming back after the cut, and what the others take straight away."""
        log, held = self.log, self.held(rule)
        rest, is_late = log.subset(~held), np.bincount(log.user, log.time > rule.cut, log.user_count) > 0
        end = (log.starts[:-1] + np.diff(rest.starts))[log.user]
        nearest = np.maximum(log.moments[0] - end, 0)
        lags = nearest, np.maximum(log.moments[1] - end, nearest + 1)
        soon, late = power_law(1, constants.HORIZON), power_law(constants.LATE_POWER, _LATE_HORIZON)
        # Where the target is rare, the next one may lie many rows on.
        weight = np.where(is_late[log.user], mean_over_lags(late, *lags), mean_over_lags(soon, *lags) + 1e-6)
        weight *= log.interest * log.is_target * held
        total = np.bincount(log.user, weight, log.user_count)
        is_usable = (total > 0) & (np.diff(rest.starts) > 0)
        returning = _lowest(self.draw, is_usable & is_late, constants.QUERIES // 2)
        users = np.union1d(returning, np.flatnonzero(is_usable & ~is_late))
        scale = np.where(is_late, total.clip(1, constants.MAX_QUERY_WEIGHT), 1)[users] / total[users]
        # A request comes at some time between two events, so an earlier one is put halfway.
        last = log.starts[users] + np.diff(rest.starts)[users] - 1
        now = np.where(is_late[users], rule.cut, (log.time[last] + log.time[last + 1]) / 2)
        histories = Histories(rest.of_users(users), now, self.features[users], np.zeros(len(users), np.bool_))
        query, rows = rows_of_groups(log.starts, users)
        return _queries(histories, query, log.item[rows], weight[rows] * scale[query], is_late[users])

    def cart_queries(self, rule: HoldoutRule) -> Queries:
        """Ask for the rest of held-out baskets from their first few rows, half of them with a history."""
        log, held = self.log, self.held(rule)
        baskets, origin = log.subset(held).by_basket()
        origin, sizes = np.flatnonzero(held)[origin], np.diff(baskets.starts)
        first = origin[baskets.starts[:-1]]
        keys = self.keys[log.user[first]] + (first - log.starts[log.user[first]]).astype(np.uint64)
        chosen = _lowest(_uniform(keys, 1), sizes > 1, constants.QUERIES // 2)
        query, rows = rows_of_groups(baskets.starts, chosen)
        rows, keys, user = origin[rows], keys[chosen], log.user[first[chosen]]
        rows = rows[np.lexsort((_uniform(keys[query], log.item[rows]), log.time[rows], query))]
        cart_sizes = np.minimum(sizes[chosen] - 1, constants.MAX_CART) * _uniform(keys, 2) ** 2
        in_cart = np.arange(len(rows)) - group_starts(query, len(chosen))[query] <= cart_sizes[query]
        owner, before = rows_of_groups(log.starts, user)
        is_known = ~held[before] & (_uniform(keys, 3) < 0.5)[owner]
        owner = np.concatenate((owner[is_known], query[in_cart]))
        given = np.concatenate((before[is_known], rows[in_cart]))[np.argsort(owner, kind="stable")]
        carts = log.taken(given, group_starts(owner, len(chosen)))
        now = carts.time[carts.starts[1:] - 1]
        histories = Histories(carts, now, self.features[user], np.ones(len(chosen), dtype=np.bool_))
        weight = (log.is_target[rows] & ~in_cart).astype(np.float64)
        weight /= np.sqrt(np.bincount(query, weight).clip(1))[query]
        return _queries(histories, query, log.item[rows], weight, now > rule.cut)

    def _may_lose_last_rows(self, cut: float) -> Flags:
        starts = self.log.starts
        return np.asarray((np.diff(starts) > 1) & (np.append(self.log.time, 0)[starts[1:] - 1] <= cut))


def _last_rows(log: EventLog, keys: Words) -> Flags:
    """Flag the rows from a user's last few targets on: whole moments or, of a single moment, any rows."""
    first, end, (opens, closes) = log.starts[log.user], log.starts[log.user + 1], log.moments
    targets_before = starts_of_sizes(log.is_target)
    targets = targets_before[end] - targets_before[first]
    quota = np.minimum(np.clip(np.floor(constants.HELD_SHARE * targets), 1, constants.HORIZON), targets)
    latest_target = np.maximum.accumulate(np.where(log.is_target, np.arange(len(log)), -1))[closes - 1]
    last: Flags = (targets_before[end] - targets_before[closes] < quota) & (opens > first)
    last &= (latest_target >= opens) | (targets_before[end] - targets_before[opens] < quota)
    if (rows := np.flatnonzero(closes - opens == end - first)).size:
        shuffled = rows[np.lexsort((_uniform(keys[log.user[rows]], log.item[rows]), log.user[rows]))]
        last[shuffled] = rows - first[rows] < quota[rows]
    return last


def _queries(histories: Histories, query: Codes, item: Codes, weight: Floats, is_current: Flags) -> Queries:
    target, position = np.unique(cell_keys(query, item)[weight > 0], return_inverse=True)
    return Queries(
        histories, target, np.bincount(position, weight[weight > 0]).astype(np.float64), is_current
    )


def _lowest(draw: Floats, eligible: Flags, count: int) -> Offsets:
    found = np.flatnonzero(eligible)
    return np.sort(found[np.argsort(draw[found], kind="stable")[:count]])


def _uniform(keys: Words, salt: Codes | int) -> Floats:
    """Mix keys with a salt into numbers from 0 to 1, by the finaliser of SplitMix64."""
    mixed = keys + (np.atleast_1d(salt).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)
