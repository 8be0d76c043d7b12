"""The rows that are clustered: vectors or counts, in memory or in one or several folders."""

from __future__ import annotations

import warnings
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from dtkspark.analysis.rows import InMemory
from dtkspark.errors import DtkError, DtkWarning, unshared
from dtkspark.io.folders.count_folder import COUNT_FIELDS, matrix_of, read_vocabulary
from dtkspark.io.folders.vector_folder import (
    COUNTS_FORMAT,
    FORMAT,
    MANIFEST,
    STAGING,
    TREES_FORMAT,
    RowNumbers,
    VectorFolder,
    holds,
    names_apart_from,
)
from dtkspark.io.location import PathLike, locate
from dtkspark.pipeline.groups import SENTENCES, Ints

FOLDER = "folder"
_WORDS, *_OF_MATRIX = (field.name for field in COUNT_FIELDS)
_SMALL_FLOATS = 2**28
_COUNTS_PER_BATCH = 2**22
_TOKEN = r"\p{Han}|[\p{L}\p{N}\p{M}]+|\S"


@dataclass(frozen=True)
class HeldCounts:
    table: pa.Table
    matrix: csr_matrix

    @property
    def rows(self) -> int:
        return len(self.table)

    def select(self, rows: RowNumbers) -> Iterator[tuple[pa.Table, csr_matrix]]:
        size = max(_COUNTS_PER_BATCH * self.rows // max(self.matrix.nnz, 1), 1)
        for start in range(0, len(rows), size):
            batch = np.asarray(rows[start : start + size])
            yield self.table.take(batch), self.matrix[batch]


@dataclass(frozen=True)
class StoredCounts:
    folder: VectorFolder
    starts: list[int]
    """The first row of each part, and then the number of rows."""

    @classmethod
    def of(cls, folder: VectorFolder) -> StoredCounts:
        starts = [0]
        for name in folder.parts:
            with folder.open_part(name) as part:
                starts.append(starts[-1] + part.metadata.num_rows)
        return cls(folder, starts)

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def select(self, rows: RowNumbers) -> Iterator[tuple[pa.Table, csr_matrix]]:
        for name, (start, end) in zip(self.folder.parts, pairwise(self.starts), strict=True):
            if bisect_left(rows, start) == bisect_left(rows, end):
                continue
            with self.folder.open_part(name) as part:
                sizes = (part.metadata.row_group(group).num_rows for group in range(part.num_row_groups))
                for group, (first, stop) in enumerate(pairwise(accumulate(sizes, initial=start))):
                    if len(wanted := rows[bisect_left(rows, first) : bisect_left(rows, stop)]):
                        table = part.read_row_group(group).take(np.array(wanted) - first)
                        yield table.drop_columns(_OF_MATRIX), matrix_of(table, self.folder.width)


Part = VectorFolder | InMemory | StoredCounts | HeldCounts


@dataclass(frozen=True)
class Corpus:
    """Its parts' rows in turn, as tables with one schema and matrices with one set of columns."""

    parts: Sequence[Part]
    schema: pa.Schema
    width: int
    floats: int
    """The work of a pass, as so many floats of vectors."""
    has_totals: bool = False
    """Whether a row adds up sentences, whose number it gives."""
    folders: Sequence[VectorFolder] = ()
    columns: Sequence[Ints] = ()
    """For counts: the corpus's column of each of a part's, or -1."""

    @classmethod
    def of(cls, held: InMemory | HeldCounts) -> Corpus:
        schema, width = held.table.schema.remove_metadata(), held.matrix.shape[1]
        if isinstance(held, InMemory):
            return cls([held], schema, width, held.rows * width, SENTENCES.name in schema.names)
        return cls([held], schema, width, held.matrix.nnz, True, columns=[np.arange(width)])

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def has_counts(self) -> bool:
        return bool(self.columns)

    @property
    def is_small(self) -> bool:
        """Whether one core goes through it in about the time that Spark takes to start."""
        return self.floats <= _SMALL_FLOATS

    @property
    def kept(self) -> list[str]:
        """The columns that may tell what a cluster is made of."""
        own = {"offset", "text"}
        if self.has_totals:
            own.add(SENTENCES.name)
        if self.has_counts:
            own.add(_WORDS)
        return [
            field.name
            for field in self.schema
            if field.name not in own and not pa.types.is_nested(field.type)
        ]

    def with_columns(self, places: Ints, width: int) -> Corpus:
        """The same counts, with column i moved to ``places[i]``, or left out if that is -1."""
        return replace(self, width=width, columns=[np.append(places, -1)[each] for each in self.columns])

    def lengths(self, table: pa.Table) -> Ints:
        """About how many words each row has. A row with no text has 0."""
        if self.has_counts:
            return table[_WORDS].to_numpy()
        return pc.count_substring_regex(table["text"], _TOKEN).fill_null(0).to_numpy()

    def select(self, rows: RowNumbers) -> Iterator[tuple[pa.Table, Any]]:
        for folder in self.folders:
            if not folder.location.exists():
                raise unshared(folder.location)
        bounds = pairwise(accumulate((part.rows for part in self.parts), initial=0))
        for number, (part, (start, end)) in enumerate(zip(self.parts, bounds, strict=True)):
            for table, matrix in part.select(_within(rows, start, end)):
                own = renumbered(matrix, self.columns[number], self.width) if self.has_counts else matrix
                yield self._widened(table, number), own

    def _widened(self, table: pa.Table, part: int) -> pa.Table:
        if len(self.parts) == 1:
            return table
        table = _with_folder(table, self.folders[part])
        columns = [
            table[each.name].cast(each.type)
            if each.name in table.column_names
            else pa.nulls(len(table), each.type)
            for each in self.schema
        ]
        return pa.table(columns, schema=self.schema)


def _within(rows: RowNumbers, start: int, end: int) -> RowNumbers:
    """Those from ``start`` up to ``end``, counted from ``start``."""
    own = rows[bisect_left(rows, start) : bisect_left(rows, end)]
    return range(own.start - start, own.stop - start) if isinstance(own, range) else np.asarray(own) - start


def renumbered(counts: csr_matrix, places: Ints, width: int) -> csr_matrix:
    """With column i moved to ``places[i]``, or left out if that is -1."""
    indices = places[counts.indices]
    known = np.flatnonzero((indices >= 0) & (counts.data > 0))
    arrays = counts.data[known], indices[known], np.searchsorted(known, counts.indptr)
    return csr_matrix(arrays, shape=(counts.shape[0], width))


def _open_folder(path: PathLike) -> VectorFolder:
    location = locate(path)
    remedy = "run `dtkspark count` on it to cluster its documents, or `dtkspark apply` for its sentences"
    if not (location / MANIFEST).exists():
        if location.exists() and not (location / STAGING).exists():
            raise DtkError(f"{location} is no folder of counts or vectors; if it is text, {remedy}")
        return VectorFolder.open(location)  # which says what is missing
    if holds(location, TREES_FORMAT):
        raise DtkError(f"{location} holds trees; {remedy}, and name the new folder")
    return VectorFolder.open(location, COUNTS_FORMAT if holds(location, COUNTS_FORMAT) else FORMAT)


def open_folders(paths: Sequence[PathLike]) -> tuple[Corpus, pa.Array | None]:
    """With the fragments of its columns, if it has counts."""
    folders = list(map(_open_folder, paths))
    _check_alike(folders)
    schema, has_totals = _schema(folders), "pooled" in folders[0].manifest["settings"]
    if folders[0].manifest["format"] == FORMAT:
        floats = sum(each.rows * each.width for each in folders)
        return Corpus(folders, schema, folders[0].width, floats, has_totals, folders), None
    vocabularies = list(map(read_vocabulary, paths))
    distinct = pa.concat_arrays(vocabularies).dictionary_encode()
    columns = np.split(distinct.indices.to_numpy(), np.cumsum(list(map(len, vocabularies)))[:-1])
    # A count takes 8 bytes, and about as much work as 8 floats of a vector.
    floats = sum(part["bytes"] for each in folders for part in each.manifest["parts"])
    parts, fragments = list(map(StoredCounts.of, folders)), distinct.dictionary
    return Corpus(parts, schema, len(fragments), floats, True, folders, columns), fragments


def warn_if_cut(folders: Sequence[VectorFolder]) -> None:
    """For count folders that are set beside counts with other columns."""
    for folder in folders:
        settings = folder.manifest["settings"]
        if settings.get("min_df") != 1 or settings.get("max_features") == folder.width:
            message = (
                f"{folder.location} lacks the fragments that its vocabulary left out, which may set its rows "
                "apart; count with no --min-df, or give all folders one --vocabulary"
            )
            warnings.warn(message, DtkWarning, stacklevel=4)


def _contents(folder: VectorFolder) -> str:
    if folder.manifest["format"] == COUNTS_FORMAT:
        return "counts"
    return "pooled vectors" if "pooled" in folder.manifest["settings"] else "sentences' vectors"


def _check_alike(folders: Sequence[VectorFolder]) -> None:
    first = folders[0]
    if len({each.location.name for each in folders}) < len(folders):
        raise DtkError("a folder is named twice; name each once")
    for other in folders[1:]:
        if _contents(other) != _contents(first):
            raise DtkError(
                f"{first.location} holds {_contents(first)} and {other.location} {_contents(other)}; "
                "give one kind"
            )
        if _contents(first) != "counts" and other.manifest["space"] != first.manifest["space"]:
            raise DtkError(
                f"{other.location} and {first.location} hold vectors of different spaces, which cannot be "
                "compared; make both with the same settings and seed"
            )
    if len({each.manifest["space"] for each in folders}) > 1:
        warn_if_cut(folders)
    if len({each.manifest["model"]["checksum"] for each in folders if "model" in each.manifest}) > 1:
        message = "the folders are from different models, whose habits may set their rows apart; use one"
        warnings.warn(message, DtkWarning, stacklevel=4)


def _schema(folders: Sequence[VectorFolder]) -> pa.Schema:
    """A column that some folders lack is null in their rows."""
    schemas = []
    for folder in folders:
        with folder.open_part(folder.parts[0]) as part:
            table = part.schema_arrow.empty_table()
        table = table.drop_columns(_OF_MATRIX if folder.manifest["format"] == COUNTS_FORMAT else ["vector"])
        schemas.append((_with_folder(table, folder) if len(folders) > 1 else table).schema.remove_metadata())
    try:
        return pa.schema(
            each.with_nullable(True) for each in pa.unify_schemas(schemas, promote_options="permissive")
        )
    except pa.ArrowException as error:
        raise DtkError(
            f"the folders' kept columns do not agree ({error}); give each column one type"
        ) from None


def _with_folder(table: pa.Table, folder: VectorFolder) -> pa.Table:
    table = table.rename_columns(names_apart_from([FOLDER], table.column_names))
    return table.add_column(0, FOLDER, pa.repeat(folder.location.name, len(table)))
