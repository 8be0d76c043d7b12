"""A single fragment: its vector, and how it is written."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.run import Scaled, run
from dtkspark.algebra.tape import COLLECT, COMPOSE, Circuit, symbol
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.forest import build_forest
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.syntax.escapes import all_escaped
from dtkspark.syntax.tree import Tree

_FRAGMENTS_PER_CIRCUIT = 256


def fragment_vectors(fragments: Sequence[Tree], encoder: TreeEncoder) -> NDArray[np.float32]:
    """``Γ(τ) = v(root)∘Γ(child₁)∘…∘Γ(childₖ)``: the whole of each fragment, without its parts."""
    result = Scaled.zeros(len(fragments), encoder.dim)
    for start in range(0, len(fragments), _FRAGMENTS_PER_CIRCUIT):
        rows = slice(start, start + _FRAGMENTS_PER_CIRCUIT)
        run(_circuit(fragments[rows], encoder.lexical), Kernel(encoder).space, result[rows])
    return result.into_float32()[0]


def spell(fragment: Tree) -> str:
    """As a query is written: ``(VP VBN PP)``, with no brackets around a node that is not expanded."""
    waiting: list[str] = []
    for label, arity in zip(all_escaped(fragment.labels), fragment.arities, strict=True):
        if arity > 0:
            waiting[-arity:] = [f"({label} {' '.join(waiting[-arity:])})"]
        else:
            waiting.append(label)
    return waiting[0]


def _circuit(fragments: Sequence[Tree], lexical: bool | str) -> Circuit:
    """Written in plain Python: fragments are small, and compiling would take longer than this does."""
    forest, symbols = build_forest(fragments, lexical)
    starts, children = forest.child_starts.tolist(), forest.children.tolist()
    roots = {end - 1: row for row, end in enumerate(forest.tree_starts[1:].tolist())}
    values = [symbol(index) for index in forest.symbols.tolist()]
    steps: list[tuple[int, int, int]] = []
    for node in range(len(values)):
        for child in children[starts[node] : starts[node + 1]]:
            steps.append((COMPOSE, values[node], values[child]))
            values[node] = len(steps) - 1
        if node in roots:
            steps.append((COLLECT, values[node], roots[node]))
    verbs, weights = np.array(steps, np.int64), np.zeros((len(steps), 2))
    weights[verbs[:, 0] == COLLECT, 0] = 1.0
    return Circuit((verbs, weights), symbols, len(fragments))
