"""The terms of a cell, and the weights by which they add up to the log-odds of choosing it (Luce 1959)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles, read_only
from prefrank.numerics.groups import group_of_rows, rows_of_groups
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import INTEREST, LATELY, REPEATS, ROWS, TARGETS
from prefrank.personal.methods.sequence.event_log import AGAINST, EventLog
from prefrank.personal.methods.sequence.histories import Histories, cell_keys, cells_of, keys_of, positions_in
from prefrank.personal.methods.sequence.signal_kernels import Search, UserItems, sealed, weighted_terms
from prefrank.personal.methods.sequence.signals import Signals

# What a log that is too small to learn from gets. These are round numbers, of the size that real logs learn.
_PRIOR = {
    "popularity": 0.1,
    "popularity of the target": 0.1,
    "root of continuation": 0.5,
    "root of successors of the latest": 0.6,
    "root of successors of the recent": 0.3,
    "root of strongest companion": 0.4,
    "root of against its like": -1.0,
    "root of cart": 1.0,
    "root of neighbours": 0.4,
    "root of factors of the latest": 0.5,
    "root of factors of all": 1.0,
    "root of peers": 0.5,
    "root of features": 0.4,
    "own count": 0.5,
    "own count lately": 0.5,
    "against the item": -4.0,
}
# So far down that such an item comes after all those that anything speaks for.
_LAST = 30.0
_MIN_PEER_LIFT = 0.05


class TermValues(NamedTuple):
    """``values`` has a row for each cell and a column for each term. ``own`` is its own item, or −1."""

    values: Singles
    own: Offsets


@dataclass(frozen=True, eq=False)
class Utility:
    """The terms are those of the item, each signal, the root of each, and those of an own item.

    ``weights[cart, taken]`` are for a user with or without an open basket, who has taken the item or not.
    """

    signals: Signals
    weights: Floats

    @classmethod
    def prior(cls, signals: Signals) -> "Utility":
        """Return the utility before anything is learnt."""
        prior = _PRIOR | {f"trend {number + 1}": x for number, x in enumerate(constants.TREND_PRIOR)}
        weights = [
            prior.get(name, prior.get(name.rstrip(" 0123456789"), 0.0)) for name in term_names(signals)
        ]
        return cls(signals, np.tile(weights, (2, 2, 1)) * terms_in_use(signals)[:, None])

    @cached_property
    def names(self) -> list[str]:
        """The name of each term."""
        return term_names(self.signals)

    @cached_property
    def item_terms(self) -> Singles:
        """A row for each item: how popular it is, how often it is taken again, and its trends."""
        totals = self.signals.tables.totals
        rows, interest, targets, repeats = (
            totals[:, column] for column in (ROWS, INTEREST, TARGETS, REPEATS)
        )
        lately = totals[:, LATELY:]
        trends = np.log1p(lately) - np.log1p(np.outer(interest, lately.sum(axis=0)) / max(interest.sum(), 1))
        again = np.log1p(
            constants.ADDED_EVENTS * repeats / ((targets - repeats).clip(0) + constants.ADDED_EVENTS)
        )
        terms = np.column_stack((np.log1p(rows), np.log1p(targets), again, trends))
        return self.signals.with_new_items(terms.astype(np.float32))

    @cached_property
    def signal_weights(self) -> Singles:
        """Without a cart and with one, a row for each signal: its weight, and that of its root."""
        first, count = self.item_terms.shape[1], len(self.signals.all)
        weights = self.weights[:, 0, first : first + 2 * count].reshape(2, 2, count)
        return np.ascontiguousarray(weights.transpose(0, 2, 1), dtype=np.float32)

    def search(self, histories: Histories, allowed: Flags, banned: Offsets, size: int) -> Search:
        """Say how to propose a shortlist of the allowed items, without the cells that have these keys."""
        order, cells = self._order[0], sealed(cells_of(np.sort(banned), len(histories)))
        count = max(constants.POPULAR_ITEMS, 4 * size)
        head = order[:count] if allowed[order[:count]].all() else order[allowed[order]][:count]
        mode = histories.has_cart.astype(np.int64)
        return Search(size, head, *self._order, allowed, cells, self._base, self.signal_weights, mode)

    def terms(self, histories: Histories, cells: UserItems, signals: Singles) -> TermValues:
        """Return the terms of some cells. Those of an own item are left out if no cell has one."""
        values = [self.item_terms[cells.item], signals, np.sqrt(signals)]
        own = positions_in(histories.own.key, keys_of(cells))
        if (own >= 0).any():
            tables = self.signals.tables
            terms = histories.own_terms(len(tables.types), tables.half_lives).values()
            values.append(np.array(list(terms), dtype=np.float32).T[own] * (own >= 0)[:, None])
        return TermValues(np.concatenate(values, axis=1), own)

    def of(
        self, histories: Histories, popularity: Floats, asked: UserItems, search: Search | None = None
    ) -> tuple[UserItems, Floats]:
        """Return the cells that were asked for and any that a search proposes, and their utilities.

        A history that shows less interest than one event does is filled up with the crowd's ``popularity``.
        """
        cells, signals = self.signals.of(histories, asked, search)
        terms, user = self.terms(histories, cells, signals), group_of_rows(cells.starts)
        utility = self._summed(histories, user, cells.item, terms, popularity)
        if (new := np.flatnonzero(self.signals.is_new[cells.item])).size:
            linear, root = self.signal_weights[histories.has_cart[user[new]].astype(int), -1].T
            utility[new] = linear * signals[new, -1] + root * np.sqrt(signals[new, -1])
            utility[new] += self._borrowed(histories, user[new], cells.item[new], popularity)
        utility[self._is_unknown[cells.item] & (terms.own < 0)] = self.floor
        # What is in the cart has been chosen already.
        if histories.has_cart.any():
            utility -= _LAST * np.append(histories.own.is_in_cart, False)[terms.own]
        return cells, utility

    @property
    def floor(self) -> float:
        """The utility of an item of which nothing is known."""
        return -_LAST

    def _summed(
        self, histories: Histories, user: Codes, item: Codes, terms: TermValues, popularity: Floats
    ) -> Floats:
        log, is_taken = histories.log, np.append(histories.own.is_taken, False)[terms.own]
        choice, weights = 2 * histories.has_cart[user] + is_taken, self.weights.reshape(4, -1)
        utility = weighted_terms(terms.values, read_only(weights), choice)
        trust = np.minimum(np.bincount(log.user, log.interest, len(histories)), 1)[user]
        if (trust < 1).any():
            usual = np.log(popularity[item] / self.signals.tables.even_share + 1e-6)
            of_dislikes = weights * ["against" in name for name in self.names]
            usual += weighted_terms(terms.values, read_only(of_dislikes), choice)
            if histories.features.shape[1]:
                usual += np.log(np.maximum(terms.values[:, self.names.index("peers")] ** 2, _MIN_PEER_LIFT))
            utility = np.where(trust < 1, trust * utility + (1 - trust) * usual, utility)
        return np.asarray(utility)

    def _borrowed(self, histories: Histories, user: Codes, item: Codes, popularity: Floats) -> Floats:
        """Average the utilities of the items that stand in, apart from what their own features add."""
        shares, log, own = self.signals.borrowed, histories.log, histories.own
        cell, at = rows_of_groups(shares.indptr.astype(np.int64), item)
        keys, position = np.unique(cell_keys(user[cell], shares.indices[at]), return_inverse=True)
        cells, signals = self.signals.of(histories, cells_of(keys, len(histories)))
        signals[:, -1] = 0
        values = np.hstack((self.item_terms[cells.item], signals, np.sqrt(signals)))
        terms = TermValues(values, np.full(len(keys), -1))
        utility = self._summed(histories, group_of_rows(cells.starts), cells.item, terms, popularity)
        liking = np.log1p(np.bincount(own.of_row, log.interest)) - (
            np.bincount(own.of_row, log.kind == AGAINST) > 0
        )
        utility += constants.WEIGHT_OF_OWN_SIMILAR * np.append(liking, 0)[positions_in(own.key, keys)]
        return np.asarray(
            np.bincount(cell, utility[position] * shares.data[at], len(item)) - constants.NEW_ITEM_PENALTY
        )

    @cached_property
    def _is_unknown(self) -> Flags:
        return np.asarray((self.signals.tables.totals[:, ROWS] == 0) & ~self.signals.is_new)

    @cached_property
    def _base(self) -> Singles:
        base = np.einsum("mt,it->mi", self.weights[:, 0, : self.item_terms.shape[1]], self.item_terms)
        base -= _LAST * self._is_unknown + constants.NEW_ITEM_PENALTY * self.signals.is_new
        return np.ascontiguousarray(base, dtype=np.float32)

    @cached_property
    def _order(self) -> tuple[Codes, Codes]:
        """The items from the most popular of late to the least, and each one's place in that order."""
        lately = self.item_terms[:, 0] + (self.item_terms[:, -2] if self.signals.tables.half_lives else 0)
        order = np.argsort(self._is_unknown - lately, kind="stable")
        return order.astype(np.int32), np.argsort(order).astype(np.int32)


def terms_in_use(signals: Signals) -> Flags:
    """Flag the terms that count without a cart, and with one."""
    is_for_carts = np.array([name.endswith(constants.CART_SIGNALS) for name in term_names(signals)])
    return ~np.outer([signals.tables.basket_links is not None, False], is_for_carts)


def term_names(signals: Signals) -> list[str]:
    """Return the name of each term. A number at its end is that of a half-life or of a type."""
    tables, none = signals.tables, np.empty(0)
    rows = none.astype(np.int32), none, none.astype(np.float32), none.astype(np.int8), none > 0, None
    nobody = Histories(EventLog(0, np.zeros(1, np.int64), *rows), none, none[:, None], none > 0)
    return [
        *("popularity", "popularity of the target", "item's repeats"),
        *(f"trend {number + 1}" for number in range(len(tables.half_lives))),
        *(prefix + signal.name for prefix in ("", "root of ") for signal in signals.all),
        *nobody.own_terms(len(tables.types), tables.half_lives),
    ]
