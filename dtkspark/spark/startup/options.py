"""What the user asks of Spark, by flags and in Spark's own configuration folder."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class SparkOptions:
    master: str | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    verbose: bool = False


def conf_folder() -> Path:
    return Path(os.environ.get("SPARK_CONF_DIR") or Path(os.environ.get("SPARK_HOME", os.devnull), "conf"))
