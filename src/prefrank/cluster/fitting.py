"""A default method's fit, with the ratings or events split by user among the workers."""

import weakref
from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl

from prefrank.cluster.connection import client_at, connected
from prefrank.cluster.item_sides import EventsSide, RatingsSide, fit_events, fit_ratings
from prefrank.cluster.ranking import fingerprint
from prefrank.cluster.requests import rank_parts
from prefrank.cluster.saving import save_parts
from prefrank.cluster.splitting import Held, Split, parquet_files, split_by_user
from prefrank.cluster.tasks import Future, Tasks
from prefrank.core.messages import PrefrankError, counted, note, quoted
from prefrank.core.settings import Method
from prefrank.core.spelling import option, set_to
from prefrank.numerics.threads import computing
from prefrank.personal.event_types import PLAIN_TYPE, checked_target
from prefrank.personal.lists.request import ListRequest, Top
from prefrank.personal.methods.ordinal_factors.method import OrdinalFactors
from prefrank.personal.methods.sequence.method import Sequence
from prefrank.personal.ranker import Ranker
from prefrank.reading import Reader
from prefrank.reading.schema.forms import Columns, DateOrder


class ClusterFit:
    """A fitted model whose users stay on the workers, for as long as this object lives."""

    def __init__(self, tasks: Tasks, split: Split, item_side: RatingsSide | EventsSide) -> None:
        self._tasks, self._split, self._item_side = tasks, split, item_side

    @property
    def method(self) -> OrdinalFactors | Sequence:
        """The method that was fitted."""
        return self._item_side.method

    @property
    def users(self) -> pl.Series:
        """The ids of the users."""
        return self._split.users.values.alias("user")

    @property
    def items(self) -> pl.Series:
        """The ids of the items."""
        return self._split.items.values.alias("item")

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.users), 'user')} and {counted(len(self.items), 'item')}"
        return f"<ClusterFit for {sizes}, by {self._item_side.method!r}>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write an ordinary model file, which ``load`` opens. The users pass through the client part by part.

        Args:
            path: The file to write, by custom ending in ``.prefrank``.
        """
        with connected(self._tasks.client):
            sample = self._item_side.ranker(
                self._tasks.submit(_first_user, self._split.parts[0], place=0).result()
            )
            # Events are all that a user of sequence has, so no worker needs the tables for this.
            parts = self._split.parts if isinstance(self.method, Sequence) else self._rankers
            save_parts(self._tasks, parts, sample, self._split.users, path)

    def recommend(
        self,
        folder: str | PathLike[str],
        users: Iterable[object] | None = None,
        top: Top = 10,
        *,
        labels: pl.DataFrame | None = None,
        **options: Any,
    ) -> list[Path]:
        """Rank where the users are, into a folder as ``recommend_on_cluster`` does.

        Args:
            folder: Where the parts go.
            users: As for ``Ranker.recommend``.
            top: As for ``Ranker.recommend``.
            labels: A table of ``item, label``, which adds a column ``label``.
            **options: The other options of ``Ranker.recommend``. On ratings, the goal must be "like".

        Returns:
            The parts, in order.
        """
        request = ListRequest(top=top, **options)
        if request.goal == "next" and isinstance(self.method, OrdinalFactors):
            raise PrefrankError(
                f"A fit of ratings on a cluster does not take {option('goal', 'next')}. Save the model, "
                "which can then rank for that goal on the cluster."
            )
        model = fingerprint((self._item_side, self._split.users, self._split.items))
        return rank_parts(
            self._tasks, self._rankers, self._split, model, Path(folder), users, request, labels
        )

    @cached_property
    def _rankers(self) -> list[Future]:
        return self._tasks.each(_ranker, self._split.parts, self._tasks.shared(self._item_side))


def fit_on_cluster(
    source: str | PathLike[str],
    client: Any,
    method: OrdinalFactors | Sequence | None = None,
    *,
    target_event: str | None = None,
    columns: Columns | None = None,
    duplicates: Literal["last", "first"] | None = None,
    skip_bad_rows: bool = False,
    dates: DateOrder | None = None,
) -> ClusterFit:
    """Fit a default method on Dask, with the rows split by user so that no process holds them all.

    The result depends on the rows and the seed, and not on the cluster or on a worker's death. For events it
    is the local fit. For ratings it is another run of the sampler, so it differs from that as two seeds do.

    Args:
        source: A folder of Parquet files of ratings or events, which every worker can read at the same path.
        client: A ``distributed.Client``, or a scheduler's address.
        method: An ``OrdinalFactors`` for ratings or a ``Sequence`` for events, with the settings to use.
        target_event: As for a method's ``fit``.
        columns: As for ``read``.
        duplicates: As for ``read``, without "mean".
        skip_bad_rows: As for ``read``.
        dates: As for ``read``.

    Returns:
        A ``ClusterFit``, which can ``recommend`` into a folder, and ``save`` a model file.
    """
    _check(method)
    reader = Reader(columns, (), duplicates, skip_bad_rows, dates=dates)
    reader.request()
    if reader.duplicates == "mean":
        raise PrefrankError(
            f"A fit on a cluster cannot average repeated ratings. "
            f"Pass {option('duplicates', 'last')} or first."
        )
    paths = parquet_files(source)
    own_client = client_at(client) if isinstance(client, str) else None
    try:
        with connected(own_client or client) as dask_client, computing():
            fit = _fitted(Tasks(dask_client), paths, reader, method, target_event)
    except BaseException:
        if own_client is not None:
            own_client.close()
        raise
    if own_client is not None:
        weakref.finalize(fit, own_client.close)
    return fit


def _check(method: object) -> None:
    if not isinstance(method, OrdinalFactors | Sequence | None):
        name = method.name if isinstance(method, Method) else quoted(method)
        raise PrefrankError(
            f"Only ordinal-factors and sequence can be fitted on a cluster, not {name}. Fit it on one "
            "machine; a saved personal model can still rank on the cluster."
        )
    if isinstance(method, OrdinalFactors) and method.fit_next:
        raise PrefrankError(
            f"The goal next is fitted on one machine. Leave out {set_to('fit_next', True)}; the saved "
            "model fits that goal on first use."
        )


def _fitted(
    tasks: Tasks,
    paths: list[Path],
    reader: Reader,
    method: OrdinalFactors | Sequence | None,
    target: str | None,
) -> ClusterFit:
    split = split_by_user(tasks, paths, reader)
    kind = split.layout.kind
    note(
        f"The workers read {counted(split.row_count, kind[:-1])} of {counted(len(split.items), 'item')} by "
        f"{counted(len(split.users), 'user')} from {counted(len(paths), 'file')}, and hold them in "
        f"{counted(len(split.parts), 'part')}."
    )
    if kind == "events" and not isinstance(method, OrdinalFactors):
        return ClusterFit(tasks, split, fit_events(tasks, split, method or Sequence(), target))
    if kind == "ratings" and not isinstance(method, Sequence):
        checked_target((PLAIN_TYPE,), target)
        return ClusterFit(tasks, split, fit_ratings(tasks, split, method or OrdinalFactors()))
    raise PrefrankError(
        f"The folder holds {kind}. On a cluster, ordinal-factors fits ratings and sequence fits events. "
        "Leave out the method, or fit on one machine."
    )


def _ranker(part: Held, item_side: RatingsSide | EventsSide) -> Ranker:
    return item_side.ranker(part)


def _first_user(part: Held) -> Held:
    return Held(part.rows.of_users(0, 1))
