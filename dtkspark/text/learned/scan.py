"""Compiled loops that judge each gap between two characters by a linear model over hashed features.

A text becomes a table with a row for each character and the columns below. A feature is the hash of four
cells near the gap, which a *template* names by their distances from the first cell of the row after the gap.
A *run* is a stretch of letters and digits, or one other character. A *chunk* is what lies between spaces.
"""

from __future__ import annotations

import numpy as np

from dtkspark.algebra.compiled import inner, njit
from dtkspark.text.learned.characters import DIGIT, KINDS, SPACE

(
    NOTHING,
    CHARACTER,
    KIND,
    RUN_BEFORE,  # each BEFORE is of the stretch that ends with this character
    RUN_AFTER,  # and each AFTER of the one that starts with it
    CHUNK_BEFORE,
    CHUNK_AFTER,
    SHAPE_BEFORE,  # the chunk's kinds, without repeats
    SHAPE_AFTER,
    LENGTH_BEFORE,  # of the run
    LENGTH_AFTER,
    WORD_BEFORE,  # the length of the longest known word
    WORD_AFTER,
    WORD_ACROSS,
    IS_WORD_BEFORE,  # whether the run is a known word
    IS_WORD_AFTER,
    LAST_CHUNK,
    NEXT_CHUNK,
    TOKEN_BEFORE,  # the token so far, by the cuts already made
    TOKEN_LENGTH,
    COLUMNS,
) = range(21)
MARGIN = 4
"""Empty rows at each end, and so the furthest that a template may look."""
LONGEST_WORD = 16
ALL_FOLDS = 255
GLANCE = 5
"""So many templates come first, and are trained to judge alone. Where they are sure, the rest are skipped."""
JOIN, CUT, LIKELY_JOIN, LIKELY_CUT = range(4)
"""Verdicts on a pair of kinds. The model is asked about the last two."""

_LONGEST_RUN = 8
_PRIOR = 2.0
_SURE = 6.0
_NEGLIGIBLE = 0.001
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_NEW_LINE = 10
_OVERLAP = 256


@inner(cache=True, inline="always")
def _mixed(state: int, value: int) -> int:
    """31 bits, so that no product overflows."""
    product = ((state ^ value) + 1) * 0x9E3779B1
    return (product ^ (product >> 29)) & 0x7FFFFFFF


@inner(cache=True, inline="always")
def _place(lexicon: np.ndarray, key: int) -> int:
    """Where the key is or would go. An entry is a key, a bit that marks it as used, and 8 bits of folds."""
    place = key & (len(lexicon) - 1)
    while lexicon[place] and lexicon[place] >> 9 != key:
        place = (place + 1) & (len(lexicon) - 1)
    return place


