"""The commands about pairs of items: how one stands, and which to ask about."""

from typing import Annotated

from typer import Argument, Option

from prefrank.cli.arguments import check_level, checked_output
from prefrank.cli.options import Fitting, Level, Source, Writing, with_shared_options
from prefrank.cli.reading import Reading
from prefrank.core.messages import PrefrankError


@with_shared_options
def compare(
    source: Source,
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    user: Annotated[str | None, Option(metavar="ID", help="Ask about one user, not everybody.")] = None,
    advantage: Annotated[bool, Option("--advantage", help="Give A the first side's advantage.")] = False,
    level: Level = 0.95,
) -> None:
    """Give the chance that A is preferred to B, and why."""
    import polars as pl

    from prefrank.cli.models import model_in

    output = checked_output(writing, source)
    check_level(level)
    if user is None:
        answer = model_in(source, "leaderboard", reading, fitting).compare(
            a, b, level=level, advantage=advantage
        )
        facts, sentence, reasons = vars(answer), answer.explanation, pl.DataFrame()
    elif advantage:
        raise PrefrankError("--advantage is for a leaderboard. Leave out either it or --user.")
    else:
        answer = model_in(source, "personal", reading, fitting).compare(a, b, user=user)
        facts = {
            key: getattr(answer, key)
            for key in ("user", "a", "b", "probability", "preferred", "calibrated", "explanation")
        }
        sentence, reasons = answer.summary, answer.reasons
    if output.format == "json":
        output.document(facts | ({} if user is None else {"reasons": reasons}))
    elif output.format == "table":
        output.page(sentence, reasons)
    else:
        row = pl.DataFrame([facts])
        output.table([row if reasons.is_empty() else row.join(reasons, how="cross", maintain_order="right")])


@with_shared_options
def next_pairs(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    pairs: Annotated[int, Option(min=1, help="How many comparisons to propose.")] = 10,
    top: Annotated[int | None, Option(min=1, help="Settle only this many leading places.")] = None,
    new_item: Annotated[
        list[str] | None, Option(metavar="ID", help="An item with no games yet; may be repeated.")
    ] = None,
) -> None:
    """List the comparisons that are most worth collecting."""
    from prefrank.cli.models import model_in

    output = checked_output(writing, source)
    board = model_in(source, "leaderboard", reading, fitting)
    output.table([board.next_pairs(pairs, top=top, new_items=new_item or ())])
