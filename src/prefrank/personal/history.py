"""What every ranker keeps beside its scorer: the users' own rows, and what the crowd thinks of each item."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Words
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import option
from prefrank.core.stored import Stored, require, seal
from prefrank.evidence import Choices, Comparisons, Events, Ids, Ratings
from prefrank.numerics.groups import group_of_rows, group_starts, rows_of_groups, starts_of_sizes
from prefrank.personal.blocks import OneBlock, UserBlocks
from prefrank.personal.event_types import roles_of_rows, settles_item
from prefrank.personal.merging import ByUser, joined, users_of
from prefrank.personal.popularity import Period, popularity

_MAX_IDS_BY_DICT = 10_000


class ItemSets(NamedTuple):
    """Set k has the items ``item[starts[k]:starts[k + 1]]``, perhaps with repeats. Later sets are empty."""

    starts: Offsets
    item: Codes

    @classmethod
    def of_pairs(cls, owner: Codes, item: Codes, count: int) -> "ItemSets":
        """Build from pairs in any order."""
        return cls(group_starts(owner, count), item[np.argsort(owner, kind="stable")])

    def pairs(self, owners: Codes) -> tuple[Offsets, Codes]:
        """Return the items of some sets, each beside its set's position among them."""
        if len(owners) == 1:
            # A server asks for one list at a time, and the general way takes a tenth of its answer.
            bounds = self.starts[owners[0] : owners[0] + 2]
            item = self.item[bounds[0] : bounds[-1]] if len(bounds) else self.item[:0]
            return np.zeros(len(item), dtype=np.int64), item
        known = np.flatnonzero(owners < len(self.starts) - 1)
        position, rows = rows_of_groups(self.starts, owners[known])
        return known[position], self.item[rows]


@dataclass(frozen=True, eq=False)
class Crowd(Stored, tag="crowd"):
    """``merit`` is each item's mean normal score, its share of wins less a half, or its share of the events.

    ``popularity`` is its share of what users liked lately. ``lacks_order`` says that nobody told two apart.
    """

    items: Ids
    merit: Floats
    popularity: Floats
    lacks_order: bool

    def __post_init__(self) -> None:
        seal(self.merit, "merit", np.float64, (len(self.items),))
        seal(self.popularity, "popularity", np.float64, (len(self.items),))
        require((self.popularity >= 0).all(), "a share is negative")

    @classmethod
    def of(cls, evidence: ByUser) -> Self:
        """Summarise evidence that names its users."""
        if isinstance(evidence, Ratings | Events):
            return cls.of_blocks(OneBlock(evidence), evidence.items, isinstance(evidence, Events))
        wins, games = wins_and_games(evidence)
        merit: Floats = (wins - games / 2) / np.where(games > 0, games, 1)
        shares: Floats = wins / max(wins.sum(), 1e-300)
        return cls(evidence.items, np.round(merit, 12), np.round(shares, 12), False)

    @classmethod
    def of_blocks(cls, blocks: UserBlocks, items: Ids, are_events: bool) -> Self:
        """Summarise blocks of events or of ratings."""
        shares = popularity(blocks)
        if are_events:
            return cls(items, shares, shares, False)
        totals, counts, ordering_users = blocks.total(_sums_of_ratings)
        # Means that are equal in exact arithmetic must be equal here too, so that the id decides.
        return cls(items, np.round(totals / np.maximum(counts, 1), 12), shares, not ordering_users)

    def moved_by(self, evidence: ByUser) -> "Crowd":
        """Return the crowd with the popularity that all of this evidence gives."""
        now = self.of(evidence)
        return now if isinstance(evidence, Events) else replace(self, popularity=now.popularity)

    def with_items(self, items: Ids, position: Codes) -> Self:
        """Return the crowd over a larger table of items, in which ours are at ``position``."""
        merit, shares = np.zeros(len(items)), np.zeros(len(items))
        merit[position], shares[position] = self.merit, self.popularity
        return replace(self, items=items, merit=merit, popularity=shares)

    @cached_property
    def catalogue(self) -> "Catalogue":
        """The model's own items."""
        return Catalogue(self, Ids(self.items.values[:0]))

    @cached_property
    def by_merit(self) -> Offsets:
        """The items from the highest merit to the lowest, and then by id."""
        return np.argsort(-self.merit, kind="stable")

    def find(self, wanted: pl.Series) -> Codes:
        """Return the code of each item, or −1. For the few ids of a request, a dict is far quicker."""
        if wanted.dtype == pl.String and len(wanted) <= _MAX_IDS_BY_DICT:
            texts, known = wanted.to_list(), self.item_code
            # Only the table of ids knows that "7.0" can mean 7.
            if all(text in known or not text.endswith(".0") for text in texts):
                return np.array([known.get(text, -1) for text in texts], dtype=np.int32)
        return self.items.find(wanted).copy()

    @cached_property
    def item_code(self) -> dict[str, int]:
        """The code of each id as text, for a caller who has too few of them to pay for a data frame."""
        return {text: code for code, text in enumerate(self.item_texts)}

    @cached_property
    def item_texts(self) -> list[str]:
        """The ids as text, which are in order."""
        return self.items.text.to_list()


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The items of one request: the model's own, followed by candidates that it has never seen."""

    crowd: Crowd
    unseen: Ids

    def __len__(self) -> int:
        return len(self.crowd.items) + len(self.unseen)

    @cached_property
    def ids(self) -> pl.Series:
        """The id of each item."""
        return joined(self.crowd.items.values, self.unseen.text)

    @cached_property
    def popularity(self) -> Floats:
        """The shares that order the popular list."""
        return np.pad(self.crowd.popularity, (0, len(self.unseen)))

    @cached_property
    def keys(self) -> Words:
        """A hash of each id."""
        return np.concatenate((self.crowd.items.keys, self.unseen.keys))

    @cached_property
    def place(self) -> Codes:
        """Each item's place by the crowd's merit and then by id, 0 first. It settles equal scores."""
        merit, order = self.crowd.merit, self.crowd.by_merit
        if len(self.unseen):
            # An unseen item has a merit of 0. Sorting again would take most of a request's time.
            ids_before = [bisect_left(self.crowd.item_texts, text) for text in self.unseen.text]
            ahead = np.count_nonzero(merit > 0) + np.searchsorted(np.flatnonzero(merit == 0), ids_before)
            order = np.insert(order, ahead, np.arange(len(merit), len(self)))
        place = np.empty(len(order), dtype=np.int32)
        place[order] = np.arange(len(order))
        return place


