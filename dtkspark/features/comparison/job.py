"""``dtkspark compare``: tasks count, and the driver streams their counts through the tests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtkspark.errors import DtkError
from dtkspark.features.comparison.findings import TESTED, find_differences
from dtkspark.features.comparison.page import comparison_page
from dtkspark.features.count_job import staged_frequencies, staged_groups
from dtkspark.features.counts import Counts
from dtkspark.io.folders.commit import Staging, new_id, staged_name
from dtkspark.io.folders.vector_folder import COMPARISON, COMPARISON_FORMAT, REPORT
from dtkspark.messages.progress import step
from dtkspark.pipeline.job import Engine, Result
from dtkspark.pipeline.pooled_job import PooledJob
from dtkspark.pipeline.pooling import Ints
from dtkspark.pipeline.task import Files

_REMEDY = "Give more, or pass --pool document to make each row or paragraph one."
_VALUES_NAMED = 6


@dataclass(frozen=True)
class CompareJob(PooledJob):
    """The first corpus is the files in ``apart``, or else the lesser value of the kept column ``side``."""

    activity: ClassVar[str] = "Counting fragments"
    names: Sequence[str] = ()
    side: int | None = None

    def _finish(self, staging: Staging, files: list[Files], total: Counter[str], engine: Engine) -> Result:
        pooled = super()._finish(staging, files, total, engine)
        with step("Testing fragments"):
            values = self._values(staging, pooled.files)
            fragments = TESTED.choose(staged_frequencies(staging, pooled.files), pooled.rows)
            names = list(map(str, values or self.names))
            findings = find_differences(
                self._blocks(staging, pooled.files, values), fragments, names, _REMEDY
            )
            table, page = (staged_name(0, new_id(), "part") for _ in range(2))
            with (staging.folder / table).open_output() as stream:
                pq.write_table(findings.table, stream)
            (staging.folder / page).write_bytes(comparison_page(findings).to_bytes())
        corpora = [
            {"name": name, "documents": each.documents, "words": each.words, "diversity": diversity}
            for name, each, diversity in zip(
                names, findings.moments, findings.diversity or (None, None), strict=True
            )
        ]
        manifest = {"format": COMPARISON_FORMAT, "corpora": corpora}
        return Result([], pooled.rows, manifest, {table: COMPARISON, page: REPORT})

    def _values(self, staging: Staging, files: list[Files]) -> list[Any]:
        if self.side is None:
            return []
        name, values = self._kept[self.side].name, set()
        for table in staged_groups(staging, files, [name]):
            values.update(table[name].unique().to_pylist())
            if len(values) > _VALUES_NAMED:
                break
        if len(values) != 2 or None in values:
            raise two_values_needed(name, values)
        return sorted(values)

    def _blocks(
        self, staging: Staging, files: list[Files], values: list[Any]
    ) -> Iterator[tuple[Ints, Counts]]:
        column, first = (
            ("source", self.apart) if self.side is None else (self._kept[self.side].name, values[:1])
        )
        table: pa.Table
        for table in staged_groups(staging, files):
            sides = np.array([value not in first for value in table[column].to_pylist()], np.int64)
            yield sides, self.vectorizer.sums.restored(table)


def two_values_needed(column: str, values: set[Any]) -> DtkError:
    shown = sorted("an empty cell" if value is None else repr(value)[:40] for value in values)
    listed = ", ".join(shown[:_VALUES_NAMED]) + " and more" * (len(shown) > _VALUES_NAMED)
    return DtkError(
        f"--by needs a column with exactly two values, but {column!r} has {listed}; "
        "keep the rows of two, or name another column"
    )
