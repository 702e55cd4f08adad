"""From a folder of Parquet files to parts on the workers, each with all the rows of some users.

The parts depend only on the rows: not on the cluster, nor on how they lie in the files.
"""

from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from prefrank.cluster.joining import Layout, joined_events, joined_ratings
from prefrank.cluster.tasks import Future, Tasks
from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError, counted, note, silenced, warn
from prefrank.evidence import Events, Ids, Ratings
from prefrank.evidence.origin import origin_of
from prefrank.numerics.groups import starts_of_sizes
from prefrank.reading import Reader
from prefrank.reading.formats.sources import files_in

_USUAL_PARTS = 16
_MIN_IN_A_PART, _MAX_IN_A_PART = 200_000, 25_000_000
_WARNINGS_SHOWN = 5
_BYTES_OF_A_ROW = 20


@dataclass(frozen=True)
class Split:
    """Part k is a ``Held`` with the users ``edges[k]:edges[k + 1]``, and the whole table of items."""

    users: Ids
    items: Ids
    edges: Offsets
    parts: list[Future]
    row_count: int
    layout: Layout


@dataclass(frozen=True)
class Held:
    """Rows on a worker. Dask goes by their size when it decides what to move, or to spill to disk."""

    rows: Ratings | Events
    warnings: tuple[str, ...] = ()

    def __sizeof__(self) -> int:
        return _BYTES_OF_A_ROW * len(self.rows)


def is_parquet_folder(source: str | PathLike[str]) -> bool:
    """Say whether this is a folder whose tables are all Parquet files."""
    with silenced():
        return Path(source).is_dir() and all(
            path.suffix.lower() == ".parquet" for path in files_in(Path(source))
        )


def parquet_files(folder: object) -> list[Path]:
    """Return the files of a folder that have rows, as the workers will find them."""
    if not isinstance(folder, str | PathLike) or not is_parquet_folder(folder):
        name = folder if isinstance(folder, str | PathLike) else f"a {type(folder).__name__}"
        raise PrefrankError(
            f"A fit on a cluster reads a folder of Parquet files, and {name} is not one. Write the "
            "rows as such files, where every worker can read them, or fit on one machine."
        )
    if files := [path.absolute() for path in files_in(Path(folder)) if not _is_empty(path)]:
        return files
    raise PrefrankError(f"No evidence in {folder}: its files have no rows.")


def kind_in(folder: object, client: Any, reader: Reader) -> str:
    """Say whether a folder holds ratings or events, by having a worker read its first file."""
    tasks = Tasks(client)
    return str(tasks.submit(_kind, tasks.submit(_read, parquet_files(folder)[0], reader)).result())


