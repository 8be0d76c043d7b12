"""The parser as an Estimator, and the Model that it fits."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

from pyspark.errors import PySparkException
from pyspark.ml import Estimator, Model
from pyspark.ml.param import TypeConverters
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.types import BooleanType

import dtkspark
from dtkspark.algebra.devices import using_device
from dtkspark.drp.estimator import drp_of
from dtkspark.drp.fitting import train
from dtkspark.drp.recipes import checked_recipe
from dtkspark.drp.saving import StoredModel, open_model, save_model
from dtkspark.drp.settings import Settings
from dtkspark.drp.steps import DocumentVectors, ModelStep, SentenceVectors
from dtkspark.errors import DtkError, DtkWarning, as_param, spelling_settings
from dtkspark.io.location import PathLike
from dtkspark.messages.plurals import counted
from dtkspark.ml.cells import for_model
from dtkspark.ml.columns import find_column, sentence_columns, string_column
from dtkspark.ml.first_rows import first_values, warn_of
from dtkspark.ml.params import GivesVectors, ReadsSentences, ReadsTrees, new_choice, new_param, value_of
from dtkspark.ml.persistence import Saved, model_location
from dtkspark.ml.transform import check_new_column, shipped, with_vectors
from dtkspark.ml.treebank import FrameTreebank, TreeReader
from dtkspark.pipeline.values import AUTO, are_documents
from dtkspark.spark.executors import is_connect


class _Predicts(Saved, GivesVectors, ReadsSentences):
    components = new_param("components", "give only this many principal coordinates", TypeConverters.toInt)
    pool = new_choice("pool", "give each row the mean of its unit sentence vectors", "document")


class DRPModel(_Predicts, Model):
    """Sentences to predicted distributed trees.

    Args:
        model: a model folder, or a fitted ``dtkspark.DRP``. By default, the shipped English model.
    """

    def __init__(self, model: PathLike | dtkspark.DRP | None = None, **params: Any) -> None:
        super().__init__(**params)
        self._stored: StoredModel | None
        self._model, self._stored = (
            (model.model_, None) if isinstance(model, dtkspark.DRP) else open_model(model)
        )
        # Copies share this, so that a model is broadcast once however many DataFrames it transforms.
        self._sent: dict[tuple[Any, ...], tuple[ModelStep[Any], Callable[[], Any]]] = {}

    @property
    def drp(self) -> dtkspark.DRP:
        """The same model for use without Spark. Its ``save`` writes a model folder."""
        return drp_of(self._model)

    @spelling_settings(as_param)
    def _transform(self, dataset: DataFrame) -> DataFrame:
        inputs = sentence_columns(dataset, value_of(self, "inputCol"), value_of(self, "tagsCol"))
        check_new_column(dataset, value_of(self, "outputCol"))
        step, on_worker = self._step(dataset.sparkSession)
        read_as, is_pooled = value_of(self, "inputFormat") or AUTO, isinstance(step, DocumentVectors)
        values = first_values(dataset, inputs, step, read := partial(for_model, read_as))
        if not is_pooled and are_documents(values, step.split):
            message = "most rows hold several sentences, but each is read as one; set pool='document'"
            warnings.warn(message, DtkWarning, stacklevel=2)
        warn_of(values, step, self._model.reading(read_as), is_pooled)
        return with_vectors(self, dataset, inputs, on_worker, read, step.width)

    def _step(self, spark: SparkSession) -> tuple[ModelStep[Any], Callable[[], Any]]:
        """The step, and a function that gives it on a worker."""
        components, pool = value_of(self, "components"), value_of(self, "pool")
        key = spark if is_connect(spark) else spark.sparkContext, components, pool
        if (sent := self._sent.get(key)) is None:
            step = (DocumentVectors if pool else SentenceVectors)(
                self._model.reduced(components), self._stored
            )
            by_path = step.reloader() if is_connect(spark) else None
            self._sent.clear()
            sent = self._sent[key] = step, by_path or shipped(spark, step)
        return sent

    @classmethod
    def _blank(cls, spark: SparkSession, path: str) -> Self:
        return cls(model_location(spark, path))  # type: ignore[arg-type]

    def _save_more(self, spark: SparkSession, path: str) -> None:
        save_model(self._model, model_location(spark, path), overwrite=False)


class DRP(_Predicts, ReadsTrees, Estimator[DRPModel]):
    """Fits a ``DRPModel`` on a column of bracketed trees, on the executors.

    Its params are the settings of ``dtkspark.DRP`` in camelCase, and those that it hands to its model.

    >>> DRP(treeCol="tree", inputCol="text", outputCol="features", dim=1024).getRecipe()
    'linear'
    """

    _mirrors = dtkspark.DRP

    treeCol = new_param("treeCol", "the column of trees to fit on, if it is not inputCol")
    validationIndicatorCol = new_param(
        "validationIndicatorCol", "a boolean column that marks the dev rows; without it a share is held out"
    )

    @spelling_settings(as_param)
    def _fit(self, dataset: DataFrame) -> DRPModel:
        drp = self._mirrored()
        checked_recipe(settings := Settings.of(drp))
        param = "treeCol" if value_of(self, "treeCol") else "inputCol"
        trees = string_column(dataset, param, value_of(self, param))
        raw_labels = bool(value_of(self, "rawLabels"))
        reader = TreeReader(
            value_of(self, param), raw_labels, value_of(self, "handleInvalid") in ("keep", "skip")
        )
        rows = dataset.select(trees.alias("tree"), self._is_dev(dataset).alias("is_dev"))
        with using_device(drp.device), _cached(rows):
            treebank, dev = (FrameTreebank(rows.where(each), reader) for each in ("not is_dev", "is_dev"))
            has_dev = bool(value_of(self, "validationIndicatorCol"))
            model = train(Settings(**settings.values()), treebank, dev if has_dev else None)
            if reader.skips_errors and (skipped := FrameTreebank(rows, reader).count_bad_rows()):
                message = (
                    f"fit passed over {counted(skipped, 'row')} of {reader.column!r} with no usable tree"
                )
                warnings.warn(message, DtkWarning, stacklevel=3)
        if not raw_labels:
            model = replace(model, training=model.training | {"raw_labels": False})
        # Sharing the uid lets a param map of the estimator apply to its model, as in Spark's own stages.
        return self._copyValues(DRPModel(drp_of(model))._resetUid(self.uid))

    def _is_dev(self, dataset: DataFrame) -> Any:
        if not (name := value_of(self, "validationIndicatorCol")):
            return functions.lit(False)
        column, kind = find_column(dataset, "validationIndicatorCol", name)
        if not isinstance(kind, BooleanType):
            raise DtkError(f"validationIndicatorCol={name!r} is {kind.simpleString()}; cast it to boolean")
        return column.eqNullSafe(True)


@contextmanager
def _cached(rows: DataFrame) -> Iterator[None]:
    """Fitting makes several passes, which must see the same rows. A cache that is not ours stays."""
    with ExitStack() as stack:
        with suppress(PySparkException):  # a serverless session has no cache, and reads the rows each time
            level = rows.storageLevel
            if not (level.useMemory or level.useDisk):
                stack.callback(rows.persist().unpersist)
        yield
