"""From a command's SOURCE and options to a leaderboard."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from prefrank.cli.options import Fitting, Informing
from prefrank.cli.reading import Reading, evidence_in, reader_for, two_files
from prefrank.core.messages import PrefrankError

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard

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


def board_of(evidence: Any, reading: Reading, fitting: Fitting, informing: Informing) -> "Leaderboard":
    """Fit evidence, with any features and proxy."""
    from prefrank.cli.models import configured, features_in, model_in, named_method
    from prefrank.cli.options import Describing
    from prefrank.core.methods import default_method
    from prefrank.model_files import is_model

    method = named_method("leaderboard", fitting) or configured(
        default_method("leaderboard", evidence), fitting
    )
    roster = getattr(evidence, "roster", None)
    hints = features_in(
        Describing(informing.item_features), reading, roster.players if roster else evidence.items, None
    )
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
        hints["proxy"] = reader.evidence(informing.proxy, of_one_person=True)
    board: Leaderboard = method.fit(
        evidence, threads=fitting.threads, proxy_judge=informing.proxy_judge or None, **hints
    )
    return board
