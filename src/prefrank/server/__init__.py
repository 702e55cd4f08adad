"""The two servers: a site where judges vote, and a saved model behind a JSON API."""

import math
import os
from collections.abc import Iterable
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from prefrank.core.messages import PrefrankError, import_extra, quoted
from prefrank.core.spelling import option

__all__ = ["collect"]

HOST, PORT, RATE = "127.0.0.1", 8000, 200


def collect(
    study: str | os.PathLike[str],
    *,
    items: Any = None,
    judges: str | Iterable[object] = (),
    open: bool = False,
    question: str | None = None,
    blind: bool | None = None,
    target: int | None = None,
    encoding: str | None = None,
    host: str = HOST,
    port: int = PORT,
    url: str | None = None,
    rate: float = RATE,
) -> None:
    """Start or resume a study: print ``judge, link``, and then run its site until interrupted.

    Args:
        study: The SQLite file that holds the entries, links and votes. ``read`` takes it as a source.
        items: A folder with a file for each entry; a path or table with the column ``item`` and any of
            ``text``, ``file``, ``link``, ``prompt`` and ``author``; or a list of names.
        judges: The names of those who get a private link, as a list or separated by commas.
        open: Add one link for a crowd, in which each browser is a judge.
        question: What the judges are asked.
        blind: Hide the entries' names from the judges. With prompts, they are always hidden.
        target: How many votes to ask of each judge; by default an equal share of ten for each entry.
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
        host: The address to listen on.
        port: The port, or 0 for any free one.
        url: The address at which judges reach the site, if it is behind a proxy.
        rate: The requests a second that one address may make, after a burst of ten times as many. 0 lifts it.
    """
    _check("collect", rate)
    if target is not None and not (isinstance(target, Integral) and 0 < target < 10**9):
        raise PrefrankError(f"{option('target')} must be a number of votes from 1 up, not {quoted(target)}.")
    if question is not None and not question.strip():
        raise PrefrankError(f"{option('question')} is empty. Leave it out, or say what judges are asked.")
    if url is not None and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).netloc):
        raise PrefrankError(
            f"{option('url')} is an address such as https://vote.example.org, not {quoted(url)}."
        )
    from prefrank.server.running import address_of, bound
    from prefrank.server.voting.setup import opened_study
    from prefrank.server.voting.site import open_site

    path, names = Path(study), judges.split(",") if isinstance(judges, str) else map(str, judges)
    settings = {"question": question, "blind": blind, "target": target and int(target)}
    with (
        bound(host, port) as listener,
        closing(
            opened_study(path, items, encoding, list(filter(str.strip, names)), open, **settings)
        ) as database,
    ):
        open_site(path, database, listener, address_of(listener, host), url and url.rstrip("/"), rate)


def _check(purpose: str, rate: float) -> None:
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "serve", purpose)
    if not (isinstance(rate, Real) and 0 <= rate < math.inf):
        raise PrefrankError(f"{option('rate')} must be a number from 0 up, not {quoted(rate)}.")
