"""Matrices as tiles, which Spark can shuffle and add up so that the driver receives one copy of each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from dtkspark.pipeline.executor import Matrices

SIDE = 512  # 2 MB a tile
KEY = "matrix", "top", "left"
SCHEMA = "matrix long, top long, left long, values binary"


def cut(matrices: Matrices) -> Iterator[pa.RecordBatch]:
    """A row for each tile that is not all zeros."""
    for number, matrix in enumerate(matrices):
        for top in range(0, matrix.shape[0], SIDE):
            for left in range(0, matrix.shape[1], SIDE):
                if (tile := matrix[top : top + SIDE, left : left + SIDE]).any():
                    yield _batch((number, top, left), tile)


def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """One row for each place, with the sum of the tiles there."""
    sums: dict[tuple[int, ...], np.ndarray] = {}
    for batch in batches:
        for *place, values in zip(*batch.columns, strict=True):
            key = tuple(each.as_py() for each in place)
            sums[key] = sums.get(key, 0) + np.frombuffer(values.as_buffer(), "<f8")
    for key in list(sums):
        yield _batch(key, sums.pop(key))


def put(row: Any, matrices: Matrices) -> None:
    """Copy a row's tile to its place."""
    tile = matrices[row.matrix][row.top : row.top + SIDE, row.left : row.left + SIDE]
    tile[:] = np.frombuffer(row.values, "<f8").reshape(tile.shape)


def _batch(key: tuple[int, ...], tile: np.ndarray) -> pa.RecordBatch:
    columns = [*([part] for part in key), pa.array([tile.astype("<f8", copy=False).tobytes()], pa.binary())]
    return pa.record_batch(columns, names=[*KEY, "values"])
