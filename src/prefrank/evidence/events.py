"""Events: a user viewed, played or bought an item."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.core.messages import counted
from prefrank.core.stored import Stored, require, seal, seal_starts
from prefrank.evidence.ids import Ids
from prefrank.evidence.rows import as_datetimes, merge_identical_rows
from prefrank.numerics.groups import group_of_rows, group_starts


@dataclass(frozen=True, eq=False, repr=False)
class Events(Stored, tag="events"):
    """Events, as ``read`` returns them. Only ``table`` and ``kind`` are public.

    Rows are sorted by user, time, basket and item; those of user ``u`` are ``starts[u]:starts[u + 1]``. A row
    stands for ``weight`` events, and an item may return at another time. ``time`` is in days since 1970, or
    is a position in the user's history. Events at one time, or without times, have no order among themselves.
    ``type`` says what happened, such as a view or a purchase, and ``basket`` numbers the orders or sessions.
    ``target`` is the type that lists are to predict, if one was named.
    """

    kind: ClassVar[str] = "events"

    users: Ids
    items: Ids
    starts: Offsets
    item: Codes
    weight: Floats
    time: Floats | None = None
    types: Ids | None = None
    type: Codes | None = None
    basket: Codes | None = None
    target: str | None = None

    def __post_init__(self) -> None:
        seal(self.item, "item", np.int32, (None,), below=len(self.items))
        seal_starts(self.starts, "starts", len(self.users), len(self))
        seal(self.weight, "weight", np.float64, (len(self),))
        require((self.weight > 0).all(), "a weight is not positive")
        if self.time is not None:
            seal(self.time, "time", np.float64, (len(self),))
        require((self.types is None) == (self.type is None), "types without rows, or rows without types")
        if self.type is not None:
            seal(self.type, "type", np.int32, (len(self),), below=len(self.types or ()))
        if self.basket is not None:
            seal(self.basket, "basket", np.int32, (len(self),), below=2**31)

    @classmethod
    def from_codes(
        cls,
        users: Ids,
        items: Ids,
        user: ArrayLike,
        item: ArrayLike,
        time: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        *,
        types: Ids | None = None,
        type: ArrayLike | None = None,
        basket: ArrayLike | None = None,
    ) -> Self:
        """Build from rows in any order, merging identical rows and dropping those of weight 0."""
        given: dict[str, Any] = {"user": np.asarray(user, dtype=np.int32)}
        if time is not None:
            given["time"] = np.asarray(time, dtype=np.float64)
        codes = {"basket": basket, "item": item, "type": type}
        given |= {
            name: np.asarray(column, dtype=np.int32) for name, column in codes.items() if column is not None
        }
        counts = np.ones(len(given["item"])) if weight is None else np.asarray(weight, dtype=np.float64)
        rows, total = merge_identical_rows(given, counts)
        return cls(
            users, items, group_starts(rows.pop("user"), len(users)), weight=total, types=types, **rows
        )

    def __len__(self) -> int:
        return len(self.item)

    def __repr__(self) -> str:
        sizes = (
            counted(len(self), "event"),
            counted(len(self.items), "item"),
            counted(len(self.users), "user"),
        )
        return "<{} on {} by {}>".format(*sizes)

    def table(self) -> pl.DataFrame:
        """Return the columns ``user, item, weight``, and any ``time``, ``event`` and ``basket``."""
        columns = {"user": self.users.take(self.user), "item": self.items.take(self.item)}
        table = pl.DataFrame(columns | {"weight": pl.Series(self.weight)})
        if self.time is not None:
            table = table.with_columns(time=pl.Series(as_datetimes(self.time)))
        if self.types is not None and self.type is not None:
            table = table.with_columns(event=self.types.take(self.type))
        return table if self.basket is None else table.with_columns(basket=pl.Series(self.basket))

    @cached_property
    def user(self) -> Codes:
        """The user of each row."""
        user = group_of_rows(self.starts)
        user.flags.writeable = False
        return user

    def subset(self, keep: Flags) -> Self:
        """Return the flagged rows, with the same tables of users and items."""
        return self._rows(keep, self.users, np.append(0, np.cumsum(keep))[self.starts])

    def of_users(self, first: int, end: int) -> Self:
        """Return the rows of these consecutive users, as views, with the same table of items."""
        rows = slice(self.starts[first], self.starts[end])
        return self._rows(rows, Ids(self.users.values[first:end]), self.starts[first : end + 1] - rows.start)

    def _rows(self, rows: Flags | slice, users: Ids, starts: Offsets) -> Self:
        columns = {name: getattr(self, name) for name in ("item", "weight", "time", "type", "basket")}
        kept = {name: column[rows] for name, column in columns.items() if column is not None}
        return replace(self, users=users, starts=starts, **kept)

    def over_items(self, items: Ids) -> Self:
        """Return the events coded by another table of items, without the rows that it does not know."""
        code = items.find(self.items.values)
        known = self.subset(code[self.item] >= 0)
        return replace(known, items=items, item=code[known.item])
