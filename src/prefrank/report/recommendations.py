"""The page of a ranker: each user's own favourites, beside their list and its reasons."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.arrays import Codes
from prefrank.core.messages import recorded_warnings
from prefrank.evidence import Events
from prefrank.evidence.origin import origin_of
from prefrank.numerics.threads import computing, map_blocks
from prefrank.personal.ranking.job import RankingJob
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.request import Top, Unknown, ranking_job
from prefrank.personal.ranking.scorer import Goal
from prefrank.report.favourites import Favourites
from prefrank.report.names import Names
from prefrank.report.render import render

MOST_USERS = 30
LONGEST_LIST = 50


def recommendations_page(
    ranker: Ranker,
    users: Iterable[object] | None = None,
    top: Top = 10,
    *,
    title: str = "Recommendations",
    candidates: Any = None,
    include_rated: bool = False,
    goal: Goal = "like",
    unknown: Unknown = "error",
    labels: Any = None,
) -> str:
    """Write a page on which a person can judge a model by eye.

    Args:
        ranker: The fitted model.
        users: Whom to show; everybody by default. Of more than 30, the page shows 30 whose histories range
            from the shortest to the longest, and says so.
        top: The length of each list, of which the page shows up to 50.
        title: The page's heading.
        candidates: As for ``Ranker.recommend``.
        include_rated: Likewise.
        goal: Likewise.
        unknown: Likewise.
        labels: A mapping from items to the names to show for them.

    Returns:
        One self-contained HTML page.
    """
    with computing():
        with recorded_warnings() as warnings:
            job = ranking_job(
                ranker,
                users,
                top,
                candidates=candidates,
                include_rated=include_rated,
                goal=goal,
                unknown=unknown,
            )
        return page_of_job(ranker, job, title, labels, warnings)


def page_of_job(ranker: Ranker, job: RankingJob, title: str, labels: Any, warnings: Iterable[str]) -> str:
    """Do the same for a request that has been checked, and has given these warnings."""
    history, name = job.history, Names(labels)
    sizes = np.append(np.diff(history.starts), 0)[job.users.clip(max=len(history.users))]
    chosen = _spread(sizes)
    shown = replace(job, users=job.users[chosen], top=min(job.top, LONGEST_LIST), why=ranker.method.explains)
    rows = pl.concat(map_blocks(shown.rank, shown.blocks(shown.users) or [shown.users]))
    lists, favourites = rows.partition_by("user", as_dict=True), Favourites(ranker._evidence, history)
    people = [
        {
            "id": user,
            "is_known": code < len(history.users),
            "size": int(size),
            "groups": [
                (heading, [(name(history.items.values[item]), words) for item, words in own])
                for heading, own in favourites.of(int(code))
            ],
            "list": [_entry(row, name) for row in lists.get((user,), rows.clear()).iter_rows(named=True)],
        }
        for code, user, size in zip(shown.users, job.user_ids.gather(shown.users), sizes[chosen], strict=True)
    ]
    of_reading = () if ranker._evidence is None else origin_of(ranker._evidence).warnings
    return render(
        "recommendations.html",
        scripts=(),
        title=title,
        warnings=list(dict.fromkeys((*of_reading, *warnings))),
        method=ranker.method,
        goal="events" if isinstance(ranker._evidence, Events) else job.goal,
        people=people,
        asked=len(job.users),
        item_count=len(history.items),
        cut_at=LONGEST_LIST if job.top > LONGEST_LIST else None,
        include_rated=job.include_rated,
    )


def _entry(row: dict[str, Any], name: Names) -> tuple[str, bool, list[str]]:
    """Return an item's name, whether it is its own reason, and the names of its other reasons."""
    item, reasons = row["item"], row.get("because") or ()
    return name(item), item in reasons, [name(reason) for reason in reasons if reason != item]


def _spread(sizes: Codes) -> Codes:
    """Choose users at even steps of history length. The first few ids might all be of one kind."""
    if len(sizes) <= MOST_USERS:
        return np.arange(len(sizes), dtype=np.int32)
    steps = np.linspace(0, len(sizes) - 1, MOST_USERS).round().astype(np.int64)
    return np.argsort(sizes, kind="stable")[steps].astype(np.int32)
