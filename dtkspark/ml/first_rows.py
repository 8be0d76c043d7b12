"""A stage's warnings. Its work is lazy and far away, so the driver judges the first rows in its place."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from pyspark.sql import DataFrame

from dtkspark.algebra.devices import using_device
from dtkspark.errors import DtkError, RecordError, as_param
from dtkspark.io.readers.records import Record, Value
from dtkspark.ml.cells import Cell, CellReader
from dtkspark.ml.columns import InputColumns
from dtkspark.pipeline.steps import Step, Tally
from dtkspark.pipeline.values import Reading, size_of

_ROWS = 128
_CHARACTERS = 2**16


def first_values(frame: DataFrame, inputs: InputColumns, step: Step[Any], read: CellReader) -> list[Value]:
    """Those of the first rows that are not bad. A stream has no first rows."""
    columns = [inputs.values] if inputs.tags is None else [inputs.values, inputs.tags]
    values, size = [], 0
    for value, *tags in [] if frame.isStreaming else frame.select(*columns).take(_ROWS):
        with suppress(RecordError):
            values.append(read(step, Cell(value, tags[0], True) if tags else Cell(value)))
            if (size := size + size_of(values[-1])) > _CHARACTERS:
                break
    return values


def warn_of(values: list[Value], step: Step[Any], reading: Reading, splits: bool) -> None:
    """Give the warnings that the Python function and the command would."""
    reading.warn_of_doubts(values, as_param)
    records = [Record(0, 0, value[:_CHARACTERS] if isinstance(value, str) else value) for value in values]
    # Only the executors need a GPU, and only they refuse a row.
    with using_device("cpu"), suppress(DtkError):
        batches = step.batches(records, lambda *_: None, splits)
        step.review(sum((batch.tally for batch in batches), Tally()))
