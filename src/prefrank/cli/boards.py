"""From a command's SOURCE and options to a leaderboard."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from prefrank.cli.options import Fitting
from prefrank.cli.reading import Reading, reader_for, two_files

if TYPE_CHECKING:
    from prefrank.leaderboard.result.board import Leaderboard

Newer = Annotated[
    str | None,
    Option("--new", metavar="FILE", help="Newer games, which dynamic and elo take without a refit."),
]


def board_in(
    source: str,
    reading: Reading,
    fitting: Fitting,
    new: str | None = None,
    *,
    default: str | None = None,
) -> "Leaderboard":
    """Open or fit a leaderboard, by the ``default`` method if none is named, and give it any newer games."""
    from prefrank.cli.models import model_in
    from prefrank.leaderboard.result.outlook import updated
    from prefrank.model_files import is_model

    if default is not None and not fitting.method and not is_model(source):
        fitting = replace(fitting, method=[default])
    with two_files(reading, active=new is not None):
        board: Leaderboard = model_in(source, "leaderboard", reading, fitting, new is not None)
        return board if new is None else updated(board, new, reader_for(reading))
