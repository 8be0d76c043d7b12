"""A bounded sample of a group's sentences, which gives examples, near-duplicates and diversity."""

from __future__ import annotations

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, vstack

from dtkspark.caching import cached_property
from dtkspark.drp.readings import Readings
from dtkspark.encoders.forest import FlatTrees
from dtkspark.features.counts import Counts, count_fragments
from dtkspark.features.families import CONSTRUCTIONS
from dtkspark.features.hits import hits_in
from dtkspark.features.patterns import Pattern
from dtkspark.features.quotes import Quote, Spelling
from dtkspark.io.batching import in_batches
from dtkspark.pipeline.groups import Ints
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.tree import WORD, Tree
from dtkspark.tregex.matcher import TregexMatcher

_MOST_IN_GROUP, _MOST_IN_ALL, _LEAST_ROOM = 8000, 32_000, 200
_TREES_AT_ONCE = 4096
_MOST_IN_DOCUMENT = 200
_EXAMPLES = 3
_HANDY_LENGTH = 16


def draw(sentence: str) -> tuple[int, str]:
    """A place in a random order that does not depend on how the input was cut up."""
    return zlib.crc32(sentence.encode(errors="replace")), sentence


def first_drawn(sentences: Iterable[str]) -> list[str]:
    """The sample of one document."""
    return sorted(sentences, key=draw)[:_MOST_IN_DOCUMENT]


def as_sampled(tree: str, spelling: Spelling) -> str:
    """A sentence as a ``Sampler`` takes it."""
    return json.dumps([tree, *spelling], separators=(",", ":"))


class Sampler:
    """It takes one sentence of each document before it takes a second of any."""

    def __init__(self, n_groups: int) -> None:
        self._room = min(max(_MOST_IN_ALL // n_groups, _LEAST_ROOM), _MOST_IN_GROUP)
        self._held: list[tuple[int, tuple[int, str], int]] = []
        self._documents = 0

    def add(self, sentences: list[str]) -> None:
        """Those of one document."""
        self._held += [(rank, draw(each), self._documents) for rank, each in enumerate(sentences)]
        self._documents += bool(sentences)
        if len(self._held) > 2 * self._room:
            self._held = sorted(self._held)[: self._room]

    def sample(self) -> TreeSample:
        held = sorted(self._held)[: self._room]
        sentences = [json.loads(sentence) for _, (_, sentence), _ in held]
        return TreeSample(
            [parse_tree(each[0]) for each in sentences],
            np.array([document for _, _, document in held], np.int64),
            [Spelling(*each[1:]) for each in sentences],
        )


@dataclass(frozen=True, eq=False)
class TreeSample:
    trees: list[Tree]
    documents: Ints
    spellings: list[Spelling] = field(default_factory=list)

    @cached_property
    def lengths(self) -> Ints:
        return np.array([tree.arities.count(WORD) for tree in self.trees], np.int64)

    def counts(self, fragments: pa.Array) -> csr_matrix:
        """With a row for each sentence."""
        blocks = (block.numbered(fragments) for block in self._counts)
        return vstack([csr_matrix((0, len(fragments)), dtype=np.int32), *blocks], "csr")

    def examples(self, fragment: str, rows: Ints | None = None) -> list[Quote]:
        """With the fragment marked. ``rows`` are the sentences that have it, if that is known."""
        pattern = Pattern.read(fragment)
        if rows is None:
            rows = np.array([hit.row for hit in hits_in(self._readings, pattern, 1)], np.int64)
        if not (chosen := list(self._chosen(fragment, rows))):
            return []
        hits = hits_in(Readings.of_trees([self.trees[row] for row in chosen]), pattern, 1)
        return [self.spellings[chosen[hit.row]].quote(span[:2] for span in hit.spans) for hit in hits]

    def examples_of_patterns(self, matcher: TregexMatcher, names: Sequence[str]) -> dict[str, list[Quote]]:
        """``names`` has one for each of the matcher's patterns, and several may share it."""
        found, examples, places = matcher.find(FlatTrees.of(self.trees)), {}, defaultdict(list)
        for place, name in enumerate(names):
            places[name].append(place)
        for name, own in places.items():
            matches = np.flatnonzero(np.isin(found.patterns, own))
            rows, spans = found.trees[matches], np.column_stack([found.starts, found.ends])[matches]
            chosen = self._chosen(name, np.unique(rows))
            examples[name] = [
                self.spellings[row].quote(map(tuple, spans[rows == row].tolist())) for row in chosen
            ]
        return examples

    @cached_property
    def _counts(self) -> list[Counts]:
        def count(trees: list[Tree]) -> Counts:
            rows = np.arange(len(trees))
            return Counts(*count_fragments(FlatTrees.of(trees), rows, len(trees), CONSTRUCTIONS), rows)

        return list(map(count, in_batches(self.trees, _TREES_AT_ONCE)))

    @cached_property
    def _readings(self) -> Readings:
        return Readings.of_trees(self.trees)

    def _chosen(self, name: str, rows: Ints) -> Iterator[int]:
        """Of these sentences, a few of a handy length from different documents."""
        rows = np.random.default_rng(draw(name)[0]).permutation(rows)  # else all would share examples
        seen: dict[int, Tree] = {}
        for row in rows[np.argsort(np.abs(self.lengths[rows] - _HANDY_LENGTH) // 4, kind="stable")].tolist():
            if self.documents[row] not in seen and self.trees[row] not in seen.values():
                seen[self.documents[row]] = self.trees[row]
                yield row
                if len(seen) == _EXAMPLES:
                    return
