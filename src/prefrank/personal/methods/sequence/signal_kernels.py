"""The loops that work out a user's signals, and that choose the items which are worth scoring."""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles, read_only
from prefrank.numerics.kernel import kernel, summing_kernel
from prefrank.personal.lists.top_kernels import best_of_each_row
from prefrank.personal.methods.sequence.counting_kernels import mean_weight

Arrays = TypeVar("Arrays", bound=tuple[Any, ...])

# What follows a passage is not read if it matches this much less well than the mean. It saves half the work.
_NEGLIGIBLE_MATCH = 0.3
# An item's state is 0, or one of these: a signal has reached it, or it is banned or in the head.
_TOUCHED, _PLACED = 1, 2


class Sparse(NamedTuple):
    """A sparse matrix by rows."""

    starts: Offsets
    column: Codes
    value: Singles


class UserItems(NamedTuple):
    """User u has the items ``item[starts[u]:starts[u + 1]]``."""

    starts: Offsets
    item: Codes


class PassageIndex(NamedTuple):
    """Item i's passages are the rows ``item_starts[i]:item_starts[i + 1]`` of ``bounds``.

    Such a row has the context's first row, the first row after the occurrence's moment, the row after the
    last one that follows, and whether no two of all those rows share a moment. They are in a random order, so
    that the first few are a sample.
    """

    item_starts: Offsets
    bounds: Codes
    item: Codes
    interest: Singles
    size_of_moment: Codes
    behind: Floats
    ahead: Floats
    match_power: int
    occurrences: int


class Sources(NamedTuple):
    """The rows of some histories, with a row of ``weight`` for each sparse signal.

    Signal 0 is the continuation, which matches the ``context`` weights. Any other adds up the links of a
    ``table``, or takes the square of the strongest.
    """

    starts: Offsets
    item: Codes
    weight: Singles
    context: Singles
    table: Offsets
    takes_strongest: Flags
    even_share: float
    repeats: bool


class FactorRows(NamedTuple):
    """Signal k is the root of a product of a user's and an item's columns ``edges[k]:edges[k + 1]``.

    ``of_head[u, k]`` has those products for the head of a search.
    """

    users: Singles
    items: Singles
    edges: Offsets
    of_head: Singles


class Search(NamedTuple):
    """How to propose ``size`` items by the sparse signals, and as many from the ``head`` by all of them.

    A user's rough utility is a row of ``base``, plus each signal and its root by a block of ``weights``. A
    shortlist that would be too short is filled from the ``order``.
    """

    size: int
    head: Codes
    order: Codes
    place: Codes
    allowed: Flags
    banned: UserItems
    base: Singles
    weights: Singles
    mode: Offsets


def sealed(arrays: Arrays) -> Arrays:
    """Return a named tuple with its arrays read-only, so that a kernel is compiled for it only once."""
    return type(arrays)(*(read_only(part) if isinstance(part, np.ndarray) else part for part in arrays))


@kernel
def signals_of_cells(
    sources: Sources,
    links: tuple[Sparse, ...],
    passages: PassageIndex,
    low_rank: FactorRows,
    asked: UserItems,
    search: Search,
) -> tuple[Offsets, Codes, Singles]:
    """Return each user's cells, those asked for and then those proposed, and a row of signals for each."""
    item_count, sparse_count, user_count = len(low_rank.items), len(sources.table), len(sources.starts) - 1
    sums, wanted = np.zeros((item_count, sparse_count), np.float32), np.zeros(item_count, np.float32)
    touched, state = np.empty(item_count + 1, np.int32), np.zeros(item_count, np.uint8)
    starts, item = (
        np.zeros(user_count + 1, np.int64),
        np.empty(len(asked.item) + 2 * search.size * user_count, np.int32),
    )
    signals = np.empty((len(item), sparse_count + len(low_rank.edges) - 1), np.float32)
    for user in range(user_count):
        size = _add_continuation(sources, user, passages, wanted, sums, touched, state)
        size = _add_links(sources, user, links, sums, touched, state, size)
        end = starts[user]
        for cell in range(asked.starts[user], asked.starts[user + 1]):
            item[end] = asked.item[cell]
            end += 1
        if search.size:
            end += _propose(search, user, sums, touched[:size], state, low_rank, item[end:])
        products = _low_rank_signals(low_rank, user, item[starts[user] : end])
        for cell in range(starts[user], end):
            for signal in range(sparse_count):
                signals[cell, signal] = sums[item[cell], signal]
            for signal in range(len(products)):
                signals[cell, sparse_count + signal] = products[signal, cell - starts[user]]
        starts[user + 1] = end
        for each in touched[:size]:
            state[each] = 0
            for signal in range(sparse_count):
                sums[each, signal] = 0
    return starts, item[: starts[-1]], signals[: starts[-1]]


