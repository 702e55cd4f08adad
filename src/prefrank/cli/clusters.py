"""From a command's options to a fit on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from prefrank.cli.models import ModelSource, configured
from prefrank.cluster import connected
from prefrank.cluster.splitting import is_parquet_folder, kind_in
from prefrank.core.messages import PrefrankError
from prefrank.core.spelling import option

if TYPE_CHECKING:
    from prefrank.cluster.fitting import ClusterFit

_METHODS = {"ratings": "ordinal-factors", "events": "sequence"}
_TAKEN = ("column", "duplicates", "skip_bad_rows", "dates", "encoding", "target_event")


def asks_for_cluster_fit(source: ModelSource) -> bool:
    """Say whether ``recommend --scheduler`` should also fit on the cluster, and not only rank there."""
    return set(source.fitting.method or ()) <= set(_METHODS.values()) and is_parquet_folder(source.path)


@contextmanager
def cluster_fit(source: ModelSource, scheduler: str) -> Iterator["ClusterFit"]:
    """Yield a fit, while connected."""
    from prefrank.cluster.fitting import fit_on_cluster

    given = vars(source.reading) | vars(source.describing) | {"new": source.new}
    if refused := [option(name) for name, value in given.items() if value and name not in _TAKEN]:
        raise PrefrankError(
            f"A fit on a cluster does not take {' or '.join(refused)}. Leave that out, or run `prefrank fit` "
            "without --scheduler; the saved model can still rank on the cluster."
        )
    method, reader = source.method(None), source.reader()
    options: dict[str, Any] = {
        name: getattr(reader, name) for name in ("columns", "duplicates", "skip_bad_rows", "dates")
    }
    with connected(scheduler) as client:
        method = method or configured(_METHODS[kind_in(source.path, client, reader)], source.fitting)
        yield fit_on_cluster(
            source.path, client, method, target_event=source.describing.target_event, **options
        )
