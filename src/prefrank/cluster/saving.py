"""One model file from the rankers of many parts, of which the client holds one array at a time."""

import zipfile
from collections.abc import Container
from os import PathLike
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from prefrank.cluster.splitting import Held
from prefrank.cluster.tasks import Future, Tasks
from prefrank.evidence import Ids
from prefrank.model_files.archive import members_of
from prefrank.model_files.codec import Encoder
from prefrank.personal.methods.ordinal_factors.scorer import OrdinalFactorsScorer
from prefrank.personal.methods.sequence.scorer import ChoiceScorer
from prefrank.personal.ranker import Ranker
from prefrank.writing.files import whole_file

_STARTS = ("starts", "starts of cells")


class _WithAllUsers(Encoder):
    def __init__(self, own: Ids, everybody: Ids, joined: Container[int]) -> None:
        super().__init__()
        self._own, self._everybody, self._joined = own, everybody, joined

    def narrowed(self, array: NDArray[Any]) -> NDArray[Any]:
        """One user's values do not say which type holds everybody's."""
        return array if id(array) in self._joined else super().narrowed(array)

    def encode(self, value: Any) -> Any:
        return super().encode(self._everybody if value is self._own else value)


def save_parts(
    tasks: Tasks, parts: list[Future], sample: Ranker, users: Ids, path: str | PathLike[str]
) -> None:
    """Write the file of ``sample``, a ranker of any one user, with everybody's arrays in place of its own."""
    names = {id(array): name for name, array in _arrays_of_users(sample).items()}
    members = members_of(sample, _WithAllUsers(sample.history.users, users, names))
    with (
        whole_file(path, private=True) as draft,
        draft.open("wb") as out,
        zipfile.ZipFile(out, "w") as archive,
    ):
        for member, array in members.items():
            with archive.open(f"{member}.npy", "w", force_zip64=True) as file:
                if id(array) in names:
                    _write_joined(file, tasks, parts, names[id(array)], array)
                else:
                    npy.write_array(file, array, allow_pickle=False)


def _write_joined(
    file: IO[bytes], tasks: Tasks, parts: list[Future], name: str, sample: NDArray[Any]
) -> None:
    is_starts, end = name in _STARTS, 0
    length = tasks.total(tasks.each(_length, parts, name)) - is_starts * (len(parts) - 1)
    npy.write_array_header_1_0(
        file, npy.header_data_from_array_1_0(sample) | {"shape": (length, *sample.shape[1:])}
    )
    for number, part in enumerate(parts):
        array = tasks.submit(_array, part, name, place=number / len(parts)).result()
        if is_starts:
            array = array[number > 0 :] + end
            end = array[-1]
        elif name == "basket":
            array = array + end
            end = array.max() + 1
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def _arrays_of_users(part: Ranker | Held) -> dict[str, NDArray[Any]]:
    """Return every array that has an entry for each user, or for each of their rows."""
    rows = part.rows if isinstance(part, Held) else part.history.evidence
    arrays = {
        name: getattr(rows, name, None)
        for name in ("starts", "item", "value", "weight", "time", "type", "basket")
    }
    if isinstance(part, Held):
        arrays["newcomers"] = np.zeros(len(part.rows.users), dtype=np.bool_)
    elif isinstance(scorer := part.scorer, ChoiceScorer):
        arrays["newcomers"] = scorer.newcomers
    else:
        assert isinstance(scorer, OrdinalFactorsScorer)
        assert scorer.choices is not None
        arrays |= {f"{name} of cells": getattr(scorer, name) for name in ("starts", "item", "value")}
        arrays |= {
            "users": scorer.users,
            "histories": scorer.histories,
            "newcomers": scorer.choices.newcomers,
        }
    return {name: array for name, array in arrays.items() if array is not None}


def _array(part: Ranker | Held, name: str) -> NDArray[Any]:
    return _arrays_of_users(part)[name]


def _length(part: Ranker | Held, name: str) -> int:
    return len(_array(part, name))
