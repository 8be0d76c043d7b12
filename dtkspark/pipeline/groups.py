"""Documents that are joined into one row, whichever tasks read them.

A task adds up what it can, and stages partial rows. The driver reads only their keys, and hands each run of
groups to one more task, which fetches their partial rows and adds those. Rows are read a block at a time, so
if each run's are scattered over many blocks, they are first sorted, in passes, into ever narrower ranges.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from dtkspark.io.batching import in_batches
from dtkspark.io.digests import digest
from dtkspark.io.folders.checksums import open_parquet
from dtkspark.io.folders.commit import Staging
from dtkspark.pipeline.staged import Staged

V = TypeVar("V")
Ints = NDArray[np.int64]
Doubles = NDArray[np.float64]
SENTENCES = pa.field("sentences", pa.int64(), False)
_PLACE = ("source", "offset", "text")
_GROUPS_PER_RUN = 256
_BYTES_AT_ONCE = 2**25
_RANGES_PER_PASS = 64
_MOST_READS_PER_ROW = 3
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
    return _staged_by_range([_Rows(heads, totals)], groups, _GROUPS_PER_RUN, sums)


def merge_groups(staged: Staged, grouping: Grouping, sums: Sums[Any]) -> None:
    """Replace the partial rows by one finished row for each group."""
    known: dict[str, int] = {}
    blocks, of_tasks, span = _blocks(staged, grouping, known), staged.files, _GROUPS_PER_RUN
    while span < len(known):
        span *= _RANGES_PER_PASS
    while _are_scattered(blocks):
        chunks = [chunk for own in _by_range(blocks, span) for chunk in _chunks(own)]
        span, unsorted = span // _RANGES_PER_PASS, staged.files
        staged.rewrite("Sorting groups", _tasks(chunks, staged), partial(_sorted, sums, span), staged.schema)
        if unsorted is not of_tasks:  # which --resume needs
            for name in chain.from_iterable(unsorted):
                (staged.staging.folder / name).delete()
        blocks = _blocks(staged, grouping, known)
    runs, staged.rows = _by_range(blocks, _GROUPS_PER_RUN), len(known)
    fields = [*list(staged.schema)[: -len(sums.staged_fields)], *sums.finished_fields]
    schema = pa.schema(fields, staged.schema.metadata)
    staged.rewrite("Merging groups", _tasks(runs, staged), partial(_merged, sums), schema)


class _Rows(NamedTuple, Generic[V]):
    heads: pa.Table
    """Where each row starts, and its kept columns."""
    totals: Totals[V]

    def with_columns(self, columns: list[Any]) -> list[Any]:
        return [*(each.combine_chunks() for each in self.heads.columns), *columns]


class _Block(NamedTuple):
    """One staged row group, and the group of each of its rows, or -1 for another task's."""

    file: str
    row_group: int
    size: int
    """In bytes."""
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


def _staged_by_range(
    blocks: Sequence[_Rows[V]], groups: Ints, span: int, sums: Sums[V]
) -> Iterator[list[Any]]:
    """A partial row for each group, in a block for each range of ``span`` groups."""
    added, numbers = _added(blocks, groups, sums), np.unique(groups[groups >= 0])
    ranges = np.unique(numbers // span)
    for each in ranges:
        rows = (
            _added([added], np.where(numbers // span == each, numbers, -1), sums)
            if len(ranges) > 1
            else added
        )
        yield rows.with_columns([rows.totals.sentences, *sums.staged(rows.totals.values)])


def _blocks(staged: Staged, grouping: Grouping, known: dict[str, int]) -> list[_Block]:
    """All that are staged. Those that have a group in common are in input order."""
    blocks, columns = [], grouping.columns(staged.schema)
    for name in chain.from_iterable(staged.files):
        with open_parquet(staged.staging.folder / name) as part:
            numbers = grouping.numbers(part.read(list(set(columns))).select(columns), known)
            stated = list(map(part.metadata.row_group, range(part.num_row_groups)))
        groups = np.split(numbers, np.cumsum([each.num_rows for each in stated[:-1]], dtype=np.int64))
        blocks += [_Block(name, at, each.total_byte_size, groups[at]) for at, each in enumerate(stated)]
    return blocks


def _are_scattered(blocks: list[_Block]) -> bool:
    reads = sum(len(each.groups) * len(np.unique(each.groups // _GROUPS_PER_RUN)) for each in blocks)
    return reads > _MOST_READS_PER_ROW * sum(len(each.groups) for each in blocks)


def _by_range(blocks: list[_Block], span: int) -> list[list[_Block]]:
    """The blocks that each range of ``span`` groups needs."""
    ranges: dict[int, list[_Block]] = {}
    for block in blocks:
        for each in np.unique(block.groups // span).tolist():
            groups = np.where(block.groups // span == each, block.groups, -1)
            ranges.setdefault(each, []).append(block._replace(groups=groups))
    return [ranges[each] for each in sorted(ranges)]


def _chunks(blocks: list[_Block]) -> Iterator[list[_Block]]:
    """As many at a time as a task may hold."""
    chunk, size = list[_Block](), 0
    for block in blocks:
        if chunk and size + block.size > _BYTES_AT_ONCE:
            yield chunk
            chunk, size = [], 0
        chunk.append(block)
        size += block.size
    yield chunk


def _tasks(work: list[list[_Block]], staged: Staged) -> list[list[list[_Block]]]:
    return list(in_batches(work, math.ceil(len(work) / (_TASKS_PER_CORE * staged.executor.parallelism))))


def _sorted(sums: Sums[V], span: int, staging: Staging, chunks: list[list[_Block]]) -> Iterator[list[Any]]:
    for chunk in chunks:
        groups = np.concatenate([block.groups for block in chunk])
        yield from _staged_by_range(list(_fetched(staging, chunk, sums)), groups, span, sums)


def _merged(sums: Sums[V], staging: Staging, runs: list[list[_Block]]) -> Iterator[list[Any]]:
    for blocks in runs:
        so_far, numbers = list[_Rows[V]](), np.zeros(0, np.int64)
        for chunk in _chunks(blocks):
            groups = np.concatenate([numbers, *(block.groups for block in chunk)])
            so_far = [_added([*so_far, *_fetched(staging, chunk, sums)], groups, sums)]
            numbers = np.unique(groups[groups >= 0])
        yield so_far[0].with_columns(sums.finished(so_far[0].totals))


def _fetched(staging: Staging, blocks: list[_Block], sums: Sums[V]) -> Iterator[_Rows[V]]:
    for name, own in groupby(blocks, lambda block: block.file):
        with open_parquet(staging.folder / name) as part:
            for block in own:
                table = part.read_row_group(block.row_group, use_threads=False)
                heads = table.drop_columns([field.name for field in (SENTENCES, *sums.staged_fields)])
                yield _Rows(heads, Totals(table[SENTENCES.name].to_numpy(), sums.restored(table)))
