"""Send a value to the workers of a Spark Connect server, which has no broadcast."""

from __future__ import annotations

import hashlib
import pickle
import tempfile
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pyspark import SparkFiles, cloudpickle
from pyspark.sql import SparkSession

T = TypeVar("T")
_MOST_BYTES_IN_A_PLAN = 2**25  # a whole plan, with all its stages, may have 128 MiB


def sent_over_connect(spark: SparkSession, value: T) -> Callable[[], T]:
    """A function that gives ``value`` on a worker. A large one is uploaded as a file of the session."""
    if len(data := cloudpickle.dumps(value)) <= _MOST_BYTES_IN_A_PLAN:
        return lambda: value
    name = f"dtkspark-{hashlib.sha256(data).hexdigest()[:32]}.pickle"
    with tempfile.TemporaryDirectory(prefix="dtkspark-") as folder:
        (file := Path(folder, name)).write_bytes(data)
        spark.addArtifacts(str(file), file=True)
    return lambda: _uploaded(name)


@lru_cache(maxsize=4)
def _uploaded(name: str) -> Any:
    return pickle.loads(Path(SparkFiles.get(name)).read_bytes())
