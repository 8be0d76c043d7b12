"""``cluster`` in this process, for notebooks."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.analysis.clustering import COMPONENTS, ClusterSettings, Sample, analyse, decoder_for
from dtkspark.analysis.clusters import Clusters
from dtkspark.analysis.kmeans import Floats, by_size, spherical_kmeans
from dtkspark.analysis.queries import as_numbers
from dtkspark.analysis.tally import Tally
from dtkspark.analysis.vector_space import ModelLike, VectorSpace
from dtkspark.corpus.records import Sentence
from dtkspark.corpus.tree import Tree
from dtkspark.encoders.inputs import convert_all
from dtkspark.encoders.subset_tree import TreeEncoder
from dtkspark.errors import DtkError
from dtkspark.storage.vector_folder import RowNumbers, VectorFolder

Batches = Iterator[tuple[list[str], NDArray[np.floating]]]
_FLOATS_A_BATCH = 2**22


def cluster(
    items: Any,
    model: ModelLike | None = None,
    *,
    k: int | None = None,
    components: int = COMPONENTS,
    sample: int | None = None,
    seed: int = 0,
    trees: Iterable[Any] | None = None,
) -> Clusters:
    """Group sentences by syntax, with k-means by cosine, and name the groups. It needs no Java.

    Args:
        items: what the model's ``transform`` takes, or a matrix, or a vector folder, which is streamed.
        model: a DRP, its folder or an encoder. Vectors can do without one, but then get no fragments.
        k: the number of clusters. By default, the one up to 32 at which more stop paying.
        components: reduce the vectors to this many numbers first. 0 keeps them whole.
        sample: about how many rows k-means is fitted on. By default up to 2²⁵ numbers. All are assigned.
        trees: a treebank whose fragments are sought, in place of those that the DRP kept.
    """
    settings = ClusterSettings(k, components, sample, seed)
    if isinstance(items, str | os.PathLike):
        folder = VectorFolder.open(items)
        space = VectorSpace.of_folder_if_known(folder, model)
        engine = _LocalEngine((folder.rows, folder.width), partial(_from_folder, folder))
    else:
        space = None if model is None else VectorSpace.of(model)
        texts, matrix = [], as_numbers(items, space.width if space else None)
        if matrix is None:
            if space is None:
                raise DtkError("sentences and trees need a model; pass a DRP or an encoder")
            items = convert_all(items, lambda item: item)
            if trees is None and not space.drp and type(space.encoder) is TreeEncoder:
                trees = items
            matrix, texts = (space.drp or space.encoder).transform(items), _texts(items, space)
        matrix = np.atleast_2d(matrix)
        engine = _LocalEngine(matrix.shape, partial(_from_memory, texts or [""] * len(matrix), matrix))
    settings.check(engine.shape[0])
    clusters = analyse(engine, settings, decoder_for(space, trees))
    clusters.labels = np.concatenate(engine.labels)
    return clusters


@dataclass
class _LocalEngine:
    shape: tuple[int, int]
    select: Callable[[RowNumbers], Batches]
    labels: list[NDArray[np.int32]] = field(default_factory=list)

    def collect(self, sample: Sample) -> Floats:
        batches = self.select(sample.among(range(self.shape[0])))
        return np.concatenate([sample.reduce(vectors) for _, vectors in batches])

    def fit(self, sample: Sample, k: int) -> Floats:
        rows = self.collect(sample)
        centres = spherical_kmeans(rows, k, np.random.default_rng(sample.seed))
        return by_size(centres, np.bincount((rows @ centres.T).argmax(axis=1), minlength=len(centres)))

    def assign(self, centres: Floats) -> Tally:
        tally, read = Tally(*centres.shape), 0
        for texts, vectors in self.select(range(self.shape[0])):
            self.labels.append(tally.assign(centres, read, texts, vectors)[0])
            read += len(texts)
        return tally


def _from_folder(folder: VectorFolder, rows: RowNumbers) -> Batches:
    return ((table["text"].to_pylist(), vectors) for table, vectors in folder.select(rows))


def _from_memory(texts: list[str], matrix: NDArray[np.floating], rows: RowNumbers) -> Batches:
    size = max(_FLOATS_A_BATCH // matrix.shape[1], 1)
    for start in range(0, len(rows), size):
        batch = np.asarray(rows[start : start + size])
        yield [texts[row] for row in batch], matrix[batch]


def _texts(items: list[Any], space: VectorSpace) -> list[str]:
    texts = []
    for item in items:
        value = space.drp._convert(item) if space.drp else space.encoder._convert(item)
        if isinstance(value, Tree | Sentence):
            texts.append(" ".join(value.leaves() if isinstance(value, Tree) else value.words) or str(item))
        else:
            texts.append(str(item))
    return texts
