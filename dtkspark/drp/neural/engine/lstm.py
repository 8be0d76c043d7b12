"""Words to states, for a group of sentences in step with each other.

Buffers are flat, and hold (position, sentence, feature). Position 0 is the start mark. The longest sentence
of a group comes first, so those that reach a position are the first few.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import inner, njit
from dtkspark.algebra.dense import ROWS, Floats, multiply
from dtkspark.algebra.wide import WIDE, wide_add, wide_gated, wide_gated_tanh, wide_load, wide_store
from dtkspark.drp.neural.engine.weights import Direction
from dtkspark.drp.spans import Ints

GROUP = 2 * ROWS


@njit(cache=True, nogil=True, _nrt=False)
def embed(table: Floats, rows: NDArray[np.int32], out: Floats) -> None:
    """Add each token's table rows to its row of ``out``."""
    for token in range(len(rows)):
        for column in range(rows.shape[1]):
            row = np.uintp(rows[token, column])
            for i in range(table.shape[1]):
                out[token, i] += table[row, i]


@inner()
def sweep(
    direction: Direction,
    backwards: int,
    lengths: Ints,
    inputs: Floats,
    kinds: Ints,
    gates: Floats,
    cells: Floats,
    out: Floats,
) -> None:
    """Fill one half of each state in ``out``: the first going onwards, the second going backwards.

    The first layer's ``inputs`` are gates already, and ``kinds`` are their rows. Later layers have none.
    """
    of_input, of_state = direction
    units, steps = of_state.panels.shape[1], lengths[0] + 2
    for i in range(GROUP * units):
        cells[i] = 0
    for step in range(steps):
        position = steps - 1 - step if backwards else step
        at = (2 * position * GROUP + backwards) * units
        previous = at + (2 if backwards else -2) * GROUP * units
        rows = reaching(lengths, position)
        if len(kinds):
            for row in range(rows):
                source = kinds[position * GROUP + row] * 4 * units
                for i in range(0, 4 * units, WIDE):
                    wide_store(gates, 4 * row * units + i, wide_load(inputs, source + i))
        else:
            multiply(of_input, inputs, 2 * position * GROUP * units, 2 * units, rows, gates, False)
        if step:
            # Going backwards, a sentence that ends here has no earlier state.
            for row in range(reaching(lengths, position + 1) if backwards else rows, rows):
                for i in range(units):
                    out[previous + 2 * row * units + i] = 0
            multiply(of_state, out, previous, 2 * units, rows, gates, True)
        # Two short loops, since the processor can overlap more turns of each than of one long one.
        for i in range(0, rows * units, WIDE):
            kept = wide_gated(wide_load(gates, 4 * i + WIDE), wide_load(cells, i))
            new = wide_gated_tanh(wide_load(gates, 4 * i), wide_load(gates, 4 * i + 2 * WIDE))
            wide_store(cells, i, wide_add(kept, new))
        for row in range(rows):
            for i in range(row * units, (row + 1) * units, WIDE):
                state = wide_gated_tanh(wide_load(gates, 4 * i + 3 * WIDE), wide_load(cells, i))
                wide_store(out, at + row * units + i, state)


@inner()
def reaching(lengths: Ints, position: int) -> int:
    """How many sentences have a word or their end mark here."""
    count = len(lengths)
    while count and lengths[count - 1] + 1 < position:
        count -= 1
    return count
