"""Listening on a port, in one process or several."""

import asyncio
import io
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from ipaddress import ip_address
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors.multiprocess import SIGNALS, Multiprocess

from prefrank.core.messages import LOGGER, PrefrankError, quoted, warn
from prefrank.core.spelling import option

_BACKLOG = 2048
_SHUTDOWN_SECONDS = 5
_HEALTH_CHECK_SECONDS = 30
"""Uvicorn kills a worker that is silent for 5 seconds, which a busy machine can need for its imports."""


def bound(host: str, port: int) -> socket.socket:
    """Take a port, so that a busy one is an error before any slow work. Port 0 is any free one."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        # A restart must not wait for the last run's connections to time out. On Windows it never does.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind((host, port))
    except (OSError, OverflowError, TypeError) as error:
        listener.close()
        raise PrefrankError(
            f"Cannot listen on {host} port {port}: {getattr(error, 'strerror', None) or error}. Choose "
            f"another {option('port')} or {option('host')}."
        ) from error
    return listener


def is_loopback(listener: socket.socket) -> bool:
    """Say whether only this machine can reach a socket."""
    return ip_address(listener.getsockname()[0]).is_loopback


def numeric_address(host: str) -> str:
    """Return the address that ``bound`` would take for a host."""
    try:
        return host if ":" in host else socket.gethostbyname(host)
    except (OSError, TypeError, UnicodeError) as error:
        raise PrefrankError(
            f"There is no address {quoted(host)}. Choose another {option('host')}."
        ) from error


def address_of(listener: socket.socket, host: str) -> str:
    """Return the address to give to a browser."""
    number, port = listener.getsockname()[:2]
    name = socket.gethostname() if ip_address(number).is_unspecified else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def log(say: Callable[[str], None], text: str) -> None:
    """Give a note or a warning. A server must go on even when its log is on the disk that is full."""
    with suppress(OSError):
        say(text)


def _config(app: Any, **more: Any) -> uvicorn.Config:
    # An access log would hold the private links. Of uvicorn's two parsers, h11 limits the size of headers.
    return uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="on",
        access_log=False,
        log_config=None,
        log_level="error",
        server_header=False,
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        **more,
    )


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Answer requests in this process until interrupted."""
    server = uvicorn.Server(_config(app, workers=1))
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # A notebook's own loop holds this thread.
        with ThreadPoolExecutor(1) as pool:
            try:
                return pool.submit(copy_context().run, server.run, [listener]).result()
            finally:
                server.should_exit = True
    server.run([listener])
    return None


def run_workers(make_app: Callable[..., Any], listener: socket.socket, count: int) -> None:
    """Answer requests in several processes until interrupted. Each calls ``make_app``, which is pickled."""
    if threading.current_thread() is not threading.main_thread():
        raise PrefrankError("Several workers can only be started from the main thread. Use one.")
    config = _config(
        partial(_start_worker, make_app, LOGGER.getEffectiveLevel()),
        factory=True,
        workers=count,
        timeout_worker_healthcheck=_HEALTH_CHECK_SECONDS,
    )
    # The supervisor takes the signals over for good, and a caller in Python needs them back.
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    supervisor = _Supervisor(config, sockets=[listener])
    # Uvicorn has each worker reopen our stdin by its number, which fails unless that number is 0.
    stdin, sys.stdin = sys.stdin, io.StringIO()
    try:
        supervisor.run()
    finally:
        sys.stdin = stdin
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)
    if supervisor.was_interrupted:
        raise KeyboardInterrupt
    if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
        raise OSError("A worker could not start. The cause is above.")


class _Supervisor(Multiprocess):
    """Uvicorn's supervisor, which here also reports what happened."""

    was_interrupted = False

    def handle_int(self) -> None:
        self.was_interrupted = True
        super().handle_int()

    def keep_subprocess_alive(self) -> None:
        before = {worker.pid for worker in self.processes}
        super().keep_subprocess_alive()
        for pid in before - {worker.pid for worker in self.processes}:
            log(warn, f"Worker {pid} has stopped, and another takes its place.")


def _start_worker(make_app: Callable[[], ASGIApp], level: int) -> ASGIApp:
    def stop_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=stop_with_the_parent, daemon=True).start()
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    LOGGER.addHandler(handler)
    LOGGER.setLevel(level)
    warnings.formatwarning = lambda message, *place, **more: f"warning: {message}\n"
    try:
        return make_app()
    except (PrefrankError, MemoryError) as error:
        # With any other status, the supervisor would start this worker again and again.
        print(f"error: {error}", file=sys.stderr)
        sys.exit(STARTUP_FAILURE)
