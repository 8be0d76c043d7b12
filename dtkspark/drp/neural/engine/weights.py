"""A network's stored weights, laid out for the engine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dtkspark.algebra.dense import Dense, Floats
from dtkspark.algebra.wide import WIDE
from dtkspark.drp.neural.design import turns
from dtkspark.drp.neural.structures.base import Structure

_INPUT, _FORGET = 0, 1
"""Their places among PyTorch's four gates."""
_NEVER = -1e30
"""The logit of an output that only pads a layer."""


class Layer(NamedTuple):
    """Two LSTMs, each from its input and its last state to the gates, in the order of ``_by_units``."""

    onwards: Dense
    backwards: Dense
    n_inputs: int
    """0 in the lowest layer, whose input is worked out once for each distinct word."""
    n_gates: int
    """3 if the forget gates mirror the input gates, and so need no products of their own. Otherwise 4."""
    kept: float
    """1 if its states are added to those of the layers below, and 0 if they replace them."""
    gain: float
    """What brings the states after it to within ±1, as products in bytes need."""


class Heads(NamedTuple):
    """Features are padded to whole registers, with the two numbers of a turning pair half a row apart."""

    edges: Dense
    """The states at a position, to its features as a start and as an end."""
    starts: Dense
    """A start's key, and then its part of the pair layer."""
    ends: Dense
    turns: Floats
    length_scores: Floats
    length_features: Floats
    chains: Dense
    tags_of_states: Dense


class Packed(NamedTuple):
    table: np.ndarray
    row_scales: Floats
    of_words: tuple[Dense, ...]
    """A word's part of the lowest gates, onwards and backwards, and of its tags' logits."""
    layers: tuple[Layer, ...]
    units: int
    """Those of each LSTM, padded to whole registers."""
    heads: Heads
    structure: Structure


def pack(
    weights: Mapping[str, np.ndarray],
    sizes: Mapping[str, int],
    n_rows: int,
    n_chains: int,
    structure: Structure,
) -> Packed:
    """Raises ValueError if a shape is wrong, since compiled code checks no bounds."""
    embedding, state, edge, n_tags = sizes["embedding"], sizes["state"], sizes["edge"], sizes["n_tags"]
    dense, units = Dense.in_bytes if sizes.get("bytes") else Dense.of, state + -state % WIDE

    def get(name: str, *shape: int) -> Floats:
        if weights[name].shape != shape or edge % 2:
            raise ValueError("its network's weights have the wrong shapes")
        return np.ascontiguousarray(weights[name], np.float32)

    def of_both_states(matrix: Floats) -> list[Floats]:
        """The columns of the forward state, and those of the backward one."""
        return [_widened(half) for half in np.hsplit(matrix, 2)]

    def gates_of(name: str, below: Layer | None) -> Floats:
        """(gate, unit, input), with the bias as the last input."""
        columns = []
        if below:
            columns += of_both_states(get(f"{name}.weight_ih_l0", 4 * state, 2 * state) / below.gain)[::-1]
        columns.append(_widened(get(f"{name}.weight_hh_l0", 4 * state, state)))
        bias = get(f"{name}.bias_ih_l0", 4 * state) + get(f"{name}.bias_hh_l0", 4 * state)
        return np.column_stack([*columns, bias]).reshape(4, state, -1)

    def by_pairs(features: Floats, axis: int = 0) -> Floats:
        pairs = np.moveaxis(features, axis, -1)
        pairs = _widened(pairs.reshape(*pairs.shape[:-1], -1, edge // 2, 2).swapaxes(-1, -2))
        return np.ascontiguousarray(np.moveaxis(pairs.reshape(*pairs.shape[:-3], -1), -1, axis))

    layers: list[Layer] = []
    for number in range(sizes["layers"]):
        below, is_added = layers[-1] if layers else None, number > 0 and not sizes.get("replaces_layers")
        gates = np.stack([gates_of(f"{name}.{number}", below) for name in ("onwards", "backwards")])
        if below and np.array_equal(gates[:, _FORGET], -gates[:, _INPUT]):
            gates = np.delete(gates, _FORGET, axis=1)
        onwards, backwards = (dense(each[:, :-1], each[:, -1]) for each in map(_by_units, gates))
        n_inputs, gain = 2 * units if below else 0, 1 / (1 + number * is_added)
        layers.append(Layer(onwards, backwards, n_inputs, gates.shape[1], float(is_added), gain))
    of_edges = of_both_states(by_pairs(get("edges.weight", 2 * edge, 2 * state)) / gain)
    pair_of_start, pair_of_end = np.hsplit(by_pairs(by_pairs(get("pair.weight", edge, 2 * edge)), 1), 2)
    tags = get("tags.weight", n_tags, 2 * state + embedding)
    of_tags = np.hstack(of_both_states(tags[:, : 2 * state] / gain)[::-1])
    heads = Heads(
        dense(
            np.hstack(of_edges if structure.reads_gaps else of_edges[::-1]),
            by_pairs(get("edges.bias", 2 * edge)),
        ),
        dense(np.vstack([by_pairs(by_pairs(get("keys.weight", edge, edge)), 1), pair_of_start])),
        dense(pair_of_end, by_pairs(get("pair.bias", edge))),
        by_pairs(turns(edge).view(np.float32), 1),
        get("length_scores", structure.n_lengths),
        by_pairs(get("length_features.weight", structure.n_lengths, edge), 1),
        _logits(
            dense(by_pairs(get("chains.weight", n_chains, edge), 1), get("chains.bias", n_chains)),
            n_chains,
        ),
        dense(of_tags),
    )
    lowest = (get(f"{name}.0.weight_ih_l0", 4 * state, embedding) for name in ("onwards", "backwards"))
    of_words = [dense(_by_units(_widened(each).reshape(4, state, -1))) for each in lowest]
    of_words.append(_logits(dense(_widened(tags[:, 2 * state :]), get("tags.bias", n_tags)), n_tags))
    table = np.ascontiguousarray(weights["embedding.weight"])
    if table.shape != (n_rows, embedding):
        raise ValueError("its network's weights have the wrong shapes")
    row_scales = (
        get("embedding.scale", n_rows, 1) if "embedding.scale" in weights else np.ones(n_rows, np.float32)
    )
    return Packed(table, row_scales.ravel(), tuple(of_words), tuple(layers), units, heads, structure)


def _widened(array: Floats) -> Floats:
    """With zeros that fill the last register of each row."""
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, -array.shape[-1] % WIDE)])


def _by_units(gates: Floats) -> Floats:
    """PyTorch holds all units of one gate together, and the engine all gates of 16 units."""
    n_gates, units, n_inputs = gates.shape
    blocks = np.pad(gates, [(0, 0), (0, -units % WIDE), (0, 0)])
    return blocks.reshape(n_gates, -1, WIDE, n_inputs).swapaxes(0, 1).reshape(-1, n_inputs)


def _logits(layer: Dense, count: int) -> Dense:
    layer.bias[count:] = _NEVER
    return layer
