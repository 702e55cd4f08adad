"""Learning the weights: a conditional logit of the held-out choices, by Newton's method."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.groups import group_of_rows, group_starts
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.signals import Signals, block_size
from prefrank.personal.methods.sequence.weights import Weights, terms


@dataclass(frozen=True)
class Choices:
    """Choice c is among the rows ``starts[c]:starts[c + 1]``, and each was taken ``chosen`` times.

    A row stands for exp(``offset``) items, since most of the items that were not taken are only sampled.
    """

    starts: Offsets
    terms: Floats
    offset: Floats
    chosen: Floats


def learn_weights(signals: Signals, targets: csr_array, user_features: Floats | None, seed: int) -> Weights:
    """Return the posterior mode of the weights, given what the users of the signals' log took next."""
    prior, users = Weights.prior(signals), np.flatnonzero(np.diff(targets.indptr)).astype(np.int32)
    if not len(users):
        return prior

    def sample(block: slice) -> tuple[Offsets, Floats, Floats, Floats]:
        histories = Histories.of(signals.log, users[block], user_features)
        width = signals.log.item_count
        draws = [np.random.default_rng([seed, user]).random(width, np.float32) for user in users[block]]
        return _sampled_choices(signals, prior, histories, targets[users[block]].toarray(), np.stack(draws))

    blocks = spans(len(users), block_size(signals.log.item_count))
    sizes, *columns = (np.concatenate(part) for part in zip(*map_blocks(sample, blocks), strict=True))
    choices = Choices(np.concatenate(([0], np.cumsum(sizes))), *columns)
    constants, size = signals.constants, len(prior.first)
    centre = np.concatenate((prior.first, prior.again, prior.repeat)) if signals.repeats else prior.first
    trends, precision = (
        slice(2, signals.tables.item_terms.shape[1]),
        np.full(len(centre), constants.prior_precision),
    )
    # All the choices see one period's trends, so they say less about those than their number suggests.
    precision[trends] = constants.trend_precision
    overall = posterior_mode(choices, centre, precision)
    # Lists show only the head, and what best tells its items apart is not quite what best fits the tail.
    of_head = posterior_mode(_head(choices, overall, constants.head), overall, precision)
    mode = overall + constants.head_share * (of_head - overall)
    if signals.tables.timing.clock:
        # Most held-out rows lie in the past, where what is rising now meant little. Requests all come now.
        # What a user takes again is habit, and gets no such bonus.
        mode[trends] = overall[trends] + constants.trend_bonus
        if signals.repeats:
            mode[size:][trends] = overall[size:][trends] - constants.trend_bonus
    return Weights(*np.split(mode, [size, 2 * size])) if signals.repeats else replace(prior, first=mode)


def _head(choices: Choices, weights: Floats, size: int) -> Choices:
    """Keep the rows of each choice that stand for its ``size`` best items."""
    group = group_of_rows(choices.starts)
    order = np.lexsort((-(choices.terms @ weights), group))
    items = np.exp(choices.offset[order])
    ahead = np.cumsum(items) - items
    rows = order[ahead - ahead[choices.starts[:-1]][group] < size - 0.5]
    starts = group_starts(group[rows], len(choices.starts) - 1)
    return Choices(starts, choices.terms[rows], choices.offset[rows], choices.chosen[rows])


def _sampled_choices(
    signals: Signals, prior: Weights, histories: Histories, chosen: Floats, draws: Singles
) -> tuple[Offsets, Floats, Floats, Floats]:
    """Keep what was chosen, and each other item by a chance that grows with its prior utility."""
    values, seen = signals.of(histories), histories.seen[:2]
    utility, popularity = prior.utilities(signals, values), signals.tables.item_terms[:, 0]
    if signals.repeats:
        utility[seen] += 1 + prior.repeat_effects(signals, histories, values)
    else:
        utility[seen] = utility.min()
    constants = signals.constants
    likely = constants.likely_rivals * softmax(utility, axis=1)
    chance = np.minimum(likely + constants.other_rivals * softmax(popularity / 2), 1) * (popularity > 0)
    if not signals.repeats:
        chance[seen] = 0
    chance[chosen > 0] = 1
    user, item = np.nonzero(draws < chance)
    design = terms(signals, values, user, item)
    if signals.repeats:
        pair: Codes = np.full(chance.shape, -1, dtype=np.int32)
        pair[seen] = np.arange(len(seen[0]))
        own = np.hstack((design, signals.repeat_terms(histories)[pair[user, item]]))
        design = np.hstack((design, own * (pair[user, item] >= 0)[:, None]))
    return np.bincount(user), design, -np.log(chance[user, item], dtype=np.float64), chosen[user, item]


def posterior_mode(choices: Choices, centre: Floats, precision: Floats) -> Floats:
    """Maximise the log-likelihood of the choices, less ½·Σ precision·(weights − centre)². It is concave."""
    design, firsts, group = choices.terms, choices.starts[:-1], group_of_rows(choices.starts)
    count = np.add.reduceat(choices.chosen, firsts)
    observed = choices.chosen @ design

    def loss_and_chances(weights: Floats) -> tuple[float, Floats]:
        utility = design @ weights + choices.offset
        highest = np.maximum.reduceat(utility, firsts)
        odds = np.exp(utility - highest[group])
        total = np.add.reduceat(odds, firsts)
        penalty = precision @ (weights - centre) ** 2 / 2
        return float(count @ (highest + np.log(total)) - observed @ weights + penalty), odds / total[group]

    weights = centre
    loss, chance = loss_and_chances(weights)
    for _ in range(50):
        means = csr_array((chance, np.arange(len(chance)), choices.starts)) @ design
        gradient = count @ means - observed + precision * (weights - centre)
        hessian = np.diag(precision) - means.T @ (count[:, None] * means)
        for rows in spans(len(design), 4096):
            scaled = design[rows] * np.sqrt(chance[rows] * count[group[rows]])[:, None]
            hessian += scaled.T @ scaled
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 1e-3:
            return np.asarray(weights - step)
        while (trial := loss_and_chances(weights - step))[0] > loss and step @ gradient > 1e-9:
            step /= 2
        weights, (loss, chance) = weights - step, trial
    return np.array(weights)
