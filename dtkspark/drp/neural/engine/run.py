"""The whole network on a batch of sentences.

Each step is a small compiled loop that Python calls for a block of sentences. Numba takes much longer to
compile loops that call each other, and a block is long enough that the calls cost little.
"""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.dense import ROWS, multiply
from dtkspark.algebra.simd import aligned_floats
from dtkspark.drp.neural.batches import Numbered, spread
from dtkspark.drp.neural.design import CANDIDATES_PER_TOKEN, END, START, Predictions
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


def run_network(network: Packed, batch: Numbered) -> Predictions:
    """The likely tags and labels of sentences that are no longer than ``MAX_LENGTH``."""
    lengths, n_words = batch.lengths, len(batch.rows)
    row_bounds = np.append(0, np.cumsum(lengths + 2))
    token_bounds, positions = row_bounds - 2 * np.arange(len(row_bounds)), spread(lengths + 2)[1]
    words = np.full(len(positions), n_words)
    words[row_bounds[1:] - 1] = n_words + 1
    words[(positions > 0) & (words == n_words)] = batch.tokens
    positions[row_bounds[1:] - 1] = 0  # an end mark starts and ends nothing

    # A block has at least several of the longest sentence, so that all lanes are busy.
    longest = int(lengths.max(initial=0))
    marks = np.arange(0, len(words), max(_ROWS_PER_BLOCK, 2 * ROWS * longest))
    cuts = np.unique(np.append(np.searchsorted(row_bounds, marks), len(lengths))).tolist()
    block = _Block(network, batch.rows, int(np.diff(row_bounds[cuts]).max(initial=0)), longest)
    tags, shares = np.empty((len(batch.tokens), 2), np.int64), np.empty(len(batch.tokens))
    found = [Labelled(np.empty((4, 0), np.int64), np.empty(0), np.empty(0))]
    for first, end in pairwise(cuts):
        rows, tokens = (
            slice(row_bounds[first], row_bounds[end]),
            slice(token_bounds[first], token_bounds[end]),
        )
        firsts = row_bounds[first:end] - row_bounds[first]
        block.read(words[rows], firsts, lengths[first:end])
        block.tag(words[rows], tags[tokens], shares[tokens])
        found.append(block.label(positions[rows], firsts, lengths[first:end]))
        found[-1].places[0] += first
    places, probabilities, odds = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
    return Predictions(tags, shares, Spans(places[0], places[1], places[2], places[3], probabilities), odds)


class _Block:
    """Buffers for one block of sentences at a time, which stay in the processor's cache."""

    def __init__(self, network: Packed, word_rows: NDArray[np.int32], n_rows: int, longest: int) -> None:
        self._network, self._n_words = network, len(word_rows)
        heads, lowest = network.heads, network.layers[0]
        self._embed(word_rows)
        self._lanes = [Lanes.of(layer.onwards, layer.n_inputs) for layer in network.layers]
        width = len(lowest.onwards.bias) // 2
        self._states = aligned_floats(n_rows, width, allocate=np.zeros)
        self._inputs, self._own_rows = lowest.onwards.inputs(n_rows + ROWS, width), np.arange(n_rows)
        self._tag_logits, self._edges, self._starts, self._ends = (
            layer.outputs(n_rows) for layer in (heads.tags_of_states, heads.edges, heads.starts, heads.ends)
        )
        # Memory that is never written costs nothing. A sentence's pairs are listed before its best are kept.
        most = CANDIDATES_PER_TOKEN * n_rows
        room = most + (longest + 1) ** 2
        self._candidates = Candidates(
            np.empty((room, 4), np.int64), np.empty(room, np.float32), np.empty(n_rows, np.float32)
        )
        self._hidden = aligned_floats(most + ROWS, heads.turns.shape[1], allocate=np.zeros)
        self._chain_logits = heads.chains.outputs(most)
        room = most * (int(1 / network.structure.least_probability) + 1)  # a pair's probabilities sum to 1
        self._labelled = Labelled(np.empty((4, room), np.int64), np.empty(room), np.empty(room))

    def _embed(self, word_rows: NDArray[np.int32]) -> None:
        """Work out all that depends on a word alone, for each distinct word and then the two marks."""
        network, marks = self._network, np.array([[START], [END]], np.int32)
        rows = np.vstack([word_rows, marks.repeat(word_rows.shape[1], axis=1)])
        lowest, tags = network.layers[0], network.heads.tags_of_words
        vectors = aligned_floats(len(rows) + ROWS, lowest.n_inputs, allocate=np.zeros)
        embed(network.table, network.row_scales, rows, vectors)
        self._words, self._tags_of_words = lowest.onwards.inputs(*vectors.shape), tags.outputs(len(rows))
        narrow(vectors, vectors.size, 1.0, self._words)
        multiply(tags, vectors, 0, len(rows), self._tags_of_words)

    def read(self, words: Ints, firsts: Ints, lengths: Ints) -> None:
        """Run the LSTMs, whose last states become the inputs of ``tag`` and ``label``."""
        order = np.argsort(-lengths)
        firsts, sizes = firsts[order], lengths[order] + 2
        inputs, sources, states = self._words, words, self._states
        for layer, lanes in zip(self._network.layers, self._lanes, strict=True):
            sweep(layer.onwards, lanes, inputs, sources, firsts, sizes, 1, layer.kept, states)
            sweep(layer.backwards, lanes, inputs, sources, firsts + sizes - 1, sizes, -1, layer.kept, states)
            inputs, sources = self._inputs, self._own_rows
            narrow(states, len(words) * states.shape[1], layer.gain, inputs)

    def tag(self, words: Ints, tags: Ints, shares: np.ndarray) -> None:
        logits, of_words = self._tag_logits, self._tags_of_words
        multiply(self._network.heads.tags_of_states, self._inputs, 0, len(words), logits)
        best_tags(
            logits, of_words, words, self._n_words, min(logits.shape[1], of_words.shape[1]), tags, shares
        )

    def label(self, positions: Ints, firsts: Ints, lengths: Ints) -> Labelled:
        heads, structure, n_rows = self._network.heads, self._network.structure, len(positions)
        edges, starts, ends, candidates = self._edges, self._starts, self._ends, self._candidates
        edge, units = heads.turns.shape[1], self._states.shape[1] // 2
        multiply(heads.edges, self._inputs, units if structure.reads_gaps else 0, n_rows, edges)
        rectify(edges, n_rows * edges.shape[1])
        multiply(heads.starts, edges, 0, n_rows, starts)
        multiply(heads.ends, edges, edge, n_rows, ends)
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
