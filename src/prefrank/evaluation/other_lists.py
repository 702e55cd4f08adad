"""Lists that another program made, which are judged as if a method of ours had made them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, counted, some_of, warn
from prefrank.core.settings import Method
from prefrank.evidence import Events, Ids, Ratings
from prefrank.personal.history import ItemSets


@dataclass(frozen=True, kw_only=True)
class OtherLists(Method):
    """Stands for those lists among the methods. The lists themselves are in the protocol."""

    name = "lists"
    family = "personal"
    takes = (Events, Ratings)
    goals = ("like", "next")


def coded_lists(table: pl.DataFrame, users: Ids, items: Ids) -> ItemSets:
    """Code ``user, item``, each list with its best first. An item that the evidence lacks is −1."""
    table = table.unique(["user", "item"], keep="first", maintain_order=True)
    user, item = users.find(table["user"]), items.find(table["item"])
    for noun, code, effect in (
        ("user", user, "whose lists are not used"),
        ("item", item, "which count as misses"),
    ):
        unknown = table[noun].filter(code < 0).unique(maintain_order=True)
        names = some_of(unknown, len(unknown))
        if (code < 0).all():
            raise PrefrankError(f"No {noun} of the lists is in the evidence. They have {names}.")
        if len(unknown):
            warn(f"The evidence lacks {counted(len(unknown), noun)} of the lists, {effect}: {names}.")
    return ItemSets.of_pairs(user[user >= 0], item[user >= 0], len(users))


def heads_of(lists: ItemSets, users: Codes, hidden: ItemSets | None, top: int) -> tuple[Codes, Codes, Codes]:
    """Return the user, place and item of the first ``top`` of each list, without what ours would hide."""
    row, item = lists.pairs(users)
    if hidden is not None:
        own_row, own_item = hidden.pairs(users)
        keep = ~np.isin((row << 32) + item, (own_row << 32) + own_item)
        row, item = row[keep], item[keep]
    place = (np.arange(len(row)) - np.searchsorted(row, row)).astype(np.int32)
    counts = (place < top) & (item >= 0)
    return users[row[counts]], place[counts], item[counts]
