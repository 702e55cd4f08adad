"""The choice model of one log, fitted at once or when it is first needed."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Floats
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Events, Ids, Ratings
from prefrank.personal.blocks import OneBlock
from prefrank.personal.event_types import PLAIN_TYPE, type_names
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.merging import ByUser, Update, users_of
from prefrank.personal.methods.sequence.batch import Batch
from prefrank.personal.methods.sequence.event_log import EventLog
from prefrank.personal.methods.sequence.fitting import fit_blocks, latest_time
from prefrank.personal.methods.sequence.interest import log_of, types_of_interest
from prefrank.personal.methods.sequence.signals import Signals
from prefrank.personal.methods.sequence.tables import Tables
from prefrank.personal.methods.sequence.utility import Utility, term_names

_FITTING = threading.Lock()


@dataclass(frozen=True, eq=False)
class FitInputs(Stored, tag="sequence/inputs"):
    """All that a fit depends on. Every model that is derived from it shares the one result."""

    evidence: Events | Ratings
    item_features: Encoded | None
    user_features: Encoded | None
    counts_middling: bool
    seed: int

    def __post_init__(self) -> None:
        require(self.seed >= 0, "the seed is negative")
        for features, ids in (
            (self.item_features, self.evidence.items),
            (self.user_features, self.evidence.users),
        ):
            require(features is None or len(features) == len(ids), "the features do not fit the ids")

    @property
    def rows_to_fit(self) -> int:
        """How many rows ``result`` would have to count before it returns."""
        return 0 if self._results else len(self.evidence)

    def result(self) -> tuple[Tables, Floats]:
        """Return the tables and the weights. The work is done once, and always gives the same result."""
        evidence = self.evidence
        types = types_of_interest(type_names(evidence) if isinstance(evidence, Events) else (PLAIN_TYPE,))
        with nullcontext() if self._results else _FITTING:
            if not self._results:
                options = self.counts_middling, self.item_features, self.user_features
                self._results.append(fit_blocks(OneBlock(evidence), types, self.seed, *options))
        return self._results[0]

    @cached_property
    def _results(self) -> list[tuple[Tables, Floats]]:
        return []


@dataclass(frozen=True, eq=False)
class PendingFit(Stored, tag="sequence/pending"):
    """A fit that was put off. Its item i is now at ``position[i]``, and its evidence may have grown."""

    inputs: FitInputs
    position: Codes
    grown: Events | Ratings | None = None

    def __post_init__(self) -> None:
        seal(self.position, "position", np.int32, (len(self.inputs.evidence.items),), below=2**31)
        require((np.diff(self.position) > 0).all(), "the items are out of order")


@dataclass(frozen=True, eq=False)
class ChoiceModel(Stored, tag="sequence/model"):
    """It has a ``pending`` fit, or else ``tables`` and ``weights``. ``ratings`` give everybody's scale."""

    item_count: int
    item_features: Encoded | None
    ratings: Ratings | None
    counts_middling: bool
    pending: PendingFit | None
    tables: Tables | None = None
    weights: Floats | None = None

    def __post_init__(self) -> None:
        features, pending, count = self.item_features, self.pending, self.item_count
        require(features is None or len(features) == count, "the features do not fit the items")
        require((pending is None) != (self.tables is None), "the fit is incomplete")
        if pending is not None:
            require((pending.position < count).all(), "an item is out of range")
            require(pending.grown is None or len(pending.grown.items) == count, "two tables of items differ")
        if self.tables is not None:
            require(len(self.tables) == count and self.weights is not None, "the tables do not fit")
            assert self.weights is not None
            seal(self.weights, "weights", np.float64, (2, 2, len(term_names(Signals(self.tables, None)))))

    @cached_property
    def fitted(self) -> Self:
        """The same model, once any pending fit is done."""
        if self.pending is None:
            return self
        inputs, position, grown = self.pending.inputs, self.pending.position, self.pending.grown
        tables, weights = inputs.result()
        model = replace(
            self, pending=None, tables=tables.with_items(position, self.item_count), weights=weights
        )
        if grown is None:
            return model
        return model.with_new_rows(
            replace(inputs.evidence, items=grown.items, item=position[inputs.evidence.item]), grown
        )

    @cached_property
    def utility(self) -> Utility:
        """The signals and their weights."""
        if self.tables is None or self.weights is None:
            return self.fitted.utility
        return Utility(Signals(self.tables, self.item_features), self.weights)

    def log(self, evidence: ByUser, place: Floats | None = None) -> EventLog:
        """Put some users' rows in order of time, as this model reads them."""
        assert isinstance(evidence, Events | Ratings)
        return log_of(evidence, self.utility.signals.tables.types, self.counts_middling, place)

    def updated(self, update: Update) -> Self:
        """Return the model with the new rows counted too. The weights stay as they are."""
        assert isinstance(update.whole, Events | Ratings)
        if self.pending is None:
            return self.with_new_rows(update.before, update.changed)
        return replace(self, pending=replace(self.pending, grown=update.whole))

    def with_items(self, position: Codes, items: Ids, features: Encoded | None) -> Self:
        """Return the model over more items, with ours at ``position``."""
        pending, tables = self.pending, self.tables and self.tables.with_items(position, len(items))
        if pending is not None:
            grown = None if pending.grown is None else pending.grown.over_items(items)
            pending = PendingFit(pending.inputs, position[pending.position], grown)
        return replace(self, item_count=len(items), item_features=features, pending=pending, tables=tables)

    def shares_below_and_above(self, rating: Floats) -> tuple[Floats, Floats]:
        """Place ratings on everybody's scale: return the shares of the log's that are lower, and higher."""
        every = self._sorted_ratings
        below, at_or_below = np.searchsorted(every, rating), np.searchsorted(every, rating, side="right")
        return below / max(len(every), 1), (len(every) - at_or_below) / max(len(every), 1)

    @cached_property
    def tells_order(self) -> bool:
        """Whether any user gave two different ratings."""
        return self.ratings is not None and bool(self.ratings.level_counts.max(initial=0) > 1)

    @cached_property
    def _sorted_ratings(self) -> Floats:
        return np.empty(0) if self.ratings is None else np.sort(self.ratings.value)

    def with_new_rows(self, before: ByUser, after: ByUser) -> Self:
        """Return the fitted model with the rows counted that some users have now, and had not before."""
        assert self.tables is not None
        log = self.log(after)
        is_old = _identities(log, after).is_in(_identities(self.log(before), before).implode()).to_numpy()
        if is_old.all():
            return self
        return replace(
            self, tables=self.tables.added(OneBlock(Batch(log, ~is_old)), latest_time(log.time[~is_old]))
        )


def _identities(log: EventLog, evidence: ByUser) -> pl.Series:
    """Return a hash of what tells each row from all others."""
    user = users_of(evidence).keys[log.user]
    return pl.DataFrame({"user": user, "item": log.item, "time": log.time, "kind": log.kind}).hash_rows()
