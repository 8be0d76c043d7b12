"""Fragment counts as an Estimator, and the Model that it fits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd  # type: ignore[import-untyped, unused-ignore]
import pyarrow as pa
from pyspark.ml import Estimator, Model
from pyspark.ml.linalg import SparseVector, VectorUDT
from pyspark.ml.param import TypeConverters
from pyspark.sql import Column, DataFrame, SparkSession, functions

import dtkspark
from dtkspark.drp import model as parser
from dtkspark.drp.estimator import drp_of, resolve_model
from dtkspark.drp.saving import open_model, save_model
from dtkspark.errors import DtkError, RecordError, as_param, spelling_settings
from dtkspark.features.counts import Counts, FragmentCounter
from dtkspark.features.vectorizer import opened, parser_for
from dtkspark.features.vocabulary import DEFAULT_FEATURES, Choice, Limits
from dtkspark.io.folders.count_folder import read_vocabulary, vocabulary_in, write_vocabulary
from dtkspark.io.folders.vector_folder import VOCABULARY
from dtkspark.io.location import PathLike
from dtkspark.ml.cells import Cell, bad_row, batches_of
from dtkspark.ml.columns import InputColumns, by_name, document_column
from dtkspark.ml.first_rows import first_values, warn_of
from dtkspark.ml.long_sentences import reporter
from dtkspark.ml.params import GivesVectors, ReadsStrings, ReadsTrees, new_param, value_of
from dtkspark.ml.persistence import Saved, model_location
from dtkspark.ml.transform import check_new_column, shipped
from dtkspark.pipeline.values import AUTO, Reading
from dtkspark.spark.executors import as_task
from dtkspark.spark.same_code import on_same_code

_DRAFT = "dtkspark_fragment_counts"


class _Counts(Saved, GivesVectors, ReadsStrings, ReadsTrees):
    _model: parser.Model

    def _documents(self, dataset: DataFrame) -> Column:
        return document_column(dataset, value_of(self, "inputCol"))

    def _counter(self, dataset: DataFrame) -> Callable[[pa.Array], Iterator[tuple[list[int], Counts]]]:
        """A function for the workers, from cells to the counts of their good rows."""
        step, column = FragmentCounter(self._model), value_of(self, "inputCol")
        reading = Reading(
            step.labels, value_of(self, "inputFormat") or AUTO, bool(value_of(self, "rawLabels"))
        )
        is_strict, device = value_of(self, "handleInvalid") == "error", value_of(self, "device")

        def read(_: object, cell: Cell) -> Any:
            return reading.document(cell.value)

        warn_of(
            first_values(dataset, InputColumns(self._documents(dataset)), step, read), step, reading, True
        )
        on_worker, report = shipped(dataset.sparkSession, step), reporter(dataset.sparkSession, column)

        def count(array: pa.Array) -> Iterator[tuple[list[int], Counts]]:
            cells, failures = list(map(Cell, array.to_pylist())), dict[int, RecordError]()
            batches = batches_of(on_worker(), read, cells, True, failures, report)
            while True:
                with as_task(device):
                    batch = next(batches, None)
                if failures and is_strict:
                    raise bad_row(column, cells[min(failures)].value, failures[min(failures)])
                if batch is None:
                    return
                yield [record.offset for record in batch.records], batch.result.values

        return count

    def _save_more(self, spark: SparkSession, path: str) -> None:
        save_model(self._model, model_location(spark, path), overwrite=False)


class FragmentVectorizerModel(_Counts, Model):
    """Documents to sparse vectors of fragment counts. A null or empty document gives zeros.

    Args:
        vocabulary: a folder that ``dtkspark count`` wrote.
        model: a neural model's folder, or a fitted ``dtkspark.DRP``. By default, the one that counted.
    """

    def __init__(
        self, vocabulary: PathLike, model: PathLike | dtkspark.DRP | None = None, **params: Any
    ) -> None:
        super().__init__(**params)
        is_chosen = isinstance(vocabulary, pa.Array)
        self._model = opened(parser_for(model, None if is_chosen else vocabulary))
        self._names: pa.Array = vocabulary if is_chosen else read_vocabulary(vocabulary)

    @property
    def vocabulary(self) -> list[str]:
        """The fragment of each column."""
        return list(self._names.to_pylist())

    def _transform(self, dataset: DataFrame) -> DataFrame:
        spark, target, width = dataset.sparkSession, value_of(self, "outputCol"), len(self._names)
        check_new_column(dataset, target)
        if value_of(self, "outputType") == "array":
            raise DtkError("fragment counts are sparse; leave outputType as 'vector'")
        count, names = self._counter(dataset), shipped(spark, self._names)

        @on_same_code
        def pack(cells: Any) -> Any:
            """Bytes cross Arrow on any version of Spark, where a vector cannot."""
            result: list[bytes | None] = [None] * len(cells)
            for rows, counts in count(pa.array(cells)):
                matrix = counts.numbered(names())
                for row, (a, b) in zip(rows, pairwise(matrix.indptr.tolist()), strict=True):
                    result[row] = np.array([matrix.indices[a:b], matrix.data[a:b]], np.int32).tobytes()
            return pd.Series(result, dtype=object)

        def packed(cells: Any) -> Any:  # Spark reads this signature
            return pack(cells)

        def unpacked(cell: bytes | None) -> SparseVector | None:
            return (
                None if cell is None else SparseVector(width, *np.frombuffer(cell, np.int32).reshape(2, -1))
            )

        packed.__annotations__ = {"cells": pd.Series, "return": pd.Series}
        udfs: Any = functions  # its stubs know nothing of annotations that are set so
        udf, skips = udfs.pandas_udf(packed, "binary"), value_of(self, "handleInvalid") == "skip"
        frame = dataset.withColumn(
            _DRAFT, (udf.asNondeterministic() if skips else udf)(self._documents(dataset))
        )
        frame = frame.where(by_name(_DRAFT).isNotNull()) if skips else frame
        vector = functions.udf(unpacked, VectorUDT(), useArrow=False)(by_name(_DRAFT))
        return frame.select("*", vector.alias(target, metadata={"ml_attr": {"num_attrs": width}})).drop(
            _DRAFT
        )

    @classmethod
    def _blank(cls, spark: SparkSession, path: str) -> Self:
        folder: Any = model_location(spark, path)
        return cls(vocabulary_in(folder.parent / VOCABULARY), drp_of(open_model(folder)[0]))

    def _save_more(self, spark: SparkSession, path: str) -> None:
        super()._save_more(spark, path)
        write_vocabulary(model_location(spark, path).parent / VOCABULARY, self._names)


class FragmentVectorizer(_Counts, Estimator[FragmentVectorizerModel]):
    """Chooses the fragments to count, as ``dtkspark.FragmentVectorizer`` does, on the executors.

    ``inputCol`` holds raw documents or bracketed trees, or arrays of sentences or trees.

    >>> FragmentVectorizer(inputCol="text", outputCol="counts", minDF=2).getMaxFeatures()
    1000000
    """

    _defaults: ClassVar[dict[str, Any]] = {"minDF": 1.0, "maxFeatures": DEFAULT_FEATURES}

    minDF = new_param(
        "minDF", "the fewest documents with a fragment; under 1, their share", TypeConverters.toFloat
    )
    maxFeatures = new_param("maxFeatures", "keep at most this many fragments", TypeConverters.toInt)

    def __init__(self, model: PathLike | dtkspark.DRP | None = None, **params: Any) -> None:
        super().__init__(**params)
        self._model = resolve_model(model)

    @spelling_settings(as_param)
    def _fit(self, dataset: DataFrame) -> FragmentVectorizerModel:
        least = value_of(self, "minDF")
        limits = Limits(math.ceil(least) if least >= 1 else least, value_of(self, "maxFeatures"))
        count = self._counter(dataset)

        @on_same_code
        def frequencies(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                for _, counts in count(batch[0]):
                    yield pa.record_batch({"fragment": counts.names, "documents": counts.frequencies})

        found = dataset.select(self._documents(dataset)).mapInArrow(
            frequencies, "fragment string, documents long"
        )
        n_documents = dataset.count() if least < 1 else 0
        chosen = (
            found.groupBy("fragment")
            .agg(functions.sum("documents").alias("documents"))
            .where(functions.col("documents") >= limits.fewest(n_documents))
            .orderBy(functions.desc("documents"), "fragment")
            .limit(limits.max_features + 1)
        )
        commonest = [row[0] for row in chosen.select("fragment").collect()]
        if not commonest:
            raise limits.none_left(dataset.count())
        names = pa.array(commonest[: limits.max_features], pa.string()).sort()
        Choice(names, is_cut=len(commonest) > len(names)).cautions(as_param)
        return self._copyValues(FragmentVectorizerModel(names, drp_of(self._model))._resetUid(self.uid))

    @classmethod
    def _blank(cls, spark: SparkSession, path: str) -> Self:
        folder: Any = model_location(spark, path)
        return cls(drp_of(open_model(folder)[0]))