@njit(cache=True)
def enter_words(lexicon: np.ndarray, facts: np.ndarray, ends: np.ndarray, folds: np.ndarray) -> None:
    """Word i ends at ``ends[i]``. Its prefixes are entered in no fold, so that a search can stop early."""
    start = 0
    for word in range(len(ends)):
        key = place = 0
        for at in range(start, ends[word]):
            key = _mixed(key, facts[at] // KINDS)
            place = _place(lexicon, key)
            lexicon[place] |= key << 9 | 256
        lexicon[place] |= folds[word]
        start = ends[word]


@njit(cache=True)
def _table(facts: np.ndarray, lexicon: np.ndarray, folds: int) -> np.ndarray:
    """Only the words of ``folds`` are known."""
    end = len(facts) + MARGIN
    table = np.zeros((end + MARGIN, COLUMNS), np.int32)
    for at in range(MARGIN, end):
        table[at, CHARACTER], table[at, KIND] = facts[at - MARGIN] // KINDS, facts[at - MARGIN] % KINDS
    for side in range(2):  # each AFTER column follows its BEFORE
        run = chunk = shape = length = neighbour = 0
        last = SPACE
        for step in range(len(facts)):
            at = end - 1 - step if side else MARGIN + step
            character, kind = table[at, CHARACTER], table[at, KIND]
            if kind == SPACE:
                neighbour, chunk, shape = chunk, 0, 0
            else:
                if kind > DIGIT or last > DIGIT or last == SPACE:
                    run = length = 0
                run, chunk, length = _mixed(run, character), _mixed(chunk, character), length + 1
                if kind != last:
                    shape = _mixed(shape, kind)
                table[at, RUN_BEFORE + side], table[at, CHUNK_BEFORE + side] = run, chunk
                table[at, SHAPE_BEFORE + side], table[at, LAST_CHUNK + side] = shape, neighbour
                table[at, LENGTH_BEFORE + side] = min(length, _LONGEST_RUN)
            last = kind
    for start in range(MARGIN, end):
        key = longest = 0
        for at in range(start, min(start + LONGEST_WORD, end)):
            key = _mixed(key, table[at, CHARACTER])
            entry = lexicon[_place(lexicon, key)]
            if not entry:
                break
            if entry & folds:
                longest = min(at + 1 - start, _LONGEST_RUN)
                table[at, WORD_BEFORE] = max(table[at, WORD_BEFORE], longest)
                table[at, IS_WORD_BEFORE] |= table[start, LENGTH_BEFORE] == 1
                table[start, IS_WORD_AFTER] |= table[at, LENGTH_AFTER] == 1
        table[start, WORD_AFTER] = longest
        for at in range(start + 1, start + longest):
            table[at, WORD_ACROSS] = max(table[at, WORD_ACROSS], longest)
    return table


@njit(cache=True, nogil=True)
def scan(
    facts: np.ndarray,
    verdicts: np.ndarray,
    templates: np.ndarray,
    lexicon: np.ndarray,
    folds: int,
    weights: np.ndarray,
    cuts: np.ndarray,
    squares: np.ndarray,
    rate: float,
) -> None:
    """Sets ``cuts[i]`` if a token starts at character i. Spaces must be single, and inside the text.

    With a ``rate``, it reads ``cuts`` instead, and takes a step of AdaGrad on the logistic loss at each gap.
    """
    table = _table(facts, lexicon, folds)
    cells = table.ravel()
    slots = np.empty(len(templates), np.uint64)
    token = length = 0
    for at in range(len(facts)):
        row = at + MARGIN
        if at and table[row, KIND] != SPACE:
            spaced = 1 if table[row - 1, KIND] == SPACE else 0
            verdict = verdicts[spaced, table[row - 1 - spaced, KIND], table[row, KIND]]
            is_cut = verdict & CUT
            score, first = -_PRIOR, 0  # the log odds that the usual verdict is wrong
            while verdict >= LIKELY_JOIN and first < len(templates) and score > -_SURE:
                last = len(templates) if first else min(GLANCE, len(templates))
                numbers = range(np.uintp(first), np.uintp(last))
                for number in numbers:
                    key = np.uint64(4) * number + np.uint64(2 * spaced + is_cut + 1)
                    for cell in range(4):
                        value = cells[np.uint64(row * COLUMNS + templates[number, cell])]
                        key = key * _SPREAD + np.uint64(value)
                    slots[number] = (key * _SPREAD >> np.uint64(40)) & np.uint64(len(weights) - 1)
                for number in numbers:  # apart, so that the processor can wait for many weights at once
                    score += weights[slots[number]]
                error = (cuts[at] != is_cut) - 1 / (1 + np.exp(-score)) if rate else 0.0
                if abs(error) > _NEGLIGIBLE:
                    for number in numbers:
                        squares[slots[number]] += error * error
                        weights[slots[number]] += rate * error / np.sqrt(squares[slots[number]])
                first = last
            if not rate:
                cuts[at] = is_cut ^ (score > 0)
            if cuts[at]:
                token = length = 0
        token, length = _mixed(token, table[row, CHARACTER]), min(length + 1, _LONGEST_RUN)
        table[row, TOKEN_BEFORE], table[row, TOKEN_LENGTH] = token, length


@njit(cache=True, nogil=True)
def scan_texts(
    facts: np.ndarray,
    lengths: np.ndarray,
    verdicts: np.ndarray,
    templates: np.ndarray,
    lexicon: np.ndarray,
    weights: np.ndarray,
    window: int,
) -> np.ndarray:
    """The cuts of texts that have one character between them. A long text is read a window at a time."""
    cuts, start = np.zeros(len(facts), np.uint8), 0
    for length in lengths:
        end = start + length
        for first in range(start, end, window):
            lead = min(first - start, _OVERLAP)
            own = facts[first - lead : min(first + window + _OVERLAP, end)]
            found = np.zeros(len(own), np.uint8)
            scan(own, verdicts, templates, lexicon, np.int64(ALL_FOLDS), weights, found, weights[:0], 0.0)
            for at in range(min(window, end - first)):
                cuts[first + at] = found[lead + at]
        start = end + 1
    return cuts


@njit(cache=True, nogil=True)
def token_lines(codes: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The text with a token on each line."""
    lines = np.empty(2 * len(codes), np.int32)
    size = 0
    for at in range(len(codes)):
        if cuts[at]:
            size -= codes[at - 1] == ord(" ")
            lines[size] = _NEW_LINE
            size += 1
        lines[size] = codes[at]
        size += 1
    return lines[:size]
