"""Convex losses on the scores of the cells that have evidence. None changes if a user's scores shift."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets
from prefrank.evidence import Comparisons, Ratings
from prefrank.numerics.groups import group_starts
from prefrank.numerics.threads import map_blocks, spans
from prefrank.personal.methods.margins.kernels import distance_to_order, squared_hinge

USERS_IN_A_BLOCK = 512


@dataclass(frozen=True, eq=False)
class Loss:
    """User ``u`` has the cells ``starts[u]:starts[u + 1]``, each of one ``item``.

    ``at(scores)`` returns the loss and its slope in each cell. The Hessian never exceeds the diagonal
    matrix ``curvature``, which is 0 for the cells that say nothing about order.
    """

    item_count: int
    starts: Offsets
    item: Codes
    curvature: Floats
    at: Callable[[Floats], tuple[float, Floats]]


def hinge_loss(evidence: Ratings | Comparisons) -> Loss:
    """AltSVM's loss: max(0, 1 − margin)² for each preference of one item to another."""
    if isinstance(evidence, Comparisons):
        return _hinge_on_games(evidence)
    return _by_levels(evidence, squared_hinge, 2.0 * np.diff(evidence.starts))


def retargeting_loss(evidence: Ratings | Comparisons) -> Loss:
    """Half the squared distance from each user's scores to the nearest that keep their order by 1."""
    assert isinstance(evidence, Ratings)
    return _by_levels(evidence, distance_to_order, np.ones(len(evidence.users)))


def _by_levels(
    ratings: Ratings,
    kernel: Callable[[Offsets, Codes, Offsets, Floats, Floats], float],
    user_curvature: Floats,
) -> Loss:
    levels = ratings.levels
    order = np.lexsort((levels, ratings.user))
    blocks = [ratings.starts[b.start : b.stop + 1] for b in spans(len(ratings.users), USERS_IN_A_BLOCK)]

    def at(scores: Floats) -> tuple[float, Floats]:
        slopes = np.empty(len(scores))
        return sum(map_blocks(lambda starts: kernel(starts, levels, order, scores, slopes), blocks)), slopes

    curvature = (user_curvature * (ratings.level_counts > 1))[ratings.user]
    return Loss(len(ratings.items), ratings.starts, ratings.item, curvature, at)


def _hinge_on_games(all_games: Comparisons) -> Loss:
    games, width = all_games.subset(all_games.outcome != 0.5), len(all_games.items)
    assert games.user is not None
    row = games.user.astype(np.int64) * width
    cells, sides = np.unique(np.concatenate((row + games.a, row + games.b)), return_inverse=True)
    a, b = sides.reshape(2, -1)
    won, lost = games.weight * games.outcome, games.weight * (1 - games.outcome)

    def by_cell(on_a: Floats, on_b: Floats) -> Floats:
        return np.bincount(sides, np.concatenate((on_a, on_b)), len(cells)).astype(np.float64)

    def at(scores: Floats) -> tuple[float, Floats]:
        margin = scores[a] - scores[b]
        short, over = np.maximum(1 - margin, 0), np.maximum(1 + margin, 0)
        slope = 2 * (lost * over - won * short)
        return float(won @ short**2 + lost @ over**2), by_cell(slope, -slope)

    starts, item = group_starts(cells // width, len(games.users or ())), (cells % width).astype(np.int32)
    starts.flags.writeable = item.flags.writeable = False
    return Loss(width, starts, item, 4 * by_cell(games.weight, games.weight), at)
