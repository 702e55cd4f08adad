"""The commands. Each checks what is cheap to check before it reads or fits anything."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from prefrank.cli.arguments import check_apart, check_level, checked_output, parse_anchor, parse_top
from prefrank.cli.options import Fitting, Reading, Writing, with_shared_options
from prefrank.messages import PrefrankError, counted, import_extra, note, warn
from prefrank.methods import METHODS, method_class
from prefrank.writing.files import check_writable, whole_file

Source = Annotated[str, Argument(metavar="SOURCE", help="A file of evidence, - for stdin, or a saved model.")]
EvidenceFile = Annotated[str, Argument(metavar="EVIDENCE", help="A file of evidence, or - for stdin.")]
Goal = Annotated[
    Literal["like", "next"], Option(help="What a user would rate highest, or will pick up and like.")
]
Level = Annotated[float, Option(help="The level of the intervals.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page to share.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]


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

    from prefrank.cli.models import model_in, newcomers_in
    from prefrank.numerics.threads import computing
    from prefrank.personal.job import labelled
    from prefrank.personal.ranker import ranking_job
    from prefrank.reading.lists import read_candidates, read_labels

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


@with_shared_options
def leaderboard(
    source: Source,
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    scale: Annotated[
        Literal["logit", "elo", "share"], Option(help="Log-odds, Elo points, or shares of 1.")
    ] = "logit",
    anchor: Annotated[str | None, Option(metavar="ITEM=VALUE", help="Hold one item at a value.")] = None,
    level: Level = 0.95,
    report: Report = None,
) -> None:
    """Rank the items once for everybody, with intervals."""
    from prefrank.cli.models import model_in
    from prefrank.leaderboard.summary import narrowed
    from prefrank.writing.display import fits_terminal

    output = checked_output(writing, source, report=report)
    held = None if anchor is None else parse_anchor(anchor)
    check_level(level)
    board = model_in(source, "leaderboard", reading, fitting)
    table, effects = board.table(scale=scale, anchor=held, level=level), board.effects(level=level)
    if report is not None:
        from prefrank.report import leaderboard_page

        _write_page(
            report,
            leaderboard_page(
                board, title=_title("Leaderboard", source), scale=scale, anchor=held, level=level
            ),
        )
    if output.format == "json":
        circles = {"circles": board.circles()} if board.verdict else {}
        output.document({"items": table, "effects": effects, "warnings": board.warnings} | circles)
    elif output.format == "table":
        cramped = output.is_terminal and not fits_terminal(table)
        output.page(narrowed(table) if cramped else table, effects, board.circles())
    else:
        for name, estimate, se, low, high in effects.iter_rows():
            note(f"Effect {name}: {estimate:.4f}, se {se:.4f}, interval {low:.4f} to {high:.4f}.")
        output.table([table])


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


@with_shared_options
def evaluate(
    source: EvidenceFile,
    reading: Reading,
    fitting: Fitting,
    writing: Writing,
    family: Annotated[
        Literal["personal", "leaderboard"] | None, Option(help="Which kind of ranking to judge.")
    ] = None,
    split: Annotated[Literal["random", "user", "time"], Option(help="How evidence is held out.")] = "random",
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
    report: Report = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure methods on held-out evidence. Repeat --method to choose them."""
    from prefrank import evaluation
    from prefrank.cli.models import evidence_in, several_configured

    output = checked_output(writing, source, report=report)
    if fitting.settings and not fitting.method:
        raise PrefrankError("--set needs --method here, to say whose setting it is.")
    chosen = several_configured(fitting.method, fitting) if fitting.method else None
    result = evaluation.evaluate(
        evidence_in(source, reading),
        chosen,
        family=family,
        split=split,
        test=test,
        repeats=repeats,
        tune=tune,
        k=k,
        top=top,
        goal=goal,
        liked=liked,
        seed=fitting.seed or 0,
        threads=fitting.threads,
        client=scheduler,
    )
    note(result.protocol)
    if report is not None:
        from prefrank.report import evaluation_page

        _write_page(report, evaluation_page(result, title=_title("Evaluation", source)))
    output.table([result.summary() if output.format == "table" else result.table()])


@with_shared_options
def fit(
    source: EvidenceFile,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    reading: Reading,
    fitting: Fitting,
) -> None:
    """Fit a model and save it. Without --method, ratings get a personal model and the rest a leaderboard."""
    from prefrank.cli.models import fitted
    from prefrank.storage import save
    from prefrank.writing.tables import EXTENSIONS

    check_writable(output)
    check_apart([source], [output])
    if output.suffix.lower()[1:] in EXTENSIONS:
        raise PrefrankError(f"fit writes a model, not a table. Name it {output.with_suffix('.prefrank')}.")
    model = fitted(source, None, reading, fitting)
    save(model, output)
    note(f"Saved a {METHODS[model.method.name].family} model, fitted by {model.method.name}, as {output}.")


@with_shared_options
def methods(writing: Writing) -> None:
    """List each method, the evidence it takes, and its settings and defaults."""
    import polars as pl

    output, rows = checked_output(writing), []
    parts = []
    for name, entry in METHODS.items():
        kind = method_class(name)
        takes = ", ".join(evidence.kind for evidence in kind.takes)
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


def _title(kind: str, source: str) -> str:
    return kind if source == "-" else f"{kind}: {Path(source).stem}"


def _write_page(path: Path, page: str) -> None:
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
