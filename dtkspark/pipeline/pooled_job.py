"""A job that writes one row for each document, file or group."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dtkspark.errors import DtkError
from dtkspark.io.batching import in_batches
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.commit import Plan, Staging, new_id
from dtkspark.io.location import locate
from dtkspark.io.readers.records import Record
from dtkspark.pipeline.groups import (
    PARTIAL_ROWS_TOGETHER,
    SENTENCES,
    Fetch,
    Grouping,
    Rows,
    added,
    merge,
    plan_merge,
)
from dtkspark.pipeline.job import Engine, Result, VectorJob
from dtkspark.pipeline.pooling import Document, Pooler, Sums, in_parts, pool, size_of
from dtkspark.pipeline.steps import text_of
from dtkspark.pipeline.task import Attempt, Files, TaskSetup, stage, stored_offset

_GROUPS_A_RUN = 256
_TASKS_A_CORE = 4


def kept_fields(kept: pa.Schema, results: Sequence[str]) -> list[pa.Field]:
    """One that has a result's name becomes ``input_NAME``."""
    names = {name.lower() for name in kept.names}

    def free(name: str) -> str:
        return name if name.lower() not in {*results, *names} else free(f"input_{name}")

    return [field.with_name(free(field.name)) if field.name.lower() in results else field for field in kept]


@dataclass(frozen=True)
class PooledJob(VectorJob):
    vectorizer: Pooler[Any]
    by_file: bool = False
    by_kept: tuple[int, ...] = ()
    """The places, among the kept columns, of those whose values make a group."""
    apart: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.output.writer == "spark" and self._grouping:
            raise DtkError("--writer spark cannot merge groups; leave it out, or use --pool document")

    @property
    def _kept(self) -> list[pa.Field]:
        return kept_fields(
            self.input.listing.kept_schema,
            [each.name for each in (SENTENCES, *self.vectorizer.sums.staged_fields)],
        )

    @property
    def _grouping(self) -> Grouping | None:
        columns = ("source",) * self.by_file + tuple(self._kept[place].name for place in self.by_kept)
        return Grouping(columns, self.apart) if columns else None

    def _schema(self, fields: Sequence[pa.Field]) -> pa.Schema:
        return vector_folder.folder_schema([*self._kept, SENTENCES], self.space, fields)

    def _setup(self, staging: Staging, plan: Plan) -> TaskSetup:
        sums, grouping = self.vectorizer.sums, self._grouping
        schema = self._schema(sums.staged_fields if grouping else sums.finished_fields)
        return replace(super()._setup(staging, plan), schema=schema, make=partial(_batches, grouping))

    def _finish(self, staging: Staging, files: list[Files], total: Counter[str], engine: Engine) -> Result:
        if not (grouping := self._grouping):
            return Result(files, total["rows"])
        runs, n_groups = plan_merge(staging, files, grouping, _GROUPS_A_RUN)
        tasks = in_batches(runs, -(-len(runs) // (_TASKS_A_CORE * engine.parallelism)))
        schema = engine.for_output(self._schema(self.vectorizer.sums.finished_fields))
        work = partial(_merge_task, staging.out.name, self.vectorizer.sums, schema)
        return Result(engine.map("Merging groups", list(enumerate(tasks)), work), n_groups)


def _batches(grouping: Grouping | None, attempt: Attempt, setup: TaskSetup) -> Iterator[pa.RecordBatch]:
    pooler: Pooler[Any] = setup.vectorizer()
    sums = pooler.sums
    fields = sums.staged_fields if grouping else sums.finished_fields
    of_heads = pa.schema(list(setup.schema)[: -len(fields)])

    def document(record: Record) -> Document:
        is_document = isinstance(record.value, str) and (setup.options.documents or not record.value)
        return str(record.value) if is_document else [record.value]

    for records, block in in_parts(
        attempt.reader,
        lambda record: size_of(record.value),
        lambda records: pool(list(map(document, records)), pooler),
        attempt.reject,
        pooler.most_rows,
    ):
        attempt.rows += len(records)
        attempt.tally += block.tally
        rows = Rows(pa.table([*heads_of(records, attempt), block.sentences], schema=of_heads), block.totals)
        if not grouping:
            yield rows.finished(sums, setup.schema)
            continue
        groups = grouping.numbers(rows.heads, {})
        for run in range(groups.max() // PARTIAL_ROWS_TOGETHER + 1):
            some = added([rows], np.where(groups // PARTIAL_ROWS_TOGETHER == run, groups, -1), sums)
            yield some.batch(sums.staged(some.totals), setup.schema)


def heads_of(records: Sequence[Record], attempt: Attempt) -> list[Any]:
    """The columns source, offset and text, and the kept ones."""
    return [
        [attempt.reader.splits[record.split].source.name for record in records],
        list(map(stored_offset, records)),
        [text_of(record.value) for record in records],
        *map(list, zip(*(record.kept for record in records), strict=True)),
    ]


def _merge_task(out: str, sums: Sums[Any], schema: pa.Schema, task: tuple[int, list[list[Fetch]]]) -> Files:
    staging = Staging(locate(out))
    batches = (merge(staging, run, sums).finished(sums, schema) for run in task[1])
    return stage(staging, task[0], new_id(), batches, dict)
