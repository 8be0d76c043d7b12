"""The expected distributed tree of a chart.

Composition is bilinear, so ``s(n) = v(n)∘(v(c₁) + √λ·s(c₁))∘…`` holds for expectations too. A piece's s is
the mean over its ways, and is added to the sentence's vector with the probability of the piece.
"""

from __future__ import annotations

import math

import numpy as np

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.devices import accelerator
from dtkspark.algebra.folds import Folds, record_folds
from dtkspark.algebra.fused import can_fuse, run_fused
from dtkspark.algebra.run import Scaled, non_finite_rows, rows_a_circuit, run
from dtkspark.algebra.space import LABEL_ROLE, WORD_ROLE
from dtkspark.algebra.table_sum import Floats
from dtkspark.algebra.tape import Circuit, symbol
from dtkspark.drp.neural.chart import ROOT, TOKEN, Chart, Doubles
from dtkspark.drp.neural.parser import Passage
from dtkspark.drp.spans import Ints
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.forest import are_function_words, number_labels
from dtkspark.encoders.kernels.subset_tree import TreeEncoder, parameters
from dtkspark.syntax.function_words import FUNCTION

LEAST_CHANCE, LEAST_CHANCE_OF_ARCS = 0.12, 0.18
"""Less likely productions are left out. Weights fade to 0 there, so rounding cannot make a vector jump."""
_FADE = 4.0


def compose_chart(passage: Passage, encoder: TreeEncoder, out: Floats) -> Scaled:
    """The vectors, which are written in ``out``."""
    chains, space = passage.parser.vocabulary.chains, Kernel(encoder).space
    words, distinct = number_labels(passage.words if encoder.lexical else [])
    symbols = [(LABEL_ROLE, tag) for tag in passage.tags] + [(WORD_ROLE, word) for word in distinct]
    # Chain i has the symbols from chain_starts[i] up to chain_starts[i + 1].
    chain_starts = np.cumsum([len(symbols), *map(len, chains)])
    symbols += [(LABEL_ROLE, label) for chain in chains for label in chain]
    decay, max_height, include_leaves = parameters(encoder)
    least = LEAST_CHANCE_OF_ARCS if passage.parser.vocabulary.spare_arcs else LEAST_CHANCE
    rows, leaves = np.repeat(passage.owners, passage.parts), np.full(len(passage.chances), -1)
    if encoder.lexical:
        tokens = np.flatnonzero(passage.chart.pieces.kinds <= TOKEN)
        words, tags = words[passage.chart.pieces.starts[tokens]], TOKEN - passage.chart.pieces.kinds[tokens]
        is_kept = are_function_words(words, distinct, tags, passage.tags) | (encoder.lexical != FUNCTION)
        leaves[tokens[is_kept]] = words[is_kept] + len(passage.tags)
    folds = _folds(passage.chart, passage.chances, rows, leaves, chain_starts, include_leaves, least)
    if can_fuse(space) and not max_height and not accelerator():
        run_fused(folds, symbols, math.sqrt(decay), space, out)
        on_tape = [(row, row + 1) for row in non_finite_rows(out).tolist()]
    else:
        size = rows_a_circuit(space.dim)
        on_tape = [(first, min(first + size, len(out))) for first in range(0, len(out), size)]
    result = Scaled.of(out)
    for first, end in on_tape:
        out[first:end] = 0
        steps = record_folds(folds, first, end, math.sqrt(decay), max_height)
        run(Circuit(steps, symbols, end - first), space, result[first:end])
    return result


@njit(cache=True, nogil=True)
def _folds(
    chart: Chart,
    chances: Doubles,
    rows: Ints,
    words: Ints,
    chain_starts: Ints,
    leaves_count: bool,
    least: float,
) -> Folds:
    """Tag i is symbol i. Each token has a row. Each piece has its word's symbol, or -1."""
    pieces, bounds = chart.pieces, chart.bounds
    most = len(chances) * max(2, np.max(chain_starts[1:] - chain_starts[:-1]))
    most_ways, most_children = most + len(bounds), most + np.sum(bounds[:, 1] - bounds[:, 0])
    labels, own_rows, weights = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    first_ways, first_children = np.empty(most + 1, np.int64), np.empty(most_ways + 1, np.int64)
    shares, children, offers = (
        np.empty(most_ways),
        np.empty(most_children, np.int64),
        np.empty(len(chances), np.int64),
    )
    node = way = place = first_ways[0] = first_children[0] = 0
    for piece in range(len(chances)):
        kind, chance, token = pieces.kinds[piece], chances[piece], pieces.starts[piece]
        if kind == ROOT:
            continue
        first_node = node
        if kind <= TOKEN:
            leaf = words[piece] if words[piece] >= 0 else TOKEN - kind
            if leaves_count:
                shares[way], labels[node], first_children[way + 1], first_ways[node + 1] = (
                    1.0,
                    leaf,
                    place,
                    way + 1,
                )
                node, way = node + 1, way + 1
            offers[piece], above, top = symbol(leaf), TOKEN - kind, TOKEN - kind + (words[piece] >= 0)
        else:
            for each in range(chart.first_ways[piece], chart.first_ways[piece + 1]):
                if chart.shares[each] * chance > least:
                    for child in range(bounds[each, 0], bounds[each, 1]):
                        children[place], place = offers[chart.children[child]], place + 1
                    shares[way] = min(chart.shares[each], _FADE * (chart.shares[each] - least / chance))
                    first_children[way + 1], way = place, way + 1
            above, top = chain_starts[kind] + 1, chain_starts[kind + 1]
            offers[piece] = symbol(above - 1)
            if way > first_ways[node]:
                labels[node], first_ways[node + 1], offers[piece], node = above - 1, way, node, node + 1
            elif chance <= least:
                continue
        for label in range(above, top):  # a tag above its word, or the rest of a unary chain
            children[place], shares[way], labels[node], offers[piece] = offers[piece], 1.0, label, node
            node, way, place = node + 1, way + 1, place + 1
            first_children[way], first_ways[node] = place, way
        for each in range(first_node, node):
            own_rows[each], weights[each] = rows[token], chance
    return Folds(
        labels[:node],
        own_rows[:node],
        weights[:node],
        first_ways[: node + 1],
        shares[:way],
        first_children[: way + 1],
        children[:place],
    )
