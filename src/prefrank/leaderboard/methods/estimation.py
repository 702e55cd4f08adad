"""From a problem to estimates: choose or learn the prior, drop what has no estimate, and weigh the judges."""

from dataclasses import replace
from typing import Literal

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, note
from prefrank.core.spelling import set_to
from prefrank.leaderboard.inference.connectivity import Remark
from prefrank.leaderboard.inference.identification import (
    diverging_effect,
    effect_title,
    unidentified_effects,
    why_it_diverges,
)
from prefrank.leaderboard.inference.intervals import dispersion_of
from prefrank.leaderboard.inference.learning import Block, Learner, Posterior
from prefrank.leaderboard.inference.likelihood import Likelihood
from prefrank.leaderboard.inference.newton import Optimum, minimise
from prefrank.leaderboard.inference.priors import Prior, with_lone_groups
from prefrank.leaderboard.methods.problems import Problem

PriorSetting = Literal["auto", "learn", "none"] | float

_MANY_ITEMS = 20
_FEW_GAMES = 130
"""With fewer games than this for a tenth of the items, plain maximum likelihood stretches the scale."""
_TRIAL_SD = 2.0
_VAGUE_SD = 100.0
_NOTABLE_DISPERSION = 1.12
_MOST_JUDGE_ROUNDS = 12


