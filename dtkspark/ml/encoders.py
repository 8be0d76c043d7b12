"""A Transformer for each encoder. Its params are the encoder's settings, in camelCase."""

from __future__ import annotations

from functools import partial
from typing import Any

from pyspark.ml import Transformer
from pyspark.sql import DataFrame

import dtkspark
from dtkspark.encoders.base import Kernel
from dtkspark.errors import DtkError
from dtkspark.ml.cells import for_kernel
from dtkspark.ml.columns import InputColumns, sentence_columns, string_column
from dtkspark.ml.params import ReadsSentences, ReadsTrees, value_of
from dtkspark.ml.persistence import Saved
from dtkspark.ml.transform import shipped, with_vectors


class _Encoder(Saved, ReadsTrees, Transformer):
    def _transform(self, dataset: DataFrame) -> DataFrame:
        inputs = self._inputs(dataset)
        form = value_of(self, "inputFormat") or ("auto" if isinstance(self, ReadsSentences) else "trees")
        kernel, convert = self._kernel(), partial(for_kernel, form, value_of(self, "rawLabels") is not False)
        return with_vectors(
            self, dataset, inputs, shipped(dataset.sparkSession, kernel), convert, kernel.width
        )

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
