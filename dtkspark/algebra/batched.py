"""The general path: a tape under either composition, at any dimension and any magnitude.

Steps run in batches, which suits the FFT. Values are held times √d, each with a binary exponent of
its own, because a tree's norm grows exponentially with its size.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy  # which loads scipy.fft on first use, so that `apply` starts without it
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.product import SIGNS_OF_BYTE, block_orders, shuffle_left, shuffle_right
from dtkspark.algebra.schedule import LEFT, RIGHT, schedule
from dtkspark.algebra.simd import load, multiply, store
from dtkspark.algebra.space import BLOCK, Space
from dtkspark.algebra.tape import COLLECT, COMPOSE, MIX, Circuit, assign_registers, has_two_operands

_FFT_ROWS = 32  # enough to fill the FFT's vector lanes, few enough to stay in cache
HEADROOM_BITS = 20
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Program:
    """A tape's steps with their rows of memory, in batches that each hold one verb."""

    batches: list[tuple[int, slice]]
    targets: Ints
    operands: Ints
    weights: NDArray[np.float64]
    n_registers: int

    @classmethod
    def of(cls, circuit: Circuit) -> Program:
        (verbs, weights), numbers = schedule(circuit.steps)
        registers, n_registers = assign_registers(verbs, numbers)
        bounds = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(numbers)] if len(numbers) else []
        batches = [(int(verbs[start, 0]), slice(start, end)) for start, end in pairwise(bounds)]
        targets, operands = _addresses(verbs, registers, len(circuit.symbols))
        return cls(batches, targets, operands, weights, n_registers)


def run_batched(circuit: Circuit, space: Space, out: Floats, out_exponents: Ints) -> None:
    """Fill the zeroed ``out`` so that row i of the result is ``out[i]·2^out_exponents[i]``."""
    program = Program.of(circuit)
    machine = _Machine(space, circuit, program.n_registers)
    targets, operands, weights = program.targets, program.operands, program.weights
    for verb, batch in program.batches:
        if verb == MIX:
            _mix(
                machine.memory, machine.exponents, space.dim, targets[batch], operands[batch], weights[batch]
            )
        elif verb == COLLECT:
            _collect(machine.memory, machine.exponents, operands[batch], weights[batch], out, out_exponents)
        else:
            for first in range(batch.start, batch.stop, _FFT_ROWS):
                piece = slice(first, min(first + _FFT_ROWS, batch.stop))
                machine.run(verb, targets[piece], operands[piece])


