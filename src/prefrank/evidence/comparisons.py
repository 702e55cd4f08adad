"""Comparisons: one item against another."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import counted
from prefrank.core.stored import require, seal
from prefrank.evidence.ids import Ids
from prefrank.evidence.roster import Roster
from prefrank.evidence.rows import (
    GROUP_ROLES,
    Grouped,
    as_datetimes,
    columns_of,
    merge_identical_rows,
    run_starts,
)

_ROW_TYPES = {
    "user": np.int32,
    "a": np.int32,
    "b": np.int32,
    "outcome": np.float64,
    "neutral": np.bool_,
    "time": np.float64,
    "cluster": np.int32,
    "second_cluster": np.int32,
    "category": np.int32,
    "prompt": np.int32,
    "score_a": np.float64,
    "score_b": np.float64,
}
_SCORES = ("score_a", "score_b")


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Grouped, tag="comparisons"):
    """Comparisons, as ``read`` returns them. Only ``table`` and ``kind`` are public.

    A row stands for ``weight`` identical games, and rows are sorted by user, side a and side b. ``outcome``
    is side a's share of the win, and exactly ½ is a tie. ``sided`` is false when the source named a winner
    and a loser, so that side a means nothing, and ``at_home`` is true when its headers call side a the home
    side. ``time`` is in days since 1970. ``covariates`` has a column for each name, which counts in favour of
    side a. ``score_a`` and ``score_b`` are NaN where they are not known. With a ``roster``, the items are
    teams.
    """

    kind: ClassVar[str] = "comparisons"

    items: Ids
    a: Codes
    b: Codes
    outcome: Floats
    weight: Floats
    covariates: Floats
    covariate_names: tuple[str, ...] = ()
    sided: bool = True
    at_home: bool = False
    neutral: Flags | None = None
    time: Floats | None = None
    score_a: Floats | None = None
    score_b: Floats | None = None
    roster: Roster | None = None

    def __post_init__(self) -> None:
        seal(self.weight, "weight", np.float64, (None,))
        seal(self.covariates, "covariates", np.float64, (len(self), len(self.covariate_names)))
        require((self.users is None) == (self.user is None), "users without rows, or rows without users")
        self._seal_groups(len(self))
        for name, column in columns_of(self, [x for x in _ROW_TYPES if x not in GROUP_ROLES]).items():
            below = len(self.items) if name in ("a", "b") else None
            seal(column, name, _ROW_TYPES[name], (len(self),), below=below, finite=name not in _SCORES)
        require((self.a != self.b).all(), "an item meets itself")
        require(((self.outcome >= 0) & (self.outcome <= 1)).all(), "an outcome is not between 0 and 1")
        require((self.weight > 0).all(), "a weight is not positive")
        require(self.user is None or (np.diff(self.user) >= 0).all(), "the users are out of order")

    @classmethod
    def from_codes(
        cls,
        items: Ids,
        a: ArrayLike,
        b: ArrayLike,
        outcome: ArrayLike,
        *,
        weight: ArrayLike | None = None,
        covariates: dict[str, Floats] | None = None,
        **fields: Any,
    ) -> Self:
        """Build from rows in any order, merging identical rows and dropping those of weight 0."""
        given = {name: fields.pop(name, None) for name in _ROW_TYPES} | {"a": a, "b": b, "outcome": outcome}
        columns: dict[str, Any] = {
            name: np.asarray(column, dtype=_ROW_TYPES[name])
            for name, column in given.items()
            if column is not None
        }
        covariates = covariates or {}
        columns |= {f"covariate {name}": np.asarray(x, dtype=np.float64) for name, x in covariates.items()}
        halves = _half_points(columns["outcome"]) if weight is None and len(columns) == 3 else None
        if halves is not None:
            columns, total = _count_plain_games(columns, halves, len(items))
        else:
            weight = np.ones(len(columns["a"])) if weight is None else np.asarray(weight, dtype=np.float64)
            columns, total = merge_identical_rows(columns, weight)
        matrix = np.empty((len(total), len(covariates)))
        for position, name in enumerate(covariates):
            matrix[:, position] = columns.pop(f"covariate {name}")
        names = tuple(covariates)
        return cls(items, weight=total, covariates=matrix, covariate_names=names, **columns, **fields)

    def __len__(self) -> int:
        return len(self.weight)

    def __repr__(self) -> str:
        ranked = (
            counted(len(self.roster.players), "player") if self.roster else counted(len(self.items), "item")
        )
        return f"<{counted(round(self.weight.sum()), 'comparison')} of {ranked}>"

    def table(self) -> pl.DataFrame:
        """Return the columns ``a, b, outcome, weight``, and whichever others the comparisons have."""
        shown = columns_of(self, [name for name in _ROW_TYPES if name not in ("prompt", *_SCORES)])
        shown |= {f"covariate {name}": self.covariates[:, at] for at, name in enumerate(self.covariate_names)}
        columns, weight = merge_identical_rows(shown, self.weight)
        effects = {name: columns.pop(f"covariate {name}") for name in self.covariate_names}
        tables = {"a": self.items, "b": self.items, "user": self.users, "category": self.categories}
        columns |= {name: ids.take(columns[name]) for name, ids in tables.items() if ids is not None}
        if self.time is not None:
            columns["time"] = as_datetimes(columns["time"])
        return pl.DataFrame(columns | {"weight": weight} | effects)

    def reweighted(self, weight: Floats) -> Self:
        """Return the same rows with other weights, without those whose weight is 0."""
        return self._rows(weight > 0, weight)

    def in_order(self, order: Offsets) -> Self:
        """Return the rows in another order, which must keep any users in theirs."""
        return self._rows(order, self.weight)

    def _rows(self, rows: Flags | Offsets, weight: Floats) -> Self:
        return replace(self, weight=weight[rows], **columns_of(self, (*_ROW_TYPES, "covariates"), rows))

    def subset(self, keep: Flags) -> Self:
        """Return the flagged rows, with the same tables of users and items."""
        return self.reweighted(self.weight * keep)

    def over_items(self, items: Ids) -> Self:
        """Return the games coded by another table of items, without the rows that it does not know."""
        code = items.find(self.items.values)
        known = self.subset((code[self.a] >= 0) & (code[self.b] >= 0))
        return replace(known, items=items, a=code[known.a], b=code[known.b], roster=None)


def _half_points(outcome: Floats) -> NDArray[np.int8] | None:
    """Return 0 for a loss, 1 for a tie and 2 for a win, or None if any outcome is another share."""
    is_won, is_lost = outcome == 1, outcome == 0
    is_decided = is_won | is_lost
    if is_decided.all() or (is_decided | (outcome == 0.5)).all():
        return np.asarray(1 + is_won.view(np.int8) - is_lost.view(np.int8))
    return None


def _count_plain_games(
    columns: dict[str, Any], halves: NDArray[np.int8], item_count: int
) -> tuple[dict[str, Any], Floats]:
    """Merge rows that are only two sides and a win, tie or loss: these pack into one sortable integer."""
    bits = item_count.bit_length()
    # In place and in the narrowest type, since fresh memory costs more than the arithmetic does.
    packed = columns["a"].astype(np.int32 if 2 * bits + 2 < 32 else np.int64)
    packed <<= bits
    packed |= columns["b"]
    packed <<= 2
    packed += halves
    packed.sort()
    firsts = run_starts([packed])
    packed = packed.take(firsts)
    outcome = (packed.astype(np.int8) & 3) / 2
    packed >>= 2
    b = packed.astype(np.int32) & ((1 << bits) - 1)
    packed >>= bits
    counts = np.empty(len(firsts))
    np.subtract(firsts[1:], firsts[:-1], out=counts[:-1])
    counts[-1:] = len(columns["a"]) - firsts[-1:]
    return {"a": packed.astype(np.int32), "b": b, "outcome": outcome}, counts
