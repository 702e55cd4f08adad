"""The static engine: observations and settings in, a posterior out."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.settings import Method
from prefrank.core.spelling import columns, set_to
from prefrank.leaderboard.engines.static.estimation import Estimation, PriorSetting
from prefrank.leaderboard.engines.static.intervals import Errors, Intervals, check_bootstrap, errors_of
from prefrank.leaderboard.engines.static.judges import judges_of
from prefrank.leaderboard.engines.static.newton import Optimum
from prefrank.leaderboard.observations.graph import Graph, Remark
from prefrank.leaderboard.observations.likelihood import Observations
from prefrank.leaderboard.observations.outcomes import Ties
from prefrank.leaderboard.posterior.assembly import assembled
from prefrank.leaderboard.posterior.posterior import CellEvidence, Posterior, Weights
from prefrank.leaderboard.terms.priors import Regressors
from prefrank.leaderboard.terms.rows import TIE


class Options(NamedTuple):
    """The settings of a method that the engine heeds."""

    prior: PriorSetting = "auto"
    intervals: Literal["auto"] | Intervals = "auto"
    rounds: int = 0
    weighs_judges: bool = False
    has_checked_advantage: bool = False


def fit_static(
    method: Method, observed: Observations, options: Options, regressors: Regressors | None
) -> Posterior:
    """Fit one score for all time to each item."""
    weighted, graph = options.weighs_judges, observed.graph
    if weighted and observed.panel is None:
        raise PrefrankError(
            f"{set_to('judges', 'weighted')} needs votes, marks or rankings that say who judged. Name the "
            f"column with {columns(user='NAME')}."
        )
    usual: Intervals = "robust" if observed.needs_sandwich or weighted else "model"
    kind = usual if options.intervals == "auto" else options.intervals
    if kind == "bootstrap":
        check_bootstrap(observed.likelihood(observed.effects))
    estimation = Estimation(observed, options.prior, regressors, is_identified=options.has_checked_advantage)
    fit = estimation.fit(weighs_judges=weighted)
    optimum, model, prior = fit.optimum, fit.optimum.hessian.model, fit.optimum.hessian.prior
    is_learnt, sd = bool(estimation.learnt_blocks(prior)), prior.sds["scores"]
    unbounded = graph.remarks != Remark.NONE
    errors = errors_of(fit, observed.clusters, kind, unbounded, options.rounds, method.seed, learnt=is_learnt)
    judges, warnings = (
        judges_of(observed, optimum, estimation.slopes),
        _doubts(graph, optimum, estimation.learns),
    )
    warnings += estimation.warnings
    if judges is not None and observed.panel is not None and observed.panel.called:
        warnings += judges.warnings(weighted, observed.panel.called)
    ties = Ties()
    if TIE in estimation.effects:
        ties = Ties(
            "davidson", float(optimum.parameters[-1]), float(errors.covariance.within_group[-1] ** 0.5)
        )
    posterior = assembled(
        method,
        observed.evidence,
        graph if regressors is None else graph.linked(np.ones(len(graph.items), np.bool_)),
        model.terms,
        optimum.parameters[: model.terms.size],
        warnings + errors.warnings,
        ties,
        covariance=errors.covariance.of_first(model.terms.size),
        effect_degrees_of_freedom=errors.effect_degrees_of_freedom,
        dispersion=errors.dispersion,
        prior_sd=None if options.prior == "none" or not len(graph.items) else sd,
        prior_is_learnt=estimation.learns,
        cells=_cell_evidence(observed, optimum, errors),
        weights=_weights(optimum, errors),
        log_likelihood=-(model.at(optimum.parameters) if is_learnt else optimum.hessian.expansion).loss,
        converged=optimum.converged,
    )
    return replace(posterior, record=replace(posterior.record, judges=judges))


def _doubts(graph: Graph, optimum: Optimum, is_learnt: bool) -> list[str]:
    """Say where the scores rest on the prior more than on the evidence."""
    prior, found = optimum.hessian.prior, []
    sd = prior.sds["scores"]
    if not graph.bounded and prior.regressors is None:
        found.append(
            f"The likelihood has no finite maximum: {'; '.join(graph.causes())}. A Gaussian prior with SD "
            f"{sd:.3g}{', learnt from the evidence,' * is_learnt} keeps the scores finite."
        )
    if (idle := graph.marked(Remark.IDLE)).size:
        drawn = "" if sd == np.inf else f", and the prior (SD {sd:.3g}) draws their scores to the mean"
        found.append(
            f"The half-life leaves too little of the games of {graph.items.name_some(idle)} to say where "
            f"they stand now. Their intervals are wide{drawn}."
        )
    if is_learnt and graph.games.max() < 1:
        found.append(
            "A weight counts games, and these add up to less than one game for every item, so the prior "
            f"outweighs them. Rescale the weights, or use {set_to('prior', 'none')}."
        )
    if not optimum.converged:
        found.append(
            "The fit did not converge, so scores and intervals may be wrong. Weights of very different sizes "
            f"can cause this. A fixed prior helps: try {set_to('prior', 2)}."
        )
    return found


def _cell_evidence(observed: Observations, optimum: Optimum, errors: Errors) -> CellEvidence | None:
    hessian, terms = optimum.hessian, optimum.hessian.model.terms
    if not len(terms.cells):
        return None
    cells = slice(len(terms.items), terms.first_effect)
    information = np.maximum(hessian.expansion.diagonal[cells], 1e-9)
    # At the optimum the likelihood pulls as hard as the prior does, which shows where it alone would go.
    unshrunk = -hessian.expansion.gradient[cells] * (1 / hessian.precision[cells] + 1 / information)
    games: Floats = observed.counts @ abs(terms.coded(observed.rows).matrix[:, cells].sign())
    return CellEvidence(hessian.prior.sds["offsets"], games, unshrunk, information / errors.dispersion)


def _weights(optimum: Optimum, errors: Errors) -> Weights | None:
    prior = optimum.hessian.prior
    if prior.regressors is None:
        return None
    of_scores = errors.covariance.of_first(len(prior.group))
    variances = np.array([of_scores.of_combination(row) for row in prior.weight_map]) + prior.weight_variances
    scales = prior.regressors.scales
    return Weights(
        prior.regressors.names, prior.weights(optimum.parameters) / scales, np.sqrt(variances) / scales
    )
