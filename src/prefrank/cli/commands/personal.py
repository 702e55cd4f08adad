"""The commands that rank for each user."""

from typing import Annotated

from typer import Option

from prefrank.cli.arguments import checked_output, parse_top
from prefrank.cli.options import Fitting, Goal, Scheduler, Source, Writing, with_shared_options
from prefrank.cli.reading import Reading, newcomers_in
from prefrank.core.messages import PrefrankError, counted, import_extra, note, warn


@with_shared_options
def recommend(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    user: Annotated[
        list[str] | None, Option(metavar="ID", help="Rank only for this user; may be repeated.")
    ] = None,
    top: Annotated[str, Option(metavar="N|all", help="Items for each user.")] = "10",
    candidates: Annotated[
        str | None, Option(metavar="FILE", help="The items to rank: item, or user,item.")
    ] = None,
    include_rated: Annotated[
        bool, Option("--include-rated", help="Keep the items that a user has rated.")
    ] = False,
    new: Annotated[
        str | None, Option(metavar="FILE", help="Evidence of new users, ranked without a refit.")
    ] = None,
    goal: Goal = "like",
    labels: Annotated[str | None, Option(metavar="FILE", help="A title for each item.")] = None,
    scheduler: Scheduler = None,
) -> None:
    """Rank the items for each user."""
    import polars as pl

    from prefrank.cli.models import model_in
    from prefrank.numerics.threads import computing
    from prefrank.personal.ranking.job import labelled
    from prefrank.personal.ranking.ranker import ranking_job
    from prefrank.reading.builders.side_files import read_candidates, read_labels

    count = parse_top(top)
    if scheduler is None:
        output = checked_output(writing, source, candidates, new, labels)
    elif writing.output is None or writing.format is not None:
        raise PrefrankError("--scheduler writes a folder of Parquet parts. Pass -o DIR/, and no --format.")
    else:
        import_extra("distributed", "cluster", "--scheduler")
    items = (
        None if candidates is None else read_candidates(candidates, reading.encoding, reading.skip_bad_rows)
    )
    titles = None if labels is None else read_labels(labels, reading.encoding, reading.skip_bad_rows)
    newcomers = None if new is None else newcomers_in(new, reading)
    ranker = model_in(source, "personal", reading, fitting, reads_more=new is not None)
    if titles is not None and not ranker.items.cast(pl.String).is_in(titles["item"].implode()).any():
        warn(f"No id in {labels} is that of an item, so the labels are blank. Check its item column.")
    if newcomers is not None:
        ranker = ranker.for_new_users(newcomers, threads=fitting.threads)
    if scheduler is not None and writing.output is not None:
        from prefrank.cluster import recommend_on_cluster

        parts = recommend_on_cluster(
            ranker,
            scheduler,
            writing.output,
            user or None,
            count,
            candidates=items,
            include_rated=include_rated,
            goal=goal,
            labels=titles,
        )
        note(f"{writing.output} holds {counted(len(parts), 'part')}.")
        return
    blocks = ranking_job(
        ranker, user or None, count, candidates=items, include_rated=include_rated, goal=goal
    ).stream()
    with computing(fitting.threads):
        output.table(labelled(block, titles) for block in blocks)
