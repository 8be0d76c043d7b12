"""Which release of Spark runs the job: the one in SPARK_HOME if there is one, or else pip's."""

from __future__ import annotations

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from dtkspark.errors import DtkError

OLDEST = (3, 5)
Release = tuple[int, int]


def spark_release() -> Release:
    from pyspark import __version__

    return _release(__version__) or OLDEST


def follow_spark_home() -> None:
    """pyspark starts the Spark in SPARK_HOME, and can talk only to its own release.

    So where pip's pyspark is another, take the one in SPARK_HOME, as spark-submit would.
    """
    home = os.environ.get("SPARK_HOME")
    if not home or "pyspark" in sys.modules:
        return
    core = next(Path(home).glob("jars/spark-core_*.jar"), None)
    release = _release(core.name.split("-", 2)[-1]) if core else None
    if release is None or release == _importable_release():
        return
    if release < OLDEST:
        raise DtkError(
            "dtkspark needs Spark {}.{} or later, but SPARK_HOME ({}) holds {}.{}; ".format(
                *OLDEST, home, *release
            )
            + "point it at a newer one, or unset it to use pip's pyspark"
        )
    sys.path[:0] = map(str, sorted(Path(home).glob("python/lib/*.zip")))


def _importable_release() -> Release | None:
    """Found without importing it, which could not be undone."""
    spec = find_spec("pyspark")
    file = Path(spec.origin).with_name("version.py") if spec and spec.origin else None
    return _release(file.read_text().rpartition("=")[2]) if file and file.is_file() else None


def _release(version: str) -> Release | None:
    found = re.search(r"(\d+)\.(\d+)", version)
    return (int(found[1]), int(found[2])) if found else None
