"""``encode``: trees or sentences to a vector folder."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from typing import Any

from dtkspark.encoders.base import Encoder
from dtkspark.encoders.noise import can_be_noisy, warn_if_noisy
from dtkspark.errors import DtkError
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record
from dtkspark.io.readers.splits import whole
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.vectorizers import EncoderVectorizer
from dtkspark.spark.session import SparkOptions
from dtkspark.spark.vector_job import Output, Summary, VectorJob
from dtkspark.syntax.items import evenly_spaced
from dtkspark.syntax.tree import Tree

_SAMPLED_FILES = 4
_SAMPLED_RECORDS = 256


def encode(encoder: Encoder[Any], source: Input, output: Output, spark: SparkOptions) -> Summary:
    source.require(encoder._reads, f"the {encoder._name} encoder")
    warn_if_input_is_noisy(encoder, source)
    job = VectorJob(source, output, EncoderVectorizer(encoder), encoder._fingerprint(), encoder._settings())
    return job.run(spark)


def warn_if_input_is_noisy(encoder: Encoder[Any], source: Input) -> None:
    """Judged on the driver, by the start of a few files, so that it comes once and before the work."""
    if not can_be_noisy(encoder):
        return
    files = evenly_spaced(source.listing.sources, _SAMPLED_FILES)
    trees: list[Tree] = []
    for file in files:
        with suppress(DtkError, OSError):  # the job reports bad input, with its place
            items = islice(SplitReader(whole(file), source.options), _SAMPLED_RECORDS // len(files))
            trees += [
                item.value for item in items if isinstance(item, Record) and isinstance(item.value, Tree)
            ]
    warn_if_noisy(encoder, trees)
