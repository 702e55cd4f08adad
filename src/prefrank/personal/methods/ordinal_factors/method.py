"""The settings of ordinal factors, and the steps of its fit."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from prefrank.core.arrays import Offsets
from prefrank.core.settings import documented, setting
from prefrank.evidence import Comparisons, Rankings, Ratings
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.merging import ByUser
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.ordinal_factors.cells import cells_of
from prefrank.personal.methods.ordinal_factors.content import Content
from prefrank.personal.methods.ordinal_factors.pattern import learn_pattern
from prefrank.personal.methods.ordinal_factors.sampler import sample_item_model
from prefrank.personal.methods.ordinal_factors.scorer import OrdinalFactorsScorer
from prefrank.personal.methods.ordinal_factors.users import LocalUsers
from prefrank.personal.methods.sequence.scorer import ChoiceScorer
from prefrank.personal.scorer import Scorer

# A game says much less than a rating about the value behind it, so the chain moves more slowly.
_SWEEPS_FOR_A_GAME = 10
# Given features have a mean squared length of 1 in all, and each learnt one has that variance by itself.
_FEATURE_SCALE = 3.0
# Normal scores have nearly their full spread from about this many ratings on.
_LONGEST_SHORT_HISTORY = 30.0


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
    Features join φ and the prior means. For the goal "next", ratings also feed the model of ``Sequence``.

    A sweep costs ratings × factors², and memory is linear in the ratings, users and items.
    """

    name = "ordinal-factors"
    takes = (Ratings, Comparisons, Rankings)
    honours = frozenset({"judges", "weights", "ties", "time", "features"})
    goals = ("like", "next")
    explains = takes_views = True
    grid: ClassVar = {"factors": (10, 22, 46)}

    factors: int = setting(22, "Latent factors, up to two for every five items.", at_least=1, at_most=256)
    # On validation data, 70 sweeps add less than 0.001 to tau: python -m experiments.default_method sweeps.
    sweeps: int = setting(40, "Sweeps of the sampler; comparisons get ten times as many.", at_least=1)
    fit_next: bool = setting(
        False,
        "Fit the goal next now, and save it, where it would be fitted on first use.",
        needs=("ratings", "rankings"),
    )

    def _train(self, evidence: ByUser) -> Scorer:
        return self._train_with_features(evidence, None, None)

    def _train_with_features(self, evidence: ByUser, items: Encoded | None, users: Encoded | None) -> Scorer:
        assert isinstance(evidence, Ratings | Comparisons)
        rng = np.random.default_rng(self.seed)
        cells = cells_of(evidence)
        pattern, item_features, neighbourhoods = learn_pattern(
            lambda function, *arguments: function(cells.met, *arguments), cells.met.shape, rng
        )
        if items is not None:
            item_features = np.hstack((item_features, np.pad(_FEATURE_SCALE * items.dense, ((0, 1), (0, 0)))))
        if users is not None:
            pattern = replace(pattern, feature_scale=_FEATURE_SCALE)
        sweeps = self.sweeps * (1 if cells.games is None else _SWEEPS_FOR_A_GAME)
        user_features = pattern.user_features(cells.met, None if users is None else users.dense)
        factors = self.factors_for(len(evidence.items))
        item_model = sample_item_model(
            LocalUsers(cells, user_features), item_features, neighbourhoods, factors, sweeps, rng
        )
        if cells.games is None:
            item_model = replace(item_model, short_history=short_history(np.diff(cells.starts)))
        content = None
        if items is not None:
            content, item_model = Content.learnt(
                item_model, items, np.bincount(cells.item, minlength=len(items))
            )
        choices = (
            ChoiceScorer.unfitted(evidence, items, users, self.seed)
            if isinstance(evidence, Ratings)
            else None
        )
        scorer = OrdinalFactorsScorer.for_cells(pattern, item_model, cells, users, choices, content)
        return scorer.with_fitted_choices() if self.fit_next else scorer

    def factors_for(self, item_count: int) -> int:
        """With nearly as many factors as items, the factors could hold any noise."""
        return min(self.factors, max(2, 2 * item_count // 5))


def short_history(sizes: Offsets) -> float:
    """Return the length below which a history is stretched, given each user's number of cells."""
    return min(_LONGEST_SHORT_HISTORY, float(np.median(sizes[sizes > 0])) / 2) if sizes.any() else 0.0
