"""Low-rank maps from a history to every item, which reach the items that no link does."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from prefrank.core.arrays import Codes, Floats, Singles
from prefrank.core.stored import Stored, require, seal
from prefrank.numerics.groups import group_starts
from prefrank.numerics.subspace import leading_directions
from prefrank.numerics.threads import spans
from prefrank.personal.blocks import UserBlocks
from prefrank.personal.low_rank_ease import ease_outputs
from prefrank.personal.methods.sequence import constants
from prefrank.personal.methods.sequence.batch import Batch, first_meetings
from prefrank.personal.methods.sequence.event_log import EventLog
from prefrank.personal.methods.sequence.links import Links

# A worker holds a product for each of its blocks. With all the directions, those would outweigh its rows.
_DIRECTIONS_AT_ONCE = 33


@dataclass(frozen=True, eq=False)
class Factors(Stored, tag="sequence/factors"):
    """The leading eigenvectors of the Gram matrix of who met what, once it is scaled by the counts.

    The last direction is the first one left out, and only its value is used.
    """

    vectors: Singles
    values: Floats

    def __post_init__(self) -> None:
        seal(self.values, "values", np.float64, (None,))
        seal(self.vectors, "vectors", np.float32, (None, len(self.values)))
        require(len(self.values) > 0 and (self.values >= 0).all(), "the factors have no values")

    @classmethod
    def guessed(cls, sample: EventLog, seed: int) -> Self:
        """Find the directions in a sample of the users. They have no values until rows are ``added``."""
        keep, shape = first_meetings(sample), (sample.user_count, sample.item_count)
        starts = group_starts(sample.user[keep], shape[0])
        met = csr_array((np.ones(starts[-1], np.float32), sample.item[keep], starts), shape=shape)
        by_user = (1 / np.diff(starts).clip(1)).astype(np.float32)[:, None]
        scale = _scale(np.bincount(sample.item, minlength=shape[1]).astype(np.float64))

        def times(basis: Singles) -> Singles:
            return np.asarray(scale * (met.T @ (by_user * (met @ (scale * basis)))))

        wanted = 1 + max(1, min(constants.DIRECTIONS, min(shape) // 3))
        start = (
            np.random.default_rng(seed).random((shape[1], min(wanted * 7 // 6, shape[1])), np.float32) - 0.5
        )
        # The square has the same directions, and needs half as many of the costly orthogonalisations.
        vectors = leading_directions(lambda basis: times(times(basis)), start, wanted, constants.POWER_STEPS)[
            0
        ]
        return cls(
            np.pad(vectors.astype(np.float32), ((0, 0), (0, wanted - vectors.shape[1]))), np.zeros(wanted)
        )

    def added(self, batches: UserBlocks, rows_before: Floats, rows: Floats) -> "Factors":
        """Take a step of subspace iteration with the new rows' part of the matrix, placing new items too."""
        scale, image = _scale(rows), np.empty(self.vectors.shape)
        for columns in spans(len(self.values), _DIRECTIONS_AT_ONCE):
            image[:, columns] = batches.total(Batch.image, self.vectors[:, columns] * scale)
        image = scale * (image + self.vectors * self.values / _scale(rows_before))
        squares, rotation = np.linalg.eigh(image.T @ image)
        # Directions that are only rounding error would be blown up by standardising.
        values = np.sqrt(np.where(squares > 1e-8 * squares[-1], squares, 0))[::-1]
        vectors = image @ (rotation[:, ::-1] / np.where(values > 0, values, np.inf))
        # Half precision is plenty, and halves the saved model.
        return Factors(vectors.astype(np.float16).astype(np.float32), values.copy())

    def with_items(self, position: Codes, item_count: int) -> "Factors":
        """Return the factors over more items, with ours at ``position``."""
        vectors = np.zeros((item_count, len(self.values)), dtype=np.float32)
        vectors[position] = self.vectors
        return Factors(vectors, self.values)

    def inputs(self, rows: Floats) -> Singles:
        """Return what each item adds to a history's vector."""
        return self.vectors[:, :-1] * _scale(rows)

    def of_companions(self, rows: Floats) -> Singles:
        """Regress each item on the others (EASE; Steck 2019). Times a history's vector, it is a chance."""
        return ease_outputs(self.vectors[:, :-1], self.values[:-1], self.values[-1], _scale(rows))

    def of_successors(self, rows: Floats, successors: Links) -> Singles:
        """Regress the counts of what follows an item on its place in the directions."""
        whitening = np.where(self.values > 0, self.values, np.inf)[:-1] ** -constants.WHITENING
        return np.asarray(successors.pairs().T @ self.inputs(rows) * whitening.astype(np.float32))


def _scale(rows: Floats) -> Singles:
    return np.asarray((rows[:, None] + constants.DIRECTION_DAMPING) ** -0.5, dtype=np.float32)
