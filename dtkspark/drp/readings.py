"""All the trees that a batch of sentences may have, with the probability of each node, as flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.space import WORD_ROLE, Symbol
from dtkspark.caching import cached_property
from dtkspark.encoders.forest import Ints, build_forest
from dtkspark.syntax.tree import Tree

Doubles = NDArray[np.float64]


class Hyperedges(NamedTuple):
    """Hyperedge i gives the node ``owners[i]`` the ``sizes[i]`` children from ``children[firsts[i]]`` on."""

    owners: Ints
    firsts: Ints
    sizes: Ints
    shares: Doubles
    """The probability of each hyperedge, given its owner."""
    children: Ints


@dataclass(frozen=True, eq=False)
class Readings:
    """A packed forest. Node i has the label ``symbols[labels[i]]``, and a word is a node too."""

    symbols: list[Symbol]
    labels: Ints
    marginals: Doubles
    """The probability that each node is in its sentence's tree."""
    starts: Ints
    ends: Ints
    """Node i covers the words from ``starts[i]`` up to ``ends[i]``."""
    hyperedges: Hyperedges
    words: list[str]
    bounds: Ints
    """Sentence i has the words from ``bounds[i]`` up to ``bounds[i + 1]``."""

    @classmethod
    def of_trees(cls, trees: Sequence[Tree]) -> Readings:
        """A given tree is a forest with one reading."""
        forest, symbols = build_forest(trees, True)
        is_word = np.array([role == WORD_ROLE for role, _ in symbols], bool)[forest.symbols]
        before, sizes = np.append(0, np.cumsum(is_word)), np.diff(forest.child_starts)
        owners, leftmost = np.flatnonzero(sizes), np.arange(len(sizes))
        leftmost[owners] = forest.children[forest.child_starts[owners]]
        while (leftmost != leftmost[leftmost]).any():
            leftmost = leftmost[leftmost]
        firsts = forest.child_starts[owners]
        edges = Hyperedges(owners, firsts, sizes[owners], np.ones(len(owners)), forest.children)
        words = [symbols[number][1] for number in forest.symbols[is_word].tolist()]
        marginals, bounds = np.ones(len(sizes)), before[forest.tree_starts]
        return cls(symbols, forest.symbols, marginals, before[leftmost], before[1:], edges, words, bounds)

    @cached_property
    def is_word(self) -> np.ndarray:
        return np.array([role == WORD_ROLE for role, _ in self.symbols], bool)[self.labels]

    @cached_property
    def is_tag(self) -> np.ndarray:
        return np.append(False, self.is_word)[:-1] & ~self.is_word
