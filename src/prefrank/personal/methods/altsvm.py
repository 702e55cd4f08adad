"""AltSVM: a ranking support vector machine for each user, over item factors that all of them share."""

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
class AltSVM(PersonalMethod):
    """Factors that put each preferred item ahead by a margin. Only each user's order matters.

    Minimises Σ max(0, 1 − p_u·(q_i − q_j))² + (λ/2)(‖P‖² + ‖Q‖²) over every "u prefers i to j" (Park,
    Neeman, Zhang, Sanghavi and Dhillon 2015). Equal ratings and tied games give no term.

    The authors alternate dual coordinate steps over a list of the triples. Here quasi-Newton steps minimise
    the same objective, and a step costs m(log m + factors) for a user with m ratings. λ is ``penalty``
    times a measure of the noise in the evidence, so it grows with the data.
    """

    name = "altsvm"
    takes = (Ratings, Comparisons, Rankings)
    honours = frozenset({"judges", "weights"})
    grid: ClassVar = {"penalty": (0.15, 0.22, 0.3, 0.45)}

    factors: int = setting(10, "Numbers that describe each user and item.", at_least=1, at_most=256)
    penalty: float = setting(0.3, "Shrinkage, as a share of the noise level.", at_least=1e-6, at_most=100)
    steps: int = setting(500, "Most steps of the solver.", at_least=1)

    def _train(self, evidence: ByUser) -> Scorer:
        assert isinstance(evidence, Ratings | Comparisons)
        return MarginScorer.fitted(
            evidence, "hinge", factors=self.factors, penalty=self.penalty, steps=self.steps, seed=self.seed
        )
