"""The fragments that are counted, each named as ``search`` reads it.

Occurrences are numbered in arrays, and Arrow spells each distinct fragment once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.algebra.space import WORD_ROLE
from dtkspark.caching import cached_property
from dtkspark.encoders.forest import FlatTrees, Ints, build_forest, number_labels
from dtkspark.features.patterns import GAP, spelled
from dtkspark.syntax.function_words import FUNCTION

_WIDEST = 12
"""A longer list of children would hardly ever recur."""


class Named(NamedTuple):
    """Occurrence i is called ``names[codes[i]]``."""

    codes: Ints
    names: pa.Array

    def at(self, places: Ints) -> Named:
        return Named(self.codes[places], self.names)


Found = Iterator[tuple[Ints, Named]]
"""A node of each occurrence, and its name."""


class Nodes:
    """A batch of trees in which only function words are kept."""

    def __init__(self, trees: FlatTrees) -> None:
        forest, symbols = build_forest(trees, FUNCTION)
        self.trees = np.repeat(np.arange(len(trees.ends)), np.diff(forest.tree_starts))
        self.firsts, self.children = forest.child_starts, forest.children
        self.arities = np.diff(self.firsts)
        self.parents = np.full(len(self.arities), -1)
        self.parents[self.children] = np.repeat(np.arange(len(self.arities)), self.arities)
        numbers, names = number_labels([spelled(text, role == WORD_ROLE) for role, text in symbols])
        self.labels = Named(numbers[forest.symbols], pa.array(names, pa.string()))
        self.is_word = np.array([role == WORD_ROLE for role, _ in symbols], bool)[forest.symbols]
        self.has_word = np.append(False, self.is_word[:-1]) & (self.arities == 1)
        self.is_phrase = (self.arities > 0) & ~self.has_word
        self.tokens = np.flatnonzero(~self.is_phrase & ~self.is_word)

    @cached_property
    def is_shown(self) -> np.ndarray:
        """Whether a node has a production: a phrase that is not too wide, or a tag with its function word."""
        return (self.arities > 0) & (self.arities <= _WIDEST)

    @cached_property
    def productions(self) -> Named:
        """For each node. One that has none is named by its label."""
        shown = np.flatnonzero(self.is_shown)
        places, offsets = self.places_of(shown)
        spelt = _bracketed(self.labels.at(shown), self.labels.at(self.children[places]), offsets)
        distinct, codes = spelt.dictionary_encode(), self.labels.codes.copy()
        codes[shown] = distinct.indices.to_numpy() + len(self.labels.names)
        return Named(codes, pa.concat_arrays([self.labels.names, distinct.dictionary]))

    def places_of(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Where these nodes' children are in ``children``, and where each node's run of those starts."""
        offsets = np.append(0, np.cumsum(self.arities[nodes]))
        shifts = np.repeat(self.firsts[nodes] - offsets[:-1], self.arities[nodes])
        return np.arange(offsets[-1]) + shifts, offsets

    def spellings(self, *columns: Ints) -> Iterator[tuple[Ints, list[Named]]]:
        """Rows of nodes, with each choice of which function words to show: the rows that allow it, named."""
        for choice in product((False, True), repeat=len(columns)):
            kept = np.arange(len(columns[0]))
            for column in compress(columns, choice):
                kept = kept[self.has_word[column[kept]]]
            kinds = (self.productions if is_shown else self.labels for is_shown in choice)
            yield kept, [kind.at(column[kept]) for kind, column in zip(kinds, columns, strict=True)]

    def inside_parent(self, nodes: Ints, named: Named) -> tuple[Ints, Named]:
        has_parent = np.flatnonzero(self.parents[nodes] >= 0)
        parents = self.parents[nodes[has_parent]]
        return parents, _joined("(", self.labels.at(parents), f" {GAP} ", named.at(has_parent), f" {GAP})")


def labels(nodes: Nodes) -> Found:
    """``NP``"""
    own = np.flatnonzero(~nodes.is_word)
    yield own, nodes.labels.at(own)


def productions(nodes: Nodes) -> Found:
    """``(NP DT NN)`` and ``(DT the)``"""
    own = np.flatnonzero(nodes.is_shown)
    yield own, nodes.productions.at(own)


def productions_in_parents(nodes: Nodes) -> Found:
    """``(VP ... (NP DT NN) ...)`` and ``(NP ... (DT the) ...)``"""
    own = np.flatnonzero(nodes.is_shown)
    yield nodes.inside_parent(own, nodes.productions.at(own))


