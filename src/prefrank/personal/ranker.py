"""The fitted result of a personal method."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from prefrank.core.arrays import Singles
from prefrank.core.messages import PrefrankError, counted, quoted
from prefrank.numerics.threads import computing
from prefrank.personal import updating
from prefrank.personal.asking import questions_for
from prefrank.personal.index_vectors import index_vectors
from prefrank.personal.lists.job import RankingJob
from prefrank.personal.lists.request import ListRequest, Top, Unknown, as_ids, find_users, ranking_job
from prefrank.personal.lists.rules import Filter, MaxPer
from prefrank.personal.lists.similar import similar_table
from prefrank.personal.model import PersonalModel
from prefrank.personal.preference import Preference
from prefrank.personal.scorer import Goal
from prefrank.personal.utilities import for_candidates, shares_of, utilities_of
from prefrank.reading import Reader
from prefrank.reading.schema.forms import Columns


@dataclass(frozen=True, eq=False, repr=False)
class Ranker(PersonalModel, tag="ranker"):
    """A ranking for each user, as a personal method's ``fit`` returns it.

    Of its attributes, only ``method``, ``users`` and ``items`` are public.
    """

    @property
    def users(self) -> pl.Series:
        """The ids of the users."""
        return self.history.users.values.alias("user")

    @property
    def items(self) -> pl.Series:
        """The ids of the items."""
        return self.history.items.values.alias("item")

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.users), 'user')} and {counted(len(self.items), 'item')}"
        return f"<Ranker for {sizes}, by {self.method!r}>"

    def recommend(
        self,
        users: Iterable[object] | None = None,
        top: Top = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        filter: Filter = None,
        max_per: MaxPer = None,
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
                ``user`` and ``item`` (a list for each user, and only those users are ranked). For choices
                with attributes, a path or a table holds products, with a column for each attribute.
            exclude: Items to leave out, in the same forms.
            filter: Keep only the items with these features, as in ``{"genre": "comedy"}``, or texts such as
                ``["genre!=horror"]``. Several values of one feature are alternatives.
            max_per: How many items of a list may share a value of a feature, as in ``{"brand": 2}``.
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
            model, candidates = for_candidates(self, candidates)
        request = ListRequest(
            top=top,
            candidates=candidates,
            exclude=exclude,
            filter=filter,
            max_per=max_per,
            include_rated=include_rated,
            goal=goal,
            why=why,
            unknown=unknown,
        )
        with computing(threads):
            return pl.concat(ranking_job(model, users, request).stream())

    def recommend_new(
        self,
        evidence: Any,
        users: Iterable[object] | None = None,
        top: Top = 10,
        *,
        user_features: Any = None,
        threads: int | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """Rank for the users of ``evidence``, whom the model has not seen, without a refit.

        Args:
            evidence: The new users' evidence, as ``fit`` takes it, or one person's rows with no user column.
                To a model that was fitted with baskets, one basket is a cart to complete.
            users: As for ``recommend``.
            top: As for ``recommend``.
            user_features: The new users' features, if the model was fitted with some.
            threads: How many threads to use.
            **options: The other options of ``recommend``.

        Returns:
            The columns ``user, rank, item, score``.
        """
        ranker = self.for_new_users(evidence, user_features=user_features, threads=threads)
        return ranker.recommend(users, top, threads=threads, **options)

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
            return updating.for_new_users(self, evidence, user_features)

    def updated(self, more: Any, *, threads: int | None = None) -> "Ranker":
        """Return a ranker that also knows these rows, of old and new users, without a refit.

        Popularity moves with the rows, and the default methods and the baselines admit new items. A new
        rating of an item replaces the old one, and rows without times count as the latest.

        Args:
            more: Evidence of the kind that was fitted, as ``fit`` takes it.
            threads: How many threads to use.

        Returns:
            A new ``Ranker``. This one is unchanged.
        """
        with computing(threads):
            return updating.updated(self, more)

    def with_features(self, *, item_features: Any = None, user_features: Any = None) -> "Ranker":
        """Return a ranker with more items or users, who are placed by their features alone, without a refit.

        Args:
            item_features: A path or a table with the columns that ``fit`` was given. An item that the model
                has placed stays there, but ``filter`` and ``max_per`` go by its new cells, in any columns.
            user_features: The same for users.

        Returns:
            A new ``Ranker``. This one is unchanged.
        """
        with computing():
            return updating.with_features(self, item_features, user_features)

    def utilities(self, users: Iterable[object] | None = None) -> pl.DataFrame:
        """Return each user's weights under ``MixedLogit``, in log-odds.

        Args:
            users: Whose weights are wanted; everybody's by default.

        Returns:
            The columns ``user, term, estimate, se``. A user's scores of items have a mean of 0, and a level
            of an attribute is measured against the first.
        """
        with computing():
            return utilities_of(self, users)

    def predict(
        self, options: Any, *, columns: Columns | None = None, threads: int | None = None
    ) -> pl.DataFrame:
        """Return the shares of a line-up under ``MixedLogit``.

        Args:
            options: A path or a table with a row for each option, described as the fitted ones were. A
                ``task`` column cuts it into several line-ups, and a ``user`` column says who chooses.
            columns: The columns of the roles ``item``, ``task`` and ``user``, as for ``read``.
            threads: How many threads to use.

        Returns:
            The options' own columns, then ``share``: the named user's chance of picking the option, or else
            the mean of that over the respondents.
        """
        with computing(threads):
            return shares_of(self, options, Reader(columns))

    def similar(
        self,
        items: Iterable[object] | object,
        top: Top = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        filter: Filter = None,
        max_per: MaxPer = None,
        threads: int | None = None,
    ) -> pl.DataFrame:
        """Return the items that are most like each of some items.

        Args:
            items: An item, or a collection of them.
            top: How many similar items for each, or "all".
            candidates: A collection of the items that may be listed; all of them by default.
            exclude: A collection of items to leave out.
            filter: As for ``recommend``.
            max_per: As for ``recommend``.
            threads: How many threads to use.

        Returns:
            The columns ``item, rank, similar, score``. A score is at most 1.
        """
        request = ListRequest(top=top, candidates=candidates, exclude=exclude, filter=filter, max_per=max_per)
        with computing(threads):
            return similar_table(self, items, request)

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
            return index_vectors(self, goal)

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
            return questions_for(self, user, count, candidates)

    def compare(self, a: object, b: object, *, user: object) -> Preference:
        """Ask whether one user prefers one item to another.

        Args:
            a: An item.
            b: Another item.
            user: Whose preference is wanted.

        Returns:
            A ``Preference``: the chance that ``a`` is preferred, with the reasons.
        """
        history = self.history
        history.require_items()
        first, second = history.items.code(a), history.items.code(b)
        if first == second:
            raise PrefrankError(f"Both items are {quoted(a)}. Give two different items.")
        code = find_users(history, as_ids([user]))
        query = RankingJob.of_everything(self.scorer, history, code).query(code)
        query.wanted[0, [first, second]] = True
        with computing():
            verdict = self.scorer.compare(query, first, second, history)
        ids = {"user": self.users[int(code[0])], "a": self.items[first], "b": self.items[second]}
        return Preference(**vars(verdict), **ids)
