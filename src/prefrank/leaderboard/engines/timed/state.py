"""The arrays that a filter's kernel writes to."""

from typing import NamedTuple

from prefrank.core.arrays import Floats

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
