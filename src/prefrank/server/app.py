"""What the two applications share: the guard, errors in plain words, and pages that load nothing."""

import secrets
from collections.abc import Callable
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.types import Scope

from prefrank import __version__
from prefrank.core.messages import PrefrankError, quoted
from prefrank.server.guard import Guard, as_json, refusal

_TEMPLATES = Environment(
    loader=PackageLoader("prefrank.server"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src 'self'; img-src 'self' "
    "data:; media-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def new_app(title: str, about: str, rate: float, admit: Callable[[Scope], int], lifespan: Any) -> FastAPI:
    """Return an application that has only its OpenAPI page so far. ``admit`` is the guard's."""
    app = FastAPI(
        title=title,
        description=about,
        version=__version__,
        lifespan=lifespan,
        # FastAPI's own pages fetch their scripts from the internet, and its traces would hold private links.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    described = app.openapi

    def with_the_token() -> dict[str, Any]:
        """The guard checks tokens, so the routes do not show that they take one."""
        api = described()
        api["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return api | {"security": [{"token": []}, {}]}

    app.openapi = with_the_token  # type: ignore[method-assign]
    app.add_middleware(Guard, rate=rate, admit=admit)
    for kind in (HTTPException, RequestValidationError, PrefrankError):
        app.add_exception_handler(kind, _explained)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return page("docs.html", api=app.openapi())

    return app


def page(template: str, status: int = 200, **values: object) -> Response:
    """Fill a template. Every value is escaped, and the page may run only its own script."""
    nonce = secrets.token_hex(16)
    text = _TEMPLATES.get_template(template).render(values, nonce=nonce)
    return HTMLResponse(text, status, {"content-security-policy": _POLICY.format(nonce)})


async def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return as_json({"detail": " ".join(map(_fault, error.errors()[:3]))}, 422)
    if not isinstance(error, HTTPException):
        return as_json({"detail": str(error)}, 400)
    if error.detail in ("Not Found", "Method Not Allowed"):
        error.detail = f"There is no route {request.method} {quoted(request.scope['path'])}. See /docs."
    return refusal(error)


def _fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    place = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    cause = "there is no such field" if fault["type"] == "extra_forbidden" else fault["msg"]
    return f"{quoted(place)}: {cause.removeprefix('Value error, ').rstrip('.')}."
