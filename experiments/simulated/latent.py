"""The model of Katz-Samuels and Scott, "Nonparametric Preference Completion", sections 3 and 5."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from prefrank.core.arrays import Flags, Floats
from prefrank.evidence import Ids, Ratings


@dataclass(frozen=True, eq=False)
class LatentWorld:
    """Users with hidden features, and three matrices with a row for each user and a column for each item.

    ``liking`` is f(x_i, y_u), ``expressed`` is the rating g_u(f) that the user would give, and ``seen`` is Ω.
    """

    user_features: Floats
    liking: Floats
    expressed: Floats
    seen: Flags

    def ratings(self) -> Ratings:
        """Return the seen entries. The code of a user or an item is its position in the matrices."""
        users, items = Ids.numbered(len(self.seen), "u"), Ids.numbered(self.seen.shape[1], "i")
        user, item = np.nonzero(self.seen)
        return Ratings.from_codes(users, items, user, item, self.expressed[self.seen])


def simulate_latent(
    users: int,
    items: int,
    *,
    seen: float,
    dimensions: int = 2,
    liking: Literal["distance", "product"] = "distance",
    levels: int | None = None,
    seed: int = 0,
) -> LatentWorld:
    """Draw a world in which each entry is seen with the chance ``seen`` (p).

    Features are uniform in the unit ball. f is ½ − ‖x − y‖/2 or x·y/2: both lie within ±½ and have the
    paper's Lipschitz constant of 1. For products the users lie on the sphere, since y and 2y would order the
    items alike. Each user has a strictly rising map of their own or, with ``levels`` (L), rates from 1 to L
    by thresholds that are uniform on ±½.
    """
    random = np.random.default_rng(seed)
    x, y = (_in_ball(count, dimensions, random) for count in (items, users))
    if liking == "product":
        y /= np.linalg.norm(y, axis=1, keepdims=True)
        f = y @ x.T / 2
    else:
        squares = (y**2).sum(axis=1)[:, None] + (x**2).sum(axis=1) - 2 * y @ x.T
        f = (1 - np.sqrt(squares.clip(0))) / 2
    is_seen = random.random(f.shape) < seen
    if levels is None:
        shift, stretch, bend = random.uniform([-10, 0.1, 0.5], [10, 20, 5], (users, 3)).T[:, :, None]
        return LatentWorld(y, f, shift + stretch * np.exp(bend * f), is_seen)
    expressed = np.ones(f.shape)
    for threshold in random.uniform(-0.5, 0.5, (levels - 1, users, 1)):
        expressed += f >= threshold
    return LatentWorld(y, f, expressed, is_seen)


def _in_ball(count: int, dimensions: int, random: np.random.Generator) -> Floats:
    directions = random.normal(size=(count, dimensions))
    radii = random.random((count, 1)) ** (1 / dimensions)
    return np.asarray(radii * directions / np.linalg.norm(directions, axis=1, keepdims=True))
