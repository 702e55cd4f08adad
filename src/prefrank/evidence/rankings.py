"""Rankings: lists that put some of the items in order."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl

from prefrank.core.arrays import Flags, Floats
from prefrank.core.messages import PrefrankError, counted
from prefrank.core.stored import require, seal
from prefrank.evidence.comparisons import Comparisons
from prefrank.evidence.ids import Ids
from prefrank.evidence.ratings import Ratings
from prefrank.evidence.roster import Roster
from prefrank.evidence.rows import GROUP_ROLES, Grouped, columns_of
from prefrank.numerics.groups import pairs_within_groups

MAX_PAIRS = 30_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Rankings(Grouped, tag="rankings"):
    """Rankings, as ``read`` returns them, perhaps partial or tied. Only ``table`` and ``kind`` are public.

    ``orders`` holds each list as one rater, whose rating of an item is minus its place. When the source also
    names who made each list, ``user`` has the code of that user for each list. A list stands for ``counts``
    identical ones. With a ``roster``, the items are teams.

    ``unlisted`` says whether the items that a list leaves out are unknown to it or tie for last, or that
    the file could mean either. ``better_marks`` is set when the lists are marks, such as one rater's on one
    question, and not places. A rating is then the mark, with its sign reversed if lower is better.
    """

    kind: ClassVar[str] = "rankings"

    orders: Ratings
    counts: Floats | None = None
    roster: Roster | None = None
    unlisted: Literal["absent", "last", "unsure"] = "absent"
    better_marks: Literal["higher", "lower"] | None = None

    def __post_init__(self) -> None:
        require((self.users is None) == (self.user is None), "users without lists, or lists without users")
        self._seal_groups(len(self.lists))
        if self.counts is not None:
            seal(self.counts, "counts", np.float64, (len(self.lists),))

    @property
    def lists(self) -> Ids:
        """The ids of the lists."""
        return self.orders.users

    @property
    def items(self) -> Ids:
        """The ids of the items."""
        return self.orders.items

    def __len__(self) -> int:
        return len(self.orders)

    def __repr__(self) -> str:
        count = len(self.lists) if self.counts is None else round(self.counts.sum())
        ranked = (
            counted(len(self.roster.players), "player") if self.roster else counted(len(self.items), "item")
        )
        if self.better_marks:
            return f"<{counted(len(self), 'mark')} of {ranked} in {counted(count, 'list')}>"
        return f"<{counted(count, 'ranking')} of {ranked}>"

    def table(self) -> pl.DataFrame:
        """Return the columns ``list, item, place``, and any ``weight`` and ``user`` of the lists."""
        table = self.orders.table().select(list="user", item="item", place=-pl.col("rating"))
        if self.counts is not None:
            table = table.with_columns(weight=pl.Series(self.counts[self.orders.user]))
        if self.users is None or self.user is None:
            return table
        return table.with_columns(user=self.users.take(self.user[self.orders.user]))

    def subset(self, keep: Flags) -> Self:
        """Return the flagged rows, with the same tables of lists and items."""
        return replace(self, orders=self.orders.subset(keep))

    def by_user(self) -> Ratings | Comparisons:
        """Return each user's list as their levels or, if someone made several lists, as their pairs."""
        orders = self.orders
        if self.users is None or self.user is None:
            return orders
        if len(np.unique(self.user)) < len(self.user):
            return self.as_comparisons()
        user = self.user[orders.user]
        return Ratings.from_codes(self.users, self.items, user, orders.item, orders.value, orders.time)

    def as_comparisons(self, *, per_list: bool = False) -> Comparisons:
        """Return every pair within a list as one game, clustered as its list is, or else by that list.

        With ``per_list``, the pairs of m items weigh m − 1 games in all, and are clustered by their user.
        """
        orders = self.orders
        lengths = np.diff(orders.starts)
        if (pairs := int(lengths @ (lengths - 1)) // 2) > MAX_PAIRS:
            raise PrefrankError(
                f"These rankings hold {pairs:,} pairs, and the limit for taking them as comparisons is "
                f"{MAX_PAIRS:,}. Use plackett-luce for a leaderboard, or one list for each user."
            )
        first, second = pairs_within_groups(orders.starts)
        list_code = orders.user[first]
        weight = (1.0 if self.counts is None else self.counts[list_code]) * (
            2 / lengths[list_code] if per_list else np.ones(len(first))
        )
        of_lists: dict[str, Any] = {"user": list_code} | columns_of(self, GROUP_ROLES, list_code)
        if self.counts is None and not per_list and self.prompt is None:
            of_lists.setdefault("cluster", list_code)
        return Comparisons.from_codes(
            self.items,
            orders.item[first],
            orders.item[second],
            (1 + np.sign(orders.value[first] - orders.value[second])) / 2,
            sided=False,
            users=self.users or self.lists,
            time=None if orders.time is None else orders.time[first],
            # The many people behind one counted list are not one cluster.
            independent=self.independent or (self.counts is not None and self.prompt is None),
            weight=weight,
            roster=self.roster,
            categories=self.categories,
            **of_lists,
        )
