"""Which items may be in a list, and their scores: what passes between a scorer and the maker of lists."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.personal.history import ItemSets


class Caps(NamedTuple):
    """Item i is in the groups ``group[starts[i]:starts[i + 1]]``, and a list may hold ``limit[g]`` of g."""

    starts: Offsets
    group: Codes
    limit: Offsets


@dataclass(frozen=True, eq=False)
class Rules:
    """Which items each list may hold. A list's owner, a user or an item, has a set in each ``ItemSets``.

    An item must be ``allowed``, among the owner's ``candidates`` if there are such, and in none of the
    owner's ``banned`` sets. Of equal scores, the one with the lower ``tie_place`` comes first.
    """

    allowed: Flags
    tie_place: Codes
    candidates: ItemSets | None = None
    banned: tuple[ItemSets, ...] = ()
    caps: Caps | None = None

    def wanted(self, owners: Codes) -> Flags:
        """Flag the items that each of these owners may get."""
        if self.candidates is None:
            wanted = self.allowed[None].repeat(len(owners), axis=0)
        else:
            wanted = np.zeros((len(owners), len(self.allowed)), dtype=np.bool_)
            row, item = self.candidates.pairs(owners)
            wanted[row, item] = self.allowed[item]
        for sets in self.banned:
            wanted[sets.pairs(owners)] = False
        return wanted


class Scores(NamedTuple):
    """A row for each owner, in which only the ``wanted`` cells count.

    A cell is that of its column's item, unless the rows are shortlists, whose items are in ``item``.
    """

    value: Floats
    wanted: Flags
    item: Codes | None = None
