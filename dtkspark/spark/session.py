"""Get a Spark session: the caller's, spark-submit's, a Connect server's, or an embedded one."""

from __future__ import annotations

import logging
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.spark.failures import SparkFailure, explained
from dtkspark.spark.java import find_java_home

_LOOPBACK = "127.0.0.1"
_ON_THIS_MACHINE = re.compile(r"local|spark://(localhost|127\.)")
_BASE_HEAP_MB = 1024
_HEAP_MB_A_CORE = 192


@dataclass(frozen=True)
class SparkOptions:
    master: str | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    verbose: bool = False


@contextmanager
def spark_session(options: SparkOptions, payload_mb: int = 0) -> Iterator[SparkSession]:
    """Stops the session only if it started it. ``payload_mb`` is what the job holds in the JVM at once."""
    if not options.verbose:
        # These print each failure again, as JSON.
        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger", "py4j"):
            logging.getLogger(name).disabled = True
    existing = SparkSession.getActiveSession()
    if existing is not None or SparkContext._active_spark_context is not None:
        yield existing or SparkSession.builder.getOrCreate()
        return
    remote = options.master or os.environ.get("SPARK_REMOTE", "")
    with _jvm_log(options) as log:
        with explained("Spark did not start"):
            if remote.startswith("sc://"):
                spark = _connect(remote, options)
            elif "PYSPARK_GATEWAY_PORT" in os.environ:
                spark = _submitted(options)
            else:
                spark = _launch(options, payload_mb, log)
        try:
            yield spark
        finally:
            spark.stop()


@contextmanager
def _jvm_log(options: SparkOptions) -> Iterator[Path | None]:
    """A file for the JVM's output, which is kept only if Spark itself fails."""
    if options.verbose:
        yield None
        return
    descriptor, name = tempfile.mkstemp(prefix="dtkspark-", suffix=".log")
    os.close(descriptor)
    keep = False
    try:
        yield Path(name)
    except SparkFailure as failure:
        keep = os.path.getsize(name) > 0
        raise SparkFailure(f"{failure} Spark's log is in {name}.") if keep else failure from None
    finally:
        if not keep:
            os.unlink(name)


def _connect(url: str, options: SparkOptions) -> SparkSession:
    try:
        import grpc  # type: ignore[import-untyped] # noqa: F401
    except ImportError:
        raise DtkError('Spark Connect needs the "connect" extra: pip install "pyspark[connect]"') from None
    return SparkSession.builder.remote(url).config(map=dict(options.conf)).getOrCreate()


def _submitted(options: SparkOptions) -> SparkSession:
    SparkContext._ensure_initialized()  # a SparkConf sees spark-submit's settings only through the JVM
    conf = SparkConf()
    wanted = dict(options.conf) | ({"spark.master": options.master} if options.master else {})
    for key, value in wanted.items():
        if conf.get(key, value) != value:
            message = f"{key}={value} is ignored, since spark-submit has set it to {conf.get(key)}"
            warnings.warn(message, DtkWarning, stacklevel=2)
    quiet = not options.verbose and not _has_own_logging(conf)
    for key, value in (({"spark.log.level": "OFF"} if quiet else {}) | wanted).items():
        conf.setIfMissing(key, value)
    if quiet:
        # The setting above takes effect only after the first lines of start-up.
        SparkContext._jvm.org.apache.spark.util.Utils.setLogLevelIfNeeded(conf.get("spark.log.level"))  # type: ignore[union-attr]
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _has_own_logging(conf: SparkConf) -> bool:
    in_options = "log4j" in (conf.get("spark.driver.extraJavaOptions") or "")
    return in_options or any(_conf_folder().glob("log4j2.properties"))


def _launch(options: SparkOptions, payload_mb: int, log: Path | None) -> SparkSession:
    master = options.master or options.conf.get("spark.master", "local[*]")
    os.environ["JAVA_HOME"] = find_java_home()
    heap_mb = _BASE_HEAP_MB + _HEAP_MB_A_CORE * (os.cpu_count() or 1) + payload_mb
    ours = {"spark.driver.memory": f"{heap_mb}m", "spark.ui.showConsoleProgress": "false"}
    if _ON_THIS_MACHINE.match(master):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        ours |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
        ours |= {"spark.ui.enabled": "false"}
    theirs = _keys_in_spark_defaults()
    settings = {key: value for key, value in ours.items() if key not in theirs}
    conf = (
        SparkConf()
        .setAppName("dtkspark")
        .setAll([*settings.items(), *options.conf.items()])
        .setMaster(master)
    )
    if log is not None and SparkContext._gateway is None:
        with log.open("ab") as output:
            gateway = launch_gateway(conf, {"stdout": output, "stderr": output})
        SparkContext._ensure_initialized(gateway=gateway)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _conf_folder() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or Path(os.environ.get("SPARK_HOME", os.devnull), "conf"))


def _keys_in_spark_defaults() -> set[str]:
    file = _conf_folder() / "spark-defaults.conf"
    return (
        set(re.findall(r"(?m)^\s*(spark\.[^\s=:]+)", file.read_text(errors="replace")))
        if file.is_file()
        else set()
    )
