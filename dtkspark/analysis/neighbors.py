"""The rows that are nearest by cosine, found in one pass with bounded memory."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.analysis.fragments import spell
from dtkspark.analysis.queries import Query, as_numbers
from dtkspark.analysis.rows import Vectors, open_rows
from dtkspark.analysis.vector_space import ModelLike, VectorSpace
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.folders.vector_folder import VectorFolder, with_columns
from dtkspark.messages.checks import check_whole
from dtkspark.messages.progress import step

_ORDER = [("cosine", "descending"), ("row", "ascending")]


def neighbors(
    items: Any, queries: Any, model: ModelLike | None = None, *, top: int = 10, components: int | None = None
) -> pa.Table:
    """The ``top`` rows for each query, the nearest first.

    Args:
        items: a vector folder, which is streamed, a matrix, or what the model's ``transform`` takes.
        queries: one or a list of sentences, trees, fragments such as ``"(VP VBN PP)"``, or vectors.
        model: the DRP or its folder, for sentences and for reduced vectors. An encoder also serves.
        components: K, if the vectors are the DRP's first K components. A folder records its own.

    Returns:
        The columns ``query`` and ``row``, which count from 0, ``cosine``, and ``text`` or all a folder's.
    """
    check_whole("top", top, 1)
    rows, space = open_rows(items, model, components)
    if not rows.rows:
        raise DtkError("there is nothing to search; give some sentences or vectors")
    numbers = as_numbers(queries, rows.width)
    if numbers is not None:
        return pa.concat_tables(nearest(rows, np.atleast_2d(numbers), top))
    if space is None and isinstance(rows, VectorFolder):
        space = VectorSpace.of_folder(rows, model)  # which says what is missing
    if space is None:
        raise DtkError(
            "a query that is no vector needs a model; pass the DRP or encoder that made the matrix"
        )
    return pa.concat_tables(search(rows, space, space.read(queries), top))


def search(source: Vectors, space: VectorSpace, queries: Sequence[Query], top: int) -> list[pa.Table]:
    found = nearest(source, space.encode(queries), top)
    # The largest cosine that so many unrelated rows would reach.
    noise = (math.sqrt(2 * math.log(source.rows)) + 1) / math.sqrt(space.kernel.width)
    for query, table in zip(queries, found, strict=True):
        if query.kind == "fragment" and table["cosine"][0].as_py() < noise:
            message = f"no row stands out for {spell(query.value)}, so its neighbours may be chance"
            warnings.warn(message, DtkWarning, stacklevel=3)
    return found


def nearest(source: Vectors, queries: NDArray[np.floating], top: int) -> list[pa.Table]:
    """A table for each query. A zero row has the cosine 0, and of equal rows the earlier comes first."""
    directions, top = _directions(queries), min(top, source.rows)
    best: dict[int, pa.Table] = {}
    bars, read = np.full(len(queries), -np.inf), 0
    with step("Searching", source.rows, lambda: read):
        for table, vectors in source.select(range(source.rows)):
            cosines = _cosines(directions, vectors)
            for query in np.flatnonzero(cosines.max(axis=1) > bars).tolist():
                rows = np.argsort(-cosines[query], kind="stable")[:top]
                found = {"query": np.full(len(rows), query), "row": read + rows}
                new = with_columns(table.take(rows), 0, **found, cosine=cosines[query, rows])
                merged = pa.concat_tables([best[query], new]) if query in best else new
                best[query] = merged.sort_by(_ORDER).slice(0, top)
                if len(best[query]) == top:
                    bars[query] = best[query]["cosine"][-1].as_py()
            read += len(table)
    return [best[query] for query in range(len(queries))]


def _directions(queries: NDArray[np.floating]) -> NDArray[np.float64]:
    if not len(queries):
        raise DtkError("there is no query; give a sentence, a tree or a fragment")
    largest = np.abs(queries).max(axis=1, keepdims=True).astype(np.float64)
    if not largest.all():
        raise DtkError(
            f"query {largest.argmin()} has no fragments, so its vector is zero; give a sentence, a tree with "
            "phrases, or a fragment such as (NP DT NN)"
        )
    scaled = queries / largest  # a large tree's squared length would overflow
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True)


def _cosines(directions: NDArray[np.float64], vectors: NDArray[np.floating]) -> NDArray[np.float32]:
    """Summed in float64 and then rounded, so that equal rows tie wherever they stand in a batch."""
    wide = vectors.astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", wide, wide))
    return (directions @ wide.T / np.where(lengths > 0, lengths, 1)).astype(np.float32)
