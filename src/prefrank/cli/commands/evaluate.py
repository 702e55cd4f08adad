"""The command that measures methods."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from prefrank.cli.arguments import check_apart, checked_output
from prefrank.cli.options import (
    Describing,
    EvidenceFile,
    Fitting,
    Goal,
    Report,
    Scheduler,
    Writing,
    with_shared_options,
)
from prefrank.cli.pages import page_title, write_page
from prefrank.cli.reading import Reading, evidence_in
from prefrank.core.messages import PrefrankError, note


@with_shared_options
def evaluate(
    source: EvidenceFile,
    reading: Reading,
    fitting: Fitting,
    describing: Describing,
    writing: Writing,
    family: Annotated[
        Literal["personal", "leaderboard"] | None, Option(help="Which kind of ranking to judge.")
    ] = None,
    split: Annotated[
        Literal["random", "user", "time", "last", "user-time", "rolling"] | None,
        Option(help="How evidence is held out (default: random, or by time for a dated log)."),
    ] = None,
    since: Annotated[
        str | None, Option(metavar="DATE", help="The first day that --split time or rolling holds out.")
    ] = None,
    test_file: Annotated[
        str | None, Option(metavar="FILE", help="Your own test rows. All of EVIDENCE is then fitted.")
    ] = None,
    lists: Annotated[
        str | None, Option(metavar="FILE", help="Another program's lists, to judge too: user, rank, item.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Also write every forecast of --split rolling.")
    ] = None,
    test: Annotated[float, Option(help="The share that is held out.")] = 0.2,
    repeats: Annotated[int, Option(min=1, help="How many splits.")] = 3,
    tune: Annotated[
        bool, Option("--tune", help="Search each method's settings on the training part.")
    ] = False,
    k: Annotated[int, Option("--k", min=1, help="The cutoff of NDCG and precision.")] = 5,
    top: Annotated[
        int | None, Option(min=1, help="Also judge lists this long from the whole catalogue.")
    ] = None,
    goal: Goal = "like",
    liked: Annotated[float | None, Option(help="The lowest rating that is a hit.")] = None,
    include_rated: Annotated[
        bool, Option("--include-rated", help="With events, count items that a user takes again.")
    ] = False,
    report: Report = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure methods on held-out evidence. Repeat --method to choose them."""
    from prefrank import evaluation
    from prefrank.cli.models import features_in, several_configured
    from prefrank.writing.display import side_by_side
    from prefrank.writing.tables import Output

    output = checked_output(writing, source, test_file, lists, *describing.files, report=report)
    if predictions is not None and split != "rolling":
        raise PrefrankError("--predictions writes the forecasts of a back-test. Add --split rolling.")
    check_apart([source, test_file, lists], (writing.output, report, predictions))
    of_forecasts = None if predictions is None else Output.checked(predictions, None, writing.verbatim)
    if fitting.settings and not fitting.method:
        raise PrefrankError("--set needs --method here, to say whose setting it is.")
    chosen = several_configured(fitting.method, fitting) if fitting.method else None
    is_personal = lists is not None or any(method.family == "personal" for method in chosen or ())
    read_for = family or ("personal" if is_personal else None)
    evidence = evidence_in(source, reading, read_for)
    result = evaluation.evaluate(
        evidence,
        chosen,
        family=family,
        split=split,
        since=since,
        test_file=None if test_file is None else evidence_in(test_file, reading, read_for),
        lists=lists,
        test=test,
        repeats=repeats,
        tune=tune,
        k=k,
        top=top,
        goal=goal,
        liked=liked,
        include_rated=include_rated,
        target_event=describing.target_event,
        **features_in(describing, reading, evidence.items, evidence.users),
        seed=fitting.seed or 0,
        threads=fitting.threads,
        client=scheduler,
    )
    note(result.protocol)
    if report is not None:
        from prefrank.report import evaluation_page

        write_page(report, evaluation_page(result, title=page_title("Evaluation", source)))
    if of_forecasts is not None:
        of_forecasts.table([result.predictions()])
    if output.format == "table":
        output.page(*side_by_side(result.summary()))
    else:
        output.table([result.table()])
    note(result.verdict)
