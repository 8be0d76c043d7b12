"""The vectors that an analysis goes through: a folder's, a file's, or some in memory."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.analysis.queries import as_numbers
from dtkspark.analysis.vector_space import ModelLike, VectorSpace
from dtkspark.errors import DtkError
from dtkspark.io.folders.vector_folder import RowNumbers, VectorFolder
from dtkspark.io.location import PathLike, locate
from dtkspark.pipeline.values import text_of
from dtkspark.syntax.items import convert_all
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

_FLOATS_PER_BATCH = 2**22


@dataclass(frozen=True)
class InMemory:
    """It is read as a VectorFolder is."""

    table: pa.Table
    matrix: NDArray[np.floating]
    items: list[Any] | None = None
    """The sentences or trees, if the matrix was made from them here."""

    @property
    def rows(self) -> int:
        return len(self.matrix)

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def select(self, rows: RowNumbers) -> Iterator[tuple[pa.Table, NDArray[np.floating]]]:
        size = max(_FLOATS_PER_BATCH // self.width, 1)
        for start in range(0, len(rows), size):
            batch = np.asarray(rows[start : start + size])
            yield self.table.take(batch), self.matrix[batch]


Vectors = VectorFolder | InMemory


def open_rows(
    items: Any, model: ModelLike | None, components: int | None
) -> tuple[Vectors, VectorSpace | None]:
    """From a folder, a matrix, what ``read_vectors`` gives, or what the model's ``transform`` takes."""
    if isinstance(items, str | os.PathLike):
        folder = VectorFolder.open(items)
        if components not in (None, folder.manifest["settings"].get("components")):
            raise DtkError(f"{folder.location} records its own components; leave that argument out")
        return folder, VectorSpace.of_folder_if_known(folder, model)
    space, table = None if model is None else VectorSpace.of(model, components), None
    if isinstance(items, tuple) and len(items) == 2 and isinstance(items[0], pa.Table):
        table, items = items
    matrix = as_numbers(items, space.width if space else None)
    if matrix is not None:
        matrix = np.atleast_2d(matrix)
        if table is not None and (len(table) != len(matrix) or "text" not in table.column_names):
            raise DtkError("the table does not match the matrix; give both as read_vectors does")
        return InMemory(_with_text([""] * len(matrix)) if table is None else table, matrix), space
    space = space or VectorSpace.of(None, components)
    items = convert_all(items, lambda item: item)
    matrix = (
        space.drp.transform(items, components=components) if space.drp else space.encoder.transform(items)
    )
    return InMemory(_with_text([_text(item, space) for item in items]), matrix, items), space


def _with_text(texts: list[str]) -> pa.Table:
    return pa.table({"text": pa.array([text.encode(errors="replace") for text in texts], pa.string())})


def _text(item: Any, space: VectorSpace) -> str:
    value = space.drp.model_.reading().sentence(item) if space.drp else space.kernel.convert(item)
    is_read = isinstance(value, Tree | Sentence) or (space.drp and isinstance(value, list))
    return (text_of(value) if is_read else "") or str(item)


def read_rows(folder: VectorFolder, rows: Sequence[int]) -> tuple[list[str], NDArray[np.float32]]:
    """The texts and vectors of these rows, in the order given."""
    if max(rows) >= folder.rows:
        raise DtkError(f"{folder.location} has no row {max(rows)}; give one from 0 to {folder.rows - 1}")
    rising, places = np.unique(rows, return_inverse=True)
    tables, matrices = zip(*folder.select(rising), strict=True)
    texts = [text or "" for table in tables for text in table["text"].to_pylist()]
    return [texts[place] for place in places], np.concatenate(matrices)[places]


def read_weights(path: PathLike, width: int) -> NDArray[np.floating]:
    """The vector or matrix in a .npy file, as a matrix."""
    file = locate(path)
    if not file.exists() or file.is_folder():
        raise DtkError(f"{file}: no such file; write one with numpy.save")
    try:
        numbers = as_numbers(
            np.lib.format.read_array(io.BytesIO(file.read_bytes()), allow_pickle=False), width
        )
    except DtkError as error:
        raise DtkError(f"{file}: {error}") from None
    except ValueError:
        numbers = None
    if numbers is None or not len(numbers):
        raise DtkError(f"{file} is not a whole .npy file of numbers; write one with numpy.save")
    return np.atleast_2d(numbers)
