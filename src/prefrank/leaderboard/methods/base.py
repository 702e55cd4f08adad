"""The base of the leaderboard methods."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from prefrank.core.aspects import Aspect
from prefrank.core.messages import note, recorded_warnings, warn
from prefrank.core.settings import Method
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.evidence.accounting import account_for
from prefrank.evidence.origin import origin_of
from prefrank.leaderboard.answers.findings import findings
from prefrank.leaderboard.board import Leaderboard
from prefrank.leaderboard.methods.ballots import of_ballots
from prefrank.leaderboard.methods.hints import Hints, with_machines_apart
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.numerics.threads import computing
from prefrank.reading import as_evidence


@dataclass(frozen=True, kw_only=True)
class LeaderboardMethod(Method, ABC):
    """A method that learns one ranking for everybody."""

    family = "leaderboard"
    honours: ClassVar[frozenset[Aspect]] = frozenset({"ties", "weights", "unlisted items"})

    def fit(
        self,
        evidence: Any,
        *,
        item_features: Any = None,
        proxy: Any = None,
        proxy_judge: str | Sequence[str] | None = None,
        threads: int | None = None,
    ) -> Leaderboard:
        """Fit the leaderboard.

        Args:
            evidence: What ``read`` returned, or anything that it reads without options: a path, a data frame,
                records, or a list of ``(winner, loser)`` pairs.
            item_features: A file or data frame with a row for each item. Its features set the prior's mean.
            proxy: Cheap evidence on the same items, such as a machine's votes or benchmark marks; or a board.
            proxy_judge: The judges in ``evidence`` whose votes are such a proxy for those of the others. By
                default, they are the machines of a study in which people have voted too.
            threads: How many threads to use; every core by default. It changes only the speed.

        Returns:
            The scores with their intervals, as an immutable ``Leaderboard``.
        """
        evidence = as_evidence(evidence, self.family)
        proxy = proxy.posterior.standings if isinstance(proxy, Leaderboard) else proxy
        hints = Hints(item_features, proxy, proxy_judge)
        origin, whole = origin_of(evidence), evidence
        takes_a_proxy = "features" in self.honours and getattr(self, "prior", None) != "none"
        with recorded_warnings() as unused:
            evidence, hints = with_machines_apart(evidence, hints, takes_a_proxy)
            account_for(self, evidence, ["features"] if hints.are_given else [], self.also_uses(evidence))
        is_part = hints.proxy_judge is not None or evidence is not whole
        if isinstance(evidence, Comparisons | Rankings) and evidence.roster and "teams" not in self.honours:
            evidence = replace(evidence, roster=None)

        def fitted(given: Evidence) -> Posterior:
            return self.informed(given, hints) if hints.are_given else self.posterior(given)

        with computing(threads):
            posterior = of_ballots(evidence, fitted) if isinstance(evidence, Rankings) else fitted(evidence)
        if is_part:
            origin = replace(origin, amount=posterior.record.origin.amount)
        posterior = replace(posterior, record=replace(posterior.record, origin=origin))
        for text in posterior.warnings:
            warn(text)
        for text in findings(posterior):
            note(text)
        return Leaderboard(replace(posterior, warnings=(*unused, *posterior.warnings)))

    @abstractmethod
    def posterior(self, evidence: Evidence) -> Posterior:
        """Fit evidence of a kind that ``takes`` lists."""

    def informed(self, evidence: Evidence, hints: Hints) -> Posterior:
        """Do the same with features or a proxy, for a method that honours features."""
        raise NotImplementedError

    def also_uses(self, evidence: Evidence) -> list[Aspect]:
        """Return what these settings use of this evidence, beyond ``honours``."""
        # Every method sets a mark only against the same rater's other marks.
        return ["judges"] if isinstance(evidence, Ratings) else []
