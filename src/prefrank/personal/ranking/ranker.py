"""The fitted result of a personal method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, counted, quoted, warn
from prefrank.core.stored import Stored, require
from prefrank.numerics.threads import computing
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.job import RankingJob, find_users, plan_job
from prefrank.personal.ranking.preference import Preference
from prefrank.personal.ranking.scorer import Goal, Scorer

if TYPE_CHECKING:
    from prefrank.personal.methods.base import PersonalMethod


@dataclass(frozen=True, eq=False, repr=False)
class Ranker(Stored, tag="ranker"):
    """A ranking for each user, as a personal method's ``fit`` returns it."""

    method: "PersonalMethod"
    _scorer: Scorer
    _history: History

    def __post_init__(self) -> None:
        require(isinstance(self._scorer, Scorer) and isinstance(self._history, History), "a part is missing")
        require(
            self._scorer.shape == (len(self.users), len(self.items)), "the model and its ids differ in size"
        )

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
        top: int | Literal["all"] | None = 10,
        *,
        candidates: Any = None,
        include_rated: bool = False,
        goal: Goal = "like",
        threads: int | None = None,
    ) -> pl.DataFrame:
        """Return each user's best items.

        Args:
            users: Whom to rank for; everybody by default.
            top: How many items for each user, or "all".
            candidates: A collection of items, or a table with an ``item`` column (one list for all) or with
                ``user`` and ``item`` (a list for each user, and only those users are ranked).
            include_rated: Keep the items that a user has already judged.
            goal: "like" for what the user would rate highest, or "next" for what they will choose and like.
            threads: How many threads to use.

        Returns:
            The columns ``user, rank, item, score``.
        """
        job = ranking_job(self, users, top, candidates=candidates, include_rated=include_rated, goal=goal)
        with computing(threads):
            return pl.concat(job.stream())

    def recommend_new(
        self,
        evidence: Any,
        users: Iterable[object] | None = None,
        top: int | Literal["all"] | None = 10,
        *,
        candidates: Any = None,
        include_rated: bool = False,
        goal: Goal = "like",
        threads: int | None = None,
    ) -> pl.DataFrame:
        """Rank for the users of ``evidence``, whom the model has not seen, without a refit.

        Args:
            evidence: The new users' evidence, as ``fit`` takes it.
            users: Whom to rank for; everybody by default.
            top: How many items for each user, or "all".
            candidates: A collection of items, or a table with an ``item`` column (one list for all) or with
                ``user`` and ``item`` (a list for each user, and only those users are ranked).
            include_rated: Keep the items that a user has already judged.
            goal: "like" for what the user would rate highest, or "next" for what they will choose and like.
            threads: How many threads to use.

        Returns:
            The columns ``user, rank, item, score``.
        """
        return self.for_new_users(evidence, threads=threads).recommend(
            users, top, candidates=candidates, include_rated=include_rated, goal=goal, threads=threads
        )

    def for_new_users(self, evidence: Any, *, threads: int | None = None) -> Self:
        """Return a ranker of the users of ``evidence`` alone, who are judged on that evidence alone.

        Args:
            evidence: The new users' evidence, as ``fit`` takes it.
            threads: How many threads to use.

        Returns:
            A ``Ranker`` with the same items.
        """
        known = self._history
        with computing(threads):
            given = self.method._by_user(evidence)
            if (strange := np.flatnonzero(known.items.find(given.items.values) < 0)).size:
                warn(
                    f"The model does not know {counted(len(strange), 'item')} in the new evidence, so those "
                    f"rows are not used: {given.items.name_some(strange)}."
                )
            usable = given.over_items(known.items)
            history = replace(History.of(usable), crowd=known.crowd)
            if (returning := np.flatnonzero(known.users.find(history.users.values) >= 0)).size:
                warn(
                    f"The model already knows {history.users.name_some(returning)}. As new users they are "
                    "ranked from the new evidence alone; refit to use all of it."
                )
            return replace(self, _scorer=self._scorer.for_new_users(usable), _history=history)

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
        code = find_users(history, [user])
        query = RankingJob.of_catalogue(self._scorer, history, code).query(code)
        query.wanted[0, [first, second]] = True
        with computing():
            verdict = self._scorer.compare(query, first, second, history)
        ids = {"user": self.users[int(code[0])], "a": self.items[first], "b": self.items[second]}
        return Preference(**vars(verdict), **ids)


def ranking_job(
    ranker: Ranker,
    users: Iterable[object] | None = None,
    top: int | Literal["all"] | None = 10,
    *,
    candidates: Any = None,
    include_rated: bool = False,
    goal: Goal = "like",
) -> RankingJob:
    """Check what ``recommend`` is asked for, and return it as work that can be streamed or sent away."""
    if goal not in ranker.method.goals:
        remedy = "Use ordinal-factors." if goal == "next" else 'Choose "like" or "next".'
        raise PrefrankError(f"{ranker.method.name} cannot rank for the goal {quoted(goal)}. {remedy}")
    return plan_job(ranker._scorer, ranker._history, users, top, candidates, include_rated, goal)
