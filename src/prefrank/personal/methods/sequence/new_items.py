"""Items that have features and no events. Each stands where the items that are most like it do."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from prefrank.core.arrays import Floats
from prefrank.numerics.threads import spans
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.methods.sequence import constants

_CELLS_AT_ONCE = 4_000_000


def borrowed_shares(rows: Floats, features: Encoded | None) -> csr_array:
    """Return a row for each item: for a new one, the shares of the items that stand in, the nearest first."""
    # Among items that are equally alike, the better known say more.
    known = np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)].astype(np.int32)
    if features is None or not len(known):
        return csr_array(diags_array(np.zeros(len(rows), dtype=np.float32)))
    new, unit = np.flatnonzero(features.given & (rows == 0)), features.unit
    size, known_rows = min(constants.SIMILAR_ITEMS, len(known)), unit[known]
    similar, cosines = np.empty((len(new), size), np.int32), np.empty((len(new), size))
    for block in spans(len(new), 1 + _CELLS_AT_ONCE // max(known_rows.shape)):
        every = (known_rows @ unit[new[block]].toarray().T).T.round(5).astype(np.float64, order="C")
        order = np.arange(len(known)) * (1e-6 / len(known)) - every
        nearest = np.argpartition(order, size - 1, axis=1)[:, :size]
        nearest = np.take_along_axis(nearest, np.argsort(np.take_along_axis(order, nearest, 1)), 1)
        similar[block], cosines[block] = known[nearest], np.take_along_axis(every, nearest, 1)
    is_alike, sizes = cosines > 0, np.zeros(len(rows) + 1, dtype=np.int64)
    sizes[new + 1], squares = is_alike.sum(axis=1), is_alike * cosines**2
    shares = (squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300))[is_alike].astype(np.float32)
    return csr_array((shares, similar[is_alike], np.cumsum(sizes)), shape=(len(rows), len(rows)))
