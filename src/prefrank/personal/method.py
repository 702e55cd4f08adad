"""The base of the personal methods."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.messages import PrefrankError, warn
from prefrank.methods import check_evidence
from prefrank.numerics.threads import computing
from prefrank.personal.history import History
from prefrank.personal.ranker import Ranker
from prefrank.personal.scorer import Goal, Scorer
from prefrank.settings import Method


@dataclass(frozen=True, kw_only=True)
class PersonalMethod(Method, ABC):
    """A method that learns a ranking for each user."""

    goals: ClassVar[tuple[Goal, ...]] = ("like",)

    def fit(self, evidence: Evidence, *, threads: int | None = None) -> Ranker:
        """Learn from what ``read`` returned."""
        with computing(threads):
            by_user = self._by_user(evidence)
            return Ranker(self, self._train(by_user), History.of(by_user))

    @abstractmethod
    def _train(self, evidence: Ratings | Comparisons) -> Scorer:
        """Fit the scorer. Rankings arrive as ratings; comparisons arrive only if ``takes`` has them."""

    def _by_user(self, evidence: Evidence) -> Ratings | Comparisons:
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
                "Name the column with -c user=NAME, or ask for a leaderboard."
            )
        if isinstance(evidence, Comparisons) and evidence.covariate_names:
            warn(f"{self.name} does not use covariates; only a bradley-terry leaderboard does.")
        return replace(evidence, time=None)
