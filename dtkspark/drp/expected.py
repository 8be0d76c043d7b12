"""The expected distributed tree of a sentence whose phrases are known only as probabilities.

Composition is bilinear, so the recursion ``s(n) = v(n)∘(v(c₁) + √λ·s(c₁))∘…`` holds for expectations too,
if spans are independent. Every likely reading is added with its weight, and no tree is ever chosen.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.run import Scaled, rows_a_circuit, run
from dtkspark.algebra.space import LABEL_ROLE
from dtkspark.algebra.tape import ZERO, Circuit, Steps, Tape, collect, compose, finish, mix, new_tape, symbol
from dtkspark.drp.spans import Chain, Ints, Spans
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.forest import are_function_words
from dtkspark.encoders.kernels.sentence import token_symbols
from dtkspark.encoders.kernels.subset_tree import UNCAPPED, TreeEncoder, parameters
from dtkspark.syntax.function_words import FUNCTION
from dtkspark.syntax.sentence import Sentence

Doubles = NDArray[np.float64]
MIN_FLOW = 0.03
"""Less likely children are left out. Weights fade to 0 there, so rounding cannot make a vector jump."""


class _Tokens(NamedTuple):
    """The symbols of all tokens. Sentence i starts at ``starts[i]``."""

    tags: Ints
    words: Ints
    """Empty if no word is kept. Otherwise -1 for each that is not."""
    starts: Ints
    are_fragments: bool


class _Levels(NamedTuple):
    """With a cap, ``s[level]`` sums the fragments of height up to level + 1. With none, ``size`` is 1."""

    size: int
    lag: int
    """How many levels below its parent's a child's ``s`` is."""
    root: float
    """√λ"""


def expected_trees(
    encoder: TreeEncoder, sentences: Sequence[Sentence], spans: Spans, chains: Sequence[Chain]
) -> Iterator[tuple[slice, Scaled]]:
    """The vectors, some rows at a time."""
    for rows, circuit in expected_circuits(encoder, sentences, spans, chains, nested=True):
        run(circuit, Kernel(encoder).space, out := Scaled.zeros(circuit.rows, encoder.dim))
        yield rows, out


def expected_circuits(
    encoder: TreeEncoder, sentences: Sequence[Sentence], spans: Spans, chains: Sequence[Chain], nested: bool
) -> Iterator[tuple[slice, Circuit]]:
    """Unless ``nested``, the children of every span are its tags."""
    spans, size = spans.children_first(), rows_a_circuit(encoder.dim)
    for first in range(0, len(sentences), size):
        rows = slice(first, min(first + size, len(sentences)))
        own = spans.take(slice(*np.searchsorted(spans.rows, [rows.start, rows.stop])))
        yield rows, _circuit(encoder, sentences[rows], own._replace(rows=own.rows - first), chains, nested)


def _circuit(
    encoder: TreeEncoder, sentences: Sequence[Sentence], spans: Spans, chains: Sequence[Chain], nested: bool
) -> Circuit:
    tags, words, symbols = token_symbols(sentences, bool(encoder.lexical))
    if encoder.lexical == FUNCTION:
        texts = [text for _, text in symbols]
        words = np.where(are_function_words(words, texts, tags, texts), words, -1)
    used, numbers = np.unique(spans.chains, return_inverse=True)
    # Chain i has the symbols from chain_starts[i] up to chain_starts[i + 1].
    chain_starts = np.cumsum([len(symbols), *(len(chains[each]) for each in used.tolist())])
    symbols += [(LABEL_ROLE, label) for each in used.tolist() for label in chains[each]]
    token_starts = np.cumsum([0, *(len(sentence.tags) for sentence in sentences)])
    decay, max_height, include_leaves = parameters(encoder)
    levels = _Levels(max(1, max_height), int(max_height != UNCAPPED), math.sqrt(decay))
    given = (
        _Tokens(tags, words, token_starts, include_leaves),
        spans._replace(chains=numbers),
        chain_starts,
        levels,
    )
    return Circuit(
        _record_nested(*given, MIN_FLOW) if nested else _record_flat(*given), symbols, len(sentences)
    )


@njit(cache=True, nogil=True)
def _record_flat(tokens: _Tokens, spans: Spans, chain_starts: Ints, levels: _Levels) -> Steps:
    tape, span = new_tape(), 0
    offers, s = np.full((len(tokens.tags), levels.size), ZERO), np.empty(levels.size, np.int64)
    for row in range(len(tokens.starts) - 1):
        first = tokens.starts[row]
        for end in range(1, tokens.starts[row + 1] - first + 1):
            _add_token(tape, row, tokens, first + end - 1, offers[first + end - 1], s, levels)
            while span < len(spans.rows) and spans.rows[span] == row and spans.ends[span] == end:
                value = symbol(chain_starts[spans.chains[span]])
                for token in range(first + spans.starts[span], first + end):
                    value = compose(tape, value, offers[token, -1])
                collect(tape, row, spans.probabilities[span], value)
                span += 1
    return finish(tape)


@njit(cache=True, nogil=True)
def _record_nested(
    tokens: _Tokens, spans: Spans, chain_starts: Ints, levels: _Levels, min_flow: float
) -> Steps:
    """A piece is a token or a span. ``offers[piece, level]`` is its ``v + √λ·s``, as a parent sees it."""
    tape, s = new_tape(), np.empty(levels.size, np.int64)
    span_starts = np.searchsorted(spans.rows, np.arange(len(tokens.starts)))
    for row in range(len(tokens.starts) - 1):
        length, span, last = (
            tokens.starts[row + 1] - tokens.starts[row],
            span_starts[row],
            span_starts[row + 1],
        )
        offers = np.full((length + last - span, levels.size), ZERO)
        # Each piece's start, end, and the next shorter piece with that start.
        pieces, chances = np.empty((len(offers), 3), np.int64), np.ones(len(offers))
        longest, piece = np.arange(length), length
        for end in range(1, length + 1):
            pieces[end - 1] = end - 1, end, -1
            _add_token(tape, row, tokens, tokens.starts[row] + end - 1, offers[end - 1], s, levels)
            while span < last and spans.ends[span] == end:
                start, chance = spans.starts[span], 0.0
                children, flows = _children(start, end, longest, pieces, chances, min_flow)
                while span < last and spans.ends[span] == end and spans.starts[span] == start:
                    probability, chain = spans.probabilities[span], spans.chains[span]
                    lowest, top = chain_starts[chain], chain_starts[chain + 1] - 1
                    for level in range(levels.size):
                        s[level] = _fold(tape, symbol(lowest), children, flows, pieces, offers[:, level])
                    _climb(tape, row, probability, lowest, top, s, levels)
                    chance += probability
                    if end - start < length:
                        _add_offer(tape, offers[piece], probability / chance, symbol(top), s, levels)
                    span += 1
                pieces[piece], chances[piece] = (start, end, longest[start]), min(chance, 1.0)
                longest[start], piece = piece, piece + 1
    return finish(tape)


@njit(cache=True, inline="always")
def _add_token(
    tape: Tape, row: int, tokens: _Tokens, token: int, offers: Ints, s: Ints, levels: _Levels
) -> None:
    has_word = len(tokens.words) > 0 and tokens.words[token] >= 0
    tag, word = symbol(tokens.tags[token]), symbol(tokens.words[token]) if has_word else ZERO
    s[:] = compose(tape, tag, word)
    collect(tape, row, 1.0, s[-1])
    if tokens.are_fragments:
        collect(tape, row, 1.0, word if has_word else tag)
    for level in range(levels.size):
        offers[level] = _offer(tape, tag, s, level, levels)


@njit(cache=True)
def _offer(tape: Tape, label: int, s: Ints, level: int, levels: _Levels) -> int:
    return mix(tape, 1.0, label, levels.root, s[level - levels.lag] if level >= levels.lag else ZERO)


@njit(cache=True)
def _add_offer(tape: Tape, offers: Ints, share: float, label: int, s: Ints, levels: _Levels) -> None:
    """Give this reading its share of a piece's offers."""
    for level in range(levels.size):
        offers[level] = mix(tape, 1 - share, offers[level], share, _offer(tape, label, s, level, levels))


