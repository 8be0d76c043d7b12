"""A session in the JVM that spark-submit started."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.sql import SparkSession

from dtkspark.errors import DtkWarning
from dtkspark.spark.startup.options import SparkOptions, conf_folder


def in_cluster_mode() -> bool:
    SparkContext._ensure_initialized()
    conf = SparkConf()
    return (
        conf.get("spark.submit.deployMode") == "cluster"
        or conf.get("spark.kubernetes.submitInDriver") == "true"
    )


def join_submitted(options: SparkOptions, log: Path | None) -> SparkSession:
    SparkContext._ensure_initialized()  # a SparkConf sees spark-submit's settings only through the JVM
    conf = SparkConf()
    wanted = dict(options.conf) | ({"spark.master": options.master} if options.master else {})
    for key, value in wanted.items():
        if conf.get(key, value) != value:
            message = f"{key}={value} is ignored, since spark-submit has set it to {conf.get(key)}"
            warnings.warn(message, DtkWarning, stacklevel=2)
        conf.setIfMissing(key, value)
    if log is None or _has_own_logging(conf):
        return SparkSession.builder.config(conf=conf).getOrCreate()
    with _log4j_into(log, SparkContext._jvm):
        spark = SparkSession.builder.config(conf=conf).getOrCreate()
    spark.sparkContext.setLogLevel("WARN")
    return spark


@contextmanager
def _log4j_into(log: Path, jvm: Any) -> Iterator[None]:
    """A new SparkContext reloads log4j's defaults, so a level that is set beforehand does not last.

    But the console appender that it then makes keeps whatever System.err is at that moment.
    """
    log4j, system = jvm.org.apache.logging.log4j.core.config, jvm.java.lang.System
    log4j.Configurator.reconfigure(log4j.NullConfiguration())  # or the old appender would be reused
    terminal = system.err
    system.setErr(jvm.java.io.PrintStream(str(log)))
    try:
        yield
    finally:
        system.setErr(terminal)


def _has_own_logging(conf: SparkConf) -> bool:
    """In cluster mode the driver's log is all that a user has, and it reaches no terminal."""
    return (
        conf.contains("spark.log.level")
        or in_cluster_mode()
        or "log4j" in (conf.get("spark.driver.extraJavaOptions") or "")
        or (conf_folder() / "log4j2.properties").is_file()
    )
