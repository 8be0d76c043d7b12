"""Training trees as small integers, fetched a bounded share at a time. No target vector is ever made."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from dtkspark.drp.examples import Example, Treebank
from dtkspark.drp.neural.batches import Ragged, by_length
from dtkspark.drp.neural.design import FIRST_TAG, MAX_LENGTH
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Ints, Spans

SHARD_ROWS = 100_000
_BATCH_TOKENS = 1000
_LENGTH_JITTER = 0.1


class TrainingBatch(NamedTuple):
    """One batch, with what the network should make of it."""

    tokens: Ints
    """As ``Ragged.padded`` gives them."""
    lengths: Ints
    tags: np.ndarray
    """(sentence, token, tag) probabilities, and zeros past a sentence's end."""
    spans: Spans


@dataclass(frozen=True)
class Shard:
    lots: np.ndarray
    tokens: Ragged
    spans: Ragged

    @classmethod
    def of(cls, examples: Iterable[Example], vocabulary: Vocabulary, seed: int) -> Shard:
        lots, sentences, spans = [], [], []
        for example in examples:
            if example.tree and len(example.sentence.tags) <= MAX_LENGTH:
                lots.append(example.sample_key(seed))
                sentences.append(example.sentence)
                spans.append(np.array(vocabulary.spans_of(example.tree), np.int32).reshape(-1, 3))
        all_spans = np.concatenate([np.empty((0, 3), np.int32), *spans])
        tokens = Ragged.of(*vocabulary.numbers(sentences))
        return cls(np.array(lots), tokens, Ragged.of(all_spans, list(map(len, spans))))

    @classmethod
    def joined(cls, shards: Sequence[Shard]) -> Shard:
        """In the order of the lots, which does not depend on the partitioning."""
        lots = np.concatenate([shard.lots for shard in shards])
        order = np.argsort(lots, kind="stable")

        def join(parts: list[Ragged]) -> Ragged:
            whole = Ragged.of(
                np.concatenate([p.values for p in parts]), np.concatenate([p.lengths for p in parts])
            )
            return Ragged.of(whole.rows(order)[2], whole.lengths[order])

        return cls(lots[order], join([s.tokens for s in shards]), join([s.spans for s in shards]))

    def write(self, file: IO[bytes]) -> None:
        np.savez(
            file, self.lots, *(a for each in (self.tokens, self.spans) for a in (each.values, each.lengths))
        )

    @classmethod
    def read(cls, file: IO[bytes]) -> Shard:
        file.seek(0)
        lots, *arrays = np.load(file).values()
        return cls(lots, Ragged.of(*arrays[:2]), Ragged.of(*arrays[2:]))

    def batch(self, items: Ints, n_tags: int) -> TrainingBatch:
        tokens, (rows, _, spans) = self.tokens.padded(items), self.spans.rows(items)
        tags = (tokens[:, 1:-1, :1] - FIRST_TAG == np.arange(n_tags)).astype(np.float32)
        starts, ends, chains = spans.T.astype(np.int64)
        return TrainingBatch(
            tokens, self.tokens.lengths[items], tags, Spans(rows, starts, ends, chains, np.ones(len(rows)))
        )

    def all_batches(self, n_tags: int) -> list[TrainingBatch]:
        """All of it, for scoring."""
        lengths = self.tokens.lengths
        return [
            self.batch(items, n_tags)
            for items in by_length(np.argsort(lengths, kind="stable"), lengths, 4 * _BATCH_TOKENS)
        ]

    def shuffled(self, *seeds: int) -> list[Ints]:
        return shuffled_batches(self.tokens.lengths, _BATCH_TOKENS, np.random.default_rng(seeds))


def shuffled_batches(lengths: Ints, size: int, random: np.random.Generator) -> list[Ints]:
    order = np.argsort(lengths * (1 + _LENGTH_JITTER * random.random(len(lengths))), kind="stable")
    batches = list(by_length(order, lengths, size))
    return [batches[i] for i in random.permutation(len(batches))]


class Shards:
    """The trees whose lot is at least ``held_out``. One shard is in memory, and the others on disk."""

    def __init__(
        self, treebank: Treebank, rows: int, vocabulary: Vocabulary, seed: int, held_out: float
    ) -> None:
        self._treebank, self._pack = treebank, partial(_pack, vocabulary=vocabulary, seed=seed)
        self._bounds = np.linspace(held_out, 1.0, 1 + -(-rows // SHARD_ROWS)).tolist()
        self._files: dict[int, IO[bytes]] = {}
        self._last: tuple[int, Shard] | None = None

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, number: int) -> Shard:
        if self._last is None or self._last[0] != number:
            self._last = (
                number,
                Shard.read(self._files[number]) if number in self._files else self._fetch(number),
            )
        return self._last[1]

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _fetch(self, number: int) -> Shard:
        pack = partial(self._pack, low=self._bounds[number], high=self._bounds[number + 1])
        shard = Shard.joined(self._treebank.map("Reading the trees' spans", pack))
        if len(self) > 1:
            self._files[number] = tempfile.TemporaryFile()  # noqa: SIM115 (closed by close)
            shard.write(self._files[number])
        return shard


def _pack(examples: Iterator[Example], vocabulary: Vocabulary, seed: int, low: float, high: float) -> Shard:
    return Shard.of((each for each in examples if low <= each.sample_key(seed) < high), vocabulary, seed)
