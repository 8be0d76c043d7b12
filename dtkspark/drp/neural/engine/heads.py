"""One sentence's states to its likely tags and phrases."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dtkspark.algebra.compiled import inner
from dtkspark.algebra.dense import ROWS, Floats, multiply
from dtkspark.algebra.wide import WIDE, exponentiate
from dtkspark.drp.neural.design import CANDIDATES_A_TOKEN, LENGTHS_TOLD_APART, MIN_SCORE
from dtkspark.drp.neural.engine.weights import Heads
from dtkspark.drp.spans import Ints

_IN_ANY_ORDER = {"reassoc", "contract", "nsz", "nnan"}


class Scratch(NamedTuple):
    """Flat buffers with room for the longest sentence."""

    gaps: Floats
    edges: Floats
    starts: Floats
    ends: Floats
    scores: Floats
    places: Ints
    hidden: Floats
    logits: Floats


def scratch_for(heads: Heads, longest: int, n_tag_outputs: int) -> Scratch:
    gaps, candidates = longest + 1 + ROWS, CANDIDATES_A_TOKEN * longest + ROWS
    return Scratch(
        gaps=np.zeros(gaps * heads.edges.panels.shape[1], np.float32),
        edges=np.zeros(gaps * len(heads.edges.bias), np.float32),
        starts=np.zeros(gaps * len(heads.of_starts.bias), np.float32),
        ends=np.zeros(gaps * len(heads.of_ends.bias), np.float32),
        scores=np.empty(gaps * gaps // 2, np.float32),
        places=np.empty((gaps * gaps // 2, 2), np.int64),
        hidden=np.zeros(candidates * heads.turns.shape[1], np.float32),
        logits=np.zeros(candidates * max(len(heads.chains.bias), n_tag_outputs), np.float32),
    )


@inner(fastmath=False)  # reordered sums would undo the rounding in exp
def softmax(logits: Floats, first: int, count: int, other: float) -> tuple[np.float32, np.float32]:
    """Exponentiate ``count`` logits in place, less the greatest. Gives the total with ``other``, and that."""
    at, top, total = np.uintp(first), np.float32(other), np.float32(0)
    for i in range(np.uintp(count)):
        top = max(top, logits[at + i])
    for block in range(0, count, WIDE):
        exponentiate(logits, first + block, top)
    for i in range(np.uintp(count)):
        total += logits[at + i]
    return total + np.exp(np.float32(other) - top), top


@inner()
def best_tags(logits: Floats, first: int, n_tags: int) -> tuple[int, int, float]:
    """The two likeliest tags, and the second one's share of their probability."""
    best, second, top, next_top = 0, 0, logits[first], np.float32(-np.inf)
    for tag in range(1, n_tags):
        logit = logits[np.uintp(first + tag)]
        if logit > top:
            best, second, top, next_top = tag, best, logit, top
        elif logit > next_top:
            second, next_top = tag, logit
    return best, second, 1 / (1 + np.exp(top - next_top))


@inner(fastmath=_IN_ANY_ORDER)
def score_spans(heads: Heads, states: Floats, first: int, stride: int, length: int, scratch: Scratch) -> int:
    """List the spans that score above ``MIN_SCORE``, by end and then by length. Gives their number."""
    gaps, edges, starts, ends, scores, places = scratch[:6]
    units, edge = np.uintp(heads.edges.panels.shape[1] // 2), heads.turns.shape[1]
    edges_width, starts_width = len(heads.edges.bias), len(heads.of_starts.bias)
    for gap in range(length + 1):
        to, before, after = (
            np.uintp(2 * gap) * units,
            np.uintp(first + gap * stride),
            np.uintp(first + (gap + 1) * stride),
        )
        for i in range(units):
            gaps[to + i] = states[before + i]
        for i in range(units, units + units):
            gaps[to + i] = states[after + i]
    multiply(heads.edges, gaps, 0, 2 * np.intp(units), length + 1, edges, False)
    for i in range(np.uintp((length + 1) * edges_width)):
        edges[i] = max(edges[i], np.float32(0.1) * edges[i])
    multiply(heads.of_starts, edges, 0, edges_width, length + 1, starts, False)
    multiply(heads.of_ends, edges, edge, edges_width, length + 1, ends, False)
    for gap in range(length + 1):
        _turn(starts, gap * starts_width, heads.turns, gap)
        _turn(edges, gap * edges_width + edge, heads.turns, gap)
    count = 0
    for end in range(1, length + 1):
        at_end = np.uintp(end * edges_width + edge)
        for start in range(end - 1, -1, -1):
            at_start, score = np.uintp(start * starts_width), np.float32(0)
            for i in range(np.uintp(edge)):
                score += starts[at_start + i] * edges[at_end + i]
            score += heads.length_scores[min(end - start, LENGTHS_TOLD_APART)]
            if score > MIN_SCORE:
                scores[count], places[count, 0], places[count, 1] = score, start, end
                count += 1
    return count


@inner()
def _turn(features: Floats, first: int, turns: Floats, gap: int) -> None:
    for pair in range(np.uintp(turns.shape[1] // 2)):
        i = pair + pair
        at, one = np.uintp(first) + i, np.uintp(1)
        x, y, cosine, sine = features[at], features[at + one], turns[gap, i], turns[gap, i + one]
        features[at], features[at + one] = x * cosine - y * sine, x * sine + y * cosine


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
    least: float,
    found: Ints,
    weights: np.ndarray,
    n_found: int,
) -> int:
    """Add each likely start, end and chain to ``found``, and its probability and odds to ``weights``."""
    _, _, starts, ends, scores, places, hidden, logits = scratch
    edge, width = heads.turns.shape[1], len(heads.chains.bias)
    for span in range(count):
        start, end = places[span, 0], places[span, 1]
        at_start, at_end = (
            np.uintp(start * len(heads.of_starts.bias) + edge),
            np.uintp(end * len(heads.of_ends.bias)),
        )
        at, size = np.uintp(span * edge), np.uintp(min(end - start, LENGTHS_TOLD_APART))
        for i in range(np.uintp(edge)):
            hidden[at + i] = max(
                starts[at_start + i] + ends[at_end + i] + heads.length_features[size, i], np.float32(0)
            )
    multiply(heads.chains, hidden, 0, edge, count, logits, False)
    for span in range(count):
        total, top = softmax(logits, span * width, heads.n_chains, -scores[span])
        scale = min(scores[span] - cut, 1.0) / total
        threshold = np.float32(least / scale)
        for chain in range(heads.n_chains):
            if logits[np.uintp(span * width + chain)] > threshold:
                probability = logits[span * width + chain] * scale
                found[n_found, 1], found[n_found, 2], found[n_found, 3] = (
                    places[span, 0],
                    places[span, 1],
                    chain,
                )
                weights[n_found, 0] = probability
                weights[n_found, 1] = np.log(logits[span * width + chain]) + top + scores[span]
                n_found += 1
    return n_found
