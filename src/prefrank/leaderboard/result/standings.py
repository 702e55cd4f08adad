"""One set of scores with its covariance: the overall board, or one category. It gives the table's rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Flags, Floats, Offsets
from prefrank.evidence import Ids
from prefrank.leaderboard.inference.connectivity import NOTES, Remark
from prefrank.leaderboard.inference.covariance import Covariance
from prefrank.leaderboard.result.scales import Scale, scaled_columns, whole_if_possible

_DRAWS = 4_000
_MOST_DRAWN_SCORES = 40_000_000
_HOPELESS = 4.5
"""Standard errors behind the last place in the top, past which an item's chance is taken as 0."""


@dataclass(frozen=True, eq=False)
class Standings:
    """``group`` is -1 for an item that is unranked."""

    items: Ids
    scores: Floats
    games: Floats
    group: Codes
    remarks: NDArray[np.int8]
    covariance: Covariance | None
    prior_is_learnt: bool

    @cached_property
    def ranked(self) -> Flags:
        """Flags the items that have a score."""
        return self.group >= 0

    @cached_property
    def order(self) -> Offsets:
        """The items from first to last. Scores that differ only by rounding go by id."""
        return np.argsort(np.where(self.ranked, -self.scores.round(9), np.inf), kind="stable")

    @cached_property
    def for_order(self) -> tuple[Covariance, float]:
        """The covariance by which an order is judged, and the scale's relative error, which it lacks."""
        assert self.covariance is not None
        return (
            self.covariance.apart_from_scale(self._centred)
            if self.prior_is_learnt
            else (self.covariance, 0.0)
        )

    @cached_property
    def _centred(self) -> Floats:
        group, scores = self.group[self.ranked], self.scores[self.ranked]
        centred = np.zeros(len(self.scores))
        centred[self.ranked] = (
            scores - (np.bincount(group, scores) / np.maximum(np.bincount(group), 1))[group]
        )
        return centred

    def table(
        self,
        shown: Flags,
        scale: Scale,
        anchor: tuple[int, float] | None,
        level: float,
        chance_of_top: int | None,
        seed: int,
    ) -> pl.DataFrame:
        """Return the rows of the shown items. Their ranks count only each other."""
        order = self.order[shown[self.order]]
        columns = scaled_columns(self.scores, self.ranked, self.covariance, scale, anchor, level)
        rivals = np.where(shown, self.group, -1).astype(np.int32)
        ranks = dict.fromkeys(
            ("best_rank", "worst_rank"), pl.repeat(None, len(order), dtype=pl.Int64, eager=True)
        )
        if self.covariance is not None:
            above, below = self.for_order[0].clearly_above_and_below(self.scores.round(9), level, rivals + 1)
            worst = np.bincount(rivals + 1)[rivals + 1] - below
            ranks = {"best_rank": pl.Series(1 + above[order]), "worst_rank": pl.Series(worst[order])}
        chances = (
            {}
            if chance_of_top is None
            else {"chance": self._chances_of_top(chance_of_top, rivals, seed)[order]}
        )
        table = pl.DataFrame(
            {
                "rank": np.arange(1, len(order) + 1),
                "item": self.items.take(order),
                **{name: pl.Series(column[order], nan_to_null=True) for name, column in columns.items()},
                **ranks,
                "games": whole_if_possible(self.games[order]),
                "group": self.group[order].astype(np.int64) + 1,
                "note": pl.Series([NOTES[remark] for remark in Remark]).gather(self.remarks[order]),
                **chances,
            }
        )
        scored = pl.col("rank", *columns, *ranks, "group", *chances)
        return table.with_columns(pl.when(pl.col("group") > 0).then(scored).name.keep())

    def reliability(self, prior: float | None) -> float | None:
        """Estimate the squared correlation between the scores and the truth, within groups."""
        if self.covariance is None:
            return None
        centred, count = self._centred, int(self.ranked.sum())
        spread = centred @ centred / count
        error = self.covariance.within_group[self.ranked].mean()
        if self.prior_is_learnt and count > 2 and spread > 1e-18:
            # Doubt about the scale stretches all the scores alike, which does no harm to a correlation.
            along = self.covariance.of_combination(centred) / (centred @ centred)
            error = min(error, max(error - along / count, 0) * (count - 1) / (count - 2))
        if self.prior_is_learnt:
            return float(spread / (spread + error))
        # A fixed prior shrinks the noise along with the scores.
        noise = error * (1 if prior is None else max(1 - error / prior**2, 0))
        return float(np.clip(1 - noise / spread, 0, 1 - error / (spread + error))) if spread > 1e-18 else 0.0

    def _chances_of_top(self, top: int, group: Codes, seed: int) -> Floats:
        """Draw all the scores together, and count how often each is among its group's best."""
        covariance = self.for_order[0]
        chances, random = (group >= 0).astype(np.float64), np.random.default_rng(seed)
        reach = _HOPELESS * np.sqrt(covariance.within_group)
        for number in np.flatnonzero(np.bincount(group + 1)[1:] > top):
            members = np.flatnonzero(group == number)
            floor = np.sort((self.scores - reach / 2)[members])[-top]
            contenders = members[(self.scores + reach)[members] >= floor]
            wins, draws = (
                np.zeros(len(contenders)),
                int(np.clip(_MOST_DRAWN_SCORES // len(contenders), 100, _DRAWS)),
            )
            for errors in covariance.draws(contenders, draws, random):
                best = np.argpartition(-(self.scores[contenders] + errors), top - 1, axis=1)[:, :top]
                wins += np.bincount(best.ravel(), minlength=len(contenders))
            chances[members], chances[contenders] = 0, wins / draws
        return chances
