"""Work on all the users as a sum over blocks of them, so that one machine and a cluster share its code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol


class UserBlocks(Protocol):
    """Some data of each block of users. The functions that are passed must be importable by a worker."""

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return ``function(block, *arguments)`` for each block, in order."""

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Add those results up. Tuples are added entry by entry."""

    def reduced(self, finish: Callable[[Any], Any], function: Callable[..., Any], *arguments: Any) -> Any:
        """Return ``finish`` of the total, which is worked out where the total is, since that may be large."""

    def mapped(self, function: Callable[..., Any], *arguments: Any) -> "UserBlocks":
        """Return those results as new blocks, which stay where the old ones are."""


@dataclass(frozen=True)
class OneBlock:
    """All the users, in this process."""

    block: Any

    def each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [self.total(function, *arguments)]

    def total(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self.block, *arguments)

    def reduced(self, finish: Callable[[Any], Any], function: Callable[..., Any], *arguments: Any) -> Any:
        return finish(self.total(function, *arguments))

    def mapped(self, function: Callable[..., Any], *arguments: Any) -> "OneBlock":
        return OneBlock(self.total(function, *arguments))
