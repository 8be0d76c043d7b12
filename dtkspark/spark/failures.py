"""Carry a clear message from a worker to the user, through Spark's stack traces."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError, Py4JNetworkError
from pyspark.errors import PySparkException

from dtkspark.errors import DISK_FULL, DtkError, MachineFailure, printable

_ENVELOPE = re.compile(r"dtkspark-failure:([A-Za-z0-9+/=]+);")
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_OTHER_CODE = re.compile(r"ImportError: (an executor has dtkspark \S+ \S+ but the driver has \S+ \(\w+\))")
_NO_PYTHON = re.compile(r'Cannot run program "([^"]*python[^"]*)"')
SHIP_REMEDY = "Ship the driver's environment with `dtkspark pack` and --archives, as docs/spark.md shows."
_CAUSE = re.compile(r"(?m)(?:^|[:\"] )(?:\w+\.)*(\w*(?:Error|Exception)(?:: .*)?)$")
_GRPC_DETAILS = re.compile(r'details = "(.+)"')
_LOST_WORKER = re.compile("ExecutorLostFailure|Python worker exited unexpectedly")
_LOST_JVM = "its JVM has gone. It was killed, or the machine ran out of memory."
SPARK_ERRORS = (PySparkException, Py4JError)


@contextmanager
def sent_to_driver() -> Iterator[None]:
    """On a worker: fail the task with a message that ``explained`` can find again."""
    try:
        yield
    except (DtkError, OSError) as error:
        is_input = isinstance(error, DtkError) and not isinstance(error, MachineFailure)
        message = printable(getattr(error, "on_executor", "") or error)
        envelope = base64.b64encode(json.dumps([is_input, message]).encode()).decode()
        raise RuntimeError(f"dtkspark-failure:{envelope}; {message}") from None


@contextmanager
def explained(what: str = "Spark failed") -> Iterator[None]:
    """On the driver: turn Spark's exceptions into one line."""
    try:
        yield
    except (*SPARK_ERRORS, ConnectionRefusedError, ConnectionResetError) as error:
        # py4j answers Ctrl-C by cutting its connection, which can fail pyspark's own clean-up.
        if _follows_interrupt(error):
            raise KeyboardInterrupt from None
        if isinstance(error, Py4JNetworkError | ConnectionError):
            raise MachineFailure(f"{what}: {_LOST_JVM}") from error
        raise _explain(what, describe(error)) from error


def _follows_interrupt(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _follows_interrupt(error.__context__)
    )


def describe(error: Exception) -> str:
    """A Java exception's text is in the JVM, which may be gone."""
    try:
        return _LOST_JVM if isinstance(error.__cause__, Py4JNetworkError) else str(error)
    except (Py4JError, ConnectionError):
        return _LOST_JVM


def root_cause(trace: str) -> str:
    """The one line of a Java or Python stack trace that says what went wrong."""
    causes = _GRPC_DETAILS.findall(trace) or _CAUSE.findall(trace) or [trace.strip().partition("\n")[0]]
    return str(re.sub(r"^(Spark)?(Error|Exception): ", "", causes[-1])[:500].rstrip(". "))


def _explain(what: str, trace: str) -> DtkError:
    if envelope := _ENVELOPE.search(trace):
        is_input, message = json.loads(base64.b64decode(envelope[1]))
        return DtkError(message) if is_input else MachineFailure(f"{message.rstrip('.')}.")
    if other := _OTHER_CODE.search(trace):
        return MachineFailure(f"{other[1]}. {SHIP_REMEDY}")
    if python := _NO_PYTHON.search(trace):
        return MachineFailure(f"an executor cannot run {python[1]}. {SHIP_REMEDY}")
    if "PYTHON_VERSION_MISMATCH" in trace:
        return MachineFailure(f"an executor has another version of Python than the driver. {SHIP_REMEDY}")
    if missing := _MISSING_MODULE.search(trace):
        return MachineFailure(
            f"the executors' Python has no module {missing[1]}. Install dtkspark there, or ship the "
            "environment as docs/spark.md shows, and point PYSPARK_PYTHON at it."
        )
    if DISK_FULL in trace:
        return MachineFailure(f"{what}: a disk is full, under the output or under spark.local.dir.")
    if "CUDA out of memory" in trace:
        return MachineFailure(f"{what}: a GPU ran out of memory. Raise spark.task.resource.gpu.amount.")
    if "OutOfMemoryError" in trace or "TaskResultLost" in trace:
        return MachineFailure(
            f"{what}: the JVM ran out of memory. Raise spark.driver.memory or spark.executor.memory."
        )
    if _LOST_WORKER.search(trace):
        return MachineFailure(
            f"{what}: a task's process died, most often for lack of memory. "
            "Raise spark.executor.memoryOverhead, or run fewer tasks a machine."
        )
    return MachineFailure(f"{what}: {root_cause(trace)}.")
