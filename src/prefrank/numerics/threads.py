"""Threads over fixed blocks of work, so that a result never depends on how many there are."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from prefrank.core.fork import check_polars_runs
from prefrank.core.messages import PrefrankError, quoted

Block = TypeVar("Block")
Result = TypeVar("Result")

MAX_THREADS = 1024

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count(threads: int | None = None) -> int:
    """Return the count asked for, else that of the enclosing ``computing``, else the usable cores."""
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return _threads.get() or cores or 1
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise PrefrankError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {quoted(threads)}.")
    return threads


@lru_cache(maxsize=1)
def _libraries(module_count: int) -> Any:
    """The search for them takes milliseconds, and only an import can have loaded another."""
    return ThreadpoolController()


class _SerialBlas:
    """Holds BLAS to one thread while any caller computes, since its rounding changes with its threads.

    SciPy brings a BLAS of its own, so work that imports SciPy late enters again, which holds that one too.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._held: Any = None
        self._limits = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            libraries = _libraries(len(sys.modules))
            if self._callers == 0 or libraries is not self._held:
                self._limits.enter_context(libraries.limit(limits=1, user_api="blas"))
                self._held = libraries
            self._callers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._limits.close()


_SERIAL_BLAS = _SerialBlas()


@contextmanager
def computing(threads: int | None = None) -> Iterator[None]:
    """Run the enclosed work on this many of our threads, and BLAS on one."""
    check_polars_runs()
    token = _threads.set(thread_count(threads))
    try:
        with _SERIAL_BLAS:
            yield
    finally:
        _threads.reset(token)


def spans(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into consecutive slices of at most ``size``."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def map_blocks(
    work: Callable[[Block], Result], blocks: Iterable[Block], threads: int | None = None
) -> Iterator[Result]:
    """Yield the result of each block in order. Only a few blocks run ahead of the consumer."""
    count = thread_count(threads)
    if count == 1:
        yield from map(work, blocks)
        return

    def work_alone(block: Block) -> Result:
        _threads.set(1)
        return work(block)

    # A pool for each call costs microseconds, and a forked child never inherits dead threads.
    pool = ThreadPoolExecutor(count)
    pending: deque[Future[Result]] = deque()
    try:
        for block in blocks:
            pending.append(pool.submit(copy_context().run, work_alone, block))
            if len(pending) > 4 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_blocks(work: Callable[[Block], None], blocks: Iterable[Block]) -> None:
    """Run blocks that each write their own part of a result."""
    deque(map_blocks(work, blocks), maxlen=0)
