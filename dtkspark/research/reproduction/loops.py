"""Two steps that are compiled so that they let other threads run."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit


@njit(cache=True, nogil=True)
def eigh(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """SciPy's holds the interpreter's lock, and NumPy's turns float32 into float64."""
    return np.linalg.eigh(matrix)


@njit(cache=True, nogil=True)
def add_product(
    starts: NDArray[np.int32],
    columns: NDArray[np.int32],
    counts: NDArray[np.float32],
    vectors: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    """``out += X·vectors`` for a sparse X in rows, with no temporary the size of ``out``."""
    for row in range(len(out)):
        for cell in range(starts[row], starts[row + 1]):
            total, vector, count = out[row], vectors[columns[cell]], counts[cell]
            for i in range(len(total)):
                total[i] += count * vector[i]
