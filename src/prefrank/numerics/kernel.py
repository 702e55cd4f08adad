"""The one way that a function is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from prefrank.numerics.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: object) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises RuntimeError when neither the install nor the home folder can be written to.
    with suppress(RuntimeError, OSError):
        setattr(compiled, "_cache", KernelCache(function))  # noqa: B010 (Numba has no public hook.)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and cache it on disk where that is possible.

    Threads come from ``numerics.threads``, because Numba's own break under fork and change the order of sums.
    """
    return _compile(function)


def inner_kernel(function: Function) -> Function:
    """Compile a helper that makes no array, without the atomic reference counts that would slow each call."""
    return _compile(function, _nrt=False)


def summing_kernel(function: Function) -> Function:
    """Compile like ``kernel``, but let sums be regrouped and fused so that they use vector instructions.

    The grouping is fixed at compile time, so results still repeat exactly on one kind of processor.
    """
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def inlined_kernel(function: Function) -> Function:
    """Compile like ``inner_kernel``, into each caller's body, since passing tuples of arrays is slow."""
    return _compile(function, _nrt=False, forceinline=True)
