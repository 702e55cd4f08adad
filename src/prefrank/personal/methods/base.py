"""The base of the personal methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prefrank.evidence import Ratings
from prefrank.numerics.threads import computing
from prefrank.personal.event_types import with_target
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import Crowd, History
from prefrank.personal.merging import ByUser
from prefrank.personal.model import MethodTraits
from prefrank.personal.ranker import Ranker
from prefrank.personal.scorer import Scorer
from prefrank.personal.updating import with_features
from prefrank.reading import as_evidence
from prefrank.reading.builders.features import as_features


@dataclass(frozen=True, kw_only=True)
class PersonalMethod(MethodTraits, ABC):
    """A method that learns a ranking for each user."""

    def fit(
        self,
        evidence: Any,
        *,
        item_features: Any = None,
        user_features: Any = None,
        target_event: str | None = None,
        threads: int | None = None,
    ) -> Ranker:
        """Fit a ranking for each user.

        Args:
            evidence: What ``read`` returned, or anything that it reads without options: a path, a data frame,
                records, or a list of ``(user, item, rating)`` or ``(user, item)`` rows.
            item_features: A path or a table with a row for each item, and columns of numbers, categories,
                tags with | between them, text or vectors. An item that is only there is ranked too. Only
                ``OrdinalFactors`` and ``Sequence`` use features.
            user_features: The same for users.
            target_event: The type of event that the lists predict. By default it is a purchase, if the log
                has such a type, or else every type that shows interest.
            threads: How many threads to use; every core by default. It changes only the speed.

        Returns:
            An immutable ``Ranker``.
        """
        with computing(threads):
            has_features = item_features is not None or user_features is not None
            given = with_target(as_evidence(evidence, self.family), target_event)
            rows = self.by_user(given, ("features",) if has_features else ())
            history = History(rows, self._crowd(rows))
            if not has_features:
                return Ranker(self, self._train(rows), history)
            of_items = None if item_features is None else as_features(item_features, "item", rows.items)
            of_users = None if user_features is None else as_features(user_features, "user", history.users)
            items = None if of_items is None else Encoded.learnt(of_items, rows.items, "item")
            users = None if of_users is None else Encoded.learnt(of_users, history.users, "user")
            ranker = Ranker(self, self._train_with_features(rows, items, users), history, items, users)
            if of_users is not None:
                of_users = of_users.subset(history.users.find(of_users.ids.values) < 0)
            return with_features(ranker, of_items, of_users)

    @abstractmethod
    def _train(self, evidence: ByUser) -> Scorer:
        """Fit the scorer. Rankings arrive as ratings; other kinds arrive only if ``takes`` has them."""

    def _train_with_features(self, evidence: ByUser, items: Encoded | None, users: Encoded | None) -> Scorer:
        """Do the same with features, if the method honours them."""
        raise NotImplementedError

    def _crowd(self, evidence: ByUser) -> Crowd:
        """A method that uses the users' scales finds an order unless every rating is the same."""
        crowd = Crowd.of(evidence)
        if crowd.lacks_order and self.uses_scale and isinstance(evidence, Ratings) and len(evidence):
            return replace(crowd, lacks_order=bool(np.ptp(evidence.value) == 0))
        return crowd
