"""Dated games as a filter reads them: in order of time, with a sparse row of players and effects for each."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import columns
from prefrank.evidence import Comparisons, Evidence, Ids, Rankings
from prefrank.evidence.rows import run_starts
from prefrank.leaderboard.inference.design import with_columns
from prefrank.leaderboard.inference.effects import ADVANTAGE, effect_column
from prefrank.leaderboard.inference.sides import cells_of, members
from prefrank.leaderboard.observations.levels import Levels
from prefrank.numerics.groups import ring_pairs

_MOST_RIVALS_IN_A_LIST = 30
_ONE_SIDED = 0.95


class Rows(NamedTuple):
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
    """``order`` is the row of ``games`` behind each of ``rows``."""

    games: Comparisons
    order: Offsets
    rows: Rows

    @classmethod
    def of(
        cls,
        games: Comparisons,
        code: Codes,
        player_count: int,
        effects: dict[str, float],
        cells: Offsets,
        category: Codes | None,
    ) -> Self:
        """Lay out the games. ``code`` is each player's column, and ``effects`` has each effect's unit.

        ``cells`` are the sorted offsets that there are, and ``category`` is each game's among them.
        """
        assert games.time is not None
        order = np.argsort(games.time, kind="stable")
        time = games.time[order]
        players = players_of(games, code, player_count)[order]
        found = np.array([effect_column(games, name)[order] / unit for name, unit in effects.items()])
        matrix = with_columns(players, found.reshape(len(effects), len(games)))
        cell = np.full(matrix.nnz, -1, dtype=np.int32)
        if category is not None and len(cells):
            wanted = cells_of(players, category[order])
            at = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
            cell[matrix.indices < player_count] = np.where(cells[at] == wanted, at, len(cells))
        firsts = run_starts([time])
        rows = Rows(
            np.append(firsts, len(time)),
            time[firsts],
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32),
            matrix.data.astype(np.float32),
            cell,
            games.outcome[order],
            games.weight[order],
        )
        return cls(games, order, rows)

    def head(self, count: int) -> Self:
        """Return the first moments, as far as they hold about this many rows."""
        end = max(int(np.searchsorted(self.rows.moments, count, side="right")), 2)
        rows = self.rows._replace(moments=self.rows.moments[:end], time=self.rows.time[: end - 1])
        return replace(self, order=self.order[: rows.moments[-1]], rows=rows)

    def in_order_of_games(self, values: Floats) -> Floats:
        """Put a row of values for each of ``rows`` back in the order of ``games``."""
        found = np.empty_like(values)
        found[self.order] = values
        return found


def players_in(games: Comparisons) -> Ids:
    """Return whoever gets a score: the players, or the items themselves."""
    return games.items if games.roster is None else games.roster.players


def players_of(games: Comparisons, code: Codes, count: int) -> csr_array:
    """Return each game's row of +1 for side a's players and -1 for side b's, in the columns of ``code``."""
    own = members(games.a, games.roster, len(code)) - members(games.b, games.roster, len(code))
    return csr_array((own.data, code[own.indices], own.indptr), (len(games), count))


def first_side_matters(games: Comparisons) -> bool:
    """Whether side a could have an advantage. If it nearly always wins, it is just the winner."""
    decided = games.weight * (games.outcome != 0.5)
    if not games.sided or not effect_column(games, ADVANTAGE).any():
        return False
    return bool(abs(decided @ (games.outcome - 0.5)) < (_ONE_SIDED - 0.5) * decided.sum())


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
    levels = Levels.of(evidence)
    assert levels.time is not None
    first, second, share = ring_pairs(
        levels.starts, levels.items.keys[levels.item], _MOST_RIVALS_IN_A_LIST * len(levels.item)
    )
    of_list, lengths = levels.list_of_row[first], np.diff(levels.starts)
    upper, lower = levels.level_of_row[first], levels.level_of_row[second]
    # Those who tie for last behind others did not finish, and so did not draw with each other.
    is_dropped = (upper == lower) & levels.is_last[upper] & (np.bincount(levels.list_of_level) > 1)[of_list]
    weight = share * (levels.count * 1.5 * lengths / (lengths + 1))[of_list] * ~is_dropped
    a, b, outcome = levels.item[first], levels.item[second], (1 + np.sign(lower - upper)) / 2
    return Comparisons.from_codes(
        evidence.items,
        np.minimum(a, b),
        np.maximum(a, b),
        np.where(a < b, outcome, 1 - outcome),
        weight=weight,
        sided=False,
        roster=evidence.roster,
        categories=evidence.categories,
        category=None if evidence.category is None else evidence.category[levels.lists][of_list],
        time=np.maximum.reduceat(levels.time, levels.starts[:-1])[of_list],
    )
