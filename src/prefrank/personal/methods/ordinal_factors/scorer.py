"""A fitted ordinal-factors model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.special import ndtr

from prefrank.core.arrays import Codes, Floats, Offsets, Singles
from prefrank.core.messages import note
from prefrank.core.spelling import set_to
from prefrank.core.stored import require, seal, seal_starts
from prefrank.evidence import Choices, Comparisons, Events
from prefrank.numerics.groups import rows_of_groups
from prefrank.numerics.products_kernels import inner_products
from prefrank.personal.contenders import Scores
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import ByUser, Update, spliced_groups
from prefrank.personal.methods.ordinal_factors import constants
from prefrank.personal.methods.ordinal_factors.cells import Cells, cells_of, cells_of_views, pattern_matrix
from prefrank.personal.methods.ordinal_factors.content import Content
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel
from prefrank.personal.methods.ordinal_factors.pattern import Pattern
from prefrank.personal.methods.ordinal_factors.user_posterior import UserPosterior
from prefrank.personal.methods.sequence.scorer import ChoiceScorer
from prefrank.personal.preference import Answer
from prefrank.personal.questions import Uncertainty
from prefrank.personal.scorer import Goal, Query, Scorer

_REASONS = 10
_ROWS_OF_A_WAIT = 200_000
_TOP_OF_THE_LOWEST_THIRD = -0.43


@dataclass(frozen=True, eq=False)
class OrdinalFactorsScorer(Scorer, tag="ordinal-factors/scorer"):
    """``users`` has each user's (a, p, w), and ``histories`` the sum of the pattern's rows of their items.

    ``starts``, ``item``, ``value`` and ``information`` are the users' cells, which explain a score.
    ``choices`` say what a user will pick up. Without them, as for comparisons, the pattern does.
    """

    pattern: Pattern
    item_model: ItemModel
    users: Singles
    histories: Singles
    starts: Offsets
    item: Codes
    value: Singles
    information: Singles | None
    user_features: Encoded | None = None
    choices: ChoiceScorer | None = None
    content: Content | None = None

    def __post_init__(self) -> None:
        item_count, directions = self.pattern.inputs.shape
        require(len(self.item_model.items) == item_count + 1, "the pattern and the factors differ in items")
        own = self.user_features
        given = 0 if own is None else len(own.encoding.centre)
        require(
            len(self.item_model.prior_weights) == len(self.pattern.centre) + 1 + given,
            "the features do not fit",
        )
        require(own is None or len(own) == len(self.users), "the features do not fit the users")
        require(self.choices is None or self.choices.shape == self.shape, "the two goals differ in size")
        seal(self.users, "users", np.float32, (None, self.item_model.items.shape[1]))
        seal(self.histories, "histories", np.float32, (len(self.users), directions))
        seal(self.item, "item", np.int32, (None,), below=item_count)
        seal_starts(self.starts, "starts", len(self.users), len(self.item))
        seal(self.value, "value", np.float32, self.item.shape)
        if self.information is not None:
            seal(self.information, "information", np.float32, self.item.shape)

    @classmethod
    def for_cells(
        cls,
        pattern: Pattern,
        item_model: ItemModel,
        cells: Cells,
        features: Encoded | None,
        choices: ChoiceScorer | None,
        content: Content | None,
    ) -> Self:
        """Place the users of these cells against a fitted items' side."""
        described = pattern.user_features(cells.met, None if features is None else features.dense)
        users, histories = item_model.place_users(cells, described), cells.met @ pattern.inputs
        own = cells.starts, cells.item, cells.value, cells.information
        return cls(pattern, item_model, users, histories, *own, features, choices, content)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.pattern.inputs)

    @property
    def reads_equal_ratings(self) -> bool:
        return self.choices is not None

    def scores(self, query: Query) -> Floats:
        width = len(query.catalogue)
        values = self._values(query.users, width)
        if query.goal == "like":
            return values
        if self.choices is None:
            exposure = inner_products(self.histories[query.users], self.pattern.columns, width)
            scores = np.maximum(exposure, constants.MIN_EXPOSURE) * ndtr(values / constants.LIKING_SPREAD)
            scores[~self.histories[query.users].any(axis=1)] = query.catalogue.popularity
            return np.asarray(scores)
        choices = self.choices.fitted
        return choices.with_liking(Scores(choices.scores(query), query.wanted), query.users, values).value

    def contenders(self, query: Query) -> Scores:
        if query.goal == "like" or self.choices is None:
            return super().contenders(query)
        scores = self.choices.fitted.contenders(query)
        if scores.item is None:
            values = self._values(query.users, len(query.catalogue))
        else:
            items = self.item_model.vectors.take(scores.item, axis=0, mode="clip")
            values = np.einsum("uk,uik->ui", _vectors(self.users[query.users]), items).astype(np.float64)
        return self.choices.fitted.with_liking(scores, query.users, values)

    def for_goal(self, goal: Goal) -> Scorer:
        if goal == "like" or self.choices is None:
            return self
        pending = self.choices.model.pending
        if pending is not None and pending.inputs.rows_to_fit > _ROWS_OF_A_WAIT:
            note(
                "The goal next is fitted on first use. "
                f"To save it with a model, fit with {set_to('fit_next', True)}."
            )
        return self._ready

    def with_fitted_choices(self) -> Self:
        """Return the same scorer, with the model of what users pick up fitted."""
        return self if self.choices is None else replace(self, choices=self.choices.fitted)

    def for_users(self, evidence: ByUser, features: Encoded | None) -> Self:
        assert not isinstance(evidence, Choices)
        choices = None
        if self.choices is not None and not isinstance(evidence, Comparisons):
            choices = self.choices.for_users(evidence, features)
        if isinstance(evidence, Events):
            cells = cells_of_views(evidence)
        else:
            cells = cells_of(evidence, choices.normal_scores_of_equal_ratings() if choices else None)
        return self.for_cells(self.pattern, self.item_model, cells, features, choices, self.content)

    def updated(self, update: Update) -> Scorer:
        changed = self.for_users(update.changed, update.changed_features)
        names = ["item", "value"] + ["information"] * (self.information is not None)
        earlier, later = (
            (part.starts, {name: getattr(part, name) for name in names}) for part in (self, changed)
        )
        starts, cells = spliced_groups(earlier, later, update.source)
        return replace(
            self,
            users=update.spliced(self.users, changed.users),
            histories=update.spliced(self.histories, changed.histories),
            starts=starts,
            item=cells["item"],
            value=cells["value"],
            information=cells.get("information"),
            user_features=update.features,
            choices=self.choices and self.choices.updated(update),
        )

    def with_items(self, evidence: ByUser, position: Codes, features: Encoded | None) -> Scorer:
        count = len(evidence.items)
        model = self.item_model.with_items(position, count)
        if self.content is not None and features is not None:
            is_unplaced = (model.items[:-1] == model.items[-1]).all(axis=1)
            model = self.content.placed(model, features, is_unplaced)
        return replace(
            self,
            pattern=self.pattern.with_items(position, count),
            item_model=model,
            item=position[self.item],
            choices=self.choices and self.choices.with_items(evidence, position, features),
        )

    def contributions(self, user: int, items: Codes, goal: Goal, history: History) -> tuple[Codes, Floats]:
        """Name only what the user liked: "because you hated X" would be true at times, but misleads."""
        if goal == "next" and self.choices is not None:
            own, added = self.choices.fitted.contributions(user, items, goal, history)
            cells = slice(self.starts[user], self.starts[user + 1])
            disliked = self.item[cells][self.value[cells] < _TOP_OF_THE_LOWEST_THIRD]
            return own, added * ~np.isin(own, disliked)[:, None]
        posterior = self.user_posterior(user, history)
        added = posterior.contributions_to(items)
        if goal == "next":
            pull = self.pattern.inputs[posterior.item] @ self.pattern.outputs[items].T
            added += pull / np.maximum(pull.sum(axis=0), constants.MIN_EXPOSURE)
        return posterior.item, added * (posterior.value > 0)[:, None]

    def likeness(self, item: int, history: History) -> Floats:
        return np.asarray(self.item_model.directions @ self.item_model.directions[item], dtype=np.float64)

    def vectors(self, goal: Goal) -> tuple[Singles, Singles] | None:
        return (_vectors(self.users), self.item_model.vectors[:-1].copy()) if goal == "like" else None

    def item_basis(self, goal: Goal) -> Singles:
        chosen = self.pattern.outputs if self.choices is None else self.choices.fitted.item_basis(goal)
        return np.hstack((chosen, self.item_model.items[:-1, : len(self.item_model.prior_precision)]))

    def uncertainty(self, user: int, history: History) -> Uncertainty:
        values = self._values(np.array([user], dtype=np.int32), self.shape[1])[0]
        return self.user_posterior(user, history).uncertainty(values)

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
        items = history.items_of(user)
        given = None if self.user_features is None else self.user_features.dense[user : user + 1]
        met = pattern_matrix(np.array([0, len(items)]), items, self.shape[1])
        return UserPosterior(
            self.item_model,
            self.item_model.prior_means(self.pattern.user_features(met, given))[0],
            self.item[cells],
            self.value[cells].astype(np.float64),
            None if self.information is None else self.information[cells].astype(np.float64),
        )

    def _values(self, users: Codes, width: int) -> Floats:
        known = self.shape[1]
        values = inner_products(_vectors(self.users[users]), self.item_model.columns, width)
        values[:, known + 1 :] = values[:, known : known + 1]
        if self.information is not None:
            # A user's own games say more about the items in them than the factors alone do.
            position, cells = rows_of_groups(self.starts, users)
            values[position, self.item[cells]] = self.value[cells]
        return values

    @cached_property
    def _ready(self) -> Self:
        return self.with_fitted_choices()


def _vectors(users: Singles) -> Singles:
    return np.concatenate((np.ones((len(users), 1), dtype=np.float32), users[:, 1:], users[:, :1]), axis=1)
