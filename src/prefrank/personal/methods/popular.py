"""The baselines that only count: what everybody takes, and what the user takes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import columns
from prefrank.core.stored import require, seal
from prefrank.evidence import Events, Rankings, Ratings
from prefrank.numerics.groups import rows_of_groups
from prefrank.personal.blocks import OneBlock
from prefrank.personal.event_types import roles_of_rows
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.merging import ByUser, Update, users_of
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.popularity import damped, has_clock, liked_amounts, popularity
from prefrank.personal.scorer import Query, Scorer

# Small enough that popularity only settles equal counts.
_WORTH_OF_POPULARITY = 1e-3


@documented
@dataclass(frozen=True, kw_only=True)
class Popular(PersonalMethod):
    """The same list for everybody: each item's share of the events, or of the liked ratings.

    Where times are a real clock, a row's weight halves with every ``half_life`` days of age. A row's count
    adds to its weight only by its logarithm, so that one bulk order does not make an item popular. Of
    events with types, only those that are predicted count. The cost is a few passes over the evidence.
    """

    name = "popular"
    takes = (Events, Ratings, Rankings)
    honours = frozenset({"judges", "weights", "time", "event types"})
    goals = ("like", "next")
    admits_items, needs_order = True, False

    half_life: Literal["auto"] | float | None = setting(
        "auto",
        "Days in which a row's weight halves. auto: whatever best predicts the latest tenth.",
        above=0,
    )
    liked: float | None = setting(None, "The lowest rating that counts. none: each user's upper half.")

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        check_liked(self.liked, evidence)
        if isinstance(self.half_life, float) and not has_clock(evidence):
            raise PrefrankError(
                "half_life needs times that compare between users, and the evidence has none. Name their "
                f"column with {columns(time='NAME')}, or leave half_life out."
            )
        return PopularScorer(self, len(evidence.users), self.shares(evidence))

    def shares(self, evidence: ByUser) -> Floats:
        """Return each item's score."""
        return popularity(OneBlock(evidence), self.half_life, self.liked)


def check_liked(liked: float | None, evidence: Events | Ratings) -> None:
    """Refuse the setting ``liked`` where it could do nothing."""
    if liked is not None and isinstance(evidence, Events):
        raise PrefrankError(
            "liked is the lowest rating that counts, and events have no ratings. Leave it out."
        )


@dataclass(frozen=True, eq=False)
class PopularScorer(Scorer, tag="popular/scorer"):
    """Each item's share."""

    method: Popular
    user_count: int
    shares: Floats

    def __post_init__(self) -> None:
        seal(self.shares, "shares", np.float64, (None,))

    @property
    def shape(self) -> tuple[int, int]:
        return self.user_count, len(self.shares)

    def scores(self, query: Query) -> Floats:
        return np.tile(np.pad(self.shares, (0, len(query.catalogue.unseen))), (len(query.users), 1))

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Scorer:
        return replace(self, user_count=len(users_of(evidence)))

    def updated(self, update: Update) -> Scorer:
        return replace(self, user_count=len(update.source), shares=self.method.shares(update.whole))

    def with_items(self, evidence: ByUser, position: Codes, features: Encoded | None) -> Scorer:
        return replace(
            self, shares=np.bincount(position, self.shares, len(evidence.items)).astype(np.float64)
        )


@documented
@dataclass(frozen=True, kw_only=True)
class Frequent(PersonalMethod):
    """What each user takes most, followed by what is popular. It is the baseline where repeats count.

    An item's score is the number of occasions on which the user took it, where a large count adds a little.
    An event that only shows interest, such as a view, counts for the number of predicted events that the log
    has for each such event, up to 1. A liked rating counts as one occasion, and recent popularity
    settles equal counts. The cost is one pass over a user's events.
    """

    name = "frequent"
    takes = (Events, Ratings, Rankings)
    honours = frozenset({"judges", "weights", "time", "event types"})
    goals = ("like", "next")
    admits_items, needs_order = True, False

    def _train(self, evidence: ByUser) -> Scorer:
        if isinstance(evidence, Ratings):
            return FrequentScorer(evidence, 0.0)
        assert isinstance(evidence, Events)
        targets, against = (int(flags.sum()) for flags in roles_of_rows(evidence))
        return FrequentScorer(evidence, targets / max(len(evidence) - targets - against, targets, 1))


@dataclass(frozen=True, eq=False)
class FrequentScorer(Scorer, tag="frequent/scorer"):
    """The users' events, of which one that only shows interest is worth ``share_of_a_view``."""

    events: Events | Ratings
    share_of_a_view: float

    def __post_init__(self) -> None:
        require(0 <= self.share_of_a_view <= 1, "a share is out of range")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.events.users), len(self.events.items)

    def scores(self, query: Query) -> Floats:
        scores = np.tile(_WORTH_OF_POPULARITY * query.catalogue.popularity, (len(query.users), 1))
        user, rows = rows_of_groups(self.events.starts, query.users)
        np.add.at(scores, (user, self.events.item[rows]), self._worth[rows])
        return scores

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Scorer:
        assert isinstance(evidence, Events | Ratings)
        return replace(self, events=evidence)

    def with_items(self, evidence: ByUser, position: Codes, features: Encoded | None) -> Scorer:
        return self.for_users(evidence, None)

    @cached_property
    def _worth(self) -> Floats:
        if isinstance(self.events, Ratings):
            return liked_amounts(self.events)
        worth = np.select(roles_of_rows(self.events), (1, -1), self.share_of_a_view)
        return np.asarray(worth * damped(self.events.weight))
