"""The contents of a model file as a tree of plain parts, before any class is built from it."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

WIDE_TYPES = "int32", "int64", "float32", "float64"
"""The types of the arrays that a file may hold in a narrower one."""


@dataclass(eq=False)
class Part:
    """One stored object. A field is a JSON value, an array, a series, another part, or a tuple of those."""

    tag: str
    fields: dict[str, Any]


def read_parts(entries: list[Any], arrays: Mapping[str, Any]) -> Part:
    """Return the root of the tree. A file lists each object after its parts, so the root is the last."""
    parts: list[Part] = []

    def value_of(node: Any) -> Any:
        match node:
            case {"object": int(position)}:
                return parts[position]
            case {"tag": str(tag), "fields": dict(fields)}:
                return Part(tag, {name: value_of(field) for name, field in fields.items()})
            case {"array": str(name), "type": str(wide)} if wide in WIDE_TYPES:
                return arrays[name].astype(wide)
            case {"array": str(name)}:
                return arrays[name]
            case {"series": str(name)}:
                return pl.read_ipc(io.BytesIO(arrays[name].tobytes())).to_series()
            case list():
                return tuple(map(value_of, node))
        return node

    for entry in entries:
        parts.append(value_of(entry))
    return parts[-1]


def transformed(root: Part, change: Callable[[Part], Any]) -> Any:
    """Replace each part by ``change(part)``, the innermost first. A part that is shared stays shared."""
    done: dict[Part, Any] = {}

    def visit(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(visit, value))
        if not isinstance(value, Part):
            return value
        if value not in done:
            done[value] = change(
                Part(value.tag, {name: visit(field) for name, field in value.fields.items()})
            )
        return done[value]

    return visit(root)
