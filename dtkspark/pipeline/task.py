"""One task of ``encode`` or ``apply``: read its splits, make vectors, and stage them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa

from dtkspark.io.batching import in_batches
from dtkspark.io.folders.commit import Plan, Receipt, Staging, new_id, staged_name
from dtkspark.io.folders.vector_folder import part_writer, vector_column
from dtkspark.io.location import locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.io.readers.splits import Split
from dtkspark.pipeline.reading import TaskReader
from dtkspark.pipeline.vectorizers import Rows, Vectorizer
from dtkspark.spark.failures import SparkFailure, unshared, write_failure

_FLOATS_A_GROUP = 2**22  # 16 MB, which stock readers take with their default memory
_MAX_GROUP_ROWS = 4096
_GROUPS_A_FILE = 64
_UNKNOWN_TAGS_KEPT = 100

Task = tuple[int, Sequence[Split]]


@dataclass(frozen=True)
class TaskSetup:
    """What all tasks of a job share."""

    out: str
    plan: Plan
    options: ReadOptions
    schema: pa.Schema
    vectorizer: Callable[[], Vectorizer]

    def staging(self) -> Staging:
        """The staging folder, once it is certain to be the one that the driver sees."""
        staging = Staging(locate(self.out))
        seen = staging.read_plan()
        if seen is None:
            raise unshared(staging.out)
        if seen.run != self.plan.run:
            raise SparkFailure(f"another job has taken over {self.out}; give each job its own --out")
        return staging

    def write(self, task: Task) -> None:
        staging, attempt = self.staging(), Attempt(self, task)
        batches = attempt.batches()
        names: list[str] = []
        try:
            for first in batches:
                names.append(staged_name(attempt.task, attempt.id, f"{len(names)}.part"))
                rest = (batch for _, batch in zip(range(_GROUPS_A_FILE - 1), batches, strict=False))
                with (
                    (staging.folder / names[-1]).open_output() as stream,
                    part_writer(stream, self.schema) as writer,
                ):
                    for batch in chain([first], rest):
                        writer.write_batch(batch)
            attempt.finish(staging, {name: (staging.folder / name).info().size for name in names})
        except OSError as error:
            for name in names:
                with suppress(OSError):
                    (staging.folder / name).delete()
            raise SparkFailure(write_failure(self.out, error)) from None


class Attempt:
    def __init__(self, setup: TaskSetup, task: Task) -> None:
        self.id, self.task, self.run = new_id(), task[0], setup.plan.run
        self.reader = TaskReader(task[1], setup.options, setup.plan.skips_errors)
        self.counts = Counter(rows=0, tokens=0, unknown_tokens=0)
        self.unknown_tags = Counter[str]()
        self._setup: TaskSetup | None = setup

    def batches(self) -> Iterator[pa.RecordBatch]:
        setup, self._setup = self._setup, None  # what is left is small enough to send to the driver
        assert setup is not None
        vectorizer = setup.vectorizer()
        records: Iterable[tuple[int, Record]] = self.reader
        if setup.options.documents:
            records = ((index, piece) for index, record in records for piece in vectorizer.expand(record))
        names = pa.array([split.source.name for split in self.reader.splits], pa.string())
        for batch in in_batches(records, min(max(_FLOATS_A_GROUP // vectorizer.width, 1), _MAX_GROUP_ROWS)):
            rows = vectorizer.rows([record.value for _, record in batch])
            self._count(batch, rows)
            if len(rows.failures) < len(batch):
                yield _record_batch(batch, rows, names, setup.schema)

    def finish(self, staging: Staging, files: dict[str, int]) -> None:
        receipt = Receipt(
            self.run,
            self.task,
            self.id,
            files,
            dict(self.counts, rejects=len(self.reader.rejects)),
            self.reader.line_counts,
            dict(self.unknown_tags.most_common(_UNKNOWN_TAGS_KEPT)),
        )
        if self.reader.rejects:
            (staging.folder / receipt.rejects_file).write_json(self.reader.rejects)
        staging.write_receipt(receipt)

    def _count(self, batch: list[tuple[int, Record]], rows: Rows) -> None:
        for row, reason in rows.failures.items():
            index, record = batch[row]
            self.reader.reject(index, Reject(record.offset, record.line, reason, rows.texts[row]))
        written = len(batch) - len(rows.failures)
        self.counts.update(rows=written, tokens=rows.tokens, unknown_tokens=rows.unknown_tags.total())
        self.unknown_tags.update(rows.unknown_tags)


def _record_batch(
    batch: list[tuple[int, Record]], rows: Rows, source_names: pa.Array, schema: pa.Schema
) -> pa.RecordBatch:
    kept = zip(*(record.kept for _, record in batch), strict=True) if batch[0][1].kept else ()
    columns = [
        source_names.take(np.array([index for index, _ in batch])),
        [record.offset for _, record in batch],
        rows.texts,
        *kept,
        *rows.columns,
        vector_column(rows.vectors),
    ]
    result = pa.record_batch(columns, schema=schema)
    return result.filter([row not in rows.failures for row in range(len(batch))]) if rows.failures else result
