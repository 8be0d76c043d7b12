"""The few verbs in which every distributed kernel is written.

A value is an integer handle: ``ZERO``, a symbol's vector, or the result of an earlier step.
The verbs are compiled, so a recurrence that uses them is a Numba function.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.space import Symbol

NOTHING, COMPOSE, MIX, COLLECT, GIVEN = range(-1, 4)
ZERO = -1

Step = tuple[int, int, int, float, float]
"""The verb, two operands and their two weights."""
Tape = list[Step]
Steps = tuple[NDArray[np.int64], NDArray[np.float64]]
"""A finished tape: (n, 3) verbs with operands, and (n, 2) weights."""


@dataclass(frozen=True)
class Circuit:
    """A finished tape with all that it refers to."""

    steps: Steps
    symbols: Sequence[Symbol]
    rows: int
    given: NDArray[np.float32] | None = None
    """(n, dim) vectors that do not come from a label."""


@njit(cache=True)
def new_tape() -> Tape:
    return [(0, 0, 0, 0.0, 0.0) for _ in range(0)]


@njit(cache=True)
def symbol(index: int) -> int:
    """The vector of ``Circuit.symbols[index]``. Applied to that handle, it gives the index back."""
    return -2 - index


@njit(cache=True)
def _record(tape: Tape, verb: int, a: int, b: int, weight_a: float, weight_b: float) -> int:
    tape.append((verb, a, b, weight_a, weight_b))
    return len(tape) - 1


@njit(cache=True)
def given(tape: Tape, index: int) -> int:
    """The vector ``Circuit.given[index]``."""
    return _record(tape, GIVEN, ZERO, index, 0.0, 0.0)


@njit(cache=True)
def compose(tape: Tape, a: int, b: int) -> int:
    """``a∘b``"""
    if a == ZERO or b == ZERO:
        return ZERO
    return _record(tape, COMPOSE, a, b, 0.0, 0.0)


@njit(cache=True)
def scale(tape: Tape, weight: float, a: int) -> int:
    """``weight·a``"""
    if a == ZERO or weight == 0.0:
        return ZERO
    return a if weight == 1.0 else _record(tape, MIX, a, a, weight, 0.0)


@njit(cache=True)
def mix(tape: Tape, weight_a: float, a: int, weight_b: float, b: int) -> int:
    """``weight_a·a + weight_b·b``"""
    if a == ZERO or weight_a == 0.0:
        return scale(tape, weight_b, b)
    if b == ZERO or weight_b == 0.0:
        return scale(tape, weight_a, a)
    return _record(tape, MIX, a, b, weight_a, weight_b)


@njit(cache=True)
def collect(tape: Tape, row: int, weight: float, a: int) -> None:
    """Add ``weight·a`` to a row of the output."""
    if a != ZERO and weight != 0.0:
        _record(tape, COLLECT, a, row, weight, 0.0)


@njit(cache=True)
def finish(tape: Tape) -> Steps:
    verbs = np.empty((len(tape), 3), np.int64)
    weights = np.empty((len(tape), 2), np.float64)
    for i, step in enumerate(tape):
        verbs[i, 0], verbs[i, 1], verbs[i, 2], weights[i, 0], weights[i, 1] = step
    return verbs, weights


@njit(cache=True)
def has_two_operands(verb: int) -> bool:
    return verb in (COMPOSE, MIX)


@njit(cache=True)
def assign_registers(verbs: NDArray[np.int64], batch: NDArray[np.int64]) -> tuple[NDArray[np.int64], int]:
    """A register for each step's value, and how many there are.

    Steps of equal ``batch`` may run together, so a register is free only once the last batch that
    reads it is over. Reusing registers keeps the working set in the processor's cache.
    """
    count = len(verbs)
    last_reader = np.arange(count)
    for step in range(count):
        for side in range(1, 3 if has_two_operands(verbs[step, 0]) else 2):
            if verbs[step, side] >= 0:
                last_reader[verbs[step, side]] = step
    registers = np.full(count, -1)
    free = np.empty(count, np.int64)
    n_free = n_registers = n_done = 0
    for step in range(count):
        while batch[n_done] < batch[step]:
            second = verbs[n_done, 2] if has_two_operands(verbs[n_done, 0]) else ZERO
            for value in (n_done, verbs[n_done, 1], second):
                if value >= 0 and last_reader[value] == n_done and registers[value] >= 0:
                    last_reader[value] = -1
                    free[n_free] = registers[value]
                    n_free += 1
            n_done += 1
        if verbs[step, 0] in (COLLECT, NOTHING):
            continue
        if n_free:
            n_free -= 1
            registers[step] = free[n_free]
        else:
            registers[step] = n_registers
            n_registers += 1
    return registers, n_registers
