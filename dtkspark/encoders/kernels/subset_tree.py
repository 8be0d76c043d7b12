"""The subset tree kernel of Collins and Duffy: fragments in which a node has all its children or none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.space import Symbol
from dtkspark.algebra.tape import ZERO, Steps, Tape, collect, compose, finish, mix, new_tape, symbol
from dtkspark.encoders.base import Pairs
from dtkspark.encoders.forest import Forest, Ints, children_of
from dtkspark.encoders.kernels.tree_base import ForestEncoder
from dtkspark.messages.checks import check_flag, check_whole
from dtkspark.messages.limits import MAX_DEPTH
from dtkspark.syntax.tree import Tree

UNCAPPED = 0


@dataclass
class TreeEncoder(ForestEncoder):
    """Distributed trees: ``DT(t) = Σ λ^((p−1)/2)·Γ(τ)`` over the fragments τ of t with p expanded nodes.

    Dot products estimate the Collins-Duffy kernel divided by λ.

    Args:
        dim: the length of a vector. The error of a dot product falls as ``1/√dim``.
        decay: λ, from 0 (productions only) to 1 (all fragments alike).
        lexical: keep the words, or with "function" only function words and punctuation. A tag whose word
            is not kept is a leaf.
        composition: "product", or the paper's slower "convolution".
        max_height: leave out taller fragments, which seldom match but add noise.
        include_leaves: count each leaf as a fragment too, as KeLP does.
        normalize: divide by the exact ``√K(t, t)`` of the kernel without ``max_height``.
        seed: chooses the label vectors. Vectors of different seeds cannot be compared.

    >>> TreeEncoder(decay=0.5, lexical=True).exact(["(S (A x) (B y))"], ["(S (A x) (B z))"])
    array([[2.5]])
    """

    _name: ClassVar[str] = "tree"
    dim: int = 4096
    decay: float = 0.4
    lexical: bool | str = False
    composition: str = "product"
    max_height: int | None = None
    include_leaves: bool = False
    normalize: bool = False
    seed: int = 0

    def _check(self) -> None:
        super()._check()
        check_flag("include_leaves", self.include_leaves)
        if self.max_height is not None:
            check_whole("max_height", self.max_height, 1, MAX_DEPTH)

    def _record(self, forest: Forest, symbols: list[Symbol]) -> Steps:
        return _distributed(forest, *parameters(self))

    def _compare(self, forest: Forest, pairs: Pairs) -> NDArray[np.float64]:
        return sum_deltas(forest, number_productions(forest), *pairs, *parameters(self), None)

    def _self_kernel(self, structures: Sequence[Tree]) -> NDArray[np.float64]:
        return super(TreeEncoder, replace(self, max_height=None))._self_kernel(structures)


def parameters(encoder: TreeEncoder) -> tuple[float, int, bool]:
    """As compiled code takes them."""
    return float(encoder.decay), int(encoder.max_height or UNCAPPED), bool(encoder.include_leaves)


@njit(cache=True)
def _distributed(forest: Forest, decay: float, max_height: int, include_leaves: bool) -> Steps:
    """``D = Σ s(n)``"""
    tape = new_tape()
    s, heights = no_fragments(forest, max_height)
    for tree in range(len(forest.tree_starts) - 1):
        for node in range(forest.tree_starts[tree], forest.tree_starts[tree + 1]):
            collect(tape, tree, 1.0, fragments_at(tape, forest, node, s, heights, decay, max_height))
            if include_leaves and heights[node] == 0:
                collect(tape, tree, 1.0, symbol(forest.symbols[node]))
    return finish(tape)


@njit(cache=True)
def no_fragments(forest: Forest, max_height: int) -> tuple[Ints, Ints]:
    """The tables ``s`` and ``heights`` that ``fragments_at`` fills, children first."""
    n_nodes = len(forest.symbols)
    return np.full((n_nodes, max(1, max_height)), ZERO), np.zeros(n_nodes, np.int64)


@njit(cache=True, inline="always")
def fragments_at(
    tape: Tape, forest: Forest, node: int, s: Ints, heights: Ints, decay: float, max_height: int
) -> int:
    """``s(n) = v(n)∘(v(c₁) + √λ·s(c₁))∘…∘(v(cₖ) + √λ·s(cₖ))``, folded from the left, and 0 at a leaf.

    Under a cap there is one s for each height, and ``s_h`` uses the children's ``s_(h−1)``.
    """
    children = children_of(forest, node)
    for child in children:
        heights[node] = max(heights[node], heights[child] + 1)
    for level in range(min(heights[node], s.shape[1])):
        fold = symbol(forest.symbols[node])
        for child in children:
            below = s[child, 0] if max_height == UNCAPPED else s[child, level - 1] if level else ZERO
            either = mix(tape, 1.0, symbol(forest.symbols[child]), math.sqrt(decay), below)
            fold = compose(tape, fold, either)
        s[node, level:] = fold
    return s[node, -1]


def number_productions(forest: Forest) -> Ints:
    """A number for each node, equal where both the symbol and the children's symbols are."""
    numbers: dict[tuple[int, ...], int] = {}
    starts, below = forest.child_starts.tolist(), forest.symbols[forest.children].tolist()
    keys = ((label, *below[starts[n] : starts[n + 1]]) for n, label in enumerate(forest.symbols.tolist()))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


@njit(cache=True, nogil=True)
def sum_deltas(
    forest: Forest,
    productions: Ints,
    firsts: Ints,
    seconds: Ints,
    decay: float,
    max_height: int,
    include_leaves: bool,
    node_vectors: NDArray[np.float32] | None,
) -> NDArray[np.float64]:
    """``K = Σ Δ(n, m)``, with ``Δ = Π (1 + λ·Δ(nᵢ, mᵢ))`` for equal productions and 0 otherwise.

    With ``node_vectors``, each term is multiplied by the dot product of its nodes' rows.
    """
    kernel = np.zeros(len(firsts))
    starts, child_starts, children = forest.tree_starts, forest.child_starts, forest.children
    for pair in range(len(firsts)):
        a, b = starts[firsts[pair]], starts[seconds[pair]]
        size_a, size_b = starts[firsts[pair] + 1] - a, starts[seconds[pair] + 1] - b
        delta = np.empty((size_a, size_b, min(max(1, max_height), size_a)))
        for n in range(a, a + size_a):
            arity = child_starts[n + 1] - child_starts[n]
            for m in range(b, b + size_b):
                if productions[n] != productions[m]:
                    continue
                for level in range(delta.shape[2]):
                    product = 1.0 if arity else 0.0
                    below = 0 if max_height == UNCAPPED else level - 1
                    for i in range(arity if below >= 0 else 0):
                        child_n, child_m = children[child_starts[n] + i], children[child_starts[m] + i]
                        if productions[child_n] == productions[child_m]:
                            product *= 1.0 + decay * delta[child_n - a, child_m - b, below]
                    delta[n - a, m - b, level] = product
                term = delta[n - a, m - b, -1] if arity else 1.0 if include_leaves else 0.0
                if node_vectors is not None and term:
                    term *= _dot(node_vectors[n], node_vectors[m])
                kernel[pair] += term
    return kernel


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _dot(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
    total = 0.0
    for i in range(len(a)):
        total += np.float64(a[i]) * b[i]
    return total
