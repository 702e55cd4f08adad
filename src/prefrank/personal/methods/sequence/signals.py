"""Signals: several estimates, each from its own angle, of how likely a user is to take an item next."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles, read_only
from prefrank.numerics.products_kernels import inner_products, item_columns
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import INTEREST, REPEATS, ROWS
from prefrank.personal.methods.sequence.event_log import AGAINST, geometric, mean_over_lags
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.new_items import borrowed_shares
from prefrank.personal.methods.sequence.signal_kernels import (
    FactorRows,
    Search,
    Sources,
    Sparse,
    UserItems,
    mean_cosines,
    sealed,
    signals_of_cells,
    weighted_rows,
)
from prefrank.personal.methods.sequence.tables import Tables, link_curves

_SUCCESSORS, _NEIGHBOURS, _BASKETS = range(3)


class Signal(NamedTuple):
    """A signal is a weighted sum or maximum over a history's rows, to a power. A sparse one has a table."""

    name: str
    power: float
    table: int = 0


@dataclass(frozen=True, eq=False)
class Signals:
    """The signals that some tables give. Most are the root of a chance over the chance of an even draw."""

    tables: Tables
    features: Encoded | None

    @cached_property
    def all(self) -> tuple[Signal, ...]:
        """The sparse signals, then the low-rank ones, and last that of the items' features."""
        low_rank = (Signal(name, 0.5) for name in ("factors of the latest", "factors of all", "peers"))
        return *self._sparse, *low_rank, Signal("features", 2)

    @cached_property
    def borrowed(self) -> csr_array:
        """The shares of the items that stand in for each new one."""
        return borrowed_shares(self.tables.totals[:, ROWS], self.features)

    @cached_property
    def is_new(self) -> Flags:
        """Flag the items that are known only by their features."""
        return np.diff(self.borrowed.indptr) > 0

    @cached_property
    def stand_in(self) -> Codes:
        """For each item, itself or, if it is new, the nearest item that has events."""
        codes = np.arange(len(self.tables), dtype=np.int32)
        codes[self.is_new] = self.borrowed.indices[self.borrowed.indptr[:-1][self.is_new]]
        return codes

    @cached_property
    def input_factors(self) -> Singles:
        """What each item adds to a history's vector."""
        return self.with_new_items(self.tables.factors.inputs(self.tables.totals[:, ROWS]))

    @cached_property
    def unit_factors(self) -> Singles:
        """The same rows at length 1."""
        rows = self.input_factors
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))

    @cached_property
    def output_factors(self) -> Singles:
        """The items' side of the low-rank signals."""
        tables, rows = self.tables, self.tables.totals[:, ROWS]
        after = tables.factors.of_successors(rows, tables.successors) / np.float32(link_curves()[0][-1])
        lifts = np.hstack((after, tables.factors.of_companions(rows))) / np.float32(tables.even_share)
        constant = np.ones((len(rows), min(tables.peers.shape[1], 1)), dtype=np.float32)
        return self.with_new_items(np.hstack((lifts, constant, tables.peers)))

    def with_new_items(self, rows: Singles) -> Singles:
        """Fill in the rows of the new items from those that stand in for them."""
        rows[self.is_new] = self.borrowed[self.is_new] @ rows
        return rows

    def of(
        self, histories: Histories, asked: UserItems, search: Search | None = None
    ) -> tuple[UserItems, Singles]:
        """Return the cells that were asked for and any that a search proposes, and their signals."""
        return self._of_groups(histories, histories.log.starts, histories.features, asked, search)

    def by_row(self, history: Histories, items: Codes) -> Singles:
        """Return what each row of one history adds to each signal of some items, before its power."""
        starts = np.arange(len(history.log) + 1)
        asked = UserItems(starts * len(items), np.tile(items, len(history.log)))
        values = self._of_groups(history, starts, None, asked, None)[1]
        powers = np.array([signal.power for signal in self.all], dtype=np.float32)
        return np.asarray(values ** (1 / powers), np.float32).reshape(
            len(history.log), len(items), len(powers)
        )

    def _of_groups(
        self,
        histories: Histories,
        starts: Offsets,
        features: Floats | None,
        asked: UserItems,
        search: Search | None,
    ) -> tuple[UserItems, Singles]:
        log, (latest, recent, overall), count = histories.log, histories.lag_weights, len(starts) - 1

        def mean_factors(weight: Floats) -> Singles:
            return weighted_rows(Sparse(starts, log.item, weight.astype(np.float32)), self.input_factors)

        peers = np.zeros((count, self._edges[3] - self._edges[2]), dtype=np.float32)
        if features is not None:
            peers[:, :1], peers[:, 1:] = 1, features
        users, head = [mean_factors(latest), mean_factors(overall), peers], (search or _NO_SEARCH).head
        of_head = np.zeros((count, len(users), len(head)), dtype=np.float32)
        for signal, columns in enumerate(self._columns_of(head) if len(head) else ()):
            of_head[:, signal] = inner_products(users[signal], columns, len(head), np.float32)
        *found, values = signals_of_cells(
            self._sources(histories, starts),
            self._links,
            self.tables.passages.index,
            sealed(FactorRows(np.hstack(users), self.output_factors, self._edges, of_head)),
            sealed(asked),
            sealed(search or _NO_SEARCH),
        )
        cells, cosines = UserItems(*found), np.zeros(len(values), dtype=np.float32)  # type: ignore[arg-type]
        if self.features is not None:
            rows = sealed(Sparse(starts, log.item, recent.astype(np.float32)))
            cosines = mean_cosines(rows, self._unit, self.features.unit.shape[1], cells).clip(0)
        return cells, np.column_stack((values, np.float32(constants.FEATURE_GAIN) * cosines**2))

    def _sources(self, histories: Histories, starts: Offsets) -> Sources:
        log, (latest, recent, _), tables = histories.log, histories.lag_weights, self.tables
        item, (ahead, around) = self.stand_in[log.item], link_curves()
        # A link holds the root of a count, and these turn it into the root of a share of its source's events.
        per_event = (tables.totals[item, INTEREST] + constants.ADDED_EVENTS) ** -0.5
        after, near = (
            per_event / np.sqrt(whole * tables.even_share) for whole in (ahead[-1], 2 * around[-1])
        )
        strongest = per_event * np.sqrt(constants.COMPANION_GAIN) * (log.lags[0] < constants.MAX_HISTORY)
        anchors, in_cart = geometric(constants.ANCHOR_DECAY, constants.ANCHORS), histories.in_cart
        weights = [
            log.interest * mean_over_lags(anchors, *log.lags) / anchors[-1],
            after * latest,
            after * recent,
            strongest * np.sqrt(np.minimum(log.interest, 1)),
            strongest * (log.kind == AGAINST),
            near * log.interest * in_cart / np.bincount(log.user, in_cart).clip(1)[log.user],
            *(near * recent * (log.kind == kind + 1) for kind in range(len(tables.types))),
        ]
        context = log.interest * mean_over_lags(tables.passages.index.behind, *log.lags)
        table = np.array([signal.table for signal in self._sparse])
        takes_strongest = np.array([signal.power == 2 for signal in self._sparse])
        columns = starts, item, np.array(weights, dtype=np.float32), context.astype(np.float32)
        return sealed(Sources(*columns, table, takes_strongest, tables.even_share, self.has_repeats))

    def _columns_of(self, head: Codes) -> list[Singles]:
        """Lay out the factors of some items. Most requests have the last one's head, so that is kept."""
        last = self._last_head[0]
        if not np.array_equal(last[0], head):
            rows = self.output_factors[head]
            last = head, [item_columns(rows[:, a:b]) for a, b in pairwise(self._edges) if a < b]
            self._last_head[0] = last
        return last[1]

    @cached_property
    def _last_head(self) -> list[tuple[Codes, list[Singles]]]:
        return [(_NO_CODES, [])]

    @cached_property
    def _edges(self) -> Offsets:
        size = self.input_factors.shape[1]
        return np.array([0, size, 2 * size, self.output_factors.shape[1]])

    @cached_property
    def has_repeats(self) -> bool:
        """Whether users take an item again."""
        return bool(self.tables.totals[:, REPEATS].any())

    @cached_property
    def _sparse(self) -> tuple[Signal, ...]:
        return (
            Signal("continuation", 0.5),
            Signal("successors of the latest", 1, _SUCCESSORS),
            Signal("successors of the recent", 1, _SUCCESSORS),
            Signal("strongest companion", 2, _NEIGHBOURS),
            Signal("against its like", 2, _NEIGHBOURS),
            Signal("cart", 1, _BASKETS),
            *(Signal(f"neighbours {kind + 1}", 1, _NEIGHBOURS) for kind in range(len(self.tables.types))),
        )

    @cached_property
    def _links(self) -> tuple[Sparse, ...]:
        return tuple(Sparse(links.starts, links.item, links.root) for links in self.tables.links)

    @cached_property
    def _unit(self) -> Sparse:
        assert self.features is not None
        unit = self.features.unit
        return sealed(Sparse(unit.indptr.astype(np.int64), unit.indices.astype(np.int32), unit.data))


_NO_CODES = read_only(np.empty(0, dtype=np.int32))
_NO_SEARCH = Search(
    size=0,
    head=_NO_CODES,
    order=_NO_CODES,
    place=_NO_CODES,
    allowed=np.empty(0, dtype=np.bool_),
    banned=sealed(UserItems(np.empty(0, dtype=np.int64), _NO_CODES)),
    base=np.empty((0, 0), dtype=np.float32),
    weights=np.empty((0, 0, 0), dtype=np.float32),
    mode=np.empty(0, dtype=np.int64),
)
