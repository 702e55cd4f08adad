"""The format of a study file, and how one is opened.

Only SQLite may open the file. POSIX drops all of a process's locks on a file when any one of its descriptors
is closed, so even a look at the first bytes could unlock a site that runs in the same process.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path, PurePath
from urllib.parse import quote

from prefrank import __version__
from prefrank.core.messages import PrefrankError, warn

FORMAT_VERSION = 2
_APPLICATION_ID = int.from_bytes(b"pref")
_BUSY_TIMEOUT_SECONDS = 2

_FORMAT_1 = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    """CREATE TABLE judges (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        role TEXT NOT NULL,  -- judge, organiser, machine, crowd (the open link) or visitor (a browser)
        token TEXT NOT NULL UNIQUE,
        revoked INTEGER NOT NULL DEFAULT 0,
        excluded INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE entries (
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,  -- random, and stands for the name where that is hidden
        name TEXT NOT NULL,
        prompt TEXT NOT NULL,
        authors TEXT NOT NULL,  -- separated by |
        withdrawn INTEGER NOT NULL DEFAULT 0,
        digest TEXT NOT NULL,  -- of the text, the link and the files
        link TEXT NOT NULL,
        text TEXT NOT NULL
    )""",
    """CREATE TABLE files (
        key TEXT PRIMARY KEY,
        entry INTEGER NOT NULL REFERENCES entries,
        suffix TEXT NOT NULL,
        content BLOB NOT NULL
    )""",
    """CREATE TABLE pairs (
        id INTEGER PRIMARY KEY,
        judge INTEGER NOT NULL REFERENCES judges,
        a INTEGER NOT NULL REFERENCES entries,
        b INTEGER NOT NULL REFERENCES entries,
        state TEXT NOT NULL DEFAULT 'pending',  -- then a, b, tie or skipped, and perhaps undone
        dealt REAL NOT NULL,  -- seconds since 1970
        answered REAL
    )""",
    "CREATE INDEX files_of_an_entry ON files (entry)",
    "CREATE INDEX pairs_of_a_judge ON pairs (judge, state, answered)",
    "CREATE UNIQUE INDEX no_pair_twice ON pairs (judge, min(a, b), max(a, b)) WHERE state != 'undone'",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)
_FORMAT_2 = (
    """CREATE TABLE machines (
        judge INTEGER PRIMARY KEY REFERENCES judges,
        recipe TEXT NOT NULL,  -- a digest of the program, the template and the question
        calls INTEGER NOT NULL
    )""",
    # A machine judges each pair in both orders.
    "DROP INDEX no_pair_twice",
    "CREATE UNIQUE INDEX no_order_twice ON pairs (judge, a, b) WHERE state != 'undone'",
)
_MIGRATIONS = _FORMAT_1, _FORMAT_2
"""Each leads from the format before it. Only a writer runs them, so reading votes must work in every one."""


def is_study(path: str | os.PathLike[str]) -> bool:
    """Say whether a file is a study, of any format. A locked database cannot be told, and is an error."""
    try:
        if not os.path.isfile(path):  # noqa: PTH113
            return False
        with closing(_read_only(Path(path))) as database:
            return _pragma(database, "application_id") == _APPLICATION_ID
    except sqlite3.Error as error:
        if error_code(error) == sqlite3.SQLITE_BUSY:
            raise _locked(path) from error
        return False


@contextmanager
def snapshot(path: str | os.PathLike[str]) -> Iterator[sqlite3.Connection]:
    """Yield the study as it stands now. A running site is not held up, and the file is not changed."""
    try:
        with closing(_read_only(Path(path))) as database:
            database.execute("BEGIN")
            _check_format(database, path)
            yield database
    except sqlite3.Error as error:
        if error_code(error) == sqlite3.SQLITE_BUSY:
            raise _locked(path) from error
        raise PrefrankError(f"Cannot read the study {path}: {error}. Get a fresh copy of it.") from error


class StudyFile:
    """A study that is open for writing. Only one process at a time can hold it.

    The constructor only takes the lock, so that a second process is refused before it does any work.
    """

    database: sqlite3.Connection

    def __init__(self, path: Path) -> None:
        self.path, self._is_open = path, False
        real = path.resolve()
        self._lock_path = real.with_name(f".{real.name}.lock")
        self._lock: sqlite3.Connection | None = _exclusive_lock(self._lock_path, path)

    @contextmanager
    def prepared(self) -> Iterator[sqlite3.Connection]:
        """Open or create the study, and yield it in a transaction. After an error, the file is as it was."""
        path, is_new, database = self.path, not self.path.exists(), None
        try:
            # It holds people's votes and their private links.
            if is_new:
                path.touch(0o600)
            elif path.stat().st_size == 0:
                path.chmod(0o600)
            database = sqlite3.connect(
                path, _BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            database.execute("PRAGMA synchronous = FULL")
            database.execute("PRAGMA fullfsync = ON")
            is_empty = _pragma(database, "page_count") == 0 == path.stat().st_size
            database.execute("BEGIN IMMEDIATE")
            if not is_empty:
                _check_format(database, path)
            for statement in chain(*_MIGRATIONS[_pragma(database, "user_version") :]):
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            yield database
            database.execute("COMMIT")
            # With a write-ahead log, readers and the writer do not wait for each other.
            database.execute("PRAGMA journal_mode = WAL")
        except BaseException as error:
            if database is not None:
                database.close()
            if is_new:
                path.unlink(missing_ok=True)
            if isinstance(error, sqlite3.Error):
                raise _cannot_open(path, error) from error
            raise
        self.database, self._is_open = database, True

    def checkpoint(self, *, wait: bool = False) -> bool:
        """Copy the log into the file itself, and say whether that one file now has every vote.

        A reader in the middle of a transaction can prevent it. ``wait`` gives the reader a moment to finish.
        """
        mode = "TRUNCATE" if wait else "PASSIVE"
        is_busy, frames, copied = self.database.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
        return not is_busy if frames < 0 else bool(frames == copied)

    def close(self) -> None:
        """Leave the study as one whole file, or say why it is not, and release it. It may be called twice."""
        try:
            if self._is_open:
                self._is_open = False
                with closing(self.database):
                    self._leave_whole()
        finally:
            lock, self._lock = self._lock, None
            if lock is not None:
                lock.close()
                with suppress(OSError):
                    self._lock_path.unlink()

    def _leave_whole(self) -> None:
        try:
            self.database.rollback()
            cause = "" if self.checkpoint(wait=True) else "another program is in the middle of reading it"
        except sqlite3.Error as error:
            cause = f"it cannot be written ({error})"
        if cause:
            warn(
                f"{self.path} does not hold the newest votes by itself, because {cause}. They are safe in "
                f"{self.path}-wal, so keep the two files together. To join them, start the study again "
                "and stop it."
            )
            return
        # Leaving WAL mode removes the side files. It fails while others are connected, which does no harm.
        with suppress(sqlite3.Error):
            self.database.execute("PRAGMA busy_timeout = 0")
            self.database.execute("PRAGMA journal_mode = DELETE")


def _exclusive_lock(lock_path: Path, study: Path) -> sqlite3.Connection:
    """Lock an empty database beside the study. SQLite does that on any system, and a kill releases it."""
    lock = None
    try:
        lock = sqlite3.connect(lock_path, 0, isolation_level=None, check_same_thread=False)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if lock is not None:
            lock.close()
        if error_code(error) != sqlite3.SQLITE_BUSY:
            raise _cannot_open(study, error) from error
        raise PrefrankError(
            f"The study {study} is already running in another process. Use that one, or stop it first."
        ) from error
    return lock


def error_code(error: BaseException) -> int:
    """Return SQLite's primary code for an error, or 0 if the error is not SQLite's."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def sqlite_uri(path: PurePath) -> str:
    """Return the URI of an absolute path. SQLite takes no host, so a Windows share's stays in the path."""
    text = path.as_posix()
    return f"file://{'' if text.startswith('/') else '/'}{quote(os.fsencode(text), safe='/:')}"


def _read_only(path: Path) -> sqlite3.Connection:
    address = f"{sqlite_uri(path.resolve())}?mode=ro"
    database = sqlite3.connect(address, _BUSY_TIMEOUT_SECONDS, isolation_level=None, uri=True)
    try:
        _pragma(database, "application_id")
    except sqlite3.Error as error:
        database.close()
        # A copy of a running study needs a log beside it, which a read-only folder cannot take.
        needs_a_log = error_code(error) in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
        if not needs_a_log or Path(f"{path}-wal").exists():
            raise
        return sqlite3.connect(f"{address}&immutable=1", isolation_level=None, uri=True)
    return database


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _check_format(database: sqlite3.Connection, path: object) -> None:
    if _pragma(database, "application_id") != _APPLICATION_ID:
        raise _not_a_study(path)
    if (version := _pragma(database, "user_version")) > FORMAT_VERSION:
        raise PrefrankError(
            f"{path} is a study of format {version}, from a newer release than this one ({__version__}). "
            "Upgrade prefrank to open it."
        )


def _not_a_study(path: object) -> PrefrankError:
    return PrefrankError(f"{path} is not a study, and was left as it is. Name a new file, such as study.db.")


def _locked(path: object) -> PrefrankError:
    return PrefrankError(f"{path} is locked by another program, such as a database browser. Close it there.")


def _cannot_open(path: Path, error: sqlite3.Error) -> PrefrankError:
    if error_code(error) == sqlite3.SQLITE_NOTADB:
        return _not_a_study(path)
    if error_code(error) == sqlite3.SQLITE_BUSY:
        return _locked(path)
    return PrefrankError(f"Cannot open the study {path}: {error}. Check the file and its disk.")
