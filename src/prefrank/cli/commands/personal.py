"""The commands that rank for each user, find similar items, and give each respondent's weights."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from prefrank.cli.options import (
    Describing,
    Fitting,
    Goal,
    Labels,
    Reading,
    Report,
    Restricting,
    Scheduler,
    Source,
    Title,
    Top,
    Writing,
    parse_top,
)
from prefrank.cli.outputs import check_title, checked_output, page_title, write_page
from prefrank.core.messages import PrefrankError, counted, import_extra, note, recorded_warnings

if TYPE_CHECKING:
    import polars as pl

    from prefrank.cli.models import ModelSource


def recommend(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    describing: Describing,
    restricting: Restricting,
    writing: Writing,
    user: Annotated[
        list[str] | None, Option(metavar="ID", help="Rank only for this user; may be repeated.")
    ] = None,
    top: Top = "10",
    include_rated: Annotated[
        bool, Option("--include-rated", help="Keep the items that a user has rated or taken.")
    ] = False,
    new: Annotated[
        str | None, Option(metavar="FILE", help="Evidence of new users, ranked without a refit.")
    ] = None,
    goal: Goal = "like",
    why: Annotated[
        bool, Option("--why", help="Name the user's own items that did most for each row.")
    ] = False,
    unknown: Annotated[
        Literal["error", "popular"], Option(help="What a user whom the model does not know gets.")
    ] = "error",
    labels: Labels = None,
    title: Title = None,
    report: Report = None,
    scheduler: Scheduler = None,
) -> None:
    """Rank the items for each user."""
    from prefrank.cli.labels import LabelFile
    from prefrank.cli.models import ModelSource
    from prefrank.numerics.threads import computing
    from prefrank.personal.lists.job import labelled
    from prefrank.personal.lists.request import ListRequest, ranking_job
    from prefrank.personal.utilities import over_products

    count, folder, files = parse_top(top), writing.output, (*restricting.files, *describing.files)
    if scheduler is None:
        output = checked_output(writing, source, new, labels, *files, report=report)
    elif report is not None:
        raise PrefrankError("--report ranks only a few users, so it needs no cluster. Leave out --scheduler.")
    elif folder is None or writing.format is not None:
        raise PrefrankError("--scheduler writes a folder of Parquet parts. Pass -o DIR/, and no --format.")
    else:
        import_extra("distributed", "cluster", "--scheduler")
    check_title(title, report)
    options: dict[str, Any] = {"goal": goal, "include_rated": include_rated, "why": why, "unknown": unknown}
    titles = LabelFile(labels, reading)
    given = ModelSource(source, reading, fitting, new, describing=describing)
    if scheduler is not None and folder is not None:
        from prefrank.cli.clusters import asks_for_cluster_fit, cluster_fit

        if asks_for_cluster_fit(given):
            if folder.resolve().is_relative_to(Path(source).resolve()):
                raise PrefrankError(f"{folder} lies in {source}, which is read. Write the lists elsewhere.")
            options |= _rules_in(restricting, reading)
            with cluster_fit(given, scheduler) as fit:
                titles.check(fit.items)
                parts = fit.recommend(folder, user or None, count, labels=titles.table, **options)
            note(f"{folder} holds {counted(len(parts), 'part')}.")
            return
    with recorded_warnings() as of_the_model:
        ranker, rules = _ranker_and_rules(given, restricting)
        ranker = given.for_newcomers(ranker)
        if ranker.option_attributes and restricting.candidates is not None:
            # A table of products takes from -c only the columns that it has.
            reader = reading.only("column", "encoding", "skip_bad_rows").reader(None, set())
            ranker, rules["candidates"] = over_products(ranker, restricting.candidates, reader)
        titles.check(ranker.items)
        options |= rules
    with computing(fitting.threads):
        if scheduler is not None and folder is not None:
            from prefrank.cluster import recommend_on_cluster

            parts = recommend_on_cluster(
                ranker, scheduler, folder, user or None, count, labels=titles.table, **options
            )
            note(f"{folder} holds {counted(len(parts), 'part')}.")
            return
        with recorded_warnings() as of_the_request:
            job = ranking_job(ranker, user or None, ListRequest(top=count, **options))
        if report is not None:
            from prefrank.report.recommendations import page_of_job

            heading = page_title("Recommendations", source, title)
            write_page(report, page_of_job(ranker, job, heading, titles.table, of_the_model + of_the_request))
        blocks = (labelled(block, titles.table) for block in job.stream())
        output.table(map(_flattened, blocks) if why and output.format not in ("json", "parquet") else blocks)


def similar(
    source: Source,
    items: Annotated[list[str], Argument(metavar="ITEM...", help="The ids of one or more items.")],
    reading: Reading,
    fitting: Fitting,
    describing: Describing,
    restricting: Restricting,
    writing: Writing,
    top: Top = "10",
    labels: Labels = None,
) -> None:
    """List the items that are most like each of some items."""
    from prefrank.cli.labels import LabelFile
    from prefrank.cli.models import ModelSource
    from prefrank.personal.lists.job import labelled

    count = parse_top(top)
    output = checked_output(writing, source, *restricting.files, labels, *describing.files)
    titles, given = LabelFile(labels, reading), ModelSource(source, reading, fitting, describing=describing)
    ranker, rules = _ranker_and_rules(given, restricting)
    if ranker.option_attributes:
        rules = _rules_in(restricting, reading)
    titles.check(ranker.items)
    output.table([labelled(ranker.similar(items, count, threads=fitting.threads, **rules), titles.table)])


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
    from prefrank.cli.models import ModelSource

    output = checked_output(writing, source, new)
    given = ModelSource(source, reading, fitting, new, default="mixed-logit")
    output.table([given.for_newcomers(given.model("personal")).utilities(user or None)])


def _ranker_and_rules(given: "ModelSource", restricting: Restricting) -> tuple[Any, dict[str, Any]]:
    """Read the rules before a long fit. Candidates that have attributes are products, and are read later."""
    ranker = given.model("personal") if given.is_saved else None
    evidence = given.evidence("personal") if ranker is None else ranker.history.evidence
    if getattr(evidence, "attributes", None):
        restricting = replace(restricting, candidates=None)
    rules = _rules_in(restricting, given.reading)
    if ranker is not None:
        return ranker, rules
    method = given.method("personal")
    if method is None or "features" in method.honours or not (restricting.filter or restricting.max_per):
        return given.fitted(evidence, "personal"), rules
    # Features that the method cannot learn from still serve the rules.
    without = replace(given, describing=replace(given.describing, item_features=None))
    return without.fitted(evidence, "personal").with_features(**given.features(evidence.items, None)), rules


def _rules_in(restricting: Restricting, reading: Reading) -> dict[str, Any]:
    """Return the rules as the arguments of ``recommend``, with their files read."""
    from prefrank.reading.builders.side_files import read_candidates

    files = {"candidates": restricting.candidates, "exclude": restricting.exclude}
    return vars(restricting) | {
        name: read_candidates(path, reading.encoding, reading.skip_bad_rows)
        for name, path in files.items()
        if path is not None
    }


def _flattened(rows: "pl.DataFrame") -> "pl.DataFrame":
    """Join each list of reasons into one cell, for the formats that have no lists."""
    import polars as pl

    return rows.with_columns(pl.col("because").cast(pl.List(pl.String)).list.join("|"))
