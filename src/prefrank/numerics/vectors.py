"""LLVM's vectors as values in kernels, for loops whose sums must stay in registers.

A vector of 512 bits becomes one AVX-512 register, two AVX2 registers or four of Arm's. Its lanes never mix,
so the results do not depend on which. Offsets count an array's own elements, and are not checked.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from prefrank.core.arrays import Singles

Vector = Any

HAS_WIDE_REGISTERS = "+avx512f" in (
    binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
)

_SINGLES_IN_A_CACHE_LINE = 16
_INT = ir.IntType(32)
_ELEMENTS = {"i64": ir.IntType(64), "f32": ir.FloatType()}


class VectorType(types.Type):  # type: ignore[misc]
    """So many ``lanes`` of "i64" or "f32"."""

    def __init__(self, element: str, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"v{lanes}{element}")

    @property
    def llvm(self) -> Any:
        """The type as LLVM knows it."""
        return ir.VectorType(_ELEMENTS[self.element], self.lanes)

    def loader(self) -> Callable[..., Vector]:
        """Return ``load(array, offset)``."""
        return instruction(self)(
            lambda builder, array, offset: builder.load(
                _address(builder, array, offset, self.llvm), align=4, typ=self.llvm
            )
        )

    def spreader(self) -> Callable[..., Vector]:
        """Return ``spread(number)``, which puts a number of the element's own type in every lane."""
        return instruction(self)(self._spread)

    def spreading_loader(self) -> Callable[..., Vector]:
        """Return ``load(array, offset)``, which puts that one element in every lane."""
        return instruction(self)(
            lambda builder, array, offset: self._spread(builder, builder.load(builder.gep(array, [offset])))
        )

    def arranging_loader(self, elements: Sequence[int]) -> Callable[..., Vector]:
        """Return ``load(array, offset)``, whose lane k gets the element at ``offset + elements[k]``."""
        kind = ir.VectorType(_ELEMENTS[self.element], max(elements) + 1)

        def emit(builder: Any, array: Any, offset: Any) -> Any:
            loaded = builder.load(_address(builder, array, offset, kind), align=4, typ=kind)
            return builder.shuffle_vector(loaded, loaded, ir.VectorType(_INT, self.lanes)(list(elements)))

        return instruction(self)(emit)

    def blender(self, lanes: Sequence[int]) -> Callable[..., Vector]:
        """Return ``blend(x, y)``, which is x with these lanes of y."""
        sources = [lane + self.lanes * (lane in lanes) for lane in range(self.lanes)]
        mask = ir.VectorType(_INT, self.lanes)(sources)
        return instruction(self)(lambda builder, x, y: builder.shuffle_vector(x, y, mask))

    def allocator(self, count: int) -> Callable[..., Any]:
        """Return a function that makes room for so many vectors, which LLVM keeps in registers if it can."""
        return instruction(types.CPointer(self))(
            lambda builder: builder.bitcast(
                cgutils.alloca_once(builder, ir.ArrayType(self.llvm, count)), self.llvm.as_pointer()
            )
        )

    def _spread(self, builder: Any, number: Any) -> Any:
        first_lane = builder.insert_element(self.llvm(None), number, _INT(0))
        return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(_INT, self.lanes)(None))


def aligned_zeros(*shape: int) -> Singles:
    """Return an array that starts on a cache line. A vector that straddles two lines costs two loads."""
    size = math.prod(shape)
    room = np.zeros(size + _SINGLES_IN_A_CACHE_LINE, dtype=np.float32)
    first = -room.ctypes.data // room.itemsize % _SINGLES_IN_A_CACHE_LINE
    return room[first : first + size].reshape(shape)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, numba_type.llvm)


def instruction(returns: Any = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Turn a function that emits LLVM instructions into one that kernels can call.

    By default it returns the type of its first argument. An array arrives as the address of its data.
    """

    def wrap(emit: Callable[..., Any]) -> Callable[..., Any]:
        def typed(typing_context: Any, *arguments: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
                operands = [
                    context.make_array(kind)(context, builder, value).data
                    if isinstance(kind, types.Array)
                    else value
                    for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True)
                ]
                result = emit(builder, *operands)
                return cgutils.voidptr_t(None) if returns == types.none else result

            return (returns or arguments[0])(types.StarArgTuple.from_types(arguments)), generate

        return intrinsic(typed)  # type: ignore[no-any-return]

    return wrap


def call(builder: Any, name: str, *vectors: Any, reduces: bool = False) -> Any:
    """Call one of LLVM's own functions on vectors of one type."""
    kind = vectors[0].type
    element = next(key for key, each in _ELEMENTS.items() if each == kind.element)
    signature = ir.FunctionType(kind.element if reduces else kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(
        builder.module, signature, f"llvm.{name}.v{kind.count}{element}"
    )
    return builder.call(function, vectors)


def _address(builder: Any, array: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), kind.as_pointer())


@instruction(types.none)
def store(builder: Any, array: Any, offset: Any, vector: Any) -> None:
    """Write a vector into an array."""
    builder.store(vector, _address(builder, array, offset, vector.type), align=4)


@instruction(types.none)
def prefetch(builder: Any, array: Any, offset: Any) -> None:
    """Ask for a part of an array that will soon be read."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    to_read, into_the_nearest_cache, as_data = _INT(0), _INT(3), _INT(1)
    address = _address(builder, array, offset, ir.IntType(8))
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, to_read, into_the_nearest_cache, as_data])


@instruction(types.CPointer(types.float32))
def cursor(builder: Any, array: Any, offset: Any) -> Any:
    """Return the address of an element, which loads take in place of an array.

    The empty assembly hides from LLVM that it is a sum. Otherwise each load near it would add the two parts
    again, which doubles the micro-operations of a multiply-add on Intel's processors.
    """
    address = builder.gep(array, [offset])
    return builder.asm(
        ir.FunctionType(address.type, [address.type]), "", "=r,0", [address], side_effect=False
    )


plus_product = instruction()(lambda builder, total, x, y: call(builder, "fmuladd", x, y, total))
less_product = instruction()(lambda builder, total, x, y: call(builder, "fmuladd", builder.fneg(x), y, total))
square_root = instruction()(lambda builder, x: call(builder, "sqrt", x))
larger = instruction()(lambda builder, x, y: call(builder, "maxnum", x, y))
flipped = instruction()(lambda builder, x: builder.not_(x))


def _teach(python_operator: Any, llvm_name: str) -> None:
    apply = instruction()(lambda builder, x, y: getattr(builder, llvm_name)(x, y))
    overload(python_operator)(
        lambda x, y: (lambda x, y: apply(x, y)) if x == y and isinstance(x, VectorType) else None
    )


for _name, _llvm_name in {
    "and_": "and_",
    "or_": "or_",
    "xor": "xor",
    "add": "fadd",
    "mul": "fmul",
    "truediv": "fdiv",
}.items():
    _teach(getattr(operator, _name), _llvm_name)