@njit(cache=True)
def _climb(tape: Tape, row: int, weight: float, lowest: int, top: int, s: Ints, levels: _Levels) -> None:
    """Collect each node of a unary chain. ``s`` goes from its lowest node's to its top's."""
    collect(tape, row, weight, s[-1])
    for below in range(lowest, top):
        for level in range(levels.size - 1, -1, -1):
            s[level] = compose(tape, symbol(below + 1), _offer(tape, symbol(below), s, level, levels))
        collect(tape, row, weight, s[-1])


@njit(cache=True)
def _children(
    start: int, end: int, longest: Ints, pieces: Ints, chances: Doubles, min_flow: float
) -> tuple[list[int], list[float]]:
    """The pieces that may be children of a span, from the left, and the probability that each is.

    Where a child begins, it is the longest piece there that is a phrase, or else the bare token.
    """
    children, flows = [0 for _ in range(0)], [0.0 for _ in range(0)]
    reached = np.zeros(end - start + 1)
    reached[0] = 1.0
    for position in range(start, end):
        arriving = reached[position - start]
        if arriving == 0.0:
            continue
        first, piece, left, kept = len(children), longest[position], 1.0, 0.0
        cut = min(min_flow / arriving, 0.25)
        while piece >= 0:
            share = left * chances[piece]
            left -= share
            is_last_chance = pieces[piece, 2] < 0 and kept < 1e-3
            weight = max(share - cut, 1e-3 - kept if is_last_chance else 0.0)
            if weight > 0:
                children.append(piece)
                flows.append(weight)
                kept += weight
            piece = pieces[piece, 2]
        for i in range(first, len(children)):
            flows[i] *= arriving / kept
            reached[pieces[children[i], 1] - start] += flows[i]
    return children, flows


@njit(cache=True)
def _fold(tape: Tape, label: int, children: list[int], flows: list[float], pieces: Ints, offers: Ints) -> int:
    """``label∘offer₁∘…∘offerₖ``, averaged over the ways to fill the span with children."""
    start = pieces[children[0], 0]
    size = max([pieces[child, 1] for child in children]) - start + 1
    folds, reached = np.full(size, ZERO), np.zeros(size)
    folds[0] = label
    for i, child in enumerate(children):
        begin, end = pieces[child, 0] - start, pieces[child, 1] - start
        reached[end] += flows[i]
        share = flows[i] / reached[end]
        folds[end] = mix(tape, 1 - share, folds[end], share, compose(tape, folds[begin], offers[child]))
    return folds[-1]
