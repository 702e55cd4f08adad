"""What every request passes first: the limits on rate and size, and the headers that keep links private."""

import asyncio
import json
import math
import re
import time
from collections.abc import Callable
from ipaddress import ip_address

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_BURST_SECONDS = 10
_BODY_TIMEOUT_SECONDS = 10
_MAX_ADDRESSES = 100_000
_HEADERS = {
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"x-robots-tag": b"noindex",
    b"cache-control": b"no-store",
}


def as_json(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Answer with JSON. It is ASCII, so that even half a character, echoed in an error, can be sent."""
    return Response(json.dumps(content), status, headers, "application/json")


def refusal(error: HTTPException) -> Response:
    """Answer with the cause of an error."""
    return as_json({"detail": error.detail}, error.status_code, dict(error.headers or {}))


def header(scope: Scope, name: bytes) -> str:
    """Return a header of the request, or nothing."""
    return next((str(value, "latin-1") for key, value in scope["headers"] if key == name), "")


def bearer(scope: Scope) -> str:
    """Return the token of ``Authorization: Bearer TOKEN``, or nothing."""
    scheme, _, token = header(scope, b"authorization").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def unauthorised(cause: str) -> HTTPException:
    """Return the error for a missing or wrong token."""
    return HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


def names_this_machine(host_header: str, own_name: str) -> bool:
    """Say whether a Host header is localhost, a loopback address or the name that the server was given."""
    name = re.sub(r":\d*$", "", host_header).strip("[]").lower().removesuffix(".")
    try:
        return ip_address(name).is_loopback
    except ValueError:
        # A browser always sends the header, so a request without one is not from a web page.
        return name in ("", "localhost", own_name.lower()) or name.endswith(".localhost")


class RateLimit:
    """A token bucket for each address, which fills at ``rate`` a second. A rate of 0 is no limit."""

    def __init__(self, rate: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._clock = rate, clock
        self._burst = max(rate * _BURST_SECONDS, 1)
        self._buckets: dict[str, tuple[float, float]] = {}

    def admit(self, address: str) -> None:
        """Count a request, or refuse it."""
        if not self._rate:
            return
        now = self._clock()
        tokens, then = self._buckets.get(address, (self._burst, now))
        tokens = min(tokens + (now - then) * self._rate, self._burst)
        if tokens < 1:
            raise HTTPException(
                429,
                f"Too many requests from this address. The rate limit is {self._rate:,g} a second, after a "
                f"burst of {self._burst:,g}. Wait a moment, or start the server with a higher --rate.",
                {"Retry-After": str(math.ceil((1 - tokens) / self._rate))},
            )
        if len(self._buckets) >= _MAX_ADDRESSES:
            self._buckets.clear()
        self._buckets[address] = tokens - 1, now


class Guard:
    """Middleware. ``admit`` may refuse a request by its headers, or returns how large its body may be."""

    def __init__(self, app: ASGIApp, rate: float, admit: Callable[[Scope], int]) -> None:
        self._app, self._rate_limit, self._admit = app, RateLimit(rate), admit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list((_HEADERS | dict(message["headers"])).items())
            await send(message)

        try:
            self._rate_limit.admit((scope.get("client") or ("",))[0])
            max_bytes = self._admit(scope)
            if scope["method"] not in ("GET", "HEAD"):
                receive = await _with_body_read(scope, receive, max_bytes)
        except HTTPException as error:
            return await refusal(error)(scope, receive, send_with_headers)
        return await self._app(scope, receive, send_with_headers)


async def _with_body_read(scope: Scope, receive: Receive, max_bytes: int) -> Receive:
    parts, size, more = [], 0, True
    declared = int(header(scope, b"content-length") or 0)
    while more and max(size, declared) <= max_bytes:
        try:
            async with asyncio.timeout(_BODY_TIMEOUT_SECONDS):
                message = await receive()
        except TimeoutError:
            raise HTTPException(
                408, f"No more of the body came for {_BODY_TIMEOUT_SECONDS} seconds."
            ) from None
        if message["type"] != "http.request":
            raise HTTPException(400, "The body was cut off.")
        parts.append(message.get("body", b""))
        size, more = size + len(parts[-1]), message.get("more_body", False)
    if max(size, declared) > max_bytes:
        raise HTTPException(413, f"The body is too large. The limit is {max_bytes:,} bytes.")
    # Every body here is JSON, even that of a plain "curl -d", which calls it a form.
    others = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
    scope["headers"] = [*others, (b"content-type", b"application/json")]
    waiting: list[Message] = [{"type": "http.request", "body": b"".join(parts)}]

    async def receive_again() -> Message:
        return waiting.pop() if waiting else await receive()

    return receive_again
