"""Whether one method's lead over another is real, from their differences on the same users or games."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from prefrank.core.arrays import Codes, Floats, Offsets

LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class PairedSample:
    """One method's values on one split. Every method has the same rows there, in the same order.

    The rows of one ``unit``, such as a user, vary together, and a unit has one number in every split. Without
    units, a row stands for ``weight`` independent games.
    """

    value: Floats
    weight: Floats
    unit: Codes | Offsets | None
    noun: str
    """What the units or the rows are, in the plural."""


class PairedLead(NamedTuple):
    """A mean difference with its interval, which is unbounded if there is only one unit to judge by."""

    mean: float
    low: float
    high: float


def paired_lead(
    first: Sequence[PairedSample], second: Sequence[PairedSample], held_share: float
) -> PairedLead:
    """Return how far the first method's values lie above the second's, as a mean over the splits.

    Splits draw on the same evidence, so more of them narrow the interval only until all of it has been held
    out. ``held_share`` of it is held out by each.
    """
    gaps = [a.value - b.value for a, b in zip(first, second, strict=True)]
    shares = [sample.weight / sample.weight.sum() for sample in first]
    means = [float(share @ gap) for share, gap in zip(shares, gaps, strict=True)]
    deviations = [gap - mean for gap, mean in zip(gaps, means, strict=True)]
    if units := [sample.unit for sample in first if sample.unit is not None]:
        terms = np.concatenate(
            [share * deviation for share, deviation in zip(shares, deviations, strict=True)]
        )
        totals = np.bincount(np.unique(np.concatenate(units), return_inverse=True)[1], terms) / len(first)
        count, variance = float(len(totals)), float(totals @ totals)
    else:
        count = float(np.mean([sample.weight.sum() for sample in first]))
        of_a_game = np.mean(
            [share @ deviation**2 for share, deviation in zip(shares, deviations, strict=True)]
        )
        variance = float(of_a_game) / count * (held_share + (1 - held_share) / len(first))
    mean = float(np.mean(means))
    if count < 2:
        return PairedLead(mean, -np.inf, np.inf)
    reach = float(stdtrit(count - 1, (1 + LEVEL) / 2) * np.sqrt(variance * count / (count - 1)))
    return PairedLead(mean, mean - reach, mean + reach)
