"""Signals: several estimates, each from its own angle, of how likely a user is to take each item next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Singles
from prefrank.numerics.products_kernels import inner_products, item_columns
from prefrank.personal.methods.sequence.constants import Constants, geometric, power_law
from prefrank.personal.methods.sequence.continuation import Continuation
from prefrank.personal.methods.sequence.factors import Factors
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.kernels import add_links
from prefrank.personal.methods.sequence.links import Links
from prefrank.personal.methods.sequence.tables import Tables
from prefrank.personal.timeline import Timeline

_CELLS_IN_A_BLOCK = 300_000


def block_size(item_count: int) -> int:
    """Say how many users' signals to work out at once. Inner products cost as much for one user as for 8."""
    return 8 * max(1, min(8, _CELLS_IN_A_BLOCK // (8 * item_count)))


class Signal(Protocol):
    """A number from 0 up for each user and item. Most are the root of a chance over the uniform chance."""

    def of(self, histories: Histories) -> Singles:
        """Return a row for each user and a column for each item."""

    def by_row(self, history: Histories, items: Codes) -> Floats:
        """Return what each row of one user's history adds for some items, up to a factor for each item."""


@dataclass(frozen=True, eq=False)
class MeanLink:
    """The mean link from the items of a history, which are weighted by lag."""

    links: Links
    curve: Floats

    def of(self, histories: Histories) -> Singles:
        return _over_links(self.links, histories, histories.weights(self.curve), strongest=False)

    def by_row(self, history: Histories, items: Codes) -> Floats:
        return self.links.between(history.item, items) * history.weights(self.curve)[:, None]


@dataclass(frozen=True, eq=False)
class StrongestLink:
    """The highest share of the users of any item in a history who also took the other, as with a sequel."""

    links: Links
    constants: Constants

    def of(self, histories: Histories) -> Singles:
        strength = _over_links(self.links, histories, self._weights(histories), strongest=True)
        # A strength is the root of that share, spread over the reach on both sides and against an even share.
        scale = self.constants.companion_gain * 2 * self.constants.companion_reach / len(self.links)
        return np.asarray(np.float32(scale) * strength * strength)

    def by_row(self, history: Histories, items: Codes) -> Floats:
        every = self.links.between(history.item, items) * self._weights(history)[:, None]
        return np.asarray(every * (every == every.max(axis=0)))

    def _weights(self, histories: Histories) -> Floats:
        is_recent = histories.nearest < self.constants.longest_history
        return np.asarray(np.sqrt(np.minimum(histories.interest, 1)) * is_recent)


@dataclass(frozen=True, eq=False)
class LowRank:
    """A low-rank regression on the items of a history."""

    factors: Factors
    curve: Floats

    def of(self, histories: Histories) -> Singles:
        given = self.factors.given
        mean = histories.mixture(self.curve, len(given)) @ given
        values = inner_products(mean, self.factors.columns, len(given), np.float32)
        return np.asarray(np.sqrt(np.maximum(values, 0, out=values), out=values))

    def by_row(self, history: Histories, items: Codes) -> Floats:
        products = self.factors.given[history.item] @ self.factors.taken[items].T
        return np.asarray(products * history.weights(self.curve)[:, None])


@dataclass(frozen=True, eq=False)
class SharedFeatures:
    """The square of the mean cosine between an item's features and those of a history's items."""

    unit: csr_array
    curve: Floats
    gain: float

    def of(self, histories: Histories) -> Singles:
        mean = histories.mixture(self.curve, self.unit.shape[0]) @ self.unit
        cosines = np.ascontiguousarray((self.unit @ mean.toarray().T).T)
        return np.asarray(self.gain * cosines * cosines, dtype=np.float32)

    def by_row(self, history: Histories, items: Codes) -> Floats:
        cosines = (self.unit[history.item] @ self.unit[items].T).toarray()
        return np.asarray(cosines * history.weights(self.curve)[:, None])


@dataclass(frozen=True, eq=False)
class Peers:
    """The root of how much more often users with these features take an item."""

    columns: Singles
    item_count: int
    least_lift: float

    def of(self, histories: Histories) -> Singles:
        assert histories.features is not None
        lift = 1 + inner_products(histories.features, self.columns, self.item_count, np.float32)
        return np.asarray(np.sqrt(np.maximum(lift, np.float32(self.least_lift))))

    def by_row(self, history: Histories, items: Codes) -> Floats:
        return np.zeros((len(history.item), len(items)))


@dataclass(frozen=True, eq=False)
class Signals:
    """The signals of a log and its tables. ``features`` has a row of length 1 for each item."""

    log: Timeline
    tables: Tables
    features: csr_array | None
    constants: Constants

    @property
    def repeats(self) -> bool:
        """Whether users take an item again."""
        return self.tables.timing.repeats

    @cached_property
    def available(self) -> dict[str, Signal]:
        """The signals that this log can give, by their names in ``SIGNALS``."""
        tables, constants, (latest, recent, whole) = self.tables, self.constants, self._curves
        found: dict[str, Signal] = {}
        if tables.order_factors is not None:
            found = {
                "continuation": Continuation(self.log, constants, self.repeats),
                "successors of the latest": MeanLink(tables.successors, latest),
                "successors of the recent": MeanLink(tables.successors, recent),
                "neighbours of the latest": MeanLink(tables.neighbours, latest),
                "neighbours of the recent": MeanLink(tables.neighbours, recent),
                "factors of the latest": LowRank(tables.order_factors, latest),
                "factors of the recent": LowRank(tables.user_factors, recent),
            }
        found["neighbours of all"] = MeanLink(tables.neighbours, whole)
        found["factors of all"] = LowRank(tables.user_factors, whole)
        found["broad factors of all"] = LowRank(tables.broad_factors, whole)
        found["strongest companion"] = StrongestLink(tables.companions, constants)
        if self.features is not None:
            found["features"] = SharedFeatures(self.features, recent, constants.feature_gain)
        if tables.peers is not None:
            found["peers"] = Peers(item_columns(tables.peers), len(tables), constants.least_lift)
        return found

    def of(self, histories: Histories) -> list[Singles]:
        """Return the values of each available signal."""
        return [signal.of(histories) for signal in self.available.values()]

    def repeat_terms(self, histories: Histories) -> Floats:
        """Describe each item that a user has taken: how much, how lately, and how usual a repeat is."""
        owner, item, pair = histories.seen
        weights = histories.interest, *map(histories.weights, self._curves[:2])
        amount, latest, recent = (np.bincount(pair, each[histories.is_own], len(item)) for each in weights)
        distinct, rows = np.bincount(owner)[owner], np.diff(histories.starts)[owner]
        own_odds = np.log((rows - distinct + 1) / (distinct + self.constants.damping))
        columns = np.log1p(amount), np.sqrt(latest), np.sqrt(recent), self.tables.repeat_odds[item], own_odds
        return np.column_stack((np.ones(len(item)), *columns, np.log(distinct)))

    @cached_property
    def _curves(self) -> tuple[Floats, ...]:
        constants = self.constants
        decays = constants.latest_decay, constants.recent_decay
        # A geometric curve ends where it has fallen to a hundredth.
        short = (geometric(decay, int(np.log(0.01) / np.log(min(decay, 0.999))) + 1) for decay in decays)
        return *short, power_law(constants.overall_power, constants.longest_history)


def _over_links(links: Links, histories: Histories, weight: Floats, *, strongest: bool) -> Singles:
    values = np.zeros((len(histories), len(links)), np.float32)
    add_links(
        histories.owner, histories.item, weight, links.starts, links.item, links.strength, strongest, values
    )
    return values
