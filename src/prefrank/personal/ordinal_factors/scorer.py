"""A fitted ordinal-factors model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.special import ndtr

from prefrank.arrays import Codes, Floats, Offsets, Singles
from prefrank.evidence import Comparisons, Ratings
from prefrank.numerics.groups import rows_of_groups
from prefrank.personal.history import History
from prefrank.personal.ordinal_factors.cells import Cells, cells_of, pattern_matrix
from prefrank.personal.ordinal_factors.pattern import Pattern
from prefrank.personal.ordinal_factors.portrait import Portrait
from prefrank.personal.ordinal_factors.taste import Taste
from prefrank.personal.preference import Verdict
from prefrank.personal.products_kernels import inner_products, item_columns
from prefrank.personal.scorer import Query, Scorer
from prefrank.stored import require, seal, seal_starts

_SPREAD_OF_LIKING = 0.7
_LEAST_EXPOSURE = 1e-3
_REASONS = 10


@dataclass(frozen=True, eq=False)
class OrdinalFactorsScorer(Scorer):
    """``users`` has each user's (a, p, w), and ``pasts`` the sum of the pattern's rows of their items.

    ``starts``, ``item``, ``value`` and ``information`` are the users' cells, which explain a score.
    """

    pattern: Pattern
    taste: Taste
    users: Singles
    pasts: Singles
    starts: Offsets
    item: Codes
    value: Singles
    information: Singles | None

    def __post_init__(self) -> None:
        item_count, directions = self.pattern.given.shape
        require(len(self.taste.items) == item_count + 1, "the pattern and the factors differ in items")
        require(len(self.taste.prior_weights) == len(self.pattern.centre) + 1, "the features do not fit")
        seal(self.users, "users", np.float32, (None, self.taste.items.shape[1]))
        seal(self.pasts, "pasts", np.float32, (len(self.users), directions))
        seal(self.item, "item", np.int32, (None,), below=item_count)
        seal_starts(self.starts, "starts", len(self.users), len(self.item))
        seal(self.value, "value", np.float32, self.item.shape)
        if self.information is not None:
            seal(self.information, "information", np.float32, self.item.shape)

    @classmethod
    def for_cells(cls, pattern: Pattern, taste: Taste, cells: Cells) -> Self:
        """Place the users of these cells against a fitted items' side."""
        users = taste.place_users(cells, pattern.user_features(cells.met))
        pasts = cells.met @ pattern.given
        return cls(pattern, taste, users, pasts, cells.starts, cells.item, cells.value, cells.information)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.pattern.given)

    def scores(self, query: Query) -> Floats:
        known, width = self.shape[1], query.wanted.shape[1]
        own = self.users[query.users]
        factors = np.hstack((np.ones((len(own), 1), dtype=np.float32), own[:, 1:], own[:, :1]))
        scores = inner_products(factors, self._taste_columns, width)
        scores[:, known + 1 :] = scores[:, known : known + 1]
        if self.information is not None:
            # A user's own games say more about the items in them than the factors alone do.
            position, cells = rows_of_groups(self.starts, query.users)
            scores[position, self.item[cells]] = self.value[cells]
        if query.goal == "next":
            exposure = inner_products(self.pasts[query.users], self._pattern_columns, width)
            return np.maximum(exposure, _LEAST_EXPOSURE) * ndtr(scores / _SPREAD_OF_LIKING)
        return scores

    def for_new_users(self, evidence: Ratings | Comparisons) -> Scorer:
        scorer = self.for_cells(self.pattern, self.taste, cells_of(evidence))
        vars(scorer)["_taste_columns"] = self._taste_columns
        return scorer

    def compare(self, query: Query, a: int, b: int, history: History) -> Verdict:
        portrait = self.portrait(int(query.users[0]), history)
        if (settled := portrait.own_verdict(a, b)) is not None:
            return Verdict(
                probability=settled, calibrated=True, explanation="The user's own ratings settle it."
            )
        scores = self.scores(query)[0]
        first, second = np.array([a]), np.array([b])
        pulls = portrait.pulls(a, b)
        heaviest = np.argsort(-np.abs(pulls), kind="stable")[:_REASONS]
        return Verdict(
            probability=float(portrait.chances(first, second, scores[first] - scores[second])[0]),
            calibrated=True,
            explanation=f"They score {scores[a]:.2f} and {scores[b]:.2f}. The user's own items add "
            f"{pulls.sum():+.2f} to that gap, and the rest is what users like them think. The chance assumes "
            "that the user tells the two apart.",
            reasons=pl.DataFrame(
                {
                    "item": history.items.take(portrait.item[heaviest]),
                    "standing": portrait.value[heaviest],
                    "pull": pulls[heaviest],
                    "favors": history.items.take(np.where(pulls[heaviest] >= 0, a, b)),
                }
            ),
        )

    def portrait(self, user: int, history: History) -> Portrait:
        """Return one user's posterior."""
        cells = slice(self.starts[user], self.starts[user + 1])
        items = history.item[history.starts[user] : history.starts[user + 1]]
        met = pattern_matrix(np.array([0, len(items)]), items, self.shape[1])
        return Portrait(
            self.taste,
            self.taste.prior_means(self.pattern.user_features(met))[0],
            self.item[cells],
            self.value[cells].astype(np.float64),
            None if self.information is None else self.information[cells].astype(np.float64),
        )

    @cached_property
    def _taste_columns(self) -> Singles:
        items = np.pad(self.taste.items, ((0, 0), (0, 1)), constant_values=1)
        items[:, 0] -= self.taste.caution
        return item_columns(items)

    @cached_property
    def _pattern_columns(self) -> Singles:
        return item_columns(self.pattern.taken)
