"""The two passes that clustering makes over all the vectors: to draw a sample, and to assign each row."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.analysis.clusters.kmeans import Floats, units
from dtkspark.analysis.clusters.totals import ClusterTotals
from dtkspark.analysis.rows import Vectors
from dtkspark.errors import unshared
from dtkspark.io.batching import in_batches
from dtkspark.io.folders.vector_folder import RowNumbers, VectorFolder, with_columns
from dtkspark.pipeline.executor import Executor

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

    def project(self, vectors: NDArray[np.floating]) -> Floats:
        return units(vectors) if self.basis is None else units(units(vectors) @ self.basis)

    def reduce(self, vectors: NDArray[np.floating]) -> Floats:
        """Rows of length 1. Those with no direction are dropped."""
        rows = self.project(vectors)
        return rows[rows.any(axis=1)]


@dataclass(frozen=True)
class Passes:
    vectors: Vectors
    executor: Executor = field(default_factory=Executor)
    partitions: int | None = None

    def collect(self, sample: RowSample) -> Floats:
        width = self.vectors.width if sample.basis is None else sample.basis.shape[1]
        task_bytes = 4 * width * min(sample.share, 1) * self.vectors.rows / len(self._tasks)
        with self.executor.share(sample) as on_worker:
            found = self._in_waves("Sampling", partial(_sampled, self.vectors, on_worker), task_bytes)
            return np.concatenate([rows for batches in found for rows in batches])

    def assign(self, centres: Floats, keep: Keeper[T]) -> tuple[ClusterTotals, list[T]]:
        overall, kept = ClusterTotals(*centres.shape), []
        with self.executor.share(centres) as on_worker:
            work = partial(_assigned, self.vectors, on_worker, keep)
            for totals, result in self._in_waves("Assigning", work, overall.sums.nbytes):
                overall.add(totals)
                kept.append(result)
        return overall, kept

    @cached_property
    def _tasks(self) -> list[Task]:
        rows, floats = self.vectors.rows, self.vectors.rows * self.vectors.width
        busy = min(2 * self.executor.parallelism, floats // _FEWEST_FLOATS_PER_TASK)
        count = min(self.partitions or max(busy, math.ceil(floats / _MOST_FLOATS_PER_TASK)), rows)
        ends = [rows * task // count for task in range(count + 1)]
        return list(enumerate(range(start, stop) for start, stop in pairwise(ends)))

    def _in_waves(self, label: str, work: Callable[[Task], T], result_bytes: float) -> Iterator[T]:
        waves = list(in_batches(self._tasks, max(int(_BYTES_PER_WAVE / result_bytes), 1)))
        for number, wave in enumerate(waves, 1):
            title = f"{label}, step {number} of {len(waves)}" if len(waves) > 1 else label
            yield from self.executor.map(title, wave, work)


def _select(vectors: Vectors, rows: RowNumbers) -> Iterator[tuple[pa.Table, NDArray[np.floating]]]:
    if isinstance(vectors, VectorFolder) and not vectors.location.exists():
        raise unshared(vectors.location)
    return vectors.select(rows)


def _sampled(vectors: Vectors, shared: Callable[[], RowSample], task: Task) -> list[Floats]:
    sample = shared()
    return [sample.reduce(matrix) for _, matrix in _select(vectors, sample.among(task[1]))]


def _assigned(
    vectors: Vectors, shared: Callable[[], Floats], keep: Keeper[T], task: Task
) -> tuple[ClusterTotals, T]:
    centres, (number, rows) = shared(), task
    totals = ClusterTotals(*centres.shape)

    def tables() -> Iterator[pa.Table]:
        first = rows.start
        for table, matrix in _select(vectors, rows):
            labels, cosines = totals.assign(centres, first, table["text"].to_pylist(), matrix)
            yield with_columns(table, table.num_columns, cluster=labels, cosine=cosines)
            first += len(table)

    return totals, keep(number, tables())
