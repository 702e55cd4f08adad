"""The disk cache of compiled kernels.

Numba's own cache goes stale only when a kernel's own file changes, although the machine code also holds the
helpers and constants that the file imports. Stale code may write out of bounds, and so may damaged code. Here
each entry therefore starts with a checksum of itself and of all that it was compiled from.
"""

import hashlib
import pickle
import re
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_IMPORT = re.compile(r"^\s*(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's choice of folder and its encoding of machine code, over entries of our own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file = _Entries(stem, _fingerprint(function.__module__))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save the code if the disk allows it. Otherwise the next run compiles again."""
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _Entries:
    """One file for each signature and processor. Without a shared index, processes cannot mix them up."""

    def __init__(self, stem: Path, fingerprint: bytes) -> None:
        self._stem, self._fingerprint = stem, fingerprint

    def load(self, key: object) -> Any:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(payload):
            return None
        saved_key, code = pickle.loads(payload)
        return code if saved_key == key else None

    def save(self, key: object, code: object) -> None:
        payload, path = dumps((key, code)), self._path(key)
        draft = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
        try:
            draft.write_bytes(self._checksum(payload) + payload)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        return Path(f"{self._stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}.nbc")

    def _checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._fingerprint + payload).digest()


@cache
def _fingerprint(module: str) -> bytes:
    """Hash the compiler, and the source of a module and of all in its package that it imports in any way."""
    sources, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imported = _source_and_imports(name)
            waiting += imported
    compiler = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    switches = (numba.config.BOUNDSCHECK, int(numba.config.OPT))
    return hashlib.sha256(repr((compiler, switches, sorted(sources.items()))).encode()).digest()


@cache
def _source_and_imports(module: str) -> tuple[str, list[str]]:
    """A name that turns out not to be a module, such as that of an imported function, has no source."""
    package, *parts = module.split(".")
    top = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    base = top.parent.joinpath(*parts)
    for path in (base.with_name(f"{base.name}.py"), base / "__init__.py") if parts else (top,):
        if path.is_file():
            source = path.read_text(encoding="utf-8")
            names = []
            for whole, parent, members in _IMPORT.findall(source):
                names += [whole or parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", members))]
            return source, [name for name in names if name.startswith(f"{package}.")]
    return "", []
