"""The commands that list and measure methods, and that save and serve a model."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from prefrank import server
from prefrank.cli.options import (
    Describing,
    EvidenceFile,
    Fitting,
    Goal,
    Host,
    Informing,
    Labels,
    Port,
    Proxy,
    ProxyJudge,
    Rate,
    Reading,
    Report,
    Scheduler,
    Writing,
)
from prefrank.cli.outputs import check_apart, checked_output, page_title, write_page
from prefrank.core.messages import PrefrankError, note
from prefrank.core.methods import METHODS, method_class
from prefrank.writing.files import check_writable


def methods(writing: Writing) -> None:
    """List each method, the evidence it takes, and its settings and defaults."""
    import polars as pl

    output, rows = checked_output(writing), []
    parts = []
    for name, entry in METHODS.items():
        kind = method_class(name)
        takes = ", ".join(vars(evidence)["kind"] for evidence in kind.takes)
        settings = [
            {"setting": s.name, "default": str(s.default).lower(), "allowed": s.allowed, "meaning": s.meaning}
            for s in kind.settings().values()
        ]
        lines = ["  {setting}={default}: {meaning} Takes {allowed}.".format(**each) for each in settings]
        parts.append([f"{name} ({entry.family}) takes {takes}", *lines])
        rows += [{"method": name, "family": entry.family, "takes": takes} | setting for setting in settings]
    if output.format == "table":
        output.page(*parts)
    else:
        output.table([pl.DataFrame(rows)])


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
    from prefrank.cli.models import ModelSource, several_configured
    from prefrank.reading.builders.side_files import read_lists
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
    reader = reading.reader(family or ("personal" if is_personal else None))
    evidence, given = reader.evidence(source), ModelSource(source, reading, fitting, describing=describing)
    result = evaluation.evaluate(
        evidence,
        chosen,
        family=family,
        split=split,
        since=since,
        test_file=None if test_file is None else reader.evidence(test_file),
        lists=None if lists is None else read_lists(lists, reading.encoding, reading.skip_bad_rows),
        test=test,
        repeats=repeats,
        tune=tune,
        k=k,
        top=top,
        goal=goal,
        liked=liked,
        include_rated=include_rated,
        target_event=describing.target_event,
        **given.features(evidence.items, evidence.users),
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


def fit(
    source: EvidenceFile,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    reading: Reading,
    fitting: Fitting,
    describing: Describing,
    new: Annotated[
        str | None, Option(metavar="FILE", help="Newer rows, which a saved model takes without a refit.")
    ] = None,
    proxy: Proxy = None,
    proxy_judge: ProxyJudge = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model and save it. Ratings and events get a personal model, and the rest a leaderboard."""
    from prefrank.cli.models import ModelSource
    from prefrank.model_files import save
    from prefrank.writing.tables import EXTENSIONS

    check_writable(output)
    check_apart([source, new, proxy, *describing.files], [output])
    if output.suffix.lower()[1:] in EXTENSIONS:
        raise PrefrankError(f"fit writes a model, not a table. Name it {output.with_suffix('.prefrank')}.")
    given = ModelSource(source, reading, fitting, new, Informing(None, proxy, proxy_judge), describing)
    if new is not None and (scheduler is not None or not given.is_saved):
        raise PrefrankError(
            "--new adds rows to a saved model, on this machine. Give the model as the source."
        )
    if given.informing and (scheduler is not None or describing.user_features):
        raise PrefrankError("A proxy is for a leaderboard, which takes no --scheduler or --user-features.")
    if scheduler is not None:
        from prefrank.cli.clusters import cluster_fit

        with cluster_fit(given, scheduler) as on_cluster:
            on_cluster.save(output)
        note(f"Saved a personal model, fitted by {on_cluster.method.name}, as {output}.")
        return
    if given.informing or (new is not None and given.family == "leaderboard"):
        model: Any = given.board()
    elif new is not None:
        from prefrank.numerics.threads import computing
        from prefrank.personal.model import reader_like
        from prefrank.personal.updating import updated_with_features

        bare = replace(describing, item_features=None, user_features=None)
        ranker = replace(given, describing=bare).model("personal")
        rows = reader_like(ranker, reading.reader()).evidence(new)
        with computing(fitting.threads):
            model = updated_with_features(
                ranker, rows, **given.features(ranker.history.items, ranker.history.users)
            )
    elif given.is_saved and describing.files:
        model = given.model("personal")
    else:
        model = given.fitted(given.evidence(None), None)
    save(model, output)
    note(f"Saved a {model.method.family} model, fitted by {model.method.name}, as {output}.")


def serve(
    model: Annotated[Path, Argument(metavar="MODEL", help="A saved model. A replaced file is picked up.")],
    host: Host = server.HOST,
    port: Port = server.PORT,
    workers: Annotated[int, Option(metavar="N", help="Processes, each with its own copy of the model.")] = 1,
    rate: Rate = server.RATE,
    labels: Labels = None,
) -> None:
    """Put a saved model behind a JSON API. Other machines need the key in PREFRANK_KEY."""
    from prefrank.cli.labels import LabelFile

    table = LabelFile(labels, Reading()).table
    names = None if table is None else dict(table.select("item", "label").drop_nulls().iter_rows())
    server.serve(model, host=host, port=port, workers=workers, rate=rate, labels=names)
