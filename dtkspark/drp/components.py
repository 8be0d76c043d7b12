"""The directions in which a DRP's vectors vary most, for smaller output."""

from __future__ import annotations

import numpy as np
from scipy import linalg

from dtkspark.algebra.space import Space
from dtkspark.algebra.table_sum import Floats

MAX_COMPONENTS = 1024
_SPARE_COLUMNS = 32
_PASSES = 2


def principal_directions(rows: Floats, space: Space) -> Floats:
    """The leading right singular vectors of ``rows``, as orthonormal columns, by subspace iteration.

    The rows are not centred, because dot products are to be kept, not distances from the mean.
    """
    count = min(MAX_COMPONENTS, space.dim)
    start = [space.vector("component", str(i)) for i in range(min(count + _SPARE_COLUMNS, space.dim))]
    basis = np.array(start, np.float32).T
    for _ in range(_PASSES):
        basis = linalg.qr(rows.T @ (rows @ basis), mode="economic", overwrite_a=True)[0]
    projected = (rows @ basis).astype(np.float64)
    rotation = linalg.eigh(projected.T @ projected)[1][:, ::-1][:, :count]
    directions = basis @ rotation.astype(np.float32)
    # LAPACK may choose either sign.
    return directions * np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(count)])
