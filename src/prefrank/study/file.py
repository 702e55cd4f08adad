"""The format of a study file, and how one is opened.

Only SQLite may open the file. POSIX drops all of a process's locks on a file when any one of its descriptors
is closed, so even a look at the first bytes could unlock a site that runs in the same process.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from prefrank import __version__
from prefrank.core.messages import PrefrankError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"pref")
_SECONDS_FOR_A_LOCK = 2

# The tables are the format. A change needs a new FORMAT_VERSION, and code that still reads the older ones.
_TABLES = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value)",
    """CREATE TABLE judges (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        role TEXT NOT NULL,  -- judge, organiser, crowd (the open link) or visitor (one browser of the crowd)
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
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def is_study(path: str | os.PathLike[str]) -> bool:
    """Say whether a file is a study, of any format."""
    try:
        if not os.path.isfile(path):  # noqa: PTH113
            return False
        with closing(_read_only(Path(path))) as database:
            return _pragma(database, "application_id") == _APPLICATION_ID
    except sqlite3.Error:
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
        raise PrefrankError(f"Cannot read the study {path}: {error}. Get a fresh copy of it.") from error


@contextmanager
def prepared(path: Path) -> Iterator[sqlite3.Connection]:
    """Open or create a study, and yield it in a transaction. It stays open for a site if that succeeds."""
    is_new, database = not path.exists(), None
    try:
        if is_new:
            # It holds the private links.
            path.touch(0o600)
        database = sqlite3.connect(path, _SECONDS_FOR_A_LOCK, isolation_level=None, check_same_thread=False)
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA fullfsync = ON")
        is_empty = _pragma(database, "page_count") == 0 == path.stat().st_size
        database.execute("BEGIN IMMEDIATE")
        for statement in _TABLES if is_empty else ():
            database.execute(statement)
        _check_format(database, path)
        yield database
        database.execute("COMMIT")
        # With a write-ahead log, readers and the site do not wait for each other.
        database.execute("PRAGMA journal_mode = WAL")
    except BaseException as error:
        if database is not None:
            database.close()
        if is_new:
            path.unlink(missing_ok=True)
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise _no_study(path) from error
        if isinstance(error, sqlite3.Error):
            raise PrefrankError(
                f"Cannot open the study {path}: {error}. Check the file and its disk."
            ) from error
        raise


def _read_only(path: Path) -> sqlite3.Connection:
    address = f"{path.resolve().as_uri()}?mode=ro"
    database = sqlite3.connect(address, _SECONDS_FOR_A_LOCK, isolation_level=None, uri=True)
    try:
        _pragma(database, "application_id")
    except sqlite3.Error as error:
        database.close()
        # A copy of a running study wants a log beside it, which a read-only folder cannot take.
        wants_a_log = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
        if not wants_a_log or Path(f"{path}-wal").exists():
            raise
        return sqlite3.connect(f"{address}&immutable=1", isolation_level=None, uri=True)
    return database


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _check_format(database: sqlite3.Connection, path: object) -> None:
    if _pragma(database, "application_id") != _APPLICATION_ID:
        raise _no_study(path)
    if (version := _pragma(database, "user_version")) > FORMAT_VERSION:
        raise PrefrankError(
            f"{path} is a study of format {version}, from a newer release than this one ({__version__}). "
            "Upgrade prefrank to open it."
        )


def _no_study(path: object) -> PrefrankError:
    return PrefrankError(f"{path} is not a study, and was left as it is. Name a new file, such as study.db.")
