"""An LSTM's gates, sixteen at a time, as exactly as its inputs deserve.

Each function's first argument is a layer's ``inputs``. If those are floats, the result is right to rounding.
If they are bytes, it is within 0.003, which is under a byte's own error, and takes about half the work.
"""

from __future__ import annotations

from typing import Any

from numba import types
from numba.extending import intrinsic

from dtkspark.algebra.wide import all_lanes, clipped, emit_exp, multiply_add

_WHERE_PADE_REACHES_ONE = 3.6467


def _tanh(builder: Any, x: Any, factor: float, is_rough: bool) -> tuple[Any, Any]:
    """The numerator and the denominator of ``tanh(factor·x)``."""
    if not is_rough:
        falling, one = emit_exp(builder, x, -2 * factor), all_lanes(1.0)
        return builder.fsub(one, falling), builder.fadd(one, falling)
    # Padé's y(945 + 105y² + y⁴) / (945 + 420y² + 15y⁴), for y = factor·x, divided through by factor⁵.
    x = clipped(builder, x, -_WHERE_PADE_REACHES_ONE / factor, _WHERE_PADE_REACHES_ONE / factor)
    square = builder.fmul(x, x)
    above = multiply_add(
        builder, builder.fadd(square, all_lanes(105 / factor**2)), square, all_lanes(945 / factor**4)
    )
    below = multiply_add(builder, square, all_lanes(15 / factor), all_lanes(420 / factor**3))
    return builder.fmul(x, above), multiply_add(builder, below, square, all_lanes(945 / factor**5))


def _sigmoid(builder: Any, x: Any, is_rough: bool) -> tuple[Any, Any]:
    if not is_rough:
        return all_lanes(1.0), builder.fadd(all_lanes(1.0), emit_exp(builder, x, -1.0))
    above, below = _tanh(builder, x, 0.5, is_rough)
    return builder.fadd(above, below), builder.fadd(below, below)


@intrinsic
def gated(_: Any, inputs: Any, gate: Any, x: Any) -> Any:
    """``sigmoid(gate)·x``"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above, below = _sigmoid(builder, args[1], inputs.dtype == types.uint8)
        return builder.fdiv(builder.fmul(above, args[2]), below)

    return x(inputs, gate, x), emit


@intrinsic
def gated_tanh(_: Any, inputs: Any, gate: Any, x: Any) -> Any:
    """``sigmoid(gate)·tanh(x)``, with one division."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_rough = inputs.dtype == types.uint8
        fractions = _sigmoid(builder, args[1], is_rough), _tanh(builder, args[2], 1.0, is_rough)
        return builder.fdiv(*(builder.fmul(*pair) for pair in zip(*fractions, strict=True)))

    return x(inputs, gate, x), emit


@intrinsic
def gated_towards_tanh(_: Any, inputs: Any, gate: Any, x: Any, cell: Any) -> Any:
    """``cell + sigmoid(gate)·(tanh(x) − cell)``, with one division."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_rough = inputs.dtype == types.uint8
        share, whole = _sigmoid(builder, args[1], is_rough)
        above, below = _tanh(builder, args[2], 1.0, is_rough)
        distance = multiply_add(builder, builder.fneg(args[3]), below, above)
        return builder.fadd(args[3], builder.fdiv(builder.fmul(share, distance), builder.fmul(whole, below)))

    return x(inputs, gate, x, cell), emit
