"""The fast path: a tape under the shuffled product, one step at a time, eight floats at a time.

Values are held times √d, so that a label is ±1 and needs no more memory than its bits.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.simd import add, aligned_floats, load, multiply, shuffler, splat, store
from dtkspark.algebra.space import BLOCK, LEFT_LANES, RIGHT_LANES, Space
from dtkspark.algebra.tape import (
    COLLECT,
    COMPOSE,
    GIVEN,
    MIX,
    NOTHING,
    ZERO,
    Circuit,
    assign_registers,
    has_two_operands,
    symbol,
)

SIGNS_OF_BYTE = np.float32(1) - np.float32(2) * np.unpackbits(
    np.arange(256, dtype=np.uint8), bitorder="little"
)
shuffle_left = shuffler(LEFT_LANES)
shuffle_right = shuffler(RIGHT_LANES)


def run_product(circuit: Circuit, space: Space, out: NDArray[np.float32]) -> None:
    """Add the circuit's rows to ``out``. A row that overflows float32 is left infinite or NaN."""
    verbs, weights = _fuse(*circuit.steps)
    registers, n_registers = assign_registers(verbs, np.arange(len(verbs)))
    given = np.empty((0, space.dim), np.float32) if circuit.given is None else circuit.given
    memory = aligned_floats(n_registers * space.dim)
    bits = space.bits(circuit.symbols).ravel()
    _run(verbs, weights, registers, memory, bits, SIGNS_OF_BYTE, given, *block_orders(space), out)


def block_orders(space: Space) -> list[NDArray[np.uint32]]:
    return [(permutation[::BLOCK] // BLOCK).astype(np.uint32) for permutation in space.permutations]


@njit(cache=True)
def _fuse(
    steps: NDArray[np.int64], step_weights: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Fold a composition's neighbours into it, since each pass over a vector costs about the same.

    A fused step is ``a∘(w₀·label + w₁·b)``, added to a row with weight w₂. Its columns are the verb,
    a, b, the label or ZERO, and the row or -1.
    """
    verbs, weights = np.full((len(steps), 5), -1), np.zeros((len(steps), 3))
    n_readers = np.zeros(len(steps), np.int64)
    for step in range(len(steps)):
        for column in range(3):
            verbs[step, column] = steps[step, column]
        weights[step, 0], weights[step, 1] = step_weights[step, 0], step_weights[step, 1]
        for side in range(1, 3 if has_two_operands(steps[step, 0]) else 2):
            if steps[step, side] >= 0:
                n_readers[steps[step, side]] += 1
    for step in range(len(steps)):
        verb, a, b = steps[step, 0], steps[step, 1], steps[step, 2]
        if verb == MIX and not n_readers[step]:
            verbs[step, 0], verbs[step, 1] = NOTHING, ZERO
        elif verb == COMPOSE and b >= 0 and n_readers[b] == 1 and steps[b, 0] == MIX and steps[b, 1] < 0:
            verbs[step, 2], verbs[step, 3] = steps[b, 2], steps[b, 1]
            weights[step, 0], weights[step, 1] = step_weights[b, 0], step_weights[b, 1]
            verbs[b, 0], verbs[b, 1] = NOTHING, ZERO
        elif verb == COLLECT and a >= 0 and a == step - 1 and steps[a, 0] == COMPOSE:
            verbs[a, 4], weights[a, 2] = b, step_weights[step, 0]
            verbs[step, 0], verbs[step, 1] = NOTHING, ZERO
    return verbs, weights


@njit(inline="always")
def _start(operand: int, registers: NDArray[np.int64], n_blocks: int) -> int:
    """The index of an operand's first block, among the label bytes or the registers."""
    return (symbol(operand) if operand < 0 else registers[operand]) * n_blocks


@njit(inline="always")
def _block(is_symbol: bool, index: int, memory: Any, bits: Any, signs: Any) -> Any:
    return load(signs, bits[np.uintp(index)] * BLOCK) if is_symbol else load(memory, index * BLOCK)


@njit(inline="always")
def _add_to(out: Any, index: int, weight: Any, lanes: Any) -> None:
    store(out, index, add(load(out, index), multiply(weight, lanes)))


# With reference counting on, each inlined call would count its array arguments in the inner loop.
@njit(cache=True, nogil=True, _nrt=False)
def _run(
    verbs: NDArray[np.int64],
    weights: NDArray[np.float64],
    registers: NDArray[np.int64],
    memory: NDArray[np.float32],
    bits: NDArray[np.uint8],
    signs: NDArray[np.float32],
    given: NDArray[np.float32],
    left_blocks: NDArray[np.uint32],
    right_blocks: NDArray[np.uint32],
    out: NDArray[np.float32],
) -> None:
    n_blocks = len(left_blocks)
    dim = n_blocks * BLOCK
    for step in range(len(verbs)):
        verb, a, b, label, row = (
            verbs[step, 0],
            verbs[step, 1],
            verbs[step, 2],
            verbs[step, 3],
            verbs[step, 4],
        )
        target = registers[step] * dim
        start_a = _start(a, registers, n_blocks)
        start_b = _start(b, registers, n_blocks) if has_two_operands(verb) else 0
        weight_a, weight_b = splat(weights[step, 0]), splat(weights[step, 1])
        if verb == COMPOSE:
            start_label, weight_out = symbol(label) * n_blocks, splat(weights[step, 2] / np.sqrt(dim))
            for i in range(n_blocks):
                left = _block(a < 0, start_a + left_blocks[i], memory, bits, signs)
                right = _block(b < 0, start_b + right_blocks[i], memory, bits, signs)
                if label != ZERO:
                    added = _block(True, start_label + right_blocks[i], memory, bits, signs)
                    right = add(multiply(weight_a, added), multiply(weight_b, right))
                product = multiply(shuffle_left(left), shuffle_right(right))
                store(memory, target + i * BLOCK, product)
                if row >= 0:
                    _add_to(out, row * dim + i * BLOCK, weight_out, product)
        elif verb == MIX:
            for i in range(n_blocks):
                left = multiply(weight_a, _block(a < 0, start_a + i, memory, bits, signs))
                right = multiply(weight_b, _block(b < 0, start_b + i, memory, bits, signs))
                store(memory, target + i * BLOCK, add(left, right))
        elif verb == COLLECT:
            weight_out = splat(weights[step, 0] / np.sqrt(dim))
            for i in range(n_blocks):
                _add_to(out, b * dim + i * BLOCK, weight_out, _block(a < 0, start_a + i, memory, bits, signs))
        elif verb == GIVEN:
            for i in range(0, dim, BLOCK):
                store(memory, target + i, multiply(splat(np.sqrt(dim)), load(given, b * dim + i)))
