"""Old evidence counts for less: the weights that a half-life gives."""

import numpy as np

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import columns

_MAX_HALVINGS = 40
"""A floor under the weights keeps the oldest games in the graph, as the check before the fit takes them."""


def fading(time: Floats | None, half_life: float) -> Floats:
    """Return each row's weight: 1 for the newest, and half as much for every ``half_life`` days before."""
    if time is None:
        raise PrefrankError(
            "half_life needs the time of each row, and the evidence has none. Name the column with "
            f"{columns(time='NAME')}, or leave half_life out."
        )
    return np.asarray(np.exp2(-np.minimum(time.max() - time, _MAX_HALVINGS * half_life) / half_life))
