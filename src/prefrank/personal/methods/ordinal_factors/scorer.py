"""A fitted ordinal-factors model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.special import ndtr

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.stored import require, seal, seal_starts
from prefrank.evidence import Comparisons, Ratings
from prefrank.numerics.groups import rows_of_groups
from prefrank.numerics.products_kernels import inner_products, item_columns
from prefrank.personal.methods.ordinal_factors.cells import Cells, cells_of, pattern_matrix
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel
from prefrank.personal.methods.ordinal_factors.pattern import Pattern
from prefrank.personal.methods.ordinal_factors.user_posterior import UserPosterior
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.preference import Answer
from prefrank.personal.ranking.scorer import Query, Scorer

_REASONS = 10


@dataclass(frozen=True, eq=False)
class OrdinalFactorsScorer(Scorer, tag="ordinal-factors/scorer"):
    """``users`` has each user's (a, p, w), and ``histories`` the sum of the pattern's rows of their items.

    ``starts``, ``item``, ``value`` and ``information`` are the users' cells, which explain a score.
    """

    pattern: Pattern
    item_model: ItemModel
    users: Singles
    histories: Singles
    starts: Offsets
    item: Codes
    value: Singles
    information: Singles | None

    def __post_init__(self) -> None:
        item_count, directions = self.pattern.given.shape
        require(len(self.item_model.items) == item_count + 1, "the pattern and the factors differ in items")
        require(len(self.item_model.prior_weights) == len(self.pattern.centre) + 1, "the features do not fit")
        seal(self.users, "users", np.float32, (None, self.item_model.items.shape[1]))
        seal(self.histories, "histories", np.float32, (len(self.users), directions))
        seal(self.item, "item", np.int32, (None,), below=item_count)
        seal_starts(self.starts, "starts", len(self.users), len(self.item))
        seal(self.value, "value", np.float32, self.item.shape)
        if self.information is not None:
            seal(self.information, "information", np.float32, self.item.shape)

    @classmethod
    def for_cells(cls, pattern: Pattern, item_model: ItemModel, cells: Cells) -> Self:
        """Place the users of these cells against a fitted items' side."""
        users = item_model.place_users(cells, pattern.user_features(cells.met))
        histories = cells.met @ pattern.given
        return cls(
            pattern, item_model, users, histories, cells.starts, cells.item, cells.value, cells.information
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.pattern.given)

    def scores(self, query: Query) -> Floats:
        known, width = self.shape[1], query.wanted.shape[1]
        own = self.users[query.users]
        factors = np.hstack((np.ones((len(own), 1), dtype=np.float32), own[:, 1:], own[:, :1]))
        scores = inner_products(factors, self._item_columns, width)
        scores[:, known + 1 :] = scores[:, known : known + 1]
        if self.information is not None:
            # A user's own games say more about the items in them than the factors alone do.
            position, cells = rows_of_groups(self.starts, query.users)
            scores[position, self.item[cells]] = self.value[cells]
        if query.goal == "next":
            exposure = inner_products(self.histories[query.users], self._pattern_columns, width)
            constants = self.item_model.constants
            return np.maximum(exposure, constants.least_exposure) * ndtr(scores / constants.liking_spread)
        return scores

    def for_new_users(self, evidence: Ratings | Comparisons) -> Scorer:
        scorer = self.for_cells(self.pattern, self.item_model, cells_of(evidence))
        vars(scorer)["_item_columns"] = self._item_columns
        return scorer

    def compare(self, query: Query, a: int, b: int, history: History) -> Answer:
        user_posterior = self.user_posterior(int(query.users[0]), history)
        if (settled := user_posterior.own_answer(a, b)) is not None:
            return Answer(
                probability=settled, calibrated=True, explanation="The user's own ratings settle it."
            )
        scores = self.scores(query)[0]
        first, second = np.array([a]), np.array([b])
        contributions = user_posterior.contributions(a, b)
        heaviest = np.argsort(-np.abs(contributions), kind="stable")[:_REASONS]
        return Answer(
            probability=float(user_posterior.chances(first, second, scores[first] - scores[second])[0]),
            calibrated=True,
            explanation=f"They score {scores[a]:.2f} and {scores[b]:.2f}. The user's own items add "
            f"{contributions.sum():+.2f} to that gap, and the rest is what users like them think. The chance "
            "assumes that the user tells the two apart.",
            reasons=pl.DataFrame(
                {
                    "item": history.items.take(user_posterior.item[heaviest]),
                    "standing": user_posterior.value[heaviest],
                    "pull": contributions[heaviest],
                    "favors": history.items.take(np.where(contributions[heaviest] >= 0, a, b)),
                }
            ),
        )

    def user_posterior(self, user: int, history: History) -> UserPosterior:
        """Return one user's posterior."""
        cells = slice(self.starts[user], self.starts[user + 1])
        items = history.item[history.starts[user] : history.starts[user + 1]]
        met = pattern_matrix(np.array([0, len(items)]), items, self.shape[1])
        return UserPosterior(
            self.item_model,
            self.item_model.prior_means(self.pattern.user_features(met))[0],
            self.item[cells],
            self.value[cells].astype(np.float64),
            None if self.information is None else self.information[cells].astype(np.float64),
        )

    @cached_property
    def _item_columns(self) -> Singles:
        items = np.pad(self.item_model.items, ((0, 0), (0, 1)), constant_values=1)
        items[:, 0] -= self.item_model.markdown
        return item_columns(items)

    @cached_property
    def _pattern_columns(self) -> Singles:
        return item_columns(self.pattern.taken)
