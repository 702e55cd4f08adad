"""The method ``mixed-logit``."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from prefrank.core.aspects import Aspect
from prefrank.core.messages import PrefrankError, warn
from prefrank.core.methods import method_option
from prefrank.core.settings import documented, setting
from prefrank.core.spelling import columns
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Rankings, Ratings
from prefrank.evidence.accounting import account_for
from prefrank.personal.choices import as_choices
from prefrank.personal.merging import ByUser, users_of
from prefrank.personal.methods.base import PersonalMethod
from prefrank.personal.methods.mixed_logit.fit import basis_of, fit_population
from prefrank.personal.methods.mixed_logit.picks import normal_draws
from prefrank.personal.methods.mixed_logit.scorer import MixedLogitScorer, blocks_and_weights
from prefrank.personal.scorer import Scorer

MAX_WEIGHTS = 200
MAX_COVARIANCE_CELLS = 30_000_000
"""The limit on users × weights². The fit holds about ten copies, of 8 bytes each."""

# Eight times as many move no log loss on the public surveys by more than 0.001.
_PAIRS_OF_DRAWS = 16


@documented
@dataclass(frozen=True, kw_only=True)
class MixedLogit(PersonalMethod):
    """Gives each respondent their own weights for items and attributes, drawn from a Gaussian that is learnt.

    It is the model of hierarchical Bayes for conjoint and best-worst surveys, fitted by variational Bayes.
    The cost grows with the answers, and with the cube of the number of weights, of which there may be 200.
    """

    name = "mixed-logit"
    takes = (Choices, Rankings, Comparisons, Ratings)
    honours = frozenset({"judges", "weights", "ties", "covariates"})
    grid: ClassVar = {"shrinkage": (0.25, 1.0, 4.0)}

    # In experiments/surveys.py's "settings", 1 is the best on average, and 0.1 to 2 are within 0.001 of it.
    shrinkage: float = setting(
        1.0,
        "Respondents for each weight that the prior adds, whose tastes are uncorrelated and equally spread.",
        at_least=0.1,
        at_most=1000,
    )

    def by_user(self, evidence: Evidence, also: tuple[Aspect, ...] = ()) -> ByUser:
        """Keep as choices what the other methods would cut down: covariates, and a user's several lists."""
        if isinstance(evidence, Choices) and evidence.users is None:
            raise PrefrankError(
                "These choices do not say who made them, so there is no respondent to fit. Name the column "
                f"with {columns(user='NAME')}, or ask for a leaderboard."
            )
        if isinstance(evidence, Rankings):
            has_several_lists = len(evidence.lists) > len(evidence.users or evidence.lists)
            is_cut = evidence.counts is not None or has_several_lists
        else:
            is_cut = isinstance(evidence, Comparisons) and bool(evidence.covariate_names and evidence.users)
        if not (is_cut or isinstance(evidence, Choices)):
            return super().by_user(evidence, also)
        account_for(self, evidence, also)
        assert not isinstance(evidence, Events)
        unused = dict.fromkeys(("prompt", "cluster", "second_cluster"))
        return replace(as_choices(evidence), **unused)  # type: ignore[arg-type]

    def _train(self, evidence: ByUser) -> Scorer:
        items, users = len(evidence.items), len(users_of(evidence))
        size = items + (evidence.covariates.shape[1] if isinstance(evidence, Choices) else 0)
        if not size:
            raise PrefrankError("No attribute has two levels, so there is no weight to fit.")
        if size > MAX_WEIGHTS:
            other_method = f"use {method_option('ordinal-factors')}"
            other = "ask for a leaderboard" if evidence.kind == "choices" else other_method
            raise PrefrankError(
                f"Each user would have {size:,} weights, one for each item and effect, and mixed-logit's "
                f"limit is {MAX_WEIGHTS}. Describe the options by fewer, or {other}."
            )
        if users * size**2 > MAX_COVARIANCE_CELLS:
            raise PrefrankError(
                f"With {size} weights, mixed-logit fits at most {MAX_COVARIANCE_CELLS // size**2:,} users. "
                "Fit a sample of them, and add the others with `fit --new`."
            )
        if isinstance(evidence, Choices) and len(evidence) == users > 1:
            warn("Each respondent made only one choice, so how far their tastes differ rests on the prior.")
        basis = basis_of(evidence) if isinstance(evidence, Choices) else np.eye(size) - 1 / size
        draws = normal_draws(size, _PAIRS_OF_DRAWS, self.seed)
        blocks, weight = blocks_and_weights(evidence, basis, draws)
        population, own = fit_population(blocks, weight / weight.mean(), draws, self.shrinkage * (size + 2))
        return MixedLogitScorer(basis, np.eye(items, size), draws, population, *own, weight)
