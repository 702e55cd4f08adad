"""A table of the items' features, as regressors for the prior's mean."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, note, some_of
from prefrank.evidence import Ids
from prefrank.evidence.features import Features, cells_as_text, numbers_and_days, tag_rows
from prefrank.leaderboard.terms.priors import Regressors

_MAX_REGRESSORS = 1_000
"""Each sweep inverts a matrix of this size."""


def feature_regressors(features: Features, items: Ids) -> Regressors:
    """Return a column for each number, each entry of a vector, and each tag that two items share.

    A number is standardised, so that its unit does not matter. A blank is taken as the mean.
    """
    found: dict[str, tuple[Floats, float]] = {}
    unused, row = [], features.ids.find(items.values)
    for cells in features.cells:
        columns = _numbers(cells)
        scaled = {name: (x, float(np.nanstd(x))) for name, x in columns.items()} if columns else _tags(cells)
        varying = {name: part for name, part in scaled.items() if part[1] > 0}
        found |= varying
        unused += [cells.name] * (not varying)
        if len(found) > _MAX_REGRESSORS:
            raise PrefrankError(
                f"{features.source} has more than {_MAX_REGRESSORS:,} numbers and tags, which is the limit "
                "for a leaderboard. Keep the columns that should matter most."
            )
    if not found:
        raise PrefrankError(
            f"No column of {features.source} has numbers that vary, or a tag that two items share."
        )
    if unused:
        note(
            "Not used as features, since no two items can be compared by them: "
            f"{some_of(unused, len(unused))}."
        )
    matrix = np.column_stack([np.append((x - np.nanmean(x)) / scale, 0)[row] for x, scale in found.values()])
    return Regressors(tuple(found), np.nan_to_num(matrix), np.array([scale for _, scale in found.values()]))


def _numbers(cells: pl.Series) -> dict[str, Floats]:
    """Return the column as numbers, a date being in years, or nothing if it holds anything else."""
    if cells.null_count() == len(cells):
        return {}
    if isinstance(cells.dtype, pl.List):
        if not cells.dtype.inner.is_numeric():
            return {}
        entries = range(cells.list.len().drop_nulls().to_numpy().max())
        floats = cells.cast(pl.List(pl.Float64)).list
        return {f"{cells.name}[{at}]": floats.get(at, null_on_oob=True).to_numpy() for at in entries}
    plain, days = numbers_and_days(cells_as_text(cells))
    for numbers in (plain, days / 365.25):
        if numbers.null_count() == cells.null_count() and (numbers.abs() < 1e150).all():
            return {cells.name: numbers.to_numpy()}
    return {}


def _tags(cells: pl.Series) -> dict[str, tuple[Floats, float]]:
    rows = tag_rows(cells_as_text(cells))
    shared = rows.group_by("tag").agg("row").filter(pl.col("row").list.len().is_between(2, len(cells) - 1))
    return {
        f"{cells.name}={tag}": (np.bincount(holders, minlength=len(cells)).astype(np.float64), 1.0)
        for tag, holders in shared.sort("tag").head(_MAX_REGRESSORS + 1).iter_rows()
    }