def productions_with_a_word(nodes: Nodes) -> Found:
    """``(NP (DT the) JJ NN)``"""
    parents = nodes.parents[nodes.children]
    places = np.flatnonzero(nodes.has_word[nodes.children] & nodes.is_shown[parents])
    parents, (codes, names) = parents[places], nodes.productions
    ranks, below = places - nodes.firsts[parents], codes[nodes.children[places]]
    numbers, examples = _numbered([codes[parents] * _WIDEST + ranks, below])
    siblings, offsets = nodes.places_of(parents[examples])
    parts = nodes.labels.codes[nodes.children[siblings]]
    parts[offsets[:-1] + ranks[examples]] = below[examples]
    spelt = _bracketed(nodes.labels.at(parents[examples]), Named(parts, names), offsets)
    yield parents, Named(numbers, spelt)


def paths_to_words(nodes: Nodes) -> Found:
    """``(VP ... (PP ... (IN by) ...) ...)``"""
    own = np.flatnonzero(nodes.has_word)
    yield nodes.inside_parent(*nodes.inside_parent(own, nodes.productions.at(own)))


def edges(nodes: Nodes) -> Found:
    """``(S (CC but) ...)`` and ``(VP ... PP)``"""
    own = np.flatnonzero(nodes.is_phrase)
    for kept, (first,) in nodes.spellings(nodes.children[nodes.firsts[own]]):
        yield own[kept], _joined("(", nodes.labels.at(own[kept]), " ", first, f" {GAP})")
    for kept, (last,) in nodes.spellings(nodes.children[nodes.firsts[own + 1] - 1]):
        yield own[kept], _joined("(", nodes.labels.at(own[kept]), f" {GAP} ", last, ")")


def siblings(nodes: Nodes) -> Found:
    """``(VP ... (VBD was) VP ...)``"""
    parents = nodes.parents[nodes.children]
    places = np.flatnonzero(parents[1:] == parents[:-1])
    for kept, (left, right) in nodes.spellings(nodes.children[places], nodes.children[places + 1]):
        own = parents[places[kept]]
        yield own, _joined("(", nodes.labels.at(own), f" {GAP} ", left, " ", right, f" {GAP})")


def pairs(nodes: Nodes) -> Found:
    """``(IN of) DT``"""
    return _runs(nodes, 2)


def triples(nodes: Nodes) -> Found:
    """``(IN of) (DT the) NN``"""
    return _runs(nodes, 3)


Family = Callable[[Nodes], Found]
CONSTRUCTIONS: tuple[Family, ...] = (
    labels,
    productions,
    productions_in_parents,
    productions_with_a_word,
    paths_to_words,
    edges,
    siblings,
)
"""The families whose fragments are each one tree."""
DEFAULT_FAMILIES = (*CONSTRUCTIONS, pairs, triples)
"""A stored vocabulary may name any of these, so none can be dropped."""


def _runs(nodes: Nodes, length: int) -> Found:
    rows = [nodes.tokens[i : max(len(nodes.tokens) - length + 1, 0) + i] for i in range(length)]
    rows = [row[nodes.trees[rows[0]] == nodes.trees[rows[-1]]] for row in rows]
    for kept, parts in nodes.spellings(*rows):
        yield rows[0][kept], _joined(*[each for part in parts for each in (" ", part)][1:])


def _numbered(columns: Sequence[Ints]) -> tuple[Ints, Ints]:
    """A number for each distinct row of these columns, and the place of one row with each number."""
    numbers = columns[0]
    for column in columns[1:]:
        keys = pa.array(numbers * (column.max(initial=0) + 1) + column)
        numbers = keys.dictionary_encode().indices.to_numpy().astype(np.int64)
    examples = np.empty(numbers.max(initial=-1) + 1, np.int64)
    examples[numbers] = np.arange(len(numbers))
    return numbers, examples


def _joined(*parts: Named | str) -> Named:
    numbers, examples = _numbered([part.codes for part in parts if isinstance(part, Named)])
    texts = [part if isinstance(part, str) else part.names.take(part.codes[examples]) for part in parts]
    return Named(numbers, pc.binary_join_element_wise(*texts, ""))


def _bracketed(parents: Named, children: Named, offsets: Ints) -> pa.Array:
    lists = pa.ListArray.from_arrays(offsets.astype(np.int32), children.names.take(children.codes))
    return pc.binary_join_element_wise(
        "(", parents.names.take(parents.codes), " ", pc.binary_join(lists, " "), ")", ""
    )
