"""The items' features in the model, and the place that they give to an item with no evidence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prefrank.core.arrays import Flags, Floats, Offsets
from prefrank.core.stored import Stored, seal
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel

# These were chosen on MovieLens films that were held out whole from a validation split.
_OWN_SCALE = 0.5
_RIDGE = 5.0


@dataclass(frozen=True, eq=False)
class Content(Stored, tag="ordinal-factors/content"):
    """``weights`` predict an item's row of the model from its features and a constant.

    The row ends with the features themselves, so that each user has weights of their own on them.
    """

    weights: Floats

    def __post_init__(self) -> None:
        seal(self.weights, "weights of the features", np.float64, (None, None))

    @classmethod
    def learnt(cls, model: ItemModel, features: Encoded, counts: Offsets) -> tuple[Self, ItemModel]:
        """Regress the fitted items on their features. Also return the model with the features in it."""
        size = features.dense.shape[1]
        design, weight = _with_constant(features.dense), np.sqrt(counts) * features.given
        weight /= weight[weight > 0].mean() if weight.any() else 1
        gram = design.T @ (weight[:, None] * design) + _RIDGE * np.eye(size + 1)
        weights = np.linalg.solve(gram, design.T @ (weight[:, None] * model.items[:-1]))
        content = cls(np.hstack((weights, _OWN_SCALE * np.eye(size + 1, size))))
        own = np.pad(_OWN_SCALE * features.dense, ((0, 1), (0, 0)))
        model = replace(model, items=np.hstack((model.items, own), dtype=np.float32))
        return content, content.placed(model, features, counts == 0)

    def placed(self, model: ItemModel, features: Encoded, unrated: Flags) -> ItemModel:
        """Return the model with the flagged items placed by their features, where they have some."""
        rows, items, variance = (
            np.flatnonzero(unrated & features.given),
            model.items.copy(),
            model.item_variance.copy(),
        )
        items[rows] = np.einsum("if,fk->ik", _with_constant(features.dense[rows]), self.weights)
        variance[rows] = variance[-1]
        return replace(model, items=items, item_variance=variance)


def _with_constant(features: Floats) -> Floats:
    return np.pad(features, ((0, 0), (0, 1)), constant_values=1)
