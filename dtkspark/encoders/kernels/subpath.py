"""The subpath kernel: the labels along downward paths."""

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
from dtkspark.encoders.kernels.tree_base import Deltas, ForestEncoder, sum_over_node_pairs


@dataclass
class SubpathEncoder(ForestEncoder):
    """``D(t) = Σ λ^(k/2)·v(n₁)∘(v(n₂)∘…∘v(nₖ))`` over the downward paths of t with k ≥ 1 nodes.

    The settings are those of ``TreeEncoder``, but words are kept by default.

    >>> SubpathEncoder(decay=0.5).exact(["(S (A x) (B y))"], ["(S (A x) (B z))"])
    array([[2.875]])
    """

    _name: ClassVar[str] = "subpath"
    dim: int = 4096
    decay: float = 0.4
    lexical: bool | str = True
    composition: str = "product"
    normalize: bool = False
    seed: int = 0

    def _record(self, forest: Forest, symbols: list[Symbol]) -> Steps:
        return _distributed(forest, math.sqrt(self.decay))

    def _compare(self, forest: Forest, pairs: Pairs) -> NDArray[np.float64]:
        return _exact(forest, *pairs, float(self.decay))


@njit(cache=True)
def _distributed(forest: Forest, root_decay: float) -> Steps:
    """``s(n) = v(n) + √λ·v(n)∘Σ s(c)`` and ``D = √λ·Σ s(n)``. Siblings join D as their one sum."""
    tape = new_tape()
    s = np.empty(len(forest.symbols), np.int64)
    for tree in range(len(forest.tree_starts) - 1):
        for node in range(forest.tree_starts[tree], forest.tree_starts[tree + 1]):
            label, below = symbol(forest.symbols[node]), np.int64(ZERO)
            for child in children_of(forest, node):
                below = mix(tape, 1.0, below, 1.0, s[child])
            collect(tape, tree, root_decay, below)
            s[node] = mix(tape, 1.0, label, root_decay, compose(tape, label, below))
        collect(tape, tree, root_decay, s[forest.tree_starts[tree + 1] - 1])
    return finish(tape)


@njit(inline="always")
def _delta(delta: Deltas, of_n: Ints, of_m: Ints, same_label: bool, decay: float) -> float:
    """``Δ = λ·(1 + Σᵢ Σⱼ Δ(nᵢ, mⱼ))`` for equal labels."""
    paths = 1.0
    for i in of_n:
        for j in of_m:
            paths += delta[i, j]
    return decay * paths


@njit(cache=True, nogil=True)
def _exact(forest: Forest, firsts: Ints, seconds: Ints, decay: float) -> NDArray[np.float64]:
    return sum_over_node_pairs(forest, forest.symbols, firsts, seconds, _delta, decay)
