"""The whole network on a batch of sentences.

Each step is a small compiled loop that Python calls for a block of sentences. Numba takes much longer to
compile loops that call each other, and a block is long enough that the calls cost little.
"""

from __future__ import annotations

import math
import threading
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.dense import ROWS, Floats, multiply
from dtkspark.algebra.simd import aligned_floats
from dtkspark.algebra.wide import WIDE
from dtkspark.drp.neural.batches import Numbered
from dtkspark.drp.neural.design import CANDIDATES_PER_TOKEN, END, MAX_LENGTH, START, Predictions
from dtkspark.drp.neural.engine.heads import (
    Candidates,
    Labelled,
    best_tags,
    likely_labels,
    pair_features,
    rectify,
    rotate,
)
from dtkspark.drp.neural.engine.lstm import Lanes, embed, narrow, sweep
from dtkspark.drp.neural.engine.weights import Packed
from dtkspark.drp.spans import Ints, Spans

_ROWS_PER_BLOCK = 1500
_kept = threading.local()
"""Each thread keeps its last block, since fresh memory is slow to touch."""


class _Words(NamedTuple):
    """All that depends on a word alone, for each distinct word and then the start and end marks."""

    onward_gates: Floats
    backward_gates: Floats
    tag_logits: Floats
    n_words: int


def run_network(network: Packed, batch: Numbered) -> Predictions:
    """The likely tags and labels of sentences that are no longer than ``MAX_LENGTH``."""
    lengths, words = batch.lengths, _embedded(network, batch.rows)
    row_bounds = np.append(0, np.cumsum(lengths + 2))
    token_bounds, end_marks = row_bounds - 2 * np.arange(len(row_bounds)), row_bounds[1:] - 1
    positions = np.arange(row_bounds[-1]) - row_bounds[:-1].repeat(lengths + 2)
    positions[end_marks] = 0  # an end mark starts and ends nothing
    numbers = np.full(len(positions), words.n_words)
    numbers[positions > 0], numbers[end_marks] = batch.tokens, words.n_words + 1

    # A block has room for several of the longest sentence, so that all lanes are busy.
    longest = int(lengths.max(initial=0))
    step = max(_ROWS_PER_BLOCK, 2 * ROWS * longest)
    cuts = np.searchsorted(row_bounds, np.linspace(0, len(numbers), math.ceil(len(numbers) / step) + 1))
    block = getattr(_kept, "block", None)
    if block is None or block.network is not network or block.step < step:
        block = _kept.block = _Block(network, step)
    tags, shares = np.empty((len(batch.tokens), 2), np.int64), np.empty(len(batch.tokens))
    found = [Labelled(np.empty((4, 0), np.int64), np.empty(0), np.empty(0))]
    for first, end in pairwise(sorted(set(cuts.tolist()))):
        rows, tokens = slice(*row_bounds[[first, end]]), slice(*token_bounds[[first, end]])
        firsts = row_bounds[first:end] - row_bounds[first]
        block.read(words, numbers[rows], firsts, lengths[first:end])
        block.tag(words, numbers[rows], tags[tokens], shares[tokens])
        found.append(block.label(positions[rows], firsts, lengths[first:end]))
        found[-1].places[0] += first
    places, probabilities, odds = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
    return Predictions(tags, shares, Spans._make([*places, probabilities]), odds)


def _embedded(network: Packed, word_rows: NDArray[np.int32]) -> _Words:
    marks = np.array([[START], [END]], np.int32).repeat(word_rows.shape[1], axis=1)
    rows, width = np.vstack([word_rows, marks]), network.table.shape[1]
    vectors = aligned_floats(len(rows) + ROWS, width + -width % WIDE, allocate=np.zeros)
    embed(network.table, network.row_scales, rows, vectors)
    narrow(vectors, vectors.size, 1.0, inputs := network.of_words[0].inputs(*vectors.shape))
    products = [aligned_floats(len(vectors), len(layer.bias)) for layer in network.of_words]
    for layer, out in zip(network.of_words, products, strict=True):
        multiply(layer, inputs, 0, len(rows), out)
    return _Words._make([*products, len(word_rows)])


