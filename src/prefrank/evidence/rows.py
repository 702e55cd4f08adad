"""What the kinds of evidence do alike with their rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, read_only
from prefrank.core.stored import Stored, seal, seal_starts
from prefrank.evidence.ids import Ids
from prefrank.numerics.groups import group_of_rows, starts_of_sizes

GROUP_ROLES = ("user", "category", "prompt", "cluster", "second_cluster")


@dataclass(frozen=True, eq=False, repr=False)
class RowsByUser(Stored):
    """Rows that are sorted by user: those of user ``u`` are ``starts[u]:starts[u + 1]``."""

    row_fields: ClassVar[tuple[str, ...]]
    """The fields that have a value for each row, unless they are None."""

    users: Ids
    items: Ids
    starts: Offsets
    item: Codes

    def __post_init__(self) -> None:
        seal(self.item, "item", np.int32, (None,), below=len(self.items))
        seal_starts(self.starts, "starts", len(self.users), len(self))

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def user(self) -> Codes:
        """The user of each row."""
        return read_only(group_of_rows(self.starts))

    def subset(self, keep: Flags) -> Self:
        """Return the flagged rows, with the same tables of users and items."""
        return self._rows(keep, self.users, starts_of_sizes(keep)[self.starts])

    def of_users(self, first: int, end: int) -> Self:
        """Return the rows of these consecutive users, as views, with the same table of items."""
        rows = slice(self.starts[first], self.starts[end])
        return self._rows(rows, Ids(self.users.values[first:end]), self.starts[first : end + 1] - rows.start)

    def over_items(self, items: Ids) -> Self:
        """Return the rows coded by another table of items, without those that it does not know."""
        code = items.find(self.items.values)
        known = self.subset(code[self.item] >= 0)
        return replace(known, items=items, item=code[known.item])

    def _rows(self, rows: Flags | slice, users: Ids, starts: Offsets) -> Self:
        return replace(self, users=users, starts=starts, **columns_of(self, self.row_fields, rows))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Grouped(Stored):
    """Games, lists or tasks, each of which may have a user, a category, a prompt and clusters.

    ``independent`` says not to cluster them by user and prompt.
    """

    users: Ids | None = None
    user: Codes | None = None
    categories: Ids | None = None
    category: Codes | None = None
    prompt: Codes | None = None
    cluster: Codes | None = None
    second_cluster: Codes | None = None
    independent: bool = False

    def clusterings(self) -> dict[str, Codes]:
        """Return the ways in which they share their errors: as the user said, or by voter and by prompt."""
        if self.cluster is not None or self.independent:
            named = {"cluster": self.cluster, "second cluster": self.second_cluster}
            return {name: codes for name, codes in named.items() if codes is not None}
        found = {"voter": self.user, "prompt": self.prompt}
        return {name: x for name, x in found.items() if x is not None and len(x) and np.ptp(x)}

    def _seal_groups(self, count: int) -> None:
        limits = {"user": len(self.users or ()), "category": len(self.categories or ())}
        for name, codes in columns_of(self, GROUP_ROLES).items():
            seal(codes, name, np.int32, (count,), below=limits.get(name, 2**31))


def columns_of(
    evidence: Stored, names: Iterable[str], rows: Flags | Codes | Offsets | slice | None = None
) -> dict[str, Any]:
    """Return those of the named arrays that the evidence has: whole, or these rows of them."""
    found = {name: column for name in names if (column := getattr(evidence, name)) is not None}
    return found if rows is None else {name: column[rows] for name, column in found.items()}


def as_datetimes(days: Floats) -> NDArray[np.datetime64]:
    """Return days since 1970 as moments, to the millisecond."""
    return np.round(days * 86_400_000).astype("datetime64[ms]")


def merge_identical_rows(columns: dict[str, Any], weight: Floats) -> tuple[dict[str, Any], Floats]:
    """Sort the rows by their columns in turn, and add up the weights of those that are identical."""
    # Sorting by weight as well fixes the order of the sums, and so their rounding.
    rows = pl.DataFrame(columns | {"weight": weight}).filter(pl.col("weight") != 0).sort(*columns, "weight")
    ordered = {name: rows[name].to_numpy() for name in columns}
    firsts = run_starts(list(ordered.values()))
    merged = {name: column[firsts] for name, column in ordered.items()}
    return merged, np.add.reduceat(rows["weight"].to_numpy(), firsts)


def run_starts(columns: list[NDArray[Any]]) -> Offsets:
    """Return the first row of each run of identical rows."""
    opens_a_run = np.zeros(len(columns[0]), dtype=np.bool_)
    opens_a_run[:1] = True
    for column in columns:
        opens_a_run[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(opens_a_run)


def as_dates(days: Floats) -> pl.Series:
    """Return times for a person to read: as dates if none has a time of day."""
    moments = pl.Series(as_datetimes(days))
    return moments.cast(pl.Date) if (days % 1 == 0).all() else moments
