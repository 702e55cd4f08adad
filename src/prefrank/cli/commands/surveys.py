"""The command that gives each respondent's weights, and what ``predict`` does with a model of choices."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from prefrank.cli.arguments import checked_output
from prefrank.cli.boards import UNINFORMED, board_in, board_of
from prefrank.cli.options import Fitting, Informing, Source, Writing, with_shared_options
from prefrank.cli.reading import Reading, evidence_in, newcomers_in, reader_for, two_files
from prefrank.core.messages import PrefrankError
from prefrank.core.methods import METHODS

if TYPE_CHECKING:
    import polars as pl

    from prefrank.reading import Reader


@with_shared_options
def utilities(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    user: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this user's weights; may be repeated.")
    ] = None,
    new: Annotated[
        str | None, Option(metavar="FILE", help="Answers of new users, who are placed without a refit.")
    ] = None,
) -> None:
    """Give each respondent's weights for the items and the attributes."""
    from prefrank.cli.models import model_in
    from prefrank.model_files import is_model

    output = checked_output(writing, source, new)
    if not (fitting.method or is_model(source)):
        fitting = replace(fitting, method=["mixed-logit"])
    with two_files(reading, active=new is not None):
        ranker = model_in(source, "personal", reading, fitting, new is not None)
        if new is not None:
            ranker = ranker.for_new_users(newcomers_in(new, reading, ranker), threads=fitting.threads)
    output.table([ranker.utilities(user or None)])


def predictor_in(
    source: str, reading: Reading, fitting: Fitting, new: str | None, informing: Informing
) -> Any:
    """Open or fit what ``predict`` asks: a mixed logit if choices name their users, or a leaderboard."""
    from prefrank.cli.models import fitted_to, model_in
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.leaderboard.fixtures import updated
    from prefrank.model_files import is_model, load

    is_personal = any(METHODS[name].family == "personal" for name in fitting.method or () if name in METHODS)
    if is_model(source):
        if load(source).method.family != "personal":
            return board_in(source, reading, fitting, new, informing)
        evidence = None
    else:
        evidence = evidence_in(source, reading, "personal" if is_personal else "leaderboard")
        is_plain = not fitting.method and reading.by is None and informing == UNINFORMED
        if not is_personal and not (is_plain and evidence.kind == "choices" and evidence.users is not None):
            board = board_of(evidence, reading, fitting, informing)
            return board if new is None else Leaderboard(updated(board.posterior, new, reader_for(reading)))
    if informing != UNINFORMED:
        raise PrefrankError("Here features and proxies are for a leaderboard. Leave them out.")
    if evidence is None:
        ranker = model_in(source, "personal", reading, fitting, new is not None)
    else:
        ranker = fitted_to(evidence, "personal", fitting, reading)
    return (
        ranker if new is None else ranker.updated(newcomers_in(new, reading, ranker), threads=fitting.threads)
    )


def predicted(model: Any, source: str, reader: "Reader", threads: int | None) -> "pl.DataFrame":
    """Return the forecasts or the shares of a model of either family."""
    from prefrank.numerics.threads import computing

    if model.method.family == "leaderboard":
        from prefrank.leaderboard.fixtures import predictions

        return predictions(model.posterior, source, reader)
    from prefrank.personal.utilities import shares_of

    with computing(threads):
        return shares_of(model, source, reader)
