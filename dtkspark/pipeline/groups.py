"""Documents that are joined into one row, whichever tasks read them.

A task adds up what it can, and stages partial rows. The driver reads only their keys, and hands each run of
groups to one more task, which fetches their partial rows and adds those.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from dtkspark.io.batching import in_batches
from dtkspark.io.digests import digest
from dtkspark.io.folders.commit import Staging
from dtkspark.pipeline.staged import Staged

V = TypeVar("V")
Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]
SENTENCES = pa.field("sentences", pa.int64(), False)
_PLACE = ("source", "offset", "text")
# A row group is read whole, so small ones bound what is read in vain when groups are scattered.
_PARTIAL_ROWS_TOGETHER = 16
_ROW_GROUPS_AT_ONCE = 32
_GROUPS_PER_RUN = 256
_TASKS_PER_CORE = 4


class Totals(NamedTuple, Generic[V]):
    """Each document's number of sentences, and the sum of what a step made of them."""

    sentences: Ints
    values: V


class Sums(ABC, Generic[V]):
    """How values of type V, which have a row for each document, are added and stored."""

    staged_fields: Sequence[pa.Field]
    finished_fields: Sequence[pa.Field]

    @abstractmethod
    def merged(self, blocks: Sequence[V], adder: csr_matrix) -> V:
        """``adder`` times the blocks, one above the other."""

    @abstractmethod
    def staged(self, values: V) -> list[pa.Array]:
        """The columns of ``staged_fields``, from which ``restored`` gets the values back."""

    @abstractmethod
    def restored(self, table: pa.Table) -> V: ...

    def finished(self, totals: Totals[V]) -> list[pa.Array]:
        """The number of sentences and ``finished_fields``, for rows to which nothing more will be added."""
        return [totals.sentences, *self.staged(totals.values)]


@dataclass(frozen=True)
class Grouping:
    """Documents are joined if they agree in all that is named here. One with no key stays alone."""

    by_file: bool = False
    by_kept: tuple[int, ...] = ()
    """Places among the kept columns."""
    apart: frozenset[str] = frozenset()
    """Files whose rows never join those of the other files."""

    def settings(self) -> dict[str, Any]:
        apart = {"apart": digest(sorted(self.apart))} if self.apart else {}
        return {"by_file": self.by_file, "by_kept": self.by_kept} | apart

    def columns(self, schema: pa.Schema) -> list[str]:
        return ["source", "offset", *(kept_column(schema, place) for place in self.by_kept)]

    def numbers(self, keys: pa.Table, known: dict[str, int]) -> Ints:
        """Each row's group, from its ``columns``. New groups are numbered as they come, in ``known``."""
        numbers = []
        for source, offset, *values in zip(*(column.to_pylist() for column in keys.columns), strict=True):
            if any(value is None or value == "" or value != value for value in values):
                key = repr(("alone", source, offset))
            else:
                key = repr((source if self.by_file else source in self.apart, values))
            numbers.append(known.setdefault(key, len(known)))
        return np.array(numbers, np.int64)


def kept_column(schema: pa.Schema, place: int) -> str:
    """The name that the kept column at this place has in a job's rows."""
    return str(schema.names[len(_PLACE) + place])


def adder_of(rows: Ints, n_rows: int, dtype: Any = np.int32) -> csr_matrix:
    """The matrix that adds row i of another into ``rows[i]``, or leaves it out if that is negative."""
    used = np.flatnonzero(rows >= 0)
    return csr_matrix((np.ones(len(used), dtype), (rows[used], used)), shape=(n_rows, len(rows)))


def partial_rows(
    heads: pa.Table, totals: Totals[V], grouping: Grouping, sums: Sums[V]
) -> Iterator[list[Any]]:
    """What a task stages for one batch: a row for each group in it, a few groups at a time."""
    groups = grouping.numbers(heads.select(grouping.columns(heads.schema)), {})
    runs = groups // _PARTIAL_ROWS_TOGETHER
    for run in range(runs.max() + 1):
        rows = _added([_Rows(heads, totals)], np.where(runs == run, groups, -1), sums)
        yield rows.with_columns([rows.totals.sentences, *sums.staged(rows.totals.values)])


