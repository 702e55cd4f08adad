"""Fitting and ranking on a Dask cluster. Dask itself is imported only when it is needed."""

from prefrank.cluster.connection import connected
from prefrank.cluster.ranking import recommend_on_cluster

__all__ = ["connected", "recommend_on_cluster"]
