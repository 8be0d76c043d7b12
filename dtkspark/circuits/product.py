"""The fast path: a tape under the shuffled product, one step at a time, eight floats at a time.

Values are held times √d, so that a label is ±1 and needs no more memory than its bits.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dtkspark.circuits.tape import COLLECT, COMPOSE, MIX, Circuit, assign_registers, symbol
from dtkspark.simd import add, load, multiply, shuffler, splat, store
from dtkspark.space import BLOCK, LEFT_LANES, RIGHT_LANES, Space

_SIGNS_OF_BYTE = np.float32(1) - np.float32(2) * np.unpackbits(
    np.arange(256, dtype=np.uint8), bitorder="little"
)
_shuffle_left = shuffler(LEFT_LANES)
_shuffle_right = shuffler(RIGHT_LANES)


def run_product(circuit: Circuit, space: Space, out: NDArray[np.float32]) -> None:
    """Add the circuit's rows to ``out``. A row that overflows float32 is left infinite or NaN."""
    verbs, weights = circuit.steps
    registers, n_registers = assign_registers(verbs, np.arange(len(verbs)))
    left_blocks, right_blocks = ((p[::BLOCK] // BLOCK).astype(np.uint32) for p in space.permutations)
    given = np.empty((0, space.dim), np.float32) if circuit.given is None else circuit.given
    memory = _aligned_floats(n_registers * space.dim)
    bits = space.bits(circuit.symbols).ravel()
    _run(verbs, weights, registers, memory, bits, _SIGNS_OF_BYTE, given, left_blocks, right_blocks, out)


def _aligned_floats(count: int) -> NDArray[np.float32]:
    """A block that straddles two cache lines costs two loads."""
    spare = np.empty(count + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


@njit(inline="always")
def _start(operand: int, registers: NDArray[np.int64], n_blocks: int) -> int:
    """The index of an operand's first block, among the label bytes or the registers."""
    return (symbol(operand) if operand < 0 else registers[operand]) * n_blocks


@njit(inline="always")
def _block(is_symbol: bool, index: int, memory: Any, bits: Any, signs: Any) -> Any:
    return load(signs, bits[np.uintp(index)] * BLOCK) if is_symbol else load(memory, index * BLOCK)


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
        verb, a, b = verbs[step, 0], verbs[step, 1], verbs[step, 2]
        target = registers[step] * dim
        if verb == COMPOSE:
            start_a, start_b = _start(a, registers, n_blocks), _start(b, registers, n_blocks)
            for i in range(n_blocks):
                left = _shuffle_left(_block(a < 0, start_a + left_blocks[i], memory, bits, signs))
                right = _shuffle_right(_block(b < 0, start_b + right_blocks[i], memory, bits, signs))
                store(memory, target + i * BLOCK, multiply(left, right))
        elif verb == MIX:
            start_a, start_b = _start(a, registers, n_blocks), _start(b, registers, n_blocks)
            weight_a, weight_b = splat(weights[step, 0]), splat(weights[step, 1])
            for i in range(n_blocks):
                left = multiply(weight_a, _block(a < 0, start_a + i, memory, bits, signs))
                right = multiply(weight_b, _block(b < 0, start_b + i, memory, bits, signs))
                store(memory, target + i * BLOCK, add(left, right))
        elif verb == COLLECT:
            start_a, weight_a = _start(a, registers, n_blocks), splat(weights[step, 0] / np.sqrt(dim))
            for i in range(n_blocks):
                term = multiply(weight_a, _block(a < 0, start_a + i, memory, bits, signs))
                store(out, b * dim + i * BLOCK, add(load(out, b * dim + i * BLOCK), term))
        else:
            weight_a = splat(np.sqrt(dim))
            for i in range(0, dim, BLOCK):
                store(memory, target + i, multiply(weight_a, load(given, b * dim + i)))
