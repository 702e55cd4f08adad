"""From a folder of Parquet files to parts on the workers, each with all the ratings of some users.

The parts depend only on the ratings: not on the cluster, nor on how the rows lie in the files.
"""

from dataclasses import dataclass
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from prefrank.cluster.tasks import Future, Tasks
from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError, counted, note, silenced, warn
from prefrank.core.spelling import option
from prefrank.evidence import Ids, Ratings, RepeatedItemError
from prefrank.evidence.origin import origin_of
from prefrank.reading import Reader
from prefrank.reading.formats.sources import files_in

_USUAL_PARTS = 16
_MIN_IN_A_PART, _MAX_IN_A_PART = 200_000, 25_000_000
_WARNINGS_SHOWN = 5
_BYTES_OF_A_RATING = 20


@dataclass(frozen=True)
class Split:
    """Part k is a ``Held`` with the users ``edges[k]:edges[k + 1]``, and the whole table of items."""

    users: Ids
    items: Ids
    edges: Offsets
    parts: list[Future]
    rating_count: int


@dataclass(frozen=True)
class Held:
    """Ratings on a worker. Dask goes by their size when it decides what to move, or to spill to disk."""

    ratings: Ratings
    warnings: tuple[str, ...] = ()

    def __sizeof__(self) -> int:
        return _BYTES_OF_A_RATING * len(self.ratings)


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
            "ratings as such files, where every worker can read them, or fit on one machine."
        )
    if files := [path.absolute() for path in files_in(Path(folder)) if not _is_empty(path)]:
        return files
    raise PrefrankError(f"No ratings in {folder}: its files have no rows.")


def split_by_user(tasks: Tasks, paths: list[Path], reader: Reader) -> Split:
    """Have the workers read the files and exchange their rows. Only ids and counts come to the client."""
    files = tasks.each(_read, paths, reader)
    users, counts, items, has_time = _survey(tasks, paths, files)
    starts = np.append(0, np.cumsum(counts))
    size = np.clip(-(-starts[-1] // _USUAL_PARTS), _MIN_IN_A_PART, _MAX_IN_A_PART)
    edges = np.union1d(np.searchsorted(starts, np.arange(0, starts[-1], size)), [len(users)])

    pieces: list[list[Future]] = [[] for _ in edges[1:]]
    cuts = tasks.client.gather(tasks.each(_cuts, files, tasks.shared(users.text.gather(edges[:-1]))))
    for number, (file, own) in enumerate(zip(files, cuts, strict=True)):
        for part, (first, end) in zip(pieces, pairwise(own), strict=True):
            if first < end:
                part.append(tasks.submit(_piece, file, first, end, place=number / len(files)))
    owners = [users.values[first:end] for first, end in pairwise(edges.tolist())]
    parts = tasks.each(_joined, pieces, owners, tasks.shared(items), has_time, reader.duplicates)
    del files, pieces
    count = tasks.total(tasks.each(_length, parts))
    if merged := int(starts[-1]) - count:
        note(f"Merged {counted(merged, 'row')} that another file repeats.")
    return Split(users, items, edges, parts, count)


def _is_empty(path: Path) -> bool:
    """Spark and Dask write a file for an empty partition too. A damaged one is left to the reader."""
    try:
        with path.open("rb") as file:
            return not pl.scan_parquet(file).select(pl.len()).collect().item()
    except (OSError, pl.exceptions.PolarsError):
        return False


def _survey(tasks: Tasks, paths: list[Path], files: list[Future]) -> tuple[Ids, Offsets, Ids, bool]:
    """Return the users, their numbers of rows, the items, and whether every file has times."""
    users, items, timed, warnings = pl.DataFrame(), pl.DataFrame(), set(), []
    distinct = 0
    for path, future in zip(paths, tasks.each(_summary, files), strict=True):
        own_users, own_items, has_time, own_warnings = future.result()
        future.release()
        users = _stacked(users, own_users, path, paths[0])
        # Merging only when the table has doubled keeps the work linear in the number of files.
        if len(users) > 2 * distinct or path == paths[-1]:
            users = users.group_by("user").sum()
            distinct = len(users)
        items = _stacked(items, own_items, path, paths[0]).unique()
        timed.add(has_time)
        warnings += own_warnings
    for text in warnings[:_WARNINGS_SHOWN]:
        warn(text)
    if len(warnings) > _WARNINGS_SHOWN:
        warn(f"That is {_WARNINGS_SHOWN} of the {len(warnings):,} warnings about these files.")
    if len(timed) > 1:
        warn("Only some of the files have times, so they are not used in any file.")
    users, items = users.sort(pl.col("user").cast(pl.String)), items.sort(pl.col("item").cast(pl.String))
    return (
        Ids(users["user"].alias("id")),
        users["rows"].to_numpy(),
        Ids(items["item"].alias("id")),
        all(timed),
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
    if not isinstance(evidence, Ratings):
        raise PrefrankError(
            f"{path} holds {evidence.kind}, and a fit on a cluster takes only ratings. "
            "Fit them on one machine; the saved model can still rank on the cluster."
        )
    return Held(evidence, tuple(origin_of(evidence).warnings))


def _summary(file: Held) -> tuple[pl.DataFrame, pl.DataFrame, bool, tuple[str, ...]]:
    ratings = file.ratings
    users = pl.DataFrame({"user": ratings.users.values, "rows": np.diff(ratings.starts)})
    return users, ratings.items.values.to_frame("item"), ratings.time is not None, file.warnings


def _cuts(file: Held, first_users: pl.Series) -> list[int]:
    return [*file.ratings.users.text.search_sorted(first_users, "left"), len(file.ratings.users)]


def _piece(file: Held, first: int, end: int) -> Held:
    return Held(file.ratings.of_users(first, end))


def _length(part: Held) -> int:
    return len(part.ratings)


def _joined(pieces: list[Held], owners: pl.Series, items: Ids, has_time: bool, rule: str | None) -> Held:
    users, each = Ids(owners), [piece.ratings for piece in pieces]
    columns = [
        np.concatenate([np.repeat(users.find(own.users.text), np.diff(own.starts)) for own in each]),
        np.concatenate([items.find(own.items.text)[own.item] for own in each]),
        np.concatenate([own.value for own in each]),
        *([np.concatenate([own.time for own in each if own.time is not None])] if has_time else []),
    ]
    try:
        return Held(Ratings.from_codes(users, items, *columns))
    except RepeatedItemError:
        pass
    user, item, value, *time = columns
    order = np.lexsort((*time, item, user))
    is_repeat = (np.diff(user[order]) == 0) & (np.diff(item[order]) == 0)
    if rule is None and (conflicts := np.flatnonzero(is_repeat & (np.diff(value[order]) != 0))).size:
        rows = order[conflicts[0] : conflicts[0] + 2]
        raise PrefrankError(
            f"In two files, {users.name_some(user[rows[:1]])} gives {items.name_some(item[rows[:1]])} both "
            f"{value[rows[0]]:g} and {value[rows[1]]:g}. "
            f"Remove one, or pass {option('duplicates', 'last')} or first."
        )
    kept = order[~(np.append(False, is_repeat) if rule == "first" else np.append(is_repeat, False))]
    return Held(Ratings.from_codes(users, items, *(column[kept] for column in columns)))
