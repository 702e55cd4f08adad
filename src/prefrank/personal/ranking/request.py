"""From a request in ids to a job in codes, with what the user should know about it."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, counted, note, quoted, some_of, warn
from prefrank.core.methods import method_option
from prefrank.core.spelling import option, spelled
from prefrank.evidence import Ids
from prefrank.evidence.ids import as_column
from prefrank.personal.ranking.candidates import Candidates, candidate_columns
from prefrank.personal.ranking.history import History
from prefrank.personal.ranking.job import RankingJob, whole_catalogue
from prefrank.personal.ranking.merging import joined
from prefrank.personal.ranking.scorer import Goal

if TYPE_CHECKING:
    from prefrank.personal.methods.base import PersonalMethod
    from prefrank.personal.ranking.ranker import Ranker

Top = int | Literal["all"] | None
Unknown = Literal["error", "popular"]


def ranking_job(
    ranker: "Ranker",
    users: Iterable[object] | None = None,
    top: Top = 10,
    *,
    candidates: Any = None,
    include_rated: bool = False,
    goal: Goal = "like",
    why: bool = False,
    unknown: Unknown = "error",
) -> RankingJob:
    """Check what ``recommend`` is asked for, and return it as work that can be streamed or sent away."""
    history = ranker._history
    check_request(ranker.method, goal, why)
    if unknown not in ("error", "popular"):
        raise PrefrankError(f'unknown must be "error" or "popular", not {quoted(unknown)}.')
    length = list_length(top)
    owners, items = (None, None) if candidates is None else candidate_columns(candidates)
    (chosen, owner), strangers = _coded_users(
        history, [None if users is None else as_ids(users), owners], unknown
    )
    known_count = len(history.users)
    if chosen is None:
        chosen = np.arange(known_count + len(strangers), dtype=np.int32)
    chosen = chosen[np.sort(np.unique(chosen, return_index=True)[1])]

    if items is None:
        lists = whole_catalogue(ranker._scorer, history)
        if len(lists.item) < len(history.items):
            warn(
                f"Only the {len(lists.item):,} most-rated of the {len(history.items):,} items are ranked. "
                "Raise the pool setting, or give candidates, to rank others."
            )
    else:
        lists = Candidates.among(history.items, items)
    if owner is not None:
        lists, listed = lists.for_each(owner, known_count + len(strangers)), np.isin(chosen, owner)
        if users is not None and not listed.all():
            lacking = joined(history.users.values, strangers).gather(chosen[~listed])
            warn(f"The candidates have no list for {some_of(lacking, len(lacking))}.")
        chosen = chosen[listed]

    _remark_on_users(ranker, chosen[chosen < known_count], goal)
    if len(strangers):
        note(
            f"The popular list serves {counted(len(strangers), 'unknown user')}: "
            f"{some_of(strangers, len(strangers))}."
        )
    width = len(history.items) + len(lists.unseen)
    kept = width if length is None else min(length, width)
    scorer = ranker._scorer.for_goal(goal)
    return RankingJob(
        scorer, history, chosen, lists, kept, include_rated, goal, why, strangers if len(strangers) else None
    )


def check_request(method: "PersonalMethod", goal: Goal, why: bool = False) -> None:
    """Refuse a goal, or reasons, that the method does not have."""
    if goal not in method.goals:
        remedy = "Use ordinal-factors or sequence." if goal == "next" else 'Choose "like" or "next".'
        raise PrefrankError(f"{method.name} cannot rank for the goal {quoted(goal)}. {remedy}")
    if why and not method.explains:
        raise PrefrankError(
            f"{method.name} cannot say which of a user's items lead to a recommendation. Leave out "
            f"{option('why')}, or use {method_option('ordinal-factors')} or {method_option('sequence')}."
        )


def list_length(top: object) -> int | None:
    """Return the length of each list, or None for all the items."""
    if top is None or top == "all":
        return None
    if not isinstance(top, Integral) or isinstance(top, bool) or int(top) < 1:
        raise PrefrankError(f'top must be a whole number from 1 up, or "all", not {quoted(top)}.')
    return int(top)


def as_ids(given: Iterable[object] | object) -> pl.Series:
    """Return one id, or a collection of them, as a column."""
    return as_column(given if isinstance(given, Iterable) and not isinstance(given, str | Real) else [given])


def find_user(history: History, user: object) -> int:
    """Return the code of a user who must be known."""
    code = int(history.users.find([user])[0])
    if code < 0:
        raise _no_such_users(as_column([user]), "")
    return code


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
        remedy = f" To give them the popular list, pass {option('unknown', 'popular')}." * (
            unknown == "error"
        )
        raise _no_such_users(lost[0][0].unique(maintain_order=True), remedy)
    same_type = len({ids.dtype for ids, _ in lost}) == 1
    strangers, extra = Ids.encode(*(ids if same_type else ids.cast(pl.String) for ids, _ in lost))
    for (_, code), own in zip(lost, extra, strict=True):
        code[code < 0] = len(history.users) + own
    return codes, strangers.values


def _no_such_users(strangers: pl.Series, remedy: str) -> PrefrankError:
    return PrefrankError(
        f"The evidence has no user {some_of(strangers, len(strangers))}. Check the id, or give a new "
        f"user's evidence with {spelled('--new FILE', 'recommend_new')}.{remedy}"
    )


def _remark_on_users(ranker: "Ranker", users: Codes, goal: Goal) -> None:
    history, method, features = ranker._history, ranker.method, ranker._user_features
    if history.lacks_order and goal == "like" and method.needs_order:
        other = "" if "next" in method.goals else f" with {method_option('ordinal-factors')}"
        warn(
            "No user gave two different ratings, so there is no order to learn, and these lists say nothing "
            f"of what users like. To rank by what they pick up, use {option('goal', 'next')}{other}."
        )
    no_rows = np.diff(history.starts)[users] == 0
    if features is not None:
        no_rows &= ~features.given[users]
    if (alone := users[ranker._scorer.unsupported(users) | no_rows]).size:
        warn(
            f"Too little links {counted(len(alone), 'user')} to the others, so their unrated items are in "
            f"the crowd's order: {history.users.name_some(alone)}."
        )
