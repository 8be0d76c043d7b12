"""The recurrence that charges λ for each skipped item, in strings and among a node's children."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit


@njit(inline="always")
def advance_gaps(gaps: NDArray[np.float64], ends: NDArray[np.float64], width: int, decay: float) -> None:
    """Turn row i−1 of ``G(i, j) = Σ λ^(i−i′+j−j′)·E(i′, j′)``, over i′ ≤ i and j′ ≤ j, into row i.

    ``ends[j]`` is E(i, j). ``gaps[j + 1]`` is G(·, j), so that ``gaps[0]`` is the border.
    The usual form subtracts ``λ²·G(i−1, j−1)``. This one only adds, and so loses no precision.
    """
    along_row = 0.0
    for j in range(width):
        along_row = decay * along_row + ends[j]
        gaps[j + 1] = decay * gaps[j + 1] + along_row
