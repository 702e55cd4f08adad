"""Multi-Rank's settings and its scorer."""

import threading
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes, Flags, Floats
from prefrank.core.messages import counted
from prefrank.core.settings import documented, setting
from prefrank.core.stored import require
from prefrank.evidence import Rankings, Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.multirank.agreement import Neighbours, RaterIndex
from prefrank.personal.methods.multirank.ballot import Ballot
from prefrank.personal.methods.multirank.chance_kernels import scramble, wins_toss
from prefrank.personal.methods.multirank.planes import TILE
from prefrank.personal.methods.multirank.tournament import Tournament, VoteRule
from prefrank.personal.preference import Answer
from prefrank.personal.scorer import Query, Scorer

_BUILDING = threading.Lock()
_RATINGS_PER_BLOCK = 16_000_000


@documented
@dataclass(frozen=True, kw_only=True)
class MultiRank(PersonalMethod):
    """Nearest neighbours vote on each pair of items, and a tournament puts the items in order.

    This is Algorithms 1 to 3 of Katz-Samuels and Scott, "Nonparametric Preference Completion". A user's own
    distinct ratings settle a pair. Otherwise it goes to the ``neighbors`` (k) users who agree most with them,
    among those who rated both items and share at least ``min_overlap`` (β) items with them. The score is
    the number of pairs that an item wins among the items being ranked.

    Fitting is free; ranking a user costs about one pass over the ratings for every few hundred items. By
    default, and unlike the paper's theory, agreement uses every pair of common items and an undecided pair
    is half a win for each; ``agreement="disjoint"`` and ``undecided="coin"`` restore the paper's choices.
    """

    name = "multirank"
    takes = (Ratings, Rankings)
    honours = frozenset({"judges"})
    grid: ClassVar = {"neighbors": (7, 15, 30), "min_overlap": (3, 10, 15)}

    neighbors: int = setting(15, "Neighbours who vote on each pair of items.", at_least=1)
    min_overlap: int = setting(10, "Items that a neighbour must share with the user.", at_least=1)
    weighted: bool = setting(False, "Weigh each vote by the neighbour's agreement.")
    agreement: Literal["all", "disjoint"] = setting("all", "Pairs of common items that measure agreement.")
    undecided: Literal["half", "coin"] = setting("half", "What a tied vote, or no vote, is worth.")
    aggregate: Literal["copeland", "pivot"] = setting("copeland", "How pairs become a ranking.")
    pool: int = setting(5000, "Most-rated items that are ranked when there are no candidates.", at_least=1)

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Ratings)
        return MultiRankScorer(self, crowd=evidence, asking=evidence)


