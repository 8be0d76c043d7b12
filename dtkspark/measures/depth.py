"""Each tree's height, and its sums of Yngve's and Frazier's depth and of dependency distance."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import entry
from dtkspark.encoders.forest import FlatTrees, Ints
from dtkspark.measures.words import word_lengths
from dtkspark.tregex.heads import basic_category
from dtkspark.tregex.links import (
    FIRST_CHILD,
    HEAD_CHILD,
    LABEL,
    LAST_CHILD,
    PREVIOUS_SISTER,
    Batch,
    batch_of,
    is_tag,
    link_tree,
)

SUMS = ("height", "yngve", "frazier", "words in phrases", "distance", "arcs")
_HEIGHT, _YNGVE, _FRAZIER, _PHRASE_WORDS, _DISTANCE, _ARCS = range(6)
_CLAUSES = ("S", "SBAR", "SBARQ", "SINV", "SQ")


def depth_sums(trees: FlatTrees) -> NDArray[np.float64]:
    """A column for each of ``SUMS``. Punctuation counts only towards the height."""
    batch, labels = batch_of(trees)
    weights = np.ones(len(labels))
    named = np.flatnonzero(batch.heads.categories).tolist()
    weights[[number for number in named if basic_category(labels[number]) in _CLAUSES]] = 1.5
    sums = np.zeros((len(trees.ends), len(SUMS)))
    heights, words, places = np.empty((3, len(batch.links)), np.int64)
    _add_depths(batch, word_lengths(labels), weights, heights, words, places, sums)
    return sums


@entry
def _add_depths(
    batch: Batch,
    lengths: Ints,
    weights: NDArray[np.float64],
    heights: Ints,
    words: Ints,
    places: Ints,
    sums: NDArray[np.float64],
) -> None:
    """For each node, ``words`` gets how many it covers, and ``places`` where its head word is."""
    links = batch.links
    for tree in range(len(batch.ends)):
        root, is_dependency = link_tree(batch, tree)
        n_words, yngve, frazier, distance = 0, 0, 0.0, 0
        for node in range(root + 1):
            heights[node], words[node], places[node] = 1, 0, n_words
            if links[node, FIRST_CHILD] < 0:
                words[node] = lengths[links[node, LABEL]] > 0
                n_words += words[node]
                continue
            head = links[node, HEAD_CHILD]
            has_head, child, later = words[head] > 0, links[node, LAST_CHILD], 0
            while child >= 0:
                heights[node] = max(heights[node], heights[child] + 1)
                if words[child]:
                    words[node] += words[child]
                    yngve += later * words[child]
                    later += 1
                    head = head if has_head else child
                child = links[child, PREVIOUS_SISTER]
            places[node], child = places[head], links[node, LAST_CHILD]
            while child >= 0:
                distance += abs(places[child] - places[node]) if words[child] else 0
                child = links[child, PREVIOUS_SISTER]
            if words[node] and node < root and not is_tag(links, node):
                frazier += weights[links[node, LABEL]]  # each phrase is charged to its first word
        is_relation = is_dependency and is_tag(links, links[root, HEAD_CHILD])
        sums[tree, _HEIGHT] = heights[root] if is_relation else heights[root] - 1
        sums[tree, _DISTANCE], sums[tree, _ARCS] = distance, max(n_words - 1, 0)
        if not is_dependency:
            sums[tree, _YNGVE], sums[tree, _FRAZIER], sums[tree, _PHRASE_WORDS] = yngve, frazier, n_words
