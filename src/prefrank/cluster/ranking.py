"""Ranking on a Dask cluster: blocks of users become the Parquet parts of a folder.

Workers send their rows back and the client writes them, so the machines need no shared disk.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from hashlib import blake2b
from itertools import count, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prefrank.cluster.connection import connected
from prefrank.cluster.tasks import Future, Tasks
from prefrank.core.arrays import Codes
from prefrank.core.messages import PrefrankError, counted, note, progress
from prefrank.numerics.threads import computing, spans
from prefrank.personal.lists.job import RankingJob, labelled
from prefrank.personal.lists.request import ListRequest, Top, ranking_job
from prefrank.personal.ranker import Ranker
from prefrank.writing.files import whole_file

# Parquet readers pass over a name that starts with an underscore.
_MANIFEST = "_prefrank.json"
_BLOCKS_IN_A_PART = 16
_MIN_PARTS = 16
_PARTS_AHEAD = 64

TO_RESUME = "run this again to make the parts that are missing"
Work = tuple[Future, slice, float | None]
"""A job on the cluster, the span of its users that makes one file, and the place where the job is."""


def recommend_on_cluster(
    ranker: Ranker,
    client: Any,
    folder: str | PathLike[str],
    users: Iterable[object] | None = None,
    top: Top = 10,
    *,
    labels: pl.DataFrame | None = None,
    **options: Any,
) -> list[Path]:
    """Rank as ``Ranker.recommend`` does, on Dask, into a folder of Parquet parts.

    A part is written whole or not at all. Running again with the same model and options finishes the parts
    that are missing; a folder that was made from anything else is refused.

    Args:
        ranker: The fitted model.
        client: A ``distributed.Client``, or a scheduler's address.
        folder: Where the parts go.
        users: As for ``Ranker.recommend``.
        top: As for ``Ranker.recommend``.
        labels: A table of ``item, label``, which adds a column ``label``.
        **options: The other options of ``Ranker.recommend``, such as ``candidates`` and ``filter``.

    Returns:
        The parts, in order.
    """
    with computing():
        job = ranking_job(ranker, users, ListRequest(top=top, **options))
    own_spans = part_spans(job, _MIN_PARTS) or [slice(0, 0)]
    request = (
        job.users,
        job.rules,
        job.catalogue.unseen,
        job.top,
        job.goal,
        job.why,
        job.unknown_users,
        labels,
    )
    manifest = {"model": fingerprint(ranker), "options": fingerprint(request)}
    with connected(client, TO_RESUME) as dask_client:
        tasks = Tasks(dask_client)
        shared_job = tasks.shared(job)
        work = [(shared_job, span, None) for span in own_spans]
        parts, unserved = write_parts(tasks, work, Path(folder), manifest, labels)
    job.remark_on(np.sort(np.concatenate([job.users[:0], *unserved])))
    return parts


def part_spans(job: RankingJob, fewest: int) -> list[slice]:
    """Cut a job's users into those of each file: at least ``fewest`` files, if there are so many users."""
    block = job.block_size
    return spans(len(job.users), max(1, min(block * _BLOCKS_IN_A_PART, len(job.users) // fewest)))


def write_parts(
    tasks: Tasks, work: Sequence[Work], folder: Path, manifest: dict[str, str], labels: pl.DataFrame | None
) -> tuple[list[Path], list[Codes]]:
    """Write the files that the folder lacks. Return them all, and the users of those who got no list."""
    parts = {folder / f"part-{number:06}.parquet": each for number, each in enumerate(work)}
    cuts = fingerprint(tuple(span for _, span, _ in work))
    _claim(folder, {**manifest, "parts": len(parts), "cuts": cuts})
    missing = {path: each for path, each in parts.items() if not path.exists()}
    if len(missing) < len(parts):
        note(f"{folder} already has {len(parts) - len(missing):,} of {counted(len(parts), 'part')}.")
    unserved = []
    with progress("Ranking", len(missing)) as advance:
        for path, (rows, users) in _ranked_parts(tasks, missing):
            with whole_file(path) as temporary:
                labelled(rows, labels).write_parquet(temporary)
            unserved.append(users)
            advance(1)
    return list(parts), unserved


def _ranked_parts(tasks: Tasks, parts: dict[Path, Work]) -> Iterator[tuple[Path, tuple[pl.DataFrame, Codes]]]:
    from distributed import as_completed

    # Taking one file from each place in turn keeps every worker busy.
    turns: defaultdict[float | None, Iterator[int]] = defaultdict(count)
    waiting = iter(sorted(parts.items(), key=lambda part: next(turns[part[1][2]])))
    running, paths = as_completed(loop=tasks.client.loop), {}

    def submit(number: int) -> None:
        for path, (job, span, place) in islice(waiting, number):
            future = tasks.submit(_rank_part, job, span.start, span.stop, place=place)
            paths[future.key] = path
            running.add(future)

    submit(max(_PARTS_AHEAD, 4 * sum(tasks.client.nthreads().values())))
    for future in running:
        yield paths.pop(future.key), future.result()
        submit(1)


def _rank_part(job: RankingJob, first: int, end: int) -> tuple[pl.DataFrame, Codes]:
    users = job.users[first:end]
    with computing(1):
        rows = pl.concat(map(job.table, job.blocks(users)))
    return rows, job.unserved(users, rows)


def _claim(folder: Path, manifest: dict[str, object]) -> None:
    """Start a folder for this job, or make sure that it was started for the same one."""
    remedy = "Choose another folder, or delete this one to start again."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / _MANIFEST).exists():
            if any(not path.name.startswith(".") for path in folder.iterdir()):
                raise PrefrankError(f"{folder} already holds other files. Choose an empty or a new folder.")
            with whole_file(folder / _MANIFEST) as temporary:
                temporary.write_text(json.dumps(manifest))
        found = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise PrefrankError(f"{folder} cannot be used as a folder of parts: {error}. {remedy}") from error
    if found != manifest:
        same_model = isinstance(found, dict) and found.get("model") == manifest["model"]
        raise PrefrankError(
            f"{folder} was made {'with other options' if same_model else 'from another model'}. {remedy}"
        )


def fingerprint(value: object) -> str:
    """Hash a tree of dataclasses by its content, so that a saved model equals the one it was saved from."""
    if is_dataclass(value):
        value = (type(value).__name__, *(getattr(value, item.name) for item in fields(value)))
    if isinstance(value, np.ndarray):
        return f"{value.shape}{blake2b(np.ascontiguousarray(value).data).hexdigest()}"
    if isinstance(value, pl.Series):
        value = [str(value.dtype), *value.cast(pl.String)]
    elif isinstance(value, tuple | pl.DataFrame):
        value = [fingerprint(part) for part in value]
    return blake2b(repr(value).encode(), digest_size=16).hexdigest()
