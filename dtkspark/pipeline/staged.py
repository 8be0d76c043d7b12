"""The Parquet files that tasks write before a job is committed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import pyarrow as pa

from dtkspark.errors import MachineFailure, write_failure
from dtkspark.io.folders.checksums import open_parquet
from dtkspark.io.folders.commit import Staging, new_id, staged_name
from dtkspark.io.folders.parts import write_part
from dtkspark.io.location import Location, locate
from dtkspark.io.stores.page_cache import releasing_cache
from dtkspark.pipeline.executor import Executor

T = TypeVar("T")
Files = dict[str, int]
"""One task's staged files in order, with their sizes."""
Rewriter = Callable[[Staging, T], Iterable[list[Any]]]
"""Gives the columns of one task's new rows, a batch at a time."""

_ROW_GROUPS_PER_FILE = 64


@dataclass
class Staged:
    """What a job is about to commit. A step's last pass may change any of it."""

    staging: Staging
    executor: Executor
    schema: pa.Schema
    files: list[Files]
    rows: int
    manifest: dict[str, Any]
    extras: dict[str, str] = field(default_factory=dict)
    """Staged files that are not parts, each with its name in the folder."""
    cautions: list[str] = field(default_factory=list)
    """What was cut or is approximate, for the manifest and the summary."""

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """The rows in input order, a batch at a time."""
        return chain.from_iterable(read_staged(self.staging, own, columns) for own in self.files)

    def rewrite(self, label: str, tasks: Sequence[T], work: Rewriter[T], schema: pa.Schema) -> None:
        """Replace the rows by those that ``work`` makes of each task, on the executor."""
        self.schema = self.executor.for_output(schema)
        rewrite = partial(_rewritten, self.staging.out.name, self.schema, work)
        self.files = self.executor.map(label, list(enumerate(tasks)), rewrite)

    def new_file(self, name: str) -> Location:
        """Where to write a file that the committed folder will hold under this name."""
        staged = staged_name(0, new_id(), "part")
        self.extras[staged] = name
        return self.staging.folder / staged


def stage(
    staging: Staging, task: int, attempt: str, batches: Iterator[pa.RecordBatch], finish: Callable[[Files], T]
) -> T:
    """Write the batches to files of this attempt's own, and hand those to ``finish``."""
    names: list[str] = []
    try:
        for first in batches:
            names.append(staged_name(task, attempt, f"{len(names)}.part"))
            own = chain([first], islice(batches, _ROW_GROUPS_PER_FILE - 1))
            with (file := staging.folder / names[-1]).open_output() as stream:
                write_part(stream, first.schema, releasing_cache(file, own))
        return finish({name: (staging.folder / name).info().size for name in names})
    except OSError as error:
        for name in names:
            with suppress(OSError):
                (staging.folder / name).delete()
        raise MachineFailure(write_failure(staging.out, error)) from None


def read_staged(staging: Staging, files: Files, columns: list[str] | None = None) -> Iterator[pa.Table]:
    for name in files:
        with open_parquet(staging.folder / name) as part:
            for group in range(part.num_row_groups):
                yield part.read_row_group(group, columns, use_threads=False)


def _rewritten(out: str, schema: pa.Schema, work: Rewriter[T], task: tuple[int, T]) -> Files:
    staging = Staging(locate(out))
    batches = (pa.record_batch(columns, schema=schema) for columns in work(staging, task[1]))
    return stage(staging, task[0], new_id(), batches, dict)
