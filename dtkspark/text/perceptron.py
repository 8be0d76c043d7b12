"""Compiled loops of the structured perceptron. All arithmetic is on integers, so every machine agrees.

A feature is a 64-bit key. ``keys[row]`` has the tag scores ``weights[row]``, and ``slots`` is a hash table
of rows with linear probing. Row 0 is all zeros and stands for every unknown feature.
``transitions[previous, tag]`` has one extra row, the last, for the start of the sentence.
Arrays may have spare columns of zeros after the last tag, so that loops fill whole SIMD registers.

Loops are spelled out because array expressions take Numba several times as long to compile.
"""

from __future__ import annotations

import numpy as np

from dtkspark.algebra.compiled import njit

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@njit(cache=True, nogil=True)
def feature_keys(words: np.ndarray, position: int, templates: np.ndarray, out: np.ndarray) -> None:
    """The key of each template at one position of a sentence."""
    for template in range(len(templates)):
        key = np.uint64(template + 1) * _MULTIPLIER
        for part in range(2):
            neighbor = position + templates[template, part, 0]
            if 0 <= neighbor < len(words):
                key ^= np.uint64(words[neighbor, templates[template, part, 1]])
            key *= _MULTIPLIER
            key ^= key >> _HALF
        out[template] = key


@njit(cache=True, nogil=True)
def find_slot(key: np.uint64, keys: np.ndarray, slots: np.ndarray) -> int:
    """The slot that holds the key's row, or else the empty one where it belongs."""
    mask = len(slots) - 1
    slot = int(np.int64(key) & mask)
    while slots[slot] != 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@njit(cache=True, nogil=True)
def fill_slots(keys: np.ndarray, slots: np.ndarray) -> None:
    for row in range(1, len(keys)):
        slots[find_slot(keys[row], keys, slots)] = row


@njit(cache=True, nogil=True)
def score_words(
    words: np.ndarray,
    templates: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Set ``scores[position, tag]`` to the sum of the weights of the position's features."""
    wanted = np.empty(len(templates), np.uint64)
    rows = np.empty(len(templates), np.int32)
    for position in range(len(words)):
        feature_keys(words, position, templates, wanted)
        for template in range(len(templates)):
            rows[template] = slots[find_slot(wanted[template], keys, slots)]
        for tag in range(weights.shape[1]):
            scores[position, tag] = 0
        for row in rows:
            if row != 0:
                for tag in range(weights.shape[1]):
                    scores[position, tag] += weights[row, tag]


@njit(cache=True, nogil=True)
def viterbi(scores: np.ndarray, transitions: np.ndarray, path: np.ndarray) -> None:
    """Fill ``path`` with the best tags. Ties go to the lower tag, last word first. Overwrites ``scores``."""
    tag_count, width = len(transitions) - 1, transitions.shape[1]
    arriving = np.empty(width, np.int32)
    for position in range(len(path)):
        for tag in range(width):
            arriving[tag] = transitions[tag_count, tag] if position == 0 else -(2**30)
        for previous in range(tag_count if position else 0):
            so_far = scores[position - 1, previous]
            for tag in range(width):
                arriving[tag] = max(arriving[tag], np.int32(so_far + transitions[previous, tag]))
        # Only differences matter, and keeping them alone stops long sentences from overflowing.
        level = arriving[0]
        for tag in range(width):
            scores[position, tag] += arriving[tag] - level
    # Finding each best predecessor again is cheaper than recording them all above.
    for position in range(len(path) - 1, -1, -1):
        best = -(2**40)
        for tag in range(tag_count):
            score = scores[position, tag]
            if position + 1 < len(path):
                score += transitions[tag, path[position + 1]]
            if score > best:
                best = score
                path[position] = tag


@njit(cache=True, nogil=True)
def decode(
    words: np.ndarray,
    bounds: np.ndarray,
    templates: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    transitions: np.ndarray,
    scores: np.ndarray,
    tags: np.ndarray,
) -> None:
    """Fill ``tags`` for a batch. ``scores`` is working space for its longest sentence."""
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        score_words(words[start:end], templates, keys, slots, weights, scores)
        viterbi(scores, transitions, tags[start:end])


@njit(inline="always")
def _nudge(weights: np.ndarray, lags: np.ndarray, row: int, tag: int, change: int, step: int) -> None:
    if abs(weights[row, tag] + change) < 2**15:
        weights[row, tag] += change
        lags[row, tag] += change * step


@njit(cache=True, nogil=True)
def learn(
    words: np.ndarray,
    bounds: np.ndarray,
    gold: np.ndarray,
    order: np.ndarray,
    margin: int,
    templates: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    weight_lags: np.ndarray,
    transitions: np.ndarray,
    transition_lags: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Visit the sentences in ``order``, correct each mistake, and return the number of rows in use.

    A feature gets its row at its first mistake, while rows last. Lags sum each change times its step, so
    the mean of a weight over all steps is ``weight - lag / len(order)``.
    """
    row_count = 1
    wanted = np.empty(len(templates), np.uint64)
    path = np.empty(len(scores), np.int32)
    for step in range(len(order)):
        start, end = bounds[order[step]], bounds[order[step] + 1]
        sentence = words[start:end]
        score_words(sentence, templates, keys, slots, weights, scores)
        for position in range(end - start):
            scores[position, gold[start + position]] -= margin
        viterbi(scores, transitions, path[: end - start])
        right_before = guess_before = len(transitions) - 1
        for position in range(end - start):
            right, guess = gold[start + position], path[position]
            if right != guess or right_before != guess_before:
                _nudge(transitions, transition_lags, right_before, right, 1, step)
                _nudge(transitions, transition_lags, guess_before, guess, -1, step)
            right_before, guess_before = right, guess
            if right == guess:
                continue
            feature_keys(sentence, position, templates, wanted)
            for key in wanted:
                slot = find_slot(key, keys, slots)
                if slots[slot] == 0 and row_count < len(keys):
                    keys[row_count] = key
                    slots[slot] = row_count
                    row_count += 1
                if slots[slot] != 0:
                    _nudge(weights, weight_lags, slots[slot], right, 1, step)
                    _nudge(weights, weight_lags, slots[slot], guess, -1, step)
    return row_count
