"""The commands that rank for each user, and that find similar items."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from prefrank.cli.arguments import checked_output, parse_top
from prefrank.cli.labels import check_labels, labels_in
from prefrank.cli.options import (
    Describing,
    Fitting,
    Goal,
    Labels,
    Report,
    Restricting,
    Scheduler,
    Source,
    Top,
    Writing,
    with_shared_options,
)
from prefrank.cli.pages import Title, page_title, write_page
from prefrank.cli.reading import Reading, evidence_in, newcomers_in, options_reader, two_files
from prefrank.core.messages import PrefrankError, counted, import_extra, note, recorded_warnings

if TYPE_CHECKING:
    import polars as pl


@with_shared_options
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
    from prefrank.cli.clusters import asks_for_cluster_fit, cluster_fit
    from prefrank.numerics.threads import computing
    from prefrank.personal.lists.job import labelled
    from prefrank.personal.lists.request import ListRequest, ranking_job
    from prefrank.personal.utilities import over_products

    count = parse_top(top)
    if scheduler is None:
        output = checked_output(
            writing, source, *restricting.files, new, labels, *describing.files, report=report
        )
    elif report is not None:
        raise PrefrankError("--report ranks only a few users, so it needs no cluster. Leave out --scheduler.")
    elif writing.output is None or writing.format is not None:
        raise PrefrankError("--scheduler writes a folder of Parquet parts. Pass -o DIR/, and no --format.")
    else:
        import_extra("distributed", "cluster", "--scheduler")
    options: dict[str, Any] = {"include_rated": include_rated, "why": why, "unknown": unknown}
    titles = labels_in(labels, reading)
    if scheduler is not None and writing.output is not None and asks_for_cluster_fit(source, fitting):
        if writing.output.resolve().is_relative_to(Path(source).resolve()):
            raise PrefrankError(
                f"{writing.output} lies in {source}, which is read. Write the lists elsewhere."
            )
        refused = ["--new"] * (new is not None)
        options |= _rules_in(restricting, reading)
        with cluster_fit(source, scheduler, reading, fitting, describing, *refused) as fit:
            check_labels(titles, fit.items, labels)
            parts = fit.recommend(writing.output, user or None, count, labels=titles, goal=goal, **options)
        note(f"{writing.output} holds {counted(len(parts), 'part')}.")
        return
    with recorded_warnings() as of_the_model:
        with two_files(reading, active=new is not None):
            ranker, rules = _ranker_and_rules(
                source, reading, fitting, describing, restricting, new is not None
            )
            newcomers = None if new is None else newcomers_in(new, reading, ranker)
        if newcomers is not None:
            ranker = ranker.for_new_users(newcomers, threads=fitting.threads)
        if ranker.option_attributes and restricting.candidates is not None:
            ranker, rules["candidates"] = over_products(
                ranker, restricting.candidates, options_reader(reading)
            )
        check_labels(titles, ranker.items, labels)
        options |= rules
    with computing(fitting.threads):
        if scheduler is not None and writing.output is not None:
            from prefrank.cluster import recommend_on_cluster

            parts = recommend_on_cluster(
                ranker, scheduler, writing.output, user or None, count, labels=titles, goal=goal, **options
            )
            note(f"{writing.output} holds {counted(len(parts), 'part')}.")
            return
        with recorded_warnings() as of_the_request:
            job = ranking_job(ranker, user or None, ListRequest(top=count, goal=goal, **options))
        if report is not None:
            from prefrank.report.recommendations import page_of_job

            heading = page_title("Recommendations", source, title)
            write_page(report, page_of_job(ranker, job, heading, titles, of_the_model + of_the_request))
        blocks = (labelled(block, titles) for block in job.stream())
        output.table(map(_flattened, blocks) if why and output.format not in ("json", "parquet") else blocks)


@with_shared_options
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
    from prefrank.personal.lists.job import labelled

    count, output = (
        parse_top(top),
        checked_output(writing, source, *restricting.files, labels, *describing.files),
    )
    titles = labels_in(labels, reading)
    ranker, rules = _ranker_and_rules(source, reading, fitting, describing, restricting, False)
    if ranker.option_attributes:
        rules = _rules_in(restricting, reading)
    check_labels(titles, ranker.items, labels)
    output.table([labelled(ranker.similar(items, count, threads=fitting.threads, **rules), titles)])


def _ranker_and_rules(
    source: str,
    reading: Reading,
    fitting: Fitting,
    describing: Describing,
    restricting: Restricting,
    has_new: bool,
) -> tuple[Any, dict[str, Any]]:
    """Read the rules before a long fit. Candidates that have attributes are products, and are read later."""
    from prefrank.cli.models import features_in, fitted_to, model_in, named_method
    from prefrank.model_files import is_model

    if is_model(source):
        ranker = model_in(source, "personal", reading, fitting, has_new, describing)
        evidence = ranker.history.evidence
    else:
        method = named_method("personal", fitting, describing)
        ranker, evidence = None, evidence_in(source, reading, "personal")
    if evidence.kind == "choices" and evidence.attributes:
        restricting = replace(restricting, candidates=None)
    rules = _rules_in(restricting, reading)
    if ranker is not None:
        return ranker, rules
    if method is None or "features" in method.honours or not (restricting.filter or restricting.max_per):
        return fitted_to(evidence, "personal", fitting, reading, describing), rules
    # Features that the method cannot learn from still serve the rules.
    ranker = fitted_to(evidence, "personal", fitting, reading, replace(describing, item_features=None))
    features = features_in(Describing(describing.item_features), reading, evidence.items, None)
    return ranker.with_features(**features), rules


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
