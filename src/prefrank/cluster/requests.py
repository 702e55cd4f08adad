"""A request for recommendations, dealt out to the parts that hold its users."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prefrank.cluster.connection import connected
from prefrank.cluster.ranking import TO_RESUME, fingerprint, part_spans, write_parts
from prefrank.cluster.splitting import Split
from prefrank.cluster.tasks import Future, Tasks
from prefrank.core.messages import counted, note, recorded_warnings, warn
from prefrank.core.spelling import option
from prefrank.numerics.groups import group_starts
from prefrank.numerics.threads import computing
from prefrank.personal.ranking.candidates import candidate_columns
from prefrank.personal.ranking.job import RankingJob
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.request import as_ids, ranking_job

_WARNINGS_SHOWN = 5

_Planned = tuple[RankingJob, list[str]]


def rank_parts(
    tasks: Tasks,
    rankers: list[Future],
    split: Split,
    model: str,
    folder: Path,
    users: Iterable[object] | None,
    candidates: Any,
    options: dict[str, Any],
    labels: pl.DataFrame | None,
) -> list[Path]:
    """Write the lists of the users of each ranker in turn. ``model`` is a fingerprint of them all."""
    chosen = None if users is None else as_ids(users).to_frame("user")
    owners, items = (None, None) if candidates is None else candidate_columns(candidates)
    table = None if items is None else items.to_frame("item")
    if table is not None and owners is not None:
        table = table.with_columns(user=owners)
    manifest = {"model": model, "options": fingerprint((chosen, table, *options.values(), labels))}
    with connected(tasks.client, TO_RESUME):
        planned = tasks.each(
            _planned, rankers, _dealt(chosen, split), _dealt(table, split), tasks.shared(options)
        )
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


def _dealt(table: pl.DataFrame | None, split: Split) -> list[pl.DataFrame | None]:
    """Give each part the rows of its own users. The last also gets those of unknown users."""
    count = len(split.edges) - 1
    if table is None or "user" not in table.columns:
        return [table] * count
    part = (np.searchsorted(split.edges, split.users.find(table["user"]), side="right") - 1) % count
    order, starts = np.argsort(part, kind="stable"), group_starts(part, count)
    return [table[order[first:end]] for first, end in pairwise(starts)]


def _planned(
    ranker: Ranker, users: pl.DataFrame | None, candidates: pl.DataFrame | None, options: dict[str, Any]
) -> _Planned:
    with computing(1), recorded_warnings() as warnings:
        job = ranking_job(ranker, None if users is None else users["user"], candidates=candidates, **options)
    return job, warnings


def _job(planned: _Planned) -> RankingJob:
    return planned[0]


def _outline(planned: _Planned) -> tuple[list[slice], list[str]]:
    return part_spans(planned[0], fewest=1), planned[1]
