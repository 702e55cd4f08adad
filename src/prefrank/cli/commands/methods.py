"""The commands that list the methods, and fit one."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from prefrank.cli.arguments import check_apart, checked_output
from prefrank.cli.options import (
    Describing,
    EvidenceFile,
    Fitting,
    Informing,
    Proxy,
    ProxyJudge,
    Scheduler,
    Writing,
    with_shared_options,
)
from prefrank.cli.reading import Reading, reader_for
from prefrank.core.messages import PrefrankError, note
from prefrank.core.methods import METHODS, method_class
from prefrank.writing.files import check_writable


@with_shared_options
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
    from prefrank.cli.boards import board_in
    from prefrank.cli.models import fitted, model_in
    from prefrank.model_files import is_model, load, save
    from prefrank.writing.tables import EXTENSIONS

    check_writable(output)
    check_apart([source, new, proxy, *describing.files], [output])
    if output.suffix.lower()[1:] in EXTENSIONS:
        raise PrefrankError(f"fit writes a model, not a table. Name it {output.with_suffix('.prefrank')}.")
    if new is not None and (scheduler is not None or not is_model(source)):
        raise PrefrankError(
            "--new adds rows to a saved model, on this machine. Give the model as the source."
        )
    has_proxy = proxy is not None or bool(proxy_judge)
    if has_proxy and (scheduler is not None or describing.user_features):
        raise PrefrankError("A proxy is for a leaderboard, which takes no --scheduler or --user-features.")
    if scheduler is not None:
        from prefrank.cli.clusters import cluster_fit

        with cluster_fit(source, scheduler, reading, fitting, describing) as on_cluster:
            on_cluster.save(output)
        note(f"Saved a personal model, fitted by {on_cluster.method.name}, as {output}.")
        return
    if has_proxy or (new is not None and load(source).method.family == "leaderboard"):
        model: Any = board_in(
            source, reading, fitting, new, Informing(describing.item_features, proxy, proxy_judge)
        )
    elif new is None and describing.files and is_model(source):
        model = model_in(source, "personal", reading, fitting, describing=describing)
    elif new is None:
        model = fitted(source, None, reading, fitting, describing)
    else:
        from prefrank.personal.model import reader_like

        ranker = model_in(source, "personal", reading, fitting, True, describing)
        model = ranker.updated(
            reader_like(ranker, reader_for(reading)).evidence(new), threads=fitting.threads
        )
    save(model, output)
    note(f"Saved a {model.method.family} model, fitted by {model.method.name}, as {output}.")


@with_shared_options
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
