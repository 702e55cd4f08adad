"""The weights by which terms add up to a utility: the log-odds of choosing an item (Luce 1959)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prefrank.core.arrays import Floats, Offsets, Singles
from prefrank.core.stored import Stored, seal
from prefrank.personal.methods.sequence.constants import REPEAT_TERMS, SIGNALS
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.kernels import add_terms
from prefrank.personal.methods.sequence.signals import Signals


@dataclass(frozen=True, eq=False)
class Weights(Stored, tag="sequence/weights"):
    """``first`` weighs the terms of any item: its item terms, and then each available signal and its root.

    An item that the user has taken also gets those terms times ``again``, and its own times ``repeat``.
    """

    first: Floats
    again: Floats
    repeat: Floats

    def __post_init__(self) -> None:
        seal(self.first, "weights", np.float64, (None,))
        seal(self.again, "weights of a repeat", np.float64, self.first.shape)
        seal(self.repeat, "weights of a repeat's own terms", np.float64, (REPEAT_TERMS,))

    @classmethod
    def prior(cls, signals: Signals) -> Self:
        """Return the weights that a log too small to learn from gets."""
        constants, available = signals.constants, signals.available
        of_roots = np.array([constants.signal_prior[SIGNALS.index(name)] for name in available])
        of_roots *= sum(constants.signal_prior[: SIGNALS.index("features")]) / of_roots.sum()
        of_items = np.full(signals.tables.item_terms.shape[1], constants.popularity_prior)
        first = np.concatenate((of_items, np.column_stack((0 * of_roots, of_roots)).ravel()))
        return cls(first, 0 * first, np.array(constants.repeat_prior, dtype=np.float64))

    def of_signals(self, signals: Signals) -> Floats:
        """Return a row for each available signal: its weight, and that of its root."""
        return self.first[signals.tables.item_terms.shape[1] :].reshape(-1, 2)

    def utilities(self, signals: Signals, values: list[Singles]) -> Singles:
        """Return each user's utility of each item, as if they had never taken it."""
        item_terms = signals.tables.item_terms
        utility = np.empty_like(values[0])
        utility[:] = np.einsum("it,t->i", item_terms, self.first[: item_terms.shape[1]])
        for signal, (of_signal, of_root) in zip(values, self.of_signals(signals), strict=True):
            add_terms(signal, of_signal, of_root, utility)
        return utility

    def repeat_effects(self, signals: Signals, histories: Histories, values: list[Singles]) -> Floats:
        """Return what having taken an item adds to its utility, for each of ``histories.seen``."""
        shared = np.einsum("ct,t->c", terms(signals, values, *histories.seen[:2]), self.again)
        return np.asarray(shared + np.einsum("ct,t->c", signals.repeat_terms(histories), self.repeat))


def terms(signals: Signals, values: list[Singles], user: Offsets, item: Offsets) -> Floats:
    """Return the terms of some cells, in the order of ``Weights.first``."""
    cells = [signal[user, item] for signal in values]
    return np.column_stack((signals.tables.item_terms[item], *(t for s in cells for t in (s, np.sqrt(s)))))
