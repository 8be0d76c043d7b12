"""The linear recipes' arithmetic on a PyTorch device. Arrays come in and go out as NumPy's."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn import functional

Matrix = NDArray[np.float64]
Ints = NDArray[np.int64]


def tensor(array: np.ndarray, device: torch.device) -> Tensor:
    # PyTorch takes neither a read-only array nor a negative stride.
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)


def table_sum(table: Tensor, rows: Ints, starts: Ints) -> NDArray[np.float32]:
    indices, offsets = tensor(rows, table.device), tensor(starts, table.device)
    return (
        functional.embedding_bag(indices, table, offsets, mode="sum", include_last_offset=True).cpu().numpy()
    )


def blocked_products(
    shape: tuple[int, int], blocks: Iterable[tuple[Matrix | sparse.csr_array, Matrix]], device: torch.device
) -> tuple[Matrix, Matrix]:
    """The lower triangle of SᵀS, and SᵀT. The sums stay on the device until the last block."""
    gram = torch.zeros(shape[0], shape[0], dtype=torch.float64, device=device)
    cross = gram.new_zeros(shape)
    for inputs, targets in blocks:
        rows = tensor(inputs if isinstance(inputs, np.ndarray) else inputs.toarray(), device)
        gram.addmm_(rows.T, rows)
        cross.addmm_(rows.T, tensor(targets, device))
    return gram.tril_().cpu().numpy(), cross.cpu().numpy()


def decompose(gram: Matrix, cross: Matrix, floor: float, device: torch.device) -> tuple[Matrix, ...]:
    """The eigenvalues above ``floor`` times the largest, in falling order, their vectors V, and VᵀSᵀT."""
    values, vectors = torch.linalg.eigh(tensor(gram, device), UPLO="L")
    kept = values > floor * values[-1]
    values, vectors = values[kept].flip(0), vectors[:, kept].flip(1)
    return tuple(each.cpu().numpy() for each in (values, vectors, vectors.T @ tensor(cross, device)))
