"""Add up the executors' matrices tile by tile, so that the driver receives one copy of each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa

from dtkspark.drp.statistics import Matrix, Products
from dtkspark.spark.executors import Executors, as_task
from dtkspark.spark.same_code import on_same_code

T = TypeVar("T")
_SIDE = 512  # 2 MB a tile
_TILES_A_REDUCER = 8  # the driver's JVM holds several copies of two reducers' results at once
_SCHEMA = "matrix long, top long, left long, values binary"
Key = tuple[int, int, int]


def sum_products(
    executors: Executors, items: Sequence[T], work: Callable[[T], Products], shape: tuple[int, int]
) -> Products:
    total = Products.zeros(*shape)
    n_reducers = -(-sum(matrix.size for matrix in total.matrices) // (_SIDE**2 * _TILES_A_REDUCER))
    tiles = executors.frame(items, lambda item: _cut(work(item)), _SCHEMA)
    shuffled = tiles.repartition(max(n_reducers, 1), "matrix", "top", "left")
    sums = shuffled.mapInArrow(on_same_code(_add_up), _SCHEMA)
    with executors.running("Multiplying blocks", len(items)):
        for row in sums.toLocalIterator(prefetchPartitions=True):
            tile = _tile(total.matrices[row.matrix], row.top, row.left)
            tile[:] = np.frombuffer(row.values, "<f8").reshape(tile.shape)
    return total


def _tile(matrix: Matrix, top: int, left: int) -> Matrix:
    return matrix[top : top + _SIDE, left : left + _SIDE]


def _cut(products: Products) -> Iterator[pa.RecordBatch]:
    for number, matrix in enumerate(products.matrices):
        for top in range(0, matrix.shape[0], _SIDE):
            for left in range(0, matrix.shape[1], _SIDE):
                if (tile := _tile(matrix, top, left)).any():
                    yield _batch((number, top, left), tile)


def _add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    sums: dict[Key, Matrix] = {}
    with as_task():
        for batch in batches:
            for matrix, top, left, values in zip(*batch.columns, strict=True):
                key = matrix.as_py(), top.as_py(), left.as_py()
                sums[key] = sums.get(key, 0) + np.frombuffer(values.as_buffer(), "<f8")
    for key in list(sums):
        yield _batch(key, sums.pop(key))


def _batch(key: Key, tile: Matrix) -> pa.RecordBatch:
    columns = [*([part] for part in key), pa.array([tile.astype("<f8", copy=False).tobytes()], pa.binary())]
    return pa.record_batch(columns, names=["matrix", "top", "left", "values"])
