"""Writing and opening the file itself."""

import json
import zipfile
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from prefrank import __version__
from prefrank.core.fork import check_polars_runs
from prefrank.core.messages import PrefrankError
from prefrank.core.methods import METHODS, method_class
from prefrank.core.spelling import spelled
from prefrank.core.stored import Stored, require
from prefrank.model_files.codec import Encoder, UnknownPartError, decode
from prefrank.model_files.migrations import FORMAT_VERSION, current_parts
from prefrank.writing.files import whole_file

if TYPE_CHECKING:
    from prefrank.leaderboard.board import Leaderboard
    from prefrank.personal.ranker import Ranker

_HEADER = "prefrank"
_MODEL_TAGS = ("ranker", "leaderboard")
# NumPy 2.0 and 2.1 took format 1's allow_pickle=False for an array, and stored it first.
_FIRST_MEMBERS = (b"prefrank.npy", b"allow_pickle.npy")
_ZIP_NAME_OFFSET = 30


def save(model: "Ranker | Leaderboard", path: str | PathLike[str]) -> None:
    """Write a fitted model to one file. If that is cut short, an earlier file at ``path`` stays whole.

    Only its owner can read the file if it holds people's records: a personal model, or a board with judges.

    Args:
        model: What a method's ``fit`` returned.
        path: The file to write, by custom ending in ``.prefrank``.
    """
    if not _is_a_model(model):
        raise PrefrankError(f"save takes what a method's fit returned, not a {type(model).__name__}.")
    check_polars_runs()
    with whole_file(path, private=_holds_people(model)) as draft, draft.open("wb") as out:
        np.savez(out, **members_of(model, Encoder()))


def _holds_people(model: Any) -> bool:
    if model.method.family == "personal":
        return True
    try:
        return not model.judges().is_empty()
    except PrefrankError:
        return False


def members_of(model: "Ranker | Leaderboard", encoder: Encoder) -> dict[str, Any]:
    """Return the arrays of a model's file by name, the header first."""
    encoder.encode(model)
    header = {
        "version": FORMAT_VERSION,
        "writer": __version__,
        "method": model.method.name,
        "objects": encoder.objects,
    }
    return {_HEADER: np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)} | encoder.arrays


def is_model(path: str | PathLike[str]) -> bool:
    """Say whether a file begins as our model files do, even if the rest is damaged or cut off."""
    if not Path(path).is_file():
        return False
    try:
        with Path(path).open("rb") as file:
            start = file.read(64)
    except OSError:
        return False
    name = start[_ZIP_NAME_OFFSET:]
    if not name:
        return start.startswith(b"PK") and Path(path).suffix.lower() not in (".xlsx", ".zip", ".csv")
    return start.startswith(b"PK\x03\x04") and any(own.startswith(name[: len(own)]) for own in _FIRST_MEMBERS)


def load(path: str | PathLike[str]) -> "Ranker | Leaderboard":
    """Open a model that ``save`` or ``prefrank fit`` wrote, in this release or an earlier one.

    Args:
        path: The model file.

    Returns:
        The ``Ranker`` or ``Leaderboard`` that was saved.
    """
    check_polars_runs()
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise PrefrankError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    with file:
        if not is_model(path):
            maker = spelled("`prefrank fit`", "prefrank.save")
            raise PrefrankError(f"{path} is not a prefrank model. Make one with {maker}.")
        header: dict[str, Any] = {}
        try:
            require(zipfile.is_zipfile(file), "its end is missing")
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                # Nothing is compressed, so a model can only widen to eight times its file's size.
                members = archive.zip.infolist()
                require(all(part.compress_type == zipfile.ZIP_STORED for part in members), "it is repacked")
                header = json.loads(archive[_HEADER].tobytes())
                return _model(header, archive)
        except UnknownPartError as error:
            writer = f"prefrank {header['writer']}" if "writer" in header else "a newer release"
            raise PrefrankError(
                f"{path} was written by {writer}, and has {error}, which this release ({__version__}) does "
                "not know. Upgrade prefrank to open it."
            ) from None
        # Zip, NumPy, JSON, Arrow and our own constructors each fail in many ways on a damaged file.
        except (Exception, pl.exceptions.PanicException) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise PrefrankError(
                f"{path} is damaged ({cause}). Copy the model again, or fit it again."
            ) from error


def _model(header: dict[str, Any], archive: Any) -> "Ranker | Leaderboard":
    if header["version"] > FORMAT_VERSION:
        raise UnknownPartError(f"format {header['version']}")
    if header["method"] not in METHODS:
        raise UnknownPartError(f"the method {header['method']}")
    # Importing the method also imports every class that its models hold.
    method = method_class(header["method"])
    model: Ranker | Leaderboard = decode(current_parts(header, archive))
    require(_is_a_model(model) and type(model.method) is method, "it holds no model")
    return model


def _is_a_model(value: object) -> bool:
    return isinstance(value, Stored) and value.tag in _MODEL_TAGS
