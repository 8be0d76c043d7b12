"""The arithmetic of matrix products in bytes, which a processor does about three times as fast as floats.

An input is a whole number from 0 to ``TOP``, and a weight is a signed byte. Products are summed in 16 bits
over a block of inputs, and the blocks in 32. Each output's weights are scaled so that no input can overflow
a block's sum. The sums are therefore exact, and the same on every processor.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from dtkspark.algebra.simd import repeated
from dtkspark.algebra.wide import FEATURES, WIDE, clipped, joined, multiply_add, pieces

TOP, ZERO = 127, 64
"""The greatest input, and the one that stands for 0."""
UNIT = TOP - ZERO
"""The steps from 0 to 1, so that inputs stand for numbers from −1 to 1."""
GROUP = 4
"""Inputs are read this many at a time. The first two of each group share one sum, and the others another."""
_MOST_GROUPS_PER_BLOCK = 16
_MOST_WEIGHT_PER_SUM = (2**15 - 1) // TOP
_REGISTER_BYTES = 64 if "+avx512bw" in FEATURES else 32
PANEL = 2 * _REGISTER_BYTES // GROUP
"""The outputs that are summed together, in two registers."""
_BYTE, _SHORT, _INT = ir.IntType(8), ir.IntType(16), ir.IntType(32)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in a float's low bits
_PAIR_SUMS = {
    (32, 8): "llvm.x86.avx2.pmadd.ub.sw",
    (32, 16): "llvm.x86.avx2.pmadd.wd",
    (64, 8): "llvm.x86.avx512.pmaddubs.w.512",
    (64, 16): "llvm.x86.avx512.pmaddw.d.512",
}
"""The instruction for each size of register and width of lane."""


def rounded(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole weights as (output, block, group, input), and the scale of each output.

    The scale is about the least at which no sum can overflow. The inputs must fill whole groups.
    """
    n_groups = weights.shape[1] // GROUP
    per_block = max(count for count in range(1, _MOST_GROUPS_PER_BLOCK + 1) if n_groups % count == 0)
    blocks = weights.astype(np.float64).reshape(len(weights), -1, per_block, GROUP)
    scales = np.maximum(_fullness(blocks), np.abs(blocks).max((1, 2, 3)) / TOP).clip(1e-20)
    whole, too_full = np.empty_like(blocks), np.arange(len(blocks))
    while len(too_full):  # rounding can add to a sum
        scales[too_full] *= 1.01
        whole[too_full] = np.rint(blocks[too_full] / scales[too_full, None, None, None])
        too_full = too_full[_fullness(whole[too_full]) > 1]
    return whole, scales


def _fullness(blocks: np.ndarray) -> np.ndarray:
    """For each output, the greatest sum that any input could give, as a share of what 16 bits hold."""
    by_sum = blocks.reshape(*blocks.shape[:3], 2, 2)
    one_signed = np.maximum(by_sum.clip(min=0).sum((2, 4)), -by_sum.clip(max=0).sum((2, 4)))
    return one_signed.max((1, 2)) / _MOST_WEIGHT_PER_SUM


def emit_narrowed(builder: Any, floats: Any) -> Any:
    """The nearest input for each of sixteen floats."""
    unit, offset = (floats.type([float(each)] * WIDE) for each in (UNIT, _ROUNDER + ZERO))
    whole = multiply_add(builder, clipped(builder, floats, -1.0, 1.0), unit, offset)
    return builder.trunc(builder.bitcast(whole, ir.VectorType(_INT, WIDE)), ir.VectorType(_BYTE, WIDE))


def emit_sums(builder: Any, inputs: list[Any], panel: Any, n_blocks: Any, n_groups: Any) -> list[Any]:
    """One panel's sums, as floats, for each pointer to a row of inputs."""
    shorts, ints = ir.VectorType(_SHORT, 2 * PANEL), ir.VectorType(_INT, PANEL)
    columns = builder.bitcast(panel, ir.VectorType(_BYTE, GROUP * PANEL).as_pointer())
    totals = [cgutils.alloca_once_value(builder, ints(None)) for _ in inputs]
    with cgutils.for_range(builder, n_blocks) as block:
        sums = [cgutils.alloca_once_value(builder, shorts(None)) for _ in inputs]
        with cgutils.for_range(builder, n_groups) as group:
            at = builder.add(builder.mul(block.index, n_groups), group.index)
            column = builder.load(builder.gep(columns, [at]), align=4)
            for row, short_sum in zip(inputs, sums, strict=True):
                four = builder.load(builder.gep(builder.bitcast(row, _INT.as_pointer()), [at]), align=1)
                values = builder.bitcast(repeated(builder, four, PANEL), column.type)
                products = _pair_sums(builder, values, column)
                builder.store(builder.add(builder.load(short_sum), products), short_sum)
        for short_sum, total in zip(sums, totals, strict=True):
            widened = _pair_sums(builder, shorts([1] * shorts.count), builder.load(short_sum))
            builder.store(builder.add(builder.load(total), widened), total)
    return [builder.sitofp(builder.load(total), ir.VectorType(ir.FloatType(), PANEL)) for total in totals]


def _pair_sums(builder: Any, positive: Any, signed: Any) -> Any:
    """``a[0]·b[0] + a[1]·b[1]`` and so on, in lanes of twice the width."""
    bits, count = signed.type.element.width, signed.type.count
    wider = ir.IntType(2 * bits)
    if "+avx2" not in FEATURES:
        kind = ir.VectorType(wider, count)
        products = builder.mul(builder.zext(positive, kind), builder.sext(signed, kind))
        halves = (ir.VectorType(_INT, count // 2)([*range(first, count, 2)]) for first in (0, 1))
        return builder.add(*(builder.shuffle_vector(products, products, half) for half in halves))
    lanes = 8 * _REGISTER_BYTES // bits
    kind = ir.FunctionType(ir.VectorType(wider, lanes // 2), [ir.VectorType(signed.type.element, lanes)] * 2)
    function = cgutils.get_or_insert_function(builder.module, kind, _PAIR_SUMS[_REGISTER_BYTES, bits])
    pairs = zip(pieces(builder, positive, lanes), pieces(builder, signed, lanes), strict=True)
    return joined(builder, *(builder.call(function, pair) for pair in pairs))
