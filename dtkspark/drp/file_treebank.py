"""Treebank files as partitions of examples."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from dtkspark.drp.examples import Example
from dtkspark.drp.statistics import Products
from dtkspark.io.readers.records import Reject
from dtkspark.io.readers.splits import Split, input_bytes, plan_tasks
from dtkspark.pipeline.changes import check_unchanged
from dtkspark.pipeline.executor import Executor
from dtkspark.pipeline.reading import Input, TaskReader
from dtkspark.pipeline.rejects import placed_rejects
from dtkspark.syntax.tree import WORD, Tree

T = TypeVar("T")
R = TypeVar("R")
_MIN_ROWS_PER_PRODUCT = 4000


def product_tasks(executor: Executor, shape: tuple[int, int], n_rows: int) -> int:
    """Each task holds and shuffles a full copy of the products, so there is at most one a core."""
    count = min(executor.parallelism, n_rows // _MIN_ROWS_PER_PRODUCT)
    if executor.shared_memory:
        count = min(count, executor.shared_memory // 2 // (8 * shape[0] * sum(shape) + 2**28))
    return max(count, 1)


def sum_products(
    executor: Executor, tasks: Sequence[T], work: Callable[[T], Products], shape: tuple[int, int]
) -> Products:
    shapes = (shape[0], shape[0]), shape
    return Products(*executor.sum("Multiplying blocks", tasks, lambda task: work(task).matrices, shapes))


class FileTreebank:
    def __init__(self, executor: Executor, source: Input) -> None:
        self._executor, self._source = executor, source
        self.rejects: list[dict[str, Any]] = []

    def map(self, label: str, work: Callable[[Iterator[Example]], R]) -> list[R]:
        options, skips_errors = self._source.options, self._source.skips_errors

        def run(splits: Sequence[Split]) -> tuple[R, TaskReader]:
            reader = TaskReader(splits, options, skips_errors)
            return work(examples_of(reader)), reader

        tasks = plan_tasks(self._source.listing.sources, self._source.task_bytes(self._executor.parallelism))
        results, readers = zip(*self._executor.map(label, tasks, run), strict=True)
        check_unchanged(self._source.listing.sources)
        self.rejects = list(placed_rejects((each.splits, each.line_counts, each.rejects) for each in readers))
        if sum(each.n_items for each in readers) == len(self.rejects):
            raise self._source.no_records(next(iter(self.rejects), None))
        return list(results)

    def sum(
        self, work: Callable[[Iterator[Example]], Products], shape: tuple[int, int], n_rows: int
    ) -> Products:
        sources = self._source.listing.sources
        options, skips_errors = self._source.options, self._source.skips_errors
        count = self._source.partitions or product_tasks(self._executor, shape, n_rows)
        # Dealing out small pieces gives exactly that many tasks, of even size.
        pieces = plan_tasks(sources, max(1, input_bytes(sources) // (16 * count)))
        tasks = [
            [split for piece in pieces[i::count] for split in piece] for i in range(min(count, len(pieces)))
        ]
        products = sum_products(
            self._executor,
            tasks,
            lambda splits: work(examples_of(TaskReader(splits, options, skips_errors))),
            shape,
        )
        check_unchanged(self._source.listing.sources)
        return products


def examples_of(reader: TaskReader) -> Iterator[Example]:
    for record in reader:
        tree = record.value
        assert isinstance(tree, Tree)
        if WORD not in tree.arities:
            reason = "the tree has no words; put each word under its tag, as in (NN rain)"
            reader.reject(record.split, Reject(record.offset, record.line, reason, str(tree)))
            continue
        yield Example.of(tree)