@summing_kernel
def _matches(passages: PassageIndex, wanted: Singles, bounds: Codes) -> Singles:
    """Return how well the context of each passage matches the wanted items, to a power."""
    item, behind, matches = passages.item, passages.behind, np.empty(len(bounds), np.float32)
    by_lag = np.empty(len(behind) - 1, np.float32)
    for lag in range(len(by_lag)):
        by_lag[-1 - lag] = behind[lag + 1] - behind[lag]
    for at in range(len(bounds)):
        first, middle, match = bounds[at, 0], bounds[at, 1], np.float32(0)
        if bounds[at, 3]:
            skipped = len(by_lag) - (middle - first)
            for lag in range(middle - first):
                match += by_lag[np.uint32(skipped + lag)] * wanted[np.uint32(item[np.uint32(first + lag)])]
        else:
            stop = middle
            while stop > first:
                width, found = passages.size_of_moment[stop - 1], np.float32(0)
                for row in range(stop - width, stop):
                    found += wanted[np.uint32(item[np.uint32(row)])]
                match += np.float32(found * mean_weight(behind, middle - stop, width))
                stop -= width
        matches[at] = match
        for _ in range(passages.match_power - 1):
            matches[at] *= match
    return matches


@kernel
def _add_continuation(
    sources: Sources,
    user: int,
    passages: PassageIndex,
    wanted: Singles,
    sums: Singles,
    touched: Codes,
    state: Any,
) -> int:
    """Add what followed other occurrences of the user's last items, each by how well its context matches."""
    first_row, end_row, size, total, interest = sources.starts[user], sources.starts[user + 1], 0, 0.0, 0.0
    ahead, moment = passages.ahead, passages.size_of_moment
    for row in range(first_row, end_row):
        wanted[sources.item[row]] += sources.context[row]
    for row in range(first_row, end_row):
        share, first = sources.weight[0, row], passages.item_starts[sources.item[row]]
        count = passages.item_starts[sources.item[row] + 1] - first
        visits, interest = min(count, math.ceil(passages.occurrences * share)), interest + share
        if not visits:
            continue
        bounds = passages.bounds[first : first + visits]
        matches = _matches(passages, wanted, bounds)
        negligible = matches.sum() / visits * _NEGLIGIBLE_MATCH
        for visit in range(visits):
            if matches[visit] <= negligible:
                continue
            middle, amount, weight, stop = bounds[visit, 1], share * count / visits * matches[visit], 0.0, 0
            for other in range(middle, bounds[visit, 2]):
                if bounds[visit, 3]:
                    weight = amount * (
                        ahead[np.uint32(other - middle + 1)] - ahead[np.uint32(other - middle)]
                    )
                elif other >= stop:
                    weight, stop = (
                        amount * mean_weight(ahead, other - middle, moment[other]),
                        other + moment[other],
                    )
                target = np.uint32(passages.item[np.uint32(other)])
                sums[target, 0] += weight * passages.interest[np.uint32(other)]
                touched[np.uint32(size)] = target
                size += state[target] == 0
                state[target] = _TOUCHED
    for row in range(first_row, end_row):
        wanted[sources.item[row]] = 0
        # The best match is the user's own history, which would crowd out all the others.
        sums[sources.item[row], 0] *= sources.repeats
    for at in range(size):
        total += sums[touched[at], 0]
    scale = interest / (max(total, 1e-20) * sources.even_share)
    for at in range(size):
        sums[touched[at], 0] = math.sqrt(scale * sums[touched[at], 0])
    return size


@kernel
def _add_links(
    sources: Sources,
    user: int,
    links: tuple[Sparse, ...],
    sums: Singles,
    touched: Codes,
    state: Any,
    size: int,
) -> int:
    for signal in range(1, len(sources.table)):
        (starts, linked, root), takes_strongest = (
            links[sources.table[signal]],
            sources.takes_strongest[signal],
        )
        for row in range(sources.starts[user], sources.starts[user + 1]):
            weight, source = sources.weight[signal, row], sources.item[row]
            if weight == 0:
                continue
            for link in range(np.uint64(starts[source]), np.uint64(starts[source + 1])):
                target, amount = np.uint32(linked[link]), weight * root[link]
                before = sums[target, signal]
                sums[target, signal] = max(before, amount * amount) if takes_strongest else before + amount
                touched[np.uint32(size)] = target
                size += state[target] == 0
                state[target] = _TOUCHED
    return size


