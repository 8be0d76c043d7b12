"""The route kernel: the child positions along a downward path, and the label at its end."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.space import Symbol
from dtkspark.algebra.tape import ZERO, Steps, collect, compose, finish, mix, new_tape, symbol
from dtkspark.encoders.base import Pairs
from dtkspark.encoders.forest import Forest, Ints, children_of
from dtkspark.encoders.kernels.tree_base import Deltas, ForestEncoder, collect_labels, sum_over_node_pairs

POSITION_ROLE = "position"


@dataclass
class RouteEncoder(ForestEncoder):
    """``D(t) = Σ λ^((k+1)/2)·q₁∘(q₂∘…∘(qₖ∘v(n)))`` over the downward paths of t with k ≥ 0 edges.

    ``qᵢ`` stands for the position of the child that step i takes, and n is the node reached.
    The settings are those of ``TreeEncoder``, but words are kept by default.

    >>> RouteEncoder(decay=0.5).exact(["(S A B)"], ["(T A B)"])
    array([[1.5]])
    """

    _name: ClassVar[str] = "route"
    dim: int = 4096
    decay: float = 0.4
    lexical: bool | str = True
    composition: str = "product"
    normalize: bool = False
    seed: int = 0

    def _record(self, forest: Forest, symbols: list[Symbol]) -> Steps:
        first_position, widest = len(symbols), np.diff(forest.child_starts).max(initial=0)
        symbols += [(POSITION_ROLE, str(position)) for position in range(widest)]
        return _distributed(forest, first_position, math.sqrt(self.decay))

    def _compare(self, forest: Forest, pairs: Pairs) -> NDArray[np.float64]:
        return _exact(forest, *pairs, float(self.decay))


@njit(cache=True)
def _distributed(forest: Forest, first_position: int, root_decay: float) -> Steps:
    """``s(n) = v(n) + √λ·Σ eᵢ``, with ``eᵢ = qᵢ∘s(cᵢ)``, and ``D = √λ·Σ s(n)``.

    Each eᵢ joins D as it is made, and s(c) is formed where it is used. Both then fuse with the composition.
    """
    tape = new_tape()
    labels, below = forest.symbols, np.full(len(forest.symbols), ZERO)
    own, totals = np.full(len(labels), root_decay), np.zeros(len(labels))
    for tree in range(len(forest.tree_starts) - 1):
        for node in range(forest.tree_starts[tree], forest.tree_starts[tree + 1]):
            for position, child in enumerate(children_of(forest, node)):
                s = mix(tape, 1.0, symbol(labels[child]), root_decay, below[child])
                e = compose(tape, symbol(first_position + position), s)
                collect(tape, tree, root_decay**2, e)
                below[node] = mix(tape, 1.0, below[node], 1.0, e)
        collect_labels(tape, forest, tree, own, totals)
    return finish(tape)


@njit(inline="always")
def _delta(delta: Deltas, of_n: Ints, of_m: Ints, same_label: bool, decay: float) -> float:
    """``Δ = λ·([labels equal] + Σᵢ Δ(nᵢ, mᵢ))`` over the positions that both nodes have."""
    routes = 1.0 if same_label else 0.0
    for position in range(min(len(of_n), len(of_m))):
        routes += delta[of_n[position], of_m[position]]
    return decay * routes


@njit(cache=True, nogil=True)
def _exact(forest: Forest, firsts: Ints, seconds: Ints, decay: float) -> NDArray[np.float64]:
    # A route may start at nodes of any two labels, so all nodes have one key.
    return sum_over_node_pairs(forest, np.zeros_like(forest.symbols), firsts, seconds, _delta, decay)
