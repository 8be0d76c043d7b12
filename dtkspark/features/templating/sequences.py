"""Runs of tags and sentence shapes as 64-bit keys, and how often chance would give each."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtkspark.caching import cached_property
from dtkspark.pipeline.groups import Doubles, Ints

Keys = NDArray[np.uint64]
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SUREST_STEP = 0.5  # or a corpus of nothing but templates would make them look like grammar
_FEWEST_SYMBOLS = 45


class Occurrences(NamedTuple):
    keys: Keys
    sentences: Ints
    firsts: Ints
    """The first symbol of each, among all those of the batch."""
    lengths: Ints

    def at(self, chosen: np.ndarray) -> Occurrences:
        return Occurrences(
            self.keys[chosen], self.sentences[chosen], self.firsts[chosen], self.lengths[chosen]
        )


@dataclass(frozen=True, eq=False)
class Sequences:
    """The tags, or the shapes, of a batch of sentences."""

    symbols: Ints
    names: list[str]
    bounds: Ints
    """Sentence i has the symbols from ``bounds[i]`` up to ``bounds[i + 1]``."""

    @classmethod
    def of(cls, texts: pa.Array) -> Sequences:
        lists = pc.split_pattern(texts, " ")
        distinct = lists.flatten().dictionary_encode()
        symbols, bounds = (each.to_numpy().astype(np.int64) for each in (distinct.indices, lists.offsets))
        return cls(symbols, distinct.dictionary.to_pylist(), bounds)

    @cached_property
    def sentences(self) -> Ints:
        """That of each symbol."""
        return np.arange(len(self.bounds) - 1).repeat(np.diff(self.bounds))

    def runs(self, shortest: int, longest: int) -> Iterator[Occurrences]:
        """Those of each length in turn."""
        firsts, keys = np.arange(len(self.symbols)), np.zeros(len(self.symbols), np.uint64)
        room = self.bounds[1:][self.sentences] - firsts
        for length in range(1, longest + 1):
            fits = room[firsts] >= length
            firsts = firsts[fits]
            keys = mixed(keys[fits] ^ self._keys[firsts + length - 1])
            if length >= shortest:
                yield Occurrences(keys, self.sentences[firsts], firsts, np.full(len(firsts), length))

    def wholes(self) -> Occurrences:
        ranks = np.arange(len(self.symbols)) - self.bounds[self.sentences]
        sums = np.append(np.uint64(0), mixed(self._keys + ranks.astype(np.uint64) * _ODD).cumsum())
        keys, lengths = np.diff(sums[self.bounds]), np.diff(self.bounds)
        return Occurrences(keys, np.arange(len(lengths)), self.bounds[:-1], lengths)

    def log_expected(self, found: Occurrences, are_whole: bool) -> Doubles:
        """The count of each in these sentences, if every symbol depended only on the one before it."""
        steps, starts, stops = self._chain
        lasts = found.firsts + found.lengths - 1
        inside = steps[lasts] - steps[found.firsts]
        if are_whole:
            ends = starts[self.symbols[found.firsts]] + stops[self.symbols[lasts]]
            return np.log(len(self.bounds) - 1) + ends + inside
        return np.log(np.bincount(self.symbols)[self.symbols[found.firsts]]) + inside

    @cached_property
    def _keys(self) -> Keys:
        digests = b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in self.names)
        return np.frombuffer(digests, "<u8")[self.symbols]

    @cached_property
    def _chain(self) -> tuple[Doubles, Doubles, Doubles]:
        """The summed log chances of the steps up to each symbol, and each name's of being first, and last."""
        edge = len(self.names)
        before, after = np.roll(self.symbols, 1), self.symbols
        before[self.bounds[:-1]] = edge
        totals = np.append(np.bincount(after), len(self.bounds) - 1) + max(edge, _FEWEST_SYMBOLS)

        def log_chances(counts: Ints, given: Ints | int) -> Doubles:
            return np.log(np.minimum((counts + 1) / totals[given], _SUREST_STEP))

        _, pairs, counts = np.unique(before * edge + after, return_inverse=True, return_counts=True)
        firsts, lasts = (
            np.bincount(after[each], minlength=edge) for each in (self.bounds[:-1], self.bounds[1:] - 1)
        )
        steps = log_chances(counts[pairs], before).cumsum()
        return steps, log_chances(firsts, edge), log_chances(lasts, np.arange(edge))


def mixed(keys: Keys) -> Keys:
    """Each bit of the result depends on all of the key's."""
    for shift in 32, 29:
        keys = keys * _ODD
        keys ^= keys >> np.uint64(shift)
    return keys


def count_keys(found: Occurrences, documents: Ints) -> tuple[Ints, Ints, Ints]:
    """For each distinct key: one of its places, its count, and its number of documents, which must rise."""
    order = np.argsort(found.keys, kind="stable")
    keys, owners = found.keys[order], documents[found.sentences[order]]
    is_new = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    numbers, is_in_new_document = is_new.cumsum() - 1, is_new | (owners != np.roll(owners, 1))
    return order[is_new], np.bincount(numbers), np.bincount(numbers[is_in_new_document])
