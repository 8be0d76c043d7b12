"""Carry a clear message from a worker to the user, through Spark's stack traces."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from dtkspark.errors import DtkError
from dtkspark.storage.location import Location

_ENVELOPE = re.compile(r"dtkspark-failure:([A-Za-z0-9+/=]+);")
_MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_CAUSE = re.compile(r"(?m)(?:^|Caused by: |: )((?:\w+\.)*\w*(?:Error|Exception): .*)$")


class SparkFailure(DtkError):
    """The machines failed, not the input, so the same job may succeed when it is run again."""


@contextmanager
def sent_to_driver() -> Iterator[None]:
    """On a worker: fail the task with a message that ``explained`` can find again."""
    try:
        yield
    except (DtkError, OSError) as error:
        is_input = isinstance(error, DtkError) and not isinstance(error, SparkFailure)
        envelope = base64.b64encode(json.dumps([is_input, str(error)]).encode()).decode()
        raise RuntimeError(f"dtkspark-failure:{envelope}; {error}") from None


@contextmanager
def explained(what: str = "Spark failed") -> Iterator[None]:
    """On the driver: turn Spark's exceptions into one line."""
    try:
        yield
    except (PySparkException, Py4JError) as error:
        raise _explain(what, str(error)) from error


def unshared(location: Location) -> SparkFailure:
    return SparkFailure(
        f"an executor cannot see {location}: a local path works only on a file system that every machine "
        "mounts. Use a shared mount, or an s3://, gs:// or hdfs:// URI."
    )


def _explain(what: str, trace: str) -> DtkError:
    if envelope := _ENVELOPE.search(trace):
        is_input, message = json.loads(base64.b64decode(envelope[1]))
        return DtkError(message) if is_input else SparkFailure(f"{message.rstrip('.')}.")
    if missing := _MISSING_MODULE.search(trace):
        return SparkFailure(
            f"the executors' Python has no module {missing[1]}. Install dtkspark there, or ship the "
            "environment as docs/clusters.md shows, and point PYSPARK_PYTHON at it."
        )
    if "OutOfMemoryError" in trace:
        return SparkFailure(
            f"{what}: the JVM ran out of memory. Raise spark.driver.memory or spark.executor.memory."
        )
    causes = _CAUSE.findall(trace) or [trace.strip().partition("\n")[0]]
    return SparkFailure(f"{what}: {causes[-1][:500].rstrip('.')}.")
