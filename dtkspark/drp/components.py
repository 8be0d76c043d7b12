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


def exact_directions(rows: Floats) -> Floats:
    """The same, solved in float64, so that every machine finds one basis to within float32's rounding."""
    doubles, count = rows.astype(np.float64), min(MAX_COMPONENTS, *rows.shape)
    is_wide = len(rows) < rows.shape[1]
    products = doubles @ doubles.T if is_wide else doubles.T @ doubles
    values, vectors = linalg.eigh(products, overwrite_a=True, driver="evd")
    # Few distinct fragments span few directions, and the rest would be arbitrary.
    vectors = vectors[:, ::-1][:, : min(count, np.count_nonzero(values > 1e-8 * values[-1]))]
    directions = doubles.T @ vectors if is_wide else vectors
    # Label vectors tie for the largest element, so the first row settles each sign, or failing that the next.
    signs = np.where(0.5 ** np.arange(8) @ (doubles[:8] @ directions) < 0, -1, 1)
    return (directions * signs / np.linalg.norm(directions, axis=0)).astype(np.float32)
