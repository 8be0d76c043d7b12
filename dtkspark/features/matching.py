"""Where a fragment occurs in trees, or how likely it is to at each place of a model's chart.

A tree is a chart with one reading, so one recurrence serves both. It gives, at each node, the expected number
of ways in which the fragment matches there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtkspark.algebra.space import LABEL_ROLE, WORD_ROLE, Symbol
from dtkspark.drp.neural.chart import ROOT, TOKEN, Doubles
from dtkspark.drp.neural.decoding import label_columns
from dtkspark.drp.neural.parser import Passage
from dtkspark.encoders.forest import Ints, build_forest, number_labels
from dtkspark.features.patterns import GAP, Pattern, spelled
from dtkspark.syntax.tree import Tree

_ROUNDING = 1e-9


class Ways(NamedTuple):
    """Way i gives ``owners[i]`` the ``sizes[i]`` children from ``children[firsts[i]]`` on."""

    owners: Ints
    firsts: Ints
    sizes: Ints
    shares: Doubles
    children: Ints


class Matches(NamedTuple):
    """Spans of words, counted from the batch's first, each with its expected number of matches."""

    starts: Ints
    ends: Ints
    expected: Doubles


@dataclass(frozen=True, eq=False)
class Readings:
    """The nodes that some sentences may have. A word is a node too."""

    symbols: list[Symbol]
    labels: Ints
    chances: Doubles
    starts: Ints
    ends: Ints
    ways: Ways
    words: list[str]
    bounds: Ints
    """Sentence i has the words from ``bounds[i]`` up to ``bounds[i + 1]``."""

    @classmethod
    def of_trees(cls, trees: Sequence[Tree]) -> Readings:
        forest, symbols = build_forest(trees, True)
        is_word = np.array([role == WORD_ROLE for role, _ in symbols], bool)[forest.symbols]
        before, sizes = np.append(0, np.cumsum(is_word)), np.diff(forest.child_starts)
        owners, leftmost = np.flatnonzero(sizes), np.arange(len(sizes))
        leftmost[owners] = forest.children[forest.child_starts[owners]]
        while (leftmost != leftmost[leftmost]).any():
            leftmost = leftmost[leftmost]
        ways = Ways(owners, forest.child_starts[owners], sizes[owners], np.ones(len(owners)), forest.children)
        words = [symbols[number][1] for number in forest.symbols[is_word].tolist()]
        chances, bounds = np.ones(len(sizes)), before[forest.tree_starts]
        return cls(symbols, forest.symbols, chances, before[leftmost], before[1:], ways, words, bounds)

    @classmethod
    def of_passage(cls, passage: Passage) -> Readings:
        chart, (numbers, words) = passage.chart, number_labels(passage.words)
        kinds, is_token = chart.pieces.kinds, chart.pieces.kinds <= TOKEN
        names, firsts, heights = label_columns(passage, kinds)
        lowest, pieces = np.cumsum(heights) - heights, np.repeat(np.arange(len(kinds)), heights)
        levels = np.arange(len(pieces)) - lowest[pieces]
        labels = firsts[pieces] + levels
        labels[lowest[is_token]] = len(names) + numbers[chart.pieces.starts[is_token]]
        symbols = [(LABEL_ROLE, name) for name in names]
        symbols += [(WORD_ROLE, word) for word in words]

        owners, sizes = (
            np.repeat(np.arange(len(kinds)), np.diff(chart.first_ways)),
            np.diff(chart.bounds)[:, 0],
        )
        # A root is a node only where no one phrase covers the sentence.
        shares = np.where((kinds[owners] == ROOT) & (sizes == 1), 0.0, chart.shares)
        present = np.where(kinds == ROOT, np.bincount(owners, shares, len(kinds)), 1.0)
        children = (lowest + heights - 1)[chart.children[: chart.bounds.max(initial=0)]]
        upper = np.flatnonzero(levels)
        ways = Ways(
            np.append(lowest[owners], upper),
            np.append(chart.bounds[:, 0], len(children) + np.arange(len(upper))),
            np.append(sizes, np.ones_like(upper)),
            np.append(shares / np.maximum(present[owners], _ROUNDING), np.ones(len(upper))),
            np.append(children, upper - 1),
        )
        starts, ends = chart.pieces.starts[pieces], chart.pieces.ends[pieces]
        bounds = np.append(0, np.cumsum(passage.lengths))
        return cls(
            symbols, labels, (passage.chances * present)[pieces], starts, ends, ways, passage.words, bounds
        )

    def find(self, pattern: Pattern) -> Matches:
        expected = [self._inside(part) * self.chances for part in pattern.parts]
        if len(expected) == 1:
            found = np.flatnonzero(expected[0] > _ROUNDING)
            return Matches(self.starts[found], self.ends[found], expected[0][found])
        # The tags of neighbouring words are taken as independent.
        tags, length = np.flatnonzero(self.is_tag), len(expected)
        product = np.ones(len(self.words))
        for shift, each in enumerate(expected):
            product *= np.bincount(self.starts[tags], each[tags], len(self.words) + length)[shift:][
                : len(product)
            ]
        starts = np.flatnonzero(product > _ROUNDING)
        starts = starts[starts + length <= self.bounds[np.searchsorted(self.bounds, starts, "right")]]
        return Matches(starts, starts + length, product[starts])

    @cached_property
    def is_word(self) -> np.ndarray:
        return np.array([role == WORD_ROLE for role, _ in self.symbols], bool)[self.labels]

    @cached_property
    def is_tag(self) -> np.ndarray:
        return np.append(False, self.is_word)[:-1] & ~self.is_word

    def label_names(self, nodes: np.ndarray) -> set[str]:
        return {spelled(self.symbols[number][1], False) for number in np.unique(self.labels[nodes]).tolist()}

    @cached_property
    def _spellings(self) -> dict[tuple[bool, str], list[int]]:
        numbers: dict[tuple[bool, str], list[int]] = {}
        for number, (role, text) in enumerate(self.symbols):
            numbers.setdefault((role == WORD_ROLE, spelled(text, role == WORD_ROLE)), []).append(number)
        return numbers

    def _named(self, text: str, is_word: bool) -> np.ndarray:
        wanted = np.zeros(len(self.symbols), bool)
        wanted[self._spellings.get((is_word, spelled(text, is_word)), [])] = True
        return wanted[self.labels]

    def _inside(self, part: Tree) -> Doubles:
        """The expected number of matches at each node, given that the node is there."""
        waiting: list[Doubles | None] = []  # None is a gap
        for node, (label, arity) in enumerate(zip(part.labels, part.arities, strict=True)):
            if arity == 0:
                is_match = self._named(label, False) | (self._named(label, True) & (len(part.labels) > 1))
                waiting.append(None if label == GAP else is_match.astype(float))
            elif arity == 1 and waiting[-1] is None:  # under a tag, it is the punctuation mark
                is_mark = np.roll(self._named(part.labels[node - 1], True), 1)
                waiting[-1] = (self._named(label, False) & (is_mark | ~self.is_tag)).astype(float)
            else:
                waiting[-arity:] = [self._expand(self._named(label, False), waiting[-arity:])]
        assert waiting[0] is not None
        return waiting[0]

    def _expand(self, is_parent: np.ndarray, wanted: list[Doubles | None]) -> Doubles:
        """A slot is a place between children. ``reached`` counts the ways to match all before each."""
        ways, fixed = self.ways, sum(each is not None for each in wanted)
        fits = ways.sizes == fixed if fixed == len(wanted) else ways.sizes >= fixed
        chosen = np.flatnonzero(is_parent[ways.owners] & fits)
        slots = ways.sizes[chosen] + 1
        first, way = np.cumsum(slots) - slots, np.repeat(np.arange(len(chosen)), slots)
        rank = np.arange(len(way)) - first[way]
        child_before = ways.children[ways.firsts[chosen][way] + np.maximum(rank - 1, 0)]
        reached = (rank == 0).astype(float)
        for each in wanted:
            if each is None:
                total = np.cumsum(reached)
                reached = total - (total - reached)[first][way]
            else:
                reached = np.roll(reached, 1) * each[child_before] * (rank > 0)
        matched = reached[first + slots - 1] * ways.shares[chosen]
        return np.bincount(ways.owners[chosen], matched, len(is_parent)).astype(float, copy=False)
