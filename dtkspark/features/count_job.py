"""``dtkspark count``: tasks count under their own names, the driver chooses, and tasks renumber."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dtkspark.features.counts import FREQUENCIES, NAMES, CountSums
from dtkspark.features.vocabulary import Frequencies, Limits, warn_if_foreign
from dtkspark.io.folders.commit import Staging, new_id, staged_name
from dtkspark.io.folders.count_folder import COUNT_FIELDS, count_columns, vocabulary_in, write_vocabulary
from dtkspark.io.folders.vector_folder import COUNTS_FORMAT, SPACE_KEY, VOCABULARY
from dtkspark.io.location import locate
from dtkspark.messages.progress import note, step
from dtkspark.pipeline.groups import restored
from dtkspark.pipeline.job import Engine, Result
from dtkspark.pipeline.pooled_job import PooledJob
from dtkspark.pipeline.task import Files, stage


@dataclass(frozen=True)
class CountJob(PooledJob):
    activity: ClassVar[str] = "Counting fragments"
    limits: Limits = field(default_factory=Limits)
    vocabulary: pa.Array | None = None
    """One that an earlier run chose."""

    def _finish(self, staging: Staging, files: list[Files], total: Counter[str], engine: Engine) -> Result:
        pooled = super()._finish(staging, files, total, engine)
        names, staged = self.vocabulary, staged_name(0, new_id(), "part")
        with step("Choosing the vocabulary"):
            if names is None:
                names = self.limits.choose(staged_frequencies(staging, pooled.files), pooled.rows)
                if not len(names):
                    raise self.limits.none_left(pooled.rows)
                if len(names) == self.limits.max_features:
                    note(f"Keeping the {len(names):,} commonest fragments, as --max-features allows")
            else:
                warn_if_foreign(names, next(staged_frequencies(staging, pooled.files))[0])
            write_vocabulary(staging.folder / staged, names)
        space = names_digest(names)
        schema = self._schema(COUNT_FIELDS).with_metadata({SPACE_KEY: space})
        work = partial(_renumber, staging.out.name, staged, engine.for_output(schema))
        files = engine.map("Writing counts", list(enumerate(pooled.files)), work)
        manifest = {"format": COUNTS_FORMAT, "space": space, "width": len(names)}
        return Result(files, pooled.rows, manifest, {staged: VOCABULARY})


def names_digest(names: pa.Array) -> str:
    """Equal exactly when the columns are."""
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(names)], names), "\n")
    return hashlib.sha256(joined[0].as_buffer()).hexdigest()[:16]


def staged_groups(
    staging: Staging, files: list[Files], columns: list[str] | None = None
) -> Iterator[pa.Table]:
    for name in (name for own in files for name in own):
        with (staging.folder / name).open_input() as stream:
            part = pq.ParquetFile(stream)
            for group in range(part.num_row_groups):
                yield part.read_row_group(group, columns, use_threads=False)


def staged_frequencies(staging: Staging, files: list[Files]) -> Iterator[Frequencies]:
    for table in staged_groups(staging, files, [NAMES.name, FREQUENCIES.name]):
        names, frequencies = (column.combine_chunks().flatten() for column in table.columns)
        yield names, frequencies.to_numpy()


def _renumber(out: str, vocabulary: str, schema: pa.Schema, task: tuple[int, Files]) -> Files:
    staging = Staging(locate(out))
    names = vocabulary_in(staging.folder / vocabulary)
    blocks = (restored(table, CountSums()) for table in staged_groups(staging, [task[1]]))
    batches = (
        rows.batch(count_columns(rows.totals.numbered(names), rows.totals.words), schema) for rows in blocks
    )
    return stage(staging, task[0], new_id(), batches, dict)
