"""The page of a ranker: each user's own favourites, beside their list and its reasons."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import recorded_warnings
from prefrank.evidence import Choices, Events
from prefrank.evidence.origin import origin_of
from prefrank.numerics.threads import computing, map_blocks
from prefrank.personal.lists.job import RankingJob
from prefrank.personal.lists.request import ListRequest, Top, ranking_job
from prefrank.personal.ranker import Ranker
from prefrank.personal.utilities import for_candidates
from prefrank.report.favourites import Favourites
from prefrank.report.render import Names, render

MAX_USERS = 30
MAX_LIST_LENGTH = 50


def recommendations_page(
    ranker: Ranker,
    users: Iterable[object] | None = None,
    top: Top = 10,
    *,
    title: str = "Recommendations",
    labels: Any = None,
    **options: Any,
) -> str:
    """Write a page on which a person can judge a model by eye.

    Args:
        ranker: The fitted model.
        users: Whom to show; everybody by default. Of more than 30, the page shows 30 whose histories range
            from the shortest to the longest, and says so.
        top: The length of each list, of which the page shows up to 50.
        title: The page's heading.
        labels: A mapping from items to the names to show for them.
        **options: The other options of ``Ranker.recommend``, such as ``candidates`` and ``goal``.

    Returns:
        One self-contained HTML page.
    """
    with computing():
        with recorded_warnings() as warnings:
            ranker, options["candidates"] = for_candidates(ranker, options.get("candidates"))
            job = ranking_job(ranker, users, ListRequest(top=top, **options))
        return page_of_job(ranker, job, title, labels, warnings)


def page_of_job(ranker: Ranker, job: RankingJob, title: str, labels: Any, warnings: Iterable[str]) -> str:
    """Do the same for a request that has been checked, and has given these warnings."""
    history, name = job.history, Names(labels)
    is_survey = isinstance(history.evidence, Choices)
    starts = history.met.indptr if is_survey else history.own.starts
    sizes = np.append(np.diff(starts), 0)[job.users.clip(max=len(history.users))]
    chosen = _spread(sizes)
    shown = replace(
        job, users=job.users[chosen], top=min(job.top, MAX_LIST_LENGTH), why=ranker.method.explains
    )
    rows = pl.concat(map_blocks(shown.table, shown.blocks(shown.users)))
    lists, favourites = rows.partition_by("user", as_dict=True), Favourites(history)

    people = []
    for code, user, size in zip(shown.users, job.user_ids.gather(shown.users), sizes[chosen], strict=True):
        listed = lists.get((user,), rows.clear())
        reasons = history.items.find(listed["because"].explode().drop_nulls() if shown.why else [])
        groups = [
            (heading, [(name(history.items.values[item]), words) for item, words in own])
            for heading, own in favourites.of(int(code), reasons[reasons >= 0].tolist())
        ]
        person = {"id": user, "is_known": code < len(history.users), "size": int(size), "groups": groups}
        people.append(person | {"list": [_entry(row, name) for row in listed.iter_rows(named=True)]})
    of_reading = origin_of(history.evidence).warnings
    return render(
        "recommendations.html",
        scripts=(),
        title=title,
        warnings=list(dict.fromkeys((*of_reading, *warnings))),
        method=ranker.method,
        goal="events" if isinstance(history.evidence, Events) else job.goal,
        people=people,
        asked=len(job.users),
        item_count=len(history.items),
        cut_at=MAX_LIST_LENGTH if job.top > MAX_LIST_LENGTH else None,
        include_rated=is_survey or not job.hides_own_items,
    )


def _entry(row: dict[str, Any], name: Names) -> tuple[str, bool, list[str]]:
    """Return an item's name, whether it is its own reason, and the names of its other reasons."""
    item, reasons = row["item"], row.get("because") or ()
    return name(item), item in reasons, [name(reason) for reason in reasons if reason != item]


def _spread(sizes: Codes) -> Codes:
    """Choose users at even steps of history length. The first few ids might all be of one kind."""
    if len(sizes) <= MAX_USERS:
        return np.arange(len(sizes), dtype=np.int32)
    steps = np.linspace(0, len(sizes) - 1, MAX_USERS).round().astype(np.int64)
    return np.argsort(sizes, kind="stable")[steps].astype(np.int32)
