"""Model files: one .npz that holds a JSON header and plain arrays, and never a pickle."""

import json
import math
import os
import zipfile
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, cast, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.messages import PrefrankError
from prefrank.methods import method_class
from prefrank.stored import Stored, require
from prefrank.writing.files import whole_file

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.personal.ranker import Ranker

FORMAT_VERSION = 1
_HEADER = "prefrank"
_RESULTS = {"Ranker": "prefrank.personal.ranker", "Leaderboard": "prefrank.leaderboard.board"}
_INTEGERS = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64)
_ID_TYPES = {str(kind): kind for kind in (*_INTEGERS, pl.String, pl.Float32, pl.Float64, pl.Date)}


def save(model: "Ranker | Leaderboard", path: str | os.PathLike[str]) -> None:
    """Write a fitted model. An earlier file at ``path`` stays whole until the new one is."""
    if not isinstance(model, Stored) or type(model).__name__ not in _RESULTS:
        raise PrefrankError(f"save takes what a method's fit returns, not a {type(model).__name__}.")
    packer = _Packer()
    packer.pack(model)
    header = {"format": FORMAT_VERSION, "method": model.method.name, "objects": packer.objects}
    arrays = {_HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8)} | packer.arrays
    with whole_file(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in arrays.items():
            # A bare ZipInfo has a fixed date, so one model always gives the same bytes.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def load(path: str | os.PathLike[str]) -> "Ranker | Leaderboard":
    """Open a saved model. Nothing in the file is run, and every shape and index is checked."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise PrefrankError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    with file:
        if not _opens_a_model(file.read(64)):
            raise PrefrankError(
                f"{path} is not a prefrank model. Make one with: prefrank fit EVIDENCE -o MODEL"
            )
        try:
            unpacker = _Unpacker(zipfile.ZipFile(file), os.fstat(file.fileno()).st_size)
            header = json.loads(unpacker.array(_HEADER).tobytes())
            if header["format"] <= FORMAT_VERSION:
                model: Ranker | Leaderboard = unpacker.model(header)
                return model
        except Exception as error:
            # Damage surfaces from zipfile, NumPy, json and the constructors, each in its own way.
            cause = str(error).partition("\n")[0].rstrip(".")
            raise PrefrankError(
                f"{path} is a damaged model ({cause}). Restore it, or fit it again."
            ) from error
    raise PrefrankError(
        f"{path} has model format {header['format']}, which is newer than the {FORMAT_VERSION} that this "
        "release reads. Upgrade prefrank."
    )


def is_model(path: str) -> bool:
    """Whether a file is meant as a model. A pipe is never looked into, as that would use it up."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return _opens_a_model(file.read(64)) or Path(path).suffix.lower() in (".prefrank", ".npz")
    except (OSError, ValueError):
        return False


def _opens_a_model(opening: bytes) -> bool:
    return opening.startswith(b"PK\x03\x04") and opening[30:].startswith(f"{_HEADER}.npy".encode())


class _Packer:
    """Lists the objects of a tree, parts before wholes, and each only once."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, NDArray[Any]] = {}
        self._packed: dict[int, object] = {}

    def pack(self, value: Any) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.pack(part) for part in value]
        if id(value) not in self._packed:
            self._packed[id(value)] = self._reference(value)
        return self._packed[id(value)]

    def _reference(self, value: Any) -> object:
        if isinstance(value, np.ndarray):
            return {"array": self._add(value)}
        if isinstance(value, pl.Series):
            text = np.frombuffer(json.dumps(value.cast(pl.String).to_list()).encode(), np.uint8)
            kind = str(value.dtype) if str(value.dtype) in _ID_TYPES else "String"
            return {"series": self._add(text), "type": kind}
        if Stored.classes.get(type(value).__name__) is not type(value):
            raise PrefrankError(f"A {type(value).__name__} is not part of prefrank, so it cannot be saved.")
        parts = {
            item.name: self.pack(getattr(value, item.name)) for item in fields(cast(Any, value)) if item.init
        }
        self.objects.append({"class": type(value).__name__, "fields": parts})
        return {"object": len(self.objects) - 1}

    def _add(self, array: NDArray[Any]) -> str:
        name = f"array{len(self.arrays)}"
        self.arrays[name] = array
        return name


class _Unpacker:
    """Rebuilds the objects through their constructors, which check them."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        # Members are not compressed, so loading can never claim more memory than the file's size.
        require(
            sum(member.file_size for member in archive.infolist()) <= size, "it is compressed or cut short"
        )
        self._archive = archive
        self._objects: list[Any] = []
        self._arrays: dict[str, NDArray[Any]] = {}

    def model(self, header: dict[str, Any]) -> Any:
        require(header["format"] == FORMAT_VERSION, "an unknown format")
        method = method_class(header["method"])
        import_module(_RESULTS[header["objects"][-1]["class"]])
        for entry in header["objects"]:
            kind = Stored.classes[entry["class"]]
            values = {name: self._unpack(value) for name, value in entry["fields"].items()}
            hints = get_type_hints(kind, localns=Stored.classes)
            for name, value in values.items():
                require(_has_type(value, hints[name]), f"{name} has the wrong type")
            self._objects.append(kind(**values))
        require(type(self._objects[-1].method) is method, "the settings of another method")
        return self._objects[-1]

    def array(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            entry = self._archive.getinfo(f"{name}.npy")
            with self._archive.open(entry) as member:
                np.lib.format.read_magic(member)
                shape, _, dtype = np.lib.format.read_array_header_1_0(member)
                size = member.tell() + math.prod(shape) * dtype.itemsize
                require(
                    dtype.kind in "biuf" and size == entry.file_size, "an array has the wrong size or type"
                )
            with self._archive.open(entry) as member:
                self._arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
        return self._arrays[name]

    def _unpack(self, value: Any) -> object:
        if isinstance(value, list):
            return tuple(map(self._unpack, value))
        if not isinstance(value, dict):
            return value
        if "series" in value:
            text = pl.Series("id", json.loads(self.array(value["series"]).tobytes()), dtype=pl.String)
            return text.str.to_date() if value["type"] == "Date" else text.cast(_ID_TYPES[value["type"]])
        return self.array(value["array"]) if "array" in value else self._objects[value["object"]]


def _has_type(value: Any, hint: Any) -> bool:
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_has_type(value, part) for part in parts)
    if origin is Literal:
        return isinstance(value, str | int) and value in parts
    if origin is tuple and isinstance(value, tuple):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(parts) == len(value) and all(map(_has_type, value, parts))
    return isinstance(value, int | float) if hint is float else isinstance(value, origin or hint)
