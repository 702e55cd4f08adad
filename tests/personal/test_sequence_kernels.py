"""The fast parts of the choice model, against slow versions that follow the definitions."""

from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from prefrank.personal.blocks import OneBlock
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import INTEREST, Batch
from prefrank.personal.methods.sequence.event_log import EventLog, power_law
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.learning import Shortlists, posterior_mode
from prefrank.personal.methods.sequence.links import Links
from prefrank.personal.methods.sequence.signal_kernels import UserItems
from prefrank.personal.methods.sequence.signals import Signals
from prefrank.personal.methods.sequence.tables import Tables, link_curves

USERS, ITEMS = 12, 9


def random_log(seed, with_ties):
    rng = np.random.default_rng(seed)
    starts = np.append(0, np.cumsum(rng.integers(1, 14, USERS)))
    size, user = starts[-1], np.repeat(np.arange(USERS), np.diff(starts))
    time = rng.integers(5, size=size) if with_ties else rng.permutation(size)
    item, interest = rng.integers(ITEMS, size=size, dtype=np.int32), rng.choice(np.float32([0, 0.4, 1]), size)
    columns = (
        time[np.lexsort((time, user))].astype(float),
        interest,
        np.ones(size, np.int8),
        np.ones(size, bool),
    )
    return EventLog(ITEMS, starts, item, *columns, None)


def whole(log):
    return OneBlock(Batch(log, np.ones(len(log), bool)))


def signals_of(log):
    """Return the tables' signals, the users' histories, and each signal as a matrix of users by items."""
    no_features = np.empty((USERS, 0))
    signals = Signals(Tables.started(log, no_features, ("event",), (), 0).added(whole(log), 0), None)
    histories = Histories(log, np.zeros(USERS), no_features, np.zeros(USERS, bool))
    cells = UserItems(np.arange(USERS + 1) * ITEMS, np.tile(np.arange(ITEMS, dtype=np.int32), USERS))
    values = signals.of(histories, cells)[1].T.reshape(-1, USERS, ITEMS)
    return signals, histories, {signal.name: own for signal, own in zip(signals.all, values, strict=True)}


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
def test_links_count_every_pair_within_reach_at_once_or_in_two_batches(with_ties, both_ways):
    log, options = random_log(1, with_ties), (power_law(1, 4), both_ways, np.ones(ITEMS))
    is_late = log.time > np.median(log.time)
    earlier = Links.none(ITEMS).added(whole(log.subset(~is_late)), *options)
    for links in (
        Links.none(ITEMS).added(whole(log), *options),
        earlier.added(OneBlock(Batch(log, is_late)), *options),
    ):
        np.testing.assert_allclose(links.pairs().toarray(), slow_pairs(log, 4, both_ways), rtol=3e-3)


def test_an_item_keeps_only_its_strongest_links(monkeypatch):
    monkeypatch.setattr(constants, "LINKS", 3)
    log, events = random_log(2, False), np.arange(10.0, 10 + ITEMS)
    merit = slow_pairs(log, 4, True) / np.sqrt(events)
    links = Links.none(ITEMS).added(whole(log), power_law(1, 4), True, events)
    np.testing.assert_array_equal(links.pairs().toarray() > 0, merit > np.sort(merit, axis=1)[:, -4, None])


def test_an_image_is_the_product_with_what_new_rows_add_to_the_gram_matrix():
    log, basis = random_log(5, False), np.random.default_rng(0).random((ITEMS, 3), np.float32)
    is_late, (met, before) = log.time > np.median(log.time), np.zeros((2, USERS, ITEMS))
    met[log.user, log.item], before[log.user[~is_late], log.item[~is_late]] = 1, 1
    sizes = met.sum(axis=1, keepdims=True)
    gram = met.T @ (met / sizes) - before.T @ (before / sizes)
    np.testing.assert_allclose(Batch(log, is_late).image(basis), gram @ basis, atol=1e-5)


