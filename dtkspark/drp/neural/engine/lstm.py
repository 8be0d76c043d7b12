"""Words to states: the layers of the two-way LSTM.

A sentence is a run of rows: its start mark, its tokens and its end mark. A row of states holds the backward
state and then the forward one, so that the two states beside a gap lie next to each other.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import entry
from dtkspark.algebra.dense import ROWS, Dense, Floats, product, store_inputs
from dtkspark.algebra.gates import gated, gated_tanh, gated_towards_tanh
from dtkspark.algebra.simd import aligned_floats, prefetch
from dtkspark.algebra.wide import (
    WIDE,
    copy,
    wide_add,
    wide_load,
    wide_multiply,
    wide_multiply_add,
    wide_splat,
    wide_store,
)
from dtkspark.drp.spans import Ints

_TOKENS_AHEAD = 4


class Lanes(NamedTuple):
    """``ROWS`` sentences are read side by side, so that they share each product."""

    inputs: np.ndarray
    """Each lane's input, and then its last state."""
    gates: Floats
    cells: Floats
    rows: Ints
    remaining: Ints
    """The row that each lane is at, and how many it has left to read."""

    @classmethod
    def of(cls, layer: Dense, n_inputs: int, units: int) -> Lanes:
        gates, cells = layer.outputs(0), aligned_floats(ROWS, units, allocate=np.zeros)
        return cls(layer.inputs(ROWS, n_inputs + units), gates, cells, *np.zeros((2, ROWS), np.int64))


@entry
def embed(table: np.ndarray, scales: Floats, rows: NDArray[np.int32], out: Floats) -> None:
    """Add each token's table rows, each times its scale, to its row of ``out``."""
    for token in range(len(rows)):
        for column in range(rows.shape[1]):
            if token + _TOKENS_AHEAD < len(rows):  # the table is far larger than the cache
                ahead = rows[token + _TOKENS_AHEAD, column]
                prefetch(scales, ahead)
                prefetch(table, ahead * table.shape[1])
                prefetch(table, (ahead + 1) * table.shape[1] - 1)
            row = rows[token, column]
            scale = scales[row]
            for i in range(table.shape[1]):
                out[token, i] += scale * np.float32(table[row, i])


@entry
def narrow(values: Floats, count: int, gain: float, inputs: np.ndarray) -> None:
    """Write the first ``count`` values, times the gain, as a layer's inputs."""
    for i in range(0, count, WIDE):
        store_inputs(inputs, i, wide_multiply(wide_splat(gain), wide_load(values, i)))


@entry
def sweep(
    layer: Dense, lanes: Lanes, below: np.ndarray, of_words: Floats, words: Ints, firsts: Ints, sizes: Ints,
    direction: int, n_gates: int, kept: float, states: Floats,
) -> None:  # fmt: skip
    """Read each sentence from its row in ``firsts``, going forwards (1) or backwards (−1).

    In the lowest layer, row i adds ``of_words[words[i]]`` to its gates. In the others its input is
    ``below[i]``. Its new state is added to ``kept`` times the old one. A layer with three gates has no
    forget gate: it forgets as much as it takes in.
    """
    own_inputs, gates, cells, rows, remaining = lanes
    units, width = cells.shape[1], own_inputs.shape[1]
    n_inputs = width - units
    column, n_begun = units if direction > 0 else 0, 0
    while True:
        n_busy = 0
        for lane in range(ROWS):
            if remaining[lane] == 0 and n_begun < len(firsts):
                rows[lane], remaining[lane] = firsts[n_begun], sizes[n_begun]
                n_begun += 1
                for i in range(0, units, WIDE):
                    wide_store(cells, lane * units + i, wide_splat(0.0))
                    store_inputs(own_inputs, lane * width + n_inputs + i, wide_splat(0.0))
            if remaining[lane]:
                copy(own_inputs, lane * width, below, rows[lane] * n_inputs, n_inputs)
                n_busy += 1
                # These arrive during the product.
                for i in range(0, 0 if n_inputs else 4 * units, WIDE):
                    prefetch(of_words, words[rows[lane]] * 4 * units + i)
                for i in range(0, units, WIDE):
                    prefetch(states, 2 * units * rows[lane] + column + i)
        if n_busy == 0:
            return
        product(layer, own_inputs, 0, gates, 0, width, ROWS)
        for lane in range(0 if n_inputs else ROWS):
            at = words[rows[lane]] * 4 * units if remaining[lane] else 0
            for i in range(4 * units * lane, 4 * units * (lane + 1), WIDE):
                wide_store(gates, i, wide_add(wide_load(gates, i), wide_load(of_words, at)))
                at += WIDE
        # Two short loops, since the processor can overlap more turns of each than of one long one.
        for lane in range(ROWS):
            for i in range(0, units, WIDE):
                cell, gate = lane * units + i, lane * gates.shape[1] + n_gates * i
                opening, old = wide_load(gates, gate), wide_load(cells, cell)
                if n_gates == 3:
                    new = gated_towards_tanh(own_inputs, opening, wide_load(gates, gate + WIDE), old)
                else:
                    old = gated(own_inputs, wide_load(gates, gate + WIDE), old)
                    new = wide_add(old, gated_tanh(own_inputs, opening, wide_load(gates, gate + 2 * WIDE)))
                wide_store(cells, cell, new)
        for lane in range(ROWS):
            if remaining[lane]:
                for i in range(0, units, WIDE):
                    cell, gate = lane * units + i, lane * gates.shape[1] + n_gates * (i + WIDE) - WIDE
                    state = gated_tanh(own_inputs, wide_load(gates, gate), wide_load(cells, cell))
                    at = 2 * units * rows[lane] + column + i
                    store_inputs(own_inputs, lane * width + n_inputs + i, state)
                    wide_store(states, at, wide_multiply_add(wide_splat(kept), wide_load(states, at), state))
                rows[lane] += direction
                remaining[lane] -= 1
