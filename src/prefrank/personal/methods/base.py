"""The base of the personal methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from prefrank.core.messages import PrefrankError, warn
from prefrank.core.methods import check_evidence, method_option
from prefrank.core.settings import Method
from prefrank.core.spelling import columns, option
from prefrank.evidence import Choices, Comparisons, Rankings, Ratings
from prefrank.numerics.threads import computing
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.ranking.growth import with_features
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.merging import ByUser, users_of
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.scorer import Goal, Scorer
from prefrank.reading import as_evidence
from prefrank.reading.builders.features import as_features


@dataclass(frozen=True, kw_only=True)
class PersonalMethod(Method, ABC):
    """A method that learns a ranking for each user."""

    family = "personal"
    goals: ClassVar[tuple[Goal, ...]] = ("like",)
    uses_time: ClassVar[bool] = False
    uses_features: ClassVar[bool] = False
    uses_scale: ClassVar[bool] = False
    explains: ClassVar[bool] = False
    """Whether its scorer can say which of a user's items lead to a recommendation."""
    needs_order: ClassVar[bool] = True
    """Whether it learns nothing, for the goal "like", from users whose ratings are all equal."""

    def fit(
        self,
        evidence: Any,
        *,
        item_features: Any = None,
        user_features: Any = None,
        threads: int | None = None,
    ) -> Ranker:
        """Fit a ranking for each user.

        Args:
            evidence: What ``read`` returned, or anything that it reads without options: a path, a data frame,
                records, or a list of ``(user, item, rating)`` or ``(user, item)`` rows.
            item_features: A path or a table with a row for each item, and columns of numbers, categories or
                tags with | between them. An item that is only there is ranked too. Only ``OrdinalFactors``
                and ``Sequence`` use features.
            user_features: The same for users.
            threads: How many threads to use; every core by default. It changes only the speed.

        Returns:
            An immutable ``Ranker``.
        """
        with computing(threads):
            given = self._by_user(evidence)
            kept = self._as_kept(given)
            if item_features is None and user_features is None:
                scorer, history = self._train(kept), History.of(given)
                return Ranker(self, scorer, self._as_seen(history, given), kept)
            self._check_uses_features()
            sides = ("item", kept.items, item_features), ("user", users_of(kept), user_features)
            tables = [
                None if source is None else as_features(source, noun, ids) for noun, ids, source in sides
            ]
            items, users = (
                None if table is None else Encoded.learnt(table, ids, noun)
                for table, (noun, ids, _) in zip(tables, sides, strict=True)
            )
            ranker = Ranker(
                self, self._train_with_features(kept, items, users), History.of(given), kept, items, users
            )
            return with_features(ranker, *tables)

    @abstractmethod
    def _train(self, evidence: ByUser) -> Scorer:
        """Fit the scorer. Rankings arrive as ratings; other kinds arrive only if ``takes`` has them."""

    def _train_with_features(self, evidence: ByUser, items: Encoded | None, users: Encoded | None) -> Scorer:
        """Do the same with features, if the method ``uses_features``."""
        raise NotImplementedError

    def _check_uses_features(self) -> None:
        if not self.uses_features:
            raise PrefrankError(
                f"{self.name} cannot use features. Leave out {option('item_features')} and "
                f"{option('user_features')}, or use {method_option('ordinal-factors')} or "
                f"{method_option('sequence')}."
            )

    def _as_seen(self, history: History, evidence: ByUser) -> History:
        """A method that uses the users' scales finds an order unless every rating is the same."""
        if history.lacks_order and self.uses_scale and isinstance(evidence, Ratings) and len(evidence):
            return replace(history, lacks_order=bool(np.ptp(evidence.value) == 0))
        return history

    def _as_kept(self, evidence: ByUser) -> ByUser:
        """Drop the columns that the method has no use for, so that a saved model does not hold them."""
        if isinstance(evidence, Comparisons):
            none = np.empty((len(evidence), 0))
            return replace(
                evidence, time=None, neutral=None, cluster=None, covariates=none, covariate_names=()
            )
        if self.uses_time or evidence.time is None:
            return evidence
        return replace(evidence, time=None)

    def _by_user(self, source: Any, *, of_one_person: bool = False) -> ByUser:
        evidence = as_evidence(source, self.family, of_one_person=of_one_person)
        check_evidence(self, evidence)
        if isinstance(evidence, Rankings):
            evidence = evidence.by_user()
            if not isinstance(evidence, self.takes):
                raise PrefrankError(
                    f"{self.name} takes one list for each user, and some users made several. Use "
                    "ordinal-factors or altsvm, or leave out the user column to treat each list as a user."
                )
        if isinstance(evidence, Comparisons) and evidence.users is None:
            raise PrefrankError(
                "These comparisons do not say who made them, so there is no user to rank for. "
                f"Name the column with {columns(user='NAME')}, or ask for a leaderboard."
            )
        if isinstance(evidence, Comparisons) and evidence.covariate_names:
            warn(f"{self.name} does not use covariates; only a bradley-terry leaderboard does.")
        assert not isinstance(evidence, Rankings | Choices)
        return evidence
