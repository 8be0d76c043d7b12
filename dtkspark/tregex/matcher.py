"""Run many patterns over a batch of flat trees, in one pass."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from dtkspark.encoders.forest import FlatTrees, Ints
from dtkspark.errors import RecordError
from dtkspark.syntax.tree import WORD
from dtkspark.tregex import machine
from dtkspark.tregex.labels import LabelTests, key_numbers
from dtkspark.tregex.links import Table, batch_of
from dtkspark.tregex.program import translate
from dtkspark.tregex.syntax import parse_pattern

MAX_STEPS = 30_000_000
"""For one pattern in one tree. A step is a look at one node."""


class Counts(NamedTuple):
    counts: Ints
    """For each tree and pattern, the distinct nodes that match."""
    is_dependency: NDArray[np.bool_]
    """For each tree."""


class Matches(NamedTuple):
    """A row for each pattern and node that match: tree by tree, from the left, and outer before inner."""

    patterns: Ints
    trees: Ints
    nodes: Ints
    """Numbered within the tree, as in ``Tree.labels``. An added ROOT comes after all of those."""
    starts: Ints
    ends: Ints
    """The node covers the tree's words from ``starts`` up to ``ends``, counted from 0."""
    named: Ints
    """The nodes that have names, in the columns that ``TregexMatcher.names`` gives, or -1."""


class TregexMatcher:
    """Patterns, ready to run. It remembers the labels that it has seen, so keep it from batch to batch."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.patterns = list(patterns)
        self._program = translate([parse_pattern(pattern) for pattern in patterns])
        self._tests = LabelTests(self._program.descriptions)
        self._n_slots = max(map(len, self._program.slots), default=0)

    def __reduce__(self) -> tuple[Any, ...]:
        return matcher_of, (tuple(self.patterns),)

    def names(self, pattern: int) -> dict[str, int]:
        """The column of ``Matches.named`` for each name in a pattern."""
        return {name: slot for name, slot in self._program.slots[pattern].items() if name[0] != "%"}

    def count(self, trees: FlatTrees) -> Counts:
        return self._run(trees, 0)[0]

    def find(self, trees: FlatTrees) -> Matches:
        (counts, _), hits = self._run(trees, len(trees.numbers) // 4)
        if counts.sum() > len(hits):
            hits = self._run(trees, counts.sum())[1]
        columns = hits[: counts.sum()].T.astype(np.int64)
        patterns, rows, nodes, starts, ends = columns[: machine.HIT_NAMED]
        if not trees.arities.all():  # a bracket with no children is a leaf, but no word
            is_leaf = trees.arities <= 0
            firsts = np.append(0, is_leaf.cumsum())[np.append(0, trees.ends)][rows]
            words = np.append(0, (trees.arities[is_leaf] == WORD).cumsum())
            starts, ends = (words[firsts + each] - words[firsts] for each in (starts, ends))
        return Matches(patterns, rows, nodes, starts, ends, columns[machine.HIT_NAMED :].T)

    def _run(self, trees: FlatTrees, room: int) -> tuple[Counts, Table]:
        program, (batch, labels) = self._program, batch_of(trees)
        # Accents are composed, as they are in patterns.
        labels = [label if label.isascii() else normalize("NFC", label) for label in labels]
        classes, accepts = self._tests.classify(labels)
        owners, starts = np.nonzero(accepts[:, program.starts[:, -1]])
        bounds = np.searchsorted(owners, np.arange(len(accepts) + 1))
        keys = key_numbers(program.keys, labels)
        tests = machine.Tests(classes, accepts, keys, bounds, program.starts[starts])
        memory = machine.Memory(
            np.full(program.n_registers, -1),
            self._n_slots,
            np.zeros((program.n_memos, len(batch.links)), np.int32),
            np.empty(len(self.patterns), np.int64),
        )
        counts = np.zeros((len(trees.ends), len(self.patterns)), np.int64)
        kinds = np.zeros(len(trees.ends), np.int64)
        hits = np.empty((room, machine.HIT_NAMED + self._n_slots), np.int32)
        tree, pattern = machine.run(program.code, batch, tests, memory, MAX_STEPS, counts, kinds, hits)
        if tree >= 0:
            raise self._runaway(trees, tree, pattern)
        return Counts(counts, kinds.astype(bool)), hits

    def _runaway(self, trees: FlatTrees, tree: int, pattern: int) -> RecordError:
        own = trees.arities[trees.ends[tree - 1] if tree else 0 : trees.ends[tree]]
        return RecordError(
            f"the pattern {self.patterns[pattern][:100]!r} was stopped after {MAX_STEPS:,} steps in one "
            f"tree of {(own == WORD).sum():,} words; use labels in place of __, nearer relations than "
            "<< and .., or fewer names, or split the sentence"
        )


@lru_cache(maxsize=8)
def matcher_of(patterns: tuple[str, ...]) -> TregexMatcher:
    """Calls and tasks share a matcher, and so the labels that it has seen."""
    return TregexMatcher(patterns)
