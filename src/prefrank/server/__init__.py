"""The two servers: a site where judges vote, and a saved model behind a JSON API."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from prefrank.core.messages import PrefrankError, import_extra, quoted
from prefrank.core.spelling import option

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.personal.ranker import Ranker

__all__ = ["collect", "serve"]

HOST, PORT, RATE = "127.0.0.1", 8000, 200
_MAX_WORKERS = 256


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
    _check_extra_and_rate("collect", rate)
    if target is not None and not (isinstance(target, Integral) and 0 < target < 10**9):
        raise PrefrankError(f"{option('target')} must be a number of votes from 1 up, not {quoted(target)}.")
    if url is not None and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).netloc):
        raise PrefrankError(
            f"{option('url')} is an address such as https://vote.example.org, not {quoted(url)}."
        )
    from prefrank.collecting.setup import set_up
    from prefrank.server.running import address_of, bound
    from prefrank.server.voting.site import open_site
    from prefrank.study.file import StudyFile
    from prefrank.writing.files import check_writable

    path, names = Path(study), judges.split(",") if isinstance(judges, str) else map(str, judges)
    settings = {"question": question, "blind": blind, "target": target and int(target)}
    check_writable(path)
    with closing(StudyFile(path)) as file, bound(host, port) as listener:
        with set_up(file, items, encoding, **settings) as opened:
            opened.add_judges(filter(str.strip, names))
            if open:
                opened.special("crowd")
            opened.special("organiser")
        open_site(file, listener, address_of(listener, host), url and url.rstrip("/"), rate)


def serve(
    model: "str | os.PathLike[str] | Ranker | Leaderboard",
    *,
    host: str = HOST,
    port: int = PORT,
    workers: int = 1,
    rate: float = RATE,
    labels: Mapping[Any, Any] | None = None,
) -> None:
    """Answer requests about a model as JSON, until interrupted.

    If the environment has ``PREFRANK_KEY``, requests must send it as ``Authorization: Bearer KEY``. Without
    a key, the server answers only this machine.

    Args:
        model: A saved model, which is picked up again whenever its file is replaced, or a fitted one.
        host: The address to listen on.
        port: The port, or 0 for any free one.
        workers: How many processes answer, each with its own copy of a saved model. They are spawned, so a
            script must make this call under ``if __name__ == "__main__":``.
        rate: The requests a second that one address may make of each worker, after a burst of ten times as
            many. 0 lifts it.
        labels: A name to show for each item, which every listed item then gets as ``label``.
    """
    _check_extra_and_rate("serve", rate)
    source: Any = Path(model) if isinstance(model, str | os.PathLike) else model
    if not isinstance(source, Path) and getattr(source, "tag", "") not in ("ranker", "leaderboard"):
        raise PrefrankError(f"serve takes a model or its path, not a {type(model).__name__}.")
    if not (isinstance(workers, Integral) and 1 <= workers <= _MAX_WORKERS):
        raise PrefrankError(f"{option('workers')} must be from 1 to {_MAX_WORKERS}, not {quoted(workers)}.")
    if not isinstance(labels, Mapping | None):
        raise PrefrankError(f"labels maps each item to its name. It cannot be a {type(labels).__name__}.")
    if workers > 1 and not isinstance(source, Path):
        raise PrefrankError("Several workers need a file to load. Save the model, and give its path.")
    from prefrank.server.serving import serve_model

    names = None if labels is None else {str(item): str(label) for item, label in labels.items()}
    serve_model(source, host, port, int(workers), rate, names)


def _check_extra_and_rate(purpose: str, rate: float) -> None:
    for module in ("fastapi", "uvicorn", "markdown_it"):
        import_extra(module, "serve", purpose)
    if not (isinstance(rate, Real) and 0 <= rate < math.inf):
        raise PrefrankError(f"{option('rate')} must be a number from 0 up, not {quoted(rate)}.")
