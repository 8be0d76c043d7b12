"""From G and C to the parser's weights. One decomposition serves every rank and every ridge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from dtkspark.algebra.devices import accelerator
from dtkspark.drp.statistics import Matrix, Products

# S is float32, so smaller eigenvalues, relative to the largest, are its rounding noise.
_NOISE_FLOOR = 1e-12
_LARGEST_WORKSPACE = 2**31 - 1
_RANKS_TRIED = 40
_RIDGES_TRIED = 10.0 ** np.arange(-3, 0.6, 0.25)  # times the mean eigenvalue


def eigh_driver(size: int) -> Literal["evd", "evr"]:
    """The faster of LAPACK's two, unless it cannot count its workspace in 32 bits."""
    return "evd" if 2 * size**2 + 6 * size + 1 <= _LARGEST_WORKSPACE else "evr"


@dataclass(frozen=True)
class Decomposition:
    """``G = VΛVᵀ``, largest eigenvalue first: the squared singular values and right vectors of S."""

    eigenvalues: Matrix
    eigenvectors: Matrix
    rotated_cross: Matrix
    """``VᵀSᵀT``"""

    @classmethod
    def of(cls, products: Products) -> Decomposition:
        """Uses up ``products.gram``."""
        if device := accelerator():
            from dtkspark.algebra.torch_matrices import decompose

            return cls(*decompose(products.gram, products.cross, _NOISE_FLOOR, device))
        driver = eigh_driver(len(products.gram))
        values, vectors = linalg.eigh(products.gram.T, lower=False, overwrite_a=True, driver=driver)
        rank = np.count_nonzero(values > _NOISE_FLOOR * values[-1])
        vectors = np.asfortranarray(vectors[:, ::-1][:, :rank])
        return cls(values[::-1][:rank], vectors, vectors.T @ products.cross)

    @property
    def full_rank(self) -> int:
        return len(self.eigenvalues)

    def weights(self, rank: int, ridge: float) -> Matrix:
        """``Pᵀ = V_k·(Λ_k + ridge)⁻¹·V_kᵀ·SᵀT``. With no ridge, P is the paper's ``T·S⁺`` at rank k."""
        return self.eigenvectors[:, :rank] / (self.eigenvalues[:rank] + ridge) @ self.rotated_cross[:rank]


@dataclass(frozen=True)
class DevSet:
    """Sentences held out of the products, on which rank or ridge is chosen by mean cosine."""

    inputs: NDArray[np.float32] | sparse.csr_array
    directions: NDArray[np.float32]
    """The unit gold vectors."""
    known: NDArray[np.float32] | float
    """The part of each prediction that is not regressed."""

    def score(self, regressed: NDArray[np.floating]) -> float:
        predicted = regressed + self.known
        lengths = np.sqrt(np.einsum("ij,ij->i", predicted, predicted, dtype=np.float64))
        dots = np.einsum("ij,ij->i", predicted, self.directions, dtype=np.float64)
        return float(np.divide(dots, lengths, out=np.zeros_like(dots), where=lengths > 0).mean())


def score_ranks(decomposition: Decomposition, dev: DevSet, ridge: float) -> dict[int, float]:
    coefficients = dev.inputs @ decomposition.eigenvectors / (decomposition.eigenvalues + ridge)
    predicted = np.zeros(dev.directions.shape)
    scores, done = {}, 0
    for rank in np.unique(
        np.geomspace(1, decomposition.full_rank, _RANKS_TRIED).round().astype(int)
    ).tolist():
        predicted += coefficients[:, done:rank] @ decomposition.rotated_cross[done:rank]
        scores[rank], done = dev.score(predicted), rank
    return scores


def score_ridges(decomposition: Decomposition, dev: DevSet, rank: int) -> dict[float, float]:
    """From the largest ridge down, until the score has fallen twice."""
    eigenvalues = decomposition.eigenvalues[:rank]
    rotated_inputs = dev.inputs @ decomposition.eigenvectors[:, :rank]
    rotated_cross = decomposition.rotated_cross[:rank].astype(np.float32)
    scores: dict[float, float] = {}
    for factor in _RIDGES_TRIED[::-1]:
        ridge = float(f"{factor * eigenvalues.mean():.3g}")
        scores[ridge] = dev.score((rotated_inputs / (eigenvalues + ridge)).astype(np.float32) @ rotated_cross)
        if max(list(scores.values())[-2:]) < max(scores.values()):
            break
    return scores


def default_ridge(decomposition: Decomposition) -> float:
    """For a treebank too small to hold anything out."""
    return float(f"{0.1 * decomposition.eigenvalues.mean():.3g}")
