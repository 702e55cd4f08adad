"""The running study. A change is acknowledged only once it is on disk."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from starlette.exceptions import HTTPException

from prefrank.collecting.dealer import Dealer
from prefrank.core.messages import PrefrankError, warn
from prefrank.server.running import log
from prefrank.server.voting.analyst import Analyst
from prefrank.study.file import StudyFile, error_code
from prefrank.study.store import Study

Result = TypeVar("Result")

_SECONDS_BETWEEN_REFITS = 0.25
_SECONDS_AFTER_A_FAILURE = 5
_SECONDS_BEFORE_A_CHECKPOINT = 0.2


class Desk:
    """Everything here runs on the event loop, so nothing needs a lock.

    ``findings`` is what the last refit said, and ``is_stale`` whether the study has changed since.
    """

    def __init__(self, file: StudyFile, public_address: str | None) -> None:
        self.path, self.public_address = file.path.resolve(), public_address
        self._file, self._database, self._inode = file, file.database, self.path.stat().st_ino
        self.study = Study(file.database)
        self.dealer, self.analyst = Dealer(self.study), Analyst(self.path)
        self.findings: dict[str, Any] | None = None
        self._changes, self._changes_fitted = 0, -1
        self._changed = asyncio.Event()
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []
        self._checkpoint: asyncio.TimerHandle | None = None

    @property
    def is_stale(self) -> bool:
        """Whether a refit is still to come."""
        return self._changes != self._changes_fitted

    def refit_soon(self) -> None:
        """Say that the votes or the entries have changed."""
        self._changes += 1
        self._changed.set()

    async def saved(self, change: Callable[[], Result]) -> Result:
        """Make a change, and return once it is on disk. Those that arrive together share one sync."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((change, future))
        if len(self._waiting) == 1:
            loop.call_soon(self._commit)
        return await future

    def _commit(self) -> None:
        batch, self._waiting = self._waiting, []
        try:
            # SQLite would go on writing to a file that was deleted or replaced, where nobody would find it.
            if self.path.stat().st_ino != self._inode:
                raise OSError(0, "its file was replaced")
            self._database.execute("BEGIN IMMEDIATE")
            outcomes = [self._attempt(change) for change, _ in batch]
            self._database.execute("COMMIT")
        except Exception as error:
            is_storage = isinstance(error, sqlite3.OperationalError | OSError)
            outcomes = [(None, self._not_saved(error) if is_storage else error)] * len(batch)
            with suppress(sqlite3.Error):
                self._database.rollback()
                self.dealer.reload()
        for (_, future), (result, failure) in zip(batch, outcomes, strict=True):
            if not future.done():
                future.set_exception(failure) if failure else future.set_result(result)
        self._checkpoint_soon()

    def _checkpoint_soon(self) -> None:
        """In each lull the log goes into the file itself, so that a copy of that one file has every vote."""

        def checkpoint() -> None:
            with suppress(sqlite3.Error):
                if not self._file.checkpoint():
                    self._checkpoint_soon()

        if self._checkpoint:
            self._checkpoint.cancel()
        self._checkpoint = asyncio.get_running_loop().call_later(_SECONDS_BEFORE_A_CHECKPOINT, checkpoint)

    def _attempt(self, change: Callable[[], Result]) -> tuple[Result | None, Exception | None]:
        """A change refuses before it writes anything, so that a refusal need not undo the others."""
        try:
            return change(), None
        except (HTTPException, PrefrankError) as refusal:
            return None, refusal

    def _not_saved(self, error: Exception) -> HTTPException:
        cause = getattr(error, "strerror", None) or error
        log(
            warn,
            f"Cannot write to {self.path}: {cause}. Judges are told that their votes are not being saved.",
        )
        if error_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return HTTPException(507, "Not saved: the study's disk is full or failing. Tell the organiser.")
        return HTTPException(503, f"Not saved: the study cannot be written ({cause}). Tell the organiser.")

    @asynccontextmanager
    async def running(self, app: object) -> AsyncIterator[None]:
        """Refit in the background for as long as the site is up, and leave the study as one plain file."""
        self._changed.set()
        refitting = asyncio.create_task(self._keep_fitting())
        try:
            yield
        finally:
            refitting.cancel()
            self.analyst.stop()
            # After SIGTERM, uvicorn ends the process as soon as this returns, so no caller could close it.
            with suppress(OSError):
                self._file.close()

    async def _keep_fitting(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            changes = self._changes
            try:
                found = await self.analyst.ask("findings", self.dealer.dealt_lately())
            except (OSError, PrefrankError) as error:
                log(warn, f"A refit failed, and will be tried again. Voting goes on. {error}")
                self._changed.set()
                await asyncio.sleep(_SECONDS_AFTER_A_FAILURE)
                continue
            self.dealer.follow(*found.pop("plan"))
            self.findings, self._changes_fitted = found, changes
            await asyncio.sleep(_SECONDS_BETWEEN_REFITS)
