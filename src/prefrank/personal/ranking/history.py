"""What every ranker keeps of its evidence: who has met which items, and the crowd's order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.core.stored import Stored, require, seal, seal_starts
from prefrank.evidence import Comparisons, Events, Ids, Ratings
from prefrank.numerics.groups import group_starts
from prefrank.personal.popularity import popularity
from prefrank.personal.ranking.merging import ByUser, users_of


@dataclass(frozen=True, eq=False)
class History(Stored, tag="history"):
    """User ``u`` has rated, compared or taken the items ``item[starts[u]:starts[u + 1]]``, in rising order.

    ``crowd`` is each item's mean normal score, its share of wins less a half, or its share of the events.
    ``liked`` is its share of what users liked lately. ``lacks_order`` says that nobody told two items apart.
    """

    users: Ids
    items: Ids
    starts: Offsets
    item: Codes
    crowd: Floats
    liked: Floats | None = None
    lacks_order: bool = False

    def __post_init__(self) -> None:
        seal(self.item, "item", np.int32, (None,), below=len(self.items))
        seal_starts(self.starts, "starts", len(self.users), len(self.item))
        seal(self.crowd, "crowd", np.float64, (len(self.items),))
        if self.liked is not None:
            seal(self.liked, "liked", np.float64, (len(self.items),))
            require((self.liked >= 0).all(), "a share is negative")

    @classmethod
    def of(cls, evidence: ByUser) -> Self:
        """Summarise evidence that names its users."""
        count, lacks_order = len(evidence.items), False
        if isinstance(evidence, Ratings):
            totals = np.bincount(evidence.item, evidence.normal_scores(), count)
            crowd = totals / np.maximum(np.bincount(evidence.item, minlength=count), 1)
            liked, lacks_order = popularity(evidence), bool(evidence.level_counts.max(initial=0) < 2)
        elif isinstance(evidence, Events):
            crowd = liked = popularity(evidence)
        else:
            wins, games = wins_and_games(evidence)
            crowd, liked = (wins - games / 2) / np.where(games > 0, games, 1), wins / max(wins.sum(), 1e-300)
        # Means that are equal in exact arithmetic must be equal here too, so that the id decides.
        crowd, liked = np.round(crowd, 12), np.round(liked, 12)
        return cls(users_of(evidence), evidence.items, *_met(evidence), crowd, liked, lacks_order)

    @cached_property
    def popularity(self) -> Floats:
        """The shares that order the popular list. An older model has only who met what."""
        return self.user_counts / max(len(self.item), 1) if self.liked is None else self.liked

    @cached_property
    def user_counts(self) -> Offsets:
        """How many users have met each item."""
        return np.bincount(self.item, minlength=len(self.items))

    @cached_property
    def met(self) -> csr_array:
        """The 0/1 matrix of users by items."""
        ones = np.ones(len(self.item), dtype=np.float32)
        return csr_array((ones, self.item, self.starts), shape=(len(self.users), len(self.items)))

    def items_of(self, user: int) -> Codes:
        """Return the items that one user has met."""
        return self.item[self.starts[user] : self.starts[user + 1]]

    def of_users(self, evidence: ByUser) -> Self:
        """Return the history of other evidence about the same items. What the crowd thinks stays."""
        starts, item = _met(evidence)
        return replace(self, users=users_of(evidence), starts=starts, item=item, liked=self.popularity)

    def with_items(self, items: Ids, position: Codes) -> Self:
        """Return the history over a larger table of items, in which ours are at ``position``."""
        crowd, liked = np.zeros(len(items)), np.zeros(len(items))
        crowd[position], liked[position] = self.crowd, self.popularity
        return replace(self, items=items, item=position[self.item], crowd=crowd, liked=liked)


def _met(evidence: ByUser) -> tuple[Offsets, Codes]:
    if isinstance(evidence, Ratings):
        return evidence.starts, evidence.item
    assert evidence.user is not None
    sides = [evidence.item] if isinstance(evidence, Events) else [evidence.a, evidence.b]
    cells = np.sort(np.concatenate([evidence.user.astype(np.int64) << 32 | side for side in sides]))
    cells = cells[np.diff(cells, prepend=-1) > 0]
    return group_starts(cells >> 32, len(users_of(evidence))), (cells & (2**32 - 1)).astype(np.int32)


def wins_and_games(games: Comparisons) -> tuple[Floats, Floats]:
    """Return each item's wins, a tie being half of one, and its games."""
    sides, weight = np.concatenate((games.a, games.b)), np.tile(games.weight, 2)
    share = np.concatenate((games.outcome, 1 - games.outcome))
    wins, played = (np.bincount(sides, amount, len(games.items)) for amount in (weight * share, weight))
    return wins.astype(np.float64), played.astype(np.float64)