def test_signals_equal_dense_products():
    log = random_log(3, True)
    signals, histories, found = signals_of(log)
    tables, (latest, _, overall) = signals.tables, histories.lag_weights
    events = tables.totals[:, [INTEREST]] + constants.ADDED_EVENTS
    after, near = (links.pairs().toarray()[log.item] / events[log.item] for links in tables.links[:2])
    factors = signals.input_factors[log.item] @ signals.output_factors[:, signals.input_factors.shape[1] :].T
    expected = {
        "successors of the latest": np.add.reduceat(
            latest[:, None] * np.sqrt(after * ITEMS / link_curves()[0][-1]), log.starts[:-1]
        ),
        "strongest companion": np.maximum.reduceat(
            constants.COMPANION_GAIN * log.interest[:, None] * near, log.starts[:-1]
        ),
        "factors of all": np.add.reduceat(overall[:, None] * factors, log.starts[:-1]).clip(0) ** 0.5,
    }
    for name, values in expected.items():
        assert values.any()
        np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-4)


def weights_back(log, rows, decay, length):
    times = log.time[rows]
    spans = [((times > time).sum() + 1, (times == time).sum()) for time in times]
    return np.array([mean_weight(lambda lag: (lag <= length) * decay ** (lag - 1), *span) for span in spans])


def slow_continuation(log, user):
    own, signal = np.array(rows_of(log, user)), np.zeros(ITEMS)
    back = constants.CONTEXT_DECAY, constants.CONTEXT
    wanted = np.bincount(log.item[own], log.interest[own] * weights_back(log, own, *back), ITEMS)
    anchors = log.interest[own] * weights_back(log, own, constants.ANCHOR_DECAY, constants.ANCHORS)
    for anchor, anchor_weight in zip(log.item[own], anchors, strict=True):
        followed = np.flatnonzero((log.item == anchor) & (log.interest > 0) & (log.lags[0] > 0))
        matches, follows = np.zeros(len(followed)), np.zeros((len(followed), ITEMS))
        for at, row in enumerate(followed):
            theirs = np.array(rows_of(log, log.user[row]))
            before, after = (theirs[(log.time[theirs] > log.time[row]) == side] for side in (False, True))
            matches[at] = (wanted[log.item[before]] @ weights_back(log, before, *back)) ** 3
            for later in after:
                span = (
                    (log.time[after] < log.time[later]).sum() + 1,
                    (log.time[after] == log.time[later]).sum(),
                )
                ahead = mean_weight(lambda lag: (lag <= constants.SUCCESSOR_REACH) / lag, *span)
                follows[at, log.item[later]] += ahead * log.interest[later]
        signal += anchor_weight * (matches * (matches * len(matches) > 0.3 * matches.sum())) @ follows
    return signal


@pytest.mark.parametrize("with_ties", [False, True])
def test_a_continuation_weighs_what_followed_each_passage_by_its_match(with_ties, monkeypatch):
    monkeypatch.setattr(constants, "CONTEXT", 5)
    monkeypatch.setattr(constants, "SUCCESSOR_REACH", 3)
    log = random_log(4, with_ties)
    found = signals_of(log)[2]["continuation"]
    expected = np.array([slow_continuation(log, user) for user in range(USERS)])
    assert expected.any(axis=1).sum() > USERS / 2
    shares = [rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-20) for rows in (found**2, expected)]
    np.testing.assert_allclose(*shares, atol=1e-5)


def test_newtons_method_finds_the_mode_of_the_conditional_logit():
    rng = np.random.default_rng(6)
    terms, is_taken = rng.normal(size=(40, 6, 3)).astype(np.float32), rng.random((40, 6)) < 0.4
    chosen = rng.poisson(np.exp(terms @ [1, -0.5, 0]) / 4).astype(float)
    centre, precision = np.array([[0.3, 0.3, -1], [0, 1, 0]]), np.array([1.0, 2, 30])

    def loss(flat):
        weights = flat.reshape(2, 3)
        utility, (first, again) = (terms * weights[is_taken.astype(int)]).sum(axis=2), weights - centre
        fit = (chosen * (utility - logsumexp(utility, axis=1, keepdims=True))).sum()
        return precision @ (first**2 + (again - first) ** 2) / 2 - fit

    lists = Shortlists(np.repeat(np.arange(40), 6), terms.reshape(-1, 3), is_taken.ravel(), chosen.ravel())
    found = posterior_mode(lists, centre, precision).ravel()
    np.testing.assert_allclose(found, minimize(loss, centre.ravel()).x, atol=3e-3)
