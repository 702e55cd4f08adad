"""The histories of a block of users at the time of a request, and what they say of the users' own items."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles
from prefrank.numerics.groups import group_of_rows, group_starts
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.event_log import AGAINST, EventLog, geometric, power_law
from prefrank.personal.methods.sequence.signal_kernels import UserItems


class OwnItems(NamedTuple):
    """The distinct pairs of a user and an item, in order. One is taken if it has a row of the target type."""

    key: Offsets
    of_row: Offsets
    is_taken: Flags
    is_in_cart: Flags


@dataclass(frozen=True, eq=False)
class Histories:
    """Each user also has the time of the request, a row of features, and perhaps a basket that is open."""

    log: EventLog
    now: Floats
    features: Floats
    has_cart: Flags

    def __len__(self) -> int:
        return self.log.user_count

    def of_users(self, users: slice) -> "Histories":
        """Return the histories of some consecutive users."""
        log = self.log.of_users(np.arange(users.start, users.stop))
        return Histories(log, self.now[users], self.features[users], self.has_cart[users])

    @cached_property
    def lag_weights(self) -> tuple[Floats, Floats, Floats]:
        """Each row's weight among the latest rows, the recent ones, and all."""
        latest, recent = geometric(constants.LATEST_DECAY), geometric(constants.RECENT_DECAY)
        overall = power_law(constants.OVERALL_POWER, constants.MAX_HISTORY)
        return self.log.lag_weights(latest), self.log.lag_weights(recent), self.log.lag_weights(overall)

    @cached_property
    def in_cart(self) -> Flags:
        """Flag the rows of the open baskets. Without baskets, the last moment is the cart."""
        log = self.log
        basket = log.time if log.basket is None else log.basket
        return np.asarray(self.has_cart[log.user] & (basket == basket[log.starts[1:][log.user] - 1]))

    @cached_property
    def own(self) -> OwnItems:
        """Each user's own items."""
        log = self.log
        key, pair = np.unique(cell_keys(log.user, log.item), return_inverse=True)
        taken, in_cart = (
            np.bincount(pair, x, len(key)) > 0 for x in (log.is_target, log.is_target & self.in_cart)
        )
        return OwnItems(key, pair, taken, in_cart)

    def own_terms(self, kinds: int, half_lives: tuple[float, ...]) -> dict[str, Floats]:
        """Describe how often, how lately, how regularly and in which ways a user met each own item."""
        log, (key, pair, is_taken, _) = self.log, self.own
        age = np.maximum(self.now[log.user] - log.time, 0) if half_lives else log.lags[0].astype(np.float64)
        shortest, middle, longest = half_lives or constants.HALF_LIVES_IN_ROWS
        is_for, (latest, recent, _) = log.kind != AGAINST, self.lag_weights

        def total(values: Floats | Singles | Flags) -> Floats:
            return np.bincount(pair, values, len(key)).astype(np.float64)

        def youngest(ages: Floats, among: Flags) -> Floats:
            least = np.full(len(key), np.inf)
            np.minimum.at(least, pair[among], ages[among])
            return np.where(least < np.inf, least, 0)

        count, since = total(log.is_target), youngest(age, log.is_target)
        gap = (-youngest(-age, log.is_target) - since) / np.maximum(count - 1, 1)
        gaps_waited = np.where(gap > 0, since / np.where(gap > 0, gap, 1), 0)
        user, lately = key >> 32, np.exp2(-age / longest)
        distinct, targets = np.bincount(user, is_taken)[user], np.bincount(user, count)[user]
        amount = log.interest ** (1 / constants.COUNT_POWER)
        terms = {
            "own item": (total(is_for) > 0).astype(np.float64),
            "own amount": np.log1p(total(amount)),
            "own amount, in the last weeks": np.log1p(total(amount * np.exp2(-age / middle))),
            "own, in the last days": np.sqrt(total(is_for * np.exp2(-age / shortest))),
            "own, in the last weeks": np.sqrt(total(is_for * np.exp2(-age / middle))),
            "own, among the latest": np.sqrt(total(latest)),
            "own, among the recent": np.sqrt(total(recent)),
            "time since": np.log1p(youngest(age, is_for) / shortest),
            "regularity, overdue": np.log1p(gaps_waited),
            "regularity, just taken": (gap > 0) * np.exp(-2 * gaps_waited),
            "user's repeats": is_taken
            * np.log((targets - distinct + 1) / (distinct + constants.ADDED_EVENTS)),
            "user's variety": is_taken * np.log1p(distinct) / 2,
            "against the item": np.log1p(total(~is_for)),
        }
        for kind in range(1, kinds + 1):
            terms[f"own count {kind}"] = np.log1p(total(log.kind == kind))
            terms[f"own count lately {kind}"] = np.log1p(total((log.kind == kind) * lately))
        return terms


def cell_keys(user: Codes | Offsets, item: Codes) -> Offsets:
    """Return a number for each pair of a user and an item, which sorts by user."""
    return np.asarray(user.astype(np.int64) << 32 | item)


def keys_of(cells: UserItems) -> Offsets:
    """Return the key of each cell."""
    return cell_keys(group_of_rows(cells.starts), cells.item)


def cells_of(keys: Offsets, user_count: int) -> UserItems:
    """Return the cells of keys that are in order of user."""
    return UserItems(group_starts(keys >> 32, user_count), (keys & (2**32 - 1)).astype(np.int32))


def positions_in(keys: Offsets, wanted: Offsets) -> Offsets:
    """Return where each wanted key is among sorted ones, or −1."""
    at = np.searchsorted(keys, wanted)
    return np.where(np.concatenate((keys, [-1]))[at] == wanted, at, -1)
