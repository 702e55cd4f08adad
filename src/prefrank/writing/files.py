"""Files that are written whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prefrank.core.messages import PrefrankError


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
        raise _unwritable(path, error) from error


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, and move what is written there to ``path`` only if the block succeeds."""
    path = Path(path)
    check_writable(path)
    try:
        with _copied_when_done(path) if _is_stream(path) else _renamed_when_done(path.resolve()) as draft:
            yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def _renamed_when_done(target: Path) -> Iterator[Path]:
    # Not mkstemp, whose files only their owner may read.
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    draft.touch(exist_ok=False)
    try:
        if target.exists():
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


def _unwritable(path: Path, error: Exception) -> PrefrankError:
    cause = getattr(error, "strerror", None) or error
    return PrefrankError(f"Cannot write {path}: {cause}. Choose another place.")
