"""The base of the methods that have a likelihood, and so give intervals."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from prefrank.core.aspects import Aspect
from prefrank.core.messages import PrefrankError, note
from prefrank.core.methods import method_option
from prefrank.core.settings import setting
from prefrank.core.spelling import columns, set_to
from prefrank.evidence import Comparisons, Evidence, Rankings, Ratings
from prefrank.leaderboard.engines.static.engine import fit_static
from prefrank.leaderboard.methods.base import LeaderboardMethod
from prefrank.leaderboard.methods.hints import Hints, informed
from prefrank.leaderboard.observations.games import Games
from prefrank.leaderboard.observations.likelihood import Observations
from prefrank.leaderboard.posterior.posterior import Posterior
from prefrank.leaderboard.terms.effects import effects_of, says_who_is_at_home, without_sides
from prefrank.leaderboard.terms.priors import Regressors


@dataclass(frozen=True, kw_only=True)
class StaticMethod(LeaderboardMethod):
    """A method that is fitted by the static engine, and so supports teams, categories and all effects."""

    honours: ClassVar[frozenset[Aspect]] = LeaderboardMethod.honours | {
        "teams", "judges", "clusters", "categories", "covariates", "features", "neutral ground",
    }  # fmt: skip
    grid: ClassVar[Mapping[str, tuple[object, ...]]] = {"prior": ("auto", 0.5, 1.0, 2.0)}

    prior: Literal["auto", "learn", "none"] | float = setting(
        "auto",
        "SD of a Gaussian prior on the scores. auto or learn: estimate it from the evidence, and report "
        "posterior means. none: plain maximum likelihood.",
        at_least=1e-3,
        at_most=1e3,
    )
    intervals: Literal["auto", "model", "robust", "bootstrap"] = setting(
        "auto", "Where the errors come from. auto: robust if the evidence is clustered, else model."
    )
    rounds: int = setting(
        400, "Rounds of the bootstrap.", at_least=20, at_most=10_000, needs=("intervals=bootstrap",)
    )
    half_life: float | None = setting(None, "Days in which a game's weight halves.", above=0)
    judges: Literal["equal", "weighted"] = setting(
        "equal", "Count every judge alike, or by how far each agrees with the others."
    )
    advantage: Literal["auto"] | bool = setting(
        "auto",
        "Fit an advantage for side a, except in neutral rows. auto: unless the side tells of strength.",
    )

    @abstractmethod
    def observations(self, evidence: Evidence) -> Observations:
        """Return the evidence under this method's likelihood."""

    def posterior(self, evidence: Evidence, regressors: Regressors | None = None) -> Posterior:
        if self.advantage is True and not isinstance(evidence, Comparisons):
            raise without_sides(f"only {evidence.kind}")
        self._note_clusters(evidence)
        self._suggest_dynamic(evidence)
        # Sides that were seen both ways round identify an advantage. Home sides get one without that test.
        is_at_home = isinstance(evidence, Comparisons) and says_who_is_at_home(evidence)
        is_checked = self.advantage == "auto" and self.prior != "none" and not is_at_home
        observed, weighted = self.observations(evidence), self.judges == "weighted"
        return fit_static(
            self, observed, regressors, self.prior, self.intervals, self.rounds, weighted, is_checked
        )

    def informed(self, evidence: Evidence, hints: Hints) -> Posterior:
        if self.prior == "none":
            raise PrefrankError(
                f"Features and proxies set the prior's mean. Leave out {set_to('prior', 'none')}."
            )
        return informed(evidence, hints, self.posterior)

    def also_uses(self, evidence: Evidence) -> list[Aspect]:
        return [] if self.half_life is None else ["time"]

    def games(self, games: Comparisons, more_effects: tuple[str, ...] = ()) -> Games:
        """Return comparisons with the effects that these settings give them."""
        effects, warnings = effects_of(games, self.advantage)
        return Games(games, effects + more_effects, self.half_life, tuple(warnings))

    def _note_clusters(self, evidence: Evidence) -> None:
        if isinstance(evidence, Rankings) and evidence.prompt is None and evidence.cluster is None:
            return
        shared = " and by ".join(evidence.clusterings()) if hasattr(evidence, "clusterings") else ""
        if shared and self.intervals == "model":
            note(
                f"Model intervals ignore the clusters. Use {set_to('intervals', 'robust')} to allow for them."
            )
        elif shared and getattr(evidence, "cluster", None) is None:
            note(
                f"The errors are clustered by {shared}. {columns(cluster=None)} takes the votes as "
                "independent."
            )

    def _suggest_dynamic(self, evidence: Evidence) -> None:
        time = evidence.orders.time if isinstance(evidence, Rankings) else evidence.time
        if time is None or self.half_life is not None or isinstance(evidence, Ratings):
            return
        if (years := np.ptp(time) / 365.25) >= 2:
            note(
                f"These games span {years:.0f} years, and all count alike. For each item's strength now, use "
                f"{method_option('dynamic')}."
            )
