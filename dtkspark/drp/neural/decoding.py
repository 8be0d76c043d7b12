"""The likeliest tags and trees of a chart."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from dtkspark.algebra.compiled import entry
from dtkspark.drp.contract import ParserFacts
from dtkspark.drp.neural.chart import ROOT, TOKEN, Chart, Doubles, Pieces
from dtkspark.drp.neural.parser import Passage
from dtkspark.drp.spans import Ints
from dtkspark.encoders.forest import FlatTrees
from dtkspark.syntax.tree import WORD, Tree

NO_LABEL = "X"
"""The root of a sentence in which no one phrase is likely to cover all the words."""
_NO_ROOT_PENALTY = 20.0


def likeliest_tags(passage: Passage) -> list[list[str]]:
    tags = np.array(passage.tags, object)[_tag_numbers(passage)].tolist()
    return [tags[start:end] for start, end in pairwise([0, *np.cumsum(passage.lengths).tolist()])]


def likeliest_trees(passage: Passage) -> list[Tree]:
    """The best tree of each sentence. One with no words gets a bare root."""
    flat = _flat_trees(passage, *_best_pieces(passage.chart))
    labels, arities = np.array(flat.labels, object)[flat.numbers].tolist(), flat.arities.tolist()
    trees = (Tree(labels[start:end], arities[start:end]) for start, end in pairwise([0, *flat.ends.tolist()]))
    return [next(trees) if length else Tree([NO_LABEL], [0]) for length in passage.lengths.tolist()]


def trees_and_facts(passage: Passage) -> tuple[FlatTrees, ParserFacts]:
    """The best tree of each sentence that has words. Its confidence is the mean marginal of its phrases.

    A root that is only ``NO_LABEL`` counts as a phrase with a marginal of 0.
    """
    pieces, sizes = _best_pieces(passage.chart)
    kinds, n_rows = passage.chart.pieces.kinds[pieces], len(passage.lengths)
    rows = passage.owners[np.cumsum(kinds == ROOT) - (kinds == ROOT)]
    sums = np.bincount(rows, passage.marginals[pieces] * (kinds > ROOT), n_rows)
    n_tops = np.bincount(rows, sizes * (kinds == ROOT), n_rows)
    confidence = sums / np.maximum(np.bincount(rows, kinds > ROOT, n_rows) + (n_tops != 1), 1)
    facts = (each[passage.lengths > 0] for each in (*passage.characters, np.minimum(confidence, 1)))
    return _flat_trees(passage, pieces, sizes), ParserFacts(*facts)


def _best_pieces(chart: Chart) -> tuple[Ints, Ints]:
    """Those of the best trees, which are in post-order already, and how many children each has."""
    best, sizes = np.full((2, len(chart.pieces.kinds)), -1)
    _mark_best_trees(chart, np.zeros(len(best)), best, sizes)
    pieces = np.flatnonzero(sizes >= 0)
    return pieces, sizes[pieces]


def _flat_trees(passage: Passage, pieces: Ints, sizes: Ints) -> FlatTrees:
    """Each word has its own likeliest tag."""
    kinds, sizes, owners = passage.chart.pieces.kinds[pieces], sizes.copy(), passage.owners
    is_token, roots = kinds <= TOKEN, np.flatnonzero(kinds == ROOT)
    kinds[is_token] = TOKEN - _tag_numbers(passage)
    labels, firsts, heights = label_columns(passage, kinds)
    is_last = np.diff(owners, append=-1) != 0
    sizes[roots] = np.bincount(owners, sizes[roots])[owners]
    heights[roots] = is_last & (sizes[roots] != 1)
    ends = np.cumsum(heights)
    lowest = ends - heights
    numbers = np.repeat(firsts - lowest, heights) + np.arange(heights.sum())
    arities = np.ones(len(numbers), np.int64)
    arities[lowest[heights > 0]] = np.where(is_token, WORD, sizes)[heights > 0]
    numbers[lowest[is_token]] = len(labels) + passage.tokens.numbers
    return FlatTrees(numbers, labels + passage.tokens.words, arities, ends[roots[is_last]])


def label_columns(passage: Passage, kinds: Ints) -> tuple[list[str], Ints, Ints]:
    """A piece is a column of nodes: a word's place under its tag, a root, or a unary chain.

    Gives the labels of all columns, and where each piece's start among them, and how many they are.
    """
    tokens = (("", tag) for tag in reversed(passage.tags))
    columns = [*tokens, (NO_LABEL,), *passage.parser.vocabulary.chains]
    places, starts = kinds - ROOT + len(passage.tags), np.cumsum([0, *map(len, columns)])
    return [label for column in columns for label in column], starts[places], np.diff(starts)[places]


def _tag_numbers(passage: Passage) -> Ints:
    tags = np.empty(len(passage.tokens.numbers), np.int64)
    _choose_tags(passage.chart.pieces, passage.marginals, tags)
    return tags


@entry
def _choose_tags(pieces: Pieces, marginals: Doubles, tags: Ints) -> None:
    """A token has one piece, or two that stand together."""
    starts, kinds = pieces.starts, pieces.kinds
    for piece in range(len(kinds)):
        if kinds[piece] <= TOKEN:
            is_second = piece > 0 and starts[piece - 1] == starts[piece]
            if not is_second or marginals[piece] > marginals[piece - 1]:
                tags[starts[piece]] = TOKEN - kinds[piece]


@entry
def _mark_best_trees(chart: Chart, scores: Doubles, best: Ints, sizes: Ints) -> None:
    """Write the number of children of each piece that is in a best tree. The others keep their -1."""
    kinds, bounds = chart.pieces.kinds, chart.bounds
    for piece in range(len(kinds)):
        for hyperedge in range(chart.first_hyperedges[piece], chart.first_hyperedges[piece + 1]):
            share = chart.shares[hyperedge]
            score = 0.0 if share == 1.0 else math.log(share + 1e-300)
            for place in range(bounds[hyperedge, 0], bounds[hyperedge, 1]):
                score += scores[chart.children[place]]
            if kinds[piece] == ROOT and bounds[hyperedge, 1] - bounds[hyperedge, 0] > 1:
                score -= _NO_ROOT_PENALTY
            if best[piece] < 0 or score > scores[piece]:
                scores[piece], best[piece] = score, hyperedge
    for piece in range(len(kinds) - 1, -1, -1):
        if best[piece] >= 0 and (sizes[piece] == 0 or kinds[piece] == ROOT):
            first, end = bounds[best[piece], 0], bounds[best[piece], 1]
            sizes[piece] = end - first
            for place in range(first, end):
                sizes[chart.children[place]] = 0
