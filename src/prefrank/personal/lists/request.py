"""From a request in ids to a job in codes, with what the user should know about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.core.methods import method_option
from prefrank.core.spelling import option, spelled
from prefrank.evidence import Events, Ids
from prefrank.evidence.ids import as_column
from prefrank.personal.contenders import Rules
from prefrank.personal.event_types import roles_of_rows
from prefrank.personal.history import Catalogue, History, ItemSets
from prefrank.personal.lists.job import RankingJob
from prefrank.personal.lists.rules import Filter, IdTable, MaxPer, caps_of, passing
from prefrank.personal.model import PersonalModel
from prefrank.personal.scorer import Goal

Top = int | Literal["all"] | None
Unknown = Literal["error", "popular"]

_USERS_CHECKED_FOR_REPEATS = 2_000


@dataclass(frozen=True, kw_only=True)
class ListRequest:
    """The options of ``Ranker.recommend``, apart from the users."""

    top: Top = 10
    candidates: Any = None
    exclude: Any = None
    filter: Filter = None
    max_per: MaxPer = None
    include_rated: bool = False
    goal: Goal = "like"
    why: bool = False
    unknown: Unknown = "error"

    def __post_init__(self) -> None:
        is_length = isinstance(self.top, Integral) and not isinstance(self.top, bool) and int(self.top) > 0
        if not (is_length or self.top in (None, "all")):
            raise PrefrankError(f'top must be a whole number from 1 up, or "all", not {quoted(self.top)}.')
        if self.unknown not in ("error", "popular"):
            raise PrefrankError(f'unknown must be "error" or "popular", not {quoted(self.unknown)}.')
        for name in ("candidates", "exclude"):
            object.__setattr__(self, name, IdTable.of(getattr(self, name), name))

    @property
    def has_rules(self) -> bool:
        """Whether it changes which items a list may hold."""
        rules = self.candidates, self.exclude, self.filter, self.max_per
        return self.include_rated or any(rule is not None for rule in rules)

    def length(self, width: int) -> int:
        """Return the length of a list from so many items."""
        return width if self.top is None or self.top == "all" else min(int(self.top), width)


class CodedRules(NamedTuple):
    """A request's rules, with the items that it names in vain and the filters that leave nothing out."""

    rules: Rules
    catalogue: Catalogue
    unknown_items: list[str]
    idle_filters: list[str]


def ranking_job(model: PersonalModel, users: Iterable[object] | None, request: ListRequest) -> RankingJob:
    """Check what ``recommend`` is asked for, and return it as work that can be streamed or sent away."""
    model.method.check_request(request.goal, request.why)
    owners = None if request.candidates is None else request.candidates.user
    named = None if users is None else as_ids(users)
    (chosen, owner), unknown_users = _coded_users(model.history, [named, owners], request.unknown)
    known_count = len(model.history.users)
    if chosen is None:
        chosen = np.arange(known_count + len(unknown_users), dtype=np.int32)
    chosen = chosen[np.sort(np.unique(chosen, return_index=True)[1])]
    coded = coded_rules(model, request, owner, unknown_users)
    job = coded_job(model, chosen if owner is None else chosen[np.isin(chosen, owner)], request, coded)
    job = job.with_unknown_users(unknown_users)
    if users is not None and len(job.users) < len(chosen):
        lacking = job.user_ids.gather(chosen[~np.isin(chosen, owner)])
        warn(f"The candidates have no list for {some_of(lacking, len(lacking))}.")
    if len(unseen := coded.catalogue.unseen):
        warn(
            f"The evidence does not mention {counted(len(unseen), 'candidate')}, ranked as items with no "
            f"evidence: {some_of(unseen.text, len(unseen))}."
        )
    _remark_on_users(model, job.users[job.users < known_count], request)
    if len(unknown_users):
        note(
            f"The popular list serves {counted(len(unknown_users), 'unknown user')}: "
            f"{some_of(unknown_users, len(unknown_users))}."
        )
    return job


