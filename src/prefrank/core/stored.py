"""The base of everything that a model file holds, and the checks that make it safe to give to a kernel."""

from dataclasses import fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from prefrank.core.arrays import Offsets
from prefrank.core.messages import PrefrankError


class Stored:
    """A frozen dataclass that can be saved field by field.

    A field is None, a bool, number or string, an array, a Polars series, another ``Stored``, or a tuple
    of those. Loading calls the constructor, so ``__post_init__`` must check every shape and index range
    that later code relies on.

    A file knows the class only by its ``tag``, so the class can be renamed or moved. A field is stored under
    its name, less any leading underscore; renaming one takes a migration.
    """

    tag: ClassVar[str] = ""
    by_tag: ClassVar[dict[str, type["Stored"]]] = {}

    def __init_subclass__(cls, tag: str = "") -> None:
        super().__init_subclass__()
        if tag:
            cls.tag, Stored.by_tag[tag] = tag, cls

    @classmethod
    def stored_fields(cls) -> dict[str, str]:
        """Return the attribute behind each stored name."""
        return {item.name.lstrip("_"): item.name for item in fields(cls)}  # type: ignore[arg-type]

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy sent to a worker leaves cached layouts behind, and is sealed again by its constructor.
        return _rebuild, (type(self), {item.name: getattr(self, item.name) for item in fields(self)})  # type: ignore[arg-type]


def _rebuild(kind: type[Stored], parts: dict[str, Any]) -> Stored:
    return kind(**parts)


def require(holds: bool | np.bool_, what: str) -> None:
    """Refuse an object whose parts do not fit together."""
    if not holds:
        raise PrefrankError(f"Inconsistent data: {what}.")


def seal(
    array: NDArray[Any],
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...],
    *,
    below: int | None = None,
    finite: bool = True,
) -> None:
    """Check an array and make it read-only, so that kernels may trust it and compile for it only once.

    None in ``shape`` allows any length. ``below`` bounds an array of indices.
    """
    require(isinstance(array, np.ndarray) and array.dtype == dtype, f"{name} has the wrong type")
    require(
        array.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True))
        and array.flags.c_contiguous,
        f"{name} has the wrong shape",
    )
    if below is not None and array.size:
        require(array.min() >= 0 and array.max() < below, f"{name} is out of range")
    if finite and array.dtype.kind == "f":
        require(np.isfinite(array).all(), f"{name} is not finite")
    array.flags.writeable = False


def seal_starts(starts: Offsets, name: str, groups: int, rows: int) -> None:
    """Check the boundaries that cut ``rows`` rows into consecutive groups."""
    seal(starts, name, np.int64, (groups + 1,), below=rows + 1)
    require(starts[0] == 0 and starts[-1] == rows and (np.diff(starts) >= 0).all(), f"{name} is out of order")
