"""Listening on a port, in one process or several."""

import asyncio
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
from ipaddress import ip_address
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import uvicorn
from starlette.types import ASGIApp

from prefrank.core.messages import LOGGER, PrefrankError, warn
from prefrank.core.spelling import option

_BACKLOG = 2048
_SECONDS_TO_FINISH = 5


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


def address_of(listener: socket.socket, host: str) -> str:
    """Return the address to give to a browser."""
    number, port = listener.getsockname()[:2]
    name = socket.gethostname() if ip_address(number).is_unspecified else host
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def log(say: Callable[[str], None], text: str) -> None:
    """Give a note or a warning. A server must go on even when its log is on the disk that is full."""
    with suppress(OSError):
        say(text)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Answer requests until interrupted."""
    # An access log would hold the private links. Of uvicorn's two parsers, h11 limits the size of headers.
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="on",
        access_log=False,
        log_config=None,
        log_level="error",
        server_header=False,
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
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


def run_workers(work: Callable[[socket.socket], None], listener: socket.socket, count: int) -> None:
    """Do the work in several processes until interrupted, and replace any that is killed."""
    # Polars' thread pool deadlocks in a forked child.
    context = multiprocessing.get_context("spawn")

    def started() -> BaseProcess:
        worker = context.Process(target=_work, args=(work, listener, LOGGER.getEffectiveLevel()), daemon=True)
        worker.start()
        return worker

    workers = [started() for _ in range(count)]
    try:
        while workers:
            ended = wait([worker.sentinel for worker in workers])
            for worker in [worker for worker in workers if worker.sentinel in ended]:
                worker.join()
                workers.remove(worker)
                if (worker.exitcode or 0) < 0:
                    log(warn, f"Worker {worker.pid} was killed, and another takes its place.")
                    workers.append(started())
                elif worker.exitcode and not workers:
                    raise OSError("No worker could start. The cause is above.")
    finally:
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _work(work: Callable[[socket.socket], None], listener: socket.socket, level: int) -> None:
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
        with suppress(KeyboardInterrupt):
            work(listener)
    except PrefrankError as error:
        sys.exit(f"error: {error}")
