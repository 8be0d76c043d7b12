"""A bounded sample of a corpus's sentences, which gives examples, near-duplicates and diversity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, vstack

from dtkspark.drp.readings import Readings
from dtkspark.encoders.forest import FlatTrees
from dtkspark.features.counts import Counts, count_fragments, draw
from dtkspark.features.families import CONSTRUCTIONS
from dtkspark.features.hits import hits_in
from dtkspark.features.patterns import Pattern
from dtkspark.io.batching import in_batches
from dtkspark.pipeline.groups import Ints
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.tree import WORD, Tree

SAMPLE_SIZE = 8000
_TREES_AT_ONCE = 4096
_EXAMPLES = 3
_HANDY_LENGTH = 16


class Sampler:
    """It takes one sentence of each document before it takes a second of any."""

    def __init__(self) -> None:
        self._held: list[tuple[int, tuple[int, str], int]] = []
        self._documents = 0

    def add(self, trees: list[str]) -> None:
        """Those of one document."""
        self._held += [(rank, draw(tree), self._documents) for rank, tree in enumerate(trees)]
        self._documents += bool(trees)
        if len(self._held) > 2 * SAMPLE_SIZE:
            self._held = sorted(self._held)[:SAMPLE_SIZE]

    def sample(self) -> TreeSample:
        held = sorted(self._held)[:SAMPLE_SIZE]
        return TreeSample(
            [parse_tree(tree) for _, (_, tree), _ in held], np.array([each[2] for each in held])
        )


@dataclass(frozen=True, eq=False)
class TreeSample:
    trees: list[Tree]
    documents: Ints

    @cached_property
    def lengths(self) -> Ints:
        return np.array([tree.arities.count(WORD) for tree in self.trees])

    def counts(self, fragments: pa.Array) -> csr_matrix:
        """With a row for each sentence."""

        def count(trees: list[Tree]) -> csr_matrix:
            rows = np.arange(len(trees))
            return Counts(
                *count_fragments(FlatTrees.of(trees), rows, len(trees), CONSTRUCTIONS), rows, []
            ).numbered(fragments)

        return vstack(list(map(count, in_batches(self.trees, _TREES_AT_ONCE))), "csr")

    def examples(self, fragment: str, rows: Ints) -> list[str]:
        """Of these sentences, a few of a handy length from different documents, with the fragment marked."""
        rows = np.random.default_rng(draw(fragment)[0]).permutation(rows)  # else all would share examples
        rows = rows[np.argsort(np.abs(self.lengths[rows] - _HANDY_LENGTH) // 4, kind="stable")]
        trees = list(_from_different(self.trees, rows, self.documents))
        return (
            [hit.marked for hit in hits_in(Readings.of_trees(trees), Pattern.read(fragment), 1)]
            if trees
            else []
        )


def _from_different(trees: Sequence[Tree], rows: Ints, documents: Ints) -> Iterator[Tree]:
    seen: dict[int, Tree] = {}
    for row in rows:
        if documents[row] not in seen and trees[row] not in seen.values():
            seen[documents[row]] = trees[row]
            yield trees[row]
            if len(seen) == _EXAMPLES:
                return
