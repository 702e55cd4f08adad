"""A fitted mixed logit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtri

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.stored import require, seal
from prefrank.evidence import Choices, Events
from prefrank.numerics.groups import group_starts, rows_of_groups, shares_within, starts_of_sizes
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.choices import as_choices
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import ByUser, Update, users_of
from prefrank.personal.methods.mixed_logit.fit import Population, placed
from prefrank.personal.methods.mixed_logit.picks import PickBlock, normal_draws, pick_blocks
from prefrank.personal.preference import Answer
from prefrank.personal.questions import Uncertainty
from prefrank.personal.scorer import Goal, Query, Scorer
from prefrank.personal.utilities import UtilityScorer

# With this many pairs of draws, a chance is right to about 0.01 for one person. A population's errors cancel.
_PAIRS_FOR_ONE = 1024
_PAIRS_FOR_EACH_OF_MANY = 16
_UTILITIES_IN_A_BLOCK = 1_000_000
_QUANTILES = ndtri((np.arange(400) + 0.5) / 400)


def blocks_and_weights(evidence: ByUser, basis: Floats, draws: Floats) -> tuple[list[PickBlock], Floats]:
    """Return the picks, and each respondent's weight in the population.

    A survey's weight says how many people a respondent stands for, and not that their answers are surer.
    So only the differences between their tasks' weights reach their likelihood. A game's weight is a count.
    """
    assert not isinstance(evidence, Events)
    choices, weight = as_choices(evidence), np.ones(len(users_of(evidence)))
    assert choices.user is not None
    if isinstance(evidence, Choices) and not evidence.weights_are_counts:
        totals, tasks = (np.bincount(choices.user, x, len(weight)) for x in (choices.weight, None))
        weight[tasks > 0] = totals[tasks > 0] / tasks[tasks > 0]
    return pick_blocks(choices, choices.weight / weight[choices.user], basis, draws.shape[1]), weight


@dataclass(frozen=True, eq=False)
class MixedLogitScorer(UtilityScorer, tag="mixed-logit/scorer"):
    """User u's weights are ``basis`` times a draw from N(``means[u]``, ``roots[u]`` roots[u]ᵀ).

    ``weight`` is each user's weight in the population.
    """

    draws: Floats
    population: Population
    means: Floats
    roots: Floats
    weight: Floats

    def __post_init__(self) -> None:
        size = len(self.population.mean)
        seal(self.weight, "weight", np.float64, (None,))
        shapes = {"basis": (size, size), "design": (None, size), "draws": (size, None)}
        shapes |= {"means": (len(self.weight), size)}
        for name, shape in shapes.items():
            seal(getattr(self, name), name, np.float64, shape)
        seal(self.roots, "roots", np.float64, (len(self.weight), size, size))
        require((self.weight > 0).all() and self.draws.shape[1] > 0, "a weight is not positive")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.means), len(self.design)

    @cached_property
    def _items(self) -> Floats:
        return self.design @ self.basis

    def scores(self, query: Query) -> Floats:
        scores = np.zeros(query.wanted.shape)
        scores[:, : len(self.design)] = (self._items @ self.means[query.users, :, None])[..., 0]
        return scores

    def for_users(self, evidence: ByUser, features: Encoded | None) -> "MixedLogitScorer":
        blocks, weight = blocks_and_weights(evidence, self.basis, self.draws)
        means, roots = placed(blocks, len(weight), self.population, self.draws)
        return replace(self, means=means, roots=roots, weight=weight)

    def updated(self, update: Update) -> Scorer:
        new = self.for_users(update.changed, None)
        parts = ("means", "roots", "weight")
        return replace(self, **{x: update.spliced(getattr(self, x), getattr(new, x)) for x in parts})

    def compare(self, query: Query, a: int, b: int, history: History) -> Answer:
        user, row = query.users[0], self._items[a] - self._items[b]
        gap, error = float(row @ self.means[user]), float(np.linalg.norm(row @ self.roots[user]))
        return Answer(
            probability=0.5 + float(np.mean(expit(gap + error * _QUANTILES) - 0.5).round(12)),
            calibrated=True,
            explanation=f"The gap in utility is {gap:.3g} log-odds, with a standard error of {error:.2g}.",
        )

    def likeness(self, item: int, history: History) -> Floats:
        """Two items are alike if the people who value one more than most do the same with the other."""
        tastes = self._items @ self.population.root
        lengths = np.linalg.norm(tastes, axis=1)
        return np.asarray(tastes @ tastes[item] / np.maximum(lengths * lengths[item], 1e-300))

    def vectors(self, goal: Goal) -> tuple[Singles, Singles]:
        return self.means.astype(np.float32), self._items.astype(np.float32)

    def uncertainty(self, user: int, history: History) -> Uncertainty:
        precision = np.linalg.inv(self.roots[user] @ self.roots[user].T)
        # The logit's own noise is added by the caller, which only needs this one to be above 0.
        return Uncertainty(self._items, precision, 1e-6, self._items @ self.means[user])

    def weights(self, users: Codes) -> tuple[Floats, Floats]:
        """Return these users' weights, and errors that allow for the error of the population's mean."""
        roots = self.roots[users]
        own = self.basis @ roots
        leaning = own @ roots.swapaxes(1, 2) @ self.population.precision
        variance = (own**2).sum(axis=2) + (leaning @ self.population.error * leaning).sum(axis=2)
        return (self.basis @ self.means[users, :, None])[..., 0], np.sqrt(variance)

    def shares(self, design: Floats, starts: Offsets, user: Codes) -> Floats:
        rows, shares = design @ self.basis, np.empty(len(design))
        sizes, order = np.diff(starts), np.argsort(user, kind="stable")
        of_user = group_starts(user + 1, len(self.means) + 1)
        draws = normal_draws(len(self.basis), _PAIRS_FOR_ONE)
        for code in np.unique(user):
            sets = order[of_user[code + 1] : of_user[code + 2]]
            at_once = max(1, _UTILITIES_IN_A_BLOCK // (draws.shape[1] * sizes[sets].max()))
            for span in spans(len(sets), at_once):
                own, at = starts_of_sizes(sizes[sets[span]]), rows_of_groups(starts, sets[span])[1]
                if code < 0:
                    shares[at] = self._population_shares(rows[at], own, draws)
                else:
                    drawn = self.means[code, :, None] + self.roots[code] @ draws
                    shares[at] = shares_within(rows[at] @ drawn, own).mean(axis=1)
        return shares

    def _population_shares(self, rows: Floats, starts: Offsets, draws: Floats) -> Floats:
        """Deal the pairs of draws out among the respondents, so that their errors are not all the same."""
        count, half = len(self.means), draws.shape[1] // 2
        pairs = max(_PAIRS_FOR_EACH_OF_MANY, half // count)

        def total(span: slice) -> Floats:
            dealt = np.arange(span.start * pairs, span.stop * pairs).reshape(-1, pairs) % half
            moves = self.roots[span] @ draws.T[np.hstack((dealt, dealt + half))].swapaxes(1, 2)
            drawn = np.hstack(list(self.means[span, :, None] + moves))
            return np.asarray(shares_within(rows @ drawn, starts) @ np.repeat(self.weight[span], 2 * pairs))

        blocks = spans(count, max(1, half // pairs))
        return np.asarray(sum(map_blocks(total, blocks)) / (2 * pairs * self.weight.sum()))
