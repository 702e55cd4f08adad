"""The application of ``serve``, and its start."""

import os
import secrets
import socket
from contextvars import copy_context
from functools import partial
from typing import Any

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from starlette.types import Scope

from prefrank.core.messages import PrefrankError, counted, note, silenced, warn
from prefrank.core.spelling import on_command_line
from prefrank.numerics.threads import computing
from prefrank.server.api.routes import router
from prefrank.server.api.served import Served
from prefrank.server.app import new_app
from prefrank.server.guard import bearer, unauthorised
from prefrank.server.running import is_loopback, run, run_workers

KEY_VARIABLE = "PREFRANK_KEY"
MOST_BODY_BYTES = 1_048_576
_OPEN_TO_ALL = ("/", "/health", "/docs", "/openapi.json")


def service(served: Served, key: str | None, rate: float) -> FastAPI:
    """Return the application of a model."""

    def admit(scope: Scope) -> int:
        needs_the_key = key is not None and scope["path"] not in _OPEN_TO_ALL
        if needs_the_key and not secrets.compare_digest(
            bearer(scope).encode("latin-1"), os.fsencode(key or "")
        ):
            raise unauthorised("The key is missing or wrong. Send it as: Authorization: Bearer KEY")
        return MOST_BODY_BYTES

    about = "A saved model's answers as JSON." + " Send the key as: Authorization: Bearer KEY" * bool(key)
    app = new_app("prefrank serve", about, rate, admit, served.running)
    app.state.served = served
    app.include_router(router)
    app.add_route("/", lambda request: RedirectResponse("docs"), include_in_schema=False)
    return app


def open_service(source: Any, listener: socket.socket, address: str, workers: int, rate: float) -> None:
    """Warm the model up, and serve until interrupted. Nothing listens until it is warm."""
    key = os.environ.get(KEY_VARIABLE)
    if key is not None and not (key := key.strip()):
        raise PrefrankError(f"{KEY_VARIABLE} is set, but empty. Put a key in it, or unset it.")
    if key is None and not is_loopback(listener):
        warn(f"Whoever can reach this address can ask about any user. To require a key, set {KEY_VARIABLE}.")
    # With several workers, this finds a bad file and compiles the kernels once for them all.
    served = Served(source)
    if workers == 1:
        listener.listen()
    note(
        f"Serving a model by {served.current.method} at {address} with {counted(workers, 'worker')}. /docs "
        "lists the routes, and Ctrl-C stops."
    )
    if workers == 1:
        copy_context().run(_serve, served, key, rate, listener)
    else:
        del served
        run_workers(partial(_serve, source, key, rate), listener, workers)


def _serve(source: Any, key: str | None, rate: float, listener: socket.socket) -> None:
    app = service(source if isinstance(source, Served) else Served(source), key, rate)
    # Requests inherit this context. Their errors should name parameters and not flags, and their notes would
    # flood the log.
    on_command_line.set(False)
    with computing(1), silenced():
        run(app, listener)