def coded_job(model: PersonalModel, users: Codes, request: ListRequest, coded: CodedRules) -> RankingJob:
    """Return the job for users who are given as codes. A code past the model's own gets the popular list."""
    scorer, length = model.scorer.for_goal(request.goal), request.length(len(coded.catalogue))
    return RankingJob(scorer, model.history, users, *coded[:2], length, request.goal, request.why)


def coded_rules(
    model: PersonalModel,
    request: ListRequest,
    owner: Codes | None = None,
    unknown_users: pl.Series | None = None,
    *,
    pool: bool = True,
) -> CodedRules:
    """Code a request's rules. ``owner`` has the user of each candidate, where each has a list of their own.

    Without candidates, the lists are taken from the scorer's ``pool``, or else from all the items.
    """
    history, catalogue, candidates = model.history, model.history.crowd.catalogue, None
    history.require_items()
    if request.candidates is None:
        allowed = model.scorer.pool() | (not pool)
        if not allowed.all():
            warn(
                f"Only the {allowed.sum():,} most-rated of the {len(allowed):,} items are ranked. "
                "Raise the pool setting, or give candidates, to rank others."
            )
    else:
        item, catalogue = _coded_candidates(request.candidates.item, catalogue)
        allowed = np.zeros(len(catalogue), dtype=np.bool_)
        allowed[item] = True
        if owner is not None:
            candidates = ItemSets.of_pairs(owner, item, 0)
    passes, idle_filters = passing(request.filter, model.attributes, len(catalogue))
    allowed, unknown_items = allowed & passes, list[str]()
    if request.candidates is not None and len(catalogue.unseen):
        unknown_items += catalogue.unseen.text.to_list()
    banned = [] if request.include_rated else [history.hidden]
    if (exclude := request.exclude) is not None:
        item = _found(
            exclude.item, history.crowd.find(exclude.item), len(history.items), catalogue.unseen.values
        )
        unknown_items += _note_unknown(exclude.item, item, "item")
        if exclude.user is None:
            allowed[item[item >= 0]] = False
        else:
            user = _found(exclude.user, history.users.find(exclude.user), len(history.users), unknown_users)
            _note_unknown(exclude.user, user, "user")
            is_known = (user >= 0) & (item >= 0)
            banned.append(ItemSets.of_pairs(user[is_known], item[is_known], 0))
    caps = caps_of(request.max_per, model.attributes, len(catalogue))
    rules = Rules(allowed, catalogue.place, candidates, tuple(banned), caps)
    return CodedRules(rules, catalogue, unknown_items, idle_filters)


def as_ids(given: Iterable[object] | object) -> pl.Series:
    """Return one id, or a collection of them, as a column."""
    return as_column(given if isinstance(given, Iterable) and not isinstance(given, str | Real) else [given])


def find_users(history: History, users: pl.Series) -> Codes:
    """Return the codes of users who must be known."""
    codes = history.users.find(users)
    if (codes < 0).any():
        raise _no_such_users(users.filter(codes < 0).unique(maintain_order=True), "")
    return codes


def _coded_candidates(wanted: pl.Series, known: Catalogue) -> tuple[Codes, Catalogue]:
    code = known.crowd.find(wanted)
    is_unseen = code < 0
    if not is_unseen.any():
        return code, known
    unseen, (extra,) = Ids.encode(wanted.filter(is_unseen))
    code[is_unseen] = len(known) + extra
    return code, Catalogue(known.crowd, unseen)


def _found(wanted: pl.Series, code: Codes, known_count: int, others: pl.Series | None) -> Codes:
    """Return these codes, in which an id that is among the ``others`` gets one past the known ids."""
    if others is None or not len(others):
        return code
    extra = Ids(others).find(wanted)
    return np.where((code < 0) & (extra >= 0), known_count + extra, code)


