"""The likeliest tags and trees of a chart."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from dtkspark.algebra.compiled import njit
from dtkspark.drp.neural.chart import ROOT, TOKEN, Chart
from dtkspark.drp.neural.parser import Passage
from dtkspark.drp.spans import Ints
from dtkspark.encoders.forest import FlatTrees, number_labels
from dtkspark.syntax.tree import WORD, Tree

NO_LABEL = "X"
"""The root of a sentence in which no one phrase is likely to cover all the words."""
_NO_ROOT_PENALTY = 20.0


def likeliest_tags(passage: Passage) -> list[list[str]]:
    tags = _tags(passage)
    return [tags[start:end] for start, end in pairwise(np.cumsum([0, *passage.lengths]).tolist())]


def likeliest_trees(passage: Passage) -> list[Tree]:
    """Each word has its own likeliest tag, as in ``likeliest_tags``."""
    words, tags, chains = iter(passage.words), iter(_tags(passage)), passage.parser.vocabulary.chains
    trees, tops = [Tree([], []) for _ in passage.lengths], [0] * len(passage.lengths)
    owners = iter(passage.owners.tolist())
    labels: list[str] = []
    arities: list[int] = []
    for kind, n_children in _best_nodes(passage.chart).tolist():
        if kind <= TOKEN:
            labels += next(words), next(tags)
            arities += WORD, 1
        elif kind == ROOT:
            row = next(owners)
            trees[row].labels.extend(labels)
            trees[row].arities.extend(arities)
            tops[row], labels, arities = tops[row] + n_children, [], []
        else:
            labels += chains[kind]
            arities += [n_children] + [1] * (len(chains[kind]) - 1)
    for tree, n_children in zip(trees, tops, strict=True):
        if n_children != 1:
            tree.labels.append(NO_LABEL)
            tree.arities.append(n_children)
    return trees


def likeliest_nodes(passage: Passage) -> FlatTrees:
    """``likeliest_trees`` of the sentences that have words, with no Python object for any node."""
    kinds, sizes = _best_nodes(passage.chart).T.copy()
    is_token, roots, owners = kinds <= TOKEN, np.flatnonzero(kinds == ROOT), passage.owners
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
    places, words = number_labels(passage.words)
    numbers[lowest[is_token]] = len(labels) + places
    return FlatTrees(numbers, labels + words, arities, ends[roots[is_last]])


def label_columns(passage: Passage, kinds: Ints) -> tuple[list[str], Ints, Ints]:
    """A piece is a column of nodes: a word's place under its tag, a root, or a unary chain.

    Gives the labels of all columns, and where each piece's start among them, and how many they are.
    """
    tokens = (("", tag) for tag in reversed(passage.tags))
    columns = [*tokens, (NO_LABEL,), *passage.parser.vocabulary.chains]
    places, starts = kinds - ROOT + len(passage.tags), np.cumsum([0, *map(len, columns)])
    return [label for column in columns for label in column], starts[places], np.diff(starts)[places]


def _tags(passage: Passage) -> list[str]:
    return [passage.tags[number] for number in _tag_numbers(passage).tolist()]


def _tag_numbers(passage: Passage) -> Ints:
    pieces = passage.chart.pieces
    tokens = np.flatnonzero(pieces.kinds <= TOKEN)
    tokens = tokens[np.lexsort((-passage.chances[tokens], pieces.starts[tokens]))]
    best = tokens[np.flatnonzero(np.diff(pieces.starts[tokens], prepend=-1))]
    return TOKEN - pieces.kinds[best]


@njit(cache=True, nogil=True)
def _best_nodes(chart: Chart) -> Ints:
    """The kind and the number of children of each node of each best tree, in post-order."""
    kinds, bounds = chart.pieces.kinds, chart.bounds
    scores, best = np.zeros(len(kinds)), np.full(len(kinds), -1)
    for piece in range(len(kinds)):
        for way in range(chart.first_ways[piece], chart.first_ways[piece + 1]):
            score = np.log(chart.shares[way] + 1e-300)
            for place in range(bounds[way, 0], bounds[way, 1]):
                score += scores[chart.children[place]]
            if kinds[piece] == ROOT and bounds[way, 1] - bounds[way, 0] > 1:
                score -= _NO_ROOT_PENALTY
            if best[piece] < 0 or score > scores[piece]:
                scores[piece], best[piece] = score, way
    # A tree's pieces are in post-order already, so it is enough to mark them.
    nodes, is_used, first = np.empty((len(kinds), 2), np.int64), np.zeros(len(kinds), np.bool_), len(kinds)
    for piece in range(len(kinds) - 1, -1, -1):
        if is_used[piece] or kinds[piece] == ROOT:
            first -= 1
            nodes[first, 0], nodes[first, 1] = kinds[piece], 0
            if best[piece] >= 0:
                for place in range(bounds[best[piece], 0], bounds[best[piece], 1]):
                    is_used[chart.children[place]] = True
                    nodes[first, 1] += 1
    return nodes[first:]
