"""One list at a time, from arrays to arrays: the path for a server, which has no time for data frames."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import PrefrankError
from prefrank.evidence import Comparisons, Events, Ids, Ratings
from prefrank.personal.ranking.exploring import most_alike
from prefrank.personal.ranking.growth import ADD_RATINGS, check_new_evidence, kept_evidence, of_evidence
from prefrank.personal.ranking.job import RankingJob
from prefrank.personal.ranking.merging import ByUser, merged, of_users, packed
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.request import check_request
from prefrank.personal.ranking.scorer import Goal
from prefrank.personal.ranking.top_kernels import best_of_each_row


class Lookup:
    """Ranks as ``Ranker.recommend`` does, in codes, and says nothing. Several threads may call at once.

    ``user_code`` and ``item_code`` map ids, as text, to codes, and ``item_text`` maps back. Making a lookup
    does the slow work for its goals, and its first list of each kind compiles the kernels.
    """

    def __init__(self, ranker: Ranker, goals: tuple[Goal, ...] | None = None) -> None:
        history, goals = ranker._history, goals or ranker.method.goals
        scorer = ranker._scorer
        for goal in goals:
            check_request(ranker.method, goal)
            scorer = scorer.for_goal(goal)
        self._ranker, self._goals = replace(ranker, _scorer=scorer), goals
        self.item_text: list[str] = history.items.text.to_list()
        self.item_code = {text: code for code, text in enumerate(self.item_text)}
        self.user_code = {text: code for code, text in enumerate(history.users.text)}
        self._query = RankingJob.of_catalogue(scorer, history, np.zeros(1, np.int32)).query(
            np.zeros(1, np.int32)
        )
        visitor, starts = Ids.numbered(1, "visitor"), np.zeros(2, np.int64)
        none, nothing = np.empty(0, np.int32), np.empty(0)
        self._no_ratings = Ratings(visitor, history.items, starts, none, nothing)
        self._no_events = Events(visitor, history.items, starts, none, nothing)
        self._no_games = Comparisons(
            history.items, none, none, nothing, nothing, np.empty((0, 0)), users=visitor, user=none
        )

    def ratings(self, item: ArrayLike, rating: ArrayLike, time: ArrayLike | None = None) -> ByUser:
        """Return one person's ratings, of which the last of an item counts. Times are in days since 1970."""
        return _rows(self._no_ratings, item=item, value=rating, time=time)

    def events(
        self, item: ArrayLike, time: ArrayLike | None = None, weight: ArrayLike | None = None
    ) -> ByUser:
        """Return one person's events. Without times, they have no order."""
        return _rows(
            self._no_events,
            item=item,
            weight=np.ones(np.shape(item)) if weight is None else weight,
            time=time,
        )

    def comparisons(self, a: ArrayLike, b: ArrayLike, outcome: ArrayLike) -> ByUser:
        """Return one person's comparisons, where the outcome is side a's share of the win."""
        return _rows(self._no_games, a=a, b=b, outcome=outcome, weight=np.ones(np.shape(a)))

    def top(
        self,
        user: int | None = None,
        evidence: ByUser | None = None,
        top: int = 10,
        *,
        goal: Goal = "like",
        candidates: Codes | None = None,
        exclude: Codes | None = None,
        include_rated: bool = False,
    ) -> tuple[Codes, Floats]:
        """Return the best items, and their scores, of a known user, of a visitor with this evidence, or of a
        known user with this newer evidence. With neither a user nor evidence, return the popular list.
        """
        if goal not in self._goals or top < 1:
            raise PrefrankError(f"Ask for at least one item, and for the goal {' or '.join(self._goals)}.")
        ranker = self._ranker
        if user is not None and not 0 <= user < len(self.user_code):
            raise PrefrankError(f"There is no user with the code {user}.")
        if evidence is not None:
            ranker, user = self._with_evidence(user, evidence), 0
        wanted = self._query.wanted.copy()
        if candidates is not None:
            wanted[0] = False
            wanted[0, candidates] = True
        if exclude is not None:
            wanted[0, exclude] = False
        query = replace(
            self._query,
            users=np.array([user or 0], np.int32),
            wanted=wanted,
            top=min(top, wanted.size),
            goal=goal,
        )
        if user is None:
            scores = query.popularity[None].copy()
        else:
            if not include_rated:
                wanted[0, ranker._history.items_of(user)] = False
            scores = ranker._scorer.scores(query)
        item = best_of_each_row(scores, wanted, query.crowd_place, query.top)[2]
        return item, scores[0, item]

    def similar(self, item: int, top: int = 10) -> tuple[Codes, Floats]:
        """Return the items that are most like one, and how alike they are."""
        return most_alike(self._ranker, item, top)

    def _with_evidence(self, user: int | None, evidence: ByUser) -> Ranker:
        ranker, code = self._ranker, np.array([-1 if user is None else user], dtype=np.int32)
        check_new_evidence(ranker, evidence)
        if user is not None:
            earlier = of_users(kept_evidence(ranker), code, self._no_events.users)
            if earlier.kind != evidence.kind:
                raise PrefrankError(
                    f"The model has {earlier.kind} of this user, and these are {evidence.kind}. "
                    + (ADD_RATINGS if earlier.kind == "ratings" else f"Give it {earlier.kind}.")
                )
            evidence = merged(earlier, evidence)
        features = ranker._user_features
        return of_evidence(ranker, evidence, None if features is None else features.take(code))


def _rows(like: ByUser, **given: Any) -> ByUser:
    columns = {
        name: np.asarray(column, dtype=np.int32 if name in ("item", "a", "b") else np.float64)
        for name, column in given.items()
        if column is not None
    }
    shapes = {column.shape for column in columns.values()}
    if len(shapes) > 1 or len(shape := shapes.pop()) != 1:
        raise PrefrankError("The columns differ in length. Give each a value for every row.")
    return packed(like, np.zeros(shape, dtype=np.int32), columns)
