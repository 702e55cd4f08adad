"""A fitted personal model as its parts, and what the rest of the package needs to know of its method."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, TypeVar

import numpy as np

from prefrank.core.aspects import Aspect
from prefrank.core.messages import PrefrankError, note, quoted, warn
from prefrank.core.methods import method_option
from prefrank.core.settings import Method
from prefrank.core.spelling import columns, option
from prefrank.core.stored import Stored, require
from prefrank.evidence import Choices, Comparisons, Events, Evidence, Rankings
from prefrank.evidence.accounting import account_for
from prefrank.evidence.choices import Attribute
from prefrank.personal.features.attributes import Attributes
from prefrank.personal.features.encoding import Encoded
from prefrank.personal.history import History
from prefrank.personal.merging import ByUser
from prefrank.personal.scorer import Goal, Scorer
from prefrank.reading import Reader


@dataclass(frozen=True, kw_only=True)
class MethodTraits(Method):
    """What a personal method can do, and how it takes its evidence. ``PersonalMethod`` adds the fit."""

    family = "personal"
    goals: ClassVar[tuple[Goal, ...]] = ("like",)
    explains: ClassVar[bool] = False
    """Whether its scorer can say which of a user's items lead to a recommendation."""
    needs_order: ClassVar[bool] = True
    """Whether it learns nothing, for the goal "like", from users whose ratings are all equal."""
    uses_scale: ClassVar[bool] = False
    admits_items: ClassVar[bool] = False
    """Whether its scorer can take in new items without a refit."""
    takes_views: ClassVar[bool] = False
    """Whether it can rank a visitor from events, although it cannot be fitted to them."""

    def by_user(self, evidence: Evidence, also: tuple[Aspect, ...] = ()) -> ByUser:
        """Refuse or name what the method will not use, and return the rest as each user's own rows."""
        account_for(self, evidence, also)
        if isinstance(evidence, Rankings):
            evidence = self._lists_by_user(evidence)
        if not isinstance(evidence, Comparisons):
            return evidence
        if evidence.users is None:
            raise PrefrankError(
                "These comparisons do not say who made them, so there is no user to rank for. "
                f"Name the column with {columns(user='NAME')}, or ask for a leaderboard."
            )
        if evidence.time is not None and "time" in self.honours:
            note(f"{self.name} does not use the times of comparisons.")
        games = evidence.items, evidence.a, evidence.b, evidence.outcome, evidence.weight
        return Comparisons(*games, np.empty((len(evidence), 0)), users=evidence.users, user=evidence.user)

    def by_new_user(self, evidence: Evidence) -> ByUser:
        """Do the same for rows that come after the fit."""
        if not isinstance(evidence, Events) or isinstance(evidence, self.takes):
            return self.by_user(evidence)
        if not self.takes_views:
            raise PrefrankError(f'{self.name} cannot use events. Give each row a "rating".')
        if evidence.basket is not None:
            note(f"{self.name} does not use the baskets.")
        return replace(evidence, basket=None)

    def check_request(self, goal: Goal, why: bool = False) -> None:
        """Refuse a goal, or reasons, that the method does not have."""
        if goal not in self.goals:
            remedy = "Use ordinal-factors or sequence." if goal == "next" else 'Choose "like" or "next".'
            raise PrefrankError(f"{self.name} cannot rank for the goal {quoted(goal)}. {remedy}")
        if why and not self.explains:
            raise PrefrankError(
                f"{self.name} cannot say which of a user's items lead to a recommendation. Leave out "
                f"{option('why')}, or use {method_option('ordinal-factors')} or {method_option('sequence')}."
            )

    def _lists_by_user(self, lists: Rankings) -> ByUser:
        rows = lists.by_user()
        if not isinstance(rows, self.takes):
            raise PrefrankError(
                f"{self.name} takes one list for each user, and some users made several. Use "
                "ordinal-factors or altsvm, or leave out the user column to treat each list as a user."
            )
        has_counts = lists.counts is not None and (lists.counts != 1).any()
        if has_counts and "weights" in self.honours and not isinstance(rows, Comparisons):
            warn(f"{self.name} does not use the weights of rankings: each list is one user.")
        return rows


@dataclass(frozen=True, eq=False, repr=False)
class PersonalModel(Stored):
    """The parts of a ``Ranker``, on which its answers are worked out."""

    method: MethodTraits
    scorer: Scorer
    history: History
    item_features: Encoded | None = None
    user_features: Encoded | None = None
    attributes: Attributes = field(default_factory=Attributes)

    def __post_init__(self) -> None:
        users, items = len(self.history.users), len(self.history.items)
        require(self.scorer.shape == (users, items), "the model and its ids differ in size")
        for features, count in ((self.item_features, items), (self.user_features, users)):
            require(features is None or len(features) == count, "the features differ in size")
        require(all(len(cells) == items for cells in self.attributes.columns), "the features differ in size")

    @property
    def option_attributes(self) -> tuple[Attribute, ...]:
        """What describes an option of a choice, beside its item."""
        evidence = self.history.evidence
        return evidence.attributes if isinstance(evidence, Choices) else ()


Model = TypeVar("Model", bound=PersonalModel)


def reader_like(model: PersonalModel, reader: Reader) -> Reader:
    """Return a reader of newer rows, which need not be told a model's attributes again."""
    names = [each.name for each in model.option_attributes if each.is_column]
    return replace(reader, covariates=reader.covariates or names)
