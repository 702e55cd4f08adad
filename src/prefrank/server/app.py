"""What the two applications share: the guard, errors in plain words, and pages that load nothing."""

import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse, Response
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
_PLAIN_FAULTS = {
    "extra_forbidden": "there is no such field",
    "missing": "it is missing",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length}",
    "int_type": "it must be an integer",
    "int_parsing": "it must be an integer",
    "int_from_float": "it must be an integer",
    "model_attributes_type": "it must be a JSON object",
}
"""Our own words for those of Pydantic that only a programmer would follow."""


def new_app(title: str, about: str, rate: float, admit: Callable[[Scope], int], lifespan: Any) -> FastAPI:
    """Return an application that has only its OpenAPI page so far. ``admit`` is the guard's."""
    app = FastAPI(
        title=title,
        description=about,
        version=__version__,
        lifespan=lifespan,
        redirect_slashes=False,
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
    path = request.scope["path"]
    if error.detail == "Not Found" and path.endswith("/") and path.strip("/"):
        # The address is relative, because behind a proxy we do not know our own host or prefix.
        steps, last = len(path) - len(path.rstrip("/")), path.rstrip("/").rpartition("/")[2]
        query = request.scope["query_string"].decode("latin-1")
        return RedirectResponse("../" * steps + quote(last) + f"?{query}" * bool(query))
    if error.detail in ("Not Found", "Method Not Allowed"):
        error.detail = f"There is no route {request.method} {quoted(path)}. See /docs."
    return refusal(error)


def _fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    place = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    cause = fault["msg"].replace("Input should be a valid", "it must be a").replace("Input should", "it must")
    cause = _PLAIN_FAULTS.get(fault["type"], "").format_map(fault.get("ctx", {})) or cause
    return f"{quoted(place)}: {cause.removeprefix('Value error, ').rstrip('.')}."
