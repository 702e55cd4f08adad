"""Low-rank maps from a history to every item, which reach the items that no link does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Floats, Singles
from prefrank.core.stored import Stored, seal
from prefrank.numerics.products_kernels import item_columns
from prefrank.numerics.subspace import leading_directions
from prefrank.personal.methods.sequence.constants import Constants
from prefrank.personal.methods.sequence.links import Links, damped_counts
from prefrank.personal.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Factors(Stored, tag="sequence/factors"):
    """The mean ``given`` row of a history, times an item's ``taken`` row, is a multiple of an even chance."""

    given: Singles
    taken: Singles

    def __post_init__(self) -> None:
        seal(self.given, "given", np.float32, (None, None))
        seal(self.taken, "taken", np.float32, self.given.shape)

    @classmethod
    def of_users(cls, log: Timeline, constants: Constants, seed: int) -> "tuple[Factors, Factors]":
        """Regress each item on the others (EASE; Steck 2019), in the leading directions of users by items.

        The second regression keeps only the first few directions, and so knows only broad kinds of item.
        """
        met = csr_array((np.ones(len(log), np.float32), (log.user, log.item)), shape=log.shape)
        met.data = np.sqrt(met.data)
        user_scale = (1 / np.maximum(met.sum(axis=1), 1)).astype(np.float32)[:, None]
        scale = (met.sum(axis=0, dtype=np.float64)[:, None] + constants.direction_damping) ** -0.5
        vectors, values, floor = _directions(
            lambda basis: met.T @ (user_scale * (met @ basis)), scale, min(log.shape), constants, seed
        )

        def within(count: int) -> Factors:
            basis, kept, least = vectors[:, :count], values[:count], np.append(values, floor)[count]
            kept_share = np.sqrt((kept - least) / (kept + least))
            own_share = np.minimum(basis**2 @ kept_share, 0.9)[:, None]
            taken = basis * kept_share / (scale * (1 - own_share)) * log.item_count
            return cls((basis * scale).astype(np.float32), taken.astype(np.float32))

        return within(len(values)), within(min(len(values), constants.broad_directions))

    @classmethod
    def of_order(
        cls, log: Timeline, successors: Links, neighbours: Links, constants: Constants, seed: int
    ) -> Self:
        """Regress the successors on an item's place in the leading directions of the neighbours."""
        counts = damped_counts(log, constants)
        near, scale = neighbours.pairs(counts), counts[:, None] ** -0.5
        vectors, values, _ = _directions(
            lambda basis: (near @ basis + near.T @ basis) / 2, scale, log.item_count, constants, seed
        )
        given = (vectors * scale).astype(np.float32)
        taken = successors.pairs(counts).T @ given * (log.item_count * values**-constants.whitening)
        return cls(given, taken.astype(np.float32))

    @cached_property
    def columns(self) -> Singles:
        """``taken``, laid out for ``inner_products``."""
        return item_columns(self.taken)


def _directions(
    times: Callable[[Singles], Singles], scale: Floats, rank: int, constants: Constants, seed: int
) -> tuple[Floats, Floats, float]:
    """Return the leading directions of a symmetric matrix, once its rows and columns are scaled."""
    wanted = max(1, min(constants.directions, rank // 3))
    start = np.random.default_rng(seed).random((len(scale), min(wanted * 7 // 6 + 1, len(scale))), np.float32)
    singles = scale.astype(np.float32)

    # Its square has the same directions, and needs half as many of the costly orthogonalisations.
    def squared_times(basis: Singles) -> Singles:
        return singles * times(singles * singles * times(singles * basis))

    vectors, squares, floor = leading_directions(squared_times, start - 0.5, wanted, constants.power_steps)
    return vectors, np.sqrt(squares), floor**0.5
