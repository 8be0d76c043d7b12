"""Eight floats in one register, for Numba.

Numba does not vectorise a loop that gathers short blocks, so these emit LLVM's portable vector
instructions directly. Nothing here checks bounds.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from dtkspark.algebra.bare import field

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_LANE_INDICES = ir.VectorType(ir.IntType(32), LANES)


class Lanes(types.Type):
    """The Numba type of one register."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind
        super().__init__(name=f"lanes {kind}")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.kind)


_lanes = Lanes(_VECTOR)


def aligned_floats(*shape: int, allocate: Any = np.empty) -> NDArray[np.float32]:
    """An array that starts on a cache line, since a load that straddles two costs double."""
    count = math.prod(shape)
    spare = allocate(count + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count].reshape(shape)


def address(context: Any, builder: Any, signature: Any, args: Any, at: int = 0, kind: Any = _VECTOR) -> Any:
    """A pointer into the array that is argument ``at``, at the index that is the next argument."""
    data = field(context, builder, signature.args[at], args[at], "data")
    index = context.cast(builder, args[at + 1], signature.args[at + 1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def repeated(builder: Any, number: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, lanes)(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)([0] * lanes))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """``array.flat[index:index + 8]`` of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature, args), align=4)

    return _lanes(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return types.void(array, index, _lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring ``array.flat[index]`` into the outer caches. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.bitcast(address(context, builder, signature, args), ir.IntType(8).as_pointer())
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [place.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [place, number(0), number(2), number(1)])
        return context.get_dummy_value()

    return types.void(array, index), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Eight copies of a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return repeated(builder, context.cast(builder, args[0], signature.args[0], types.float32), LANES)

    return _lanes(number), emit


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, args: builder.fadd(*args)


@intrinsic
def multiply(_: Any, a: Any, b: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, args: builder.fmul(*args)


def shuffler(order: tuple[int, ...]) -> Any:
    """A compiled function that gives ``lanes[order]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.shuffle_vector(args[0], args[0], _LANE_INDICES(list(order)))

    @intrinsic
    def shuffle(_: Any, lanes: Any) -> Any:
        return _lanes(_lanes), emit

    return shuffle
