"""Scoring only the items that have a chance of being listed."""

import numpy as np

from prefrank.core.arrays import Flags, Floats, Offsets
from prefrank.numerics.groups import group_of_rows, rows_of_groups
from prefrank.personal.contenders import Scores
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.event_log import rows_by_code
from prefrank.personal.methods.sequence.histories import Histories, cell_keys, cells_of, keys_of, positions_in
from prefrank.personal.methods.sequence.signal_kernels import UserItems
from prefrank.personal.methods.sequence.utility import Utility
from prefrank.personal.scorer import Query

# A shortlist is at least this many times as long as the list, so that a long list is right to its end.
_SHORTLIST_OVER_LIST = 3


def shortlist_size(query: Query) -> int | None:
    """Return how many items each proposer adds, or None if all that are wanted had better be scored."""
    size = max(constants.SHORTLIST, _SHORTLIST_OVER_LIST * query.top)
    has_few = np.count_nonzero(query.rules.allowed) <= max(8 * size, constants.POPULAR_ITEMS // 2)
    return None if has_few or query.rules.candidates is not None else size


def shortlisted(utility: Utility, histories: Histories, query: Query, size: int) -> Scores:
    """Score the items that the signals propose, the users' own, and new items that are like any of those."""
    count, known, popularity = len(histories), len(utility.signals.tables), query.catalogue.popularity
    allowed, own = query.rules.allowed, histories.own.key
    banned = np.concatenate([own[:0], *(cell_keys(*sets.pairs(query.users)) for sets in query.rules.banned)])
    banned = banned[banned & (2**32 - 1) < known]

    def wanted(keys: Offsets, *scored: Offsets) -> Offsets:
        keys = np.sort(keys[allowed[keys & (2**32 - 1)]])
        is_open = positions_in(np.sort(np.concatenate((banned, *scored))), keys) < 0
        is_open[1:] &= keys[1:] > keys[:-1]
        return np.asarray(keys[is_open])

    asked = wanted(
        np.concatenate((own, _popular_cells(histories, popularity[:known], allowed[:known], size)))
    )
    search = utility.search(histories, allowed[:known], np.concatenate((banned, asked)), size)
    cells, values = utility.of(histories, popularity, cells_of(asked, count), search)
    keys = keys_of(cells)
    if utility.signals.is_new.any():
        more = wanted(_new_items_like(utility, cells, size), keys)
        keys = np.concatenate((keys, more))
        values = np.concatenate((values, utility.of(histories, popularity, cells_of(more, count))[1]))
    if len(unseen := known + np.flatnonzero(allowed[known:])):
        more = wanted((np.arange(count)[:, None] << 32 | unseen).ravel())
        keys, values = (
            np.concatenate((keys, more)),
            np.pad(values, (0, len(more)), constant_values=utility.floor),
        )
    if len(keys) > len(cells.item):
        order = np.argsort(keys >> 32, kind="stable")
        cells, values = cells_of(keys[order], count), values[order]
    return _as_rows(cells, values)


def _popular_cells(histories: Histories, popularity: Floats, allowed: Flags, size: int) -> Offsets:
    """A history that shows little interest is filled up with popularity, so those items must be scored."""
    log = histories.log
    users = np.flatnonzero(np.bincount(log.user, log.interest, len(histories)) < 1)
    if not len(users):
        return users
    return np.asarray(users[:, None] << 32 | np.argsort(-popularity * allowed, kind="stable")[:size]).ravel()


def _new_items_like(utility: Utility, cells: UserItems, size: int) -> Offsets:
    """Return up to ``size`` new items for each user, whose nearest item with events is among the cells."""
    new = np.flatnonzero(utility.signals.is_new)
    starts, order = rows_by_code(utility.signals.stand_in[new], len(utility.signals.tables))
    cell, at = rows_of_groups(starts, cells.item)
    user = group_of_rows(cells.starts)[cell]
    is_early = np.arange(len(user)) - np.searchsorted(user, user) < size
    return cell_keys(user, new[order[at]].astype(np.int32))[is_early]


def _as_rows(cells: UserItems, values: Floats) -> Scores:
    sizes = cells.starts[1:] - cells.starts[:-1]
    is_filled = np.arange(max(sizes.max(), 1)) < sizes[:, None]
    value, item = np.zeros(is_filled.shape), np.zeros(is_filled.shape, dtype=np.int32)
    value[is_filled], item[is_filled] = values, cells.item
    return Scores(value, is_filled, item)
