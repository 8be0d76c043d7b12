"""Counts of named fragments, with a row for each document."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_matrix, csr_matrix

from dtkspark.drp.model import Model
from dtkspark.encoders.forest import FlatTrees
from dtkspark.features.families import DEFAULT_FAMILIES, Family, Nodes
from dtkspark.features.patterns import storable
from dtkspark.io.folders.count_folder import COUNT_FIELDS, count_columns, matrix_of
from dtkspark.io.readers.records import Value
from dtkspark.pipeline.pooling import Ints, Pooler, Sums
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.tree import WORD, Tree

NAMES = pa.field("_names", pa.list_(pa.string()))
FREQUENCIES = pa.field("_frequencies", pa.list_(pa.int32()))
_TREES_KEPT_A_DOCUMENT = 200


@dataclass(frozen=True)
class Counts:
    """Only fragments that occur have a column."""

    matrix: csr_matrix
    names: pa.Array
    words: Ints
    """Punctuation marks count as words."""
    samples: list[list[str]]
    """Some trees of each document, if they were asked for, in the order of ``draw``."""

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


def draw(tree: str) -> tuple[int, str]:
    """A place in a random order that does not depend on how the input was cut up."""
    return zlib.crc32(tree.encode(errors="replace")), tree


class CountSums(Sums[Counts]):
    """The first row of a staged batch holds the names of the batch's columns."""

    staged_fields = finished_fields = (*COUNT_FIELDS, NAMES, FREQUENCIES, pa.field("_samples", NAMES.type))

    def merged(self, blocks: Sequence[Counts], adder: csr_matrix) -> Counts:
        matrix, names = (blocks[0].matrix, blocks[0].names) if len(blocks) == 1 else _stacked(blocks)
        matrix = adder @ matrix
        is_used = np.bincount(matrix.indices, minlength=len(names)) > 0
        used, indices = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[matrix.indices]
        samples = [sample for block in blocks for sample in block.samples]
        return Counts(
            csr_matrix((matrix.data, indices, matrix.indptr), shape=(adder.shape[0], len(used))),
            names.take(used),
            adder @ np.concatenate([block.words for block in blocks]),
            [
                _sample([tree for row in adder.indices[a:b] for tree in samples[row]])
                for a, b in pairwise(adder.indptr)
            ],
        )

    def staged(self, totals: Counts) -> list[pa.Array]:
        in_first = np.minimum(np.arange(len(totals.words) + 1, dtype=np.int32), 1) * len(totals.names)
        return [
            *count_columns(totals.matrix, totals.words),
            pa.ListArray.from_arrays(in_first, totals.names),
            pa.ListArray.from_arrays(in_first, totals.frequencies.astype(np.int32)),
            pa.array(totals.samples, NAMES.type),
        ]

    def restored(self, table: pa.Table) -> Counts:
        names = table[NAMES.name].combine_chunks().flatten()
        return Counts(
            matrix_of(table, len(names)), names, table["words"].to_numpy(), table["_samples"].to_pylist()
        )


@dataclass
class FragmentCounter(Pooler[Counts]):
    """Trees are counted as they are given, and anything else in the model's likeliest tree."""

    model: Model
    families: Sequence[Family] = DEFAULT_FAMILIES
    keeps_samples: bool = False
    sums = CountSums()

    def split(self, document: str) -> list[str]:
        return self.model.split(document)

    def review(self, tally: Tally) -> str:
        return self.model.review(tally)

    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[Counts, Tally]:
        trees, order, tally = self.model.flat_trees(sentences)
        rows = rows[order]
        lengths = np.diff(np.cumsum(trees.arities == WORD)[trees.ends - 1], prepend=0)
        samples: list[list[str]] = [[] for _ in range(n_rows)]
        if self.keeps_samples:
            for row, tree in compress(zip(rows.tolist(), _written(trees), strict=True), lengths):
                samples[row].append(tree)
        matrix, names = count_fragments(trees, rows, n_rows, self.families)
        words = np.bincount(rows, lengths, n_rows).astype(np.int64)
        return Counts(matrix, names, words, list(map(_sample, samples))), tally


def _written(trees: FlatTrees) -> Iterator[str]:
    """In a form that can be read back, whatever the labels hold."""
    labels = np.array(list(map(storable, trees.labels)), object)[trees.numbers].tolist()
    arities = trees.arities.tolist()
    return (str(Tree(labels[a:b], arities[a:b])) for a, b in pairwise([0, *trees.ends.tolist()]))


def _sample(trees: list[str]) -> list[str]:
    return sorted(trees, key=draw)[:_TREES_KEPT_A_DOCUMENT]


def _stacked(blocks: Sequence[Counts]) -> tuple[csr_matrix, pa.Array]:
    distinct = pa.concat_arrays([block.names for block in blocks]).dictionary_encode()
    columns = np.split(distinct.indices.to_numpy(), np.cumsum([len(block.names) for block in blocks]))
    arrays = (
        np.concatenate([block.matrix.data for block in blocks]),
        np.concatenate([own[block.matrix.indices] for block, own in zip(blocks, columns, strict=False)]),
        np.append(0, np.cumsum(np.concatenate([np.diff(block.matrix.indptr) for block in blocks]))),
    )
    return csr_matrix(arrays, shape=(len(arrays[2]) - 1, len(distinct.dictionary))), distinct.dictionary
