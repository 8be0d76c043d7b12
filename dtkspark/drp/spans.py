"""Phrases as spans of tokens: those that a tree has, and those that a model thinks likely."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.syntax.tree import WORD, Tree

Ints = NDArray[np.int64]
Chain = tuple[str, ...]
"""The labels of the phrases that cover one span, from the lowest up: ``("VP", "S")`` for ``(S (VP …))``."""


class Spans(NamedTuple):
    """Tokens ``starts[i]`` up to ``ends[i]`` of sentence ``rows[i]`` may bear chain number ``chains[i]``."""

    rows: Ints
    starts: Ints
    ends: Ints
    chains: Ints
    probabilities: NDArray[np.float64]

    def take(self, which: slice | np.ndarray) -> Spans:
        return Spans._make(np.asarray(column)[which] for column in self)

    def children_first(self) -> Spans:
        """By row, then by end, then by length."""
        return self.take(np.lexsort((self.chains, -self.starts, self.ends, self.rows)))


def phrases_of(tree: Tree) -> dict[tuple[int, int], Chain]:
    """The chain over each (start, end), children first. Tags are not phrases."""
    phrases: dict[tuple[int, int], Chain] = {}
    waiting: list[tuple[int, bool]] = []
    position = 0
    for label, arity in zip(tree.labels, tree.arities, strict=True):
        start, is_tag = position, True
        for _ in range(arity):
            start, is_word = waiting.pop()
            is_tag &= is_word
        position += arity == WORD
        if start < position and not is_tag:
            phrases[start, position] = (*phrases.get((start, position), ()), label)
        waiting.append((start, arity == WORD))
    return phrases


def flat_phrases_of(tree: Tree) -> list[tuple[int, int, str]]:
    """Start, end and label of each phrase whose children are all tags."""
    flat, previous_end = [], 0
    for (start, end), chain in phrases_of(tree).items():
        if start >= previous_end:
            flat.append((start, end, chain[0]))
        previous_end = end
    return flat
