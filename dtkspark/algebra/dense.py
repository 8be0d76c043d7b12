"""Small matrix products for Numba, in floats or in bytes.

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

from dtkspark.algebra import integers
from dtkspark.algebra.bare import field
from dtkspark.algebra.compiled import entry
from dtkspark.algebra.simd import address, aligned_floats, repeated
from dtkspark.algebra.wide import FEATURES, multiply_add

Floats = NDArray[np.float32]
ROWS = 6
"""Rows are multiplied this many at a time, so every buffer has room for a multiple of it."""
PANEL = 64 if "+avx512f" in FEATURES else 16  # a tile's sums fill three quarters of the registers
_ROWS_IN_CACHE = 8 * ROWS


class Dense(NamedTuple):
    """``x @ weights.T + bias``, with the outputs padded by zeros to whole panels."""

    panels: np.ndarray
    """Floats as (panel, input, output), or bytes as (panel, block, group, output, input of the group)."""
    scales: Floats
    """What each sum of bytes is multiplied by."""
    bias: Floats

    @classmethod
    def of(cls, weights: np.ndarray, bias: np.ndarray | float = 0.0) -> Dense:
        weights, bias = _padded(weights, bias, PANEL)
        panels = aligned_floats(len(weights) // PANEL, weights.shape[1], PANEL)
        panels[:] = weights.reshape(-1, PANEL, weights.shape[1]).transpose(0, 2, 1)
        return cls(panels, np.empty(0, np.float32), bias.astype(np.float32))

    @classmethod
    def in_bytes(cls, weights: np.ndarray, bias: np.ndarray | float = 0.0) -> Dense:
        """The layer for inputs from −1 to 1, which ``store_inputs`` has written as bytes."""
        weights, bias = _padded(weights, bias, integers.PANEL)
        whole, scales = integers.rounded(weights / integers.UNIT)
        by_panel = whole.reshape(-1, integers.PANEL, *whole.shape[1:]).transpose(0, 2, 3, 1, 4)
        panels = aligned_floats(whole.size // 4).view(np.int8).reshape(by_panel.shape)
        panels[:] = by_panel
        bias = bias - integers.ZERO * scales * whole.sum((1, 2, 3))
        return cls(panels, scales.astype(np.float32), bias.astype(np.float32))

    def inputs(self, *shape: int) -> np.ndarray:
        """Room for inputs of the layer's own type."""
        if self.panels.dtype == np.int8:
            return np.zeros(shape, np.uint8)
        return aligned_floats(*shape, allocate=np.zeros)

    def outputs(self, rows: int) -> Floats:
        return aligned_floats(rows + ROWS, len(self.bias), allocate=np.zeros)


def _padded(weights: np.ndarray, bias: np.ndarray | float, panel: int) -> tuple[np.ndarray, np.ndarray]:
    spare = -len(weights) % panel
    return np.pad(weights, [(0, spare), (0, 0)]), np.pad(np.broadcast_to(bias, len(weights)), (0, spare))


def applied(layer: Dense, x: Floats) -> Floats:
    """The padded outputs of a layer of floats, for each row of ``x``."""
    out = layer.outputs(len(x))
    multiply(layer, np.pad(x, [(0, -len(x) % ROWS), (0, 0)]), 0, len(x), out)
    return out[: len(x)]


@entry
def multiply(layer: Dense, x: np.ndarray, column: int, rows: int, out: Floats) -> None:
    """Apply the layer to the first rows of ``x``, each read from this column on."""
    width = x.shape[1]
    for first in range(0, rows, _ROWS_IN_CACHE):
        count = _ROWS_IN_CACHE if first + _ROWS_IN_CACHE < rows else rows - first
        product(layer, x, first * width + column, out, first * len(layer.bias), width, count)


@intrinsic
def store_inputs(_: Any, inputs: Any, index: Any, value: Any) -> Any:
    """Write sixteen floats into a layer's ``inputs``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        stored = args[2] if inputs.dtype == types.float32 else integers.emit_narrowed(builder, args[2])
        builder.store(stored, address(context, builder, signature, args, 0, stored.type), align=1)
        return context.get_dummy_value()

    return types.void(inputs, index, value), emit


@intrinsic
def product(_: Any, layer: Any, x: Any, at_x: Any, out: Any, at_out: Any, stride: Any, rows: Any) -> Any:
    """Apply the layer to the rows at ``x.flat[at_x]``, ``stride`` apart, into ``out`` from ``at_out``."""
    is_bytes = layer[0].dtype == types.int8
    if x.dtype != (types.uint8 if is_bytes else types.float32):
        return None
    results = ir.VectorType(ir.FloatType(), integers.PANEL if is_bytes else PANEL)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = list(zip(layer, cgutils.unpack_tuple(builder, args[0]), strict=True))
        panels, scales, bias = (field(context, builder, *each, "data") for each in arrays)
        n_panels, *shape = cgutils.unpack_tuple(builder, field(context, builder, *arrays[0], "shape"))
        first_input = address(context, builder, signature, args, 1, context.get_data_type(x.dtype))
        first_result, index = address(context, builder, signature, args, 3, results), n_panels.type

        with cgutils.for_range(builder, n_panels) as loop:

            def of_panel(floats: Any) -> Any:
                return builder.load(
                    builder.gep(builder.bitcast(floats, results.as_pointer()), [loop.index]), align=4
                )

            offset = loop.index
            for size in shape:
                offset = builder.mul(offset, size)
            panel = builder.gep(panels, [offset])
            with cgutils.for_range_slice(builder, index(0), args[6], index(ROWS)) as (first, _):
                own_rows = [builder.add(first, index(row)) for row in range(ROWS)]
                inputs = [builder.gep(first_input, [builder.mul(row, args[5])]) for row in own_rows]
                if is_bytes:
                    sums = integers.emit_sums(builder, inputs, panel, *shape[:2])
                    tile = [multiply_add(builder, each, of_panel(scales), of_panel(bias)) for each in sums]
                else:
                    tile = _emit_float_sums(builder, inputs, panel, shape[0], of_panel(bias))
                for row, values in zip(own_rows, tile, strict=True):
                    place = builder.add(builder.mul(row, n_panels), loop.index)
                    builder.store(values, builder.gep(first_result, [place]), align=4)
        return context.get_dummy_value()

    return types.void(layer, x, types.intp, out, *[types.intp] * 3), emit


def _emit_float_sums(builder: Any, inputs: list[Any], panel: Any, n_inputs: Any, bias: Any) -> list[Any]:
    """One panel's results for each pointer to a row of inputs."""
    columns = builder.bitcast(panel, bias.type.as_pointer())
    sums = [cgutils.alloca_once_value(builder, bias) for _ in inputs]
    with cgutils.for_range(builder, n_inputs) as loop:
        column = builder.load(builder.gep(columns, [loop.index]), align=4)
        for row, total in zip(inputs, sums, strict=True):
            value = repeated(builder, builder.load(builder.gep(row, [loop.index])), PANEL)
            builder.store(multiply_add(builder, value, column, builder.load(total)), total)
    return [builder.load(total) for total in sums]
