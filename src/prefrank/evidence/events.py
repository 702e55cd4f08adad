"""Events: a user viewed, played or bought an item."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from prefrank.core.arrays import Codes, Floats
from prefrank.core.messages import counted
from prefrank.core.stored import require, seal
from prefrank.evidence.ids import Ids
from prefrank.evidence.rows import RowsByUser, as_datetimes, merge_identical_rows
from prefrank.numerics.groups import group_starts


@dataclass(frozen=True, eq=False, repr=False)
class Events(RowsByUser, tag="events"):
    """Events, as ``read`` returns them. Only ``table`` and ``kind`` are public.

    A user's rows are sorted by time, basket and item. A row stands for ``weight`` events, and an item may
    return at another time. ``time`` is in days since 1970, or is a position in the user's history. Events at
    one time, or without times, have no order among themselves.
    ``type`` says what happened, such as a view or a purchase, and ``basket`` numbers the orders or sessions.
    ``target`` is the type that lists are to predict, if one was named.
    """

    kind: ClassVar[str] = "events"
    row_fields = ("item", "weight", "time", "type", "basket")

    weight: Floats
    time: Floats | None = None
    types: Ids | None = None
    type: Codes | None = None
    basket: Codes | None = None
    target: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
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
        columns = {"user": user, "time": time, "basket": basket, "item": item, "type": type}
        given = {
            name: np.asarray(column, dtype=np.float64 if name == "time" else np.int32)
            for name, column in columns.items()
            if column is not None
        }
        counts = np.ones(len(given["item"])) if weight is None else np.asarray(weight, dtype=np.float64)
        rows, total = merge_identical_rows(given, counts)
        return cls(
            users, items, group_starts(rows.pop("user"), len(users)), weight=total, types=types, **rows
        )

    def __repr__(self) -> str:
        items, users = counted(len(self.items), "item"), counted(len(self.users), "user")
        return f"<{counted(len(self), 'event')} on {items} by {users}>"

    def table(self) -> pl.DataFrame:
        """Return the columns ``user, item, weight``, and any ``time``, ``event`` and ``basket``."""
        columns = {"user": self.users.take(self.user), "item": self.items.take(self.item)}
        table = pl.DataFrame(columns | {"weight": pl.Series(self.weight)})
        if self.time is not None:
            table = table.with_columns(time=pl.Series(as_datetimes(self.time)))
        if self.types is not None and self.type is not None:
            table = table.with_columns(event=self.types.take(self.type))
        return table if self.basket is None else table.with_columns(basket=pl.Series(self.basket))
