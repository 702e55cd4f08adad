"""The paper's measures of a collection of rankings, in a world whose truth is known.

``merit`` is σ: a row for each of the world's first users, in which a larger number is a better item. Every
measure looks at each pair of items, so the cost is users times items squared.
"""

import numpy as np

from experiments.simulated.latent import LatentWorld
from prefrank.core.arrays import Flags, Floats


def clear_pairs(world: LatentWorld, user: int, slack: float) -> Flags:
    """Flag each (i, j) where f differs by more than ``slack`` (ε) and the user would rate i above j."""
    liking = world.liking[user]
    far: Flags = np.abs(liking[:, None] - liking) > slack
    return far & _above(world.expressed[user])


def disagreements(world: LatentWorld, merit: Floats, slack: float) -> int:
    """Return dis_ε: how many clear pairs the rankings reverse."""
    return sum(int((clear_pairs(world, user, slack) & _above(row).T).sum()) for user, row in enumerate(merit))


def seen_disagreements(world: LatentWorld, merit: Floats) -> int:
    """Return the empirical form of dis: how many pairs of seen, unequal ratings the rankings reverse."""
    return sum(
        int((_above(expressed[seen]) & _above(row[seen]).T).sum())
        for row, expressed, seen in zip(merit, world.expressed, world.seen, strict=False)
    )


def is_consistent(world: LatentWorld, merit: Floats, radius: float, over: Flags | None = None) -> bool:
    """Say whether users within ``radius`` (ε) of each other order each pair alike (Definition 4).

    ``over`` is T, as flags by user, item and item. Without it every pair counts.
    """
    features = world.user_features[: len(merit)]
    orders = merit[:, :, None] < merit[:, None, :]
    for user, own in enumerate(features):
        near = np.linalg.norm(features - own, axis=1) <= radius
        differs = orders[near] != orders[user]
        if (differs if over is None else differs & over[near] & over[user]).any():
            return False
    return True


def _above(values: Floats) -> Flags:
    return values[:, None] > values
