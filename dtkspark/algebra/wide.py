"""Sixteen floats at a time: the widest register that a processor has, or several narrow ones.

Every lane takes the same steps whatever the processor, so results do not depend on a row's neighbours.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from dtkspark.algebra.bare import field
from dtkspark.algebra.simd import LANES, Lanes, address, repeated

WIDE = 16
FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
"""The instructions that Numba compiles for. It keys its cache by them too."""
_FLOATS = ir.VectorType(ir.FloatType(), WIDE)
_INTS = ir.VectorType(ir.IntType(32), WIDE)
_floats, _ints = Lanes(_FLOATS), Lanes(_INTS)
_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves the nearest whole number, as an exponent, in the low bits
# 2^x from −½ to ½, to within float32's rounding: Chebyshev's interpolation, highest power first.
_EXP2_TERMS = Chebyshev.interpolate(np.exp2, 5, [-0.5, 0.5]).convert(kind=Polynomial).coef[::-1].tolist()
_MAX_EXPONENT = 60.0  # far from float32's subnormal numbers, which are slow


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{a.type.count}f32", a, b, c)


def _call(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(args[0].type, [each.type for each in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def clipped(builder: Any, x: Any, low: float, high: float) -> Any:
    x = _greater(builder, x, all_lanes(low))
    return builder.select(builder.fcmp_ordered("<", x, all_lanes(high)), x, all_lanes(high))


def _part(builder: Any, vector: Any, first: int, count: int) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.VectorType(_INTS.element, count)([*range(first, first + count)])
    )


def pieces(builder: Any, vector: Any, count: int) -> list[Any]:
    """The vector cut into shorter ones of ``count`` lanes."""
    return [_part(builder, vector, first, count) for first in range(0, vector.type.count, count)]


def joined(builder: Any, low: Any, high: Any) -> Any:
    count = 2 * low.type.count
    return builder.shuffle_vector(low, high, ir.VectorType(_INTS.element, count)([*range(count)]))


def _folded(builder: Any, vector: Any, join: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        vector = join(_part(builder, vector, 0, half), _part(builder, vector, half, half))
    return builder.extract_element(vector, _INTS.element(0))


def _loader(kind: Any) -> Any:
    return lambda context, builder, signature, args: builder.load(
        address(context, builder, signature, args, 0, kind), align=4
    )


@intrinsic
def wide_load(_: Any, array: Any, index: Any) -> Any:
    return _floats(array, index), _loader(_FLOATS)


@intrinsic
def lanes_at(_: Any, array: Any, index: Any) -> Any:
    """Sixteen int32 indices, for ``shuffled``."""
    return _ints(array, index), _loader(_INTS)


@intrinsic
def wide_store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], address(context, builder, signature, args, 0, _FLOATS), align=4)
        return context.get_dummy_value()

    return types.void(array, index, _floats), emit


@intrinsic
def copy(_: Any, into: Any, at: Any, array: Any, first: Any, count: Any) -> Any:
    """``into.flat[at : at + count] = array.flat[first : first + count]``, for two arrays of one type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_data_type(into.dtype)
        target, source = (address(context, builder, signature, args, i, kind) for i in (0, 2))
        cgutils.raw_memcpy(builder, target, source, args[4], context.get_abi_sizeof(kind))
        return context.get_dummy_value()

    return types.void(into, types.intp, array, types.intp, types.intp), emit


@intrinsic
def wide_splat(_: Any, number: Any) -> Any:
    return _floats(types.float32), lambda context, builder, signature, args: repeated(builder, args[0], WIDE)


@intrinsic
def wide_add(_: Any, a: Any, b: Any) -> Any:
    return _floats(_floats, _floats), lambda context, builder, signature, args: builder.fadd(*args)


@intrinsic
def wide_max(_: Any, a: Any, b: Any) -> Any:
    return _floats(_floats, _floats), lambda context, builder, signature, args: _greater(builder, *args)


@intrinsic
def wide_exp(_: Any, x: Any) -> Any:
    """Its callers must not use fastmath, which would undo the rounding in it."""
    return _floats(_floats), lambda context, builder, signature, args: emit_exp(builder, args[0])


