"""Model files: one ``.npz`` with a JSON header and plain arrays, and no pickle.

The header lists the ``Stored`` objects of a model, each after its parts, so the model itself is the last.
"""

import io
import json
import zipfile
from dataclasses import fields
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

from prefrank.messages import PrefrankError
from prefrank.methods import METHODS, method_class
from prefrank.stored import Stored, require
from prefrank.writing.files import whole_file

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.personal.ranker import Ranker

FORMAT_VERSION = 1

_HEADER = "prefrank"
_MODELS = ("Ranker", "Leaderboard")


def save(model: "Ranker | Leaderboard", path: str | PathLike[str]) -> None:
    """Write a fitted model to one file. If that is cut short, an earlier file at ``path`` stays whole."""
    if type(model).__name__ not in _MODELS:
        raise PrefrankError(f"save takes what a method's fit returned, not a {type(model).__name__}.")
    packer = _Packer()
    packer.pack(model)
    header = {"version": FORMAT_VERSION, "method": model.method.name, "objects": packer.objects}
    arrays = {_HEADER: np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)} | packer.arrays
    with whole_file(path) as draft, draft.open("wb") as out:
        np.savez(out, allow_pickle=False, **arrays)


def is_model(path: str | PathLike[str]) -> bool:
    """Say whether a file begins as our model files do, even if the rest is damaged."""
    if not Path(path).is_file():
        return False
    try:
        with Path(path).open("rb") as file:
            start = file.read(64)
    except OSError:
        return False
    return start.startswith(b"PK\x03\x04") and start[30:].startswith(f"{_HEADER}.npy".encode())


def load(path: str | PathLike[str]) -> "Ranker | Leaderboard":
    """Open a model that ``save`` or ``prefrank fit`` wrote, in this release or an earlier one."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise PrefrankError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    with file:
        if not is_model(path):
            raise PrefrankError(f"{path} is not a prefrank model. Make one with `prefrank fit`.")
        try:
            with np.load(file, allow_pickle=False) as archive:
                return _unpack_model(archive)
        except _NewerFileError as error:
            raise PrefrankError(f"{path} {error}. Upgrade prefrank to open it.") from None
        # Zip, NumPy, JSON, Arrow and our own constructors each fail in many ways on a damaged file.
        except (Exception, pl.exceptions.PanicException) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise PrefrankError(f"{path} is damaged ({cause}). Copy it again, or refit the model.") from error


class _NewerFileError(Exception):
    pass


class _Packer:
    """Turns a tree of ``Stored`` objects into JSON and arrays. What is shared is stored once."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, Any] = {}
        self._seen: dict[int, dict[str, Any]] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.pack(part) for part in value]
        if id(value) not in self._seen:
            self._seen[id(value)] = self._pack_once(value)
        return self._seen[id(value)]

    def _pack_once(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Stored):
            parts = {item.name: self.pack(getattr(value, item.name)) for item in fields(value)}  # type: ignore[arg-type]
            self.objects.append({"class": type(value).__name__, "fields": parts})
            return {"object": len(self.objects) - 1}
        name = f"array{len(self.arrays)}"
        if isinstance(value, pl.Series):
            arrow = value.to_frame().write_ipc(None, compat_level=pl.CompatLevel.oldest())
            self.arrays[name] = np.frombuffer(arrow.getvalue(), dtype=np.uint8)
            return {"series": name}
        self.arrays[name] = value
        return {"array": name}


def _unpack_model(archive: Any) -> "Ranker | Leaderboard":
    # Nothing is compressed, so a model can never unpack to more than its file's size.
    require(
        all(part.compress_type == zipfile.ZIP_STORED for part in archive.zip.infolist()), "it is repacked"
    )
    header = json.loads(archive[_HEADER].tobytes())
    if header["version"] > FORMAT_VERSION:
        raise _NewerFileError(
            f"has format {header['version']}, and this release reads up to {FORMAT_VERSION}"
        )
    require(header["version"] == FORMAT_VERSION, "the format version is unknown")
    if header["method"] not in METHODS:
        raise _NewerFileError("was made by a method that this release does not have")
    method = method_class(header["method"])
    objects: list[Any] = []

    def unpack(node: Any) -> Any:
        match node:
            case {"object": int(position)}:
                return objects[position]
            case {"array": str(name)}:
                return archive[name]
            case {"series": str(name)}:
                return pl.read_ipc(io.BytesIO(archive[name].tobytes())).to_series()
            case list():
                return tuple(map(unpack, node))
        return node

    for entry in header["objects"]:
        kind = Stored.classes[entry["class"]]
        hints = get_type_hints(kind, localns=Stored.classes)
        parts = {name: unpack(node) for name, node in entry["fields"].items()}
        for name, part in parts.items():
            require(_fits(part, hints[name]), f"{name} has the wrong type")
        objects.append(kind(**parts))
    model: Ranker | Leaderboard = objects[-1]
    require(type(model).__name__ in _MODELS and type(model.method) is method, "it holds no model")
    return model


def _fits(value: object, hint: Any) -> bool:
    """Say whether a value has the type that a field declares. Constructors check arrays more closely."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin is tuple:
        return isinstance(value, tuple) and all(_fits(part, arguments[0]) for part in value)
    if isinstance(value, np.ndarray):
        return "ndarray" in str(hint).lower()
    return origin is None and isinstance(value, int | float if hint is float else hint)
