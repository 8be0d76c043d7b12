"""Counts of named fragments, with a row for each document."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_matrix, csr_matrix

from dtkspark.drp.steps import ParsingStep
from dtkspark.encoders.forest import FlatTrees
from dtkspark.errors import as_flag
from dtkspark.features.families import DEFAULT_FAMILIES, Family, Nodes
from dtkspark.features.vocabulary import Frequencies, Limits, warn_if_foreign
from dtkspark.io.folders import count_folder
from dtkspark.io.folders.commit import Staging
from dtkspark.io.folders.count_folder import COUNT_FIELDS, count_columns, matrix_of
from dtkspark.io.folders.vector_folder import COUNTS_FORMAT, SPACE_KEY, VOCABULARY, VectorFolder
from dtkspark.io.location import PathLike, locate
from dtkspark.io.readers.records import Value
from dtkspark.messages.progress import step
from dtkspark.pipeline.groups import Ints, Sums, Totals
from dtkspark.pipeline.staged import Files, Staged, read_staged
from dtkspark.pipeline.steps import Columns, DocumentStep, Tally
from dtkspark.pretrained import DEFAULT, SHIPPED

NAMES = pa.field("_names", pa.list_(pa.string()))
FREQUENCIES = pa.field("_frequencies", pa.list_(pa.int32()))


@dataclass(frozen=True)
class Counts:
    """Only fragments that occur have a column."""

    matrix: csr_matrix
    names: pa.Array
    words: Ints
    """Punctuation marks count as words."""

    @property
    def frequencies(self) -> Ints:
        """The number of documents that have each fragment."""
        return np.bincount(self.matrix.indices, minlength=len(self.names))

    def numbered(self, vocabulary: pa.Array) -> csr_matrix:
        """With the vocabulary's columns."""
        # Arrow builds a table of its second argument, which should be the shorter.
        if len(vocabulary) < len(self.names):
            columns = pc.index_in(self.names, vocabulary).fill_null(-1).to_numpy()
        else:
            places = pc.index_in(vocabulary, self.names).fill_null(-1).to_numpy()
            columns = np.full(len(self.names), -1, np.int32)
            columns[places[places >= 0]] = np.flatnonzero(places >= 0)
        indices = columns[self.matrix.indices]
        known = np.flatnonzero(indices >= 0)
        arrays = self.matrix.data[known], indices[known], np.searchsorted(known, self.matrix.indptr)
        # There and back is the quick way to sort each row.
        return csr_matrix(arrays, shape=(len(self.words), len(vocabulary))).tocsc().tocsr()


def count_fragments(
    trees: FlatTrees, rows: Ints, n_rows: int, families: Sequence[Family]
) -> tuple[csr_matrix, pa.Array]:
    """Tree i is counted in ``rows[i]``. Gives the columns' names too."""
    nodes = Nodes(trees)
    row_of, names = rows[nodes.trees].astype(np.int32), []
    data, indices, sizes = [], [], []
    for own, named in chain.from_iterable(family(nodes) for family in families):
        occurrences = np.ones(len(own), np.int32), (row_of[own], named.codes)
        block = csc_matrix(occurrences, shape=(n_rows, len(named.names)))
        used = np.flatnonzero(size := np.diff(block.indptr))
        names.append(named.names if len(used) == len(size) else named.names.take(used))
        data.append(block.data)
        indices.append(block.indices)
        sizes.append(size[used])
    starts = np.append(0, np.cumsum(np.concatenate(sizes)))
    whole = csc_matrix(
        (np.concatenate(data), np.concatenate(indices), starts), shape=(n_rows, len(starts) - 1)
    )
    return whole.tocsr(), pa.concat_arrays(names)


class CountSums(Sums[Counts]):
    """The first row of a staged batch holds the names of the batch's columns."""

    staged_fields = finished_fields = (*COUNT_FIELDS, NAMES, FREQUENCIES)

    def merged(self, blocks: Sequence[Counts], adder: csr_matrix) -> Counts:
        matrix, names = (blocks[0].matrix, blocks[0].names) if len(blocks) == 1 else _stacked(blocks)
        matrix = adder @ matrix
        is_used = np.bincount(matrix.indices, minlength=len(names)) > 0
        used, indices = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[matrix.indices]
        return Counts(
            csr_matrix((matrix.data, indices, matrix.indptr), shape=(adder.shape[0], len(used))),
            names.take(used),
            adder @ np.concatenate([block.words for block in blocks]),
        )

    def staged(self, values: Counts) -> list[pa.Array]:
        in_first = np.minimum(np.arange(len(values.words) + 1, dtype=np.int32), 1) * len(values.names)
        return [
            *count_columns(values.matrix, values.words),
            pa.ListArray.from_arrays(in_first, values.names),
            pa.ListArray.from_arrays(in_first, values.frequencies.astype(np.int32)),
        ]

    def restored(self, table: pa.Table) -> Counts:
        names = table[NAMES.name].combine_chunks().flatten()
        return Counts(matrix_of(table, len(names)), names, table["words"].to_numpy())


