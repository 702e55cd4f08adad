"""The model that is being served, and the watch on its file."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefrank.core.messages import PrefrankError, note, silenced, warn
from prefrank.model_files import load
from prefrank.numerics.threads import computing
from prefrank.server.running import log

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.server.api.recommender import Recommender

_SECONDS_BETWEEN_LOOKS = 0.25

Labels = dict[str, str] | None
"""The name to show for each id, as text."""


@dataclass(frozen=True)
class Warm:
    """A model that is ready to answer. It is either a recommender or a board."""

    method: str
    loaded: str
    recommender: "Recommender | None"
    board: "Leaderboard | None"

    @classmethod
    def of(cls, model: Any, labels: Labels) -> "Warm":
        """Do the slow work of a model's first answers."""
        recommender = None
        with computing(1):
            if model.method.family == "personal":
                from prefrank.server.api.recommender import Recommender

                recommender = Recommender(model, labels)
            else:
                leaders = model.table(top=2)["item"][:2].to_list()
                with silenced(), suppress(PrefrankError):
                    model.predict([leaders])
        return cls(model.method.name, _now(), recommender, None if recommender else model)


class Served:
    """A request takes ``current`` once, and so finishes with the model that it began with.

    ``is_stale`` says that the file has changed, and cannot be used.
    """

    def __init__(self, source: Any, labels: Labels = None) -> None:
        self.labels = labels
        self._path = source if isinstance(source, Path) else None
        self._stamp, self.is_stale = self._look(), False
        self.current = Warm.of(source if self._path is None else load(self._path), labels)

    @asynccontextmanager
    async def running(self, app: object) -> AsyncIterator[None]:
        """Watch the file for as long as the server is up."""
        done = threading.Event()
        if self._path is not None:
            threading.Thread(target=self._watch, args=(self._path, done), daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _watch(self, path: Path, done: threading.Event) -> None:
        seen = self._stamp
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            before, seen = seen, self._look()
            # A file that is still changing is being copied.
            if seen != before or seen == self._stamp:
                continue
            self._stamp = seen
            try:
                self.current, self.is_stale = Warm.of(load(path), self.labels), False
                log(note, f"{_now()}: Picked up a new {path}, fitted by {self.current.method}.")
            # Whatever is wrong with the new model, even that memory is short, the old one must go on.
            except Exception as error:
                self.is_stale = True
                log(warn, f"{_now()}: The old model goes on serving. {error}")

    def _look(self) -> tuple[int, ...] | None:
        with suppress(OSError):
            if self._path is not None:
                status = self._path.stat()
                return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
