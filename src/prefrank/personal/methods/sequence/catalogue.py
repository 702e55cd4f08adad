"""The items that are ranked: those of the log, and newer ones that are known only by their features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prefrank.core.arrays import Codes, Flags, Floats, Offsets, Singles
from prefrank.core.stored import Stored, require, seal
from prefrank.numerics.threads import spans
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.model import ChoiceModel

_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class Catalogue(Stored, tag="sequence/catalogue"):
    """The log's item i is the catalogue's ``position[i]``.

    An item with features and no events stands where its lookalikes do: the items most like it that have some.
    """

    model: ChoiceModel
    position: Codes
    features: Encoded | None

    def __post_init__(self) -> None:
        seal(self.position, "position", np.int32, (len(self.model.evidence.items),), below=len(self))
        require((np.diff(self.position) > 0).all(), "the items are out of order")

    def __len__(self) -> int:
        return len(self.position) if self.features is None else len(self.features)

    @cached_property
    def fitted(self) -> "Catalogue":
        """The same catalogue, with its model fitted."""
        return self if (model := self.model.fitted()) is self.model else replace(self, model=model)

    @cached_property
    def stand_in(self) -> Codes:
        """For each item, itself in the log, or else its nearest lookalike there, or else −1."""
        codes = np.full(len(self), -1, dtype=np.int32)
        codes[self.position] = np.arange(len(self.position))
        new, lookalikes, _ = self._lookalikes
        codes[new] = lookalikes[:, 0]
        return codes

    def in_log(self, histories: Histories) -> Histories:
        """Recode histories from the catalogue's items to the log's."""
        if self.features is None:
            return histories
        item = self.stand_in[histories.item]
        is_own = (item >= 0) & (self.position[item] == histories.item)
        return replace(
            histories, item=np.maximum(item, 0), is_own=is_own, interest=histories.interest * (item >= 0)
        )

    def spread(self, utility: Singles, width: int) -> Floats:
        """Lay utilities of the log's items out over the catalogue. Wholly unknown items come last."""
        scores = np.empty((len(utility), width))
        scores[:, self.position if len(self) > len(self.position) else slice(len(self))] = utility
        if width > len(self) or not self.has_events.all():
            scores[:, len(self) :] = scores[:, np.flatnonzero(~self.has_events)] = utility.min(
                axis=1, keepdims=True
            )
        new, lookalikes, shares = self._lookalikes
        if len(new):
            borrowed = sum(
                utility[:, items] * share for items, share in zip(lookalikes.T, shares.T, strict=True)
            )
            scores[:, new] = borrowed - self.model.constants.new_item_markdown
        return scores

    def spread_rows(self, rows: Singles) -> Singles:
        """Lay a row for each of the log's items out over the catalogue."""
        spread = np.zeros((len(self), rows.shape[1]), dtype=np.float32)
        spread[self.position] = rows
        new, lookalikes, shares = self._lookalikes
        spread[new] = np.einsum("nl,nlk->nk", shares, rows[lookalikes])
        return spread

    @cached_property
    def has_events(self) -> Flags:
        """Flag the items that the log has rows of."""
        flags = np.zeros(len(self), dtype=np.bool_)
        flags[self.position[self.model.evidence.item]] = True
        return flags

    @cached_property
    def _lookalikes(self) -> tuple[Offsets, Codes, Floats]:
        """The new items, their lookalikes with the most alike first, and the share that each of those has."""
        counts = np.bincount(self.model.evidence.item, minlength=len(self.position))
        # Among items that are equally alike, the better known say more.
        known = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].astype(np.int32)
        if self.features is None or not len(known):
            return np.empty(0, np.int64), np.empty((0, 1), np.int32), np.empty((0, 1))
        new, unit = np.flatnonzero(self.features.given & ~self.has_events), self.features.unit
        size, rows = min(self.model.constants.lookalikes, len(known)), unit[self.position[known]]
        lookalikes, cosines = np.empty((len(new), size), np.int32), np.empty((len(new), size))
        for block in spans(len(new), 1 + _CELLS_AT_ONCE // max(rows.shape)):
            every = (rows @ unit[new[block]].toarray().T).T.round(5).astype(np.float64, order="C")
            order = np.arange(len(known)) * (1e-6 / len(known)) - every
            nearest = np.argpartition(order, size - 1, axis=1)[:, :size]
            nearest = np.take_along_axis(nearest, np.argsort(np.take_along_axis(order, nearest, 1)), 1)
            lookalikes[block], cosines[block] = known[nearest], np.take_along_axis(every, nearest, 1)
        alike = cosines[:, 0] > 0
        squares = cosines[alike] ** 2
        return new[alike], lookalikes[alike], squares / squares.sum(axis=1, keepdims=True)
