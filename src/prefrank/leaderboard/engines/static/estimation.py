"""From observations to estimates: drop the effects that have none, weigh the judges, and learn the prior."""

from dataclasses import replace
from itertools import compress
from typing import Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import set_to
from prefrank.leaderboard.engines.static.intervals import dispersion_of
from prefrank.leaderboard.engines.static.judges import Votes
from prefrank.leaderboard.engines.static.learning import Learner
from prefrank.leaderboard.engines.static.newton import Hessian, Optimum, minimise
from prefrank.leaderboard.observations.likelihood import Likelihood, Observations
from prefrank.leaderboard.terms.effects import effect_title, left_out, why_it_diverges
from prefrank.leaderboard.terms.priors import Prior, PriorBlock, Regressors
from prefrank.leaderboard.terms.rows import ADVANTAGE, EXTRA_PLAYER, TIE

PriorSetting = Literal["auto", "learn", "none"] | float

_FIRST_SDS: dict[PriorBlock, float] = {"scores": 1.0, "offsets": 0.3, "weights": 0.3}
_VAGUE_SD = 100.0
"""Far wider than any real board, so it only pins down what no game measures."""
_NOTABLE_DISPERSION = 1.12
"""A smaller change would move the intervals by under 6%, and is not worth another fit."""
_MAX_JUDGE_ROUNDS = 12
"""A round cap. The loop ends sooner once no slope moves by 0.01."""
# Shares of an effect's curvature that count as zero: round numbers, a safe margin above rounding error.
_UNIDENTIFIED = 1e-8
_VANISHED = 1e-11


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
        self._sd = np.inf if setting == "none" else _FIRST_SDS["scores"]
        if isinstance(setting, float):
            self._sd = setting
        if self._sd == np.inf and not observed.graph.bounded:
            raise PrefrankError(
                f"The likelihood has no finite maximum: {'; '.join(observed.graph.causes())}. Use "
                f"{set_to('prior', 'auto')} or a number, or add games for them."
            )
        if observed.rows.roster is not None:
            # Line-ups may leave directions that no game measures, and those need some prior, however vague.
            self._sd = min(self._sd, _VAGUE_SD)
        self._is_checked = is_identified and set(self.effects) <= {ADVANTAGE, EXTRA_PLAYER}

    def fit(self, *, weighs_judges: bool) -> Optimum:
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
        return minimise(model, prior, start)

    def learnt_blocks(self, prior: Prior) -> tuple[PriorBlock, ...]:
        """Return the blocks whose SD is learnt. The last is averaged over."""
        has_features = prior.regressors is not None and prior.regressors.feature_count > 0
        is_learnt = has_features, self.learns, prior.offsets > 0
        return tuple(compress(("weights", "scores", "offsets"), is_learnt))

    def _prior(self, model: Likelihood, *, informed: bool = True) -> Prior:
        group, regressors = self.observed.graph.group, self._regressors if informed else None
        if regressors is None:
            # An item without games is a group of its own.
            group = np.where(group < 0, group.max(initial=0) + np.cumsum(group < 0), group).astype(np.int32)
        else:
            # Features place every item, so then only the level of the whole board is free.
            group = np.zeros_like(group)
        pinned = len(group) > 0 and EXTRA_PLAYER not in self.observed.effects
        sds: dict[PriorBlock, float] = {**_FIRST_SDS, "scores": self._sd}
        return Prior(group, len(model.terms.cells), model.size, sds, pinned, regressors)

    def _learner(self, model: Likelihood, prior: Prior, start: Floats) -> Learner:
        is_collinear = self.observed.rows.roster is not None or prior.offsets > 0
        return Learner(model, prior, start, is_collinear=is_collinear)

    def _drop_unidentified_effects(self) -> None:
        # Players may well explain away the number of them, but that effect is what keeps their level free.
        checked = tuple(effect for effect in self.effects if effect not in (EXTRA_PLAYER, TIE))
        if not checked:
            return
        plain = self.observed.likelihood(())
        prior = self._prior(plain, informed=False)
        # Teams and categories always have a prior, without which their own columns would repeat each other.
        if self.observed.rows.roster is None and not prior.offsets:
            prior = prior.with_sd("scores", np.inf)
        for name in _unidentified_effects(self.observed.likelihood(checked), plain, prior):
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
            if (diverging := _diverging_effect(fit, self.effects)) is None:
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

    def _learnt(self, learner: Learner, blocks: tuple[PriorBlock, ...]) -> Optimum:
        best = learner.settle(blocks)
        # Ties and clusters make the evidence less or more noisy than its loss says, and that bears on the SD.
        for _ in range(2):
            dispersion = dispersion_of(best, self.observed.clusters, learner.effective_parameters())
            if abs(np.log(dispersion / learner.prior.dispersion)) < np.log(_NOTABLE_DISPERSION):
                break
            learner.prior = replace(learner.prior, dispersion=dispersion)
            best = learner.settle(blocks)
        return learner.averaged(blocks[-1], best)


def _unidentified_effects(model: Likelihood, plain: Likelihood, prior: Prior) -> list[str]:
    """Name each effect whose column is a mix of the scores' columns and those of earlier effects.

    ``plain`` is the model without any effect, and ``prior`` is its prior.
    """
    first, size, count = model.terms.first_effect, model.terms.size, plain.size
    expansion = model.at(np.zeros(model.size))
    rows = np.array([expansion.hessian_times(unit) for unit in np.eye(size - first, model.size, first)])
    left = rows[:, first:size]
    if count and count == first:
        scores_only = Hessian(plain, prior, plain.at(np.zeros(count)))
        left = left - rows[:, :count] @ np.array([scores_only.solve(row[:count], 1e-7)[0] for row in rows]).T
    lost = []
    for k, name in enumerate(model.terms.effects):
        if left[k, k] <= _UNIDENTIFIED * rows[k, first + k] or rows[k, first + k] <= 0:
            lost.append(name)
        else:
            left = left - np.outer(left[k], left[k] / left[k, k])
    return lost


def _diverging_effect(optimum: Optimum, names: tuple[str, ...]) -> str | None:
    """Name the effect that is heading for infinity, if one is.

    Newton's method then either keeps going, or stops once the games that drive it are certain to within
    rounding, where the curvature along the effect has all but vanished.
    """
    model = optimum.hessian.model
    count, size = model.terms.first_effect, model.size
    sizes = np.abs(optimum.parameters[count:])
    if not names or sizes.max() < 0.5:
        return None
    at_start = model.at(np.zeros(size)).diagonal[count:]
    now = optimum.hessian.expansion.diagonal[count:]
    variance = optimum.hessian.effect_rows(1e-6).diagonal(count)
    flat = (now < _VANISHED * at_start) | ~(np.abs(variance) * at_start < 1 / _VANISHED)
    if not flat.any() and (optimum.converged or sizes.max() < 20):
        return None
    return names[int(np.argmax(sizes * flat if flat.any() else sizes))]
