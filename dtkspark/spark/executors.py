"""Run Python functions as Spark tasks, on classic Spark or over Spark Connect."""

from __future__ import annotations

import gc
import math
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark import SparkContext, TaskContext
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from threadpoolctl import threadpool_limits

from dtkspark.algebra.devices import device_name, using_device
from dtkspark.caching import cached_property
from dtkspark.messages.progress import step
from dtkspark.pipeline.executor import Executor, Matrices
from dtkspark.spark import tiles
from dtkspark.spark.artifacts import sent_over_connect
from dtkspark.spark.cores import expected_cores
from dtkspark.spark.failures import SPARK_ERRORS, explained, sent_to_driver
from dtkspark.spark.same_code import on_same_code
from dtkspark.spark.sql_types import with_spark_footer

T = TypeVar("T")
R = TypeVar("R")
# A Connect client cannot ask how many cores the server has.
_CONNECT_PARALLELISM = 8
# Tasks make millions of small lists and no cycles, so frequent collections only cost time.
_GC_THRESHOLD = 100_000
_TILES_PER_REDUCER = 8  # the driver's JVM holds several copies of two reducers' results at once


def is_connect(spark: SparkSession | SparkContext) -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


class SparkExecutor(Executor):
    def __init__(self, entry: SparkSession | SparkContext) -> None:
        self.entry = entry
        self.is_connect = is_connect(entry)

    @property
    def spark(self) -> SparkSession:
        """Made on first use, since the SQL engine takes seconds to start and most jobs never need it."""
        if isinstance(self.entry, SparkContext):
            with explained("Spark did not start"):
                self.entry = SparkSession(self.entry)
        return self.entry

    @property
    def _context(self) -> SparkContext:
        return self.entry if isinstance(self.entry, SparkContext) else self.entry.sparkContext

    def setting(self, key: str) -> str | None:
        if not self.is_connect:
            return self._context.getConf().get(key, None)
        with suppress(AnalysisException):  # a managed server may hide its settings
            return self.spark.conf.get(key, None)
        return None

    @cached_property
    def parallelism(self) -> int:
        if self.is_connect:
            return int(self.setting("spark.default.parallelism") or _CONNECT_PARALLELISM)
        with explained():
            return expected_cores(self._context)

    @property
    def shared_memory(self) -> int | None:
        if self.is_connect or not str(self._context.master).startswith("local") or os.name != "posix":
            return None
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")

    @contextmanager
    def share(self, value: T, reload: Callable[[], T] | None = None) -> Iterator[Callable[[], T]]:
        """A worker receives it once. Spark Connect has no broadcast, so there it is reloaded or uploaded."""
        if self.is_connect:
            yield reload or sent_over_connect(self.spark, value)
            return
        with explained():
            broadcast = self._context.broadcast(value)
        try:
            yield lambda: broadcast.value
        finally:
            with suppress(*SPARK_ERRORS, OSError):
                broadcast.destroy()

    def frame(
        self, items: Sequence[T], work: Callable[[T], Iterable[pa.RecordBatch]], schema: Any
    ) -> DataFrame:
        """A lazy DataFrame in which partition i holds the batches of ``work(items[i])``."""
        # Pickled one by one, so that a task unpickles only its own.
        packed, device = [pickle.dumps(item) for item in items], device_name()

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for index in [index for batch in batches for index in batch["id"].to_pylist()]:
                with as_task(device):
                    yield from work(pickle.loads(packed[index]))

        return self.spark.range(len(items), numPartitions=len(items)).mapInArrow(on_same_code(run), schema)

    def map(self, label: str, items: Sequence[T], work: Callable[[T], R]) -> list[R]:
        with self.running(label, len(items)):
            return list(map(pickle.loads, self._collect(items, lambda item: pickle.dumps(work(item)))))

    def sum(
        self, label: str, items: Sequence[T], work: Callable[[T], Matrices], shapes: Sequence[tuple[int, int]]
    ) -> Matrices:
        totals = [np.zeros(shape) for shape in shapes]
        n_reducers = math.ceil(sum(total.size for total in totals) / (tiles.SIDE**2 * _TILES_PER_REDUCER))
        pieces = self.frame(items, lambda item: tiles.cut(work(item)), tiles.SCHEMA)
        shuffled = pieces.repartition(max(n_reducers, 1), *tiles.KEY)
        sums = shuffled.mapInArrow(on_same_code(tiles.add_up), tiles.SCHEMA)
        with self.running(label, len(items)):
            for row in sums.toLocalIterator(prefetchPartitions=True):
                tiles.put(row, totals)
        return totals

    def for_output(self, schema: pa.Schema) -> pa.Schema:
        return with_spark_footer(schema)

    def _collect(self, items: Sequence[T], work: Callable[[T], bytes]) -> list[bytes]:
        """An RDD needs no SQL engine, and sends a task only its own item. Spark Connect has none."""
        if self.is_connect:
            return self._collect_frame(items, work)
        device = device_name()

        def run(item: T) -> bytes:
            with as_task(device):
                return work(item)

        return self._context.parallelize(items, len(items) or 1).map(on_same_code(run)).collect()

    def _collect_frame(self, items: Sequence[T], work: Callable[[T], bytes]) -> list[bytes]:
        def run(item: T) -> Iterator[pa.RecordBatch]:
            yield pa.record_batch({"result": pa.array([work(item)], pa.binary())})

        return [row.result for row in self.frame(items, run, "result binary").collect()]

    @contextmanager
    def running(self, label: str, n_tasks: int) -> Iterator[None]:
        """Around an action: show how many of its tasks are done, and explain a failure."""
        finished = 0

        def on_progress(stages: Any, **_: Any) -> None:
            nonlocal finished
            finished = sum(stage.num_completed_tasks for stage in stages or ())

        def count_finished() -> int:
            nonlocal finished
            if self.is_connect:
                return finished
            with suppress(*SPARK_ERRORS, ConnectionError):  # the action itself reports a lost JVM
                tracker = self._context.statusTracker()
                stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
                finished = max([finished, *(stage.numCompletedTasks for stage in stages)])
            return finished

        if self.is_connect:
            self.spark.registerProgressHandler(on_progress)  # type: ignore[arg-type]
        try:
            with explained(), step(label, n_tasks, count_finished):
                yield
        finally:
            if self.is_connect:
                self.spark.removeProgressHandler(on_progress)  # type: ignore[arg-type]


@cache
def _freeze_once() -> None:
    """Spark collects after every task, and would walk all the imported modules each time."""
    gc.collect()
    gc.freeze()


@contextmanager
def as_task(device: str = "cpu") -> Iterator[None]:
    """Keep to the task's own cores and GPU, and send clear errors to the driver."""
    context = TaskContext.get()
    gpus = context.resources().get("gpu") if context else None
    _freeze_once()
    thresholds = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        with (
            sent_to_driver(),
            threadpool_limits(max(1, int(context.cpus())) if context else 1),
            using_device(device, gpus.addresses[0] if gpus and gpus.addresses else None),
        ):
            yield
    finally:
        gc.set_threshold(*thresholds)
