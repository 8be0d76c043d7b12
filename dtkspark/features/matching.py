"""Where a fragment occurs in trees, or how likely it is to at each place of a model's chart.

A tree is a chart with one reading, so one recurrence serves both. It gives, at each node, the expected number
of ways in which the fragment matches there.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dtkspark.algebra.space import WORD_ROLE
from dtkspark.caching import cached_property
from dtkspark.drp.readings import Doubles, Readings
from dtkspark.encoders.forest import Ints
from dtkspark.features.patterns import GAP, Pattern, spelled
from dtkspark.syntax.tree import Tree

_ROUNDING = 1e-9
_MOST = 1e100
"""Gaps can match in more ways than a float holds. Any number over 1 means the same."""


class Matches(NamedTuple):
    """Spans of words, counted from the batch's first, each with its expected number of matches."""

    starts: Ints
    ends: Ints
    expected: Doubles


@dataclass(frozen=True, eq=False)
class Matcher:
    readings: Readings

    def find(self, pattern: Pattern) -> Matches:
        nodes = self.readings
        expected = [self._inside(part) * nodes.marginals for part in pattern.parts]
        if len(expected) == 1:
            found = np.flatnonzero(expected[0] > _ROUNDING)
            return Matches(nodes.starts[found], nodes.ends[found], expected[0][found])
        # The tags of neighbouring words are taken as independent.
        tags, length, n_words = np.flatnonzero(nodes.is_tag), len(expected), len(nodes.words)
        product = np.ones(n_words)
        for shift, each in enumerate(expected):
            product *= np.bincount(nodes.starts[tags], each[tags], n_words + length)[shift : shift + n_words]
        starts = np.flatnonzero(product > _ROUNDING)
        starts = starts[starts + length <= nodes.bounds[np.searchsorted(nodes.bounds, starts, "right")]]
        return Matches(starts, starts + length, product[starts])

    @cached_property
    def _spellings(self) -> dict[tuple[bool, str], list[int]]:
        numbers: dict[tuple[bool, str], list[int]] = {}
        for number, (role, text) in enumerate(self.readings.symbols):
            numbers.setdefault((role == WORD_ROLE, spelled(text, role == WORD_ROLE)), []).append(number)
        return numbers

    def _named(self, text: str, is_word: bool) -> np.ndarray:
        wanted = np.zeros(len(self.readings.symbols), bool)
        wanted[self._spellings.get((is_word, spelled(text, is_word)), [])] = True
        return wanted[self.readings.labels]

    def _inside(self, part: Tree) -> Doubles:
        """The expected number of matches at each node, given that the node is there."""
        waiting: list[Doubles | None] = []  # None is a gap
        for node, (label, arity) in enumerate(zip(part.labels, part.arities, strict=True)):
            if arity == 0:
                is_match = self._named(label, False) | (self._named(label, True) & (len(part.labels) > 1))
                waiting.append(None if label == GAP else is_match.astype(float))
            elif arity == 1 and waiting[-1] is None:  # under a tag, it is the punctuation mark
                is_mark = np.roll(self._named(part.labels[node - 1], True), 1)
                waiting[-1] = (self._named(label, False) & (is_mark | ~self.readings.is_tag)).astype(float)
            else:
                waiting[-arity:] = [self._expand(self._named(label, False), waiting[-arity:])]
        assert waiting[0] is not None
        return waiting[0]

    def _expand(self, is_parent: np.ndarray, wanted: list[Doubles | None]) -> Doubles:
        """A slot is a place between children. ``reached`` counts the matches of all before each."""
        edges, fixed = self.readings.hyperedges, sum(each is not None for each in wanted)
        fits = edges.sizes == fixed if fixed == len(wanted) else edges.sizes >= fixed
        chosen = np.flatnonzero(is_parent[edges.owners] & fits)
        slots = edges.sizes[chosen] + 1
        first, edge = np.cumsum(slots) - slots, np.repeat(np.arange(len(chosen)), slots)
        rank = np.arange(len(edge)) - first[edge]
        child_before = edges.children[edges.firsts[chosen][edge] + np.maximum(rank - 1, 0)]
        reached = (rank == 0).astype(float)
        for each in wanted:
            if each is None:
                reached = _running_sums(reached, rank)
            else:
                reached = np.roll(reached, 1) * each[child_before] * (rank > 0)
            np.minimum(reached, _MOST, out=reached)
        matched = reached[first + slots - 1] * edges.shares[chosen]
        return np.bincount(edges.owners[chosen], matched, len(is_parent)).astype(float, copy=False)


def _running_sums(values: Doubles, rank: Ints) -> Doubles:
    """Within each run of slots. One sum over all runs would lose small numbers after a run of huge ones."""
    sums, reach, longest = values.copy(), 1, rank.max(initial=0)
    while reach <= longest:
        sums[reach:] += sums[:-reach] * (rank[reach:] >= reach)
        reach *= 2
    return sums