def merge_groups(staged: Staged, grouping: Grouping, sums: Sums[Any]) -> None:
    """Replace the partial rows by one finished row for each group."""
    runs, staged.rows = _plan_merge(staged, grouping)
    tasks = list(in_batches(runs, math.ceil(len(runs) / (_TASKS_PER_CORE * staged.executor.parallelism))))
    fields = [*list(staged.schema)[: -len(sums.staged_fields)], *sums.finished_fields]
    staged.rewrite("Merging groups", tasks, partial(_merged, sums), pa.schema(fields, staged.schema.metadata))


class _Rows(NamedTuple, Generic[V]):
    heads: pa.Table
    """Where each row starts, and its kept columns."""
    totals: Totals[V]

    def with_columns(self, columns: list[Any]) -> list[Any]:
        return [*(each.combine_chunks() for each in self.heads.columns), *columns]


class _Fetch(NamedTuple):
    """One staged row group, and the group of each of its rows, or -1 for another task's."""

    file: str
    row_group: int
    groups: Ints


def _added(blocks: Sequence[_Rows[V]], groups: Ints, sums: Sums[V]) -> _Rows[V]:
    """One row for each group that is not negative, in rising order.

    It starts where its first member does. A kept column is null unless all its members agree.
    """
    heads, used = pa.concat_tables([block.heads for block in blocks]), np.flatnonzero(groups >= 0)
    _, firsts, places = np.unique(groups[used], return_index=True, return_inverse=True)
    rows = np.full(len(groups), -1)
    rows[used] = places
    adder, columns = adder_of(rows, len(firsts)), []
    for name, column in zip(heads.column_names, heads.columns, strict=True):
        is_mixed = np.zeros(len(firsts), bool)
        if name not in _PLACE:
            values = np.array(list(map(repr, column.take(used).to_pylist())), object)
            is_mixed[places[values != values[firsts][places]]] = True
        columns.append(column.take(pa.array(used[firsts], mask=is_mixed)))
    sentences = adder @ np.concatenate([block.totals.sentences for block in blocks])
    totals = Totals(sentences, sums.merged([block.totals.values for block in blocks], adder))
    return _Rows(pa.table(columns, schema=heads.schema), totals)


def _plan_merge(staged: Staged, grouping: Grouping) -> tuple[list[list[_Fetch]], int]:
    """What each run of groups needs, in input order, and the number of groups."""
    known: dict[str, int] = {}
    runs: dict[int, list[_Fetch]] = {}
    for name in (name for own in staged.files for name in own):
        with (staged.staging.folder / name).open_input() as stream:
            part, columns = pq.ParquetFile(stream), grouping.columns(staged.schema)
            numbers = grouping.numbers(part.read(list(set(columns))).select(columns), known)
            ends = np.cumsum([part.metadata.row_group(i).num_rows for i in range(part.num_row_groups)])
        for row_group, own in enumerate(np.split(numbers, ends[:-1])):
            for run in np.unique(own // _GROUPS_PER_RUN).tolist():
                groups = np.where(own // _GROUPS_PER_RUN == run, own, -1)
                runs.setdefault(run, []).append(_Fetch(name, row_group, groups))
    return [runs[run] for run in sorted(runs)], len(known)


def _merged(sums: Sums[V], staging: Staging, runs: list[list[_Fetch]]) -> Iterator[list[Any]]:
    for fetches in runs:
        so_far: list[tuple[_Rows[V], Ints]] = []
        for some in in_batches(_fetched(staging, fetches, sums), _ROW_GROUPS_AT_ONCE):
            blocks, numbers = zip(*so_far, *some, strict=True)
            groups = np.concatenate(numbers)
            so_far = [(_added(blocks, groups, sums), np.unique(groups[groups >= 0]))]
        [(rows, _)] = so_far
        yield rows.with_columns(sums.finished(rows.totals))


def _fetched(staging: Staging, fetches: list[_Fetch], sums: Sums[V]) -> Iterator[tuple[_Rows[V], Ints]]:
    for name, own in groupby(fetches, lambda fetch: fetch.file):
        with (staging.folder / name).open_input() as stream:
            part = pq.ParquetFile(stream)
            for fetch in own:
                table = part.read_row_group(fetch.row_group)
                heads = table.drop_columns([field.name for field in (SENTENCES, *sums.staged_fields)])
                yield (
                    _Rows(heads, Totals(table[SENTENCES.name].to_numpy(), sums.restored(table))),
                    fetch.groups,
                )
