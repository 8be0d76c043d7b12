"""What the tree kernels share: ``D = Σ s(n)`` over nodes, and ``K = Σ Δ(n, m)`` over pairs of nodes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.space import Symbol
from dtkspark.algebra.tape import Circuit, Steps, Tape, collect, symbol
from dtkspark.encoders.base import Encoder, Pairs
from dtkspark.encoders.forest import Forest, Ints, build_forest, children_of
from dtkspark.errors import DtkError
from dtkspark.messages.checks import check_number
from dtkspark.syntax.function_words import FUNCTION
from dtkspark.syntax.items import as_tree
from dtkspark.syntax.tree import Tree

Deltas = NDArray[np.float64]


class ForestEncoder(Encoder[Tree]):
    """A subclass states its two recurrences on a ``Forest``: ``_record`` and ``_compare``."""

    decay: float
    lexical: bool | str

    @abstractmethod
    def _record(self, forest: Forest, symbols: list[Symbol]) -> Steps:
        """The distributed form. It may add symbols of its own to the list."""

    @abstractmethod
    def _compare(self, forest: Forest, pairs: Pairs) -> NDArray[np.float64]:
        """The exact form, one value for each pair of trees."""

    def _check(self) -> None:
        super()._check()
        check_number("decay", self.decay, 0, 1)
        if self.lexical not in (True, False, FUNCTION):
            raise DtkError(f"lexical must be True or False, or {FUNCTION!r}, not {self.lexical!r}")

    def _convert(self, item: Any) -> Tree:
        return as_tree(item)

    def _circuit(self, structures: Sequence[Tree]) -> Circuit:
        forest, symbols = build_forest(structures, self.lexical)
        return Circuit(self._record(forest, symbols), symbols, len(structures))

    def _kernel(self, structures: Sequence[Tree], pairs: Pairs) -> NDArray[np.float64]:
        return self._compare(build_forest(structures, self.lexical)[0], pairs)


@njit(cache=True)
def collect_labels(
    tape: Tape, forest: Forest, tree: int, weights: NDArray[np.float64], totals: NDArray[np.float64]
) -> None:
    """Add ``Σ weights[n]·v(n)`` to a tree's row, in one step for each distinct label.

    ``totals`` is working space: a zero for each symbol, before and after.
    """
    nodes = range(forest.tree_starts[tree], forest.tree_starts[tree + 1])
    for node in nodes:
        totals[forest.symbols[node]] += weights[node]
    for node in nodes:
        collect(tape, tree, totals[forest.symbols[node]], symbol(forest.symbols[node]))
        totals[forest.symbols[node]] = 0.0


# Inlined, because Numba cannot cache a function that takes another as an argument.
@njit(inline="always")
def sum_over_node_pairs(
    forest: Forest, keys: Ints, firsts: Ints, seconds: Ints, rule: Callable[..., float], parameters: Any
) -> NDArray[np.float64]:
    """``Σ Δ(n, m)`` for each pair of trees. Δ is 0 for nodes of different keys, and otherwise

    ``rule(delta, children of n, children of m, whether their labels are equal, parameters)``,
    where the children come as the rows and the columns of ``delta`` that hold their values.
    """
    kernel = np.zeros(len(firsts))
    starts, child_starts, labels = forest.tree_starts, forest.child_starts, forest.symbols
    rows, columns = _places(forest)
    child_rows, child_columns = rows[forest.children], columns[forest.children]
    for pair in range(len(firsts)):
        a, a_end = starts[firsts[pair]], starts[firsts[pair] + 1]
        b, b_end = starts[seconds[pair]], starts[seconds[pair] + 1]
        delta, fresh = np.empty((rows[a:a_end].max() + 1, b_end - b)), np.empty(b_end - b)
        for n in range(a, a_end):
            of_n = child_rows[child_starts[n] : child_starts[n + 1]]
            fresh[:] = 0.0
            for m in range(b, b_end):
                if keys[n] == keys[m]:
                    of_m = child_columns[child_starts[m] : child_starts[m + 1]]
                    fresh[m - b] = rule(delta, of_n, of_m, labels[n] == labels[m], parameters)
                    kernel[pair] += fresh[m - b]
            for column in range(len(fresh)):
                delta[rows[n], column] = fresh[column]
    return kernel


@njit(cache=True)
def _places(forest: Forest) -> tuple[Ints, Ints]:
    """Each node's row and column. A parent takes over its first child's row, which keeps the table small."""
    rows, columns = np.empty_like(forest.symbols), np.empty_like(forest.symbols)
    for tree in range(len(forest.tree_starts) - 1):
        start, waiting = forest.tree_starts[tree], 0
        for node in range(start, forest.tree_starts[tree + 1]):
            rows[node], columns[node] = waiting - len(children_of(forest, node)), node - start
            waiting = rows[node] + 1
    return rows, columns
