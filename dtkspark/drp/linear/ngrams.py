"""An inventory of n-grams over token classes, as a trie that is walked from each token."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dtkspark.algebra.compiled import njit
from dtkspark.caching import cached_property

Ints = NDArray[np.int64]
NOTHING = -1
"""The class of a token that is in no n-gram, and the node of no n-gram."""


@dataclass(frozen=True)
class NgramTrie:
    """Node i is the n-gram ``parents[i]`` followed by the class ``classes[i]``. Parents come first."""

    parents: Ints
    classes: Ints

    def __len__(self) -> int:
        return len(self.parents)

    @classmethod
    def most_frequent(cls, stream: Ints, max_ngram: int, size: int, min_count: int = 1) -> NgramTrie:
        """The ``size`` commonest n-grams in a stream of classes. ``NOTHING`` separates the sentences."""
        n_classes = int(stream.max(initial=0)) + 1
        padded = np.append(stream, np.full(max_ngram, NOTHING))
        starts, nodes = np.arange(len(stream)), np.full(len(stream), NOTHING)
        keys, counts = np.empty(0, np.int64), np.empty(0, np.int64)
        for depth in range(max_ngram):
            goes_on = padded[starts + depth] != NOTHING
            starts = starts[goes_on]
            extended = (nodes[goes_on] + 1) * n_classes + padded[starts + depth]
            new_keys, nodes, new_counts = np.unique(extended, return_inverse=True, return_counts=True)
            nodes += len(keys)
            keys, counts = np.append(keys, new_keys), np.append(counts, new_counts)
        # A prefix is at least as frequent as its n-gram and wins a tie, so it is always kept too.
        kept = np.argsort(-counts, kind="stable")[: min(size, np.count_nonzero(counts >= min_count))]
        return cls(keys // n_classes - 1, keys % n_classes).only(kept)

    def only(self, nodes: Ints) -> NgramTrie:
        """The trie of these nodes, among which each one's parent must come before it."""
        renumbered = np.full(len(self) + 1, NOTHING)
        renumbered[nodes] = np.arange(len(nodes))
        return NgramTrie(renumbered[self.parents[nodes]], self.classes[nodes])

    def check(self, n_classes: int) -> None:
        is_ordered = (self.parents >= NOTHING) & (self.parents < np.arange(len(self)))
        if not (is_ordered & (self.classes >= 0) & (self.classes < n_classes)).all():
            raise ValueError("its n-gram inventory is inconsistent")

    def longest_matches(self, stream: Ints) -> Ints:
        """For each position, the node of the longest known n-gram that starts there."""
        return _longest_matches(self._transitions, stream)

    @cached_property
    def prefixes(self) -> sparse.csr_array:
        """Row i marks n-gram i and its prefixes: all that occurs where i is the longest match."""
        rows, columns = [np.arange(len(self))], [np.arange(len(self))]
        while len(columns[-1]):
            has_parent = self.parents[columns[-1]] != NOTHING
            rows.append(rows[-1][has_parent])
            columns.append(self.parents[columns[-1][has_parent]])
        cells = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape=(len(self), len(self)))

    @cached_property
    def lengths(self) -> Ints:
        """The length of each n-gram, then a 0 that ``NOTHING`` indexes."""
        return np.append(np.diff(self.prefixes.indptr), 0).astype(np.int64)

    @cached_property
    def _transitions(self) -> NDArray[np.int32]:
        table = np.full((len(self) + 1, self.classes.max(initial=0) + 1), NOTHING, np.int32)
        table[self.parents + 1, self.classes] = np.arange(len(self))
        return table


@njit(cache=True, nogil=True)
def _longest_matches(transitions: NDArray[np.int32], stream: Ints) -> Ints:
    matches = np.empty(len(stream), np.int64)
    for start in range(len(stream)):
        node = NOTHING
        for position in range(start, len(stream)):
            token = stream[position]
            if not 0 <= token < transitions.shape[1] or transitions[node + 1, token] == NOTHING:
                break
            node = transitions[node + 1, token]
        matches[start] = node
    return matches
