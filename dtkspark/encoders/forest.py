"""A batch of trees as flat arrays, for compiled code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.space import LABEL_ROLE, WORD_ROLE, Symbol
from dtkspark.errors import DtkError
from dtkspark.syntax.function_words import CLOSED_TAGS, FUNCTION, OPEN_TAGS, is_listed
from dtkspark.syntax.tree import WORD, Tree

Ints = NDArray[np.int64]


class Forest(NamedTuple):
    """Nodes are numbered in post-order, tree after tree, so children come before their parent."""

    symbols: Ints
    """Each node's index in the batch's list of symbols."""
    tree_starts: Ints
    """Tree t has the nodes from ``tree_starts[t]`` up to ``tree_starts[t + 1]``."""
    child_starts: Ints
    """Node n has the children ``children[child_starts[n]:child_starts[n + 1]]``."""
    children: Ints


def number_labels(labels: list[str]) -> tuple[Ints, list[str]]:
    """Each label's index among the distinct labels, and those, in order of appearance."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels)), list(numbers)


class FlatTrees(NamedTuple):
    """Trees one after another, in post-order. Node i has ``labels[numbers[i]]``."""

    numbers: Ints
    labels: list[str]
    arities: Ints
    ends: Ints

    @property
    def lengths(self) -> Ints:
        """How many words each tree has."""
        return np.diff(np.cumsum(self.arities == WORD)[self.ends - 1], prepend=0)

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> FlatTrees:
        numbers, labels = number_labels(list(chain.from_iterable(tree.labels for tree in trees)))
        arities = np.fromiter(chain.from_iterable(tree.arities for tree in trees), np.int64)
        return cls(numbers, labels, arities, np.cumsum([len(tree.labels) for tree in trees], dtype=np.int64))

    @classmethod
    def joined(cls, parts: Sequence[FlatTrees]) -> FlatTrees:
        distinct, labels = number_labels([label for part in parts for label in part.labels])
        own = np.split(distinct, np.cumsum([len(part.labels) for part in parts]))
        return cls(
            np.concatenate([own[i][part.numbers] for i, part in enumerate(parts)]),
            labels,
            np.concatenate([part.arities for part in parts]),
            np.cumsum(np.concatenate([np.diff(part.ends, prepend=0) for part in parts])),
        )


def check_trees(trees: FlatTrees) -> None:
    if len(trees.numbers) != len(trees.arities) or not _are_trees(trees.arities, trees.ends):
        raise DtkError("a Tree's labels and arities do not form a tree; pass bracketed strings instead")


def build_forest(trees: Sequence[Tree] | FlatTrees, lexical: bool | str) -> tuple[Forest, list[Symbol]]:
    """A word that ``lexical`` does not keep is dropped, and its tag becomes a leaf."""
    flat = trees if isinstance(trees, FlatTrees) else FlatTrees.of(trees)
    check_trees(flat)
    numbers, labels, arities, ends = flat
    is_word = arities == WORD
    kept = np.ones(len(arities), bool) if lexical else ~is_word
    if lexical == FUNCTION:
        tags = np.minimum(np.flatnonzero(is_word) + 1, len(numbers) - 1)
        kept[is_word] = are_function_words(numbers[is_word], labels, numbers[tags], labels)
    keys, symbols = np.unique((2 * numbers + is_word)[kept], return_inverse=True)
    kept_before = np.concatenate([[0], np.cumsum(kept)])
    forest = Forest(symbols.astype(np.int64), kept_before[np.append(0, ends)], *_link(arities, kept))
    return forest, [(WORD_ROLE if key & 1 else LABEL_ROLE, labels[key >> 1]) for key in keys.tolist()]


def are_function_words(words: Ints, texts: list[str], tags: Ints, labels: list[str]) -> NDArray[np.bool_]:
    """``is_function_word`` of tokens, whose words index ``texts`` and whose tags index ``labels``."""
    is_closed = np.array([label in CLOSED_TAGS for label in labels], bool)
    is_open = np.array([label in OPEN_TAGS for label in labels], bool)
    return (np.array(list(map(is_listed, texts)), bool)[words] & ~is_open[tags]) | is_closed[tags]


@njit(cache=True, inline="always")
def children_of(forest: Forest, node: int) -> Ints:
    return forest.children[forest.child_starts[node] : forest.child_starts[node + 1]]


@njit(cache=True)
def _are_trees(arities: Ints, ends: Ints) -> bool:
    """Compiled code does not check bounds, so a malformed tree must not get past here."""
    start = 0
    for end in ends:
        waiting = 0
        for node in range(start, end):
            if not WORD <= arities[node] <= waiting:
                return False
            waiting += 1 - max(arities[node], 0)
        if waiting != 1:
            return False
        start = end
    return True


@njit(cache=True)
def _link(arities: Ints, kept: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    child_starts = np.zeros(len(arities) + 1, np.int64)
    children = np.empty(len(arities), np.int64)
    waiting = np.empty(len(arities), np.int64)
    n_waiting = n_nodes = n_children = 0
    for node in range(len(arities)):
        first = n_waiting - max(arities[node], 0)
        for slot in range(first, n_waiting):
            if waiting[slot] >= 0:
                children[n_children] = waiting[slot]
                n_children += 1
        waiting[first] = n_nodes if kept[node] else -1
        n_waiting = first + 1
        if kept[node]:
            n_nodes += 1
            child_starts[n_nodes] = n_children
    return child_starts[: n_nodes + 1], children[:n_children]
