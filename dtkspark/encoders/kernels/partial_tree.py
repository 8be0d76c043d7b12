"""Moschitti's partial tree kernel, as KeLP computes it: fragments in which a node keeps any children."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.space import Symbol
from dtkspark.algebra.tape import ZERO, Steps, collect, compose, finish, mix, new_tape, symbol
from dtkspark.encoders.base import Pairs
from dtkspark.encoders.forest import Forest, Ints, children_of
from dtkspark.encoders.kernels.gaps import advance_gaps
from dtkspark.encoders.kernels.tree_base import Deltas, ForestEncoder, collect_labels, sum_over_node_pairs
from dtkspark.messages.checks import check_number

_MAX_LEAF_WEIGHT = 10**6


@dataclass
class PartialTreeEncoder(ForestEncoder):
    """``D(t) = Σ ω(τ)·Γ(τ)`` over all connected fragments τ of t, single nodes included.

    Args:
        decay: λ. A node that keeps no child adds a factor λ to ω, and so does each child that is
            skipped between two kept ones.
        node_decay: μ. Each node adds a factor √μ.
        leaf_weight: τ. Each leaf of the tree adds a further factor √τ.

    The other settings are those of ``TreeEncoder``, but words are kept by default.

    >>> PartialTreeEncoder(decay=0.5, node_decay=0.5).exact(["(S A B C)"], ["(S A C)"]).round(8)
    array([[0.50390625]])
    """

    _name: ClassVar[str] = "partial-tree"
    _decays: ClassVar[str] = "decay, node_decay or leaf_weight"
    decay: float = 0.4
    node_decay: float = 0.4
    leaf_weight: float = 1.0
    _: KW_ONLY
    dim: int = 4096
    lexical: bool | str = True
    composition: str = "product"
    normalize: bool = False
    seed: int = 0

    def _check(self) -> None:
        super()._check()
        check_number("node_decay", self.node_decay, 0, 1)
        check_number("leaf_weight", self.leaf_weight, 0, _MAX_LEAF_WEIGHT)

    def _record(self, forest: Forest, symbols: list[Symbol]) -> Steps:
        return _distributed(forest, *self._parameters)

    def _compare(self, forest: Forest, pairs: Pairs) -> NDArray[np.float64]:
        return _exact(forest, *pairs, *self._parameters)

    @property
    def _parameters(self) -> tuple[float, float, float]:
        return float(self.decay), float(self.node_decay), float(self.leaf_weight)


@njit(cache=True)
def _distributed(forest: Forest, decay: float, node_decay: float, leaf_weight: float) -> Steps:
    """``s(n) = √μ·(λ·v(n) + Σ eᵢ)``, with ``eᵢ = (v(n) + g)∘s(cᵢ)`` and then ``g ← λ·g + eᵢ``.

    As for routes, each eᵢ joins D as it is made, and s(c) is formed where it is used.
    """
    tape = new_tape()
    root_mu = math.sqrt(node_decay)
    labels, below = forest.symbols, np.full(len(forest.symbols), ZERO)
    own, totals = np.empty(len(labels)), np.zeros(len(labels))
    for tree in range(len(forest.tree_starts) - 1):
        root = forest.tree_starts[tree + 1] - 1
        for node in range(forest.tree_starts[tree], root + 1):
            children, g = children_of(forest, node), np.int64(ZERO)
            own[node] = root_mu * decay * (1.0 if len(children) else math.sqrt(leaf_weight))
            for child in children:
                s = mix(tape, own[child], symbol(labels[child]), root_mu, below[child])
                e = compose(tape, mix(tape, 1.0, symbol(labels[node]), 1.0, g), s)
                collect(tape, tree, root_mu, e)
                if node != root:
                    below[node] = mix(tape, 1.0, below[node], 1.0, e)
                if child != children[-1]:
                    g = mix(tape, decay, g, 1.0, e)
        collect_labels(tape, forest, tree, own, totals)
    return finish(tape)


@njit(inline="always")
def _delta(delta: Deltas, of_n: Ints, of_m: Ints, same_label: bool, parameters: Any) -> float:
    """``Δ = μ·(λ² + Σ E)`` for equal labels, with ``E(i, j) = Δ(nᵢ, mⱼ)·(1 + G(i−1, j−1))``."""
    decay, node_decay, root_tau, gaps, ends = parameters
    fragments = decay**2 * (1.0 if len(of_n) else root_tau) * (1.0 if len(of_m) else root_tau)
    gaps[: len(of_m) + 1] = 0.0
    for child in of_n:
        for j in range(len(of_m)):
            ends[j] = delta[child, of_m[j]] * (1.0 + gaps[j])
            fragments += ends[j]
        advance_gaps(gaps, ends, len(of_m), decay)
    return node_decay * fragments


@njit(cache=True, nogil=True)
def _exact(
    forest: Forest, firsts: Ints, seconds: Ints, decay: float, node_decay: float, leaf_weight: float
) -> NDArray[np.float64]:
    gaps, ends = np.empty(len(forest.children) + 1), np.empty(len(forest.children))
    parameters = decay, node_decay, math.sqrt(leaf_weight), gaps, ends
    return sum_over_node_pairs(forest, forest.symbols, firsts, seconds, _delta, parameters)
