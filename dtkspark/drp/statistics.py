"""The sufficient statistics of a linear DRP, added up block by block in float64."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import blas

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.devices import accelerator

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Products:
    gram: Matrix
    """``G = SᵀS``. Only the lower triangle is filled, which halves the work and the shuffle."""
    cross: Matrix
    """``SᵀT``, the transpose of the method's ``C = TᵀS``."""

    @classmethod
    def zeros(cls, n_inputs: int, n_outputs: int) -> Products:
        return cls(np.zeros((n_inputs, n_inputs)), np.zeros((n_inputs, n_outputs)))

    @classmethod
    def of(
        cls, shape: tuple[int, int], blocks: Iterable[tuple[Matrix | sparse.csr_array, Matrix]]
    ) -> Products:
        """From blocks of rows of S and T. ``shape`` is that of SᵀT."""
        if device := accelerator():
            from dtkspark.algebra.torch_matrices import blocked_products

            return cls(*blocked_products(shape, blocks, device))
        total = cls.zeros(*shape)
        for inputs, targets in blocks:
            total.add(inputs, targets)
        return total

    @property
    def matrices(self) -> tuple[Matrix, Matrix]:
        return self.gram, self.cross

    def add(self, inputs: Matrix | sparse.csr_array, targets: Matrix) -> None:
        """Add one block of rows of S and T."""
        if sparse.issparse(inputs):
            _add_sparse(inputs.indptr, inputs.indices, inputs.data, targets, self.gram, self.cross)  # type: ignore[union-attr]
            return
        # A transposed view is in Fortran order, so BLAS adds in place, with no copy.
        blas.dsyrk(1.0, inputs.T, beta=1.0, c=self.gram.T, overwrite_c=True)
        blas.dgemm(1.0, targets.T, inputs.T, beta=1.0, c=self.cross.T, trans_b=True, overwrite_c=True)


@njit(cache=True, nogil=True)
def _add_sparse(
    starts: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: Matrix,
    targets: Matrix,
    gram: Matrix,
    cross: Matrix,
) -> None:
    for row in range(len(starts) - 1):
        target = targets[row]
        for i in range(starts[row], starts[row + 1]):
            total, value = cross[columns[i]], values[i]
            for k in range(len(target)):
                total[k] += value * target[k]
            for j in range(starts[row], starts[row + 1]):
                if columns[j] <= columns[i]:
                    gram[columns[i], columns[j]] += value * values[j]
