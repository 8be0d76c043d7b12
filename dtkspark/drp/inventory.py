"""The commonest fragments of a treebank, which a model keeps so that its vectors can be explained."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from dtkspark.encoders.base import Encoder
from dtkspark.encoders.forest import Ints, number_labels
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.syntax.function_words import FUNCTION, is_function_word
from dtkspark.syntax.tree import WORD, Tree

# Each takes a vector in memory while explaining.
_MOST_PRODUCTIONS = 12_000
_MOST_WORDS = 12_000
_MOST_PAIRS = 4_000
_PAIR_MIN_COUNT = 2

Nodes = tuple[tuple[str, int], ...]
"""A fragment's labels and arities in post-order. A node that is not expanded has arity 0."""


@dataclass(frozen=True, eq=False)
class Inventory:
    """Productions, and fragments of two productions, the commonest first. It holds no vectors."""

    labels: list[str]
    nodes: Ints
    """A row for each node, fragment after fragment: its index in ``labels``, and its arity."""
    starts: Ints

    @classmethod
    def empty(cls) -> Inventory:
        return cls.of([])

    @classmethod
    def learn(cls, trees: Sequence[Tree], encoder: Encoder[Any]) -> Inventory:
        """Only fragments that the encoder's vectors hold. Empty for any kernel but the subset tree's."""
        if type(encoder) is not TreeEncoder:
            return cls.empty()
        productions, pairs = Counter[Nodes](), Counter[tuple[Nodes, int, Nodes]]()
        leaves = Counter[Nodes]()
        has_pairs = encoder.decay > 0 and encoder.max_height != 1
        for tree in trees:
            for production, below in _productions(tree, encoder.lexical):
                productions[production] += 1
                for place, child in enumerate(below):
                    if child and has_pairs:
                        pairs[production, place, child] += 1
                    elif not child and encoder.include_leaves:
                        leaves[production[place],] += 1
        found = productions + leaves
        words = {nodes: count for nodes, count in found.items() if nodes[0][1] == WORD}
        phrases = {nodes: count for nodes, count in found.items() if nodes not in words}
        joined = {
            parent[:place] + child + parent[place + 1 :]: count
            for (parent, place, child), count in pairs.items()
            if count >= _PAIR_MIN_COUNT
        }
        kept = _commonest(phrases, _MOST_PRODUCTIONS) | _commonest(words, _MOST_WORDS)
        kept |= _commonest(joined, _MOST_PAIRS)
        return cls.of(list(_commonest(kept, len(kept))))

    @classmethod
    def of(cls, fragments: Sequence[Nodes]) -> Inventory:
        numbers, labels = number_labels([label for nodes in fragments for label, _ in nodes])
        arities = np.array([arity for nodes in fragments for _, arity in nodes], np.int64)
        return cls(labels, np.column_stack([numbers, arities]), np.cumsum([0, *map(len, fragments)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def fragments(self) -> list[Tree]:
        labels, arities = [self.labels[i] for i in self.nodes[:, 0].tolist()], self.nodes[:, 1].tolist()
        return [Tree(labels[a:b], arities[a:b]) for a, b in pairwise(self.starts.tolist())]

    def node_labels(self) -> set[str]:
        """Tags and phrase labels, without the words."""
        return {self.labels[i] for i in np.unique(self.nodes[self.nodes[:, 1] != WORD, 0])}

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        kind = np.int16 if self.nodes.max(initial=0) < 2**15 else np.int32
        arrays = {"nodes": self.nodes.astype(kind), "starts": self.starts.astype(np.int32)}
        return {"labels": self.labels}, arrays

    @classmethod
    def from_parts(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Inventory:
        labels, nodes, starts = meta.get("labels"), arrays.get("nodes"), arrays.get("starts")
        if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
            raise ValueError("the inventory's labels are not a list of strings")
        if nodes is None or starts is None or not _are_fragments(nodes, starts, len(labels)):
            raise ValueError("the inventory's arrays do not describe fragments")
        return cls(labels, nodes.astype(np.int64), starts.astype(np.int64))


def _productions(tree: Tree, lexical: bool | str) -> Iterator[tuple[Nodes, list[Nodes]]]:
    """Each inner node's production, with those of its children. A leaf's is empty."""
    waiting: list[tuple[tuple[str, int], Nodes]] = []
    for label, arity in zip(tree.labels, tree.arities, strict=True):
        production: Nodes = ()
        if arity > 0:
            children = [
                child
                for child in waiting[-arity:]
                if child[0][1] != WORD
                or (is_function_word(child[0][0], label) if lexical == FUNCTION else lexical)
            ]
            del waiting[-arity:]
            if children:
                production = (*[node for node, _ in children], (label, len(children)))
                yield production, [below for _, below in children]
        waiting.append(((label, min(arity, 0)), production))


def _commonest(counts: Mapping[Nodes, int], most: int) -> dict[Nodes, int]:
    """Ties go to the smaller fragment, and never depend on the order of the trees."""
    return dict(sorted(counts.items(), key=lambda item: (-item[1], len(item[0]), item[0]))[:most])


def _are_fragments(nodes: np.ndarray, starts: np.ndarray, n_labels: int) -> bool:
    if nodes.dtype.kind != "i" or starts.dtype.kind != "i" or nodes.shape[1:] != (2,) or starts.ndim != 1:
        return False
    if not len(starts) or starts[0] != 0 or starts[-1] != len(nodes) or (np.diff(starts) < 1).any():
        return False
    numbers, arities = nodes.T
    # In post-order, a whole tree keeps at least one subtree waiting for a parent, and ends with just one.
    earlier = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    waiting = np.cumsum(1 - np.maximum(arities, 0)) - earlier
    in_range = (numbers >= 0) & (numbers < n_labels) & (arities >= WORD)
    return bool((in_range & (waiting >= 1)).all() and (waiting[starts[1:] - 1] == 1).all())
