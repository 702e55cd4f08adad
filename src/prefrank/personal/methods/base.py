"""The base of the personal methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from prefrank.core.messages import PrefrankError, warn
from prefrank.core.methods import check_evidence
from prefrank.core.settings import Method
from prefrank.core.spelling import columns
from prefrank.evidence import Comparisons, Rankings, Ratings
from prefrank.numerics.threads import computing
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.scorer import Goal, Scorer
from prefrank.reading import as_evidence


@dataclass(frozen=True, kw_only=True)
class PersonalMethod(Method, ABC):
    """A method that learns a ranking for each user."""

    family = "personal"
    goals: ClassVar[tuple[Goal, ...]] = ("like",)

    def fit(self, evidence: Any, *, threads: int | None = None) -> Ranker:
        """Fit a ranking for each user.

        Args:
            evidence: What ``read`` returned, or anything that it reads without options: a path, a data frame,
                records, or a list of ``(user, item, rating)`` rows.
            threads: How many threads to use; every core by default. It changes only the speed.

        Returns:
            An immutable ``Ranker``.
        """
        with computing(threads):
            by_user = self._by_user(evidence)
            return Ranker(self, self._train(by_user), History.of(by_user))

    @abstractmethod
    def _train(self, evidence: Ratings | Comparisons) -> Scorer:
        """Fit the scorer. Rankings arrive as ratings; comparisons arrive only if ``takes`` has them."""

    def _by_user(self, source: Any) -> Ratings | Comparisons:
        evidence = as_evidence(source, self.family)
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
        assert isinstance(evidence, Ratings | Comparisons)
        return replace(evidence, time=None)
