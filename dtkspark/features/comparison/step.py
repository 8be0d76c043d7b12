"""The step of ``compare``: tasks count, and the driver streams their counts through the tests."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from dtkspark.errors import DtkError
from dtkspark.features.comparison.findings import TESTED, find_differences
from dtkspark.features.comparison.page import comparison_page
from dtkspark.features.counts import Counts, FragmentCounter, staged_frequencies
from dtkspark.features.families import CONSTRUCTIONS, Family
from dtkspark.io.digests import digest
from dtkspark.io.folders.vector_folder import COMPARISON, COMPARISON_FORMAT, REPORT
from dtkspark.messages.progress import step
from dtkspark.pipeline.groups import Ints, kept_column
from dtkspark.pipeline.staged import Staged
from dtkspark.pipeline.steps import DocumentStep

_REMEDY = "Give more, or pass --pool document to make each row or paragraph one."
_VALUES_NAMED = 6


@dataclass(frozen=True, kw_only=True)
class Comparer(FragmentCounter):
    """The first corpus is the files in ``first``, or else the lesser value of the kept column at ``by``."""

    format = COMPARISON_FORMAT

    families: Sequence[Family] = CONSTRUCTIONS
    keeps_samples: bool = True
    names: Sequence[str] = ()
    first: frozenset[str] = frozenset()
    by: int | None = None

    def settings(self) -> dict[str, Any]:
        return DocumentStep.settings(self) | {"by": self.by, "first": digest(sorted(self.first))}

    def finish(self, staged: Staged) -> None:
        DocumentStep.finish(self, staged)
        with step("Testing fragments"):
            column = "source" if self.by is None else kept_column(staged.schema, self.by)
            values = [] if self.by is None else _two_values(staged, column)
            fragments = TESTED.choose(staged_frequencies(staged), staged.rows)
            names, blocks = (
                list(map(str, values or self.names)),
                self._blocks(staged, column, values[:1] or self.first),
            )
            findings = find_differences(blocks, fragments, names, _REMEDY)
            with staged.new_file(COMPARISON).open_output() as stream:
                pq.write_table(findings.table, stream)
            staged.new_file(REPORT).write_bytes(comparison_page(findings).to_bytes())
        staged.files = []
        staged.manifest["corpora"] = [
            {"name": name, "documents": each.documents, "words": each.words, "diversity": diversity}
            for name, each, diversity in zip(
                names, findings.moments, findings.diversity or (None, None), strict=True
            )
        ]

    def _blocks(self, staged: Staged, column: str, first: Container[Any]) -> Iterator[tuple[Ints, Counts]]:
        for table in staged.tables():
            sides = np.array([value not in first for value in table[column].to_pylist()], np.int64)
            yield sides, self.sums.restored(table)


def _two_values(staged: Staged, column: str) -> list[Any]:
    values = set()
    for table in staged.tables([column]):
        values.update(table[column].unique().to_pylist())
        if len(values) > _VALUES_NAMED:
            break
    if len(values) != 2 or None in values:
        raise _two_values_needed(column, values)
    return sorted(values)


def _two_values_needed(column: str, values: set[Any]) -> DtkError:
    shown = sorted("an empty cell" if value is None else repr(value)[:40] for value in values)
    listed = ", ".join(shown[:_VALUES_NAMED]) + " and more" * (len(shown) > _VALUES_NAMED)
    return DtkError(
        f"--by needs a column with exactly two values, but {column!r} has {listed}; "
        "keep the rows of two, or name another column"
    )
