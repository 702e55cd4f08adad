"""The static engine: observations and settings in, a posterior out."""

from typing import Literal

import numpy as np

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


def fit_static(
    method: Method,
    observed: Observations,
    regressors: Regressors | None,
    setting: PriorSetting,
    intervals: Literal["auto"] | Intervals,
    rounds: int,
    weighted: bool,
    is_identified: bool,
) -> Posterior:
    """Fit one score for all time to each item, with the judges ``weighted`` or equal."""
    graph = observed.graph
    if weighted and observed.panel is None:
        raise PrefrankError(
            f"{set_to('judges', 'weighted')} needs votes, marks or rankings that say who judged. Name the "
            f"column with {columns(user='NAME')}."
        )
    usual: Intervals = "robust" if observed.needs_sandwich or weighted else "model"
    kind = usual if intervals == "auto" else intervals
    if kind == "bootstrap":
        check_bootstrap(observed.likelihood(observed.effects))
    estimation = Estimation(observed, setting, regressors, is_identified=is_identified)
    optimum = estimation.fit(weighs_judges=weighted)
    model, prior = optimum.hessian.model, optimum.hessian.prior
    is_learnt, sd = bool(estimation.learnt_blocks(prior)), prior.sds["scores"]
    unbounded = graph.remarks != Remark.NONE
    errors = errors_of(optimum, observed.clusters, kind, unbounded, rounds, method.seed, learnt=is_learnt)
    judges = judges_of(observed, optimum, estimation.slopes)
    warnings = _doubts(graph, optimum, estimation.learns) + estimation.warnings
    if judges is not None and observed.panel is not None and observed.panel.called:
        warnings += judges.warnings(weighted, observed.panel.called)
    ties = Ties()
    if TIE in estimation.effects:
        se = float(errors.covariance.within_group[-1] ** 0.5)
        ties = Ties("davidson", float(optimum.parameters[-1]), se)
    return assembled(
        method,
        observed.evidence,
        graph if regressors is None else graph.linked(np.ones(len(graph.items), np.bool_)),
        model.terms,
        optimum.parameters[: model.terms.size],
        warnings + errors.warnings,
        ties,
        judges=judges,
        covariance=errors.covariance.of_first(model.terms.size),
        effect_degrees_of_freedom=errors.effect_degrees_of_freedom,
        dispersion=errors.dispersion,
        prior_sd=None if setting == "none" or not len(graph.items) else sd,
        prior_is_learnt=estimation.learns,
        cells=_cell_evidence(observed, optimum, errors),
        weights=_weights(optimum, errors),
        log_likelihood=-(model.at(optimum.parameters) if is_learnt else optimum.hessian.expansion).loss,
        converged=optimum.converged,
    )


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
    cells, games = terms.offsets, terms.games_in_cells(observed.rows, observed.counts)
    information = np.maximum(hessian.expansion.diagonal[cells], 1e-9)
    # At the optimum the likelihood pulls as hard as the prior does, which shows where it alone would go.
    unshrunk = -hessian.expansion.gradient[cells] * (1 / hessian.precision[cells] + 1 / information)
    return CellEvidence(hessian.prior.sds["offsets"], games, unshrunk, information / errors.dispersion)


def _weights(optimum: Optimum, errors: Errors) -> Weights | None:
    prior = optimum.hessian.prior
    if prior.regressors is None:
        return None
    of_scores = errors.covariance.of_first(len(prior.group))
    variances = np.array([of_scores.of_combination(row) for row in prior.weight_map]) + prior.weight_variances
    names, scales = prior.regressors.names, prior.regressors.scales
    return Weights(names, prior.weights(optimum.parameters) / scales, np.sqrt(variances) / scales)
