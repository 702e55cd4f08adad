"""The choice model of one log, fitted at once or when it is first needed."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import progress
from prefrank.core.stored import Stored, require
from prefrank.evidence import Events, Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.methods.sequence.constants import Constants
from prefrank.personal.methods.sequence.interest import timeline_of
from prefrank.personal.methods.sequence.learning import learn_weights
from prefrank.personal.methods.sequence.rehearsal import Rehearsal
from prefrank.personal.methods.sequence.signals import Signals
from prefrank.personal.methods.sequence.tables import Tables, Timing
from prefrank.personal.methods.sequence.weights import Weights
from prefrank.personal.popularity import has_clock
from prefrank.personal.timeline import Timeline

_FITTING = threading.Lock()


@dataclass(frozen=True, eq=False)
class ChoiceModel(Stored, tag="sequence/model"):
    """The log, with all that its fit depends on. ``tables`` and ``weights`` are None until it is fitted."""

    evidence: Events | Ratings
    item_features: Encoded | None
    user_features: Encoded | None
    constants: Constants
    seed: int
    tables: Tables | None = None
    weights: Weights | None = None

    def __post_init__(self) -> None:
        items, users = self.evidence.items, self.evidence.users
        require(self.seed >= 0, "the seed is negative")
        for features, ids in ((self.item_features, items), (self.user_features, users)):
            require(features is None or len(features) == len(ids), "the features do not fit the ids")
        require((self.tables is None) == (self.weights is None), "the fit is incomplete")
        if self.tables is not None and self.weights is not None:
            require(len(self.tables) == len(items), "the tables do not fit the items")
            peers, features = self.tables.peers, self.user_features
            widths = (
                0 if peers is None else peers.shape[1],
                0 if features is None else len(features.encoding.centre),
            )
            require(widths[0] == widths[1], "the peers do not fit the features")
            terms = self.tables.item_terms.shape[1] + 2 * len(self.parts[0].available)
            require(len(self.weights.first) == terms, "the weights do not fit the signals")

    @property
    def is_fitted(self) -> bool:
        """Whether ``fitted`` would return at once."""
        return self.tables is not None or bool(self._fit)

    def fitted(self) -> Self:
        """Return the fitted model. The work is done once, and always gives the same result."""
        if not self.is_fitted:
            with _FITTING:
                if not self._fit:
                    self._fit.append(self._trained())
        return self if self.tables is not None else self._fit[0]

    @cached_property
    def log(self) -> Timeline:
        """The evidence in order of time."""
        return timeline_of(self.evidence, self.constants)

    @cached_property
    def parts(self) -> tuple[Signals, Weights]:
        """The signals of the whole log and their weights, once it is fitted."""
        assert self.tables is not None
        assert self.weights is not None
        return self._signals_of(self.log, self.tables), self.weights

    @cached_property
    def tells_order(self) -> bool:
        """Whether any user gave two different ratings."""
        return isinstance(self.evidence, Ratings) and bool(self.evidence.level_counts.max(initial=0) > 1)

    def shares_below_and_above(self, rating: Floats) -> tuple[Floats, Floats]:
        """Place ratings on everybody's scale: return the shares of the log's that are lower, and higher."""
        every = self._sorted_ratings
        below, at_or_below = np.searchsorted(every, rating), np.searchsorted(every, rating, side="right")
        return below / max(len(every), 1), (len(every) - at_or_below) / max(len(every), 1)

    @cached_property
    def _sorted_ratings(self) -> Floats:
        return np.sort(self.evidence.value) if isinstance(self.evidence, Ratings) else np.empty(0)

    @cached_property
    def _fit(self) -> list[Self]:
        return []

    def _trained(self) -> Self:
        log, constants = self.log, self.constants
        ordered = bool((log.opens > log.starts[log.user]).any())
        timing = Timing(ordered, has_clock(self.evidence), len(log.repeated_items) > 0)
        features = None if self.user_features is None else self.user_features.dense
        with progress("Learning what comes next", 3) as advance:
            rehearsal = Rehearsal.of(log, timing.clock, constants, np.random.default_rng(self.seed))
            tables = Tables.counted(rehearsal.log, timing, features, constants, self.seed)
            advance(1)
            weights = learn_weights(
                self._signals_of(rehearsal.log, tables), rehearsal.targets, features, self.seed
            )
            advance(1)
            del rehearsal, tables
            return replace(
                self, tables=Tables.counted(log, timing, features, constants, self.seed), weights=weights
            )

    def _signals_of(self, log: Timeline, tables: Tables) -> Signals:
        features = None if self.item_features is None else self.item_features.unit
        return Signals(log, tables, features, self.constants)
