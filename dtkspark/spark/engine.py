"""Run a job of the pipeline on Spark, or without it if Spark's start would take longer than the job.

pyspark is imported late, since such a job does not need it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from threadpoolctl import threadpool_limits

from dtkspark.io.folders.commit import Staging
from dtkspark.io.location import is_remote, locate
from dtkspark.io.readers.sources import Spread
from dtkspark.pipeline.job import Engine, Summary, VectorJob
from dtkspark.pipeline.steps import Step
from dtkspark.pipeline.task import Task, TaskSetup
from dtkspark.spark.startup.options import SparkOptions, conf_folder

if TYPE_CHECKING:
    from dtkspark.spark.executors import Executors

# The model is not open yet. This is only a ceiling, and holds that of the largest --dim.
_EARLY_PAYLOAD_MB = 10_000
_SPARK_VARIABLES = ("PYSPARK_GATEWAY_PORT", "PYSPARK_SUBMIT_ARGS", "SPARK_REMOTE")
_started_early: ContextVar[Executors | None] = ContextVar("started_early", default=None)


@contextmanager
def spark_on_demand(options: SparkOptions) -> Iterator[Spread]:
    """Tasks for work that comes before a job. The first starts Spark, which the job then uses too."""
    with ExitStack() as stack:

        def spread(label: str, items: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
            from dtkspark.spark.session import spark_executors

            if not (executors := _started_early.get()):
                executors = stack.enter_context(spark_executors(options, _EARLY_PAYLOAD_MB))
                stack.callback(_started_early.reset, _started_early.set(executors))
            return executors.map(label, items, work)

        yield spread


def run_job(
    job: VectorJob, options: SparkOptions, reload: Callable[[], Step] | None = None, payload_mb: int = 0
) -> Summary:
    """``reload`` makes the vectorizer on a worker that gets no broadcast."""
    path = job.output.path
    if job.output.writer != "spark" or not is_remote(path):  # what can be settled without starting Spark
        if done := job.check(Staging(locate(path))):
            return done
        locate(path).check_can_write()
    if job.is_small and not _asks_for_spark(job, options):
        with threadpool_limits(1):  # as in a task, since the number of threads can change the rounding
            return job.run_here(_with_footer if job.input.listing.kept_schema else pa.schema)
    return _on_spark(job, options, reload, payload_mb)


def _asks_for_spark(job: VectorJob, options: SparkOptions) -> bool:
    """Whether a flag or a setting speaks of Spark, or this process has it already."""
    if options != SparkOptions() or job.output.writer == "spark" or job.input.partitions:
        return True
    if any(map(os.environ.get, _SPARK_VARIABLES)) or (conf_folder() / "spark-defaults.conf").is_file():
        return True
    if "pyspark" not in sys.modules:
        return False
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    return bool(_started_early.get() or SparkSession.getActiveSession() or SparkContext._active_spark_context)


def _with_footer(schema: pa.Schema) -> pa.Schema:
    from dtkspark.spark.sql_types import with_spark_footer

    return with_spark_footer(schema)


def _on_spark(
    job: VectorJob, options: SparkOptions, reload: Callable[[], Step] | None, payload_mb: int
) -> Summary:
    from dtkspark.spark.failures import explained
    from dtkspark.spark.hadoop import HadoopLocation
    from dtkspark.spark.session import spark_executors
    from dtkspark.spark.spark_writer import write_through_spark

    path, uses_spark_writer = job.output.path, job.output.writer == "spark"
    early = _started_early.get()
    with nullcontext(early) if early else spark_executors(options, payload_mb) as executors, explained():
        has_jvm = uses_spark_writer and is_remote(path) and not executors.is_connect
        staging = Staging(HadoopLocation.of(executors.spark, path) if has_jvm else locate(path))
        if done := job.check(staging):
            return done

        def write(setup: TaskSetup, tasks: Sequence[Task]) -> None:
            with executors.share(job.vectorizer, reload) as vectorizer:
                setup = replace(setup, vectorizer=vectorizer)
                if uses_spark_writer:
                    write_through_spark(executors, staging, setup, tasks)
                else:
                    executors.map(
                        job.activity, tasks, replace(setup, schema=_with_footer(setup.schema)).write
                    )

        return job.run(staging, Engine(executors.parallelism, executors.map, _with_footer), write)
