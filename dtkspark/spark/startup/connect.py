"""A session on a Spark Connect server."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.spark.executors import SparkExecutor
from dtkspark.spark.failures import SPARK_ERRORS, root_cause
from dtkspark.spark.release import spark_release
from dtkspark.spark.startup.options import SparkOptions

# A session accepts any key that Spark has not registered, such as spark.executorEnv.*, but heeds few:
# SQL's, Hadoop's own, and the one by which dtkspark plans.
_OF_A_SESSION = re.compile(r"(?!spark\.)|spark\.sql\.|spark\.default\.parallelism$")
_SECRET = re.compile(r"secret|password|token|key|credential|connection", re.IGNORECASE)


def connect(url: str, options: SparkOptions) -> SparkSession:
    if spark_release() < (4, 0):
        raise DtkError(
            "jobs over Spark Connect need Spark 4, and this pyspark is {}.{}; ".format(*spark_release())
            + "use spark-submit, or a client with pyspark 4 and no older SPARK_HOME"
        )
    try:
        import pyspark.sql.connect.session  # noqa: F401
    except ImportError:
        raise DtkError('Spark Connect needs the "connect" extra: pip install "pyspark[connect]"') from None
    spark = SparkSession.builder.remote(url).create()
    patient = spark.client.get_retry_policies()
    _be_impatient(spark)
    try:
        _ = spark.version
    except SPARK_ERRORS as error:
        stop(SparkExecutor(spark))
        address = url.partition(";")[0].rstrip("/")  # a token may follow
        raise DtkError(
            f"cannot use the Spark Connect server at {address} ({root_cause(str(error))}); "
            "check the address, and that the server is running"
        ) from None
    spark.client.set_retry_policies(patient)
    for key, value in options.conf.items():
        if key != "spark.remote":
            _set_on_server(spark, key, value)
    return spark


def _be_impatient(spark: SparkSession) -> None:
    """By default a Connect client waits ten minutes, in silence, for a server that is not there."""
    from pyspark.sql.connect.client.retries import DefaultPolicy

    spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])


def _set_on_server(spark: SparkSession, key: str, value: str) -> None:
    if _OF_A_SESSION.match(key) or spark.conf.isModifiable(key):
        with suppress(AnalysisException):
            spark.conf.set(key, value)
            return
    shown = key if _SECRET.search(key) else f"{key}={value}"
    message = f"{shown} is ignored, since a Spark Connect server fixes it when it starts"
    warnings.warn(message, DtkWarning, stacklevel=2)


def stop(executors: SparkExecutor) -> None:
    """If Spark has died, the error that says so is already on its way."""
    with warnings.catch_warnings(action="ignore"), suppress(*SPARK_ERRORS, ConnectionError):
        if executors.is_connect:
            _be_impatient(executors.spark)
        executors.entry.stop()