class _Machine:
    """Rows of memory: first the symbols, then the registers."""

    def __init__(self, space: Space, circuit: Circuit, n_registers: int) -> None:
        self.space, self.given = space, circuit.given
        orders = (
            block_orders(space) if space.is_blocked else [p.astype(np.uint32) for p in space.permutations]
        )
        signs = space.signs if space.composition == "convolution" else np.ones((2, space.dim), np.float32)
        self.orders, self.signs = {LEFT: orders[0], RIGHT: orders[1]}, {LEFT: signs[0], RIGHT: signs[1]}
        self.width = 2 * (space.dim // 2 + 1) if space.composition == "convolution" else space.dim
        self.memory = np.empty((len(circuit.symbols) + n_registers, self.width), np.float32)
        self.exponents = np.zeros(len(self.memory), np.int64)
        _unpack(space.bits(circuit.symbols), SIGNS_OF_BYTE, self.memory, space.dim)

    def run(self, verb: int, targets: Ints, operands: Ints) -> None:
        dim, convolves = self.space.dim, self.space.composition == "convolution"
        if verb in (LEFT, RIGHT):
            values = _permuted(self.memory, operands, self.orders[verb], self.signs[verb], verb == LEFT)
            self.memory[targets] = scipy.fft.rfft(values).view(np.float32) if convolves else values
            self.exponents[targets] = self.exponents[operands[:, 0]]
        elif verb == COMPOSE:
            values = _multiplied(self.memory.view(np.complex64) if convolves else self.memory, operands)
            if convolves:
                values = scipy.fft.irfft(values, dim, overwrite_x=True)
            factor = 1 / math.sqrt(dim) if convolves else 1.0
            _store_in_range(self.memory, self.exponents, targets, operands, values, factor)
        else:
            assert self.given is not None
            self.memory[targets, :dim] = self.given[operands[:, 1]] * np.float32(math.sqrt(dim))
            self.exponents[targets] = 0


@njit(cache=True)
def _addresses(verbs: Ints, registers: Ints, n_symbols: int) -> tuple[Ints, Ints]:
    operands = verbs[:, 1:].copy()
    for step in range(len(verbs)):
        for side in range(2 if has_two_operands(verbs[step, 0]) else 1):
            value = operands[step, side]
            operands[step, side] = n_symbols + registers[value] if value >= 0 else -2 - value
    return n_symbols + registers, operands


@njit(cache=True, nogil=True)
def _unpack(bits: NDArray[np.uint8], signs: Floats, memory: Floats, dim: int) -> None:
    for row in range(len(bits)):
        for block in range(dim // BLOCK):
            store(memory, row * memory.shape[1] + block * BLOCK, load(signs, bits[row, block] * BLOCK))
        for lane in range(dim % BLOCK):
            memory[row, dim - dim % BLOCK + lane] = signs[bits[row, -1] * BLOCK + lane]


@njit(cache=True, nogil=True)
def _permuted(
    memory: Floats, operands: Ints, order: NDArray[np.uint32], signs: Floats, is_left: bool
) -> Floats:
    """``order`` is of single elements, or of blocks if it is shorter than ``signs``."""
    dim = len(signs)
    values = np.empty((len(operands), dim), np.float32)
    for row in range(len(operands)):
        source, target = memory[operands[row, 0]], values[row]
        if len(order) == dim:
            for i in range(dim):
                target[i] = signs[i] * source[order[i]]
        else:
            for i in range(len(order)):
                lanes = load(source, order[i] * BLOCK)
                lanes = shuffle_left(lanes) if is_left else shuffle_right(lanes)
                store(target, i * BLOCK, multiply(load(signs, i * BLOCK), lanes))
    return values


@njit(cache=True, nogil=True)
def _multiplied(memory: np.ndarray, operands: Ints) -> np.ndarray:
    values = np.empty((len(operands), memory.shape[1]), memory.dtype)
    for row in range(len(operands)):
        a, b, target = memory[operands[row, 0]], memory[operands[row, 1]], values[row]
        for i in range(len(target)):
            target[i] = a[i] * b[i]
    return values


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _store_in_range(
    memory: Floats, exponents: Ints, targets: Ints, operands: Ints, values: Floats, factor: float
) -> None:
    """Move any growth past the headroom into the exponent. Powers of two cost no precision."""
    for row in range(len(values)):
        source, target = values[row], memory[targets[row]]
        magnitude = np.float32(0)
        for i in range(len(source)):
            magnitude += abs(source[i])
        held = exponents[operands[row, 0]] + exponents[operands[row, 1]]
        exponent = max(0, held + math.frexp(magnitude * factor)[1] - HEADROOM_BITS) if magnitude else 0
        multiplier = np.float32(factor * 2.0 ** min(held - exponent, 120))
        for i in range(len(source)):
            target[i] = source[i] * multiplier
        exponents[targets[row]] = exponent


@njit(cache=True, nogil=True)
def _mix(
    memory: Floats, exponents: Ints, dim: int, targets: Ints, operands: Ints, weights: NDArray[np.float64]
) -> None:
    for row in range(len(targets)):
        a, b = operands[row, 0], operands[row, 1]
        exponent = max(exponents[a], exponents[b])
        weight_a = np.float32(weights[row, 0] * 2.0 ** (exponents[a] - exponent))
        weight_b = np.float32(weights[row, 1] * 2.0 ** (exponents[b] - exponent))
        left, right, target = memory[a], memory[b], memory[targets[row]]
        for i in range(dim):
            target[i] = weight_a * left[i] + weight_b * right[i]
        exponents[targets[row]] = exponent


@njit(cache=True, nogil=True)
def _collect(
    memory: Floats,
    exponents: Ints,
    operands: Ints,
    weights: NDArray[np.float64],
    out: Floats,
    out_exponents: Ints,
) -> None:
    dim = out.shape[1]
    for step in range(len(operands)):
        a, row = operands[step, 0], operands[step, 1]
        exponent = max(exponents[a], out_exponents[row])
        keep = np.float32(2.0 ** (out_exponents[row] - exponent))
        weight = np.float32(weights[step, 0] * 2.0 ** (exponents[a] - exponent) / math.sqrt(dim))
        source, target = memory[a], out[row]
        for i in range(dim):
            target[i] = keep * target[i] + weight * source[i]
        out_exponents[row] = exponent