@dataclass(frozen=True, eq=False)
class MultiRankScorer(Scorer, tag="multirank/scorer"):
    """Ranks for the users of ``asking`` by the votes of the users of ``crowd``."""

    method: MultiRank
    crowd: Ratings
    asking: Ratings

    def __post_init__(self) -> None:
        require(len(self.crowd.items) == len(self.asking.items), "two tables of items differ")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.asking.users), len(self.crowd.items)

    def scores(self, query: Query) -> Floats:
        scores = np.zeros(query.wanted.shape)
        for row, (user, wanted) in enumerate(zip(query.users, query.wanted, strict=True)):
            if not wanted.any():
                continue
            ballot = self._ballot_for(wanted)
            tournament = Tournament(
                ballot,
                np.flatnonzero(wanted[ballot.items]).astype(np.int32),
                self._neighbours(user),
                self._rule,
                self._own_levels(user, len(wanted))[ballot.items],
                query.catalogue.keys[ballot.items],
                self._user_key(user),
                self.method.undecided == "coin",
            )
            scores[row, ballot.items[tournament.lanes]] = (
                tournament.copeland(query.top)
                if self.method.aggregate == "copeland"
                else tournament.pivot(query.top, query.catalogue.place[ballot.items])
            )
        return scores

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Scorer:
        assert isinstance(evidence, Ratings)
        scorer = replace(self, asking=evidence)
        # What was built from the crowd alone holds for any asker.
        vars(scorer).update(_index=self._index, _ballots=self._ballots)
        return scorer

    def block_size(self, query: Query) -> int:
        return min(super().block_size(query), max(1, _RATINGS_PER_BLOCK // (len(self.crowd) + 1)))

    def pool(self) -> Flags:
        return self._pool

    def unsupported(self, users: Codes) -> Flags:
        return self._index.without_neighbours(self.asking, users, self._self_codes, self.method.min_overlap)

    def compare(self, query: Query, a: int, b: int, history: History) -> Answer:
        user = int(query.users[0])
        own = self._own_levels(user, self.shape[1])
        if min(own[a], own[b]) >= 0 and own[a] != own[b]:
            explanation = "The user's own ratings settle it."
            return Answer(probability=float(own[a] > own[b]), calibrated=False, explanation=explanation)

        neighbours = self._neighbours(user)
        first, second = (self._levels_given_to(item)[neighbours.user] for item in (a, b))
        voters = np.flatnonzero((first >= 0) & (second >= 0))[: self._rule.neighbors]
        votes = np.sign(first[voters] - second[voters])
        weights = self._rule.weights(neighbours.agreement[voters])
        total = int(weights @ votes)
        is_tie = self._rule.is_tie(total)
        names = history.items.text.gather([a, b])
        explanation = (
            f"Of {counted(len(voters), 'neighbour')} who rated both, {np.sum(votes > 0)} put the first "
            f"higher, {np.sum(votes < 0)} the second, and {np.sum(votes == 0)} neither. "
        ) + ("The pair is undecided." if is_tie else "The chance is the share of the vote.")
        if is_tie and self.method.undecided == "coin":
            heads = wins_toss(self._user_key(user), query.catalogue.keys[a], query.catalogue.keys[b])
            explanation += f" The coin gives it to the {'first' if heads else 'second'}."
        reasons = pl.DataFrame(
            {
                "neighbor": self.crowd.users.take(neighbours.user[voters]),
                "agreement": neighbours.agreement[voters],
                "overlap": neighbours.overlap[voters],
                "vote": votes,
                "prefers": pl.Series([{1: names[0], -1: names[1]}.get(v) for v in votes], dtype=pl.String),
            }
        )
        share = 0.5 if is_tie else 0.5 + total / (2 * int(weights.sum()))
        return Answer(probability=share, calibrated=False, explanation=explanation, reasons=reasons)

    @cached_property
    def _index(self) -> RaterIndex:
        return RaterIndex(self.crowd)

    @cached_property
    def _rule(self) -> VoteRule:
        return VoteRule(max(1, min(self.method.neighbors, len(self.crowd.users))), self.method.weighted)

    @cached_property
    def _self_codes(self) -> Codes:
        return self.crowd.users.find(self.asking.users.values)

    @cached_property
    def _pool(self) -> Flags:
        return self._index.most_rated(self.method.pool)

    @cached_property
    def _ballots(self) -> list[Ballot]:
        """The ballot of the whole pool, once some user has needed it."""
        return []

    def _ballot_for(self, wanted: Flags) -> Ballot:
        """Share the pool's ballot where most of it is wanted; a short list is quicker on one of its own."""
        items = np.flatnonzero(wanted)
        in_pool = np.count_nonzero(wanted[: len(self._pool)] & self._pool)
        pool_size = np.count_nonzero(self._pool)
        if in_pool < len(items) or (pool_size > TILE and 4 * in_pool < pool_size):
            return Ballot(self._index, items)
        with _BUILDING:
            if not self._ballots:
                self._ballots.append(Ballot(self._index, np.flatnonzero(self._pool)))
            if self.method.aggregate == "copeland":
                _ = self._ballots[0].planes
        return self._ballots[0]

    def _own_levels(self, user: int, width: int) -> Codes:
        levels = np.full(width, -1, dtype=np.int32)
        rows = slice(self.asking.starts[user], self.asking.starts[user + 1])
        levels[self.asking.item[rows]] = self.asking.levels[rows]
        return levels

    def _levels_given_to(self, item: int) -> Codes:
        levels = np.full(len(self.crowd.users), -1, dtype=np.int32)
        rows = slice(self._index.starts[item], self._index.starts[item + 1])
        levels[self._index.rater[rows]] = self._index.level[rows]
        return levels

    def _neighbours(self, user: int) -> Neighbours:
        code, method = self._self_codes[user], self.method
        return self._index.neighbours(self.asking, user, code, method.min_overlap, method.agreement)

    def _user_key(self, user: int) -> np.uint64:
        return np.uint64(scramble(np.uint64(self.method.seed), self.asking.users.keys[user]))