def _note_unknown(ids: pl.Series, code: Codes, noun: str) -> list[str]:
    if (code >= 0).all():
        return []
    unknown = ids.filter(code < 0).unique(maintain_order=True).cast(pl.String).to_list()
    names = some_of(unknown, len(unknown))
    note(f"The model does not know {counted(len(unknown), noun)} of {option('exclude')}: {names}.")
    return unknown


def _coded_users(
    history: History, columns: list[pl.Series | None], unknown: Unknown
) -> tuple[list[Any], pl.Series]:
    """Return each column as codes, and the unknown users, whose codes follow those of the known ones."""
    codes: list[Any] = [None if ids is None else history.users.find(ids).copy() for ids in columns]
    lost = [
        (ids.filter(code < 0), code)
        for ids, code in zip(columns, codes, strict=True)
        if ids is not None and (code < 0).any()
    ]
    if not lost:
        return codes, history.users.values[:0]
    if unknown == "error" or any(ids.has_nulls() for ids, _ in lost):
        remedy = f" To give them the popular list, pass {option('unknown', 'popular')}."
        raise _no_such_users(lost[0][0].unique(maintain_order=True), remedy * (unknown == "error"))
    same_type = len({ids.dtype for ids, _ in lost}) == 1
    unknown_users, extra = Ids.encode(*(ids if same_type else ids.cast(pl.String) for ids, _ in lost))
    for (_, code), own in zip(lost, extra, strict=True):
        code[code < 0] = len(history.users) + own
    return codes, unknown_users.values


def _no_such_users(users: pl.Series, remedy: str) -> PrefrankError:
    return PrefrankError(
        f"The evidence has no user {some_of(users, len(users))}. Check the id, or give a new "
        f"user's evidence with {spelled('--new FILE', 'recommend_new')}.{remedy}"
    )


def _remark_on_users(model: PersonalModel, users: Codes, request: ListRequest) -> None:
    history, method, features = model.history, model.method, model.user_features
    if history.crowd.lacks_order and request.goal == "like" and method.needs_order:
        other = "" if "next" in method.goals else f" with {method_option('ordinal-factors')}"
        warn(
            "No user gave two different ratings, so there is no order to learn, and these lists say nothing "
            f"of what users like. To rank by what they pick up, use {option('goal', 'next')}{other}."
        )
    if model.option_attributes and getattr(history.evidence, "item", None) is not None:
        note(
            "The items are ranked as if their attributes were equal. To rank products, give "
            f"{option('candidates')}."
        )
    no_rows = ~history.has_rows[users]
    if features is not None:
        no_rows &= ~features.given[users]
    if (alone := users[model.scorer.unsupported(users) | no_rows]).size:
        warn(
            f"Too little links {counted(len(alone), 'user')} to the others, so their unrated items are in "
            f"the crowd's order: {history.users.name_some(alone)}."
        )
    if isinstance(history.evidence, Events) and not request.include_rated:
        share = _share_of_repeats(history.evidence)
        if share > 0.5:
            note(
                f"Of what users took last, {share:.0%} was a repeat, and these lists leave repeats out. To "
                f"rank them too, pass {option('include_rated', True)}."
            )


def _share_of_repeats(events: Events) -> float:
    """Return the share of the later fifth of each history that its user had taken before."""
    events = events.of_users(0, min(len(events.users), _USERS_CHECKED_FOR_REPEATS))
    events = events.subset(roles_of_rows(events).is_target)
    is_repeat = np.ones(len(events), dtype=np.bool_)
    is_repeat[np.unique(events.user.astype(np.int64) << 32 | events.item, return_index=True)[1]] = False
    rows_after = events.starts[events.user + 1] - 1 - np.arange(len(events))
    is_late = rows_after < np.diff(events.starts)[events.user] / 5
    # Without times, a user's rows are in order of item, so the last say no more than any others.
    return float(np.mean(is_repeat if events.time is None else is_repeat[is_late])) if len(events) else 0.0
