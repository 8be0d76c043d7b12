"""Get Spark: the caller's, spark-submit's, a Connect server's, or an embedded one."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from pyspark import SparkContext
from pyspark.sql import SparkSession

from dtkspark.spark.executors import SparkExecutor
from dtkspark.spark.failures import explained
from dtkspark.spark.startup.connect import connect, stop
from dtkspark.spark.startup.embedded import handle_interrupt, launch
from dtkspark.spark.startup.options import SparkOptions
from dtkspark.spark.startup.quiet import hush_accumulators, jvm_log, quiet_python
from dtkspark.spark.startup.submitted import join_submitted

__all__ = ["SparkOptions", "spark_executor", "spark_session"]


@contextmanager
def spark_session(options: SparkOptions, payload_mb: int = 0) -> Iterator[SparkSession]:
    with spark_executor(options, payload_mb) as executors:
        yield executors.spark


@contextmanager
def spark_executor(options: SparkOptions, payload_mb: int = 0) -> Iterator[SparkExecutor]:
    """Stops Spark only if it started it. ``payload_mb`` is what the job holds in the JVM at once."""
    with nullcontext() if options.verbose else quiet_python():
        existing = SparkSession.getActiveSession()
        if existing is not None or SparkContext._active_spark_context is not None:
            yield SparkExecutor(existing or SparkSession.builder.getOrCreate())
            return
        remote = options.master or options.conf.get("spark.remote") or os.environ.get("SPARK_REMOTE", "")
        with jvm_log(options) as log:
            on_interrupt = signal.getsignal(signal.SIGINT)
            with explained("Spark did not start"):
                if remote.startswith("sc://"):
                    executors = SparkExecutor(connect(remote, options))
                elif "PYSPARK_GATEWAY_PORT" in os.environ:
                    executors = SparkExecutor(join_submitted(options, log))
                else:
                    executors = SparkExecutor(launch(options, payload_mb, log))
            # pyspark's handler calls the JVM on a connection that is in use, and outlives the session.
            handle_interrupt(on_interrupt)
            if not options.verbose:
                hush_accumulators()
            try:
                yield executors
            finally:
                stop(executors)
