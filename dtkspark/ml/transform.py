"""Add a stage's column to a DataFrame. Only the input column leaves the JVM, in Arrow batches."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import pandas as pd  # type: ignore[import-untyped, unused-ignore]
import pyarrow as pa
from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.pandas import functions as vectorized
from pyspark.sql.types import ArrayType, DataType, FloatType

from dtkspark.drp.tags import warn_of_pieces
from dtkspark.errors import DtkError, RecordError
from dtkspark.ml.cells import Cell, CellReader, bad_row, batches_of
from dtkspark.ml.columns import InputColumns, by_name
from dtkspark.ml.long_sentences import Report, reporter
from dtkspark.ml.params import Stage, value_of
from dtkspark.pipeline.steps import DocumentStep, Step, vectors_per_batch
from dtkspark.spark.artifacts import sent_over_connect
from dtkspark.spark.executors import as_task, is_connect
from dtkspark.spark.same_code import on_same_code

T = TypeVar("T")
Batches = Iterator[tuple[pa.Array, pa.Array]]
Answer = tuple[pa.Array, dict[int, RecordError]]
"""A list array that is null for each bad row, and their errors."""
_FLOATS = ArrayType(FloatType(), containsNull=False)  # KMeans takes no other array of floats


def shipped(spark: SparkSession, value: T) -> Callable[[], T]:
    """A function that gives ``value`` on a worker. Spark frees it when no stage or plan refers to it."""
    if is_connect(spark):
        return sent_over_connect(spark, value)
    broadcast = spark.sparkContext.broadcast(value)
    return lambda: broadcast.value


def check_new_column(frame: DataFrame, target: str) -> None:
    """``drop`` compares names as the session does, whose settings a managed server may hide."""
    if not target or frame.drop(target).columns != frame.columns:
        raise DtkError(f"outputCol={target!r} must be a new column; there are {', '.join(frame.columns)}")


def with_vectors(
    stage: Stage,
    frame: DataFrame,
    inputs: InputColumns,
    step: Callable[[], Step[Any]],
    read: CellReader,
    width: int,
) -> DataFrame:
    """``step`` is called on the workers."""

    def shaped(floats: Column) -> Column:
        if value_of(stage, "outputType") == "array":
            return floats
        # With the length in the metadata, later stages need not run a job to learn it.
        vector = functions.when(floats.isNotNull(), array_to_vector(floats))
        return vector.alias(value_of(stage, "outputCol"), metadata={"ml_attr": {"num_attrs": width}})

    def answer(cells: list[Cell], report: Report) -> Answer:
        return vectors_of(step(), read, cells, report)

    return with_column(stage, frame, inputs, answer, _FLOATS, vectors_per_batch(width), shaped)


def with_column(
    stage: Stage,
    frame: DataFrame,
    inputs: InputColumns,
    answer: Callable[[list[Cell], Report], Answer],
    kind: DataType,
    size: int,
    shaped: Callable[[Column], Column],
) -> DataFrame:
    """Workers ``answer`` at most ``size`` cells at once, with values of this kind, which Spark shapes."""
    source, target = value_of(stage, "inputCol"), value_of(stage, "outputCol")
    on_invalid, device = value_of(stage, "handleInvalid"), value_of(stage, "device")
    has_tags, report = inputs.tags is not None, reporter(frame.sparkSession, source)

    def encode(batches: Batches) -> Iterator[pa.Array]:
        for values, tags in batches:
            # Spark's 10,000 rows a batch would be 160 MB of default vectors.
            for start in range(0, len(values), size):
                piece = values[start : start + size].to_pylist(), tags[start : start + size].to_pylist()
                cells = [Cell(*each, has_tags) for each in zip(*piece, strict=True)]
                with as_task(device):
                    results, failures = answer(cells, report)
                if failures and on_invalid not in ("keep", "skip"):
                    raise bad_row(source, cells[min(failures)].value, failures[min(failures)])
                yield results

    udf = _arrow_udf(on_same_code(encode), kind)
    if on_invalid == "skip":
        # Otherwise the optimiser copies the call into the filter, and every row is encoded twice.
        udf = udf.asNondeterministic()
    draft = f"dtkspark_{uuid.uuid4().hex}"
    frame = frame.withColumn(draft, udf(inputs.values, inputs.tags if has_tags else functions.lit(False)))
    if on_invalid == "skip":
        frame = frame.where(by_name(draft).isNotNull())
    return frame.select("*", shaped(by_name(draft)).alias(target)).drop(draft)


def vectors_of(
    step: Step[Any], read: CellReader, cells: list[Cell], report: Report = warn_of_pieces
) -> Answer:
    failures: dict[int, RecordError] = {}
    batches = batches_of(step, read, cells, isinstance(step, DocumentStep), failures, report)
    floats = [step.columns(batch)[-1].flatten() for batch in batches] or [pa.array([], pa.float32())]
    is_null = np.zeros(len(cells), bool)
    is_null[list(failures)] = True
    offsets = pa.array(np.append(0, np.cumsum(~is_null)) * step.width, pa.int32())
    values = floats[0] if len(floats) == 1 else pa.concat_arrays(floats)
    return pa.ListArray.from_arrays(offsets, values, mask=pa.array(is_null)), failures


def _arrow_udf(work: Callable[[Batches], Iterator[pa.Array]], kind: DataType) -> Any:
    """Spark tells the kind of a UDF by its annotations, and wants types there, not their names."""
    udfs: Any = vectorized  # its stubs know nothing of this
    if hasattr(udfs, "arrow_udf"):

        def encode(batches: Any) -> Any:
            return work(batches)

        encode.__annotations__ = {"batches": Batches, "return": Iterator[pa.Array]}
        return udfs.arrow_udf(encode, kind)

    # Before 4.1, Spark has only the slower form, through pandas.
    def through_pandas(batches: Any) -> Any:
        arrays = ((_from_pandas(values), _from_pandas(tags)) for values, tags in batches)
        # to_pandas would make floats of a struct's integers, if any is null.
        return (
            each.to_pandas() if kind == _FLOATS else pd.Series(each.to_pylist(), dtype=object)
            for each in work(arrays)
        )

    through_pandas.__annotations__ = {
        "batches": Iterator[tuple[pd.Series, pd.Series]],
        "return": Iterator[pd.Series],
    }
    return udfs.pandas_udf(through_pandas, kind)


def _from_pandas(cells: pd.Series) -> pa.Array:
    """Spark gives an empty array of structs as NumPy's floats, which Arrow will not mix with the others."""
    plain = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    return pa.array(plain, from_pandas=True)
