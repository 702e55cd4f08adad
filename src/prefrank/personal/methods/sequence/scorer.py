"""A fitted choice model, with the histories of the users whom it ranks for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, ndtri

from prefrank.core.arrays import Codes, Flags, Floats, Singles
from prefrank.core.stored import require, seal
from prefrank.evidence import Events, Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import ByUser, Update
from prefrank.personal.methods.sequence.catalogue import Catalogue
from prefrank.personal.methods.sequence.constants import CURRENT, Constants
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.interest import timeline_of
from prefrank.personal.methods.sequence.model import ChoiceModel
from prefrank.personal.methods.sequence.signals import block_size
from prefrank.personal.preference import Answer
from prefrank.personal.questions import Uncertainty
from prefrank.personal.scorer import Goal, Query, Scorer
from prefrank.personal.timeline import Timeline

_SHARE_OF_FEATURES_IN_LIKENESS = 0.25


@dataclass(frozen=True, eq=False)
class ChoiceScorer(Scorer, tag="sequence/scorer"):
    """A score is a utility: an item that scores 1 more is e times as likely to come next.

    The users of ``asking`` who are ``newcomers`` came after the fit. If all of such a user's ratings are
    equal, they count by their place on everybody's scale.
    """

    offered: Catalogue
    asking: Events | Ratings
    newcomers: Flags
    user_features: Encoded | None

    def __post_init__(self) -> None:
        users, fitted = len(self.asking.users), self.offered.model.user_features
        require(len(self.asking.items) == len(self.offered), "two tables of items differ")
        seal(self.newcomers, "newcomers", np.bool_, (users,))
        own = self.user_features
        require((own is None) == (fitted is None), "the users' features are missing")
        require(own is None or len(own) == users, "the features do not fit the users")

    @classmethod
    def unfitted(
        cls,
        evidence: Events | Ratings,
        items: Encoded | None,
        users: Encoded | None,
        seed: int,
        constants: Constants = CURRENT,
    ) -> Self:
        """Hold the evidence. The model is fitted when it is first needed."""
        model = ChoiceModel(evidence, items, users, constants, seed)
        catalogue = Catalogue(model, np.arange(len(evidence.items), dtype=np.int32), items)
        return cls(catalogue, evidence, np.zeros(len(evidence.users), dtype=np.bool_), users)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.asking.users), len(self.offered)

    @property
    def reads_equal_ratings(self) -> bool:
        return isinstance(self.offered.model.evidence, Ratings)

    @cached_property
    def fitted(self) -> Self:
        """The same scorer, with its model fitted."""
        catalogue = self.offered.fitted
        return self if catalogue is self.offered else replace(self, offered=catalogue)

    def scores(self, query: Query) -> Floats:
        catalogue, (signals, weights) = self.offered, self.offered.model.parts
        histories = self._histories(query.users)
        values = signals.of(histories)
        utility = weights.utilities(signals, values)
        trust = np.minimum(np.bincount(histories.owner, histories.interest, len(utility)), 1)
        for user in np.flatnonzero(trust < 1):
            usual = np.log(query.catalogue.popularity[catalogue.position] * utility.shape[1] + 1e-6)
            if "peers" in signals.available:
                usual += 2 * np.log(values[-1][user])
            utility[user] = trust[user] * utility[user] + (1 - trust[user]) * usual
        scores = catalogue.spread(utility, query.wanted.shape[1])
        own = histories.owner[histories.is_own], catalogue.position[histories.item[histories.is_own]]
        if query.wanted[own].any():
            owner, item, _ = histories.seen
            scores[owner, catalogue.position[item]] += weights.repeat_effects(signals, histories, values)
        return scores

    def scores_with_liking(self, query: Query, values: Floats) -> Floats:
        """Add the log of the chance of liking each item, given the user's expected normal score of it."""
        model, scores = self.offered.model, self.scores(query)
        if model.tells_order and isinstance(self.asking, Ratings):
            lead = (values - self._thresholds[query.users, None]) / model.constants.liking_spread
            doubt = np.log1p(np.exp(-lead.astype(np.float32).clip(min=-50)))
            has_rows = (self.asking.starts[query.users + 1] > self.asking.starts[query.users])[:, None]
            scores -= doubt * (model.constants.liking_power * has_rows)
        return scores

    def block_size(self, query: Query) -> int:
        return block_size(len(query.catalogue))

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Self:
        assert isinstance(evidence, Events | Ratings)
        everybody = np.ones(len(evidence.users), dtype=np.bool_)
        return replace(self, asking=evidence, newcomers=everybody, user_features=features)

    def updated(self, update: Update) -> Self:
        assert isinstance(update.whole, Events | Ratings)
        newcomers = update.spliced(self.newcomers, np.ones(update.changed_count, dtype=np.bool_))
        return replace(self, asking=update.whole, newcomers=newcomers, user_features=update.features)

    def with_items(self, evidence: ByUser, position: Codes, features: Encoded | None) -> Self:
        assert isinstance(evidence, Events | Ratings)
        catalogue = self.offered
        return replace(
            self, offered=Catalogue(catalogue.model, position[catalogue.position], features), asking=evidence
        )

    def compare(self, query: Query, a: int, b: int, history: History) -> Answer:
        scores = self.scores(query)[0]
        return Answer(
            probability=float(expit(scores[a] - scores[b])),
            calibrated=False,
            explanation=f"They score {scores[a]:.2f} and {scores[b]:.2f}. The chance is that of taking the "
            "first next, given that it is one of the two.",
        )

    def contributions(self, user: int, items: Codes, goal: Goal, history: History) -> tuple[Codes, Floats]:
        """Share what each signal adds to an item's utility among the rows that make up that signal."""
        (signals, weights), log = self.offered.model.parts, self._timeline
        own, stand_in = log.item[log.starts[user] : log.starts[user + 1]], self.offered.stand_in[items]
        rows = self._histories(np.array([user], np.int32))
        targets, target = np.unique(stand_in.clip(0), return_inverse=True)
        added = np.zeros((len(own), len(targets)))
        for signal, (linear, root) in zip(
            signals.available.values(), weights.of_signals(signals), strict=True
        ):
            value, parts = signal.of(rows)[0, targets], signal.by_row(rows, targets).clip(0)
            added += parts * (linear * value + root * np.sqrt(value)) / np.maximum(parts.sum(axis=0), 1e-30)
        added = added[:, target] * (stand_in >= 0)
        # What is offered again is first of all its own reason.
        added += (own[:, None] == items) * rows.interest[:, None] * 1e6
        distinct, code = np.unique(own, return_inverse=True)
        totals = np.zeros((len(distinct), len(items)))
        np.add.at(totals, code, added)
        return distinct, totals

    def likeness(self, item: int, history: History) -> Floats:
        """Average the cosines of the items' neighbours and of their factors, and mix in any features'."""
        catalogue, features = self.offered, self.offered.features
        likeness = self._unit_factors @ self._unit_factors[item].astype(np.float64)
        if (own := catalogue.stand_in[item]) >= 0:
            profiles = catalogue.model.parts[0].tables.neighbours.profiles
            shared = profiles @ profiles[[own]].toarray()[0]
            likeness = (likeness + catalogue.spread_rows(shared[:, None])[:, 0]) / 2
        if features is not None and features.given[item]:
            share = (
                _SHARE_OF_FEATURES_IN_LIKENESS
                if catalogue.has_events[item]
                else 1 - _SHARE_OF_FEATURES_IN_LIKENESS
            )
            likeness += share * (features.unit @ features.unit[[item]].toarray()[0] - likeness)
        return np.asarray(likeness)

    def item_basis(self, goal: Goal) -> Singles:
        tables = self.offered.model.parts[0].tables
        factors = [part.taken for part in (tables.order_factors, tables.user_factors) if part is not None]
        return self.offered.spread_rows(np.hstack((*factors, tables.item_terms), dtype=np.float32))

    def uncertainty(self, user: int, history: History) -> Uncertainty:
        """Take a user's interest in an item to be linear in its factors, and known for their own items."""
        design = self._unit_factors.astype(np.float64)
        own = design[history.items_of(user)]
        return Uncertainty(design, np.eye(design.shape[1]) + own.T @ own, 1.0)

    def normal_scores_of_equal_ratings(self) -> Floats:
        """Return where each newcomer's equal ratings lie on everybody's scale, and NaN for other users."""
        flat, below, above = self._places_of_equal_ratings()
        largest = self.offered.model.constants.largest_normal_score
        return np.where(flat, np.clip(ndtri((1 + below - above) / 2), -largest, largest), np.nan)

    def _places_of_equal_ratings(self) -> tuple[Flags, Floats, Floats]:
        """Flag the newcomers with equal ratings, and return the shares of all ratings below and above."""
        asking, rating = self.asking, np.zeros(len(self.newcomers))
        if not isinstance(asking, Ratings) or not (flat := self.newcomers & (asking.level_counts == 1)).any():
            return np.zeros(len(rating), dtype=np.bool_), rating, rating
        rating[flat] = asking.value[asking.starts[:-1][flat]]
        below, above = self.offered.model.shares_below_and_above(rating)
        return flat & (below + above > 0), below, above

    def _histories(self, users: Codes) -> Histories:
        features = None if self.user_features is None else self.user_features.dense
        return self.offered.in_log(Histories.of(self._timeline, users, features))

    @cached_property
    def _timeline(self) -> Timeline:
        model = self.offered.model
        if self.asking is model.evidence and not self.newcomers.any():
            return model.log
        flat, below, above = self._places_of_equal_ratings()
        return timeline_of(self.asking, model.constants, below / np.where(flat, below + above, np.nan))

    @cached_property
    def _thresholds(self) -> Floats:
        """The normal score from which each user likes an item. It is lower if most marks are top marks."""
        ratings, share = self.asking, self.offered.model.constants.liking_levels
        assert isinstance(ratings, Ratings)
        counts = ratings.level_counts
        lower = np.bincount(
            ratings.user, ratings.levels < np.floor(share * counts)[ratings.user], len(counts)
        )
        return np.where(counts > 1, ndtri((lower + 1) / (np.diff(ratings.starts) + 2)), 0)

    @cached_property
    def _unit_factors(self) -> Singles:
        rows = self.offered.spread_rows(self.offered.model.parts[0].tables.user_factors.given)
        return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12))
