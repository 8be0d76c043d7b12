"""``apply``: sentences to a vector folder, through a fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

from dtkspark.algebra.devices import using_device
from dtkspark.drp.model import Model
from dtkspark.drp.saving import StoredModel
from dtkspark.drp.tags import check_tags
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record
from dtkspark.io.readers.sources import Source
from dtkspark.io.readers.splits import whole
from dtkspark.pipeline.job import Output, Summary, VectorJob
from dtkspark.pipeline.pooled_job import PooledJob
from dtkspark.pipeline.pooling import MeanVectors
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.steps import vectorize
from dtkspark.spark.engine import run_job
from dtkspark.spark.startup.options import SparkOptions

_FILES_PROBED = 16
_RECORDS_PROBED = 200
# Below this the job itself is as quick as a probe, and judges all of the input.
_BYTES_WORTH_PROBING = 2**24


def apply(
    model: Model,
    stored: StoredModel,
    components: int | None,
    source: Input,
    output: Output,
    spark: SparkOptions,
    groups: dict[str, Any] | None = None,
) -> Summary:
    """``groups`` has the arguments of a ``PooledJob``, if rows are to be pooled."""
    model = model.reduced(components)
    source = source.labelled_like(model.training.get("raw_labels"), "the model")
    _probe_tags(model, source)
    settings = model.settings.kernel().settings() | {
        "recipe": model.settings.recipe,
        "components": components,
    }
    # A copy of a shipped model keeps its name.
    name = model.training.get("name", stored.name)
    reload, megabytes = partial(stored.on_worker, components), stored.broadcast_megabytes
    if groups is None:
        job = VectorJob(source, output, model, model.fingerprint, settings, stored.checksum, model_name=name)
        return run_job(job, spark, reload, megabytes)
    pooler, settings = MeanVectors(model), settings | {"pooled": groups}
    job = PooledJob(
        source, output, pooler, model.fingerprint, settings, stored.checksum, model_name=name, **groups
    )
    return run_job(job, spark, lambda: MeanVectors(reload()), megabytes)


def _probe_tags(model: Model, source: Input) -> None:
    """Refuse a large input in the wrong tag set now, not after hours of work."""
    sources: Sequence[Source] = source.listing.sources
    if sum(each.length for each in sources) < _BYTES_WORTH_PROBING or any(s.kind == "text" for s in sources):
        return
    records = [
        item
        for each in sources[:: -(-len(sources) // _FILES_PROBED)]
        for item in islice(SplitReader(whole(each), source.options), _RECORDS_PROBED)
        if isinstance(item, Record)
    ]
    with using_device("cpu"):  # only the executors need a GPU
        tally = vectorize(records, model).tally
    check_tags(tally, model.tags, warn=False)
