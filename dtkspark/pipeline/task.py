"""One task of ``encode`` or ``apply``: read its splits, make vectors, and stage them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from dtkspark.errors import MachineFailure, unshared, write_failure
from dtkspark.io.batching import in_batches
from dtkspark.io.folders.commit import Plan, Receipt, Staging, new_id, staged_name
from dtkspark.io.folders.parts import write_part
from dtkspark.io.folders.vector_folder import vector_column
from dtkspark.io.location import locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.io.readers.splits import Split
from dtkspark.io.stores.page_cache import releasing_cache
from dtkspark.pipeline.reading import TaskReader
from dtkspark.pipeline.steps import Batch, Tally, Vectorizer, rows_a_batch, sentences_of, text_of, vectorize
from dtkspark.syntax.items import as_sentence

TOKEN_COLUMNS = [pa.field("tokens", pa.list_(pa.string())), pa.field("tags", pa.list_(pa.string()))]
_POSITION_BITS = 21
_GROUPS_A_FILE = 64

T = TypeVar("T")
Task = tuple[int, Sequence[Split]]
Files = dict[str, int]
"""Staged files in order, with their sizes."""


@dataclass(frozen=True)
class TaskSetup:
    """What all tasks of a job share."""

    out: str
    plan: Plan
    options: ReadOptions
    schema: pa.Schema
    vectorizer: Callable[[], Any]
    stores_tokens: bool = False
    make: Callable[[Attempt, TaskSetup], Iterator[pa.RecordBatch]] | None = None
    """What a task writes, if not a vector for each sentence."""

    def staging(self) -> Staging:
        """The staging folder, once it is certain to be the one that the driver sees."""
        staging = Staging(locate(self.out))
        seen = staging.read_plan()
        if seen is None:
            raise unshared(staging.out)
        if seen.run != self.plan.run:
            raise MachineFailure(f"another job has taken over {self.out}; give each job its own --out")
        return staging

    def write(self, task: Task) -> None:
        staging, attempt = self.staging(), Attempt(self, task)
        stage(staging, attempt.task, attempt.id, attempt.batches(), partial(attempt.finish, staging))


def stage(
    staging: Staging, task: int, attempt: str, batches: Iterator[pa.RecordBatch], finish: Callable[[Files], T]
) -> T:
    """Write the batches to files of this attempt's own, and hand those to ``finish``."""
    names: list[str] = []
    try:
        for first in batches:
            names.append(staged_name(task, attempt, f"{len(names)}.part"))
            rest = (batch for _, batch in zip(range(_GROUPS_A_FILE - 1), batches, strict=False))
            with (file := staging.folder / names[-1]).open_output() as stream:
                write_part(stream, first.schema, releasing_cache(file, chain([first], rest)))
        return finish({name: (staging.folder / name).info().size for name in names})
    except OSError as error:
        for name in names:
            with suppress(OSError):
                (staging.folder / name).delete()
        raise MachineFailure(write_failure(staging.out, error)) from None


class Attempt:
    def __init__(self, setup: TaskSetup, task: Task) -> None:
        self.id, self.task, self.run = new_id(), task[0], setup.plan.run
        self.reader = TaskReader(task[1], setup.options, setup.plan.skips_errors)
        self.rows = 0
        self.tally = Tally()
        self._setup: TaskSetup | None = setup

    def batches(self) -> Iterator[pa.RecordBatch]:
        setup, self._setup = self._setup, None  # what is left is small enough to send to the driver
        assert setup is not None
        yield from setup.make(self, setup) if setup.make else self._vectors(setup)

    def reject(self, record: Record, reason: str) -> None:
        self.reader.reject(
            record.split, Reject(stored_offset(record), record.line, reason, text_of(record.value))
        )

    def _vectors(self, setup: TaskSetup) -> Iterator[pa.RecordBatch]:
        vectorizer: Vectorizer = setup.vectorizer()
        records = sentences_of(self.reader, vectorizer) if setup.options.documents else self.reader
        names = pa.array([split.source.name for split in self.reader.splits], pa.string())
        for group in in_batches(records, rows_a_batch(vectorizer.width)):
            batch = vectorize(group, vectorizer)
            for record, reason in batch.rejects:
                self.reject(record, reason)
            self.rows += len(batch.records)
            self.tally += batch.tally
            if batch.records:
                yield _record_batch(batch, names, setup)

    def finish(self, staging: Staging, files: Files) -> None:
        tally = self.tally.shortened()
        receipt = Receipt(
            self.run,
            self.task,
            self.id,
            files,
            dict(tally.counts, rows=self.rows, rejects=len(self.reader.rejects)),
            self.reader.line_counts,
            dict(tally.unknown_tags),
        )
        if self.reader.rejects:
            (staging.folder / receipt.rejects_file).write_json(self.reader.rejects)
        staging.write_receipt(receipt)


def stored_offset(record: Record) -> int:
    """A vector folder has one column for both: ``document's offset · 2^21 + position``."""
    return record.offset if record.position is None else (record.offset << _POSITION_BITS) + record.position


def _record_batch(batch: Batch, source_names: pa.Array, setup: TaskSetup) -> pa.RecordBatch:
    records = batch.records
    columns = [
        source_names.take(np.array([record.split for record in records])),
        list(map(stored_offset, records)),
        batch.texts(),
        *zip(*(record.kept for record in records), strict=True),
    ]
    if setup.stores_tokens:
        sentences = [as_sentence(record.value) for record in records]
        columns += [[each.words for each in sentences], [each.tags for each in sentences]]
    return pa.record_batch([*columns, vector_column(batch.vectors)], schema=setup.schema)
