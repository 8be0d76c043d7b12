"""Dependency trees. A pair is an arc from a head to its dependent, and the start mark is the root."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from dtkspark.algebra.compiled import entry, inner
from dtkspark.algebra.dense import Floats
from dtkspark.drp.neural.chart import Pieces
from dtkspark.drp.neural.design import CANDIDATES_PER_TOKEN, LENGTHS_TOLD_APART, MIN_SCORE, Predictions
from dtkspark.drp.neural.engine.heads import Candidates, keep_best, pair_score
from dtkspark.drp.neural.structures.base import Structure
from dtkspark.drp.neural.structures.eisner import phrases_of_arcs
from dtkspark.drp.neural.structures.phrases import Phrases
from dtkspark.drp.spans import Chain, Ints
from dtkspark.syntax.dependency_form import arcs_of
from dtkspark.syntax.tree import Tree

DOUBT = 1e-3
"""Added to the probability that a word has another head, so that an arc's odds are finite."""
_FEW_WORDS, _NARROW_STATE = 100_000, 48
"""From a treebank of fewer words, a narrow network learns almost as much, and runs faster."""


@entry
def _list_arcs(
    starts: Floats,
    edges: Floats,
    edge: int,
    length_scores: Floats,
    firsts: Ints,
    lengths: Ints,
    out: Candidates,
) -> int:
    """The likely heads of each word, by sentence and then by dependent."""
    places, scores, _ = out
    count = 0
    for sentence in range(len(lengths)):
        first, before = firsts[sentence], count
        for word in range(1, lengths[sentence] + 1):
            first_arc = count
            for head in range(lengths[sentence], -1, -1):
                length = max(min(word - head, LENGTHS_TOLD_APART), -LENGTHS_TOLD_APART) + LENGTHS_TOLD_APART
                score = pair_score(starts, first + head, edges, first + word, edge) + length_scores[length]
                places[count, 0], places[count, 1], places[count, 2] = sentence, head, word
                places[count, 3], scores[count] = length, score
                count += head != word
            count = _keep_likely_heads(scores, places, first_arc, count)
        count = keep_best(out, sentence, before, count, CANDIDATES_PER_TOKEN * lengths[sentence])
    return count


@inner(forceinline=True)
def _keep_likely_heads(scores: Floats, places: Ints, first: int, end: int) -> int:
    """A word has one head, so its arcs' scores become the log odds of a softmax. Gives the new ``end``."""
    top, total, kept = scores[first], 0.0, first
    for i in range(first, end):
        top = scores[i] if scores[i] > top else top
    for i in range(first, end):
        if scores[i] > top - 18:  # the others are lost in rounding
            total += math.exp(scores[i] - top)
    whole = top + math.log(total)
    for i in range(first, end):
        log = scores[i] - whole
        if log > MIN_SCORE - 1:
            scores[kept] = log - math.log(1 + DOUBT - math.exp(log))
            places[kept, 1], places[kept, 3] = places[i, 1], places[i, 3]
            kept += scores[kept] > MIN_SCORE
    return kept


@dataclass(frozen=True)
class Arcs(Structure):
    spare_root: int
    spare_relation: int
    """The chains of a root and of another word, for where the network's likely arcs make no tree."""

    reads_gaps = False
    n_lengths = 2 * LENGTHS_TOLD_APART + 1  # an arc that points left has a negative length
    least_probability = 0.025
    beam = 2.2
    least_marginal = 0.18

    most_forms = *Phrases.most_forms, 2_000, 5_000, 2_000, 3_000, 6_000, 100, 2_000, 2_000
    dropout = 0.25
    epochs_per_check, least_tokens_per_check = 2, 80_000  # one epoch gains less than the score's noise
    # A word's arcs are rivals for one place, so their probabilities count, and not their odds.
    first_weights = 0.0, 1.0, 0.0, 0.0, 1.0
    # Each arc's probability already allows for the others', so their product is too sure of one tree.
    softening = 0.7

    list_candidates = staticmethod(_list_arcs)

    @classmethod
    def learn(cls, trees: Sequence[Tree]) -> Arcs | None:
        """The structure of these trees, or None unless all are dependency trees and some have two words."""
        parses, roots, others = list(takewhile(bool, map(arcs_of, trees))), Counter[str](), Counter[str]()
        for (head, _), relation in (arc for parse in parses if parse for arc in parse.items()):
            (others if head else roots)[relation] += 1
        if len(parses) < len(trees) or not others:
            return None
        relations = sorted(roots | others)
        return cls(
            *(relations.index(max(sorted(counts), key=counts.__getitem__)) for counts in (roots, others))
        )

    def pairs_of(self, tree: Tree) -> dict[tuple[int, int], Chain]:
        return {arc: (relation,) for arc, relation in (arcs_of(tree) or {}).items()}

    def chains_of(self, trees: Sequence[Tree]) -> list[Chain]:
        return sorted({chain for tree in trees for chain in self.pairs_of(tree).values()})

    def phrases(self, predictions: Predictions, lengths: Ints) -> tuple[Predictions, Ints]:
        return phrases_of_arcs(predictions, lengths, (self.spare_root, self.spare_relation))

    def pairs_in(self, pieces: Pieces) -> tuple[Ints, Ints]:
        is_phrase = pieces.kinds >= 0
        return np.where(is_phrase, pieces.governors, pieces.starts), np.where(
            is_phrase, pieces.heads, pieces.ends
        )

    def sizes(self, n_words: int) -> dict[str, int]:
        return {"arcs": 1} | ({"state": _NARROW_STATE} if n_words < _FEW_WORDS else {})

    def to_json(self) -> dict[str, Any]:
        return {"spare_arcs": [self.spare_root, self.spare_relation]}