@dataclass(frozen=True, kw_only=True)
class FragmentCounter(ParsingStep[Totals[Counts]], DocumentStep[Counts]):
    """The step of ``count``. Each batch is counted under its own names, which the last pass renumbers."""

    activity = "Counting fragments"
    format = COUNTS_FORMAT
    sums = CountSums()
    rows_per_batch = 2**15
    last_pass_settings = "min_df", "max_features", "vocabulary"

    families: Sequence[Family] = DEFAULT_FAMILIES
    limits: Limits = field(default_factory=Limits)
    vocabulary: str | None = None
    """A count folder whose columns are used, in place of choosing within ``limits``."""

    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[Counts, Tally]:
        trees, owners, _, tally = self.model.parsed(sentences)
        words = np.bincount(rows[owners], trees.lengths, n_rows).astype(np.int64)
        return Counts(*count_fragments(trees, rows[owners], n_rows, self.families), words), tally

    def settings(self) -> dict[str, Any]:
        if self.vocabulary is None:
            return super().settings() | asdict(self.limits)
        return super().settings() | {
            "vocabulary": VectorFolder.open(self.vocabulary, self.format).manifest["space"]
        }

    def finish(self, staged: Staged) -> None:
        super().finish(staged)
        with step("Choosing the vocabulary"):
            names = self._names(staged)
            count_folder.write_vocabulary(file := staged.new_file(VOCABULARY), names)
        space, heads = _digest(names), list(staged.schema)[: -len(CountSums.staged_fields)]
        staged.manifest |= {"space": space, "width": len(names)}
        schema = pa.schema([*heads, *COUNT_FIELDS], {SPACE_KEY: space})
        staged.rewrite("Writing counts", staged.files, partial(_renumbered, file.name), schema)

    def _names(self, staged: Staged) -> pa.Array:
        if self.vocabulary is not None:
            names = count_folder.read_vocabulary(self.vocabulary)
            warn_if_foreign(names, next(staged_frequencies(staged))[0])
            return names
        choice = self.limits.choice(staged_frequencies(staged), staged.rows)
        if not len(choice.names):
            raise self.limits.none_left(staged.rows)
        staged.cautions += choice.cautions(as_flag)
        return choice.names


def default_for(vocabulary: PathLike | None) -> str:
    """The name of the shipped model to count with: the one that chose this vocabulary, if any did."""
    maker = None if vocabulary is None else count_folder.model_that_counted(vocabulary)
    return maker if maker in SHIPPED else DEFAULT


def staged_frequencies(staged: Staged) -> Iterator[Frequencies]:
    for table in staged.tables([NAMES.name, FREQUENCIES.name]):
        names, frequencies = (column.combine_chunks().flatten() for column in table.columns)
        yield names, frequencies.to_numpy()


def _renumbered(vocabulary: str, staging: Staging, files: Files) -> Iterator[Columns]:
    names = count_folder.vocabulary_in(locate(vocabulary))
    for table in read_staged(staging, files):
        counts, heads = CountSums().restored(table), table.columns[: -len(CountSums.staged_fields)]
        yield [
            *(each.combine_chunks() for each in heads),
            *count_columns(counts.numbered(names), counts.words),
        ]


def _digest(names: pa.Array) -> str:
    """Equal exactly when the columns are."""
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(names)], names), "\n")
    return hashlib.sha256(joined[0].as_buffer()).hexdigest()[:16]


def _stacked(blocks: Sequence[Counts]) -> tuple[csr_matrix, pa.Array]:
    distinct = pa.concat_arrays([block.names for block in blocks]).dictionary_encode()
    columns = np.split(distinct.indices.to_numpy(), np.cumsum([len(block.names) for block in blocks]))
    arrays = (
        np.concatenate([block.matrix.data for block in blocks]),
        np.concatenate([own[block.matrix.indices] for block, own in zip(blocks, columns, strict=False)]),
        np.append(0, np.cumsum(np.concatenate([np.diff(block.matrix.indptr) for block in blocks]))),
    )
    return csr_matrix(arrays, shape=(len(arrays[2]) - 1, len(distinct.dictionary))), distinct.dictionary
