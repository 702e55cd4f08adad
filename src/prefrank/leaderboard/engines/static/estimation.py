"""From observations to estimates: drop the effects that have none, weigh the judges, and learn the prior."""

from dataclasses import replace
from typing import Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import set_to
from prefrank.leaderboard.engines.static.identification import diverging_effect, unidentified_effects
from prefrank.leaderboard.engines.static.intervals import dispersion_of
from prefrank.leaderboard.engines.static.judges import Votes
from prefrank.leaderboard.engines.static.learning import Averaged, Learner
from prefrank.leaderboard.engines.static.newton import Optimum, minimise
from prefrank.leaderboard.observations.likelihood import Likelihood, Observations
from prefrank.leaderboard.terms.effects import effect_title, left_out, why_it_diverges
from prefrank.leaderboard.terms.priors import Block, Prior, Regressors, with_lone_groups
from prefrank.leaderboard.terms.rows import ADVANTAGE, EXTRA_PLAYER, TIE

PriorSetting = Literal["auto", "learn", "none"] | float

_FIRST_SDS: dict[Block, float] = {"scores": 1.0, "offsets": 0.3, "weights": 0.3}
_VAGUE_SD = 100.0
_NOTABLE_DISPERSION = 1.12
"""A smaller change would move the intervals by under 6%, and is not worth another fit."""
_MAX_JUDGE_ROUNDS = 12


class Estimation:
    """One fit. ``effects`` are those that were kept, and ``warnings`` say what became of the others.

    ``is_identified`` says that any advantage is already known to have an estimate.
    """

    def __init__(
        self,
        observed: Observations,
        setting: PriorSetting,
        regressors: Regressors | None,
        *,
        is_identified: bool,
    ) -> None:
        self.observed, self.effects, self.warnings = observed, observed.effects, list(observed.warnings)
        self.slopes: Floats | None = None
        self.learns = setting in ("auto", "learn") and len(observed.graph.items) > 0
        self._setting, self._regressors = setting, regressors
        self._sd = (
            setting if isinstance(setting, float) else np.inf if setting == "none" else _FIRST_SDS["scores"]
        )
        if self._sd == np.inf and not observed.graph.bounded:
            raise PrefrankError(
                f"The likelihood has no finite maximum: {'; '.join(observed.graph.causes())}. Use "
                f"{set_to('prior', 'auto')} or a number, or add games for them."
            )
        if observed.rows.roster is not None:
            # Line-ups may leave directions that no game measures, and those need some prior, however vague.
            self._sd = min(self._sd, _VAGUE_SD)
        self._is_checked = is_identified and set(self.effects) <= {ADVANTAGE, EXTRA_PLAYER}

    def fit(self, *, weighs_judges: bool) -> Averaged:
        """Fit the parameters."""
        start = None
        if self.effects and not self._is_checked:
            self._drop_unidentified_effects()
            start = self._mode_without_diverging_effects().parameters
        if weighs_judges:
            self._learn_slopes()
        model = self.observed.likelihood(self.effects, self.slopes)
        prior = self._prior(model)
        start = prior.centred(model.first_guess()) if start is None else start
        if blocks := self.learnt_blocks(prior):
            return self._learnt(self._learner(model, prior, start), blocks)
        return Averaged(minimise(model, prior, start), np.zeros((model.size, 0)))

    def learnt_blocks(self, prior: Prior) -> tuple[Block, ...]:
        """Return the blocks whose SD is learnt. The last is averaged over."""
        has_features = prior.regressors is not None and prior.regressors.feature_count > 0
        blocks: dict[Block, bool] = {
            "weights": has_features,
            "scores": self.learns,
            "offsets": prior.offsets > 0,
        }
        return tuple(block for block, learnt in blocks.items() if learnt)

    def _prior(self, model: Likelihood) -> Prior:
        group = self.observed.graph.group
        # Features place every item, so then only the level of the whole board is free.
        group = with_lone_groups(group) if self._regressors is None else np.zeros_like(group)
        pinned = len(group) > 0 and EXTRA_PLAYER not in self.observed.effects
        sds: dict[Block, float] = {**_FIRST_SDS, "scores": self._sd}
        return Prior(group, len(model.terms.cells), model.size, sds, pinned, self._regressors)

    def _learner(self, model: Likelihood, prior: Prior, start: Floats) -> Learner:
        return Learner(
            model, prior, start, is_collinear=self.observed.rows.roster is not None or prior.offsets > 0
        )

    def _drop_unidentified_effects(self) -> None:
        # Players may well explain away the number of them, but that effect is what keeps their level free.
        checked = tuple(effect for effect in self.effects if effect not in (EXTRA_PLAYER, TIE))
        if not checked:
            return
        plain = self.observed.likelihood(())
        prior = replace(
            self._prior(plain), regressors=None, group=with_lone_groups(self.observed.graph.group)
        )
        # Teams and categories always have a prior, without which their own columns would repeat each other.
        if self.observed.rows.roster is None and not prior.offsets:
            prior = prior.with_sd("scores", np.inf)
        for name in unidentified_effects(self.observed.likelihood(checked), plain, prior):
            self._drop(
                name,
                f"{effect_title(name)} cannot be identified, and was left out: it is the same for all who "
                "meet, or follows from who they are and from the other effects.",
            )

    def _mode_without_diverging_effects(self) -> Optimum:
        while True:
            model = self.observed.likelihood(self.effects)
            if not model.size:
                raise PrefrankError(f"There is nothing to estimate. {' '.join(self.warnings)}")
            prior = self._prior(model)
            fit = minimise(model, prior, prior.centred(model.first_guess()))
            if (diverging := diverging_effect(fit, self.effects)) is None:
                return fit
            if self._setting == "none":
                raise PrefrankError(
                    f"{effect_title(diverging)} has no finite estimate: {why_it_diverges(diverging)}. Leave "
                    f"it out, or use {set_to('prior', 'auto')}."
                )
            self._drop(diverging, left_out(diverging))

    def _drop(self, effect: str, warning: str) -> None:
        self.warnings.append(warning)
        self.effects = tuple(other for other in self.effects if other != effect)

    def _learn_slopes(self) -> None:
        """Alternate between the scores and each judge's slope. A learnt prior keeps that stable."""
        model = self.observed.likelihood(self.effects)
        prior, mean = self._prior(model).with_sd("scores", _FIRST_SDS["scores"]), np.zeros(model.size)
        for _ in range(_MAX_JUDGE_ROUNDS):
            learner = self._learner(self.observed.likelihood(self.effects, self.slopes), prior, mean)
            fit = learner.settle(tuple(dict.fromkeys(("scores", *self.learnt_blocks(prior)))), 0.03)
            prior, mean, before = learner.prior, fit.parameters, self.slopes
            self.slopes = Votes.of(self.observed, fit, before).slopes()
            if before is not None and np.abs(self.slopes - before).max() < 0.01:
                break

    def _learnt(self, learner: Learner, blocks: tuple[Block, ...]) -> Averaged:
        best = learner.settle(blocks)
        # Ties and clusters make the evidence less or more noisy than its loss says, and that bears on the SD.
        for _ in range(2):
            dispersion = dispersion_of(best, self.observed.clusters, learner.effective_parameters())
            if abs(np.log(dispersion / learner.prior.dispersion)) < np.log(_NOTABLE_DISPERSION):
                break
            learner.prior = replace(learner.prior, dispersion=dispersion)
            best = learner.settle(blocks)
        return learner.averaged(blocks[-1], best)
