"""``encode``: trees or sentences to a vector folder."""

from __future__ import annotations

import pickle
from contextlib import suppress
from itertools import islice
from typing import Any

from dtkspark.encoders.base import Encoder, Kernel
from dtkspark.encoders.custom.scheme import CustomEncoder
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.noise import can_be_noisy, warn_if_noisy
from dtkspark.errors import DtkError
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record
from dtkspark.io.readers.splits import whole
from dtkspark.pipeline.job import Output, Summary, VectorJob
from dtkspark.pipeline.reading import Input
from dtkspark.spark.engine import run_job
from dtkspark.spark.startup.options import SparkOptions
from dtkspark.syntax.items import evenly_spaced
from dtkspark.syntax.tree import Tree

_SAMPLED_FILES = 4
_SAMPLED_RECORDS = 256


class _CustomKernel(Kernel[Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        from pyspark import cloudpickle

        # A broadcast uses plain pickle, which names a class and does not send it. Workers lack the user's.
        return pickle.loads, (cloudpickle.dumps(Kernel(self.encoder)),)


def encode(encoder: Encoder[Any], source: Input, output: Output, spark: SparkOptions) -> Summary:
    kernel = _CustomKernel(encoder) if isinstance(encoder, CustomEncoder) else Kernel(encoder)
    source.require(kernel.reads, f"the {kernel.name} encoder")
    warn_if_input_is_noisy(kernel, source)
    # `fit` needs the tokens beside S, for its n-gram table and its tagger.
    stores_tokens = isinstance(encoder, SentenceEncoder)
    job = VectorJob(
        source, output, kernel, kernel.fingerprint(), kernel.settings(), stores_tokens=stores_tokens
    )
    return run_job(job, spark)


def warn_if_input_is_noisy(kernel: Kernel[Any], source: Input) -> None:
    """Judged on the driver, by the start of a few files, so that it comes once and before the work."""
    if not can_be_noisy(kernel.name, kernel.encoder):
        return
    files = evenly_spaced(source.listing.sources, _SAMPLED_FILES)
    trees: list[Tree] = []
    for file in files:
        with suppress(DtkError, OSError):  # the job reports bad input, with its place
            items = islice(SplitReader(whole(file), source.options), _SAMPLED_RECORDS // len(files))
            trees += [
                item.value for item in items if isinstance(item, Record) and isinstance(item.value, Tree)
            ]
    warn_if_noisy(kernel.name, kernel.encoder, trees)
