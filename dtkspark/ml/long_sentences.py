"""Tell the user's program that a worker read a sentence in pieces, in whichever row it stands."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable

from pyspark import AccumulatorParam
from pyspark.sql import SparkSession

from dtkspark.drp.tags import warn_of_pieces
from dtkspark.errors import DtkWarning
from dtkspark.pipeline.steps import Tally
from dtkspark.spark.executors import is_connect

Report = Callable[[Tally], object]
"""A worker calls it with the tally of each batch."""


class _WarnsOnce(AccumulatorParam[int]):
    """Spark adds to an accumulator in each task, and on the driver when the task has ended."""

    def __init__(self, column: str) -> None:
        self._column = column

    def zero(self, value: int) -> int:
        return 0

    def addInPlace(self, value1: int, value2: int) -> int:
        if value2 and not value1:
            message = (
                f"column {self._column!r} has long sentences that were read in pieces, so no phrase crosses "
                "from one piece to the next. Add stops, or split the text."
            )
            try:
                warnings.warn(message, DtkWarning, stacklevel=1)
            except DtkWarning:  # under -W error, which would end the thread that serves all accumulators
                logging.getLogger("dtkspark").warning(message)
        return value1 + value2


def reporter(spark: SparkSession, column: str) -> Report:
    """Spark Connect has no accumulators, so there only the executor's log has the warning."""
    if is_connect(spark):
        return warn_of_pieces
    sentences = spark.sparkContext.accumulator(0, _WarnsOnce(column))
    return lambda tally: sentences.add(tally.counts["in_pieces"])
