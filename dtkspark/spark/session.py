"""Get a Spark session: the caller's, spark-submit's, a Connect server's, or an embedded one."""

from __future__ import annotations

import logging
import os
import re
import signal
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.errors import AnalysisException, PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.spark.cluster import is_connect
from dtkspark.spark.failures import SPARK_ERRORS, SparkFailure, explained, root_cause
from dtkspark.spark.java import find_java_home

_LOOPBACK = "127.0.0.1"
_ON_THIS_MACHINE = re.compile(r"local|spark://(localhost|127\.)")
_JVM_REMARKS = re.compile(r"(?m)^(WARNING|Picked up|Error: (Could not create|A fatal exception)).*")
_BASE_HEAP_MB = 1024
_HEAP_MB_A_CORE = 192
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class SparkOptions:
    master: str | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    verbose: bool = False


@contextmanager
def spark_session(options: SparkOptions, payload_mb: int = 0) -> Iterator[SparkSession]:
    """Stops the session only if it started it. ``payload_mb`` is what the job holds in the JVM at once."""
    with nullcontext() if options.verbose else _quiet_python():
        existing = SparkSession.getActiveSession()
        if existing is not None or SparkContext._active_spark_context is not None:
            yield existing or SparkSession.builder.getOrCreate()
            return
        remote = options.master or options.conf.get("spark.remote") or os.environ.get("SPARK_REMOTE", "")
        with _jvm_log(options) as log:
            on_interrupt = signal.getsignal(signal.SIGINT)
            with explained("Spark did not start"):
                if remote.startswith("sc://"):
                    spark = _connect(remote, options)
                elif "PYSPARK_GATEWAY_PORT" in os.environ:
                    spark = _submitted(options, log)
                else:
                    spark = _launch(options, payload_mb, log)
            # pyspark's handler calls the JVM on a connection that is in use, and outlives the session.
            _handle_interrupt(on_interrupt)
            if not options.verbose:
                _hush_accumulators()
            try:
                yield spark
            finally:
                _stop(spark)


def _stop(spark: SparkSession) -> None:
    """If Spark has died, the error that says so is already on its way."""
    with warnings.catch_warnings(action="ignore"), suppress(*SPARK_ERRORS, ConnectionError):
        if is_connect(spark):
            _be_impatient(spark)
        spark.stop()


def _hush_accumulators() -> None:
    """No job uses them, but their server prints a traceback if the JVM dies."""
    if server := getattr(SparkContext._active_spark_context, "_accumulatorServer", None):
        server.handle_error = lambda *_: None


def _handle_interrupt(handler: Any) -> None:
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _quiet_python() -> Iterator[None]:
    """pyspark logs each failure again as JSON, and py4j logs a traceback on Ctrl-C or a lost JVM."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.name == "root" and Path(record.pathname).parent.name != "py4j"

    # By its own class, which pyspark expects of these two.
    loggers = [PySparkLogger.getLogger(f"{api}QueryContextLogger") for api in ("DataFrame", "SQL")]
    loggers += map(logging.getLogger, ("", "py4j.java_gateway", "py4j.clientserver"))  # type: ignore[arg-type]
    for logger in loggers:
        logger.addFilter(is_wanted)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_wanted)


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
        if keep:
            raise SparkFailure(f"{failure} Spark's log is in {name}.") from failure
        raise
    finally:
        if not keep:
            with suppress(OSError):  # Windows refuses while the JVM has it open
                os.unlink(name)


def _connect(url: str, options: SparkOptions) -> SparkSession:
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
        _stop(spark)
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
    try:
        spark.conf.set(key, value)
    except AnalysisException:
        message = f"{key}={value} is ignored, since a Spark Connect server fixes it when it starts"
        warnings.warn(message, DtkWarning, stacklevel=2)


def _submitted(options: SparkOptions, log: Path | None) -> SparkSession:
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
        or conf.get("spark.submit.deployMode") == "cluster"
        or conf.get("spark.kubernetes.submitInDriver") == "true"
        or "log4j" in (conf.get("spark.driver.extraJavaOptions") or "")
        or (_conf_folder() / "log4j2.properties").is_file()
    )


def _launch(options: SparkOptions, payload_mb: int, log: Path | None) -> SparkSession:
    master = options.master or options.conf.get("spark.master", "local[*]")
    _check_master(master)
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
    if SparkContext._gateway is None:
        with _interrupt_delayed():
            _start_jvm(conf, log)
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _check_master(master: str) -> None:
    """Spark takes a minute to give up on a standalone master."""
    if not master.startswith("spark://"):
        return
    for address in master.removeprefix("spark://").split(","):
        host, _, port = address.rstrip("/").rpartition(":")
        with suppress(OSError, ValueError, OverflowError):
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
            return
    raise DtkError(f"no Spark master answers at {master}; check its host and port, and that it is running")


@contextmanager
def _interrupt_delayed() -> Iterator[None]:
    """A JVM that is abandoned while it starts never learns that it should exit."""
    handler, caught = signal.getsignal(signal.SIGINT), []
    if handler is not None:
        _handle_interrupt(lambda *_: caught.append(True))
    try:
        yield
    finally:
        _handle_interrupt(handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def _start_jvm(conf: SparkConf, log: Path | None) -> None:
    try:
        with log.open("ab") if log else nullcontext() as output:
            gateway = launch_gateway(conf, {"stdout": output, "stderr": output})
    except PySparkRuntimeError:
        printed = log.read_text(errors="replace") if log else ""
        # The JVM itself names the cause first, and then adds general remarks.
        cause = root_cause(_JVM_REMARKS.sub("", printed)) or "Java exited at once"
        raise SparkFailure(f"Spark did not start: {cause}. Check --master and --conf.") from None
    SparkContext._ensure_initialized(gateway=gateway)


def _conf_folder() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or Path(os.environ.get("SPARK_HOME", os.devnull), "conf"))


def _keys_in_spark_defaults() -> set[str]:
    file = _conf_folder() / "spark-defaults.conf"
    return (
        set(re.findall(r"(?m)^\s*(spark\.[^\s=:]+)", file.read_text(errors="replace")))
        if file.is_file()
        else set()
    )
