"""One task of a job: read its splits, run the step, and stage the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from dtkspark.errors import MachineFailure, RecordError, as_flag, unshared
from dtkspark.io.folders.commit import Plan, Receipt, Staging, new_id
from dtkspark.io.location import locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import POSITION_BITS, Record, Reject
from dtkspark.io.readers.splits import Split
from dtkspark.pipeline.changes import ranges_digest, work_digest
from dtkspark.pipeline.reading import TaskReader, reading_of
from dtkspark.pipeline.staged import Files, stage
from dtkspark.pipeline.steps import Batch, Step, Tally
from dtkspark.pipeline.values import Reading, text_of

Task = tuple[int, Sequence[Split]]


@dataclass(frozen=True)
class TaskSetup:
    """What all tasks of a job share."""

    out: str
    plan: Plan
    options: ReadOptions
    schema: pa.Schema
    step: Callable[[], Step[Any]]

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
        stage(staging, attempt.task, attempt.id, attempt.batches(self), partial(attempt.finish, staging))


class Attempt:
    """One try at a task, and what it has counted so far. It is small enough to send to the driver."""

    def __init__(self, setup: TaskSetup, task: Task) -> None:
        self.id, self.task, self.run = new_id(), task[0], setup.plan.run
        self.reader = TaskReader(task[1], setup.options, setup.plan.skips_errors)
        self.used_records = self.rows = 0
        self.tally = Tally()

    def batches(self, setup: TaskSetup) -> Iterator[pa.RecordBatch]:
        step = setup.step()
        reading = reading_of(setup.options, step.labels)
        has_text = any(split.source.kind == "text" for split in self.reader.splits)
        records = self._with_strings_read(reading) if reading and has_text else self.reader
        of_heads = pa.schema(list(setup.schema)[: -len(step.fields)])
        names = [split.source.name for split in self.reader.splits]
        for batch in step.batches(records, self._reject, setup.options.documents):
            self.used_records += len(batch.records)
            self.tally += batch.tally
            for columns in step.rows(_heads(batch, names, of_heads), batch):
                if rows := pa.record_batch(columns, schema=setup.schema):
                    self.rows += len(rows)
                    yield rows

    def finish(self, staging: Staging, files: Files) -> None:
        tally, rejects = self.tally.shortened(), self.reader.rejects
        counts = dict(tally.counts, used_records=self.used_records, rows=self.rows, rejects=len(rejects))
        receipt = Receipt(
            self.run,
            self.task,
            self.id,
            files,
            counts,
            self.reader.line_counts,
            dict(tally.unknown_tags),
            work_digest(self.reader.splits),
            ranges_digest(self.reader.splits),
            self.reader.seen,
        )
        if rejects:
            (staging.folder / receipt.rejects_file).write_json(rejects)
        staging.write_receipt(receipt)

    def _with_strings_read(self, reading: Reading) -> Iterator[Record]:
        """A tree or a tagged sentence among text is known as it is in Python."""
        for record in self.reader:
            try:
                if isinstance(record.value, str):
                    record.value = reading.string(record.value)
            except RecordError as error:
                self._reject(record, error)
            else:
                yield record

    def _reject(self, record: Record, error: RecordError) -> None:
        reason, text = error.explained(as_flag), text_of(record.value)
        reject = Reject(record.offset, record.line, reason, text, record.kept, record.position)
        self.reader.reject(record.split, reject)


def _stored_offset(record: Record) -> int:
    """A folder has one column for both: ``document's offset · 2^21 + position``."""
    return record.offset if record.position is None else (record.offset << POSITION_BITS) + record.position


def _heads(batch: Batch[Any], source_names: list[str], schema: pa.Schema) -> pa.RecordBatch:
    """The columns source, offset and text, and the kept ones."""
    records = batch.records
    columns = [
        [record.source or source_names[record.split] for record in records],
        list(map(_stored_offset, records)),
        batch.texts(),
        *zip(*(record.kept for record in records), strict=True),
    ]
    return pa.record_batch(columns, schema=schema)
