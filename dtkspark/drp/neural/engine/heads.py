"""One sentence's states to its likely tags and phrases."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from dtkspark.algebra.compiled import inner
from dtkspark.algebra.dense import ROWS, Floats, multiply
from dtkspark.algebra.simd import aligned_floats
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
from dtkspark.drp.neural.design import CANDIDATES_A_TOKEN, DOUBT, LENGTHS_TOLD_APART, MIN_SCORE
from dtkspark.drp.neural.engine.weights import Heads
from dtkspark.drp.spans import Ints


class Scratch(NamedTuple):
    """Flat buffers with room for the longest sentence."""

    edges: Floats
    starts: Floats
    ends: Floats
    scores: Floats
    places: Ints
    hidden: Floats
    logits: Floats


def scratch_for(heads: Heads, longest: int, n_tag_outputs: int) -> Scratch:
    gaps, candidates = longest + 1 + ROWS, CANDIDATES_A_TOKEN * longest + ROWS
    zeros = partial(aligned_floats, allocate=np.zeros)
    return Scratch(
        edges=zeros(gaps * len(heads.of_before.bias)),
        starts=zeros(gaps * len(heads.of_starts.bias)),
        ends=zeros(gaps * len(heads.of_ends.bias)),
        scores=np.empty(gaps * gaps, np.float32),
        places=np.empty((gaps * gaps, 2), np.int64),
        hidden=zeros(candidates * heads.turns.shape[1]),
        logits=zeros(candidates * max(len(heads.chains.bias), n_tag_outputs)),
    )


@inner(forceinline=True)
def best_tags(
    logits: Floats, first: int, of_words: Floats, at_word: int, width: int
) -> tuple[int, int, float]:
    """The two likeliest tags, and the second one's share of their probability."""
    for i in range(0, width, WIDE):
        wide_store(
            logits, first + i, wide_add(wide_load(logits, first + i), wide_load(of_words, at_word + i))
        )
    best, top = _greatest(logits, first, width)
    logits[first + best] = -np.inf
    second, next_top = _greatest(logits, first, width)
    return best, second, 1 / (1 + np.exp(top - next_top))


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


@inner()
def score_spans(heads: Heads, states: Floats, first: int, stride: int, length: int, scratch: Scratch) -> int:
    """List the spans that score above ``MIN_SCORE``, by end and then by length. Gives their number."""
    edges, starts, ends, scores, places, _, _ = scratch
    units, edge = heads.of_before.panels.shape[1], heads.turns.shape[1]
    edges_width, starts_width = len(heads.of_before.bias), len(heads.of_starts.bias)
    multiply(heads.of_before, states, first, stride, length + 1, edges, False)
    after = first + units + (0 if heads.of_arcs else stride)
    multiply(heads.of_after, states, after, stride, length + 1, edges, True)
    for i in range(0, (length + 1) * edges_width, WIDE):
        value = wide_load(edges, i)
        wide_store(edges, i, wide_max(value, wide_multiply(wide_splat(0.1), value)))
    multiply(heads.of_starts, edges, 0, edges_width, length + 1, starts, False)
    multiply(heads.of_ends, edges, edge, edges_width, length + 1, ends, False)
    for place in range(length + 1):
        _turn(starts, place * starts_width, heads.turns, place)
        _turn(edges, place * edges_width + edge, heads.turns, place)
    count = 0
    for end in range(1, length + 1):
        at_end, before = end * edges_width + edge, count
        for start in range(length if heads.of_arcs else end - 1, -1, -1):
            terms = wide_splat(0.0)
            for i in range(0, edge, 2 * WIDE):
                at = start * starts_width + i
                terms = wide_multiply_add(wide_load(starts, at), wide_load(edges, at_end + i), terms)
                terms = wide_multiply_add(
                    wide_load(starts, at + WIDE), wide_load(edges, at_end + i + WIDE), terms
                )
            # Each span is written and only some are counted, since a branch here would often be mispredicted.
            score, slot = sum_of(terms) + heads.length_scores[_length(heads, start, end)], np.uintp(count)
            scores[slot], places[slot, 0], places[slot, 1] = score, start, end
            count += start != end if heads.of_arcs else score > MIN_SCORE
        if heads.of_arcs:
            count = _keep_likely_heads(scores, places, before, count)
    return count


@inner(forceinline=True)
def _length(heads: Heads, start: int, end: int) -> np.uintp:
    """The number of its weights."""
    length = max(min(end - start, LENGTHS_TOLD_APART), -LENGTHS_TOLD_APART)
    return np.uintp(length + heads.of_arcs * LENGTHS_TOLD_APART)


