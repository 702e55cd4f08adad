"""A table of the items' features, as regressors for the prior's mean."""

import numpy as np
import polars as pl

from prefrank.core.arrays import Floats
from prefrank.core.messages import PrefrankError, note, some_of
from prefrank.evidence import Ids
from prefrank.evidence.features import Features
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
        entries = range(
            int(
                cells.list.len()
                .to_numpy(allow_copy=True)
                .max(initial=0, where=cells.is_not_null().to_numpy())
            )
        )
        return {
            f"{cells.name}[{at}]": cells.list.get(at, null_on_oob=True).cast(pl.Float64).to_numpy()
            for at in entries
        }
    plain = cells.str.replace(r"^([+-]?\d+),(\d{1,2}|\d{4,})$", "${1}.${2}").str.replace_all(
        r"(\d),(\d{3})", "${1}${2}"
    )
    days = cells.str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False).to_physical()
    for numbers in (plain.cast(pl.Float64, strict=False), days / 365.25):
        if numbers.null_count() == cells.null_count() and (numbers.abs() < 1e150).all():
            return {cells.name: numbers.to_numpy()}
    return {}


def _tags(cells: pl.Series) -> dict[str, tuple[Floats, float]]:
    tags = cells.cast(pl.List(pl.String)) if cells.dtype.is_nested() else cells.str.split("|")
    rows = pl.DataFrame({"tag": tags}).with_row_index("row").explode("tag")
    rows = (
        rows.with_columns(pl.col("tag").str.strip_chars().str.to_lowercase())
        .filter(pl.col("tag") != "")
        .unique()
    )
    shared = rows.group_by("tag").agg("row").filter(pl.col("row").list.len().is_between(2, len(cells) - 1))
    return {
        f"{cells.name}={tag}": (np.bincount(holders, minlength=len(cells)).astype(np.float64), 1.0)
        for tag, holders in shared.sort("tag").head(_MAX_REGRESSORS + 1).iter_rows()
    }
