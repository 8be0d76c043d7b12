"""``dtkspark search``: each task writes the sentences that match."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, ClassVar

import pyarrow as pa

from dtkspark.features.searching import HIT_FIELDS, SENTENCES_A_BATCH, Searcher
from dtkspark.io.folders.commit import Plan, Staging
from dtkspark.io.folders.vector_folder import MATCHES_FORMAT, VectorFolder, folder_schema
from dtkspark.pipeline.job import Engine, Result, VectorJob
from dtkspark.pipeline.pooled_job import heads_of, kept_fields
from dtkspark.pipeline.pooling import in_parts, size_of
from dtkspark.pipeline.steps import sentences_of
from dtkspark.pipeline.task import Attempt, Files, TaskSetup


@dataclass(frozen=True)
class SearchJob(VectorJob):
    activity: ClassVar[str] = "Searching"

    def _setup(self, staging: Staging, plan: Plan) -> TaskSetup:
        kept = kept_fields(self.input.listing.kept_schema, [field.name for field in HIT_FIELDS])
        return replace(
            super()._setup(staging, plan), schema=folder_schema(kept, self.space, HIT_FIELDS), make=_batches
        )

    def _finish(self, staging: Staging, files: list[Files], total: Counter[str], engine: Engine) -> Result:
        return Result(files, total["hits"], {"format": MATCHES_FORMAT})


def best_matches(folder: VectorFolder, most: int) -> list[dict[str, Any]]:
    """The likeliest first, and otherwise in input order. If ``most`` is 0, all of them."""

    def rows() -> Iterator[dict[str, Any]]:
        for name in folder.parts:
            with folder.open_part(name) as part:
                for batch in part.iter_batches(columns=["source", "probability", "marked"]):
                    yield from batch.to_pylist()

    return heapq.nlargest(most or folder.rows, rows(), key=itemgetter("probability"))


def _batches(attempt: Attempt, setup: TaskSetup) -> Iterator[pa.RecordBatch]:
    searcher: Searcher = setup.vectorizer()
    for records, (hits, tally) in in_parts(
        sentences_of(attempt.reader, searcher) if setup.options.documents else attempt.reader,
        lambda record: size_of(record.value),
        lambda records: searcher.hits([record.value for record in records]),
        attempt.reject,
        SENTENCES_A_BATCH,
    ):
        attempt.rows += len(records)
        attempt.tally += tally
        if hits:
            rows, *results = zip(*hits, strict=True)
            yield pa.record_batch(
                [*heads_of([records[row] for row in rows], attempt), *results], schema=setup.schema
            )
    if attempt.task == 0 and not attempt.tally.counts["hits"]:  # so that a folder with no match has columns
        yield pa.RecordBatch.from_pylist([], setup.schema)
