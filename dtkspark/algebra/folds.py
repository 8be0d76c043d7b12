"""The subset tree recursion over a packed forest, in which a node has several weighted lists of children.

``s(n) = Σ share·v(n)∘o(c₁)∘…∘o(cₖ)``, where a node offers ``o = v + root·s`` and a symbol offers its vector.
``record_folds`` writes that on a tape for any back end, and ``fused.py`` is the fast path for the product.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.tape import ZERO, Steps, collect, compose, finish, mix, new_tape, symbol

Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]


class Folds(NamedTuple):
    """Nodes come row by row, children first. Each adds ``weight·s`` to its row."""

    labels: Ints
    rows: Ints
    weights: Doubles
    first_hyperedges: Ints
    """Node i has its lists of children, at least one, from element i up to element i + 1."""
    shares: Doubles
    first_children: Ints
    children: Ints
    """Earlier nodes, or symbols as ``tape.symbol`` gives them."""


@njit(cache=True, nogil=True)
def record_folds(folds: Folds, first_row: int, end_row: int, root: float, max_height: int) -> Steps:
    """Under a cap there is one s for each height, and ``s_h`` uses the children's ``s_(h−1)``. 0 is none."""
    first, end = np.searchsorted(folds.rows, first_row), np.searchsorted(folds.rows, end_row)
    tape, n_levels, lag = new_tape(), max(1, max_height), int(max_height > 0)
    offers, s = np.empty((end - first, n_levels), np.int64), np.empty(n_levels, np.int64)
    for node in range(first, end):
        label = symbol(folds.labels[node])
        for level in range(n_levels):
            total, weight = ZERO, 1.0
            for hyperedge in range(folds.first_hyperedges[node], folds.first_hyperedges[node + 1]):
                fold = label
                for place in range(folds.first_children[hyperedge], folds.first_children[hyperedge + 1]):
                    child = folds.children[place]
                    fold = compose(tape, fold, child if child < 0 else offers[child - first, level])
                total = mix(tape, weight, total, folds.shares[hyperedge], fold)
            s[level] = total
        collect(tape, folds.rows[node] - first_row, folds.weights[node], s[-1])
        for level in range(n_levels):
            offers[node - first, level] = mix(
                tape, 1.0, label, root, s[level - lag] if level >= lag else ZERO
            )
    return finish(tape)