def split_by_user(tasks: Tasks, paths: list[Path], reader: Reader) -> Split:
    """Have the workers read the files and exchange their rows. Only ids and counts come to the client."""
    files = tasks.each(_read, paths, reader)
    users, counts, items, layout = _survey(tasks, paths, files)
    starts = starts_of_sizes(counts)
    size = np.clip(-(-starts[-1] // _USUAL_PARTS), _MIN_IN_A_PART, _MAX_IN_A_PART)
    edges = np.union1d(np.searchsorted(starts, np.arange(0, starts[-1], size)), [len(users)])

    pieces: list[list[Future]] = [[] for _ in edges[1:]]
    cuts = tasks.client.gather(tasks.each(_cuts, files, tasks.shared(users.text.gather(edges[:-1]))))
    for number, (file, own) in enumerate(zip(files, cuts, strict=True)):
        for part, (first, end) in zip(pieces, pairwise(own), strict=True):
            if first < end:
                part.append(tasks.submit(_piece, file, first, end, place=number / len(files)))
    owners = [users.values[first:end] for first, end in pairwise(edges.tolist())]
    parts = tasks.each(_joined, pieces, owners, tasks.shared(items), layout, reader.duplicates)
    del files, pieces
    count = tasks.total(tasks.each(_length, parts))
    if merged := int(starts[-1]) - count:
        note(f"Merged {counted(merged, 'row')} that another file repeats.")
    return Split(users, items, edges, parts, count, layout)


def _is_empty(path: Path) -> bool:
    """Spark and Dask write a file for an empty partition too. A damaged one is left to the reader."""
    try:
        with path.open("rb") as file:
            return not pl.scan_parquet(file).select(pl.len()).collect().item()
    except (OSError, pl.exceptions.PolarsError):
        return False


def _survey(tasks: Tasks, paths: list[Path], files: list[Future]) -> tuple[Ids, Offsets, Ids, Layout]:
    """Return the users, their numbers of rows, the items, and the columns that all files have."""
    users, items, layouts, warnings = pl.DataFrame(), pl.DataFrame(), {}, []
    distinct = 0
    for path, future in zip(paths, tasks.each(_summary, files), strict=True):
        own_users, own_items, layouts[path], own_warnings = future.result()
        future.release()
        users = _stacked(users, own_users, path, paths[0])
        # Merging only when the table has doubled keeps the work linear in the number of files.
        if len(users) > 2 * distinct or path == paths[-1]:
            users = users.group_by("user").sum()
            distinct = len(users)
        items = _stacked(items, own_items, path, paths[0]).unique()
        warnings += own_warnings
    for text in warnings[:_WARNINGS_SHOWN]:
        warn(text)
    if len(warnings) > _WARNINGS_SHOWN:
        warn(f"That is {_WARNINGS_SHOWN} of the {len(warnings):,} warnings about these files.")
    users, items = users.sort(pl.col("user").cast(pl.String)), items.sort(pl.col("item").cast(pl.String))
    return (
        Ids(users["user"].alias("id")),
        users["rows"].to_numpy(),
        Ids(items["item"].alias("id")),
        Layout.shared_by(layouts),
    )


def _stacked(earlier: pl.DataFrame, later: pl.DataFrame, path: Path, first: Path) -> pl.DataFrame:
    if earlier.is_empty():
        return later
    before, now = earlier.dtypes[0], later.dtypes[0]
    if before != now and not (before.is_integer() and now.is_integer()):
        raise PrefrankError(
            f"The {later.columns[0]} ids are {before} in {first}, and {now} in {path}. "
            "For a fit on a cluster, write them in one type."
        )
    return pl.concat([earlier, later], how="vertical_relaxed")


def _read(path: Path, reader: Reader) -> Held:
    if not path.is_file():
        raise PrefrankError(f"A worker cannot find {path}. Every worker needs the folder at that same path.")
    evidence = reader.evidence(path)
    if not isinstance(evidence, Ratings | Events):
        raise PrefrankError(
            f"{path} holds {evidence.kind}, and a fit on a cluster takes only ratings or events. "
            "Fit them on one machine; the saved model can still rank on the cluster."
        )
    return Held(evidence, tuple(origin_of(evidence).warnings))


def _summary(file: Held) -> tuple[pl.DataFrame, pl.DataFrame, Layout, tuple[str, ...]]:
    rows = file.rows
    users = pl.DataFrame({"user": rows.users.values, "rows": np.diff(rows.starts)})
    return users, rows.items.values.to_frame("item"), Layout.of(rows), file.warnings


def _kind(file: Held) -> str:
    return file.rows.kind


def _cuts(file: Held, first_users: pl.Series) -> list[int]:
    return [*file.rows.users.text.search_sorted(first_users, "left"), len(file.rows.users)]


def _piece(file: Held, first: int, end: int) -> Held:
    return Held(file.rows.of_users(first, end))


def _length(part: Held) -> int:
    return len(part.rows)


def _joined(pieces: list[Held], owners: pl.Series, items: Ids, layout: Layout, rule: str | None) -> Held:
    if layout.kind == "events":
        return Held(
            joined_events([p.rows for p in pieces if isinstance(p.rows, Events)], Ids(owners), items, layout)
        )
    return Held(
        joined_ratings(
            [p.rows for p in pieces if isinstance(p.rows, Ratings)], Ids(owners), items, layout, rule
        )
    )
