"""From a command's options to a fit on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from prefrank.cli.models import configured
from prefrank.cli.options import Describing, Fitting
from prefrank.cli.reading import Reading, reader_for
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import option

if TYPE_CHECKING:
    from prefrank.cluster.fitting import ClusterFit

_METHODS = {"ratings": "ordinal-factors", "events": "sequence"}
_TAKEN = ("column", "duplicates", "skip_bad_rows", "dates", "encoding", "target_event")


def asks_for_cluster_fit(source: str, fitting: Fitting) -> bool:
    """Say whether ``recommend --scheduler`` should also fit on the cluster, and not only rank there."""
    from prefrank.cluster.splitting import is_parquet_folder

    return set(fitting.method or ()) <= set(_METHODS.values()) and is_parquet_folder(source)


@contextmanager
def cluster_fit(
    source: str, scheduler: str, reading: Reading, fitting: Fitting, describing: Describing, *others: str
) -> Iterator["ClusterFit"]:
    """Yield a fit, while connected. ``others`` are more options that were given, and that it cannot take."""
    from prefrank.cluster import connected
    from prefrank.cluster.fitting import fit_on_cluster
    from prefrank.cluster.splitting import kind_in

    given = vars(reading) | vars(describing)
    refused = [option(name) for name, value in given.items() if value and name not in _TAKEN]
    if refused := [*refused, *others]:
        raise PrefrankError(
            f"A fit on a cluster does not take {' or '.join(refused)}. Leave that out, or run `prefrank fit` "
            "without --scheduler; the saved model can still rank on the cluster."
        )
    if len(fitting.method or ()) > 1:
        raise PrefrankError("Give --method once. To set several methods side by side, use evaluate.")
    reader = reader_for(reading)
    options: dict[str, Any] = {
        name: getattr(reader, name) for name in ("columns", "duplicates", "skip_bad_rows", "dates")
    }
    with connected(scheduler) as client:
        name = fitting.method[0] if fitting.method else _METHODS[kind_in(source, client, reader)]
        method: Any = configured(name, fitting)
        yield fit_on_cluster(source, client, method, target_event=describing.target_event, **options)
