"""Sentences added up into one row for each document."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from dtkspark.algebra.run import Scaled
from dtkspark.errors import RecordError
from dtkspark.io.folders.vector_folder import VECTOR, vector_column
from dtkspark.io.readers.records import Value
from dtkspark.pipeline.steps import Step, Tally, Vectorizer, rows_a_batch, vectorize_all
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

T = TypeVar("T")
V = TypeVar("V")
Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]
Document = str | list[Value]
"""Text that is still to be split, or the sentences."""

_CHARACTERS_A_BATCH = 2**20
_CHARACTERS_A_WORD = 6


class Sums(ABC, Generic[V]):
    """How totals of type V, which have a row for each document, are added and stored."""

    staged_fields: Sequence[pa.Field]
    finished_fields: Sequence[pa.Field]

    @abstractmethod
    def merged(self, blocks: Sequence[V], adder: csr_matrix) -> V:
        """``adder`` times the blocks, one above the other."""

    @abstractmethod
    def staged(self, totals: V) -> list[pa.Array]:
        """Columns from which ``restored`` gets the totals back."""

    @abstractmethod
    def restored(self, table: pa.Table) -> V: ...

    def finished(self, totals: V, sentences: Ints) -> list[pa.Array]:
        """The columns of rows to which nothing more will be added."""
        return self.staged(totals)


class Pooler(Step, ABC, Generic[V]):
    sums: Sums[V]
    most_rows = 2**15
    """Of one batch."""

    @abstractmethod
    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[V, Tally]:
        """``rows`` rises, and has the row of each sentence. Raises RecordError."""


class Block(NamedTuple, Generic[V]):
    totals: V
    sentences: Ints
    tally: Tally


def pool(documents: Sequence[Document], pooler: Pooler[V]) -> Block[V]:
    split = [pooler.split(each) if isinstance(each, str) else each for each in documents]
    lengths = np.array(list(map(len, split)), np.int64)
    sentences: list[Value] = [sentence for each in split for sentence in each]
    totals, tally = pooler.totals(sentences, np.repeat(np.arange(len(split)), lengths), len(split))
    return Block(totals, lengths, tally)


def pool_all(documents: Sequence[Document], pooler: Pooler[V]) -> Iterator[Block[V]]:
    """For the Python API: a bad document is an error, and the tally is reviewed at the end."""
    tally = Tally()
    for _, block in in_parts(
        range(len(documents)),
        lambda row: size_of(documents[row]),
        lambda rows: pool([documents[row] for row in rows], pooler),
        refuse,
        pooler.most_rows,
    ):
        tally += block.tally
        yield block
    pooler.review(tally)


def refuse(row: int, reason: str) -> None:
    raise RecordError(f"item {row}: {reason}") from None


def in_parts(
    items: Iterable[T],
    size: Callable[[T], int],
    work: Callable[[list[T]], V],
    reject: Callable[[T, str], None],
    most: int,
) -> Iterator[tuple[list[T], V]]:
    """Batches of a bounded size, each with its result. One that fails is halved until the fault is found."""

    def attempt(batch: list[T]) -> Iterator[tuple[list[T], V]]:
        try:
            result = work(batch)
        except RecordError as error:
            if len(batch) == 1:
                reject(batch[0], re.sub(r"^item \d+: ", "", str(error)))
            else:
                yield from attempt(batch[: len(batch) // 2])
                yield from attempt(batch[len(batch) // 2 :])
        else:
            yield batch, result

    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= _CHARACTERS_A_BATCH or len(batch) >= most:
            yield from attempt(batch)
            batch, total = [], 0
    if batch:
        yield from attempt(batch)


def size_of(item: Document | Value) -> int:
    """About how many characters it has as text."""
    if isinstance(item, Tree):
        return len(item.labels) * _CHARACTERS_A_WORD // 3
    if isinstance(item, Sentence):
        return len(item.words) * _CHARACTERS_A_WORD
    return len(item) if isinstance(item, str) else sum(map(size_of, item))


def adder_of(rows: Ints, n_rows: int, dtype: Any = np.int32) -> csr_matrix:
    """The matrix that adds row i of another into ``rows[i]``, or leaves it out if that is negative."""
    used = np.flatnonzero(rows >= 0)
    return csr_matrix((np.ones(len(used), dtype), (rows[used], used)), shape=(n_rows, len(rows)))


@dataclass
class MeanVectors(Pooler[Doubles]):
    vectorizer: Vectorizer

    def __post_init__(self) -> None:
        self.width = self.vectorizer.width
        self.most_rows, self.sums = rows_a_batch(self.width), _VectorSums()

    def split(self, document: str) -> list[str]:
        return self.vectorizer.split(document)

    def review(self, tally: Tally) -> str:
        return self.vectorizer.review(tally)

    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[Doubles, Tally]:
        sums, tally = np.zeros((n_rows, self.width)), Tally()
        for start in range(0, len(sentences), self.most_rows):
            batch = vectorize_all(sentences[start : start + self.most_rows], self.vectorizer)
            own = rows[start : start + self.most_rows]
            adder = adder_of(own - own[0], own[-1] - own[0] + 1, np.float64)
            sums[own[0] : own[-1] + 1] += adder @ Scaled.of(batch.vectors).directions()[0]
            tally += batch.tally
        return sums, tally


class _VectorSums(Sums[Doubles]):
    """In float64, so that the order of adding hardly ever shows in a float32 mean."""

    staged_fields = (pa.field("_sum", pa.list_(pa.float64())),)
    finished_fields = (VECTOR,)

    def merged(self, blocks: Sequence[Doubles], adder: csr_matrix) -> Doubles:
        return np.asarray(adder @ (blocks[0] if len(blocks) == 1 else np.vstack(blocks)))

    def staged(self, totals: Doubles) -> list[pa.Array]:
        offsets = np.arange(len(totals) + 1, dtype=np.int32) * totals.shape[1]
        return [pa.ListArray.from_arrays(offsets, totals.reshape(-1))]

    def restored(self, table: pa.Table) -> Doubles:
        return np.asarray(table["_sum"].combine_chunks().flatten()).reshape(len(table), -1)

    def finished(self, totals: Doubles, sentences: Ints) -> list[pa.Array]:
        return [vector_column(means_of(totals, sentences))]


def means_of(sums: Doubles, sentences: Ints) -> NDArray[np.float32]:
    return (sums / np.maximum(sentences, 1)[:, None]).astype(np.float32)
