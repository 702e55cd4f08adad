"""What a personal method supplies: scores for a block of users."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import expit

from prefrank.core.arrays import Codes, Flags, Floats, Singles
from prefrank.core.stored import Stored
from prefrank.personal.contenders import Rules, Scores
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import Catalogue, History
from prefrank.personal.merging import ByUser, Update
from prefrank.personal.preference import Answer
from prefrank.personal.questions import Uncertainty

Goal = Literal["like", "next"]

_SCORES_IN_A_BLOCK = 2_000_000
# Without them, two items that one and the same person met would be perfectly alike.
_USERS_ADDED_TO_AN_ITEM = 5


@dataclass(frozen=True)
class Query:
    """The scores that are asked for. Only the best ``top`` of a user's need their true values."""

    users: Codes
    rules: Rules
    catalogue: Catalogue
    top: int
    goal: Goal

    @cached_property
    def wanted(self) -> Flags:
        """A row for each user and a column for each item. Those past the model's own have no evidence."""
        return self.rules.wanted(self.users)


class Scorer(Stored, ABC):
    """A fitted personal model, in codes alone. Only the first three members are required."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The number of users and of items."""

    @abstractmethod
    def scores(self, query: Query) -> Floats:
        """Return an array shaped like ``query.wanted``, finite wherever that is true.

        A user's scores must not depend on who else is in the block. Several threads may call at once.
        """

    @abstractmethod
    def for_users(self, evidence: ByUser, features: Encoded | None) -> "Scorer":
        """Return a scorer of these users alone, without a refit. The evidence is coded by our items."""

    def contenders(self, query: Query) -> Scores:
        """Return the scores that the lists are taken from. Override it to score only a shortlist."""
        return Scores(self.scores(query), query.wanted)

    def updated(self, update: Update) -> "Scorer":
        """Return a scorer of earlier and new users. Override it where placing them all again is slow."""
        return self.for_users(update.whole, update.features)

    def with_items(self, evidence: ByUser, position: Codes, features: Encoded | None) -> "Scorer":
        """Return a scorer over more items, with ours at ``position``, if the method ``admits_items``."""
        raise NotImplementedError

    def completing(self, has_cart: Flags) -> "Scorer":
        """Return a scorer that takes the last rows of the flagged users for a basket that is still open."""
        return self

    def for_goal(self, goal: Goal) -> "Scorer":
        """Return a scorer that is ready for this goal, having done whatever the fit put off."""
        return self

    @property
    def reads_equal_ratings(self) -> bool:
        """Whether a newcomer's equal ratings count by their place on everybody's scale."""
        return False

    def contributions(self, user: int, items: Codes, goal: Goal, history: History) -> tuple[Codes, Floats]:
        """Return some of a user's own items, and a row of what each adds to the scores of ``items``.

        It is asked only of a method that ``explains``.
        """
        raise NotImplementedError

    def likeness(self, item: int, history: History) -> Floats:
        """Return how like one item each item is, up to 1. By default, the cosine of who has met them."""
        column = np.zeros(len(history.items), dtype=np.float32)
        column[item] = 1
        counts = history.user_counts + _USERS_ADDED_TO_AN_ITEM
        return np.asarray(history.met.T @ (history.met @ column) / np.sqrt(counts * counts[item]))

    def vectors(self, goal: Goal) -> tuple[Singles, Singles] | None:
        """Return rows for the users and the items whose products are the scores, if there are any."""
        return None

    def item_basis(self, goal: Goal) -> Singles | None:
        """Otherwise return any rows for the items whose combinations come near to the scores."""
        return None

    def uncertainty(self, user: int, history: History) -> Uncertainty | None:
        """Return what is not yet known of a user, if the method can tell."""
        return None

    def block_size(self, query: Query) -> int:
        """Say how many users to score at once for such a query: under a second's work."""
        return max(1, min(256, _SCORES_IN_A_BLOCK // len(query.catalogue)))

    def pool(self) -> Flags:
        """Flag the items that are ranked when no candidates are given."""
        return np.ones(self.shape[1], dtype=np.bool_)

    def unsupported(self, users: Codes) -> Flags:
        """Flag the users for whom nothing personal is known, and who get the crowd's order."""
        return np.zeros(len(users), dtype=np.bool_)

    def compare(self, query: Query, a: int, b: int, history: History) -> Answer:
        """Say whether the query's one user prefers item a to item b. The query wants the catalogue."""
        scores = self.scores(query)[0]
        spread = float(scores[query.wanted[0]].std())
        return Answer(
            probability=float(expit((scores[a] - scores[b]) / spread)) if spread > 0 else 0.5,
            calibrated=False,
            explanation=f"They score {scores[a]:.4g} and {scores[b]:.4g}. The chance is only that gap "
            "against the spread of this user's scores.",
        )
