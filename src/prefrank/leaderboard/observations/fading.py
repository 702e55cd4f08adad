"""Old evidence counts for less: the weights that a half-life gives."""

from dataclasses import replace

import numpy as np

from prefrank.core.arrays import Floats, Offsets
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import columns
from prefrank.leaderboard.inference.connectivity import Graph, Remark

_MOST_HALVINGS = 40
_FADED_SHARE = 0.05


def fading(time: Floats | None, half_life: float) -> Floats:
    """Return each row's weight: 1 for the newest, and half as much for every ``half_life`` days before."""
    if time is None:
        raise PrefrankError(
            "half_life needs the time of each row, and the evidence has none. Name the column with "
            f"{columns(time='NAME')}, or leave half_life out."
        )
    # A floor keeps the oldest games in the graph, as the check before the fit takes them to be.
    return np.asarray(np.exp2(-np.minimum(time.max() - time, _MOST_HALVINGS * half_life) / half_life))


def with_faded_items(graph: Graph, games_left: Floats | Offsets) -> Graph:
    """Mark the items that the half-life leaves with under one game, and little of what they had."""
    faded = (games_left < 1) & (games_left < _FADED_SHARE * graph.games) & (graph.remarks == Remark.NONE)
    return replace(graph, remarks=np.where(faded, Remark.FADED, graph.remarks).astype(np.int8))
