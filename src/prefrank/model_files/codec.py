"""A tree of ``Stored`` objects as JSON and plain arrays, and back.

Objects are listed each after its parts, so the root is the last.
"""

from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl
from numpy.typing import NDArray

from prefrank.core.stored import Stored, require
from prefrank.model_files.parts import WIDE_TYPES, Part, transformed

_MIN_NARROWED = 10_000
_NARROW_TYPES = "uint8", "uint16", "float16", "int32", "float32"


class UnknownPartError(Exception):
    """A file has a format, a tag or a field that only a later release knows."""


class Encoder:
    """Collects the objects and arrays of a tree. What is shared is stored once."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, Any] = {}
        self._seen: dict[int, dict[str, Any]] = {}

    def encode(self, value: Any) -> Any:
        """Return the JSON that stands for a value."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.encode(part) for part in value]
        if id(value) not in self._seen:
            self._seen[id(value)] = self._encode_once(value)
        return self._seen[id(value)]

    def _encode_once(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Stored):
            parts = {name: self.encode(getattr(value, own)) for name, own in value.stored_fields().items()}
            self.objects.append({"tag": value.tag, "fields": parts})
            return {"object": len(self.objects) - 1}
        name = f"array{len(self.arrays)}"
        if isinstance(value, pl.Series):
            arrow = value.to_frame().write_ipc(None, compat_level=pl.CompatLevel.oldest())
            self.arrays[name] = np.frombuffer(arrow.getvalue(), dtype=np.uint8)
            return {"series": name}
        require(isinstance(value, np.ndarray) and not value.dtype.hasobject, "a part would need a pickle")
        self.arrays[name] = self.narrowed(value)
        return {"array": name} | ({} if self.arrays[name] is value else {"type": value.dtype.name})

    def narrowed(self, array: NDArray[Any]) -> NDArray[Any]:
        """Return a large array in the narrowest type that holds every value to the bit."""
        if array.size < _MIN_NARROWED or array.dtype.name not in WIDE_TYPES:
            return array

        def fits(values: NDArray[Any], name: str) -> bool:
            bits = f"u{array.itemsize}"
            return np.array_equal(values.astype(name).astype(array.dtype).view(bits), values.view(bits))

        flat = array.ravel()
        with np.errstate(all="ignore"):
            for name in (name for name in _NARROW_TYPES if np.dtype(name).itemsize < array.itemsize):
                # Most types fail on a sample, which spares a pass over the whole.
                if fits(flat[:: len(flat) // 1000].copy(), name) and fits(flat, name):
                    return array.astype(name)
        return array


def decode(root: Part) -> Any:
    """Build the object that a part stands for."""
    return transformed(root, lambda part: _build(part.tag, part.fields))


def _build(tag: str, parts: dict[str, Any]) -> Stored:
    if tag not in Stored.by_tag:
        raise UnknownPartError(f"the part {tag}")
    kind = Stored.by_tag[tag]
    attributes = kind.stored_fields()
    hints = get_type_hints(kind, localns=_subclasses(Stored))
    for name, part in parts.items():
        if name not in attributes:
            raise UnknownPartError(f"the field {name} of {tag}")
        require(_fits(part, hints[attributes[name]]), f"{name} has the wrong type")
    return kind(**{attributes[name]: part for name, part in parts.items()})


def _subclasses(kind: type[Stored]) -> dict[str, type[Stored]]:
    """An annotation may name a stored class that its own module cannot import."""
    found = {kind.__name__: kind}
    for child in kind.__subclasses__():
        if child.__module__.startswith("prefrank."):
            found |= _subclasses(child)
    return found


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