class Estimation:
    """One fit. ``warnings`` is what a reader should know, and ``learns`` whether the SD is learnt."""

    def __init__(self, problem: Problem, setting: PriorSetting) -> None:
        self.problem, self.warnings, self._setting = problem, list[str](), setting
        self.learns = setting == "learn" or (setting == "auto" and self._needs_a_prior())
        self.slopes: Floats | None = None
        sd = setting if isinstance(setting, float) else _TRIAL_SD if self.learns else np.inf
        if sd == np.inf and not problem.graph.bounded:
            raise PrefrankError(
                f"{self._unbounded()} Use {set_to('prior', 'auto')} or a number, or add games for them."
            )
        # Line-ups may leave directions that no game measures, and those need some prior, however vague.
        sd = min(sd, _VAGUE_SD) if problem.has_teams and sd == np.inf else sd
        group = with_lone_groups(problem.graph.group)
        self._prior = Prior(group, sd, len(problem.cells), 0.3, pinned=not problem.has_uneven_teams)
        self._effects = problem.effects
        self._start: Floats | None = None

    def posterior(self, *, weigh_judges: bool) -> Posterior:
        """Fit the scores."""
        self._drop_unidentified_effects()
        fit = self._without_diverging_effects() if self._effects or not self._learnt_blocks() else None
        if weigh_judges:
            self._learn_slopes()
        model = self.problem.model(self._effects, self.slopes)
        if self._learnt_blocks():
            posterior = self._learnt(model)
        else:
            fit = minimise(model, self._prior, self._start) if fit is None or weigh_judges else fit
            posterior = Posterior(fit, np.zeros((model.size, 0)))
        self._explain(posterior)
        return posterior

    def _needs_a_prior(self) -> bool:
        graph = self.problem.graph
        games = graph.games[graph.group >= 0] * self.problem.games_in_a_row
        # Tiny weights are no counts of games, so they do not say that the games are few.
        is_thin = len(games) >= _MANY_ITEMS and games.max() >= 1 and np.quantile(games, 0.1) < _FEW_GAMES
        return bool(is_thin or not graph.bounded or graph.marked(Remark.FADED).size or self.problem.has_teams)

    def _learnt_blocks(self) -> tuple[Block, ...]:
        blocks: dict[Block, bool] = {"sd": self.learns, "offset_sd": self._prior.offsets > 0}
        return tuple(block for block, learnt in blocks.items() if learnt)

    def _drop_unidentified_effects(self) -> None:
        # Players may well explain away the number of them, but that effect is what keeps their level free.
        checked = self._effects[self.problem.has_uneven_teams :]
        for name in unidentified_effects(self.problem.model, checked, self._prior):
            self.warnings.append(
                f"{effect_title(name)} cannot be identified, and was left out: it is the same for both sides "
                "in every game, or follows from who is playing and from the other effects."
            )
            self._effects = tuple(other for other in self._effects if other != name)

    def _without_diverging_effects(self) -> Optimum:
        while True:
            model = self.problem.model(self._effects)
            fit = minimise(model, self._prior, self._prior.centred(self.problem.first_guess(model)))
            if (diverging := diverging_effect(fit)) is None:
                self._start = fit.parameters
                return fit
            cause = f"{effect_title(diverging)} has no finite estimate"
            if self._setting == "none":
                raise PrefrankError(
                    f"{cause}: {why_it_diverges(diverging)}. Leave it out, or use {set_to('prior', 'auto')}."
                )
            held = replace(self._prior, sd=_TRIAL_SD)
            if self._prior.sd == np.inf and diverging_effect(fit := minimise(model, held)) is None:
                self.warnings.append(f"{cause} while the scores are free, so a prior is learnt for them.")
                self.learns, self._prior, self._start = True, held, fit.parameters
                return fit
            self.warnings.append(f"{cause}, and was left out: {why_it_diverges(diverging)}.")
            self._effects = tuple(other for other in self._effects if other != diverging)

    def _learn_slopes(self) -> None:
        """Alternate between the scores and each judge's slope. A learnt prior keeps that stable."""
        prior, mean = replace(self._prior, sd=min(self._prior.sd, _TRIAL_SD)), None
        for _ in range(_MOST_JUDGE_ROUNDS):
            learner = Learner(self.problem.model(self._effects, self.slopes), prior, mean)
            fit = learner.settle(("sd", "offset_sd") if prior.offsets else ("sd",), 0.03)
            prior, mean, before = learner.prior, fit.parameters, self.slopes
            self.slopes = self.problem.votes(fit)[0].slopes()
            if before is not None and np.abs(self.slopes - before).max() < 0.01:
                break

    def _learnt(self, model: Likelihood) -> Posterior:
        blocks = self._learnt_blocks()
        start = replace(self._prior, sd=1.0) if self.learns and self._start is None else self._prior
        learner = Learner(model, start, self._start)
        best = learner.settle(blocks)
        # Ties and clusters make the evidence less or more noisy than its loss says, and that bears on the SD.
        for _ in range(2):
            dispersion = dispersion_of(best, learner.effective_parameters())
            if abs(np.log(dispersion / learner.prior.dispersion)) < np.log(_NOTABLE_DISPERSION):
                break
            learner.prior = replace(learner.prior, dispersion=dispersion)
            best = learner.settle(blocks)
        return learner.averaged(blocks[-1], best)

    def _explain(self, posterior: Posterior) -> None:
        graph, sd = self.problem.graph, posterior.optimum.hessian.prior.sd
        prior = f"A Gaussian prior with SD {sd:.3g}" + ", learnt from the evidence," * self.learns
        if not graph.bounded:
            self.warnings.insert(0, f"{self._unbounded()} {prior} keeps the scores finite.")
        if self.learns and self._setting == "auto":
            note(
                f"The prior was learnt (SD {sd:.2f}), which draws items with few games towards the mean. "
                f"Plain maximum likelihood would exaggerate the gaps here; {set_to('prior', 'none')} asks "
                f"for it."
                if graph.bounded
                else f"The prior was learnt (SD {sd:.2f}), which draws items with few games towards the mean."
            )
        if (faded := graph.marked(Remark.FADED)).size:
            drawn = "" if sd == np.inf else f", and the prior (SD {sd:.3g}) draws their scores to the mean"
            self.warnings.append(
                f"The half-life leaves too little of the games of {graph.items.name_some(faded)} to say "
                f"where they stand now. Their intervals are wide{drawn}."
            )
        if not posterior.optimum.converged:
            self.warnings.append(
                "The fit did not converge, so scores and intervals may be wrong. Weights of very different "
                f"sizes can cause this. A fixed prior helps: try {set_to('prior', 2)}."
            )

    def _unbounded(self) -> str:
        return f"The likelihood has no finite maximum: {'; '.join(self.problem.graph.causes())}."
