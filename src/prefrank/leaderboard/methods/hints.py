"""Features and proxies, which say where to expect each item before any of its votes are counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prefrank.core.messages import PrefrankError, counted, note, silenced, some_of, warn
from prefrank.core.spelling import columns, option
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Ids, Rankings, Ratings
from prefrank.evidence.origin import machine_votes
from prefrank.leaderboard.answers.arguments import require_intervals
from prefrank.leaderboard.methods.proxy_boards import proxy_standings
from prefrank.leaderboard.posterior.covariance import multiplier
from prefrank.leaderboard.posterior.posterior import Posterior, Proxy, Standings
from prefrank.leaderboard.terms.features import feature_regressors
from prefrank.leaderboard.terms.priors import Regressors
from prefrank.reading import Reader
from prefrank.reading.builders.features import as_features

PROXY = "proxy"
_MIN_SHARED_ITEMS = 3
"""A line fits any two items exactly, so it takes three to show how good a predictor is."""


@dataclass(frozen=True)
class Hints:
    """The arguments of ``fit`` that inform the prior."""

    features: Any
    proxy: Any
    proxy_judge: str | Sequence[str] | None

    @property
    def are_given(self) -> bool:
        """Whether there is any."""
        return not (self.features is None and self.proxy is None and self.proxy_judge is None)


def with_machines_apart(evidence: Evidence, hints: Hints, takes_a_proxy: bool) -> tuple[Evidence, Hints]:
    """Make a study's machines the proxy for its people, or else leave them out."""
    found = machine_votes(evidence)
    if found is None or not isinstance(evidence, Comparisons):
        return evidence, hints
    is_machine, present = found
    if hints.proxy_judge is not None:
        chosen = np.atleast_1d(hints.proxy_judge).tolist()
        if others := [name for name in present if name not in chosen]:
            warn(f"The machine votes of {some_of(others)} count as people's, since the proxy names others.")
        return evidence, hints
    judged = np.union1d(evidence.a[is_machine], evidence.b[is_machine])
    named = some_of(present, len(present))
    if takes_a_proxy and hints.proxy is None and len(judged) >= min(_MIN_SHARED_ITEMS, len(evidence.items)):
        note(f"This is the people's board, with the machine votes of {named} as their proxy.")
        return evidence, replace(hints, proxy_judge=present)
    warn(f"The machine votes of {named} are not used, since they cannot be a proxy in this fit.")
    return evidence.subset(~is_machine), hints


def informed(
    evidence: Evidence, hints: Hints, fitted: Callable[[Evidence, Regressors | None], Posterior]
) -> Posterior:
    """Fit with the hints as the prior's mean. Every item that they describe gets a score."""
    if hints.proxy is not None and hints.proxy_judge is not None:
        raise PrefrankError(f"Give either {option('proxy')} or {option('proxy_judge')}, not both.")
    source = hints.proxy
    if hints.proxy_judge is not None:
        evidence, source = _split_by_judge(evidence, hints.proxy_judge)
    roster = getattr(evidence, "roster", None)
    voted = evidence.items if roster is None else roster.players
    if not len(voted):
        raise PrefrankError("Features and proxies describe items, and these options have only attributes.")
    features = None if hints.features is None else as_features(hints.features, "item", voted)
    proxy = None if source is None else proxy_standings(source, voted, Reader(family="leaderboard"))
    items = voted
    if features is not None:
        items = items.union(_overlapping(voted, features.ids, "features"))
    if proxy is not None:
        items = items.union(_overlapping(voted, Ids(proxy.items.values.filter(proxy.scored)), PROXY))
    evidence = _over(evidence, items)
    regressors = None if features is None else feature_regressors(features, items)
    with_proxy = None if proxy is None else _with_proxy(regressors, proxy, items)
    posterior = fitted(evidence, with_proxy or regressors)
    if (predicted := np.flatnonzero(posterior.record.games == 0)).size:
        note(
            f"With no games, and so placed by the features or the proxy alone: {items.name_some(predicted)}."
        )
    if with_proxy is None:
        return posterior
    with silenced():
        alone = fitted(evidence, regressors)
    return replace(posterior, proxy=_assessed(posterior, alone, with_proxy))


