"""Learning the weights: a conditional logit of what was taken from each shortlist, by Newton's method."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Flags, Floats, Singles
from prefrank.numerics.groups import group_of_rows
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import ROWS
from prefrank.personal.methods.sequence.histories import cells_of, keys_of, positions_in
from prefrank.personal.methods.sequence.holding import Queries
from prefrank.personal.methods.sequence.utility import Utility, terms_in_use

_QUERIES_IN_A_BLOCK = 128
_MAX_STEPS = 50
# Whatever the log says, a dislike lowers an item and its like by at least this share of the prior's weight.
_MIN_SHARE_AGAINST = 0.25


class Shortlists(NamedTuple):
    """A row for each item that a query could have led to, with the weight by which it did."""

    query: Codes
    terms: Singles
    is_taken: Flags
    chosen: Floats


def learnt_weights(prior: Utility, queries: Queries, *, for_carts: bool) -> Floats:
    """Return the posterior mode of the weights of an item that is not yet taken, and of one that is."""
    names, centre = prior.names, prior.weights[int(for_carts)]
    if not len(queries.histories):
        return np.asarray(centre)
    precision = np.array(
        [constants.TREND_PRECISION if "trend" in n else constants.PRIOR_PRECISION for n in names]
    )
    lists = shortlists(prior, queries)
    lists.terms[:, ~terms_in_use(prior.signals)[int(for_carts)]] = 0
    mode = posterior_mode(lists, centre, precision)
    # What a user buys already may well be like what they once returned, so that alone is left to the log.
    is_against = [[word in name for name in names] for word in ("against", "against the item")]
    return np.where(is_against, np.minimum(mode, _MIN_SHARE_AGAINST * prior.weights[0]), mode)


def shortlists(utility: Utility, queries: Queries) -> Shortlists:
    """Give each query the items that would be scored for it. A target outside them is passed over."""
    signals, is_trend = utility.signals, np.array(["trend" in name for name in utility.names])
    is_counted = signals.tables.totals[:, ROWS] > 0

    def of_block(block: slice) -> Shortlists:
        histories = queries.histories.of_users(block)
        own = histories.own
        asked = cells_of(own.key[~own.is_in_cart & (signals.has_repeats | ~own.is_taken)], len(histories))
        search = utility.search(histories, is_counted, own.key, constants.SHORTLIST)
        cells, values = signals.of(histories, asked, search)
        query, found = group_of_rows(cells.starts), utility.terms(histories, cells, values)
        chosen = np.append(queries.weight, 0)[
            positions_in(queries.target, keys_of(cells) + (block.start << 32))
        ]
        keep = (np.bincount(query, chosen, len(histories)) > 0)[query]
        query, terms = query[keep] + block.start, np.zeros((keep.sum(), len(is_trend)), dtype=np.float32)
        terms[:, : found.values.shape[1]] = found.values[keep]
        # The trends are those at the cut, and say nothing of a request that came long before it.
        terms[:, is_trend] *= queries.is_current[query, None]
        return Shortlists(query, terms, np.append(own.is_taken, False)[found.own[keep]], chosen[keep])

    parts = map_blocks(of_block, spans(len(queries.histories), _QUERIES_IN_A_BLOCK))
    return Shortlists(*map(np.concatenate, zip(*parts, strict=True)))


def posterior_mode(lists: Shortlists, centre: Floats, precision: Floats) -> Floats:
    """Maximise the likelihood of the choices times a Gaussian prior. The problem is concave.

    The weights of an item that is not yet taken lie about their ``centre``, and so does the difference that
    taking it makes.
    """
    query, count = lists.query, np.bincount(lists.query, lists.chosen)
    sides = [np.flatnonzero(~lists.is_taken), np.flatnonzero(lists.is_taken)]
    used = [np.flatnonzero((lists.terms != 0)[rows].any(axis=0)) for rows in sides]
    designs = [lists.terms.take(rows, 0).take(columns, 1) for rows, columns in zip(sides, used, strict=True)]
    places = used[0], len(precision) + used[1]
    prior = np.kron([[2, -1], [-1, 1]], np.diag(precision))

    def loss_and_chances(weights: Floats) -> tuple[float, Floats]:
        utility, highest = np.empty(len(query)), np.full(len(count), -np.inf)
        for rows, design, place in zip(sides, designs, places, strict=True):
            utility[rows] = design @ weights[place].astype(np.float32)
        np.maximum.at(highest, query, utility)
        utility -= highest[query]
        utility -= np.log(np.bincount(query, np.exp(utility))[query])
        gap = weights - centre.ravel()
        return float(gap @ prior @ gap / 2 - lists.chosen @ utility), np.exp(utility)

    weights = centre.ravel()
    loss, chance = loss_and_chances(weights)
    for _ in range(_MAX_STEPS if len(query) else 0):
        gradient, hessian = prior @ (weights - centre.ravel()), prior.copy()
        means, expected = np.zeros((len(count), len(weights))), chance * count[query]
        for rows, design, place in zip(sides, designs, places, strict=True):
            starts = np.searchsorted(query[rows], np.arange(len(count) + 1))
            shares = chance[rows].astype(np.float32), np.arange(len(rows)), starts
            means[:, place] = csr_array(shares, shape=(len(count), len(rows))) @ design
            surplus, root = (x[rows].astype(np.float32) for x in (expected - lists.chosen, np.sqrt(expected)))
            for span in spans(len(rows), 4096):
                scaled = design[span] * root[span, None]
                gradient[place] += surplus[span] @ design[span]
                hessian[np.ix_(place, place)] += scaled.T @ scaled
        step = np.linalg.solve(hessian - means.T @ (count[:, None] * means), gradient)
        if step @ gradient < 0.05:
            return np.asarray(weights - step).reshape(centre.shape)
        while (trial := loss_and_chances(weights - step))[0] > loss and step @ gradient > 1e-6:
            step /= 2
        weights, (loss, chance) = weights - step, trial
    return weights.reshape(centre.shape)
