"""The start of ``serve``: who may reach it, and in how many processes it runs."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from prefrank.core.messages import PrefrankError, counted, note, quoted, silenced
from prefrank.core.spelling import on_command_line, option
from prefrank.numerics.threads import computing
from prefrank.server.api.served import Labels, Served
from prefrank.server.api.service import service
from prefrank.server.guard import header, names_this_machine, refusal
from prefrank.server.running import address_of, bound, numeric_address, run, run_workers

KEY_VARIABLE = "PREFRANK_KEY"


def serve_model(source: Any, host: str, port: int, workers: int, rate: float, labels: Labels) -> None:
    """Warm the model up, and serve until interrupted. Nothing listens until it is warm."""
    key, address = os.environ.get(KEY_VARIABLE), numeric_address(host)
    if key is not None:
        key = key.strip()
        if not key:
            raise PrefrankError(f"{KEY_VARIABLE} is set, but empty. Put a key in it, or unset it.")
    elif not names_this_machine(f"[{address}]", ""):
        raise PrefrankError(
            f"With {option('host', host)}, anybody who can reach this machine could ask about any user. Put "
            f"a secret in the environment variable {KEY_VARIABLE}, which requests must then send."
        )
    with bound(address, port) as listener:
        # With several workers, this finds a bad file and compiles the kernels once for them all.
        served = Served(source, labels)
        if workers == 1:
            listener.listen()
        note(
            f"Serving a model by {served.current.method} at {address_of(listener, host)} with "
            f"{counted(workers, 'worker')}. /docs lists the routes, and Ctrl-C stops."
        )
        if workers == 1:
            run(_application(served, key, rate, host, labels), listener)
        else:
            del served
            run_workers(partial(_application, source, key, rate, host, labels), listener, workers)


def _application(model: Served | Path, key: str | None, rate: float, host: str, labels: Labels) -> ASGIApp:
    routes = service(model if isinstance(model, Served) else Served(model, labels), key, rate)

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        # A web page can point its own name at 127.0.0.1, and a browser then lets it read our answers.
        named = header(scope, b"host") if key is None and scope["type"] == "http" else ""
        if not names_this_machine(named, host):
            cause = (
                f"Without a key, this server answers only to localhost, not to the Host {quoted(named)}. To "
                f"use another name, start it with {KEY_VARIABLE} set."
            )
            return await refusal(HTTPException(403, cause))(scope, receive, send)
        # Each request has its own context. Its errors should name parameters and not flags, and its notes
        # would flood the log.
        on_command_line.set(False)
        with computing(1), silenced():
            return await routes(scope, receive, send)

    return application
