"""The whole network on a batch of sentences."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import inner, njit
from dtkspark.algebra.dense import ROWS, Floats, applied, multiply
from dtkspark.algebra.simd import aligned_floats
from dtkspark.algebra.wide import WIDE, wide_add, wide_load, wide_store
from dtkspark.drp.neural.batches import Numbered
from dtkspark.drp.neural.design import CANDIDATES_A_TOKEN, Guesses
from dtkspark.drp.neural.engine.heads import (
    Scratch,
    best_tags,
    keep_best,
    label_spans,
    score_spans,
    scratch_for,
)
from dtkspark.drp.neural.engine.lstm import GROUP, embed, sweep
from dtkspark.drp.neural.engine.weights import Packed
from dtkspark.drp.neural.vocabulary import END, START
from dtkspark.drp.spans import Ints, Spans


def run_network(network: Packed, batch: Numbered, least: float) -> Guesses:
    """Of sentences no longer than ``MAX_LENGTH``. Phrases less likely than ``least`` are left out."""
    lengths, n_tokens = batch.lengths, len(batch.tokens)
    longest, units = int(lengths.max(initial=0)), network.directions[0].of_state.panels.shape[1]
    places = GROUP * (longest + 2 + ROWS)
    sizes = places * 2 * units, places * 2 * units, GROUP * 4 * units, GROUP * units
    buffers = tuple(aligned_floats(size, allocate=np.zeros) for size in sizes)
    scratch = scratch_for(network.heads, longest, len(network.tags_of_states.bias))
    # A span's probabilities sum to at most 1. Memory that is never written costs nothing.
    most = CANDIDATES_A_TOKEN * n_tokens * (int(1 / least) + 1)
    found, weights = np.empty((most, 4), np.int64), np.empty((most, 2))
    tags, shares = np.zeros((n_tokens, 2), np.int64), np.zeros(n_tokens)
    order = np.argsort(-lengths, kind="stable")
    sentences = batch.tokens, order, (np.cumsum(lengths) - lengths)[order], lengths[order]
    count = _run(
        network,
        _products(network, batch.rows),
        *sentences,
        buffers,
        scratch,
        least,
        found,
        weights,
        tags,
        shares,
    )
    by_row = np.argsort(found[:count, 0], kind="stable")
    probabilities, odds = weights[by_row].T.copy()
    return Guesses(tags, shares, Spans(*found[by_row].T.copy(), probabilities), odds)  # type: ignore[call-arg]


def _products(network: Packed, rows: NDArray[np.int32]) -> tuple[Floats, ...]:
    """All that depends on a token alone, for each distinct token and then the start and end marks."""
    rows = np.vstack([rows, np.repeat(np.array([[START], [END]], np.int32), rows.shape[1], axis=1)])
    embed(network.table, rows, words := np.zeros((len(rows), network.table.shape[1]), np.float32))
    layers = network.directions[0].of_input, network.directions[1].of_input, network.tags_of_words
    return tuple(applied(layer, words).ravel() for layer in layers)


@njit(cache=True, nogil=True)
def _run(
    network: Packed,
    products: tuple[Floats, ...],
    tokens: Ints,
    rows: Ints,
    firsts: Ints,
    lengths: Ints,
    buffers: tuple[Floats, ...],
    scratch: Scratch,
    least: float,
    found: Ints,
    weights: np.ndarray,
    tags: Ints,
    shares: np.ndarray,
) -> int:
    states, above, gates, cells = buffers
    width, n_found, tags_width = 2 * len(cells) // GROUP, 0, len(network.tags_of_states.bias)
    kinds, n_kinds = np.empty(len(states) // width, np.int64), len(products[2]) // tags_width
    for group in range(0, len(rows), GROUP):
        own = lengths[group : group + GROUP]
        for i, length in enumerate(own):
            kinds[i], kinds[(length + 1) * GROUP + i] = n_kinds - 2, n_kinds - 1
            for place in range(length):
                kinds[(place + 1) * GROUP + i] = tokens[firsts[group + i] + place]
        for number in range(len(network.directions)):
            inputs, known, out = (
                (states, kinds[:0], above) if number > 1 else (products[number], kinds, states)
            )
            sweep(network.directions[number], number % 2, own, inputs, known, gates, cells, out)
            if number > 1 and number % 2:
                _merge(states, above, (own[0] + 2) * GROUP * width, network.n_tags > 0)
        for i in range(len(own)):
            length, logits = own[i], scratch.logits
            if network.n_tags:
                multiply(
                    network.tags_of_states, states, (GROUP + i) * width, GROUP * width, length, logits, False
                )
                for place in range(length):
                    token = firsts[group + i] + place
                    best = best_tags(
                        logits, place * tags_width, products[2], tokens[token] * tags_width, tags_width
                    )
                    tags[token, 0], tags[token, 1], shares[token] = best
            count = score_spans(network.heads, states, i * width, GROUP * width, length, scratch)
            count, cut = keep_best(scratch, count, CANDIDATES_A_TOKEN * length)
            before, n_found = (
                n_found,
                label_spans(network.heads, scratch, count, cut, np.log(least), found, weights, n_found),
            )
            for span in range(before, n_found):
                found[span, 0] = rows[group + i]
    return n_found


@inner()
def _merge(states: Floats, above: Floats, count: int, adds: bool) -> None:
    for i in range(0, count, WIDE):
        wide_store(
            states, i, wide_add(wide_load(states, i), wide_load(above, i)) if adds else wide_load(above, i)
        )
