"""The fitted factors of AltSVM or retargeted completion."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Singles
from prefrank.core.stored import require, seal
from prefrank.evidence import Comparisons, Ratings
from prefrank.numerics.products_kernels import inner_products, item_columns
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.merging import ByUser, Update
from prefrank.personal.methods.margins.fit import fit_factors, fit_new_users, penalty_unit
from prefrank.personal.methods.margins.losses import hinge_loss, retargeting_loss
from prefrank.personal.scorer import Goal, Query, Scorer

_NEW_USER_STEPS = 60
_LOSSES = {"hinge": hinge_loss, "retargeting": retargeting_loss}


@dataclass(frozen=True, eq=False)
class MarginScorer(Scorer, tag="margins/scorer"):
    """A score is the inner product of a user's and an item's factors. ``ridge`` is λ."""

    loss: str
    ridge: float
    user_factors: Singles
    item_factors: Singles

    def __post_init__(self) -> None:
        require(self.loss in _LOSSES and 0 < self.ridge < np.inf, "the loss or its penalty is unknown")
        seal(self.user_factors, "user_factors", np.float32, (None, None))
        seal(self.item_factors, "item_factors", np.float32, (None, self.user_factors.shape[1]))

    @classmethod
    def fitted(
        cls,
        evidence: Ratings | Comparisons,
        loss: str,
        *,
        factors: int,
        penalty: float,
        steps: int,
        seed: int,
    ) -> Self:
        """Fit both factors, with λ at ``penalty`` times the level of the noise."""
        cells = _LOSSES[loss](evidence)
        ridge = penalty * penalty_unit(cells)
        users, items = fit_factors(cells, factors, ridge, steps, seed)
        return cls(loss, ridge, users.astype(np.float32), items.astype(np.float32))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.user_factors), len(self.item_factors)

    def scores(self, query: Query) -> Floats:
        return inner_products(self.user_factors[query.users], self._columns, query.wanted.shape[1])

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Self:
        assert isinstance(evidence, Ratings | Comparisons)
        items = self.item_factors.astype(np.float64)
        users = fit_new_users(_LOSSES[self.loss](evidence), items, self.ridge, _NEW_USER_STEPS)
        return replace(self, user_factors=users.astype(np.float32))

    def updated(self, update: Update) -> Scorer:
        changed = self.for_users(update.changed, None).user_factors
        return replace(self, user_factors=update.spliced(self.user_factors, changed))

    def vectors(self, goal: Goal) -> tuple[Singles, Singles]:
        return self.user_factors, self.item_factors

    def unsupported(self, users: Codes) -> Flags:
        return np.asarray(~self.user_factors[users].any(axis=1))

    @cached_property
    def _columns(self) -> Singles:
        return item_columns(self.item_factors)
