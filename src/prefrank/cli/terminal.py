"""Notes, warnings and progress on stderr."""

import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from prefrank.core.messages import LOGGER, Advance, PrefrankWarning, progress_display
from prefrank.core.spelling import on_command_line
from prefrank.writing.text import inert, wrapped


def say(text: str) -> None:
    """Print a message, which may quote anything that stood in a file."""
    lines = [inert(line) for line in text.split("\n")]
    if sys.stderr.isatty():
        lines = [wrapped(line) for line in lines]
    print("\n".join(lines), file=sys.stderr)


class _UniqueMessages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        self.say(f"note: {record.getMessage()}")

    def say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            say(text)


@contextmanager
def talking() -> Iterator[None]:
    """Show each note and warning once, and progress if stderr is a terminal."""
    handler, level = _UniqueMessages(), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO)
    token = progress_display.set(_bar if sys.stderr.isatty() else None)
    spelling = on_command_line.set(True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", PrefrankWarning)
            warnings.showwarning = lambda message, *place, **more: handler.say(f"warning: {message}")
            yield
    finally:
        progress_display.reset(token)
        on_command_line.reset(spelling)
        LOGGER.setLevel(level)
        LOGGER.removeHandler(handler)


@contextmanager
def _bar(description: str, total: int) -> Iterator[Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(escape(inert(description)), total=total)
        yield lambda amount: bars.advance(task, amount)
