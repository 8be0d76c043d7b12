"""Rows that belong together, whichever tasks read them.

A task adds up what it can, and stages partial rows. The driver reads only their keys, and hands each run of
groups to one more task, which fetches their partial rows and adds those.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dtkspark.io.batching import in_batches
from dtkspark.io.folders.commit import Staging
from dtkspark.pipeline.pooling import Ints, Sums, adder_of
from dtkspark.pipeline.task import Files

V = TypeVar("V")
SENTENCES = pa.field("sentences", pa.int64(), False)
PARTIAL_ROWS_TOGETHER = 16
"""A row group is read whole, so small ones bound what is read in vain when groups are scattered."""
_ROW_GROUPS_AT_ONCE = 32
_PLACE = ("source", "offset", "text")


@dataclass(frozen=True)
class Grouping:
    columns: tuple[str, ...]
    apart: frozenset[str] = frozenset()
    """Files whose rows never join those of the other files."""

    def keys(self, table: pa.Table) -> list[str]:
        is_apart = [source in self.apart for source in table["source"].to_pylist()]
        return list(
            map(repr, zip(is_apart, *(table[name].to_pylist() for name in self.columns), strict=True))
        )

    def numbers(self, table: pa.Table, known: dict[str, int]) -> Ints:
        """Groups are numbered as they first appear. New ones are added to ``known``."""
        return np.array([known.setdefault(key, len(known)) for key in self.keys(table)], np.int64)


class Rows(NamedTuple, Generic[V]):
    heads: pa.Table
    """Where each row starts, its kept columns, and last its number of sentences."""
    totals: V

    def batch(self, columns: list[pa.Array], schema: pa.Schema) -> pa.RecordBatch:
        return pa.record_batch(
            [*(each.combine_chunks() for each in self.heads.columns), *columns], schema=schema
        )

    def finished(self, sums: Sums[V], schema: pa.Schema) -> pa.RecordBatch:
        return self.batch(sums.finished(self.totals, self.heads[SENTENCES.name].to_numpy()), schema)


def added(blocks: Sequence[Rows[V]], groups: Ints, sums: Sums[V]) -> Rows[V]:
    """One row for each group that is not negative, in rising order.

    It starts where its first member does. A kept column is null unless all its members agree.
    """
    heads, used = pa.concat_tables([block.heads for block in blocks]), np.flatnonzero(groups >= 0)
    _, firsts, places = np.unique(groups[used], return_index=True, return_inverse=True)
    rows = np.full(len(groups), -1)
    rows[used] = places
    adder, columns = adder_of(rows, len(firsts)), []
    for name, column in zip(heads.column_names[:-1], heads.columns, strict=False):
        is_mixed = np.zeros(len(firsts), bool)
        if name not in _PLACE:
            values = np.array(list(map(repr, column.take(used).to_pylist())), object)
            is_mixed[places[values != values[firsts][places]]] = True
        columns.append(column.take(pa.array(used[firsts], mask=is_mixed)))
    columns.append(pa.array(adder @ heads[SENTENCES.name].to_numpy()))
    return Rows(pa.table(columns, schema=heads.schema), sums.merged([each.totals for each in blocks], adder))


class Fetch(NamedTuple):
    """One staged row group, and the group of each of its rows, or -1 for another task's."""

    file: str
    row_group: int
    groups: Ints


def plan_merge(
    staging: Staging, files: list[Files], grouping: Grouping, size: int
) -> tuple[list[list[Fetch]], int]:
    """What each run of ``size`` groups needs, in input order, and the number of groups."""
    known: dict[str, int] = {}
    runs: dict[int, list[Fetch]] = {}
    for name in (name for own in files for name in own):
        with (staging.folder / name).open_input() as stream:
            part = pq.ParquetFile(stream)
            numbers = grouping.numbers(part.read(list({"source", *grouping.columns})), known)
            ends = np.cumsum([part.metadata.row_group(i).num_rows for i in range(part.num_row_groups)])
        for row_group, own in enumerate(np.split(numbers, ends[:-1])):
            for run in np.unique(own // size).tolist():
                runs.setdefault(run, []).append(Fetch(name, row_group, np.where(own // size == run, own, -1)))
    return [runs[run] for run in sorted(runs)], len(known)


def merge(staging: Staging, fetches: list[Fetch], sums: Sums[V]) -> Rows[V]:
    """The whole rows of one run of groups."""
    so_far: list[tuple[Rows[V], Ints]] = []
    for some in in_batches(_fetched(staging, fetches, sums), _ROW_GROUPS_AT_ONCE):
        blocks, numbers = zip(*so_far, *some, strict=True)
        groups = np.concatenate(numbers)
        so_far = [(added(blocks, groups, sums), np.unique(groups[groups >= 0]))]
    return so_far[0][0]


def restored(table: pa.Table, sums: Sums[V]) -> Rows[V]:
    return Rows(table.drop_columns([field.name for field in sums.staged_fields]), sums.restored(table))


def _fetched(staging: Staging, fetches: list[Fetch], sums: Sums[Any]) -> Iterator[tuple[Rows[Any], Ints]]:
    for name, own in groupby(fetches, lambda fetch: fetch.file):
        with (staging.folder / name).open_input() as stream:
            part = pq.ParquetFile(stream)
            for fetch in own:
                yield restored(part.read_row_group(fetch.row_group), sums), fetch.groups
