"""The base of the methods that follow time."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

from prefrank.core.aspects import Aspect
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.leaderboard.engines.timed.engine import Filter, filtered
from prefrank.leaderboard.engines.timed.schedule import dated_games
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.posterior.posterior import Posterior


@dataclass(frozen=True, kw_only=True)
class TimedMethod(LeaderboardMethod):
    """A method that filters dated games, one moment after another."""

    takes: ClassVar[tuple[type, ...]] = (Comparisons, Rankings)
    honours: ClassVar[frozenset[Aspect]] = LeaderboardMethod.honours | {"teams", "time", "neutral ground"}

    @abstractmethod
    def learn(self, games: Comparisons) -> tuple[Filter, list[str]]:
        """Learn the settings from these games. Return a blank filter that has them, and any warnings."""

    def posterior(self, evidence: Evidence) -> Posterior:
        games = dated_games(evidence, self.name)
        blank, warnings = self.learn(games)
        posterior = filtered(self, blank, evidence, games)
        return replace(posterior, warnings=(*posterior.warnings, *warnings))
