"""The settings of ordinal factors, and the steps of its fit."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from prefrank.core.settings import documented, setting
from prefrank.evidence import Comparisons, Rankings, Ratings
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.ordinal_factors.cells import cells_of
from prefrank.personal.methods.ordinal_factors.pattern import learn_pattern
from prefrank.personal.methods.ordinal_factors.sampler import sample_item_model
from prefrank.personal.methods.ordinal_factors.scorer import OrdinalFactorsScorer
from prefrank.personal.ranking.scorer import Scorer

# A game says much less than a rating about the value behind it, so the chain moves more slowly.
_SWEEPS_FOR_A_GAME = 6


@documented
@dataclass(frozen=True, kw_only=True)
class OrdinalFactors(PersonalMethod):
    """A Bayesian factor model of each user's order, with nothing to tune.

    Each item that a user met has a value: its normal score among that user's ratings or, from comparisons,
    a latent value whose gaps are the log-odds of their games. The model is

        value(u, i) = a_u + b_i + p_u·q_i + w_u·φ_i + noise,

    where φ_i places the item among those that the same people rate. The prior means of (a_u, p_u) and
    (b_i, q_i) are learnt functions of who rated what. The items' side is averaged over a Gibbs sampler, as
    in Bayesian matrix factorisation (Salakhutdinov and Mnih 2008). Every user, fitted or new, then gets the
    posterior mean of their own side. The score is the expected value, so 0 is about the user's median.

    A sweep costs ratings × factors², and memory is linear in the ratings, users and items.
    """

    name = "ordinal-factors"
    takes = (Ratings, Comparisons, Rankings)
    goals = ("like", "next")
    grid: ClassVar = {"factors": (10, 22, 46)}

    factors: int = setting(22, "Latent factors, up to two for every five items.", at_least=1, at_most=256)
    sweeps: int = setting(70, "Sweeps of the sampler; comparisons get six times as many.", at_least=1)

    def _train(self, evidence: Ratings | Comparisons) -> Scorer:
        rng = np.random.default_rng(self.seed)
        cells = cells_of(evidence)
        pattern, item_features, neighbourhoods = learn_pattern(cells.met, rng)
        sweeps = self.sweeps * (1 if cells.games is None else _SWEEPS_FOR_A_GAME)
        user_features = pattern.user_features(cells.met)
        # With nearly as many factors as items, the factors could hold any noise.
        factors = min(self.factors, max(2, 2 * len(evidence.items) // 5))
        item_model = sample_item_model(
            cells, user_features, item_features, neighbourhoods, factors, sweeps, rng
        )
        return OrdinalFactorsScorer.for_cells(pattern, item_model, cells)
