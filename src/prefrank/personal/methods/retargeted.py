"""Retargeted matrix completion: a low-rank fit to whichever targets keep each user's order."""

from dataclasses import dataclass
from typing import ClassVar

from prefrank.core.settings import documented, setting
from prefrank.evidence import Comparisons, Rankings, Ratings
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.margins.scorer import MarginScorer
from prefrank.personal.scorer import Scorer


@documented
@dataclass(frozen=True, kw_only=True)
class Retargeted(PersonalMethod):
    """Matrix completion that is free to restate each user's scale. Only each user's order matters.

    Minimises ½Σ‖z_u − X[u, rated]‖² + λ‖X‖_* over X, and over targets z_u in which a higher rating is at
    least 1 above a lower one (RMC; Gunasekar, Koyejo and Ghosh 2016).

    The authors alternate between shrinking singular values and isotonic regression. Here the targets are
    solved exactly at every step, and X is held as PQᵀ with the penalty (λ/2)(‖P‖² + ‖Q‖²), which has the
    same minimum when its rank is at most ``factors``. A step costs m(log m + factors) for a user with m
    ratings. λ is ``penalty`` times a measure of the noise in the evidence, so it grows with the data.
    """

    name = "retargeted"
    takes = (Ratings, Rankings)
    honours = frozenset({"judges"})
    grid: ClassVar = {"penalty": (0.5, 0.6, 0.7, 0.85)}

    factors: int = setting(20, "Highest rank of the completed matrix.", at_least=1, at_most=256)
    penalty: float = setting(0.7, "Shrinkage, as a share of the noise level.", at_least=1e-6, at_most=100)
    steps: int = setting(500, "Most steps of the solver.", at_least=1)

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Ratings | Comparisons)
        return MarginScorer.fitted(
            evidence,
            "retargeting",
            factors=self.factors,
            penalty=self.penalty,
            steps=self.steps,
            seed=self.seed,
        )
