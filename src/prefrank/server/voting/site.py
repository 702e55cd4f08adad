"""The application of ``collect``, and its start."""

import socket

import polars as pl
from fastapi import FastAPI, Response
from starlette.types import Scope

from prefrank.core.messages import note, silenced
from prefrank.core.spelling import option
from prefrank.server.app import new_app, page
from prefrank.server.guard import as_json
from prefrank.server.running import is_loopback, run
from prefrank.server.voting import files, judging, organising
from prefrank.server.voting.access import identify
from prefrank.server.voting.desk import Desk
from prefrank.study.entry import MAX_FILE_BYTES
from prefrank.study.file import StudyFile
from prefrank.study.store import ROLES
from prefrank.writing.tables import Output

MAX_BODY_BYTES = 65_536
MAX_UPLOAD_BYTES = MAX_FILE_BYTES * 7 // 5
"""Base64 makes a file a third larger."""


def site(desk: Desk, rate: float) -> FastAPI:
    """Return the application of a study."""

    def admit(scope: Scope) -> int:
        holder = identify(scope, desk.study) if scope["path"].startswith("/api/") else None
        may_upload = holder and holder.role == "organiser" and scope["path"] == "/api/entries"
        return MAX_UPLOAD_BYTES if may_upload else MAX_BODY_BYTES

    about = (
        "Judges vote on pairs of entries. Send the token at the end of a link as: Authorization: Bearer TOKEN"
    )
    app = new_app("prefrank collect", about, rate, admit, desk.running)
    app.state.desk = desk
    for routes in (judging, files, organising):
        app.include_router(routes.router)

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return page(
            "message.html", title="A prefrank study", message="Open the link that the organiser sent you."
        )

    @app.get("/health")
    async def health() -> Response:
        """It answers while the site is up, and needs no token."""
        return as_json({"status": "ok"})

    return app


def open_site(file: StudyFile, listener: socket.socket, address: str, url: str | None, rate: float) -> None:
    """Print the links, and serve until interrupted."""
    desk = Desk(file, url)
    if not desk.study.pairs.find(1):
        from prefrank.collecting.analysis import findings

        # The first round needs no fit, and should not wait for the analyst to start.
        with silenced():
            desk.dealer.follow(*findings(file.path, 0)["plan"])
    app = site(desk, rate)
    holders = [judge for judge in desk.study.judges() if judge.has_link and not judge.revoked]
    holders.sort(key=lambda judge: ROLES.index(judge.role))
    links = [(judge.name, f"{url or address}/j/{judge.token}") for judge in holders]
    # Whoever reads a link can open it at once.
    listener.listen()
    Output.checked(None, None, verbatim=False).table([pl.DataFrame(links, ["judge", "link"], orient="row")])
    note(
        f"Collecting votes at {address}. Send each judge their own link, and keep the organiser's. Ctrl-C "
        f"stops."
    )
    if len(holders) == 1:
        note(f"There are no judges yet. Add them on the organiser's page, or with {option('judges')}.")
    if url is None and is_loopback(listener):
        note(f"The links work only on this machine. For your own network, add {option('host', '0.0.0.0')}.")
    elif url is None:
        note(
            f"If other machines know this one by another name or number, give that address as "
            f"{option('url')}."
        )
    run(app, listener)
