"""A request for recommendations, dealt out to the parts that hold its users."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from prefrank.cluster.connection import connected
from prefrank.cluster.ranking import TO_RESUME, fingerprint, part_spans, write_parts
from prefrank.cluster.splitting import Split
from prefrank.cluster.tasks import Future, Tasks
from prefrank.core.arrays import Offsets
from prefrank.core.messages import counted, note, recorded_warnings, warn
from prefrank.core.spelling import option
from prefrank.numerics.groups import group_starts
from prefrank.numerics.threads import computing
from prefrank.personal.lists.job import RankingJob
from prefrank.personal.lists.request import ListRequest, as_ids, ranking_job
from prefrank.personal.lists.rules import IdTable
from prefrank.personal.ranker import Ranker

_WARNINGS_SHOWN = 5

_Planned = tuple[RankingJob, list[str]]


def rank_parts(
    tasks: Tasks,
    rankers: list[Future],
    split: Split,
    model: str,
    folder: Path,
    users: Iterable[object] | None,
    request: ListRequest,
    labels: pl.DataFrame | None,
) -> list[Path]:
    """Write the lists of the users of each ranker in turn. ``model`` is a fingerprint of them all."""
    chosen = None if users is None else as_ids(users)
    manifest = {"model": model, "options": fingerprint((chosen, request, labels))}
    candidates, exclude = _dealt(request.candidates, split), _dealt(request.exclude, split)
    requests = [
        replace(request, candidates=own, exclude=out) for own, out in zip(candidates, exclude, strict=True)
    ]
    named = (
        [None] * len(requests) if chosen is None else [chosen[rows] for rows in _rows_of_parts(chosen, split)]
    )
    with connected(tasks.client, TO_RESUME):
        planned = tasks.each(_planned, rankers, named, [tasks.shared(own) for own in requests])
        work, warnings = [], []
        jobs, outlines = tasks.each(_job, planned), tasks.client.gather(tasks.each(_outline, planned))
        for number, (job, (spans, own_warnings)) in enumerate(zip(jobs, outlines, strict=True)):
            work += [(job, span, number / len(jobs)) for span in spans]
            warnings += own_warnings
        for text in list(dict.fromkeys(warnings))[:_WARNINGS_SHOWN]:
            warn(text)
        parts, unserved = write_parts(tasks, work or [(jobs[0], slice(0, 0), 0)], folder, manifest, labels)
    if count := sum(map(len, unserved)):
        note(
            f"Nothing is left for {counted(count, 'user')}, so they have no list. To rank what they have had "
            f"already, pass {option('include_rated', True)}."
        )
    return parts


def _rows_of_parts(users: pl.Series, split: Split) -> list[Offsets]:
    """Give each part the rows of its own users. The last also gets those of unknown users."""
    count = len(split.edges) - 1
    part = (np.searchsorted(split.edges, split.users.find(users), side="right") - 1) % count
    order, starts = np.argsort(part, kind="stable"), group_starts(part, count)
    return [order[first:end] for first, end in pairwise(starts)]


def _dealt(table: IdTable | None, split: Split) -> list[IdTable | None]:
    if table is None or table.user is None:
        return [table] * (len(split.edges) - 1)
    return [IdTable(table.user[rows], table.item[rows]) for rows in _rows_of_parts(table.user, split)]


def _planned(ranker: Ranker, users: pl.Series | None, request: ListRequest) -> _Planned:
    with computing(1), recorded_warnings() as warnings:
        job = ranking_job(ranker, users, request)
    return job, warnings


def _job(planned: _Planned) -> RankingJob:
    return planned[0]


def _outline(planned: _Planned) -> tuple[list[slice], list[str]]:
    return part_spans(planned[0], fewest=1), planned[1]
