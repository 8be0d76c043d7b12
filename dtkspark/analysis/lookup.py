"""A few stored vectors, to explain or to search by."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dtkspark.analysis.queries import as_numbers
from dtkspark.errors import DtkError
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.location import PathLike, locate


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
