"""The commands that list the methods, and fit one."""

from pathlib import Path
from typing import Annotated

from typer import Option

from prefrank.cli.arguments import check_apart, checked_output
from prefrank.cli.options import (
    Describing,
    EvidenceFile,
    Fitting,
    Scheduler,
    Writing,
    with_shared_options,
)
from prefrank.cli.reading import Reading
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
    scheduler: Scheduler = None,
) -> None:
    """Fit a model and save it. Ratings and events get a personal model, and the rest a leaderboard."""
    from prefrank.cli.models import fitted
    from prefrank.model_files import save
    from prefrank.writing.tables import EXTENSIONS

    check_writable(output)
    check_apart([source, *describing.files], [output])
    if output.suffix.lower()[1:] in EXTENSIONS:
        raise PrefrankError(f"fit writes a model, not a table. Name it {output.with_suffix('.prefrank')}.")
    if scheduler is not None:
        from prefrank.cli.clusters import cluster_fit

        with cluster_fit(source, scheduler, reading, fitting, describing) as on_cluster:
            on_cluster.save(output)
        note(f"Saved a personal model, fitted by ordinal-factors, as {output}.")
        return
    model = fitted(source, None, reading, fitting, describing)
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
