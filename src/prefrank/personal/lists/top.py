"""The one function from scores and rules to top lists. It deals in arrays alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.personal.contenders import Rules, Scores
from prefrank.personal.lists.top_kernels import best_of_each_row, within_caps

# A list with caps is cut from one this many times as long, and again from a longer one if that runs out.
_DEEPENING = 8


class TopLists(NamedTuple):
    """Lists end to end, each with its best item first. ``row`` is the position of a list's owner."""

    row: Codes
    item: Codes
    score: Floats

    @property
    def place(self) -> Offsets:
        """The place of each entry in its list, from 0."""
        return np.arange(len(self.row)) - np.searchsorted(self.row, self.row)

    @classmethod
    def interleaved(cls, *parts: tuple[Offsets, "TopLists"]) -> "TopLists":
        """Merge the lists of several sets of owners, each given with its owners' positions among all."""
        columns = zip(*((rows[part.row].astype(np.int32), *part[1:]) for rows, part in parts), strict=True)
        row, item, score = map(np.concatenate, columns)
        order = np.argsort(row, kind="stable")
        return cls(row[order], item[order], score[order])


def top_lists(score: Callable[[Codes, int], Scores], owners: Codes, rules: Rules, top: int) -> TopLists:
    """Return the best ``top`` items that the rules leave to each owner.

    ``score(owners, depth)`` must flag only what the rules allow, and be right for each row's best ``depth``.
    """
    width = len(rules.allowed)

    def at_depth(owners: Codes, depth: int) -> TopLists:
        value, wanted, item = score(owners, depth)
        item = np.empty((0, 0), np.int32) if item is None else item
        lists = TopLists(*best_of_each_row(value, wanted, item, rules.tie_place, min(depth, value.shape[1])))
        if rules.caps is None:
            return lists
        keep = within_caps(lists.row, lists.item, *rules.caps, top)
        found, kept = (np.bincount(row, minlength=len(owners)) for row in (lists.row, lists.row[keep]))
        ran_out = (kept < top) & (found == depth) & (depth < width)
        done = TopLists(*(column[keep & ~ran_out[lists.row]] for column in lists))
        if not ran_out.any():
            return done
        deeper = at_depth(owners[ran_out], min(_DEEPENING * depth, width))
        return TopLists.interleaved((np.arange(len(owners)), done), (np.flatnonzero(ran_out), deeper))

    if not len(owners):
        return TopLists(owners, owners, np.empty(0))
    return at_depth(owners, min(top if rules.caps is None else _DEEPENING * top, width))
