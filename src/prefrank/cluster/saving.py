"""One model file from the rankers of many parts, of which the client holds one array at a time."""

import zipfile
from os import PathLike
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from prefrank.cluster.tasks import Future, Tasks
from prefrank.evidence import Ids, Ratings
from prefrank.model_files.archive import members_of
from prefrank.model_files.codec import Encoder
from prefrank.personal.methods.ordinal_factors.scorer import OrdinalFactorsScorer
from prefrank.personal.ranker import Ranker
from prefrank.writing.files import whole_file

_STARTS = ("starts of ratings", "starts of cells")


class _WithAllUsers(Encoder):
    def __init__(self, own: Ids, everybody: Ids) -> None:
        super().__init__()
        self._own, self._everybody = own, everybody

    def encode(self, value: Any) -> Any:
        return super().encode(self._everybody if value is self._own else value)


def save_parts(
    tasks: Tasks, rankers: list[Future], sample: Ranker, users: Ids, path: str | PathLike[str]
) -> None:
    """Write the file of ``sample``, a ranker of any one user, with everybody's arrays in place of its own."""
    names = {id(array): name for name, array in _arrays_of_users(sample).items()}
    members = members_of(sample, _WithAllUsers(sample.history.users, users))
    with whole_file(path) as draft, draft.open("wb") as out, zipfile.ZipFile(out, "w") as archive:
        for member, array in members.items():
            with archive.open(f"{member}.npy", "w", force_zip64=True) as file:
                if id(array) in names:
                    _write_joined(file, tasks, rankers, names[id(array)], array)
                else:
                    npy.write_array(file, array, allow_pickle=False)


def _write_joined(
    file: IO[bytes], tasks: Tasks, rankers: list[Future], name: str, sample: NDArray[Any]
) -> None:
    is_starts, end = name in _STARTS, 0
    length = tasks.total(tasks.each(_length, rankers, name)) - is_starts * (len(rankers) - 1)
    npy.write_array_header_1_0(
        file, npy.header_data_from_array_1_0(sample) | {"shape": (length, *sample.shape[1:])}
    )
    for number, ranker in enumerate(rankers):
        array = tasks.submit(_array, ranker, name, place=number / len(rankers)).result()
        if is_starts:
            array = array[number > 0 :] + end
            end = array[-1]
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def _arrays_of_users(ranker: Ranker) -> dict[str, NDArray[Any]]:
    """Return every array that has an entry for each user, or for each of their ratings."""
    scorer, ratings = ranker.scorer, ranker.history.evidence
    assert isinstance(scorer, OrdinalFactorsScorer)
    assert isinstance(ratings, Ratings)
    assert scorer.choices is not None
    arrays: dict[str, NDArray[Any] | None] = {
        _STARTS[0]: ratings.starts,
        "items of ratings": ratings.item,
        "ratings": ratings.value,
        "times": ratings.time,
        _STARTS[1]: scorer.starts,
        "items of cells": scorer.item,
        "values of cells": scorer.value,
        "users": scorer.users,
        "histories": scorer.histories,
        "newcomers": scorer.choices.newcomers,
    }
    return {name: array for name, array in arrays.items() if array is not None}


def _array(ranker: Ranker, name: str) -> NDArray[Any]:
    return _arrays_of_users(ranker)[name]


def _length(ranker: Ranker, name: str) -> int:
    return len(_array(ranker, name))
