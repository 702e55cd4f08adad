"""A fitted choice model, with the histories of the users whom it ranks for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, ndtri

from prefrank.core.arrays import Codes, Flags, Floats, Singles
from prefrank.core.stored import require, seal
from prefrank.evidence import Events, Ratings
from prefrank.numerics.groups import group_starts
from prefrank.numerics.threads import spans
from prefrank.personal.contenders import Scores
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import ByUser, Update
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import ROWS
from prefrank.personal.methods.sequence.event_log import EventLog
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.model import ChoiceModel, FitInputs, PendingFit
from prefrank.personal.methods.sequence.shortlist import shortlist_size, shortlisted
from prefrank.personal.methods.sequence.signal_kernels import UserItems
from prefrank.personal.preference import Answer
from prefrank.personal.questions import Uncertainty
from prefrank.personal.scorer import Goal, Query, Scorer

# Events say more of what is alike than features do, once an item has some. This was set by looking at lists.
_SHARE_OF_FEATURES_IN_LIKENESS = 0.25
# A newcomer's equal ratings lie at most this far out, which is the normal score of the best in a hundred.
_MAX_NORMAL_SCORE = 2.5
_CELLS_AT_ONCE = 100_000
_SHORTLISTS_IN_A_BLOCK = 128


@dataclass(frozen=True, eq=False)
class ChoiceScorer(Scorer, tag="sequence/scorer"):
    """A score is a utility: an item that scores 1 more is e times as likely to come next.

    The users of ``asking`` who are ``newcomers`` came after the fit. If all of such a user's ratings are
    equal, they count by their place on everybody's scale.
    """

    model: ChoiceModel
    asking: Events | Ratings
    newcomers: Flags
    user_features: Encoded | None
    has_cart: Flags | None = None

    def __post_init__(self) -> None:
        users, model, own = len(self.asking.users), self.model, self.user_features
        require(len(self.asking.items) == model.item_count, "two tables of items differ")
        seal(self.newcomers, "newcomers", np.bool_, (users,))
        if self.has_cart is not None:
            seal(self.has_cart, "carts", np.bool_, (users,))
        require(own is None or len(own) == users, "the features do not fit the users")
        width = 0 if own is None else len(own.encoding.centre)
        require(model.tables is None or model.tables.peers.shape[1] == width, "the peers do not fit")

    @classmethod
    def unfitted(
        cls,
        evidence: Events | Ratings,
        items: Encoded | None,
        users: Encoded | None,
        seed: int,
        counts_middling: bool = True,
    ) -> Self:
        """Hold the evidence. The model is fitted when it is first needed."""
        inputs = FitInputs(evidence, items, users, counts_middling, seed)
        pending = PendingFit(inputs, np.arange(len(evidence.items), dtype=np.int32))
        ratings = evidence if isinstance(evidence, Ratings) else None
        model = ChoiceModel(len(evidence.items), items, ratings, counts_middling, pending)
        return cls(model, evidence, np.zeros(len(evidence.users), dtype=np.bool_), users)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.asking.users), self.model.item_count

    @property
    def reads_equal_ratings(self) -> bool:
        return self.model.ratings is not None

    @cached_property
    def fitted(self) -> Self:
        """The same scorer, with its model fitted."""
        return self if self.model.pending is None else replace(self, model=self.model.fitted)

    def for_goal(self, goal: Goal) -> Self:
        return self.fitted

    def scores(self, query: Query) -> Floats:
        utility, wanted = self.model.utility, query.wanted[:, : self.model.item_count]
        scores = np.full(query.wanted.shape, utility.floor)
        for block in spans(
            len(wanted), 1 + _CELLS_AT_ONCE * len(wanted) // (1 + int(np.count_nonzero(wanted)))
        ):
            (user, item), histories = np.nonzero(wanted[block]), self._histories(query.users[block])
            cells = UserItems(group_starts(user, len(histories)), item.astype(np.int32))
            scores[block][user, item] = utility.of(histories, query.catalogue.popularity, cells)[1]
        return scores

    def contenders(self, query: Query) -> Scores:
        size = shortlist_size(query)
        if size is None:
            return super().contenders(query)
        return shortlisted(self.model.utility, self._histories(query.users), query, size)

    def with_liking(self, scores: Scores, users: Codes, values: Floats) -> Scores:
        """Add the log of the chance of liking each item, given the users' expected normal scores of them."""
        if not self.model.tells_order or not isinstance(self.asking, Ratings):
            return scores
        lead = (values - self._thresholds[users, None]) / constants.LIKING_SPREAD
        doubt = np.log1p(np.exp(-lead.astype(np.float32).clip(min=-50)))
        has_rows = (self.asking.starts[users + 1] > self.asking.starts[users])[:, None]
        return scores._replace(value=scores.value - doubt * (constants.LIKING_POWER * has_rows))

    def block_size(self, query: Query) -> int:
        size = shortlist_size(query)
        if size is None:
            return super().block_size(query)
        return max(1, _SHORTLISTS_IN_A_BLOCK * constants.SHORTLIST // size)

    def for_users(self, evidence: ByUser, features: Encoded | None) -> "ChoiceScorer":
        assert isinstance(evidence, Events | Ratings)
        return ChoiceScorer(self.model, evidence, np.ones(len(evidence.users), dtype=np.bool_), features)

    def completing(self, has_cart: Flags) -> Self:
        return replace(self, has_cart=has_cart)

    def updated(self, update: Update) -> "ChoiceScorer":
        assert isinstance(update.whole, Events | Ratings)
        newcomers = update.spliced(self.newcomers, np.ones(update.changed_count, dtype=np.bool_))
        return ChoiceScorer(self.model.updated(update), update.whole, newcomers, update.features)

    def with_items(self, evidence: ByUser, position: Codes, features: Encoded | None) -> Self:
        assert isinstance(evidence, Events | Ratings)
        return replace(self, model=self.model.with_items(position, evidence.items, features), asking=evidence)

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
        utility, rows = self.model.utility, self._histories(np.array([user], np.int32))
        signals, own = utility.signals, rows.log.item
        values = signals.of(rows, UserItems(np.array([0, len(items)]), signals.stand_in[items]))[1]
        linear, root = utility.signal_weights[int(rows.has_cart[0])].T
        parts = signals.by_row(rows, signals.stand_in[items])
        shares = (linear * values + root * np.sqrt(values)) / np.maximum(parts.sum(axis=0), 1e-30)
        # What is offered again is first of all its own reason.
        added = (
            np.einsum("ris,is->ri", parts, shares)
            + (own[:, None] == items) * rows.log.interest[:, None] * 1e6
        )
        distinct, code = np.unique(own, return_inverse=True)
        totals = np.zeros((len(distinct), len(items)))
        np.add.at(totals, code, added)
        return distinct, totals

    def likeness(self, item: int, history: History) -> Floats:
        """Average the cosines of the items' links and of their factors, and mix in any features'."""
        signals, features = self.model.utility.signals, self.model.item_features
        profiles = signals.tables.links[-1].profiles
        shared = signals.with_new_items(profiles @ profiles[[signals.stand_in[item]]].toarray().T)[:, 0]
        likeness = (self._unit_factors @ self._unit_factors[item].astype(np.float64) + shared) / 2
        if features is not None and features.given[item]:
            share = _SHARE_OF_FEATURES_IN_LIKENESS
            share = share if signals.tables.totals[item, ROWS] else 1 - share
            likeness += share * (features.unit @ features.unit[[item]].toarray()[0] - likeness)
        return np.asarray(likeness)

    def item_basis(self, goal: Goal) -> Singles:
        utility = self.model.utility
        return np.hstack((utility.signals.output_factors, utility.item_terms))

    def uncertainty(self, user: int, history: History) -> Uncertainty:
        """Take a user's interest in an item to be linear in its factors, and known for their own items."""
        design = self._unit_factors.astype(np.float64)
        own = design[history.items_of(user)]
        return Uncertainty(design, np.eye(design.shape[1]) + own.T @ own, 1.0)

    def normal_scores_of_equal_ratings(self) -> Floats:
        """Return where each newcomer's equal ratings lie on everybody's scale, and NaN for other users."""
        flat, below, above = self._places_of_equal_ratings()
        return np.where(
            flat, np.clip(ndtri((1 + below - above) / 2), -_MAX_NORMAL_SCORE, _MAX_NORMAL_SCORE), np.nan
        )

    def _places_of_equal_ratings(self) -> tuple[Flags, Floats, Floats]:
        """Flag the newcomers with equal ratings, and return the shares of all ratings below and above."""
        asking, rating = self.asking, np.zeros(len(self.newcomers))
        if not isinstance(asking, Ratings) or not (flat := self.newcomers & (asking.level_counts == 1)).any():
            return np.zeros(len(rating), dtype=np.bool_), rating, rating
        rating[flat] = asking.value[asking.starts[:-1][flat]]
        below, above = self.model.shares_below_and_above(rating)
        return flat & (below + above > 0), below, above

    def _histories(self, users: Codes) -> Histories:
        tables, log = self.model.utility.signals.tables, self._log.of_users(users)
        now = np.full(len(users), tables.now)
        np.maximum.at(now, log.user, log.time)
        features = (
            np.empty((len(users), 0)) if self.user_features is None else self.user_features.dense[users]
        )
        if self.has_cart is None or tables.basket_links is None:
            return Histories(log, now, features, np.zeros(len(users), dtype=np.bool_))
        return Histories(log, now, features, self.has_cart[users])

    @cached_property
    def _log(self) -> EventLog:
        flat, below, above = self._places_of_equal_ratings()
        return self.model.log(self.asking, below / np.where(flat, below + above, np.nan))

    @cached_property
    def _thresholds(self) -> Floats:
        """The normal score from which each user likes an item. It is lower if most marks are top marks."""
        ratings, share = self.asking, constants.LIKING_LEVELS
        assert isinstance(ratings, Ratings)
        counts = ratings.level_counts
        lower = np.bincount(
            ratings.user, ratings.levels < np.floor(share * counts)[ratings.user], len(counts)
        )
        return np.where(counts > 1, ndtri((lower + 1) / (np.diff(ratings.starts) + 2)), 0)

    @property
    def _unit_factors(self) -> Singles:
        return self.model.utility.signals.unit_factors
