"""How the library talks to its user: errors, warnings, notes and progress."""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any

Advance = Callable[[int], None]
ProgressDisplay = Callable[[str, int], AbstractContextManager[Advance]]

LOGGER = logging.getLogger("prefrank")
_LONGEST_QUOTE = 80

progress_display: ContextVar[ProgressDisplay | None] = ContextVar("progress_display", default=None)
_silenced: ContextVar[bool] = ContextVar("silenced", default=False)
_held: ContextVar[list[partial[None]] | None] = ContextVar("held", default=None)
_records: ContextVar[tuple[list[str], ...]] = ContextVar("records", default=())


class PrefrankError(ValueError):
    """Bad input or usage. The message gives the place, the cause and the remedy."""


class PrefrankWarning(UserWarning):
    """The result stands, but should be read with this in mind."""


def note(text: str) -> None:
    """Say what was done on the user's behalf, at level INFO of the ``prefrank`` logger."""
    if (held := _held.get()) is not None:
        held += [] if _silenced.get() else [partial(note, text)]
    elif not _silenced.get():
        LOGGER.info("%s", text)


def warn(text: str) -> None:
    """Say something that changes how the result should be read."""
    if (held := _held.get()) is not None:
        held += [] if _silenced.get() else [partial(warn, text)]
        return
    for record in _records.get():
        record.append(text)
    if not _silenced.get():
        warnings.warn(text, PrefrankWarning, stacklevel=3)


@contextmanager
def _set(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """Yield a list that collects the warnings meanwhile. They are still given."""
    record: list[str] = []
    with _set(_records, (*_records.get(), record)):
        yield record


@contextmanager
def held_back() -> Iterator[Callable[[], None]]:
    """Keep back the notes and warnings of an attempt. Yield a function that gives them, if it succeeds."""
    held: list[partial[None]] = []

    def release() -> None:
        for give in held:
            give()

    with _set(_held, held):
        yield release


@contextmanager
def collected_messages() -> Iterator[list[str]]:
    """Give no notes or warnings meanwhile. Yield a list that has their texts afterwards, even in silence."""
    held: list[partial[None]] = []
    texts: list[str] = []
    try:
        with _set(_held, held), _set(_silenced, False):
            yield texts
    finally:
        texts += [message.args[0] for message in held]


def silenced() -> AbstractContextManager[None]:
    """Drop the notes, warnings and progress of inner work, such as the many fits of a grid search."""
    return _set(_silenced, True)


def progress(description: str, total: int) -> AbstractContextManager[Advance]:
    """Yield a function to call with each amount of work done. Only a terminal shows it."""
    display = progress_display.get()
    if display is None or _silenced.get():
        return nullcontext(lambda amount: None)
    return display(description, total)


def quoted(value: object) -> str:
    """Return a user's text in quotes, cut to a length that suits a message."""
    text = str(value)
    return f'"{text}"' if len(text) <= _LONGEST_QUOTE else f'"{text[:_LONGEST_QUOTE]}…"'


def some_of(values: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """Quote the first few values, and count the rest. Give the ``total`` if only the first are passed."""
    if total is None:
        values = list(values)
        total = len(values)
    shown = ", ".join(quoted(value) for value in islice(values, most))
    return shown if total <= most else f"{shown} and {total - most:,} more"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return, for example, "1 user" or "6,040 users"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise PrefrankError(
            f'{purpose} needs the {extra} extra. Install it with: pip install "prefrank[{extra}]"'
        ) from error