class _Block:
    """Buffers for the sentences that begin within ``step`` rows, which stay in the processor's cache."""

    def __init__(self, network: Packed, step: int) -> None:
        self.network, self.step, heads = network, step, network.heads
        n_rows, width = step + MAX_LENGTH + 2, 2 * network.units
        self._lanes = [Lanes.of(layer.onwards, layer.n_inputs, network.units) for layer in network.layers]
        self._states = aligned_floats(n_rows, width, allocate=np.zeros)
        self._inputs = heads.edges.inputs(n_rows + ROWS, width)
        self._tag_logits, self._edges, self._starts, self._ends = (
            layer.outputs(n_rows) for layer in (heads.tags_of_states, heads.edges, heads.starts, heads.ends)
        )
        self._features = heads.starts.inputs(*self._edges.shape)
        # Memory that is never written costs nothing. A sentence's pairs are listed before its best are kept.
        most = CANDIDATES_PER_TOKEN * n_rows
        room = most + (MAX_LENGTH + 1) ** 2
        self._candidates = Candidates(
            np.empty((room, 4), np.int64), np.empty(room, np.float32), np.empty(n_rows, np.float32)
        )
        self._hidden = heads.chains.inputs(most + ROWS, heads.turns.shape[1])
        self._chain_logits = heads.chains.outputs(most)
        room = most * (int(1 / network.structure.least_probability) + 1)  # a pair's probabilities sum to 1
        self._labelled = Labelled(np.empty((4, room), np.int64), np.empty(room), np.empty(room))

    def read(self, words: _Words, numbers: Ints, firsts: Ints, lengths: Ints) -> None:
        """Run the LSTMs, whose last states become the inputs of ``tag`` and ``label``."""
        order = np.argsort(-lengths)
        firsts, sizes = firsts[order], lengths[order] + 2
        lasts, inputs, states = firsts + sizes - 1, self._inputs, self._states
        for layer, lanes in zip(self.network.layers, self._lanes, strict=True):
            for lstm, of_words, starts, direction in (
                (layer.onwards, words.onward_gates, firsts, 1),
                (layer.backwards, words.backward_gates, lasts, -1),
            ):
                sweep(
                    lstm, lanes, inputs, of_words, numbers, starts, sizes, direction, layer.n_gates,
                    layer.kept, states,
                )  # fmt: skip
            narrow(states, len(numbers) * states.shape[1], layer.gain, inputs)

    def tag(self, words: _Words, numbers: Ints, tags: Ints, shares: np.ndarray) -> None:
        multiply(self.network.heads.tags_of_states, self._inputs, 0, len(numbers), self._tag_logits)
        best_tags(self._tag_logits, words.tag_logits, numbers, words.n_words, tags, shares)

    def label(self, positions: Ints, firsts: Ints, lengths: Ints) -> Labelled:
        heads, structure, n_rows = self.network.heads, self.network.structure, len(positions)
        edges, starts, ends, candidates = self._edges, self._starts, self._ends, self._candidates
        edge, units = heads.turns.shape[1], self._states.shape[1] // 2
        multiply(heads.edges, self._inputs, units if structure.reads_gaps else 0, n_rows, edges)
        rectify(edges, n_rows * edges.shape[1], self._features)
        multiply(heads.starts, self._features, 0, n_rows, starts)
        multiply(heads.ends, self._features, edge, n_rows, ends)
        rotate(starts, 0, heads.turns, positions)
        rotate(edges, edge, heads.turns, positions)
        count = structure.list_candidates(
            starts, edges, edge, heads.length_scores, firsts, lengths, candidates
        )
        pair_features(candidates.places[:count], firsts, starts, ends, heads.length_features, self._hidden)
        multiply(heads.chains, self._hidden, 0, count, self._chain_logits)
        log_least = math.log(structure.least_probability)
        count = likely_labels(candidates, count, self._chain_logits, log_least, self._labelled)
        return Labelled._make(each[..., :count].copy() for each in self._labelled)
