"""From a command's SOURCE and options to a leaderboard."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from prefrank.cli.options import Fitting, Informing
from prefrank.cli.reading import Reading, evidence_in, reader_for, two_files
from prefrank.core.messages import PrefrankError, silenced

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.leaderboard.fixtures import Fixtures, Purpose

Newer = Annotated[
    str | None,
    Option("--new", metavar="FILE", help="Newer games, which dynamic and elo take without a refit."),
]
UNINFORMED = Informing()


def board_in(
    source: str,
    reading: Reading,
    fitting: Fitting,
    new: str | None = None,
    informing: Informing = UNINFORMED,
    *,
    default: str | None = None,
) -> "Leaderboard":
    """Open or fit a leaderboard, by the ``default`` method if none is named, and give it any newer games."""
    from prefrank.cli.models import model_in, named_method
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.leaderboard.fixtures import updated
    from prefrank.model_files import is_model

    with two_files(reading, active=new is not None):
        if not is_model(source):
            fitting = fitting if fitting.method or default is None else replace(fitting, method=[default])
            named_method("leaderboard", fitting)
            board = board_of(evidence_in(source, reading, "leaderboard"), reading, fitting, informing)
        elif informing != UNINFORMED:
            raise PrefrankError(
                f"{source} is a saved model, so features or a proxy cannot change it. Fit it again."
            )
        else:
            board = model_in(source, "leaderboard", reading, fitting, new is not None)
        return board if new is None else Leaderboard(updated(board.posterior, new, reader_for(reading)))


def board_and_fixtures(
    source: str,
    fixtures: str | None,
    reading: Reading,
    fitting: Fitting,
    new: str | None,
    informing: Informing,
    *,
    purpose: "Purpose" = "forecast",
) -> "tuple[Leaderboard, Fixtures]":
    """Return a leaderboard and its games to come: a file of them, or else the latest file's unplayed rows."""
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.leaderboard.fixtures import read_fixtures, unplayed_in, updated
    from prefrank.model_files import is_model

    with two_files(reading):
        if is_model(source):
            # The options that say how to read a table can only mean the other files.
            of_games = reading if new is not None else replace(reading, column=None, dates=None, by=None)
            board, unplayed = board_in(source, of_games, fitting, new, informing), None
        else:
            played, unplayed = reader_for(reading, "leaderboard").with_unplayed(source)
            if (
                purpose != "forecast"
                and played.time is not None
                and not fitting.method
                and informing == UNINFORMED
            ):
                fitting = replace(fitting, method=["dynamic"])
            board = board_of(played, reading, fitting, informing)
            board = board if new is None else Leaderboard(updated(board.posterior, new, reader_for(reading)))
        if fixtures is not None:
            reader = reader_for(
                Reading(reading.column, dates=reading.dates, by=reading.by, encoding=reading.encoding)
            )
            return board, read_fixtures(board.posterior, fixtures, reader, purpose=purpose)
        if new is not None:
            with silenced():
                unplayed = unplayed_in(board.posterior, new, reader_for(reading))
    if unplayed is None:
        raise PrefrankError(
            f"{new or source} has no rows without a result. Give the games to come as FIXTURES."
        )
    return board, unplayed


def board_of(evidence: Any, reading: Reading, fitting: Fitting, informing: Informing) -> "Leaderboard":
    """Fit evidence, with any features and proxy."""
    from prefrank.cli.models import configured, features_in, model_in, named_method
    from prefrank.cli.options import Describing
    from prefrank.core.methods import default_method
    from prefrank.leaderboard.methods.proxy_boards import proxy_standings
    from prefrank.model_files import is_model

    method = named_method("leaderboard", fitting) or configured(
        default_method("leaderboard", evidence), fitting
    )
    roster = getattr(evidence, "roster", None)
    items = roster.players if roster else evidence.items
    hints = features_in(Describing(informing.item_features), reading, items, None)
    if informing.proxy is not None and is_model(informing.proxy):
        hints["proxy"] = model_in(informing.proxy, "leaderboard", Reading(), Fitting())
    elif informing.proxy is not None:
        # The proxy may have any shape, so only the columns that it has too are taken from the options.
        own = Reading(
            reading.column,
            dates=reading.dates,
            encoding=reading.encoding,
            skip_bad_rows=reading.skip_bad_rows,
        )
        reader = replace(reader_for(own, "leaderboard"), found_columns=set())
        hints["proxy"] = proxy_standings(informing.proxy, items, reader)
    board: Leaderboard = method.fit(
        evidence, threads=fitting.threads, proxy_judge=informing.proxy_judge or None, **hints
    )
    return board
