"""``cluster`` in this process, for notebooks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.analysis.clusters.passes import Passes
from dtkspark.analysis.clusters.result import Clusters
from dtkspark.analysis.clusters.steps import REDUCED_WIDTH, ClusterSettings, analyse, decoder_for
from dtkspark.analysis.explain import TreebankLike
from dtkspark.analysis.rows import InMemory, open_rows
from dtkspark.analysis.vector_space import ModelLike
from dtkspark.encoders.kernels.subset_tree import TreeEncoder


def cluster(
    items: Any,
    model: ModelLike | None = None,
    *,
    k: int | None = None,
    reduce: int = REDUCED_WIDTH,
    sample: int | None = None,
    seed: int = 0,
    treebank: TreebankLike | None = None,
    components: int | None = None,
) -> Clusters:
    """Group sentences by syntax, with k-means by cosine, and name the groups. It needs no Java.

    Args:
        items: what the model's ``transform`` takes, or a matrix, or a vector folder, which is streamed.
        model: a DRP, its folder or an encoder. Vectors can do without one, but then get no fragments.
        k: the number of clusters. By default, the one up to 32 at which more stop paying.
        reduce: k-means sees the vectors reduced to this many numbers. 0 keeps them whole.
        sample: about how many rows k-means is fitted on. By default up to 2²⁵ numbers. All are assigned.
        treebank: trees, or their path, whose fragments are sought in place of those that the DRP kept.
        components: K, if the vectors are the DRP's first K components. A folder records its own.
    """
    settings = ClusterSettings(k, reduce, sample, seed)
    rows, space = open_rows(items, model, components)
    settings.check(rows.rows)
    if treebank is None and isinstance(rows, InMemory) and space and not space.drp:
        treebank = rows.items if type(space.encoder) is TreeEncoder else None
    clusters, labels = analyse(Passes(rows), settings, decoder_for(space, treebank), _labels)
    clusters.labels = np.concatenate(labels)
    return clusters


def _labels(task: int, assignments: Iterator[pa.Table]) -> NDArray[np.int32]:
    return np.concatenate([table["cluster"].to_numpy() for table in assignments])
