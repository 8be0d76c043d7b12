"""Run a job of the pipeline on Spark."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from dtkspark.io.folders.commit import Staging
from dtkspark.io.location import is_remote, locate
from dtkspark.pipeline.job import Engine, Summary, VectorJob
from dtkspark.pipeline.steps import Step
from dtkspark.pipeline.task import Task, TaskSetup
from dtkspark.spark.failures import explained
from dtkspark.spark.hadoop import HadoopLocation
from dtkspark.spark.session import SparkOptions, spark_executors
from dtkspark.spark.spark_writer import write_through_spark
from dtkspark.spark.sql_types import with_spark_footer


def run_job(
    job: VectorJob, options: SparkOptions, reload: Callable[[], Step] | None = None, payload_mb: int = 0
) -> Summary:
    """``reload`` makes the vectorizer on a worker that gets no broadcast."""
    path, uses_spark_writer = job.output.path, job.output.writer == "spark"
    through_hadoop = uses_spark_writer and is_remote(path)
    if not through_hadoop:  # what can be settled without starting Spark
        if done := job.check(Staging(locate(path))):
            return done
        locate(path).check_can_write()
    with spark_executors(options, payload_mb) as executors, explained():
        has_jvm = through_hadoop and not executors.is_connect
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
                        job.activity, tasks, replace(setup, schema=with_spark_footer(setup.schema)).write
                    )

        return job.run(staging, Engine(executors.parallelism, executors.map, with_spark_footer), write)