def _split_by_judge(evidence: Evidence, names: str | Sequence[str]) -> tuple[Evidence, Evidence]:
    """Return the evidence of the other judges, and that of the named ones."""
    if evidence.users is None or evidence.user is None:
        raise PrefrankError(
            f"{option('proxy_judge')} needs to know who judged. Name the column with {columns(user='NAME')}."
        )
    named = [names] if isinstance(names, str | int) else names
    is_proxy = np.isin(evidence.user, [evidence.users.code(name, "judge") for name in named])
    if isinstance(evidence, Rankings):
        is_proxy = is_proxy[evidence.orders.user]
    if is_proxy.all():
        raise PrefrankError(
            f"Nobody but the proxy has judged. Leave out {option('proxy_judge')} to see its own board."
        )
    return evidence.subset(~is_proxy), evidence.subset(is_proxy)


def _overlapping(voted: Ids, others: Ids, name: str) -> Ids:
    missing = np.flatnonzero(others.find(voted.values) < 0)
    if len(voted) - len(missing) < min(_MIN_SHARED_ITEMS, len(voted)):
        raise PrefrankError(
            f"Too few of the items are in the {name}, which lacks {voted.name_some(missing)} and has "
            f"{others.name_some(np.arange(len(others)), 3)}. Use the same names in both."
        )
    if missing.size:
        warn(
            f"Absent from the {name}, and so taken as average there: {counted(len(missing), 'item')} "
            f"({voted.name_some(missing)})."
        )
    return others


def _over(evidence: Evidence, items: Ids) -> Evidence:
    """Code the evidence by a table of more items."""
    assert not isinstance(evidence, Events)
    if isinstance(evidence, Comparisons | Rankings) and (roster := evidence.roster) is not None:
        member = items.find(roster.players.values)[roster.member]
        return replace(evidence, roster=replace(roster, players=items, member=member))
    if isinstance(evidence, Comparisons | Ratings):
        return evidence.over_items(items)
    if isinstance(evidence, Choices):
        return replace(evidence, items=items, item=items.find(evidence.items.values)[evidence.item])
    return replace(evidence, orders=evidence.orders.over_items(items))


def _with_proxy(features: Regressors | None, proxy: Standings, items: Ids) -> Regressors:
    """Add the proxy's scores as a last column. An item that it does not know may be anywhere."""
    code = proxy.items.find(items.values)
    known = np.append(proxy.scored, False)[code]
    spread = max(float(proxy.scores[code[known]].std()), 1e-6)
    errors = np.zeros(len(proxy.items)) if proxy.covariance is None else proxy.covariance.within_group
    column = np.where(known, proxy.scores[code] - proxy.scores[code[known]].mean(), 0) / spread
    variance = np.where(known, np.minimum(errors[code] / spread**2, 1), 1.0)
    features = features or Regressors((), np.empty((len(items), 0)), np.empty(0))
    matrix = np.column_stack((features.columns, column))
    return Regressors((*features.names, PROXY), matrix, np.append(features.scales, spread), variance)


def _assessed(posterior: Posterior, alone: Posterior, regressors: Regressors) -> Proxy:
    """Set the board beside the one without the proxy, whose shrinkage is undone to show the votes alone."""
    assert posterior.weights is not None
    assert regressors.proxy_variance is not None
    voted = np.flatnonzero(alone.record.games > 0)
    before, after = (require_intervals(each, PROXY).within_group[voted] for each in (alone, posterior))
    prior_variance = max(alone.newcomer_variance, (alone.prior_sd or 0) ** 2)
    from_votes = np.clip(1 - before / prior_variance, 0.05, 1)
    worth = (alone.record.origin.amount or 0) * max(before.mean() / after.mean() - 1, 0) / from_votes.mean()
    weights = posterior.weights.estimate * regressors.scales
    excess = regressors.columns[voted] @ weights - alone.scores[voted] / from_votes
    variance = before / from_votes + weights[-1] ** 2 * regressors.proxy_variance[voted]
    excess = (excess - np.average(excess, weights=1 / variance)) / np.sqrt(variance)
    order, reach = np.argsort(-np.abs(excess), kind="stable"), multiplier(1 - 0.05 / len(voted))
    flattered, underrated = (
        tuple(posterior.items.text.gather(voted[order[way * excess[order] > reach]])) for way in (1, -1)
    )
    slope = float(posterior.weights.estimate[-1])
    return Proxy(slope, posterior.prior_sd or 0.0, float(worth), flattered, underrated)
