"""``cluster``: MLlib fits k-means on reduced rows, and Python workers assign every row of the folder."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.ml.clustering import KMeans
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, FloatType, StructType

from dtkspark.analysis.clusters.kmeans import MAX_ROUNDS, SETTLED, STARTS, Floats, by_size
from dtkspark.analysis.clusters.result import Clusters, stored_forms
from dtkspark.analysis.clusters.steps import ClusterSettings, Sample, analyse
from dtkspark.analysis.clusters.totals import Totals
from dtkspark.analysis.explain import Decoder
from dtkspark.errors import MachineFailure, unshared, write_failure
from dtkspark.io.batching import in_batches
from dtkspark.io.folders.cluster_folder import ClusterFolder, stage_part
from dtkspark.io.folders.commit import Plan, Receipt
from dtkspark.io.folders.vector_folder import RowNumbers, VectorFolder, vector_column, with_columns
from dtkspark.io.location import locate
from dtkspark.messages.progress import step
from dtkspark.pipeline.job import Output, Summary
from dtkspark.spark.executors import Executors
from dtkspark.spark.failures import explained
from dtkspark.spark.session import SparkOptions, spark_executors

_FLOATS_A_TASK = 2**28
_LEAST_FLOATS_A_TASK = 2**22
_FLOATS_A_KMEANS_TASK = 2**22
_BYTES_A_WAVE = 2**26  # of totals, on their way to the driver
_HEAP_BYTES_A_FLOAT = 16  # MLlib holds doubles, beside the cached floats
_MOST_HEAP_MB = 2048  # beyond this, Spark keeps the rows on disk


def cluster_folder(
    folder: VectorFolder,
    settings: ClusterSettings,
    decoder: Decoder | None,
    output: Output,
    spark_options: SparkOptions,
    partitions: int | None,
) -> tuple[Summary, Clusters]:
    target = ClusterFolder(locate(output.path))
    target.check(folder, output.overwrite)
    rows, width = settings.fitted_shape(folder.rows, folder.width)
    heap_mb = min(rows * width * _HEAP_BYTES_A_FLOAT // 2**20, _MOST_HEAP_MB)
    with spark_executors(replace(spark_options, computes_in_jvm=True), heap_mb) as executors, target.staged():
        started = time.perf_counter()
        engine = _SparkEngine(executors, folder, _plan_tasks(folder, executors, partitions), target)
        clusters = analyse(engine, folder, settings, decoder)
        target.commit(folder, engine.receipts, clusters.centroids, *stored_forms(clusters))
    return Summary(target.out.name, folder.rows, 0, time.perf_counter() - started), clusters


def _plan_tasks(folder: VectorFolder, executors: Executors, partitions: int | None) -> list[range]:
    floats = folder.rows * folder.width
    usual = max(min(2 * executors.parallelism, floats // _LEAST_FLOATS_A_TASK), -(-floats // _FLOATS_A_TASK))
    count = min(partitions or usual, folder.rows)
    return [range(*ends) for ends in pairwise(folder.rows * task // count for task in range(count + 1))]


@dataclass
class _SparkEngine:
    executors: Executors
    folder: VectorFolder
    tasks: list[range]
    target: ClusterFolder
    receipts: list[Receipt] = field(default_factory=list)

    def collect(self, sample: Sample) -> Floats:
        found = self.executors.map("Sampling", self.tasks, partial(_sampled_rows, self.folder, sample))
        return np.concatenate([rows for batches in found for rows in batches])

    def fit(self, sample: Sample, k: int) -> Floats:
        width = self.folder.width if sample.basis is None else sample.basis.shape[1]
        # MLlib refuses an array that may hold nulls.
        schema = StructType().add("row", "long").add("features", ArrayType(FloatType(), containsNull=False))
        with self.executors.share(sample) as on_worker:
            batches = partial(_feature_batches, self.folder, on_worker)
            frame = self.executors.frame(self.tasks, batches, schema)
            # MLlib's start depends on the partitions, so they are set by the data alone.
            count = 1 + int(sample.share * self.folder.rows * width) // _FLOATS_A_KMEANS_TASK
            frame = frame.repartition(count, "row").sortWithinPartitions("row").drop("row").persist()
            try:
                with self.executors.running("Reducing", len(self.tasks)):
                    frame.count()
                with explained(), step(f"k-means, k = {k}"):
                    return _mllib_centres(frame, k, sample.seed)
            finally:
                with explained():
                    frame.unpersist()

    def assign(self, centres: Floats) -> Totals:
        overall = Totals(*centres.shape)
        waves = list(in_batches(enumerate(self.tasks), max(_BYTES_A_WAVE // overall.sums.nbytes, 1)))
        with self.executors.share(centres) as on_worker:
            work = partial(_assign, self.folder, on_worker, self.target.out.name, self.target.plan)
            for number, wave in enumerate(waves, 1):
                label = "Assigning" + f", step {number} of {len(waves)}" * (len(waves) > 1)
                for receipt, totals in self.executors.map(label, wave, work):
                    self.receipts.append(receipt)
                    overall.add(totals)
        return overall


def _mllib_centres(frame: DataFrame, k: int, seed: int) -> Floats:
    """The best of several starts."""
    means = KMeans(k=k, distanceMeasure="cosine", maxIter=MAX_ROUNDS, tol=SETTLED, solver="block")
    models = [means.setSeed(seed * STARTS + start).fit(frame) for start in range(STARTS)]
    best = min(models, key=lambda model: model.summary.trainingCost)
    centres = np.array(best.clusterCenters(), np.float32)
    return by_size(centres, np.array(best.summary.clusterSizes[: len(centres)]))


def _select(folder: VectorFolder, rows: RowNumbers) -> Iterator[tuple[pa.Table, Floats]]:
    if not folder.location.exists():
        raise unshared(folder.location)
    return folder.select(rows)


def _sampled_rows(folder: VectorFolder, sample: Sample, task: range) -> list[Floats]:
    return [sample.reduce(vectors) for _, vectors in _select(folder, sample.among(task))]


def _feature_batches(
    folder: VectorFolder, shared: Callable[[], Sample], task: range
) -> Iterator[pa.RecordBatch]:
    sample, read = shared(), 0
    numbers = sample.among(task)
    for _, vectors in _select(folder, numbers):
        rows = sample.project(vectors)
        batch = pa.record_batch({"row": numbers[read : read + len(rows)], "features": vector_column(rows)})
        yield batch.filter(rows.any(axis=1))
        read += len(rows)


def _assign(
    folder: VectorFolder, shared: Callable[[], Floats], out: str, plan: Plan, task: tuple[int, range]
) -> tuple[Receipt, Totals]:
    centres, (number, rows) = shared(), task
    totals, staging = Totals(*centres.shape), ClusterFolder(locate(out)).assignments
    if not staging.folder.exists():
        raise unshared(locate(out))

    def tables() -> Iterator[pa.Table]:
        first = rows.start
        for table, vectors in _select(folder, rows):
            labels, cosines = totals.assign(centres, first, table["text"].to_pylist(), vectors)
            yield with_columns(table, table.num_columns, cluster=labels, cosine=cosines)
            first += len(table)

    try:
        return stage_part(staging, plan, number, tables()), totals
    except OSError as error:
        raise MachineFailure(write_failure(out, error)) from None