@inner(forceinline=True)
def _keep_likely_heads(scores: Floats, places: Ints, first: int, end: int) -> int:
    """A word has one head, so its arcs' scores become the log odds of a softmax. Gives the new ``end``."""
    top, total, kept = scores[first], 0.0, first
    for i in range(first, end):
        top = max(top, scores[i])
    for i in range(first, end):
        if scores[i] > top - 18:  # the others are lost in rounding
            total += np.exp(scores[i] - top)
    whole = top + np.log(total)
    for i in range(first, end):
        log = scores[i] - whole
        if log > MIN_SCORE - 1:
            scores[kept], places[kept, 0] = log - np.log(1 + DOUBT - np.exp(log)), places[i, 0]
            kept += scores[kept] > MIN_SCORE
    return kept


@inner(forceinline=True)
def _turn(features: Floats, first: int, turns: Floats, gap: int) -> None:
    half = turns.shape[1] // 2
    for i in range(0, half, WIDE):
        x, y = wide_load(features, first + i), wide_load(features, first + half + i)
        cosine, sine = wide_load(turns, 2 * gap * half + i), wide_load(turns, (2 * gap + 1) * half + i)
        wide_store(features, first + half + i, wide_multiply_add(x, sine, wide_multiply(y, cosine)))
        wide_store(
            features,
            first + i,
            wide_multiply_add(x, cosine, wide_multiply(wide_multiply(y, sine), wide_splat(-1.0))),
        )


@inner()
def keep_best(scratch: Scratch, count: int, most: int) -> tuple[int, float]:
    """Keep the ``most`` best spans, so that the cost stays linear. Gives their number, and the cut."""
    if count <= most:
        return count, MIN_SCORE
    scores, places, kept = scratch.scores, scratch.places, 0
    cut, above = MIN_SCORE, 1e6
    for _ in range(64):  # bisection, since Numba's sort takes seconds to compile
        middle, n_above = (cut + above) / 2, 0
        for i in range(count):
            n_above += scores[i] > middle
        cut, above = (middle, above) if n_above > most else (cut, middle)
    cut = above
    for i in range(count):
        if scores[i] > cut:
            scores[kept], places[kept, 0], places[kept, 1] = scores[i], places[i, 0], places[i, 1]
            kept += 1
    return kept, cut


@inner()
def label_spans(
    heads: Heads,
    scratch: Scratch,
    count: int,
    cut: float,
    log_least: float,
    found: Ints,
    weights: np.ndarray,
    n_found: int,
) -> int:
    """Add each likely start, end and chain to ``found``, and its probability and odds to ``weights``."""
    _, starts, ends, scores, places, hidden, logits = scratch
    edge, width = heads.turns.shape[1], len(heads.chains.bias)
    for span in range(count):
        start, end = places[span, 0], places[span, 1]
        at_start, at_end = start * len(heads.of_starts.bias) + edge, end * len(heads.of_ends.bias)
        at_length = np.intp(_length(heads, start, end)) * edge
        for i in range(0, edge, WIDE):
            pair = wide_add(wide_load(starts, at_start + i), wide_load(ends, at_end + i))
            pair = wide_add(pair, wide_load(heads.length_features, at_length + i))
            wide_store(hidden, span * edge + i, wide_max(pair, wide_splat(0.0)))
    multiply(heads.chains, hidden, 0, edge, count, logits, False)
    for span in range(count):
        first, score = span * width, scores[span]
        top, totals = max(_greatest(logits, first, width)[1], -score), wide_splat(0.0)
        for i in range(first, first + width, WIDE):
            totals = wide_add(totals, wide_exp(wide_add(wide_load(logits, i), wide_splat(-top))))
        # The logarithm of the softmax's total, which includes no phrase, over the fading near the cut.
        whole = top + np.log((sum_of(totals) + np.exp(-score - top)) / np.float32(min(score - cut, 1.0)))
        for i in range(0, width, WIDE):
            likely = lanes_above(wide_load(logits, first + i), wide_splat(whole + log_least))
            while likely:
                chain, likely = i + lowest_bit(likely), likely & (likely - 1)
                found[n_found, 1], found[n_found, 2], found[n_found, 3] = (
                    places[span, 0],
                    places[span, 1],
                    chain,
                )
                weights[n_found, 0], weights[n_found, 1] = (
                    np.exp(logits[first + chain] - whole),
                    logits[first + chain] + score,
                )
                n_found += 1
    return n_found
