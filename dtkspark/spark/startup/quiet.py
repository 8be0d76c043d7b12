"""Keep the logs of Spark and its Python client off the terminal."""

from __future__ import annotations

import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyspark import SparkContext

from dtkspark.errors import MachineFailure
from dtkspark.spark.release import spark_release
from dtkspark.spark.startup.options import SparkOptions


def hush_accumulators() -> None:
    """No job uses them, but their server prints a traceback if the JVM dies."""
    if server := getattr(SparkContext._active_spark_context, "_accumulatorServer", None):
        server.handle_error = lambda *_: None


@contextmanager
def quiet_python() -> Iterator[None]:
    """pyspark logs each failure again as JSON, and py4j logs a traceback on Ctrl-C or a lost JVM."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.name == "root" and Path(record.pathname).parent.name != "py4j"

    loggers = list(map(logging.getLogger, ("", "py4j.java_gateway", "py4j.clientserver")))
    if spark_release() >= (4, 0):
        from pyspark.logger import PySparkLogger

        # By its own class, which pyspark expects of these two.
        loggers += [PySparkLogger.getLogger(f"{api}QueryContextLogger") for api in ("DataFrame", "SQL")]
    # mapInArrow asks for pandas, but no job's data passes through it.
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
    for logger in loggers:
        logger.addFilter(is_wanted)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_wanted)


@contextmanager
def jvm_log(options: SparkOptions) -> Iterator[Path | None]:
    """A file for the JVM's output, which is kept only if Spark itself fails."""
    if options.verbose:
        yield None
        return
    descriptor, name = tempfile.mkstemp(prefix="dtkspark-", suffix=".log")
    os.close(descriptor)
    keep = False
    try:
        yield Path(name)
    except MachineFailure as failure:
        keep = os.path.getsize(name) > 0
        if keep:
            raise MachineFailure(f"{failure} Spark's log is in {name}.") from failure
        raise
    finally:
        if not keep:
            with suppress(OSError):  # Windows refuses while the JVM has it open
                os.unlink(name)
