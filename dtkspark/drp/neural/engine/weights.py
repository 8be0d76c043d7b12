"""A network's stored weights, laid out for the engine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dtkspark.algebra.dense import Dense, Floats
from dtkspark.algebra.wide import WIDE
from dtkspark.drp.neural.design import n_lengths, turns

_NEVER = -1e30
"""The logit of an output that only pads a layer."""


class Direction(NamedTuple):
    """One LSTM. Its outputs are the four gates of 16 units, then those of the next 16."""

    of_input: Dense
    of_state: Dense


class Heads(NamedTuple):
    """Features are padded to whole registers, with the two numbers of a turning pair half a row apart."""

    of_before: Dense
    of_after: Dense
    """The two states beside a gap, to its features as a start and as an end."""
    of_starts: Dense
    """A start's key, and then its part of the pair layer."""
    of_ends: Dense
    turns: Floats
    length_scores: Floats
    length_features: Floats
    chains: Dense
    of_arcs: bool
    """Whether it pairs words as head and dependent, and not gaps as start and end."""


class Packed(NamedTuple):
    table: Floats
    directions: tuple[Direction, ...]
    """Onwards and backwards, layer by layer."""
    heads: Heads
    tags_of_states: Dense
    tags_of_words: Dense
    n_tags: int
    """0 for a network of model format 1, which neither tags nor adds its layers."""


def pack(weights: Mapping[str, np.ndarray], sizes: Mapping[str, int], n_rows: int, n_chains: int) -> Packed:
    """Raises ValueError if a shape is wrong, since compiled code checks no bounds."""
    embedding, state, edge, n_tags = sizes["embedding"], sizes["state"], sizes["edge"], sizes.get("n_tags", 0)
    spare = -state % WIDE

    def get(name: str, *shape: int) -> Floats:
        if weights[name].shape != shape or edge % 2:
            raise ValueError("its network's weights have the wrong shapes")
        return np.ascontiguousarray(weights[name], np.float32)

    def padded(matrix: Floats) -> Floats:
        """For inputs that are states, each of which has spare units."""
        states = matrix.reshape(len(matrix), matrix.shape[1] // state, state)
        return np.pad(states, [(0, 0), (0, 0), (0, spare)]).reshape(len(matrix), -1)

    def by_units(gates: Floats) -> Floats:
        blocks = np.pad(gates.reshape(4, state, -1), [(0, 0), (0, spare), (0, 0)])
        return blocks.reshape(4, -1, WIDE, blocks.shape[2]).swapaxes(0, 1).reshape(-1, *gates.shape[1:])

    def direction(name: str, layer: int) -> Direction:
        of_input = get(f"{name}.weight_ih_l0", 4 * state, 2 * state if layer else embedding)
        bias = get(f"{name}.bias_ih_l0", 4 * state) + get(f"{name}.bias_hh_l0", 4 * state)
        return Direction(
            Dense.of(by_units(padded(of_input) if layer else of_input), by_units(bias)),
            Dense.of(by_units(padded(get(f"{name}.weight_hh_l0", 4 * state, state)))),
        )

    def by_pairs(features: Floats, axis: int = 0) -> Floats:
        pairs = np.moveaxis(features, axis, -1)
        pairs = pairs.reshape(*pairs.shape[:-1], -1, edge // 2, 2).swapaxes(-1, -2)
        spread = np.pad(pairs, [(0, 0)] * (pairs.ndim - 1) + [(0, -(edge // 2) % WIDE)])
        return np.ascontiguousarray(np.moveaxis(spread.reshape(*pairs.shape[:-3], -1), -1, axis))

    def logits(matrix: Floats, bias: Floats) -> Dense:
        layer = Dense.of(matrix, bias)
        layer.bias[len(bias) :] = _NEVER
        return layer

    pair, arcs = by_pairs(by_pairs(get("pair.weight", edge, 2 * edge)), 1), sizes.get("arcs", 0)
    of_before, of_after = np.hsplit(by_pairs(padded(get("edges.weight", 2 * edge, 2 * state))), 2)
    pair_of_start, pair_of_end = np.hsplit(pair, 2)
    heads = Heads(
        Dense.of(of_before, by_pairs(get("edges.bias", 2 * edge))),
        Dense.of(of_after),
        Dense.of(np.vstack([by_pairs(by_pairs(get("keys.weight", edge, edge)), 1), pair_of_start])),
        Dense.of(pair_of_end, by_pairs(get("pair.bias", edge))),
        by_pairs(turns(edge).view(np.float32), 1),
        get("length_scores", n_lengths(arcs)),
        by_pairs(get("length_features.weight", n_lengths(arcs), edge), 1),
        logits(by_pairs(get("chains.weight", n_chains, edge), 1), get("chains.bias", n_chains)),
        bool(arcs),
    )
    width = 2 * state + embedding
    tags = get("tags.weight", n_tags, width) if n_tags else np.zeros((1, width), np.float32)
    ways = ("onwards", "backwards")
    return Packed(
        get("embedding.weight", n_rows, embedding),
        tuple(direction(f"{way}.{layer}", layer) for layer in range(sizes["layers"]) for way in ways),
        heads,
        logits(padded(tags[:, : 2 * state]), get("tags.bias", n_tags) if n_tags else tags[0, :1]),
        Dense.of(tags[:, 2 * state :]),
        n_tags,
    )
