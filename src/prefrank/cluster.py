"""Ranking on a Dask cluster: blocks of users become the Parquet parts of a folder.

Workers send their rows back and the client writes them, so the machines need no shared disk.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from hashlib import blake2b
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, counted, import_extra, note, progress, quoted
from prefrank.numerics.threads import computing, spans
from prefrank.personal.ranking.job import RankingJob, labelled
from prefrank.personal.ranking.ranker import Ranker, ranking_job
from prefrank.personal.ranking.scorer import Goal
from prefrank.writing.files import whole_file

# Parquet readers pass over a name that starts with an underscore.
_MANIFEST = "_prefrank.json"
_BLOCKS_IN_A_PART = 16
_FEWEST_PARTS = 16
_PARTS_AHEAD = 64
_SECONDS_TO_CONNECT = 10


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """Yield a Dask client: the one given, or one that is connected to this address meanwhile."""
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    if not isinstance(client, str):
        yield client
        return
    try:
        own = distributed.Client(client, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except TypeError as error:
        raise PrefrankError(
            f"{quoted(client)} needs certificates. Name them in Dask's settings, under distributed.comm.tls, "
            "or give a tcp:// address."
        ) from error
    except (OSError, ValueError) as error:
        raise PrefrankError(
            f"No Dask scheduler answers at {quoted(client)}. Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from error
    with own:
        yield own


def recommend_on_cluster(
    ranker: Ranker,
    client: Any,
    folder: str | PathLike[str],
    users: Iterable[object] | None = None,
    top: int | Literal["all"] | None = 10,
    *,
    candidates: Any = None,
    include_rated: bool = False,
    goal: Goal = "like",
    labels: pl.DataFrame | None = None,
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
        candidates: As for ``Ranker.recommend``.
        include_rated: As for ``Ranker.recommend``.
        goal: As for ``Ranker.recommend``.
        labels: A table of ``item, label``, which adds a column ``label``.

    Returns:
        The parts, in order.
    """
    job = ranking_job(ranker, users, top, candidates=candidates, include_rated=include_rated, goal=goal)
    block = job.scorer.block_size(len(ranker.items))
    part_size = max(1, min(block * _BLOCKS_IN_A_PART, len(job.users) // _FEWEST_PARTS))
    part_users = spans(len(job.users), part_size) or [slice(0, 0)]
    parts = {Path(folder, f"part-{number:06}.parquet"): span for number, span in enumerate(part_users)}
    request = job.users, job.candidates, job.top, job.include_rated, job.goal, labels, part_size
    manifest = {"model": _fingerprint(ranker), "options": _fingerprint(request), "parts": len(parts)}
    with connected(client) as dask_client:
        _claim(Path(folder), manifest)
        missing = {path: span for path, span in parts.items() if not path.exists()}
        if len(missing) < len(parts):
            note(f"{folder} already has {len(parts) - len(missing):,} of {counted(len(parts), 'part')}.")
        with progress("Ranking", len(missing)) as advance:
            for path, rows in _ranked_parts(dask_client, job, missing):
                with whole_file(path) as temporary:
                    labelled(rows, labels).write_parquet(temporary)
                advance(1)
    return list(parts)


def _ranked_parts(
    client: Any, job: RankingJob, parts: dict[Path, slice]
) -> Iterator[tuple[Path, pl.DataFrame]]:
    from dask.delayed import delayed
    from distributed import as_completed

    if not parts:
        return
    if not (threads := sum(client.nthreads().values())):
        note("The scheduler has no workers yet. Start some with `dask worker ADDRESS`.")
    # The scheduler keeps a delayed value, and can send it again. A scattered one dies with its worker.
    shared_job = client.compute(delayed(_same)(delayed(job, traverse=False)))
    waiting, running, paths = iter(parts.items()), as_completed(loop=client.loop), {}

    def submit(count: int) -> None:
        for path, span in islice(waiting, count):
            future = client.submit(_rank_part, shared_job, span.start, span.stop, retries=2)
            paths[future.key] = path
            running.add(future)

    submit(max(_PARTS_AHEAD, 4 * threads))
    for future in running:
        yield paths.pop(future.key), future.result()
        submit(1)


def _same(job: RankingJob) -> RankingJob:
    return job


def _rank_part(job: RankingJob, first: int, end: int) -> pl.DataFrame:
    users = job.users[first:end]
    with computing(1):
        return pl.concat(map(job.rank, job.blocks(users) or [users]))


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


def _fingerprint(value: object) -> str:
    """Hash a tree of dataclasses by its content, so that a saved model equals the one it was saved from."""
    if is_dataclass(value):
        value = (type(value).__name__, *(getattr(value, item.name) for item in fields(value)))
    if isinstance(value, np.ndarray):
        return f"{value.shape}{blake2b(np.ascontiguousarray(value).data).hexdigest()}"
    if isinstance(value, pl.Series):
        value = [str(value.dtype), *value.cast(pl.String)]
    elif isinstance(value, tuple | pl.DataFrame):
        value = [_fingerprint(part) for part in value]
    return blake2b(repr(value).encode(), digest_size=16).hexdigest()