@dataclass(frozen=True, eq=False)
class History(Stored, tag="history"):
    """The rows of the users who are ranked for. The ``crowd`` may be that of other users."""

    evidence: ByUser
    crowd: Crowd

    def __post_init__(self) -> None:
        require(self.evidence.users is not None, "the evidence has no users")
        require(len(self.evidence.items) == len(self.items), "two tables of items differ")

    @property
    def users(self) -> Ids:
        """The ids of the users."""
        return users_of(self.evidence)

    @property
    def items(self) -> Ids:
        """The ids of the items."""
        return self.crowd.items

    @cached_property
    def own(self) -> ItemSets:
        """The item of each of a user's rows, or of each side of their games."""
        rows = self.evidence
        if isinstance(rows, Ratings | Events):
            return ItemSets(rows.starts, rows.item)
        assert rows.user is not None
        if isinstance(rows, Choices):
            item = rows.user[:0] if rows.item is None else rows.item
            return ItemSets.of_pairs(rows.user[rows.task][: len(item)], item, len(self.users))
        return ItemSets.of_pairs(np.tile(rows.user, 2), np.concatenate((rows.a, rows.b)), len(self.users))

    @cached_property
    def hidden(self) -> ItemSets:
        """What a list leaves out: the user's own items, except those in which they only showed interest.

        A survey asks about the very items that are to be ranked, so its lists leave out nothing.
        """
        if isinstance(self.evidence, Choices):
            return ItemSets(self.own.starts[:1], self.own.item[:0])
        if not isinstance(self.evidence, Events) or self.evidence.type is None:
            return self.own
        settled = settles_item(self.evidence)
        return ItemSets(starts_of_sizes(settled)[self.own.starts], self.own.item[settled])

    @cached_property
    def met(self) -> csr_array:
        """The 0/1 matrix of users by items, without the events that count against an item."""
        user, item = group_of_rows(self.own.starts), self.own.item
        if isinstance(self.evidence, Events):
            keep = ~roles_of_rows(self.evidence).is_against
            user, item = user[keep], item[keep]
        matrix = csr_array((np.ones(len(item), np.float32), (user, item)), (len(self.users), len(self.items)))
        matrix.data[:] = 1
        return matrix

    @cached_property
    def user_counts(self) -> Offsets:
        """How many users have met each item."""
        return np.bincount(self.met.indices, minlength=len(self.items))

    @cached_property
    def next_time(self) -> float:
        """The time that rows without one get, so that they are the latest: a second on, or a step."""
        period = Period.of(OneBlock(self.evidence))
        return period.latest + (1 / 86_400 if period.has_clock else 1)

    @cached_property
    def has_rows(self) -> Flags:
        """Flag the users who have any evidence."""
        if isinstance(self.evidence, Choices):
            return np.isin(np.arange(len(self.users)), np.asarray(self.evidence.user))
        return np.diff(self.own.starts) > 0

    def require_items(self) -> None:
        """Refuse a question about items where options are known only by their attributes."""
        if not len(self.items):
            raise PrefrankError(
                "These choices describe their options by attributes, and name no items. Give a table of "
                f"products, with a column for each attribute, to recommend as {option('candidates')}, or to "
                "predict."
            )

    def items_of(self, user: int) -> Codes:
        """Return the distinct items of one user's rows."""
        return np.unique(self.own.item[self.own.starts[user] : self.own.starts[user + 1]])


def wins_and_games(games: Comparisons | Choices) -> tuple[Floats, Floats]:
    """Return each item's wins, a tie being half of one, and its games. A task is won by its pick."""
    if isinstance(games, Choices):
        sides = games.task[:0] if games.item is None else games.item
        weight, share = games.weight[games.task][: len(sides)], games.chosen[: len(sides)] > 0
    else:
        sides, weight = np.concatenate((games.a, games.b)), np.tile(games.weight, 2)
        share = np.concatenate((games.outcome, 1 - games.outcome))
    wins, played = (np.bincount(sides, amount, len(games.items)) for amount in (weight * share, weight))
    return wins.astype(np.float64), played.astype(np.float64)


def _sums_of_ratings(ratings: Ratings) -> tuple[Floats, Offsets, int]:
    count = len(ratings.items)
    totals = np.bincount(ratings.item, ratings.normal_scores(), count).astype(np.float64)
    return totals, np.bincount(ratings.item, minlength=count), int((ratings.level_counts > 1).sum())
