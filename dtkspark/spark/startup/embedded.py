"""Spark in a JVM of our own."""

from __future__ import annotations

import os
import re
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway

from dtkspark.errors import DtkError, MachineFailure
from dtkspark.spark.failures import root_cause
from dtkspark.spark.startup.java import find_java_home
from dtkspark.spark.startup.options import SparkOptions, conf_folder

_LOOPBACK = "127.0.0.1"
_ON_THIS_MACHINE = re.compile(r"local|spark://(localhost|127\.)")
_JVM_REMARKS = re.compile(r"(?m)^(WARNING|Picked up|Error: (Could not create|A fatal exception)).*")
_BASE_HEAP_MB = 1024
_HEAP_MB_PER_CORE = 192
_CONNECT_SECONDS = 10
_ATTEMPTS = "3"


def launch(options: SparkOptions, payload_mb: int, log: Path | None) -> SparkContext:
    master = options.master or options.conf.get("spark.master", "local[*]")
    _check_master(master)
    os.environ["JAVA_HOME"] = find_java_home()
    heap_mb = _BASE_HEAP_MB + _HEAP_MB_PER_CORE * (os.cpu_count() or 1) + payload_mb
    ours = {"spark.driver.memory": f"{heap_mb}m", "spark.ui.showConsoleProgress": "false"}
    if _ON_THIS_MACHINE.match(master):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        ours |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
        ours |= {"spark.ui.enabled": "false"}
    if master == "local" or master.startswith("local["):
        # This JVM only schedules, so its optimising compiler would take more CPU time than it saves.
        ours["spark.driver.defaultJavaOptions"] = "-XX:TieredStopAtLevel=1"
    theirs = _keys_in_spark_defaults()
    settings = {key: value for key, value in ours.items() if key not in theirs}
    conf = (
        SparkConf()
        .setAppName("dtkspark")
        .setAll([*settings.items(), *options.conf.items()])
        .setMaster(_with_retries(master, options.conf.get("spark.task.maxFailures", _ATTEMPTS)))
    )
    if SparkContext._gateway is None:
        with _interrupt_delayed():
            _start_jvm(conf, log)
    return SparkContext(conf=conf)


def _with_retries(master: str, attempts: str) -> str:
    """A local master runs each task only once, whatever the settings say, unless its name has a number."""
    cores = re.fullmatch(r"local(?:\[(\*|[1-9]\d*)\])?", master)
    return f"local[{cores[1] or 1},{attempts}]" if cores else master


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
        handle_interrupt(lambda *_: caught.append(True))
    try:
        yield
    finally:
        handle_interrupt(handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def handle_interrupt(handler: Any) -> None:
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handler)


def _start_jvm(conf: SparkConf, log: Path | None) -> None:
    try:
        with log.open("ab") if log else nullcontext() as output:
            gateway = launch_gateway(conf, {"stdout": output, "stderr": output})
    except PySparkRuntimeError:
        printed = log.read_text(errors="replace") if log else ""
        # The JVM itself names the cause first, and then adds general remarks.
        cause = root_cause(_JVM_REMARKS.sub("", printed)) or "Java exited at once"
        raise MachineFailure(f"Spark did not start: {cause}. Check --master and --conf.") from None
    SparkContext._ensure_initialized(gateway=gateway)


def _keys_in_spark_defaults() -> set[str]:
    file = conf_folder() / "spark-defaults.conf"
    return (
        set(re.findall(r"(?m)^\s*(spark\.[^\s=:]+)", file.read_text(errors="replace")))
        if file.is_file()
        else set()
    )
