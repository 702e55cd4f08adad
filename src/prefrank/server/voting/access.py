"""Who is asking: the holder of a link, or one browser of the crowd."""

import hashlib
import re
import secrets

from fastapi import Request, Response
from starlette.exceptions import HTTPException
from starlette.types import Scope

from prefrank.server.guard import bearer, unauthorised
from prefrank.server.voting.desk import Desk
from prefrank.study.store import Judge, Study

BAD_LINK = "This link is not valid, or it has been revoked. Ask the organiser for a new one."
_HOLDER = "prefrank.holder"
_COOKIE = "prefrank_browser"
_COOKIE_SECONDS = 365 * 24 * 3600


def holder_of(token: str, study: Study) -> Judge | None:
    """Return whose link this is, if it works."""
    judge = study.judge("token", token)
    return None if judge is None or judge.revoked or not judge.has_link else judge


def identify(scope: Scope, study: Study) -> Judge:
    """Find whose token a request has, before its body is read, and keep that for ``asker``."""
    if not (token := bearer(scope)):
        raise unauthorised("Send the token at the end of your link, as: Authorization: Bearer TOKEN")
    if (holder := holder_of(token, study)) is None:
        raise unauthorised(BAD_LINK)
    scope[_HOLDER] = holder
    return holder


def asker(request: Request) -> Judge:
    """Return whose token a request of the API has."""
    holder: Judge = request.scope[_HOLDER]
    return holder


def desk_of(request: Request) -> Desk:
    """Return the running study."""
    desk: Desk = request.app.state.desk
    return desk


async def only_the_organiser(request: Request) -> None:
    """Refuse everybody else."""
    if asker(request).role != "organiser":
        raise HTTPException(403, "Only the organiser's link can do this.")


def browser_of(request: Request) -> str:
    """Return the secret by which the crowd's browsers are told apart: the one that was sent, or a new one."""
    sent = request.cookies.get(_COOKIE, "")
    return sent if re.fullmatch("[0-9a-f]{32}", sent) else secrets.token_hex(16)


def remember(browser: str, request: Request, response: Response) -> Response:
    """Have a browser send its secret from now on."""
    is_secure = request.scope["scheme"] == "https"
    response.set_cookie(_COOKIE, browser, _COOKIE_SECONDS, secure=is_secure, httponly=True)
    return response


def voter(holder: Judge, browser: str, study: Study, *, may_be_new: bool = False) -> Judge:
    """Return the judge behind a request. The open link stands for whichever browser holds it."""
    if holder.role == "organiser":
        raise HTTPException(403, "The organiser's link does not vote. Add yourself as a judge.")
    if holder.role == "judge":
        return holder
    token = hashlib.sha256(browser.encode()).hexdigest()
    visitor = study.judge("token", token)
    if visitor is None and not may_be_new:
        raise HTTPException(403, "This browser was dealt no pair. The open link needs cookies: allow them.")
    if visitor is not None and visitor.revoked:
        raise unauthorised("The organiser has stopped the voting from this browser.")
    return visitor or study.add_visitor(token)
