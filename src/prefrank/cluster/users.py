"""The users' side of the default method's sampler, held in parts by the workers.

Given the items, users are independent. Given the users, an item needs only a sum over its raters. So a sweep
sends the items' draw out and brings those sums back, and no rating moves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prefrank.cluster.splitting import Held, Split
from prefrank.cluster.tasks import Future, Tasks
from prefrank.core.arrays import Floats, Offsets, Singles
from prefrank.evidence import Ratings
from prefrank.numerics.threads import computing
from prefrank.personal.methods.ordinal_factors.cells import Cells, cells_of
from prefrank.personal.methods.ordinal_factors.pattern import Pattern
from prefrank.personal.methods.ordinal_factors.priors import DrawMoments
from prefrank.personal.methods.ordinal_factors.rows import Regression, regress_grams
from prefrank.personal.methods.ordinal_factors.users import LocalUsers, UserStep, first_draw

_BYTES_OF_A_CELL = 12

_Draw = tuple[Floats, DrawMoments]


@dataclass(frozen=True)
class RatedPart:
    """Some users' ratings, and their cells."""

    ratings: Ratings
    cells: Cells

    def __sizeof__(self) -> int:
        return _BYTES_OF_A_CELL * len(self.ratings)


@dataclass(frozen=True)
class _LocalPart:
    users: LocalUsers

    def __sizeof__(self) -> int:
        return _BYTES_OF_A_CELL * self.users.cell_count


class Parts:
    """A ``RatedPart`` on the workers for each part of a split. ``sizes`` has each user's number of cells."""

    def __init__(self, tasks: Tasks, split: Split) -> None:
        self.tasks, self.futures = tasks, tasks.each(_with_cells, split.parts)
        self.sizes: Offsets = np.concatenate(tasks.client.gather(tasks.each(_sizes, self.futures)))

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Add up a function of who met what, as ``learn_pattern`` asks."""
        return self.tasks.total(
            self.tasks.each(_of_met, self.futures, function, self.tasks.shared(arguments))
        )


class ClusterUsers:
    """Each part's draw is a task that follows from the last, so Dask can replay the chain of a lost part."""

    games_of_a_cell: float | None = None

    def __init__(self, parts: Parts, pattern: Pattern) -> None:
        self._tasks = tasks = parts.tasks
        self._parts = tasks.each(_local_part, parts.futures, tasks.shared(pattern))
        self.count, self.cell_count = len(parts.sizes), int(parts.sizes.sum())
        self.feature_gram: Floats = tasks.total(tasks.each(_feature_gram, self._parts))
        self._draws: list[Future] = []
        self._grams: Singles = np.empty((0, 0, 0), dtype=np.float32)

    def start(self, size: int, rng: np.random.Generator) -> DrawMoments:
        self._draws = self._tasks.each(_started, self._parts, size, self._seeds(rng))
        return self._summed()

    def move(self, step: UserStep, rng: np.random.Generator) -> DrawMoments:
        # The kernels read the items in single precision, and the scheduler keeps every step.
        shared = self._tasks.shared(replace(step, items=step.items.astype(np.float32)))
        self._draws = self._tasks.each(_moved, self._parts, self._draws, shared, self._seeds(rng))
        return self._summed()

    def regress_items(self, regression: Regression, means: Floats, draws: Floats, normals: Floats) -> float:
        return regress_grams(self._grams, regression, means, draws, normals)

    def _summed(self) -> DrawMoments:
        sums: tuple[DrawMoments, Singles] = self._tasks.total(
            self._tasks.each(_sums, self._parts, self._draws)
        )
        moments, self._grams = sums
        return moments

    def _seeds(self, rng: np.random.Generator) -> list[int]:
        return list(map(int, rng.integers(2**63, size=len(self._parts))))


def _with_cells(held: Held) -> RatedPart:
    with computing(1):
        assert isinstance(held.rows, Ratings)
        return RatedPart(held.rows, cells_of(held.rows))


def _sizes(part: RatedPart) -> Offsets:
    return np.diff(part.cells.starts)


def _of_met(part: RatedPart, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with computing(1):
        return function(part.cells.met, *arguments)


def _local_part(part: RatedPart, pattern: Pattern) -> _LocalPart:
    with computing(1):
        return _LocalPart(LocalUsers(part.cells, pattern.user_features(part.cells.met)))


def _feature_gram(part: _LocalPart) -> Floats:
    return part.users.feature_gram


def _started(part: _LocalPart, size: int, seed: int) -> _Draw:
    with computing(1):
        draw = first_draw(part.users.count, size, np.random.default_rng(seed))
        return draw, part.users.moments(draw)


def _moved(part: _LocalPart, earlier: _Draw, step: UserStep, seed: int) -> _Draw:
    with computing(1):
        draw = part.users.moved(earlier[0], step, np.random.default_rng(seed))
        return draw, part.users.moments(draw)


def _sums(part: _LocalPart, draw: _Draw) -> tuple[DrawMoments, Singles]:
    return draw[1], part.users.item_rows(draw[0]).grams()
