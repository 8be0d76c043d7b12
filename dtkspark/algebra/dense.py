"""Small matrix products, for Numba.

A BLAS repacks the weights at each call, and adds in an order that depends on the number of rows. Here the
weights are packed once, and each result is summed in one fixed order.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.simd import address, aligned_floats, repeated
from dtkspark.algebra.wide import FEATURES, multiply_add

Floats = NDArray[np.float32]
ROWS = 6
"""Rows are multiplied this many at a time, so every buffer has room for a multiple of it."""
PANEL = 64 if "+avx512f" in FEATURES else 16  # a tile's sums fill three quarters of the registers
_ROWS_IN_CACHE = 40 * ROWS
_TILE_ROW = ir.VectorType(ir.FloatType(), PANEL)


class Dense(NamedTuple):
    """``x @ weights.T + bias``, with the outputs padded by zeros to whole panels."""

    panels: Floats
    """(panel, input, PANEL)"""
    bias: Floats

    @classmethod
    def of(cls, weights: np.ndarray, bias: np.ndarray | float = 0.0) -> Dense:
        n_outputs, n_inputs = weights.shape
        spare = -n_outputs % PANEL
        panels = aligned_floats((n_outputs + spare) // PANEL, n_inputs, PANEL)
        panels[:] = np.pad(weights, [(0, spare), (0, 0)]).reshape(-1, PANEL, n_inputs).transpose(0, 2, 1)
        return cls(panels, np.pad(np.broadcast_to(bias, n_outputs), (0, spare)).astype(np.float32))


def applied(layer: Dense, x: Floats) -> Floats:
    """The layer's padded outputs for each row of ``x``."""
    out = aligned_floats(len(x) + ROWS, len(layer.bias))
    for first in range(0, len(x), _ROWS_IN_CACHE):
        rows = x[first : first + _ROWS_IN_CACHE]
        whole = np.pad(rows, [(0, -len(rows) % ROWS), (0, 0)]) if len(rows) % ROWS else rows
        multiply(layer, whole.ravel(), 0, x.shape[1], len(rows), out[first:].ravel(), False)
    return out[: len(x)]


@njit(cache=True, nogil=True, _nrt=False)
def multiply(layer: Dense, x: Floats, first: int, stride: int, rows: int, out: Floats, adds: bool) -> None:
    """Apply the layer to rows that start at ``x.flat[first]``, ``stride`` apart. It may add to ``out``."""
    panels, bias = layer
    size, width = panels.shape[1], len(bias)
    for panel in range(len(panels)):
        for row in range(0, rows, ROWS):
            at = row * width + panel * PANEL
            before, at_before, step = (out, at, width) if adds else (bias, panel * PANEL, 0)
            at_x, at_panel = first + row * stride, panel * size * PANEL
            _tile(x, at_x, panels, at_panel, before, at_before, out, at, stride, step, width, size)


@intrinsic
def _tile(
    _: Any, x: Any, at_x: Any, weights: Any, at_weights: Any, before: Any, at_before: Any,
    out: Any, at_out: Any, x_step: Any, before_step: Any, out_step: Any, size: Any,
) -> Any:  # fmt: skip
    """``out = before + x @ weights``, for ROWS rows and PANEL columns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def rows(array: int, step: Any, kind: Any) -> list[Any]:
            start = address(context, builder, signature, args, array, ir.FloatType())
            starts = (builder.gep(start, [builder.mul(step, step.type(row))]) for row in range(ROWS))
            return [builder.bitcast(each, kind.as_pointer()) for each in starts]

        inputs, panel = (
            rows(0, args[8], ir.FloatType()),
            address(context, builder, signature, args, 2, _TILE_ROW),
        )
        sums = [
            cgutils.alloca_once_value(builder, builder.load(each, align=4))
            for each in rows(4, args[9], _TILE_ROW)
        ]
        with cgutils.for_range(builder, args[11]) as loop:
            column = builder.load(builder.gep(panel, [loop.index]), align=4)
            for row, total in zip(inputs, sums, strict=True):
                value = repeated(builder, builder.load(builder.gep(row, [loop.index])), PANEL)
                builder.store(multiply_add(builder, value, column, builder.load(total)), total)
        for row, total in zip(rows(6, args[10], _TILE_ROW), sums, strict=True):
            builder.store(builder.load(total), row, align=4)
        return context.get_dummy_value()

    return types.void(x, at_x, weights, at_weights, before, at_before, out, at_out, *[types.intp] * 4), emit
