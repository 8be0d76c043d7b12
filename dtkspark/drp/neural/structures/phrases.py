"""Constituency trees. A pair is a span, from the gap before its first word to the gap after its last."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dtkspark.algebra.compiled import entry
from dtkspark.algebra.dense import Floats
from dtkspark.drp.neural.chart import Pieces
from dtkspark.drp.neural.design import CANDIDATES_PER_TOKEN, LENGTHS_TOLD_APART, MIN_SCORE, Predictions
from dtkspark.drp.neural.engine.heads import Candidates, keep_best, pair_score
from dtkspark.drp.neural.structures.base import Structure
from dtkspark.drp.spans import Chain, Ints, phrases_of
from dtkspark.syntax.tree import Tree

_MOST_CHAINS = 96


@entry
def _list_spans(
    starts: Floats,
    edges: Floats,
    edge: int,
    length_scores: Floats,
    firsts: Ints,
    lengths: Ints,
    out: Candidates,
) -> int:
    """The spans that score above ``MIN_SCORE``, by sentence, then by end, then by length."""
    places, scores, _ = out
    count = 0
    for sentence in range(len(lengths)):
        first, before = firsts[sentence], count
        for end in range(1, lengths[sentence] + 1):
            for start in range(end - 1, -1, -1):
                length = end - start if end - start < LENGTHS_TOLD_APART else LENGTHS_TOLD_APART
                score = pair_score(starts, first + start, edges, first + end, edge) + length_scores[length]
                # Each span is written and only some are counted, since a branch would often be mispredicted.
                places[count, 0], places[count, 1], places[count, 2] = sentence, start, end
                places[count, 3], scores[count] = length, score
                count += score > MIN_SCORE
        count = keep_best(out, sentence, before, count, CANDIDATES_PER_TOKEN * lengths[sentence])
    return count


@dataclass(frozen=True)
class Phrases(Structure):
    reads_gaps = True
    n_lengths = LENGTHS_TOLD_APART + 1
    least_probability = 0.05
    beam = 3.0
    least_marginal = 0.12

    most_forms = 20_000, 5_000, 1_000, 3_000, 5_000, 3_000, 300
    dropout = 0.2
    epochs_per_check, least_tokens_per_check = 1, 30_000
    first_weights = 1.0, 0.0, 0.0, 0.0, 1.0
    softening = 1.0

    list_candidates = staticmethod(_list_spans)

    def pairs_of(self, tree: Tree) -> dict[tuple[int, int], Chain]:
        return phrases_of(tree)

    def chains_of(self, trees: Sequence[Tree]) -> list[Chain]:
        counts = Counter(chain for tree in trees for chain in phrases_of(tree).values())
        commonest = sorted(counts, key=lambda chain: (-counts[chain], chain))[:_MOST_CHAINS]
        # Every label is kept alone, so that a rare chain can stand as its top label.
        return sorted({(label,) for chain in counts for label in chain}.union(commonest))

    def phrases(self, predictions: Predictions, lengths: Ints) -> tuple[Predictions, Ints]:
        return predictions, np.empty((0, 2), np.int64)

    def pairs_in(self, pieces: Pieces) -> tuple[Ints, Ints]:
        return pieces.starts, pieces.ends
