"""A DataFrame of bracketed trees as partitions of examples."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

from dtkspark.algebra.devices import device_name
from dtkspark.drp.examples import Example
from dtkspark.drp.file_treebank import product_tasks, sum_products
from dtkspark.drp.statistics import Products
from dtkspark.errors import RecordError
from dtkspark.ml.cells import Cell, bad_row, read_cell
from dtkspark.pipeline.values import Reading
from dtkspark.spark.executors import SparkExecutor, as_task
from dtkspark.spark.same_code import on_same_code
from dtkspark.syntax.items import TREES
from dtkspark.syntax.tree import WORD, Tree

R = TypeVar("R")


@dataclass(frozen=True)
class TreeReader:
    column: str
    """Its name in messages."""
    raw_labels: bool
    skips_errors: bool

    def examples(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Example]:
        reading = Reading(read_as=TREES, raw_labels=self.raw_labels)
        for batch in batches:
            for text in batch.column(0).to_pylist():
                try:
                    tree = read_cell(Cell(text), reading)
                    if not isinstance(tree, Tree) or WORD not in tree.arities:
                        raise RecordError("the tree has no words; put each under its tag, as in (NN rain)")
                except RecordError as error:
                    if not self.skips_errors:
                        raise bad_row(self.column, text, error) from None
                else:
                    yield Example.of(tree)


class _Partitions(SparkExecutor):
    """Its tasks are a DataFrame's partitions, and each task's item is its own examples."""

    def __init__(self, trees: DataFrame, reader: TreeReader) -> None:
        super().__init__(trees.sparkSession)
        self._trees, self._reader = trees, reader

    def frame(
        self, items: Sequence[Any], work: Callable[[Any], Iterable[pa.RecordBatch]], schema: Any
    ) -> DataFrame:
        reader, device = self._reader, device_name()

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            with as_task(device):
                yield from work(reader.examples(batches))

        return self._trees.mapInArrow(on_same_code(run), schema)

    def _collect(self, items: Sequence[Any], work: Callable[[Any], bytes]) -> list[bytes]:
        return self._collect_frame(items, work)


@dataclass(frozen=True)
class FrameTreebank:
    trees: DataFrame
    """Its first column holds the strings."""
    reader: TreeReader

    def map(self, label: str, work: Callable[[Iterator[Example]], R]) -> list[R]:
        return _Partitions(self.trees, self.reader).map(label, [], work)

    def sum(
        self, work: Callable[[Iterator[Example]], Products], shape: tuple[int, int], n_rows: int
    ) -> Products:
        count = product_tasks(SparkExecutor(self.trees.sparkSession), shape, n_rows)
        return sum_products(_Partitions(self.trees.repartition(count), self.reader), [], work, shape)

    def count_bad_rows(self) -> int:
        return self.trees.count() - sum(self.map("Counting trees", lambda examples: sum(1 for _ in examples)))
