"""The application of ``serve``."""

import os
import secrets

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from starlette.types import Scope

from prefrank.server.api.routes import router
from prefrank.server.api.served import Served
from prefrank.server.app import new_app
from prefrank.server.guard import bearer, unauthorised

MAX_BODY_BYTES = 1_048_576
_OPEN_TO_ALL = ("/", "/health", "/docs", "/openapi.json")


def service(served: Served, key: str | None, rate: float) -> FastAPI:
    """Return the application of a model."""

    def admit(scope: Scope) -> int:
        needs_the_key = key is not None and scope["path"] not in _OPEN_TO_ALL
        if needs_the_key and not secrets.compare_digest(
            bearer(scope).encode("latin-1"), os.fsencode(key or "")
        ):
            raise unauthorised("The key is missing or wrong. Send it as: Authorization: Bearer KEY")
        return MAX_BODY_BYTES

    about = "A saved model's answers as JSON." + " Send the key as: Authorization: Bearer KEY" * bool(key)
    app = new_app("prefrank serve", about, rate, admit, served.running)
    app.state.served = served
    app.include_router(router)
    app.add_route("/", lambda request: RedirectResponse("docs"), include_in_schema=False)
    return app
