"""``encode``: trees or sentences to a vector folder."""

from __future__ import annotations

from typing import Any

from dtkspark.encoders.base import Encoder
from dtkspark.spark.reading import Input
from dtkspark.spark.session import SparkOptions
from dtkspark.spark.vector_job import Output, Summary, VectorJob
from dtkspark.spark.vectorizers import EncoderVectorizer


def encode(encoder: Encoder[Any], source: Input, output: Output, spark: SparkOptions) -> Summary:
    source.require(encoder._reads, f"the {encoder._name} encoder")
    job = VectorJob(source, output, EncoderVectorizer(encoder), encoder._fingerprint(), encoder._settings())
    return job.run(spark)
