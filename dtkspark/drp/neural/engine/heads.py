"""States to likely tags, and scored pairs of positions to likely labels.

A *candidate* is a pair of positions that scored well enough for a closer look: the two ends of a span, or
the head and the dependent of an arc. Each kind of structure lists its own.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dtkspark.algebra.compiled import entry, inner
from dtkspark.algebra.dense import Floats, store_inputs
from dtkspark.algebra.wide import (
    WIDE,
    lanes_above,
    lowest_bit,
    max_of,
    sum_of,
    wide_add,
    wide_exp,
    wide_load,
    wide_max,
    wide_multiply,
    wide_multiply_add,
    wide_splat,
    wide_store,
)
from dtkspark.drp.neural.design import MIN_SCORE
from dtkspark.drp.spans import Ints


class Candidates(NamedTuple):
    places: Ints
    """The sentence, the start, the end, and the number of the weights for that length."""
    scores: Floats
    cuts: Floats
    """For each sentence, the score that its candidates are above."""


class Labelled(NamedTuple):
    places: Ints
    """A column for each likely label of a candidate: the sentence, the start, the end and the chain."""
    probabilities: np.ndarray
    odds: np.ndarray


@entry
def best_tags(
    logits: Floats, of_words: Floats, words: Ints, n_words: int, tags: Ints, shares: np.ndarray
) -> None:
    """Each token's two likeliest tags, and the second one's share of their probability.

    Row i has the word ``words[i]``. Rows whose number is ``n_words`` or more are marks, and are passed over.
    """
    token, width = 0, logits.shape[1]
    for row in range(len(words)):
        if words[row] < n_words:
            first, at_word = row * width, words[row] * width
            for i in range(0, width, WIDE):
                both = wide_add(wide_load(logits, first + i), wide_load(of_words, at_word + i))
                wide_store(logits, first + i, both)
            best, top = _greatest(logits, first, width)
            logits[row, best] = -np.inf
            second, next_top = _greatest(logits, first, width)
            tags[token, 0], tags[token, 1], shares[token] = best, second, 1 / (1 + math.exp(top - next_top))
            token += 1


@inner(forceinline=True)
def _greatest(values: Floats, first: int, count: int) -> tuple[int, np.float32]:
    """The place and the value of the first of the greatest."""
    tops = wide_load(values, first)
    for i in range(WIDE, count, WIDE):
        tops = wide_max(tops, wide_load(values, first + i))
    top, place = max_of(tops), 0
    for i in range(count - WIDE, -1, -WIDE):
        lane = lowest_bit(~lanes_above(wide_splat(top), wide_load(values, first + i)))
        place = i + lane if lane < WIDE else place
    return place, top


@entry
def rectify(values: Floats, count: int, inputs: np.ndarray) -> None:
    """Take the leaky ReLU of the first ``count`` values, in place and as the next layer's inputs."""
    for i in range(0, count, WIDE):
        value = wide_load(values, i)
        value = wide_max(value, wide_multiply(wide_splat(0.1), value))
        wide_store(values, i, value)
        store_inputs(inputs, i, value)


@entry
def rotate(features: Floats, column: int, turns: Floats, positions: Ints) -> None:
    """Turn each row's pairs of features by its position, so that a dot product can depend on distance."""
    half = turns.shape[1] // 2
    for row in range(len(positions)):
        for i in range(0, half, WIDE):
            at, at_turn = row * features.shape[1] + column + i, 2 * half * positions[row] + i
            x, y = wide_load(features, at), wide_load(features, at + half)
            cosine, sine = wide_load(turns, at_turn), wide_load(turns, at_turn + half)
            wide_store(features, at + half, wide_multiply_add(x, sine, wide_multiply(y, cosine)))
            back = wide_multiply(wide_multiply(y, sine), wide_splat(-1.0))
            wide_store(features, at, wide_multiply_add(x, cosine, back))


@inner(forceinline=True)
def pair_score(starts: Floats, start: int, edges: Floats, end: int, edge: int) -> np.float32:
    """The dot product of one row's key with another's features as an end."""
    at_start, at_end, terms = start * starts.shape[1], end * edges.shape[1] + edge, wide_splat(0.0)
    for i in range(0, edge, 2 * WIDE):
        terms = wide_multiply_add(wide_load(starts, at_start + i), wide_load(edges, at_end + i), terms)
        terms = wide_multiply_add(
            wide_load(starts, at_start + i + WIDE), wide_load(edges, at_end + i + WIDE), terms
        )
    return sum_of(terms)


@inner()
def keep_best(candidates: Candidates, sentence: int, first: int, end: int, most: int) -> int:
    """Keep at most so many of a sentence's candidates, so that the cost stays linear. Gives the new end."""
    places, scores, cuts = candidates
    cuts[sentence] = MIN_SCORE
    if end - first <= most:
        return end
    below, above, kept = MIN_SCORE, 1e6, first
    for _ in range(64):  # bisection, since Numba's sort takes seconds to compile
        middle, n_above = (below + above) / 2, 0
        for i in range(first, end):
            n_above += scores[i] > middle
        below, above = (middle, above) if n_above > most else (below, middle)
    cuts[sentence] = above
    for i in range(first, end):
        if scores[i] > cuts[sentence]:
            scores[kept], places[kept, 1], places[kept, 2] = scores[i], places[i, 1], places[i, 2]
            places[kept, 3] = places[i, 3]
            kept += 1
    return kept


@entry
def pair_features(
    places: Ints, firsts: Ints, starts: Floats, ends: Floats, length_features: Floats, out: np.ndarray
) -> None:
    """The hidden layer of each candidate. Sentence i begins at the row ``firsts[i]``."""
    edge = length_features.shape[1]
    for pair in range(len(places)):
        first = firsts[places[pair, 0]]
        at_start = (first + places[pair, 1]) * starts.shape[1] + edge
        at_end, at_length = (first + places[pair, 2]) * ends.shape[1], places[pair, 3] * edge
        for i in range(0, edge, WIDE):
            both = wide_add(wide_load(starts, at_start + i), wide_load(ends, at_end + i))
            both = wide_add(both, wide_load(length_features, at_length + i))
            store_inputs(out, pair * edge + i, wide_max(both, wide_splat(0.0)))


@entry
def likely_labels(candidates: Candidates, count: int, logits: Floats, log_least: float, out: Labelled) -> int:
    """List the chains of each candidate whose probability is above the least. Gives their number."""
    places, scores, cuts = candidates
    found, probabilities, odds = out
    width, n_found = logits.shape[1], 0
    for pair in range(count):
        first, score = pair * width, scores[pair]
        top, totals = _greatest(logits, first, width)[1], wide_splat(0.0)
        top = top if top > -score else -score
        for i in range(first, first + width, WIDE):
            totals = wide_add(totals, wide_exp(wide_add(wide_load(logits, i), wide_splat(-top))))
        # The softmax's total includes having no label. Probabilities fade to 0 just above the cut.
        total, margin = sum_of(totals) + math.exp(-score - top), score - cuts[places[pair, 0]]
        whole = top + math.log(total / margin if margin < 1 else total)
        for i in range(0, width, WIDE):
            likely = lanes_above(wide_load(logits, first + i), wide_splat(whole + log_least))
            while likely:
                chain, likely = i + lowest_bit(likely), likely & (likely - 1)
                found[0, n_found], found[1, n_found] = places[pair, 0], places[pair, 1]
                found[2, n_found], found[3, n_found] = places[pair, 2], chain
                probabilities[n_found] = math.exp(logits[pair, chain] - whole)
                odds[n_found] = logits[pair, chain] + score
                n_found += 1
    return n_found
