"""A part-of-speech tagger: an averaged structured perceptron with a margin, decoded by Viterbi."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dtkspark.syntax.sentence import Sentence
from dtkspark.text import perceptron
from dtkspark.text.features import TEMPLATES, describe

EPOCHS = 8
MARGIN = 80
"""Training corrects a word until its tag wins by this much. A correction moves each weight by 1."""
MAX_WEIGHTS = 2**24
"""Bounds the memory of training."""
MAX_FEATURES = 80_000
"""Only the strongest are kept. The rest add cache misses and no accuracy."""
RESOLUTION = 64
"""Mean weights are stored as whole multiples of 1 / RESOLUTION."""
_SIMD_LANES = 16


class Tagger:
    """The arrays are described in ``perceptron``. They are checked here, since compiled code trusts them."""

    def __init__(
        self, tags: Sequence[str], keys: np.ndarray, weights: np.ndarray, transitions: np.ndarray
    ) -> None:
        if not tags or keys.size == 0:
            raise ValueError("the tagger has no tags or no features")
        self.tags = list(tags)
        _check("keys", keys, np.uint64, (keys.size,))
        _check("weights", weights, np.int16, (keys.size, len(tags)))
        _check("transitions", transitions, np.int16, (len(tags) + 1, len(tags)))
        # Copies, since Numba would compile anew for read-only or strided arrays.
        self._keys = np.array(keys, order="C")
        self._weights = _padded(weights)
        self._transitions = _padded(transitions)
        self._slots = _empty_slots(len(keys))
        perceptron.fill_slots(self._keys, self._slots)

    def arrays(self) -> dict[str, np.ndarray]:
        """The constructor's arrays, by name."""
        return {
            "keys": self._keys.copy(),
            "weights": self._weights[:, : len(self.tags)].copy(),
            "transitions": self._transitions[:, : len(self.tags)].copy(),
        }

    @classmethod
    def train(cls, sentences: Sequence[Sentence], seed: int) -> Tagger:
        tags = sorted({tag for sentence in sentences for tag in sentence.tags})
        numbers = {tag: number for number, tag in enumerate(tags)}
        gold = np.array([numbers[tag] for sentence in sentences for _, tag in sentence.pairs()], np.int32)
        words, bounds = describe([sentence.words for sentence in sentences])
        order = np.concatenate([_shuffled(len(sentences), seed, epoch) for epoch in range(EPOCHS)])

        capacity = min(len(words) * len(TEMPLATES), MAX_WEIGHTS // _width(len(tags))) + 1
        keys = np.zeros(capacity, np.uint64)
        weights, weight_lags = _zero_weights(capacity, len(tags))
        transitions, transition_lags = _zero_weights(len(tags) + 1, len(tags))
        row_count = perceptron.learn(
            *(words, bounds, gold, order, MARGIN, TEMPLATES, keys, _empty_slots(capacity)),
            *(weights, weight_lags, transitions, transition_lags, _working_space(bounds, len(tags))),
        )
        weights = _mean_weights(weights[:row_count], weight_lags[:row_count], len(order))[:, : len(tags)]
        transitions = _mean_weights(transitions, transition_lags, len(order))[:, : len(tags)]
        kept = _strongest_rows(weights)
        return cls(tags, keys[kept], weights[kept], transitions)

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        words, bounds = describe(sentences)
        numbers = np.empty(len(words), np.int32)
        perceptron.decode(
            *(words, bounds, TEMPLATES, self._keys, self._slots, self._weights, self._transitions),
            *(_working_space(bounds, len(self.tags)), numbers),
        )
        tags = np.array(self.tags, dtype=object)[numbers].tolist()
        return [tags[start:end] for start, end in pairwise(bounds.tolist())]


def _check(name: str, array: np.ndarray, dtype: type, shape: tuple[int, ...]) -> None:
    if array.dtype != dtype or array.shape != shape:
        raise ValueError(
            f"the tagger's {name} should be {np.dtype(dtype)} {shape}, not {array.dtype} {array.shape}"
        )


def _width(tag_count: int) -> int:
    return math.ceil(tag_count / _SIMD_LANES) * _SIMD_LANES


def _padded(table: np.ndarray) -> np.ndarray:
    padded = np.zeros((len(table), _width(table.shape[1])), table.dtype)
    padded[:, : table.shape[1]] = table
    return padded


def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    """A permutation drawn from a hash, since NumPy's random streams may change between versions."""
    noise = hashlib.shake_128(f"tagger {seed} {epoch}".encode()).digest(8 * count)
    return np.argsort(np.frombuffer(noise, "<u8"), kind="stable")


def _empty_slots(row_count: int) -> np.ndarray:
    """A power of two in size and never over half full, so that every probe ends."""
    return np.zeros(2 << row_count.bit_length(), np.int32)


def _zero_weights(row_count: int, tag_count: int) -> tuple[np.ndarray, np.ndarray]:
    shape = row_count, _width(tag_count)
    return np.zeros(shape, np.int16), np.zeros(shape, np.int64)


def _working_space(bounds: np.ndarray, tag_count: int) -> np.ndarray:
    return np.empty((np.diff(bounds).max(initial=0), _width(tag_count)), np.int32)


def _mean_weights(weights: np.ndarray, lags: np.ndarray, steps: int) -> np.ndarray:
    changed = np.nonzero(weights | (lags != 0))  # few, and the whole table in 64 bits would be large
    totals = weights[changed].astype(np.int64) * steps - lags[changed]
    means = np.zeros_like(weights)
    means[changed] = np.clip((totals * RESOLUTION + steps // 2) // steps, 1 - 2**15, 2**15 - 1)
    return means


def _strongest_rows(weights: np.ndarray) -> np.ndarray:
    """Row 0, then the strongest first, so that the rows in most use lie close together."""
    ranked = np.argsort(-np.abs(weights[1:]).max(axis=1), kind="stable")
    return np.concatenate([[0], ranked[:MAX_FEATURES] + 1])