@summing_kernel
def _low_rank_signals(low_rank: FactorRows, user: int, pool: Codes) -> Singles:
    users, items, edges, _ = low_rank
    products = np.empty((len(edges) - 1, len(pool)), np.float32)
    for at in range(len(pool)):
        for signal in range(len(edges) - 1):
            total, item = np.float32(0), np.uint32(pool[at])
            for column in range(np.uint64(edges[signal]), np.uint64(edges[signal + 1])):
                total += users[np.uint32(user), column] * items[item, column]
            products[signal, at] = math.sqrt(max(total, np.float32(0)))
    return products


@summing_kernel
def _add_terms(signals: Singles, weights: Singles, utility: Singles) -> None:
    for signal in range(len(signals)):
        values, linear, root = signals[signal], weights[signal, 0], weights[signal, 1]
        for at in range(len(values)):
            utility[at] += linear * values[at] + root * math.sqrt(values[at])


@kernel
def _propose(
    search: Search, user: int, sums: Singles, touched: Codes, state: Any, low_rank: FactorRows, out: Codes
) -> int:
    """Write the best of the head by all the signals, and the best of the rest by the sparse ones."""
    base, weights, allowed = search.base[search.mode[user]], search.weights[search.mode[user]], search.allowed
    banned = search.banned.item[search.banned.starts[user] : search.banned.starts[user + 1]]
    head, rest = search.head, np.empty(len(touched) + search.size, np.int32)
    is_open, size, count = np.empty((1, len(head)), np.bool_), 0, 0
    for item in banned:
        state[item] = _PLACED
    for at, item in enumerate(head):
        is_open[0, at], state[item] = state[item] != _PLACED, _PLACED
    for item in touched:
        rest[size] = item
        size += allowed[item] & (state[item] != _PLACED)
    lacking = search.size - size - np.count_nonzero(is_open)
    for item in search.order:
        if lacking <= 0:
            break
        if allowed[item] and not state[item]:
            rest[size], size, lacking = item, size + 1, lacking - 1
    for pool, is_head in ((head.copy(), True), (rest[:size], False)):
        utility, products = np.empty((1, len(pool)), np.float32), low_rank.of_head[user]
        signals = np.empty((sums.shape[1] + is_head * len(products), len(pool)), np.float32)
        for at in range(len(pool)):
            utility[0, at] = base[np.uint32(pool[at])]
            for signal in range(sums.shape[1]):
                signals[signal, at] = sums[np.uint32(pool[at]), signal]
        for signal in range(sums.shape[1], len(signals)):
            for at in range(len(pool)):
                signals[signal, at] = math.sqrt(max(products[signal - sums.shape[1], at], np.float32(0)))
        _add_terms(signals, weights, utility[0])
        wanted = is_open if is_head else np.ones(utility.shape, np.bool_)
        for item in best_of_each_row(utility, wanted, pool.reshape(1, -1), search.place, search.size)[1]:  # type: ignore[arg-type]
            out[count] = item
            count += 1
    for item in banned:
        state[item] = 0
    for item in head:
        state[item] = 0
    return count


@kernel
def weighted_rows(weights: Sparse, rows: Singles) -> Singles:
    """Return a sparse matrix times a dense one. For one user, SciPy's checks take longer than the product."""
    product = np.zeros((len(weights.starts) - 1, rows.shape[1]), np.float32)
    for user in range(len(product)):
        for at in range(weights.starts[user], weights.starts[user + 1]):
            weight, total, row = weights.value[at], product[user], rows[weights.column[at]]
            for column in range(len(row) if weight else 0):
                total[column] += weight * row[column]
    return product


@kernel
def weighted_terms(terms: Singles, weights: Floats, choice: Offsets) -> Floats:
    """Add up each cell's terms by its ``choice`` of weights, in one order whatever the other cells are."""
    totals = np.zeros(len(terms))
    for cell in range(len(terms)):
        for term in range(terms.shape[1]):
            totals[cell] += weights[choice[cell], term] * terms[cell, term]
    return totals


@kernel
def mean_cosines(histories: Sparse, unit: Sparse, width: int, cells: UserItems) -> Singles:
    """Return the weighted sum of the cosines between each cell's item and the items of its user's history."""
    profile, cosines = np.zeros(width, np.float32), np.zeros(len(cells.item), np.float32)
    for user in range(len(cells.starts) - 1):
        profile[:] = 0
        for row in range(histories.starts[user], histories.starts[user + 1]):
            if histories.value[row] > 0:
                for at in range(unit.starts[histories.column[row]], unit.starts[histories.column[row] + 1]):
                    profile[unit.column[at]] += histories.value[row] * unit.value[at]
        for cell in range(cells.starts[user], cells.starts[user + 1]):
            for at in range(unit.starts[cells.item[cell]], unit.starts[cells.item[cell] + 1]):
                cosines[cell] += profile[unit.column[at]] * unit.value[at]
    return cosines
