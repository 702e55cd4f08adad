"""What the kinds of evidence do alike with their rows."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.arrays import Codes, Floats, Offsets


def as_datetimes(days: Floats) -> NDArray[np.datetime64]:
    """Return days since 1970 as moments, to the millisecond."""
    return np.round(days * 86_400_000).astype("datetime64[ms]")


def merge_identical_rows(columns: dict[str, Any], weight: Floats) -> tuple[dict[str, Any], Floats]:
    """Sort the rows by their columns in turn, and add up the weights of those that are identical."""
    # Sorting by weight as well fixes the order of the sums, and so their rounding.
    rows = pl.DataFrame(columns | {"weight": weight}).filter(pl.col("weight") != 0).sort(*columns, "weight")
    ordered = {name: rows[name].to_numpy() for name in columns}
    firsts = run_starts(list(ordered.values()))
    merged = {name: column[firsts] for name, column in ordered.items()}
    return merged, np.add.reduceat(rows["weight"].to_numpy(), firsts)


def clusterings_of(
    user: Codes | None, prompt: Codes | None, cluster: Codes | None, second: Codes | None, independent: bool
) -> dict[str, Codes]:
    """Return the ways in which rows share their errors: as the user said, or else by voter and by prompt."""
    if cluster is not None or independent:
        named = {"cluster": cluster, "second cluster": second}
        return {name: codes for name, codes in named.items() if codes is not None}
    found = {"voter": user, "prompt": prompt}
    return {
        name: codes for name, codes in found.items() if codes is not None and len(codes) and np.ptp(codes)
    }


def run_starts(columns: list[NDArray[Any]]) -> Offsets:
    """Return the first row of each run of identical rows."""
    opens_a_run = np.zeros(len(columns[0]), dtype=np.bool_)
    opens_a_run[:1] = True
    for column in columns:
        opens_a_run[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(opens_a_run)


def as_dates(days: Floats) -> pl.Series:
    """Return times for a person to read: as dates if none has a time of day."""
    moments = pl.Series(as_datetimes(days))
    return moments.cast(pl.Date) if (days % 1 == 0).all() else moments
