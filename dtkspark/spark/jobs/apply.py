"""``apply``: sentences to a vector folder, through a fitted model."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import islice

from dtkspark.algebra.devices import using_device
from dtkspark.drp.model import Model
from dtkspark.drp.saving import load_model
from dtkspark.drp.tags import check_tags
from dtkspark.io.digests import digest
from dtkspark.io.location import locate
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record
from dtkspark.io.readers.sources import Source
from dtkspark.io.readers.splits import whole
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.vectorizers import ModelVectorizer
from dtkspark.spark.failures import SparkFailure, unshared
from dtkspark.spark.session import SparkOptions
from dtkspark.spark.vector_job import Output, Summary, VectorJob

_FILES_PROBED = 16
_RECORDS_PROBED = 200
# Below this the job itself is as quick as a probe, and judges all of the input.
_BYTES_WORTH_PROBING = 2**24


def apply(
    model_path: str, components: int | None, source: Input, output: Output, spark: SparkOptions
) -> Summary:
    location = locate(model_path)
    full_model, checksum = load_model(location)
    model = full_model.reduced(components)
    del full_model
    source = source.labelled_like(model.training.get("raw_labels"), "the model")
    encoder = model.settings._tree_encoder()
    space = encoder._fingerprint()
    if components is not None:
        space = digest([space, hashlib.sha256(model.components.tobytes()).hexdigest()])
    _probe_tags(model, source)
    job = VectorJob(
        source,
        output,
        ModelVectorizer(model),
        space,
        encoder._settings() | {"recipe": model.settings.recipe, "components": components},
        model_checksum=checksum,
        reload=partial(_vectorizer_by_path, location.name, checksum, components),
        check_tags=partial(check_tags, known=model.tags),
        payload_mb=model_megabytes(model_path),
    )
    return job.run(spark)


def model_megabytes(model_path: str) -> int:
    """What a broadcast takes in the JVM: the model, and a copy in flight."""
    return 2 * sum(info.size or 0 for info in locate(model_path).entries().values()) // 2**20


@lru_cache(maxsize=1)
def model_by_path(name: str, checksum: str, components: int | None) -> Model:
    """For workers that get no broadcast. The cache makes it once a worker."""
    if not locate(name).exists():
        raise unshared(locate(name))
    model, found = load_model(locate(name))
    if found != checksum:
        raise SparkFailure(f"an executor sees another model at {name} than the driver does")
    return model.reduced(components)


def _vectorizer_by_path(name: str, checksum: str, components: int | None) -> ModelVectorizer:
    return ModelVectorizer(model_by_path(name, checksum, components))


def _probe_tags(model: Model, source: Input) -> None:
    """Refuse a large input in the wrong tag set now, not after hours of work."""
    sources: Sequence[Source] = source.listing.sources
    if sum(each.length for each in sources) < _BYTES_WORTH_PROBING or any(s.kind == "text" for s in sources):
        return
    values = [
        item.value
        for each in sources[:: -(-len(sources) // _FILES_PROBED)]
        for item in islice(SplitReader(whole(each), source.options), _RECORDS_PROBED)
        if isinstance(item, Record)
    ]
    with using_device("cpu"):  # only the executors need a GPU
        rows = ModelVectorizer(model).rows(values)
    check_tags(rows.unknown_tags, rows.unknown_tags.total(), rows.tokens, model.tags, warn=False)
