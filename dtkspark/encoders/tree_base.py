"""What the tree kernels share: ``D = Σ s(n)`` over nodes, and ``K = Σ Δ(n, m)`` over pairs of nodes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from dtkspark.checks import check_flag, check_number
from dtkspark.circuits.tape import Circuit, Steps
from dtkspark.corpus.tree import Tree
from dtkspark.encoders.base import Encoder, Pairs
from dtkspark.encoders.forest import Forest, Ints, build_forest
from dtkspark.encoders.inputs import as_tree
from dtkspark.space import Symbol

Deltas = NDArray[np.float64]


class ForestEncoder(Encoder[Tree]):
    """A subclass states its two recurrences on a ``Forest``: ``_record`` and ``_compare``."""

    decay: float
    lexical: bool

    @abstractmethod
    def _record(self, forest: Forest, symbols: list[Symbol]) -> Steps:
        """The distributed form. It may add symbols of its own to the list."""

    @abstractmethod
    def _compare(self, forest: Forest, pairs: Pairs) -> NDArray[np.float64]:
        """The exact form, one value for each pair of trees."""

    def _check(self) -> None:
        super()._check()
        check_number("decay", self.decay, 0, 1)
        check_flag("lexical", self.lexical)

    def _convert(self, item: Any) -> Tree:
        return as_tree(item)

    def _circuit(self, structures: Sequence[Tree]) -> Circuit:
        forest, symbols = build_forest(structures, self.lexical)
        return Circuit(self._record(forest, symbols), symbols, len(structures))

    def _kernel(self, structures: Sequence[Tree], pairs: Pairs) -> NDArray[np.float64]:
        return self._compare(build_forest(structures, self.lexical)[0], pairs)


# Inlined, because Numba cannot cache a function that takes another as an argument.
@njit(inline="always")
def sum_over_node_pairs(
    forest: Forest, keys: Ints, firsts: Ints, seconds: Ints, rule: Callable[..., float], parameters: Any
) -> NDArray[np.float64]:
    """``Σ Δ(n, m)`` for each pair of trees. Δ is 0 for nodes of different keys, and otherwise

    ``rule(delta, children of n, children of m, whether their labels are equal, parameters)``,
    where ``delta`` already holds the values of the children.
    """
    kernel = np.zeros(len(firsts))
    starts, child_starts, labels = forest.tree_starts, forest.child_starts, forest.symbols
    children = _children_within_trees(forest)
    for pair in range(len(firsts)):
        a, b = starts[firsts[pair]], starts[seconds[pair]]
        delta = np.zeros((starts[firsts[pair] + 1] - a, starts[seconds[pair] + 1] - b))
        for n in range(a, a + delta.shape[0]):
            of_n = children[child_starts[n] : child_starts[n + 1]]
            for m in range(b, b + delta.shape[1]):
                if keys[n] == keys[m]:
                    of_m = children[child_starts[m] : child_starts[m + 1]]
                    delta[n - a, m - b] = rule(delta, of_n, of_m, labels[n] == labels[m], parameters)
                    kernel[pair] += delta[n - a, m - b]
    return kernel


@njit(cache=True)
def _children_within_trees(forest: Forest) -> Ints:
    """``forest.children``, with each tree's nodes numbered from 0."""
    children = forest.children.copy()
    for tree in range(len(forest.tree_starts) - 1):
        start, end = forest.tree_starts[tree], forest.tree_starts[tree + 1]
        children[forest.child_starts[start] : forest.child_starts[end]] -= start
    return children
