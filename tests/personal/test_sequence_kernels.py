"""The fast parts of the choice model, against slow versions that follow the definitions."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from prefrank.personal.methods.sequence.constants import CURRENT, power_law
from prefrank.personal.methods.sequence.continuation import Continuation
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.kernels import add_links, add_terms
from prefrank.personal.methods.sequence.learning import Choices, posterior_mode
from prefrank.personal.methods.sequence.links import Links, damped_counts
from prefrank.personal.timeline import Timeline

USERS, ITEMS = 12, 9
EVERY_ITEM = np.arange(ITEMS, dtype=np.int32)


def random_log(seed, with_ties):
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(USERS, dtype=np.int32), rng.integers(1, 14, USERS))
    time = rng.integers(5, size=len(user)) if with_ties else rng.permutation(len(user))
    item, interest = rng.integers(ITEMS, size=len(user)), rng.choice([0, 0.4, 1], len(user))
    return Timeline.of_rows((USERS, ITEMS), user, item, time.astype(float), interest)


def rows_of(log, user):
    return range(log.starts[user], log.starts[user + 1])


def mean_weight(weight_of_lag, nearest, count):
    """The rows of one moment share the lags that it spans. The nearest lag is 1."""
    return np.mean([weight_of_lag(lag) for lag in range(nearest, nearest + count)])


def slow_pairs(log, reach, both_ways):
    pairs = np.zeros((ITEMS, ITEMS))
    for user in range(USERS):
        times = log.time[rows_of(log, user)]
        for first, second in permutations(rows_of(log, user), 2):
            start, end = log.time[first], log.time[second]
            half = (times == start).sum() // 2 * both_ways
            if start == end and both_ways:
                lags = 1, half
            elif start < end or both_ways:
                between = ((times > min(start, end)) & (times < max(start, end))).sum()
                lags = half + between + 1, (times == end).sum()
            else:
                continue
            weight = mean_weight(lambda lag: (lag <= reach) / lag, *lags)
            pairs[log.item[first], log.item[second]] += weight * log.interest[first] * log.interest[second]
    return pairs


@pytest.mark.parametrize("with_ties", [False, True])
@pytest.mark.parametrize("both_ways", [False, True])
def test_links_count_every_pair_within_reach(with_ties, both_ways):
    log, weights = random_log(1, with_ties), power_law(1, 4)
    links = Links.counted(log, weights, both_ways, CURRENT)
    found = links.pairs(damped_counts(log, CURRENT)).toarray() * weights[-1] * (1 + both_ways)
    np.testing.assert_allclose(found, slow_pairs(log, 4, both_ways), rtol=1e-4)


def test_an_item_keeps_only_its_strongest_links():
    log = random_log(2, False)
    merit = slow_pairs(log, 4, True) / np.sqrt(damped_counts(log, CURRENT))
    links = Links.counted(log, power_law(1, 4), True, replace(CURRENT, links=3))
    fourth = np.sort(merit, axis=1)[:, -4, None]
    np.testing.assert_array_equal(links.between(EVERY_ITEM, EVERY_ITEM) > 0, merit > fourth)


@pytest.mark.parametrize("strongest", [False, True])
def test_adding_links_equals_a_dense_product(strongest):
    log = random_log(3, True)
    links, weight = Links.counted(log, power_law(1, 4), True, CURRENT), log.interest.astype(float)
    found, owner = np.zeros((USERS, ITEMS), np.float32), log.user.astype(np.int64)
    add_links(owner, log.item, weight, links.starts, links.item, links.strength, strongest, found)
    by_row = weight[:, None] * links.between(log.item, EVERY_ITEM)
    expected = (np.maximum if strongest else np.add).reduceat(by_row, log.starts[:-1])
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def weights_back(log, rows, decay, length):
    times = log.time[rows]
    spans = [((times > time).sum() + 1, (times == time).sum()) for time in times]
    return np.array([mean_weight(lambda lag: (lag <= length) * decay ** (lag - 1), *span) for span in spans])


def slow_continuation(log, user, constants):
    own, signal = np.array(rows_of(log, user)), np.zeros(ITEMS)
    back = constants.context_decay, constants.context
    wanted = np.bincount(log.item[own], log.interest[own] * weights_back(log, own, *back), ITEMS)
    anchors = log.interest[own] * weights_back(log, own, constants.anchor_decay, constants.anchors)
    for anchor, anchor_weight in zip(log.item[own], anchors, strict=True):
        for row in np.flatnonzero((log.item == anchor) & (log.interest > 0)):
            theirs = np.array(rows_of(log, log.user[row]))
            before, after = (theirs[(log.time[theirs] > log.time[row]) == side] for side in (False, True))
            match = wanted[log.item[before]] @ weights_back(log, before, *back)
            for later in after:
                span = (
                    (log.time[after] < log.time[later]).sum() + 1,
                    (log.time[after] == log.time[later]).sum(),
                )
                ahead = mean_weight(lambda lag: (lag <= constants.successor_reach) / lag, *span)
                signal[log.item[later]] += anchor_weight * match**3 * ahead * log.interest[later]
    return signal


@pytest.mark.parametrize("with_ties", [False, True])
def test_a_continuation_weighs_what_followed_each_passage_by_its_match(with_ties):
    log, constants = random_log(4, with_ties), replace(CURRENT, context=5, successor_reach=3, match_power=3)
    found = Continuation(log, constants, True).of(Histories.of(log, np.arange(USERS, dtype=np.int32), None))
    expected = np.array([slow_continuation(log, user, constants) for user in range(USERS)])
    assert expected.any(axis=1).sum() > USERS / 2
    shares = [rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-20) for rows in (found**2, expected)]
    np.testing.assert_allclose(*shares, atol=1e-5)


def test_a_signal_and_its_root_are_added():
    signal = np.random.default_rng(5).normal(size=(3, 37)).astype(np.float32)
    utility = np.ones_like(signal)
    add_terms(signal, 0.5, -2.0, utility)
    np.testing.assert_allclose(utility, 1 + 0.5 * signal.clip(0) - 2 * np.sqrt(signal.clip(0)), atol=1e-5)


def test_newtons_method_finds_the_mode_of_the_conditional_logit():
    rng = np.random.default_rng(6)
    terms, offset = rng.normal(size=(40, 6, 3)), rng.random((40, 6))
    chosen = rng.poisson(np.exp(terms @ [1, -0.5, 0]) / 4).astype(float)
    centre, precision = np.array([0.3, 0.3, -1]), np.array([1.0, 2, 30])

    def loss(weights):
        utility = terms @ weights
        fit = (chosen * (utility - logsumexp(utility + offset, axis=1, keepdims=True))).sum()
        return precision @ (weights - centre) ** 2 / 2 - fit

    choices = Choices(np.arange(41) * 6, terms.reshape(-1, 3), offset.ravel(), chosen.ravel())
    np.testing.assert_allclose(
        posterior_mode(choices, centre, precision), minimize(loss, centre).x, atol=1e-3
    )
