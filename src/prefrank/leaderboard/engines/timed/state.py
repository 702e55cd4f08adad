"""What the kernels of both filters share: the arrays that they write to, and the chances of a game."""

import math
from typing import NamedTuple

from prefrank.core.arrays import Floats
from prefrank.numerics.kernel import inlined_kernel

SLOW, FAST, SLOW_VARIANCE, COVARIANCE, FAST_VARIANCE, LAST, MOMENTS, FIRST_MEAN = range(8)
"""The columns of a state, as files hold them. Offsets, effects and Elo use only the slow part."""
WIDTH = 8
LEVEL, LOG_BAND = range(2)


class FilterState(NamedTuple):
    """``columns`` has the players, then the effects. ``pool`` is the level of play and the band's change."""

    player_count: int
    columns: Floats
    offsets: Floats
    pool: Floats


@inlined_kernel
def band_chances(gap: float, band: float, kappa: float) -> tuple[float, float]:
    """Return the chances of a win and of a loss, as ``Ties.chances`` does outside a kernel."""
    return 1 / (1 + math.exp(kappa * (band - gap))), 1 / (1 + math.exp(kappa * (band + gap)))
