"""Blocks of users that stay on the workers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prefrank.cluster.tasks import Future, Tasks
from prefrank.numerics.threads import computing


@dataclass(frozen=True)
class WorkerBlocks:
    """The cluster's ``UserBlocks``: a future for each block."""

    tasks: Tasks
    futures: list[Future]

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return list(self.tasks.client.gather(self.mapped(function, *arguments).futures))

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.tasks.total(self.mapped(function, *arguments).futures)

    def reduced(self, finish: Callable[[Any], Any], function: Callable[..., Any], *arguments: Any) -> Any:
        total = self.tasks.sum(self.mapped(function, *arguments).futures)
        return self.tasks.submit(_applied, total, finish, ()).result()

    def mapped(self, function: Callable[..., Any], *arguments: Any) -> "WorkerBlocks":
        futures = self.tasks.each(_applied, self.futures, function, self.tasks.shared(arguments))
        return WorkerBlocks(self.tasks, futures)


def _applied(block: Any, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with computing(1):
        return function(block, *arguments)
