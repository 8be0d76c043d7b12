"""Choose where work runs: on Spark, or in this process if Spark's start would take longer than the work.

pyspark is imported late, since such work does not need it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import pyarrow as pa

from dtkspark.io.stores.hadoop_settings import UMASK, using_umask
from dtkspark.pipeline.executor import Executor
from dtkspark.spark.startup.options import SparkOptions, conf_folder

# The model is not open yet. This is only a ceiling, and holds that of the largest --dim.
_EARLY_PAYLOAD_MB = 10_000
_UMASK = f"spark.hadoop.{UMASK}"
_SPARK_VARIABLES = ("PYSPARK_GATEWAY_PORT", "PYSPARK_SUBMIT_ARGS", "SPARK_REMOTE")


class Launcher(ExitStack):
    """Starts Spark when work first needs it, and stops it at the end of the ``with`` block."""

    def __init__(self, options: SparkOptions, uses_spark: bool | None = None) -> None:
        """``uses_spark`` is None unless the user has settled it."""
        super().__init__()
        self._options, self._uses_spark = options, uses_spark
        self._started: Executor | None = None
        self.enter_context(using_umask(options.conf.get(_UMASK)))  # --out is made before Spark starts

    def launch(self, is_small: bool, payload_mb: int) -> Executor:
        if self._started:
            return self._started
        if self._uses_spark is False or (is_small and not self._uses_spark and not self._is_asked_for()):
            return _InThisProcess()
        self._started = self._start(payload_mb)
        return self._started

    def spread(self, label: str, items: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
        """Run tasks that come before a job, such as looking at very many files."""
        return self.launch(False, _EARLY_PAYLOAD_MB).map(label, items, work)

    def _start(self, payload_mb: int) -> Executor:
        from dtkspark.spark.failures import explained
        from dtkspark.spark.session import spark_executor

        executor = self.enter_context(spark_executor(self._options, payload_mb))
        self.enter_context(explained())
        self.enter_context(using_umask(executor.setting(_UMASK)))
        return executor

    def _is_asked_for(self) -> bool:
        """Whether a flag or a setting speaks of Spark, or this process has it already."""
        if self._options != SparkOptions() or any(map(os.environ.get, _SPARK_VARIABLES)):
            return True
        if (conf_folder() / "spark-defaults.conf").is_file():
            return True
        if "pyspark" not in sys.modules:
            return False
        from pyspark import SparkContext
        from pyspark.sql import SparkSession

        return bool(SparkSession.getActiveSession() or SparkContext._active_spark_context)


class _InThisProcess(Executor):
    def for_output(self, schema: pa.Schema) -> pa.Schema:
        if not any(field.metadata for field in schema):  # only a column that Spark wrote needs its footer
            return schema
        from dtkspark.spark.sql_types import with_spark_footer

        return with_spark_footer(schema)
