"""Dated games as a filter reads them: in order of time, with a sparse row of players and effects for each."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import columns
from prefrank.evidence import Comparisons, Evidence, Rankings
from prefrank.evidence.rows import run_starts
from prefrank.leaderboard.observations.lists import Lists
from prefrank.leaderboard.terms.rows import TermRows
from prefrank.leaderboard.terms.terms import Terms
from prefrank.numerics.groups import ring_pairs

_MAX_RIVALS_IN_A_LIST = 30
"""Enough for every pair of a Formula 1 grid. A longer list meets a sample of its rivals."""


class Moments(NamedTuple):
    """What a kernel reads. Moment ``k`` has the rows ``moments[k]:moments[k + 1]``, all at ``time[k]``.

    Row r's entries are ``starts[r]:starts[r + 1]``. A ``column`` is a player or, past the players, an effect.
    ``cell`` is an entry's offset in its category, or -1.
    """

    moments: Offsets
    time: Floats
    starts: Offsets
    column: Codes
    value: Singles
    cell: Codes
    outcome: Floats
    weight: Floats


@dataclass(frozen=True, eq=False)
class Schedule:
    """``order`` is the game behind each of ``rows``."""

    order: Offsets
    rows: Moments

    @classmethod
    def of(cls, terms: Terms, rows: TermRows, outcome: Floats, weight: Floats) -> Self:
        """Lay out dated games, all of whose players and offsets are among the terms."""
        assert rows.time is not None
        order, members = np.argsort(rows.time, kind="stable"), terms.members(rows)
        cells = csr_array((terms.offsets_of(members, rows), members.indices, members.indptr), members.shape)
        matrix = terms.with_effects(rows, members)[order]
        cell = np.full(matrix.nnz, -1, dtype=np.int32)
        if len(terms.cells):
            cell[matrix.indices < len(terms.items)] = cells[order].data
        time = rows.time[order]
        firsts = run_starts([time])
        starts, column = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
        moments, value = (np.append(firsts, len(time)), time[firsts]), matrix.data.astype(np.float32)
        return cls(order, Moments(*moments, starts, column, value, cell, outcome[order], weight[order]))

    def head(self, count: int) -> Self:
        """Return the first moments, as far as they hold about this many rows."""
        end = max(int(np.searchsorted(self.rows.moments, count, side="right")), 2)
        moments, time = self.rows.moments[:end], self.rows.time[: end - 1]
        kept = slice(moments[-1])
        rows = self.rows._replace(outcome=self.rows.outcome[kept], weight=self.rows.weight[kept])
        return type(self)(self.order[kept], rows._replace(moments=moments, time=time))

    def in_order_of_games(self, values: Floats) -> Floats:
        """Put a row of values for each of ``rows`` back in the order of the games."""
        found = np.empty_like(values)
        found[self.order] = values
        return found


def dated_games(evidence: Evidence, method: str) -> Comparisons:
    """Return games as they are, and a race as the pairs within it.

    A pair of a list of m weighs 3/(m + 1) games. The pairs overlap, and with that weight the variance of
    their summed gradient equals their summed information, as it does for independent games.
    """
    if (evidence.orders if isinstance(evidence, Rankings) else evidence).time is None:
        raise PrefrankError(
            f"{method} needs the time of each game, and the evidence has none. Name the column with "
            f"{columns(time='NAME')}, or use bradley-terry."
        )
    if isinstance(evidence, Comparisons):
        return evidence
    assert isinstance(evidence, Rankings)
    lists = Lists.of(evidence)
    assert evidence.orders.time is not None
    first, second, share = ring_pairs(
        lists.starts, lists.items.keys[lists.item], _MAX_RIVALS_IN_A_LIST * len(lists.item)
    )
    of_list, lengths = lists.list_of_row[first], np.diff(lists.starts)
    upper, lower = lists.tier_of_row[first], lists.tier_of_row[second]
    # Those who tie for last behind others did not finish, and so did not draw with each other.
    is_dropped = (upper == lower) & lists.is_last[upper] & (np.bincount(lists.list_of_tier) > 1)[of_list]
    weight = share * (lists.count * 1.5 * lengths / (lengths + 1))[of_list] * ~is_dropped
    a, b, outcome = lists.item[first], lists.item[second], (1 + np.sign(lower - upper)) / 2
    return Comparisons.from_codes(
        evidence.items,
        np.minimum(a, b),
        np.maximum(a, b),
        np.where(a < b, outcome, 1 - outcome),
        weight=weight,
        sided=False,
        roster=evidence.roster,
        categories=evidence.categories,
        category=None if evidence.category is None else evidence.category[lists.source_list][of_list],
        time=np.maximum.reduceat(evidence.orders.time[lists.source_row], lists.starts[:-1])[of_list],
    )
