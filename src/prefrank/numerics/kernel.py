"""The one way that a function is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: object) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Numba refuses to cache when neither the install nor the home folder can be written to.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile a serial function that releases the GIL, and cache it on disk where that is possible.

    Threads come from ``numerics.threads``, because Numba's own break under fork and change the order of
    sums. Numba notices a change only in a kernel's own file, so clear its cache after editing a helper
    elsewhere.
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


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a view, so that a kernel is not compiled again for each mix of writable and sealed arrays."""
    view = array.view()
    view.flags.writeable = False
    return view
