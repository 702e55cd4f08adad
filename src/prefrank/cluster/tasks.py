"""Tasks that Dask can run again when a worker dies, and sums that do not depend on where they ran."""

import operator
import warnings
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any
from uuid import uuid4

from prefrank.core.messages import note, silenced
from prefrank.core.spelling import on_command_line

Future = Any

_TERMS_OF_A_SUM = 4


class Tasks:
    """Submits work to a client's cluster. A task must change none of its arguments."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self._workers = sorted(client.nthreads())
        if not self._workers:
            note("The scheduler has no workers yet. Start some with `dask worker ADDRESS`.")

    def submit(self, function: Callable[..., Any], *arguments: Any, place: float | None = None) -> Future:
        """Start a task. Tasks with one ``place``, from 0 up to 1, go to one worker while it lives."""
        from dask.utils import funcname

        options: dict[str, Any] = {
            "key": f"{funcname(function).strip('_')}-{uuid4().hex}",
            "pure": False,
            "retries": 2,
        }
        if place is not None and self._workers:
            options |= {
                "workers": [self._workers[int(place * len(self._workers))]],
                "allow_other_workers": True,
            }
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(_run, on_command_line.get(), function, *arguments, **options)

    def shared(self, value: object) -> Future:
        """Send a value once for many tasks. Unlike a scattered one, it outlives the worker that holds it."""
        return self.submit(_unwrapped, _Opaque(value))

    def each(self, function: Callable[..., Any], *columns: Sequence[Any] | Future) -> list[Future]:
        """Start a task for each part. An argument is a list with an entry for each, or one value for all."""
        count = next(len(column) for column in columns if isinstance(column, list))
        rows = zip(*(c if isinstance(c, list) else [c] * count for c in columns), strict=True)
        return [self.submit(function, *row, place=number / count) for number, row in enumerate(rows)]

    def total(self, terms: list[Future]) -> Any:
        """Fetch the ``sum`` of the results of tasks."""
        return self.sum(terms).result()

    def sum(self, terms: list[Future]) -> Future:
        """Add up the results of tasks, or of tuples entry by entry, in an order that never varies."""
        while len(terms) > 1:
            # The last sum may run anywhere, or one worker would hold every total.
            places = [n / len(terms) if len(terms) > _TERMS_OF_A_SUM else None for n in range(len(terms))]
            terms = [
                self.submit(_added, *terms[first : first + _TERMS_OF_A_SUM], place=places[first])
                for first in range(0, len(terms), _TERMS_OF_A_SUM)
            ]
        return terms[0]


class _Opaque:
    """Keeps Dask from looking for tasks inside a value."""

    def __init__(self, value: object) -> None:
        self.value = value


def _unwrapped(wrapped: _Opaque) -> object:
    return wrapped.value


def _run(is_command: bool, function: Callable[..., Any], *arguments: Any) -> Any:
    """A worker's errors spell options as the client's would. Its notes have nobody to read them."""
    token = on_command_line.set(is_command)
    try:
        with silenced():
            return function(*arguments)
    finally:
        on_command_line.reset(token)


def _added(*terms: Any) -> Any:
    if isinstance(terms[0], tuple):
        return tuple(_added(*entries) for entries in zip(*terms, strict=True))
    return reduce(operator.add, terms)