@intrinsic
def sum_of(_: Any, x: Any) -> Any:
    return types.float32(_floats), lambda context, builder, signature, args: _folded(
        builder, args[0], builder.fadd
    )


@intrinsic
def max_of(_: Any, x: Any) -> Any:
    return types.float32(_floats), lambda context, builder, signature, args: _folded(
        builder, args[0], partial(_greater, builder)
    )


@intrinsic
def lanes_above(_: Any, x: Any, bound: Any) -> Any:
    """A bit for each lane that is greater than the bound's, lowest first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(
            builder.bitcast(builder.fcmp_ordered(">", *args), ir.IntType(WIDE)), ir.IntType(64)
        )

    return types.int64(_floats, _floats), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(
        args[0], ir.IntType(1)(0)
    )


@intrinsic
def wide_multiply(_: Any, a: Any, b: Any) -> Any:
    return _floats(_floats, _floats), lambda context, builder, signature, args: builder.fmul(*args)


@intrinsic
def wide_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _floats(*[_floats] * 3), lambda context, builder, signature, args: multiply_add(builder, *args)


@intrinsic
def signs_at(_: Any, bits: Any, index: Any, of_byte: Any) -> Any:
    """−1 for each set bit of two bytes, lowest first, and 1 for the others. ``of_byte`` is their table."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if "+avx512f" in FEATURES:  # which has registers of bits
            word = builder.load(address(context, builder, signature, args, 0, ir.IntType(WIDE)), align=1)
            return builder.select(
                builder.bitcast(word, ir.VectorType(ir.IntType(1), WIDE)), all_lanes(-1.0), all_lanes(1.0)
            )
        first = address(context, builder, signature, args, 0, ir.IntType(8))
        table = field(context, builder, of_byte, args[2], "data")
        rows = builder.bitcast(table, ir.VectorType(ir.FloatType(), LANES).as_pointer())
        numbers = (
            builder.zext(builder.load(builder.gep(first, [_INTS.element(i)])), ir.IntType(64)) for i in (0, 1)
        )
        return joined(builder, *(builder.load(builder.gep(rows, [each]), align=4) for each in numbers))

    return _floats(bits, index, of_byte), emit


@intrinsic
def gathered(_: Any, first: Any, at_first: Any, second: Any, at_second: Any) -> Any:
    """Eight floats from each of two places."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        low, high = (builder.load(address(context, builder, signature, args, at), align=4) for at in (0, 2))
        return builder.shuffle_vector(low, high, _INTS(list(range(WIDE))))

    return _floats(first, at_first, second, at_second), emit


@intrinsic
def shuffled(_: Any, value: Any, lanes: Any) -> Any:
    """``value[lanes]``, where no lane leaves its half. LLVM has no portable instruction for that."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if "+avx512f" in FEATURES:
            return _call(builder, "llvm.x86.avx512.permvar.sf.512", *args)
        if "+avx2" in FEATURES:
            halves = (
                _call(builder, "llvm.x86.avx2.permps", *(_part(builder, each, at, LANES) for each in args))
                for at in (0, LANES)
            )
            return builder.shuffle_vector(*halves, _INTS(list(range(WIDE))))
        result = args[0]
        for lane in map(_INTS.element, range(WIDE)):
            chosen = builder.extract_element(args[0], builder.extract_element(args[1], lane))
            result = builder.insert_element(result, chosen, lane)
        return result

    return _floats(_floats, _ints), emit


def all_lanes(number: float) -> Any:
    return _FLOATS([number] * WIDE)


def emit_exp(builder: Any, x: Any, factor: float = 1.0) -> Any:
    """``exp(factor·x)``, as a power of two times a short series."""
    x = clipped(builder, builder.fmul(x, all_lanes(factor / math.log(2))), -_MAX_EXPONENT, _MAX_EXPONENT)
    rounded = builder.fadd(x, all_lanes(_ROUNDER))
    fraction, series = builder.fsub(x, builder.fsub(rounded, all_lanes(_ROUNDER))), all_lanes(_EXP2_TERMS[0])
    for term in _EXP2_TERMS[1:]:
        series = multiply_add(builder, series, fraction, all_lanes(term))
    power = builder.shl(builder.bitcast(rounded, _INTS), _INTS([23] * WIDE))
    return builder.fmul(series, builder.bitcast(power, _FLOATS))
