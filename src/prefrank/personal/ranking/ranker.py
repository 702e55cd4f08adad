"""The fitted result of a personal method."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Singles
from prefrank.core.messages import PrefrankError, counted, quoted
from prefrank.core.stored import Stored, require
from prefrank.numerics.threads import computing
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.ranking import exploring, growth
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.job import RankingJob
from prefrank.personal.ranking.merging import ByUser
from prefrank.personal.ranking.preference import Preference
from prefrank.personal.ranking.request import Top, Unknown, find_user, ranking_job
from prefrank.personal.ranking.scorer import Goal, Scorer

if TYPE_CHECKING:
    from prefrank.personal.methods.base import PersonalMethod


@dataclass(frozen=True, eq=False, repr=False)
class Ranker(Stored, tag="ranker"):
    """A ranking for each user, as a personal method's ``fit`` returns it."""

    method: "PersonalMethod"
    _scorer: Scorer
    _history: History
    _evidence: ByUser | None = None
    _item_features: Encoded | None = None
    _user_features: Encoded | None = None

    def __post_init__(self) -> None:
        require(isinstance(self._scorer, Scorer) and isinstance(self._history, History), "a part is missing")
        users, items = len(self._history.users), len(self._history.items)
        require(self._scorer.shape == (users, items), "the model and its ids differ in size")
        if (evidence := self._evidence) is not None:
            require(
                (len(evidence.users or ()), len(evidence.items)) == (users, items),
                "the evidence differs in size",
            )
        for features, count in ((self._item_features, items), (self._user_features, users)):
            require(features is None or len(features) == count, "the features differ in size")

    @property
    def users(self) -> pl.Series:
        """The ids of the users."""
        return self._history.users.values.alias("user")

    @property
    def items(self) -> pl.Series:
        """The ids of the items."""
        return self._history.items.values.alias("item")

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.users), 'user')} and {counted(len(self.items), 'item')}"
        return f"<Ranker for {sizes}, by {self.method!r}>"

    def recommend(
        self,
        users: Iterable[object] | None = None,
        top: Top = 10,
        *,
        candidates: Any = None,
        include_rated: bool = False,
        goal: Goal = "like",
        why: bool = False,
        unknown: Unknown = "error",
        threads: int | None = None,
    ) -> pl.DataFrame:
        """Return each user's best items.

        Args:
            users: Whom to rank for; everybody by default.
            top: How many items for each user, or "all".
            candidates: A collection of items, or a table with an ``item`` column (one list for all) or with
                ``user`` and ``item`` (a list for each user, and only those users are ranked).
            include_rated: Keep the items that a user has already rated, compared or taken.
            goal: "like" for what the user would rate highest, or "next" for what they will choose and like.
                Events have one goal, what comes next, whichever is given.
            why: Add a column ``because``, which lists the user's own items that did most for each row.
            unknown: What a user whom the model does not know gets: an "error", or the "popular" list.
            threads: How many threads to use.

        Returns:
            The columns ``user, rank, item, score``.
        """
        with computing(threads):
            job = ranking_job(
                self,
                users,
                top,
                candidates=candidates,
                include_rated=include_rated,
                goal=goal,
                why=why,
                unknown=unknown,
            )
            return pl.concat(job.stream())

    def recommend_new(
        self,
        evidence: Any,
        users: Iterable[object] | None = None,
        top: Top = 10,
        *,
        candidates: Any = None,
        include_rated: bool = False,
        goal: Goal = "like",
        why: bool = False,
        unknown: Unknown = "error",
        user_features: Any = None,
        threads: int | None = None,
    ) -> pl.DataFrame:
        """Rank for the users of ``evidence``, whom the model has not seen, without a refit.

        Args:
            evidence: The new users' evidence, as ``fit`` takes it, or one person's rows with no user column.
            users: As for ``recommend``.
            top: As for ``recommend``.
            candidates: As for ``recommend``.
            include_rated: As for ``recommend``.
            goal: As for ``recommend``.
            why: As for ``recommend``.
            unknown: As for ``recommend``.
            user_features: The new users' features, if the model was fitted with some.
            threads: How many threads to use.

        Returns:
            The columns ``user, rank, item, score``.
        """
        return self.for_new_users(evidence, user_features=user_features, threads=threads).recommend(
            users,
            top,
            candidates=candidates,
            include_rated=include_rated,
            goal=goal,
            why=why,
            unknown=unknown,
            threads=threads,
        )

    def for_new_users(
        self, evidence: Any, *, user_features: Any = None, threads: int | None = None
    ) -> "Ranker":
        """Return a ranker of the users of ``evidence`` alone, who are judged on that evidence alone.

        Args:
            evidence: The new users' evidence, as ``fit`` takes it.
            user_features: The new users' features, if the model was fitted with some.
            threads: How many threads to use.

        Returns:
            A ``Ranker`` with the same items.
        """
        with computing(threads):
            return growth.for_new_users(self, evidence, user_features)

    def updated(self, more: Any, *, threads: int | None = None) -> "Ranker":
        """Return a ranker that also knows these rows, of old and new users, without a refit.

        What was learnt about the items stays, so the lists of other users do not change. A new rating of an
        item replaces the old one, and rows without times count as the latest.

        Args:
            more: Evidence of the kind that was fitted, as ``fit`` takes it.
            threads: How many threads to use.

        Returns:
            A new ``Ranker``. This one is unchanged.
        """
        with computing(threads):
            return growth.updated(self, more)

    def with_features(self, *, item_features: Any = None, user_features: Any = None) -> "Ranker":
        """Return a ranker with more items or users, who are placed by their features alone, without a refit.

        Args:
            item_features: A path or a table with the columns that ``fit`` was given. Rows of items that the
                model already knows are passed over.
            user_features: The same for users.

        Returns:
            A new ``Ranker``. This one is unchanged.
        """
        with computing():
            return growth.with_features(self, item_features, user_features)

    def similar(
        self,
        items: Iterable[object] | object,
        top: Top = 10,
        *,
        candidates: Any = None,
        threads: int | None = None,
    ) -> pl.DataFrame:
        """Return the items that are most like each of some items.

        Args:
            items: An item, or a collection of them.
            top: How many similar items for each, or "all".
            candidates: A collection of the items that may be listed; all of them by default.
            threads: How many threads to use.

        Returns:
            The columns ``item, rank, similar, score``. A score is at most 1.
        """
        with computing(threads):
            return exploring.similar(self, items, top, candidates)

    def vectors(self, *, goal: Goal = "like", threads: int | None = None) -> tuple[Singles, Singles]:
        """Return vectors for an index that searches by inner product.

        For the factor methods and the goal "like", a product is the score. For what comes next it only comes
        near, so fetch some hundreds of items from the index, and give them to ``recommend`` as candidates.

        Args:
            goal: As for ``recommend``.
            threads: How many threads to use.

        Returns:
            Two float32 arrays, with a row for each of ``users`` and for each of ``items``.
        """
        with computing(threads):
            return exploring.vectors(self, goal)

    def next_questions(self, user: object, count: int = 10, *, candidates: Any = None) -> pl.DataFrame:
        """Propose the items, or pairs, whose answers would tell most about one person.

        Each question allows for those above it, and for how likely a user is to know the item.

        Args:
            user: Whom to ask. Someone whom the model does not know gets the questions for a new user.
            count: How many questions, up to 1,000.
            candidates: A collection of the items that may be asked about; all of them by default.

        Returns:
            The columns ``item, gain``, or ``a, b, gain`` for a model of comparisons. ``gain`` is the share of
            the variance in the user's order that the question is expected to remove.
        """
        with computing():
            return exploring.questions(self, user, count, candidates)

    def compare(self, a: object, b: object, *, user: object) -> Preference:
        """Ask whether one user prefers one item to another.

        Args:
            a: An item.
            b: Another item.
            user: Whose preference is wanted.

        Returns:
            A ``Preference``: the chance that ``a`` is preferred, with the reasons.
        """
        history = self._history
        first, second = history.items.code(a), history.items.code(b)
        if first == second:
            raise PrefrankError(f"Both items are {quoted(a)}. Give two different items.")
        code = np.array([find_user(history, user)], dtype=np.int32)
        query = RankingJob.of_catalogue(self._scorer, history, code).query(code)
        query.wanted[0, [first, second]] = True
        with computing():
            verdict = self._scorer.compare(query, first, second, history)
        ids = {"user": self.users[int(code[0])], "a": self.items[first], "b": self.items[second]}
        return Preference(**vars(verdict), **ids)
