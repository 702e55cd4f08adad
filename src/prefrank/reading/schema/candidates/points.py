"""A possible reading, and the points that it gets.

A reading gets about one point for each header that suggests its role, and up to one and a half for how far
the items differ under it, since a column of noise tells no items apart. Points only order the offers, and say
whether the first is clearly ahead. They were set by trying the shapes in the tests.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from prefrank.core.arrays import Floats, Offsets
from prefrank.reading.schema.forms import SIDES, Claims, Shape
from prefrank.reading.schema.keys import MAX_COMPARED
from prefrank.reading.schema.results import place_of
from prefrank.reading.schema.sample import Column, Sample, claimed
from prefrank.reading.schema.vocabulary import is_id

CLEAR_LEAD = 1.0
_LARGEST_VALUE = 1e99


@dataclass(frozen=True)
class Candidate:
    """The options of a reading."""

    points: float
    roles: Claims = field(default_factory=dict)
    shape: Shape = "long"
    outcomes: Mapping[str, str] = field(default_factory=dict)
    covariates: Sequence[str] = ()
    is_directed: bool = False
    """Whether the headers show which way it runs, so that it may be taken unasked."""
    is_settled: bool = False
    """Whether the form is beyond doubt, and only a detail is open."""

    @property
    def subject(self) -> object:
        """What it has in common with the same reading run the other way."""
        sides = frozenset(frozenset(found) for role, found in self.roles.items() if role in SIDES)
        used = claimed(self.roles, "user", "list")
        items = frozenset(self.roles.get("item", ()))
        return sides, frozenset(used), items, self.shape == "long", bool(self.covariates)


def values_of(column: Column) -> Floats:
    """Return a column's marks, places or times, with NaN for any other cell."""
    read = {cell: place_of(cell) for cell in column.values}
    values = np.array([read.get(cell) for cell in column.cells], dtype=np.float64)
    return np.clip(values, -_LARGEST_VALUE, _LARGEST_VALUE)


def measures_in(sample: Sample) -> list[int]:
    """Return the columns that could hold marks, places or scores."""

    def could_measure(column: Column) -> bool:
        if len(column.values) < 2 or column.numbers_the_rows or column.holds_times or is_id(column.name):
            return False
        # P1 and T2 are places, but far more often names.
        is_code = all(cell[0].isalpha() and cell[-1].isdigit() for cell in column.values)
        return not is_code and bool(np.isfinite(values_of(column)).sum() > 0.7 * len(column.filled))

    found = [at for at in sample.others()[:200] if could_measure(sample[at])]
    return sorted(sorted(found, key=lambda at: not sample[at].suggests("rating", "place"))[:MAX_COMPARED])


def signal(item: Offsets, values: Floats) -> float:
    """Return the log of how much more the items' means differ than noise would make them, from 0 to 1.5."""
    item, values = item[~np.isnan(values)], values[~np.isnan(values)]
    if not len(values) or not values.var():
        return 0.0
    counts, sums = np.bincount(item), np.bincount(item, values - values.mean())
    between = (sums**2 / np.maximum(counts, 1)).sum() / max(np.count_nonzero(counts) - 1, 1)
    return float(min(np.log(max(between / values.var(), 1)), 1.5))
