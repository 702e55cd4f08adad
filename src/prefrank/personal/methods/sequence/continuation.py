"""The signal from whole passages: what other users took after a stretch of history like this user's last."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.numerics.groups import group_starts
from prefrank.personal.methods.sequence.constants import Constants, geometric, power_law
from prefrank.personal.methods.sequence.histories import Histories
from prefrank.personal.methods.sequence.kernels import add_continuations
from prefrank.personal.timeline import Timeline, mean_over_lags


@dataclass(frozen=True, eq=False)
class Continuation:
    """Nearest neighbours among passages. The user's last few items, the anchors, find those to match."""

    log: Timeline
    constants: Constants
    repeats: bool

    def of(self, histories: Histories) -> Singles:
        values = np.zeros((len(histories), self.log.item_count), np.float32)
        weight = histories.weights(self._anchor_curve)
        for user, own in enumerate(values):
            rows = slice(histories.starts[user], histories.starts[user + 1])
            self._add(histories, rows, rows.start + np.flatnonzero(weight[rows]), own)
        if not self.repeats:
            # The best match is the user's own history, which would crowd out all the others.
            values[histories.seen[:2]] = 0
        interest = np.bincount(histories.owner, weight, len(values))
        scale = values.shape[1] * interest / np.maximum(values.sum(axis=1), 1e-20)
        values *= scale.astype(np.float32)[:, None]
        return np.sqrt(values, out=values)

    def by_row(self, history: Histories, items: Codes) -> Floats:
        parts = np.zeros((len(history.item), len(items)))
        for row in np.flatnonzero(history.weights(self._anchor_curve)):
            values = np.zeros(self.log.item_count, np.float32)
            self._add(history, slice(0, len(parts)), np.array([row]), values)
            parts[row] = values[items]
        return parts

    def _add(self, histories: Histories, rows: slice, anchors: Offsets, values: Singles) -> None:
        nearest, farthest, (behind, ahead) = histories.nearest, histories.past_farthest, self._passage_curves
        share = (
            mean_over_lags(self._anchor_curve, nearest[anchors], farthest[anchors]) / self._anchor_curve[-1]
        )
        add_continuations(
            histories.item[rows],
            histories.interest[rows] * mean_over_lags(behind, nearest[rows], farthest[rows]),
            histories.item[anchors],
            share * histories.interest[anchors],
            np.ceil(self.constants.occurrences * share).astype(np.int64),
            *self._passages,
            behind,
            ahead,
            self.constants.match_power,
            values,
        )

    @cached_property
    def _anchor_curve(self) -> Floats:
        return geometric(self.constants.anchor_decay, self.constants.anchors)

    @cached_property
    def _passage_curves(self) -> tuple[Floats, Floats]:
        constants = self.constants
        return geometric(constants.context_decay, constants.context), power_law(1, constants.successor_reach)

    @cached_property
    def _passages(self) -> tuple[Offsets, Codes, Codes, Singles, Codes]:
        """The passages around each item's occurrences, and the columns of the log that they point into."""
        log, constants, rows = self.log, self.constants, self.log.rows_by_item[1]
        middle, user = log.closes[rows], log.user[rows]
        first = log.opens[np.maximum(middle - constants.context, log.starts[user])]
        end = log.closes[np.minimum(middle + constants.successor_reach, log.starts[user + 1]) - 1]
        size = (log.closes - log.opens).astype(np.int32)
        tied_before = np.concatenate(([0], np.cumsum(size > 1)))
        passages = np.column_stack((first, middle, end, tied_before[middle] == tied_before[first]))
        keep = (end > middle) & (end - first <= constants.largest_moment) & (log.interest[rows] > 0)
        item_starts = group_starts(log.item[rows[keep]], log.item_count)
        return item_starts, passages[keep].astype(np.int32), log.item, log.interest, size
