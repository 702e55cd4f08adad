"""The default method's fit, with the ratings split by user among the workers."""

import weakref
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from prefrank.cluster.blocks import WorkerBlocks
from prefrank.cluster.connection import client_at, connected
from prefrank.cluster.ranking import fingerprint
from prefrank.cluster.requests import rank_parts
from prefrank.cluster.saving import save_parts
from prefrank.cluster.splitting import Split, parquet_files, split_by_user
from prefrank.cluster.tasks import Future, Tasks
from prefrank.cluster.users import ClusterUsers, Part, Parts
from prefrank.core.messages import PrefrankError, counted, note, quoted
from prefrank.core.settings import Method
from prefrank.core.spelling import option, set_to
from prefrank.evidence import Ratings
from prefrank.numerics.threads import computing
from prefrank.personal.history import Crowd, History
from prefrank.personal.lists.request import ListRequest, Top
from prefrank.personal.methods.ordinal_factors.cells import Cells, cells_of
from prefrank.personal.methods.ordinal_factors.item_model import ItemModel
from prefrank.personal.methods.ordinal_factors.method import OrdinalFactors, short_history
from prefrank.personal.methods.ordinal_factors.pattern import Pattern, learn_pattern
from prefrank.personal.methods.ordinal_factors.sampler import sample_item_model
from prefrank.personal.methods.ordinal_factors.scorer import OrdinalFactorsScorer
from prefrank.personal.methods.sequence.scorer import ChoiceScorer
from prefrank.personal.ranker import Ranker
from prefrank.reading import Reader
from prefrank.reading.schema.forms import Columns, DateOrder


@dataclass(frozen=True)
class _ItemSide:
    """All that the parts share."""

    method: OrdinalFactors
    pattern: Pattern
    item_model: ItemModel
    crowd: Crowd

    def ranker(self, ratings: Ratings, cells: Cells) -> Ranker:
        choices = ChoiceScorer.unfitted(ratings, None, None, self.method.seed)
        with computing(1):
            scorer = OrdinalFactorsScorer.for_cells(self.pattern, self.item_model, cells, None, choices, None)
        return Ranker(self.method, scorer, History(ratings, replace(self.crowd, items=ratings.items)))


class ClusterFit:
    """A fitted model whose users stay on the workers, for as long as this object lives."""

    def __init__(self, parts: Parts, split: Split, item_side: _ItemSide) -> None:
        self._tasks, self._split, self._item_side = parts.tasks, replace(split, parts=[]), item_side
        self._parts, self._shared = parts.futures, parts.tasks.shared(item_side)
        self._rankers: list[Future] = self._tasks.each(_ranker, parts.futures, self._shared)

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
            sample = self._tasks.submit(_ranker_of_one_user, self._parts[0], self._shared, place=0).result()
            save_parts(self._tasks, self._rankers, sample, self._split.users, path)

    def recommend(
        self,
        folder: str | PathLike[str],
        users: Iterable[object] | None = None,
        top: Top = 10,
        *,
        labels: pl.DataFrame | None = None,
        **options: Any,
    ) -> list[Path]:
        """Rank for the goal "like" where the users are, into a folder as ``recommend_on_cluster`` does.

        Args:
            folder: Where the parts go.
            users: As for ``Ranker.recommend``.
            top: As for ``Ranker.recommend``.
            labels: A table of ``item, label``, which adds a column ``label``.
            **options: The other options of ``Ranker.recommend``, apart from ``goal``.

        Returns:
            The parts, in order.
        """
        request = ListRequest(top=top, goal="like", **options)
        model = fingerprint((self._item_side, self._split.users, self._split.items))
        return rank_parts(
            self._tasks, self._rankers, self._split, model, Path(folder), users, request, labels
        )


def fit_on_cluster(
    source: str | PathLike[str],
    client: Any,
    method: OrdinalFactors | None = None,
    *,
    columns: Columns | None = None,
    duplicates: Literal["last", "first"] | None = None,
    skip_bad_rows: bool = False,
    dates: DateOrder | None = None,
) -> ClusterFit:
    """Fit the default method on Dask, with the ratings split by user so that no process holds them all.

    The result depends on the ratings and the seed, and not on the cluster or on a worker's death. It is
    another run of the sampler than a local fit, so it differs from that as two seeds do.

    Args:
        source: A folder of Parquet files of ratings, which every worker can read at the same path.
        client: A ``distributed.Client``, or a scheduler's address.
        method: An ``OrdinalFactors`` with the settings to use.
        columns: As for ``read``.
        duplicates: As for ``read``, without "mean".
        skip_bad_rows: As for ``read``.
        dates: As for ``read``.

    Returns:
        A ``ClusterFit``, which can ``recommend`` into a folder, and ``save`` a model file.
    """
    method, reader = _checked(method), Reader(columns, (), duplicates, skip_bad_rows, dates=dates)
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
            fit = _fitted(Tasks(dask_client), paths, reader, method)
    except BaseException:
        if own_client is not None:
            own_client.close()
        raise
    if own_client is not None:
        weakref.finalize(fit, own_client.close)
    return fit


def _checked(method: object) -> OrdinalFactors:
    method = OrdinalFactors() if method is None else method
    if not isinstance(method, OrdinalFactors):
        name = method.name if isinstance(method, Method) else quoted(method)
        raise PrefrankError(
            f"Only ordinal-factors can be fitted on a cluster, not {name}. Fit it on one machine; a saved "
            "personal model can still rank on the cluster."
        )
    if method.fit_next:
        raise PrefrankError(
            f"The goal next is fitted on one machine. Leave out {set_to('fit_next', True)}; the saved "
            "model fits that goal on first use."
        )
    return method


def _fitted(tasks: Tasks, paths: list[Path], reader: Reader, method: OrdinalFactors) -> ClusterFit:
    split = split_by_user(tasks, paths, reader)
    shape = len(split.users), len(split.items)
    note(
        f"The workers read {counted(split.rating_count, 'rating')} of {counted(shape[1], 'item')} by "
        f"{counted(shape[0], 'user')} from {counted(len(paths), 'file')}, and hold them in "
        f"{counted(len(split.parts), 'part')}."
    )
    parts, rng = Parts(tasks, split), np.random.default_rng(method.seed)
    crowd = Crowd.of_blocks(
        WorkerBlocks(tasks, parts.futures).mapped(_ratings), split.items, are_events=False
    )
    pattern, item_features, neighbourhoods = learn_pattern(parts.total, shape, rng)
    item_model = sample_item_model(
        ClusterUsers(parts, pattern),
        item_features,
        neighbourhoods,
        method.factors_for(shape[1]),
        method.sweeps,
        rng,
    )
    item_model = replace(item_model, short_history=short_history(parts.sizes))
    return ClusterFit(parts, split, _ItemSide(method, pattern, item_model, crowd))


def _ratings(part: Part) -> Ratings:
    return part.ratings


def _ranker(part: Part, item_side: _ItemSide) -> Ranker:
    return item_side.ranker(part.ratings, part.cells)


def _ranker_of_one_user(part: Part, item_side: _ItemSide) -> Ranker:
    ratings = part.ratings.of_users(0, 1)
    return item_side.ranker(ratings, cells_of(ratings))
