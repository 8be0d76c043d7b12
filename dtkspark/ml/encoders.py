"""A Transformer for each encoder. Its params are the encoder's settings, in camelCase."""

from __future__ import annotations

from functools import partial
from typing import Any

from pyspark.ml import Transformer
from pyspark.sql import DataFrame

import dtkspark
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.noise import can_be_noisy, warn_if_noisy
from dtkspark.errors import DtkError, as_param, spelling_settings
from dtkspark.ml.cells import for_kernel
from dtkspark.ml.columns import InputColumns, sentence_columns, string_column
from dtkspark.ml.first_rows import first_values
from dtkspark.ml.params import GivesVectors, ReadsSentences, ReadsTrees, value_of
from dtkspark.ml.persistence import Saved
from dtkspark.ml.transform import check_new_column, shipped, with_vectors
from dtkspark.syntax.items import TREES


class _Encoder(Saved, GivesVectors, ReadsTrees, Transformer):
    @spelling_settings(as_param)
    def _transform(self, dataset: DataFrame) -> DataFrame:
        inputs, kernel = self._inputs(dataset), self._kernel()
        check_new_column(dataset, value_of(self, "outputCol"))
        read = partial(for_kernel, value_of(self, "inputFormat") or TREES, bool(value_of(self, "rawLabels")))
        if can_be_noisy(kernel.name, kernel.encoder):
            warn_if_noisy(kernel.name, kernel.encoder, first_values(dataset, inputs, kernel, read))
        return with_vectors(self, dataset, inputs, shipped(dataset.sparkSession, kernel), read, kernel.width)

    def _kernel(self) -> Kernel[Any]:
        return Kernel(self._mirrored().fit())

    def _inputs(self, dataset: DataFrame) -> InputColumns:
        return InputColumns(string_column(dataset, "inputCol", value_of(self, "inputCol")))


class _SequenceEncoder(_Encoder, ReadsSentences):
    def _inputs(self, dataset: DataFrame) -> InputColumns:
        inputs = sentence_columns(dataset, value_of(self, "inputCol"), value_of(self, "tagsCol"))
        needs_tags = "text" not in self._kernel().reads or value_of(self, "unit") == "tags"
        if needs_tags and inputs.tags is None and inputs.is_array:
            raise DtkError(f"this {type(self).__name__} needs the tags of the tokens; set tagsCol")
        return inputs


class TreeEncoder(_Encoder):
    """Bracketed trees to distributed trees, as ``dtkspark.TreeEncoder``.

    >>> TreeEncoder(inputCol="tree", outputCol="features", dim=1024, maxHeight=2).getMaxHeight()
    2
    """

    _mirrors = dtkspark.TreeEncoder


class SubpathEncoder(_Encoder):
    """Bracketed trees to vectors, as ``dtkspark.SubpathEncoder``."""

    _mirrors = dtkspark.SubpathEncoder


class RouteEncoder(_Encoder):
    """Bracketed trees to vectors, as ``dtkspark.RouteEncoder``."""

    _mirrors = dtkspark.RouteEncoder


class PartialTreeEncoder(_Encoder):
    """Bracketed trees to vectors, as ``dtkspark.PartialTreeEncoder``."""

    _mirrors = dtkspark.PartialTreeEncoder


class SmoothedTreeEncoder(_Encoder):
    """Bracketed trees to vectors, as ``dtkspark.SmoothedTreeEncoder``.

    ``wordVectors`` and ``headRules`` name files, which only the driver reads. A saved stage keeps their
    paths and checksums.
    """

    _mirrors = dtkspark.SmoothedTreeEncoder

    def _checksums(self) -> dict[str, str]:
        settings = self._kernel().settings()
        files = {"wordVectors": settings["word_vectors"], "headRules": settings["head_rules"]}
        return {name: checksum for name, checksum in files.items() if value_of(self, name)}


class SentenceEncoder(_SequenceEncoder):
    """Tagged sentences or trees to bags of n-grams, as ``dtkspark.SentenceEncoder``."""

    _mirrors = dtkspark.SentenceEncoder


class StringEncoder(_SequenceEncoder):
    """Text, tokens, tagged sentences or trees to vectors, as ``dtkspark.StringEncoder``.

    A string is text, unless ``inputFormat`` says otherwise.
    """

    _mirrors = dtkspark.StringEncoder
