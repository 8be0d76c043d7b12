"""What runs tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from dtkspark.messages.progress import step

T = TypeVar("T")
R = TypeVar("R")
Matrices = Sequence[NDArray[np.float64]]


class Executor:
    """Runs tasks one after another in this process. Its subclass ``SparkExecutor`` runs them on Spark."""

    @property
    def parallelism(self) -> int:
        """How many tasks run at once."""
        return 1

    @property
    def shared_memory(self) -> int | None:
        """This machine's memory in bytes, if several tasks run on it at once."""
        return None

    def map(self, label: str, items: Sequence[T], work: Callable[[T], R]) -> list[R]:
        """``work(item)`` for each item, as one task each, in order. ``label`` heads the progress bar."""
        results: list[R] = []
        # One thread, as on Spark, since the number of threads can change the rounding.
        with step(label, len(items), results.__len__), threadpool_limits(1):
            results.extend(map(work, items))
        return results

    def sum(
        self, label: str, items: Sequence[T], work: Callable[[T], Matrices], shapes: Sequence[tuple[int, int]]
    ) -> Matrices:
        """The sums of the tasks' matrices, which are too large to hold a copy for each task."""
        totals = [np.zeros(shape) for shape in shapes]

        def add(item: T) -> None:
            for total, matrix in zip(totals, work(item), strict=True):
                total += matrix

        self.map(label, items, add)
        return totals

    @contextmanager
    def share(self, value: T, reload: Callable[[], T] | None = None) -> Iterator[Callable[[], T]]:
        """A function that gives a large ``value`` in a task. ``reload`` makes it where it cannot be sent."""
        yield lambda: value

    def for_output(self, schema: pa.Schema) -> pa.Schema:
        """The schema with what other programs need to read its columns back."""
        return schema


Launch = Callable[[bool, int], Executor]
"""Gives the executor for some work, from whether it is small, and the megabytes that it sends to tasks.

It may start Spark, so work calls it only after checking all that it can.
"""


def in_this_process(is_small: bool, payload_mb: int) -> Executor:
    return Executor()
