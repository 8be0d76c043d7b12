"""The passes that clustering makes over all the rows: to draw samples, and to assign each row."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack

from dtkspark.analysis.clusters.corpus import Corpus
from dtkspark.analysis.clusters.embedding import Centres, Embedding
from dtkspark.analysis.clusters.kmeans import Floats, units
from dtkspark.analysis.clusters.totals import ClusterTotals
from dtkspark.caching import cached_property
from dtkspark.io.batching import in_batches
from dtkspark.io.folders.vector_folder import with_columns
from dtkspark.pipeline.executor import Executor
from dtkspark.pipeline.groups import SENTENCES, Ints

T = TypeVar("T")
Task = tuple[int, range]
Keeper = Callable[[int, Iterator[pa.Table]], T]
"""What becomes of one task's rows, which end in ``cluster`` and ``cosine``. It must read them all."""

_MOST_FLOATS_PER_TASK = 2**28
_FEWEST_FLOATS_PER_TASK = 2**22
_BYTES_PER_WAVE = 2**26  # of results, on their way to the driver
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ


@dataclass(frozen=True)
class RowSample:
    """A share of the rows, reduced. Membership is by number alone, so any task can tell its own part."""

    share: float
    seed: int
    basis: Floats | None = None

    def among(self, rows: range) -> NDArray[np.int64]:
        """Steps of 1/φ around a circle spread evenly, and fall in step with no period in the corpus."""
        numbers = np.arange(rows.start, rows.stop)
        places = (numbers.astype(np.uint64) + np.uint64(self.seed << 32)) * _GOLDEN / 2.0**64
        return numbers if self.share >= 1 else numbers[places < self.share]

    def reduce(self, points: Floats) -> Floats:
        """Rows of length 1. Those with no direction are dropped."""
        rows = points if self.basis is None else units(points @ self.basis)
        return rows[rows.any(axis=1)]


class Glance(NamedTuple):
    """Some rows as they are stored."""

    matrix: Any
    words: Ints
    sentences: Ints


@dataclass(frozen=True)
class Passes:
    corpus: Corpus
    executor: Executor = field(default_factory=Executor)
    partitions: int | None = None

    def glance(self, sample: RowSample) -> Glance:
        task_bytes = 4 * min(sample.share, 1) * self.corpus.floats / len(self._tasks)
        found = self._in_waves("Sampling", partial(_glanced, self.corpus, sample), task_bytes)
        matrices, words, sentences = zip(*chain.from_iterable(found), strict=True)
        matrix = vstack(matrices, "csr") if self.corpus.has_counts else np.concatenate(matrices)
        return Glance(matrix, np.concatenate(words), np.concatenate(sentences))

    def collect(self, sample: RowSample, embedding: Embedding, width: int) -> Floats:
        """The sample's points, which are so wide."""
        task_bytes = 4 * width * min(sample.share, 1) * self.corpus.rows / len(self._tasks)
        with self.executor.share((sample, embedding)) as on_worker:
            found = self._in_waves("Sampling", partial(_sampled, self.corpus, on_worker), task_bytes)
            return np.concatenate([rows for batches in found for rows in batches])

    def assign(
        self, centres: Centres, named: csr_matrix | None, keep: Keeper[T]
    ) -> tuple[ClusterTotals, list[T]]:
        """``named`` adds counts of fragments up into those of constructions."""
        overall, kept = ClusterTotals(centres.k, centres.width, named), []
        with self.executor.share((replace(centres, fragments=None), named)) as on_worker:
            work = partial(_assigned, self.corpus, on_worker, keep)
            for totals, result in self._in_waves("Assigning", work, 2 * overall.directions.nbytes):
                overall.add(totals)
                kept.append(result)
        return overall, kept

    @cached_property
    def _tasks(self) -> list[Task]:
        rows, floats = self.corpus.rows, self.corpus.floats
        busy = min(2 * self.executor.parallelism, floats // _FEWEST_FLOATS_PER_TASK)
        count = min(self.partitions or max(busy, math.ceil(floats / _MOST_FLOATS_PER_TASK), 1), rows)
        ends = [rows * task // count for task in range(count + 1)]
        return list(enumerate(range(start, stop) for start, stop in pairwise(ends)))

    def _in_waves(self, label: str, work: Callable[[Task], T], result_bytes: float) -> Iterator[T]:
        waves = list(in_batches(self._tasks, max(int(_BYTES_PER_WAVE / max(result_bytes, 1)), 1)))
        for number, wave in enumerate(waves, 1):
            title = f"{label}, step {number} of {len(waves)}" if len(waves) > 1 else label
            yield from self.executor.map(title, wave, work)


def _glanced(corpus: Corpus, sample: RowSample, task: Task) -> list[Glance]:
    return [
        Glance(
            matrix if corpus.has_counts else units(matrix),
            corpus.lengths(table),
            table[SENTENCES.name].to_numpy() if corpus.has_totals else np.ones(len(table), np.int64),
        )
        for table, matrix in corpus.select(sample.among(task[1]))
    ]


def _sampled(corpus: Corpus, shared: Callable[[], tuple[RowSample, Embedding]], task: Task) -> list[Floats]:
    sample, embedding = shared()
    return [
        sample.reduce(embedding.points(embedding.directions(matrix), corpus.lengths(table)))
        for table, matrix in corpus.select(sample.among(task[1]))
    ]


def _assigned(
    corpus: Corpus, shared: Callable[[], tuple[Centres, csr_matrix | None]], keep: Keeper[T], task: Task
) -> tuple[ClusterTotals, T]:
    (centres, named), (number, rows) = shared(), task
    totals, embedding = ClusterTotals(centres.k, centres.width, named), centres.embedding

    def tables() -> Iterator[pa.Table]:
        first = rows.start
        for table, matrix in corpus.select(rows):
            directions, words = embedding.directions(matrix), corpus.lengths(table)
            points = embedding.points(directions, words)
            labels, cosines = totals.assign(centres.centres, first, table["text"].to_pylist(), points)
            totals.describe(labels, directions, words, None if named is None else matrix @ named)
            totals.make_up.add(labels, table.select(corpus.kept))
            yield with_columns(table, table.num_columns, cluster=labels, cosine=cosines)
            first += len(table)

    return totals, keep(number, tables())
