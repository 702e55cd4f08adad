"""Ranking on a Dask cluster: blocks of users become the Parquet parts of a folder.

Workers send their rows back and the client writes them, so the machines need no shared disk.
"""

import asyncio
import json
import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import fields, is_dataclass
from hashlib import blake2b
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prefrank.core.messages import PrefrankError, counted, import_extra, note, progress, quoted
from prefrank.numerics.threads import computing, spans
from prefrank.personal.ranking.job import RankingJob, labelled
from prefrank.personal.ranking.ranker import Ranker
from prefrank.personal.ranking.request import Top, Unknown, ranking_job
from prefrank.personal.ranking.scorer import Goal
from prefrank.writing.files import whole_file

# Parquet readers pass over a name that starts with an underscore.
_MANIFEST = "_prefrank.json"
_BLOCKS_IN_A_PART = 16
_FEWEST_PARTS = 16
_PARTS_AHEAD = 64
_SECONDS_TO_CONNECT = 10
_DASK_LOGGERS = ("distributed", "tornado", "asyncio")


@contextmanager
def connected(client: Any, remedy: str = "run this again") -> Iterator[Any]:
    """Yield a Dask client: the one given, or one that is connected to this address meanwhile.

    If the cluster fails on the way, the error says so, and ends with the ``remedy``.
    """
    distributed = import_extra("distributed", "cluster", "Running on a cluster")
    with ExitStack() as stack:
        if isinstance(client, str):
            stack.enter_context(_without_dask_logs())
            client = stack.enter_context(_client_at(client, distributed))
        try:
            yield client
        except distributed.KilledWorker as error:
            raise PrefrankError(
                f"Several workers died on one task, perhaps for want of memory. Give them more, and {remedy}."
            ) from error
        except (Exception, asyncio.CancelledError) as error:
            is_cut = isinstance(
                error, CancelledError | asyncio.CancelledError | distributed.comm.CommClosedError
            )
            if isinstance(error, PrefrankError) or not (is_cut or client.status != "running"):
                raise
            raise PrefrankError(
                f"The connection to the Dask scheduler was lost. Check that it is running, and {remedy}."
            ) from error


def _client_at(address: str, distributed: Any) -> Any:
    try:
        return distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        if address.startswith(("tls://", "wss://")):
            raise PrefrankError(
                f"Cannot make a secure connection to {quoted(address)}. It needs a scheduler there, and "
                f"certificates named in Dask's settings, under distributed.comm.tls. Check both, or give a "
                f"tcp:// address."
            ) from error
        raise PrefrankError(
            f"No Dask scheduler answers at {quoted(address)}. Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from error


@contextmanager
def _without_dask_logs() -> Iterator[None]:
    """Dask logs a traceback for each attempt to reach a lost scheduler. Our error says all that they do."""
    names = [name for name in logging.root.manager.loggerDict if name.partition(".")[0] in _DASK_LOGGERS]
    loggers = [logger for logger in map(logging.getLogger, names) if not logger.disabled]
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    finally:
        for logger in loggers:
            logger.disabled = False


def recommend_on_cluster(
    ranker: Ranker,
    client: Any,
    folder: str | PathLike[str],
    users: Iterable[object] | None = None,
    top: Top = 10,
    *,
    candidates: Any = None,
    include_rated: bool = False,
    goal: Goal = "like",
    why: bool = False,
    unknown: Unknown = "error",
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
        why: As for ``Ranker.recommend``.
        unknown: As for ``Ranker.recommend``.
        labels: A table of ``item, label``, which adds a column ``label``.

    Returns:
        The parts, in order.
    """
    with computing():
        job = ranking_job(
            ranker,
            users,
            top,
            candidates=candidates,
            include_rated=include_rated,
            goal=goal,
            why=why,
            unknown=unknown,
        )
    block = job.scorer.block_size(len(ranker.items))
    part_size = max(1, min(block * _BLOCKS_IN_A_PART, len(job.users) // _FEWEST_PARTS))
    part_users = spans(len(job.users), part_size) or [slice(0, 0)]
    parts = {Path(folder, f"part-{number:06}.parquet"): span for number, span in enumerate(part_users)}
    request = (
        job.users,
        job.candidates,
        job.top,
        job.include_rated,
        job.goal,
        job.why,
        job.strangers,
        labels,
        part_size,
    )
    manifest = {"model": _fingerprint(ranker), "options": _fingerprint(request), "parts": len(parts)}
    with connected(client, "run this again to make the parts that are missing") as dask_client:
        _claim(Path(folder), manifest)
        missing = {path: span for path, span in parts.items() if not path.exists()}
        if len(missing) < len(parts):
            note(f"{folder} already has {len(parts) - len(missing):,} of {counted(len(parts), 'part')}.")
        unserved = [job.users[:0]]
        with progress("Ranking", len(missing)) as advance:
            for path, rows in _ranked_parts(dask_client, job, missing):
                with whole_file(path) as temporary:
                    labelled(rows, labels).write_parquet(temporary)
                unserved.append(job.unserved(job.users[missing[path]], rows))
                advance(1)
    job.remark_on(np.sort(np.concatenate(unserved)))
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
