"""Stages that split, parse and measure documents."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.ml.param import TypeConverters
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type

import dtkspark
from dtkspark.drp.estimator import drp_of, resolve_model
from dtkspark.drp.saving import open_model, save_model
from dtkspark.drp.steps import ModelStep
from dtkspark.errors import RecordError, as_param, spelling_settings
from dtkspark.features import measuring
from dtkspark.features.parsing import SENTENCES, TreeWriter
from dtkspark.io.digests import digest
from dtkspark.io.location import PathLike, locate
from dtkspark.io.readers.records import Document, Value
from dtkspark.io.tree_folder.format import trees_in
from dtkspark.measures.measuring import Measures
from dtkspark.measures.pattern_files import read_patterns
from dtkspark.ml.cells import Cell, CellReader, batches_of
from dtkspark.ml.columns import InputColumns, document_column
from dtkspark.ml.first_rows import first_values, warn_of
from dtkspark.ml.long_sentences import Report
from dtkspark.ml.params import ReadsStrings, ReadsTrees, new_param, value_of
from dtkspark.ml.persistence import Saved, model_location
from dtkspark.ml.transform import Answer, check_new_column, shipped, with_column
from dtkspark.pipeline.steps import Batch, PerDocument, Step, Tally
from dtkspark.pipeline.values import AUTO, Reading, text_of

Lists = Callable[[Any, Batch[Any]], pa.Array]
"""From a step and its batch to a list array with a row for each document."""
_DOCUMENTS_AT_ONCE = 1024


class _ReadsDocuments(Saved, ReadsStrings, ReadsTrees, Transformer):
    """A null or empty document has no sentences."""

    def __init__(self, model: PathLike | dtkspark.DRP | None = None, **params: Any) -> None:
        super().__init__(**params)
        self._model = resolve_model(model)

    def _with_lists(
        self,
        dataset: DataFrame,
        step: ModelStep[Any],
        lists: Lists,
        item: pa.DataType,
        shaped: Callable[[Column], Column] = lambda column: column,
    ) -> DataFrame:
        inputs = InputColumns(document_column(dataset, value_of(self, "inputCol"), SENTENCES.names))
        check_new_column(dataset, value_of(self, "outputCol"))
        reading = Reading(
            step.labels, value_of(self, "inputFormat") or AUTO, bool(value_of(self, "rawLabels"))
        )
        values = first_values(dataset, inputs, step, read := partial(_document, reading))
        self._check(step, values)
        warn_of(values, step, reading, True)
        kind = pa.list_(item)
        answer = partial(_lists_of, shipped(dataset.sparkSession, step), read, lists, kind)
        return with_column(self, dataset, inputs, answer, from_arrow_type(kind), _DOCUMENTS_AT_ONCE, shaped)

    def _check(self, step: Any, first: list[Value]) -> None:
        """Refuse what the first rows show, before any other is read."""
        if any(isinstance(value, str) for value in first):
            _ = self._model.parser  # which refuses a model that cannot parse

    @classmethod
    def _blank(cls, spark: SparkSession, path: str) -> Self:
        folder: Any = model_location(spark, path)
        return cls(drp_of(open_model(folder)[0]))

    def _save_more(self, spark: SparkSession, path: str) -> None:
        save_model(self._model, model_location(spark, path), overwrite=False)


class SentenceSplitter(_ReadsDocuments):
    """Documents to arrays of their sentences, as ``DRP.split`` gives them.

    Args:
        model: a model folder, or a fitted ``dtkspark.DRP``. By default, the shipped English model.
    """

    @spelling_settings(as_param)
    def _transform(self, dataset: DataFrame) -> DataFrame:
        step = _Splitter(self._model)
        return self._with_lists(dataset, step, lambda _, batch: batch.result, pa.string())

    def _check(self, step: Any, first: list[Value]) -> None:
        """Any model can split."""


class Parser(_ReadsDocuments):
    """Documents to arrays of parsed sentences, each a struct with the columns of a tree folder.

    Args:
        model: a neural model's folder, or a fitted ``dtkspark.DRP``. By default, the shipped English model.
    """

    @spelling_settings(as_param)
    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self._with_lists(dataset, TreeWriter(self._model), _parsed, pa.struct(SENTENCES))


def _as_sets(sets: Any) -> list[str]:
    return sets.replace(",", " ").split() if isinstance(sets, str) else TypeConverters.toListString(sets)


def _as_patterns(patterns: Any) -> dict[str, str] | str:
    """A path is made absolute, since a saved stage may be loaded from elsewhere."""
    if isinstance(patterns, str | os.PathLike):
        return locate(patterns).name
    return {name: text for name, text, _ in read_patterns(patterns)}


class Measurer(_ReadsDocuments):
    """Documents, or the output of ``Parser``, to a struct with the columns of ``dtkspark.measure``.

    Args:
        model: a neural model's folder, or a fitted ``dtkspark.DRP``. By default, the shipped English model.

    >>> Measurer(inputCol="text", outputCol="measures", sets="l2sca,depth").getSets()
    ['l2sca', 'depth']
    """

    _defaults: ClassVar[dict[str, Any]] = {"sets": []}

    sets = new_param("sets", "any of l2sca, biber, depth and prose", _as_sets)
    patterns = new_param("patterns", "a dict from names to Tregex patterns, or a file of them", _as_patterns)

    @spelling_settings(as_param)
    def _transform(self, dataset: DataFrame) -> DataFrame:
        measures = Measures(value_of(self, "sets"), value_of(self, "patterns"))
        step = measuring.Measurer(self._model, measures=measures)
        step.check_names()
        # A struct crosses to Spark as a list of one, since only that can be null on every version.
        return self._with_lists(
            dataset, step, _measured, pa.struct(measures.finished_fields), lambda one: one[0]
        )

    def _check(self, step: Any, first: list[Value]) -> None:
        super()._check(step, first)
        step.check_kind(first)

    def _checksums(self) -> dict[str, str]:
        if (patterns := value_of(self, "patterns")) is None or isinstance(patterns, Mapping):
            return {}
        return {"patterns": digest([each[:2] for each in read_patterns(patterns)])}


@dataclass(frozen=True)
class _Splitter(ModelStep[pa.Array], PerDocument[pa.Array]):
    fields = ()

    def compute(self, items: Any) -> tuple[pa.Array, Tally]:
        return pa.array([list(map(text_of, each)) for each in items], pa.list_(pa.string())), Tally()


def _document(reading: Reading, step: object, cell: Cell) -> Value:
    if not isinstance(cell.value, list) or all(isinstance(each, str | None) for each in cell.value):
        return reading.document(cell.value)
    # The driver has Spark's rows, and a worker has dicts.
    sentences = [each.asDict() if hasattr(each, "asDict") else each for each in filter(None, cell.value)]
    return Document(trees_in(pa.Table.from_pylist(sentences, SENTENCES)))


def _parsed(step: TreeWriter, batch: Batch[Any]) -> pa.Array:
    sentences, counts = batch.result
    return pa.ListArray.from_arrays(
        np.append(0, counts.cumsum()).astype(np.int32), sentences.to_struct_array()
    )


def _measured(step: measuring.Measurer, batch: Batch[Any]) -> pa.Array:
    rows = pa.StructArray.from_arrays(step.columns(batch)[1:], fields=step.measures.finished_fields)
    return pa.ListArray.from_arrays(np.arange(len(rows) + 1, dtype=np.int32), rows)


def _lists_of(
    on_worker: Callable[[], Step[Any]],
    read: CellReader,
    lists: Lists,
    kind: pa.DataType,
    cells: list[Cell],
    report: Report,
) -> Answer:
    step, failures = on_worker(), dict[int, RecordError]()
    good = [lists(step, batch) for batch in batches_of(step, read, cells, True, failures, report)]
    is_bad = np.isin(np.arange(len(cells)), list(failures))
    rows = pa.array(np.cumsum(~is_bad) - 1, mask=is_bad)
    return pa.concat_arrays([pa.array([], kind), *good]).take(rows), failures
