"""What a personal method supplies: scores for a block of users."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from prefrank.core.arrays import Codes, Flags, Floats, Words
from prefrank.core.stored import Stored
from prefrank.evidence import Comparisons, Ratings
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.preference import Answer

Goal = Literal["like", "next"]

_SCORES_IN_A_BLOCK = 2_000_000


@dataclass(frozen=True)
class Query:
    """The scores that are asked for.

    ``wanted`` has a row for each of ``users`` and a column for each item. Columns past the model's own
    items are candidates with no evidence. Only the best ``top`` of a row need their true scores.
    """

    users: Codes
    wanted: Flags
    top: int
    goal: Goal
    item_keys: Words
    crowd_place: Codes
    """Each column's place in the crowd's order, 0 first. It settles equal scores."""


class Scorer(Stored, ABC):
    """A fitted personal model. It deals in codes alone: ``Ranker`` owns ids, exclusions and ties."""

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
    def for_new_users(self, evidence: Ratings | Comparisons) -> "Scorer":
        """Return a scorer of these users alone, without a refit. The evidence is coded by our items."""

    def block_size(self, width: int) -> int:
        """Say how many users to score at once over this many items: under a second's work."""
        return max(1, min(256, _SCORES_IN_A_BLOCK // width))

    def catalogue(self) -> Flags:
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
