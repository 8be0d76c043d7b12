"""The expected distributed tree of a chart.

Composition is bilinear, so ``s(n) = v(n)∘(v(c₁) + √λ·s(c₁))∘…`` holds for expectations too. A piece's s is
the mean over its hyperedges, and is added to the sentence's vector with the probability of the piece.
"""

from __future__ import annotations

import math

import numpy as np

from dtkspark.algebra.compiled import entry
from dtkspark.algebra.devices import accelerator
from dtkspark.algebra.folds import Folds, record_folds
from dtkspark.algebra.fused import can_fuse, run_fused
from dtkspark.algebra.run import Scaled, rows_a_circuit, run
from dtkspark.algebra.space import LABEL_ROLE, WORD_ROLE
from dtkspark.algebra.table_sum import Floats
from dtkspark.algebra.tape import Circuit, symbol
from dtkspark.drp.neural.chart import ROOT, TOKEN, Chart, Doubles
from dtkspark.drp.neural.parser import Passage
from dtkspark.drp.spans import Ints
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.forest import are_function_words
from dtkspark.encoders.kernels.subset_tree import TreeEncoder, parameters
from dtkspark.syntax.function_words import FUNCTION

_FADE = 4.0
"""A production's weight fades to 0 at the least marginal, so that rounding cannot make a vector jump."""


def compose_chart(passage: Passage, encoder: TreeEncoder, out: Floats) -> Scaled:
    """The vectors, which are written in ``out``."""
    chains, space = passage.parser.vocabulary.chains, Kernel(encoder).space
    words, distinct = passage.tokens.numbers, passage.tokens.words if encoder.lexical else []
    symbols = [(LABEL_ROLE, tag) for tag in passage.tags] + [(WORD_ROLE, word) for word in distinct]
    # Chain i has the symbols from chain_starts[i] up to chain_starts[i + 1].
    chain_starts = np.cumsum([len(symbols), *map(len, chains)])
    symbols += [(LABEL_ROLE, label) for chain in chains for label in chain]
    decay, max_height, include_leaves = parameters(encoder)
    least = passage.parser.vocabulary.structure.least_marginal
    rows, leaves = np.repeat(passage.owners, passage.parts), np.full(len(passage.marginals), -1)
    if encoder.lexical:
        tokens = np.flatnonzero(passage.chart.pieces.kinds <= TOKEN)
        words, tags = words[passage.chart.pieces.starts[tokens]], TOKEN - passage.chart.pieces.kinds[tokens]
        is_kept = are_function_words(words, distinct, tags, passage.tags) | (encoder.lexical != FUNCTION)
        leaves[tokens[is_kept]] = words[is_kept] + len(passage.tags)
    folds = _folds(passage.chart, passage.marginals, rows, leaves, chain_starts, include_leaves, least)
    if can_fuse(space) and not max_height and not accelerator():
        overflowed = run_fused(folds, symbols, math.sqrt(decay), space, out)
        on_tape = [(row, row + 1) for row in overflowed.tolist()]
    else:
        size = rows_a_circuit(space.dim)
        on_tape = [(first, min(first + size, len(out))) for first in range(0, len(out), size)]
    result = Scaled.of(out)
    for first, end in on_tape:
        out[first:end] = 0
        steps = record_folds(folds, first, end, math.sqrt(decay), max_height)
        run(Circuit(steps, symbols, end - first), space, result[first:end])
    return result


def _folds(
    chart: Chart,
    marginals: Doubles,
    rows: Ints,
    words: Ints,
    chain_starts: Ints,
    leaves_count: bool,
    least: float,
) -> Folds:
    """Tag i is symbol i. Each token has a row. Each piece has its word's symbol, or -1."""
    most = len(marginals) * max(2, np.diff(chain_starts).max())
    most_hyperedges = most + len(chart.bounds)
    labels, own_rows, first_hyperedges = np.empty((3, most + 1), np.int64)
    first_children = np.empty(most_hyperedges + 1, np.int64)
    children = np.empty(most + np.diff(chart.bounds).sum(), np.int64)
    room = Folds(
        labels,
        own_rows,
        np.empty(most),
        first_hyperedges,
        np.empty(most_hyperedges),
        first_children,
        children,
    )
    offers = np.empty(len(marginals), np.int64)
    count = _fill_folds(chart, marginals, rows, words, chain_starts, bool(leaves_count), least, offers, room)
    n_hyperedges = first_hyperedges[count]
    return Folds(
        labels[:count],
        own_rows[:count],
        room.weights[:count],
        first_hyperedges[: count + 1],
        room.shares[:n_hyperedges],
        first_children[: n_hyperedges + 1],
        children[: first_children[n_hyperedges]],
    )


@entry
def _fill_folds(
    chart: Chart, marginals: Doubles, rows: Ints, words: Ints, chain_starts: Ints, leaves_count: bool,
    least: float, offers: Ints, out: Folds,
) -> int:  # fmt: skip
    """Gives the number of nodes. ``offers`` is room for what stands for each piece among the children."""
    pieces, bounds = chart.pieces, chart.bounds
    labels, own_rows, weights, first_hyperedges, shares, first_children, children = out
    node = hyperedge = place = first_hyperedges[0] = first_children[0] = 0
    for piece in range(len(marginals)):
        kind, marginal, token = pieces.kinds[piece], marginals[piece], pieces.starts[piece]
        if kind == ROOT:
            continue
        first_node = node
        if kind <= TOKEN:
            leaf = words[piece] if words[piece] >= 0 else TOKEN - kind
            if leaves_count:
                shares[hyperedge], first_children[hyperedge + 1] = 1.0, place
                labels[node], first_hyperedges[node + 1] = leaf, hyperedge + 1
                node, hyperedge = node + 1, hyperedge + 1
            offers[piece], above, top = symbol(leaf), TOKEN - kind, TOKEN - kind + (words[piece] >= 0)
        else:
            for each in range(chart.first_hyperedges[piece], chart.first_hyperedges[piece + 1]):
                if chart.shares[each] * marginal > least:
                    for child in range(bounds[each, 0], bounds[each, 1]):
                        children[place], place = offers[chart.children[child]], place + 1
                    faded = _FADE * (chart.shares[each] - least / marginal)
                    shares[hyperedge] = faded if faded < chart.shares[each] else chart.shares[each]
                    first_children[hyperedge + 1], hyperedge = place, hyperedge + 1
            above, top = chain_starts[kind] + 1, chain_starts[kind + 1]
            offers[piece] = symbol(above - 1)
            if hyperedge > first_hyperedges[node]:
                labels[node], first_hyperedges[node + 1], offers[piece], node = (
                    above - 1,
                    hyperedge,
                    node,
                    node + 1,
                )
            elif marginal <= least:
                continue
        for label in range(above, top):  # a tag above its word, or the rest of a unary chain
            children[place], shares[hyperedge], labels[node], offers[piece] = offers[piece], 1.0, label, node
            node, hyperedge, place = node + 1, hyperedge + 1, place + 1
            first_children[hyperedge], first_hyperedges[node] = place, hyperedge
        for each in range(first_node, node):
            own_rows[each], weights[each] = rows[token], marginal
    return node
