"""Files that are written whole or not at all."""

import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prefrank.core.messages import PrefrankError

DISK_IS_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def check_writable(path: Path) -> None:
    """Refuse a place where no file can be written, before any slow work is done for it."""
    try:
        folder = path.resolve().parent
        if path.is_dir():
            raise PrefrankError(f"{path} is a folder. Give the name of a file to write.")
        if not folder.is_dir():
            raise PrefrankError(f"Cannot write {path}: the folder {folder} does not exist. Create it first.")
        needed = [path] if _is_stream(path) else [folder, path] if path.exists() else [folder]
        if not all(os.access(place, os.W_OK) for place in needed):
            raise PrefrankError(f"Cannot write {path}: permission denied. Choose another place.")
    except (OSError, RuntimeError) as error:
        raise unwritable(path, error) from error


@contextmanager
def whole_file(path: str | os.PathLike[str], *, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path, and move what is written there to ``path`` only if the block succeeds.

    Only its owner can read a ``private`` file, from its first byte on. Any other keeps the mode that it had.
    """
    path = Path(path)
    check_writable(path)
    try:
        with _copied_when_done(path) if _is_stream(path) else _renamed_when_done(path, private) as draft:
            yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise unwritable(path, error) from error
    except Exception as error:
        # Polars reports a failed write as an error of its own, which quotes the system's.
        if isinstance(error, PrefrankError) or not (found := re.search(r"\(os error (\d+)\)", str(error))):
            raise
        raise unwritable(path, OSError(int(found[1]), os.strerror(int(found[1])))) from error


@contextmanager
def _renamed_when_done(path: Path, private: bool) -> Iterator[Path]:
    target = path.resolve()
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    draft.touch(0o600 if private else 0o666, exist_ok=False)
    try:
        if target.exists() and not private:
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _copied_when_done(stream: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft")
        yield draft
        with draft.open("rb") as written, stream.open("wb") as out:
            shutil.copyfileobj(written, out)


def _is_stream(path: Path) -> bool:
    """A device or a named pipe must be written to, never replaced."""
    return path.exists() and not path.is_file()


def unwritable(place: object, error: Exception) -> PrefrankError:
    """Return the error for a write that failed."""
    cause = getattr(error, "strerror", None) or error
    is_full = getattr(error, "errno", None) in DISK_IS_FULL
    remedy = "Free some space, or choose another place." if is_full else "Choose another place."
    return PrefrankError(f"Cannot write {place}: {cause}. {remedy}")
