"""A driver that runs in a container of YARN or Kubernetes."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from dtkspark.errors import DtkError
from dtkspark.io.location import is_remote, locate
from dtkspark.spark.startup.options import SparkOptions

if TYPE_CHECKING:
    from dtkspark.spark.executors import SparkExecutor


@contextmanager
def ready_for_cluster_mode(options: SparkOptions, out: str) -> Iterator[None]:
    """Around a whole command. Elsewhere Spark starts late, so that a refusal is quick. Here it starts first.

    YARN fails a driver that has not started Spark within 100 seconds, and one that ends without starting it.
    """
    if not _in_cluster_mode():
        yield
        return
    from dtkspark.spark.session import spark_executor

    with spark_executor(options) as executors:
        if not is_remote(out):
            check_outlives_driver(executors, out)
        yield


def _in_cluster_mode() -> bool:
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # not under spark-submit, so pyspark may never be needed
        return False
    from dtkspark.spark.startup.submitted import in_cluster_mode

    return in_cluster_mode()


def check_outlives_driver(executors: SparkExecutor, out: str) -> None:
    """A model or a report is written by the driver alone, so no task would notice that it is lost."""
    location = locate(out)
    path = Path(location.path)
    # An executor on the same machine can see the container's folder too.
    if not path.resolve().is_relative_to(Path.cwd()):
        location.check_can_write()
        folder = next(filter(Path.exists, [path, *path.parents]))
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".dtkspark-") as mark:
            if all(executors.map("Checking --out", [mark.name] * executors.parallelism, os.path.exists)):
                return
    raise DtkError(
        f"--out {out} is on the driver's own disk, where it would be lost when the job ends. "
        "In cluster mode, give a URI such as hdfs:///PATH, or a folder that every machine mounts."
    )
