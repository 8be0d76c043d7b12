"""Evaluate a circuit by the fastest path that can."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.batched import run_batched
from dtkspark.algebra.devices import accelerator
from dtkspark.algebra.product import run_product
from dtkspark.algebra.simd import aligned_floats
from dtkspark.algebra.space import Space
from dtkspark.algebra.tape import Circuit

# The processor wants a circuit that fits its cache. A GPU wants wide batches.
_FLOATS_A_CIRCUIT = 2**19
_FLOATS_A_CIRCUIT_ON_DEVICE = 2**22


@dataclass(frozen=True)
class Scaled:
    """Row i stands for ``vectors[i]·2^exponents[i]``, which may be far beyond the range of float32."""

    vectors: NDArray[np.float32]
    exponents: NDArray[np.int64]

    @classmethod
    def zeros(cls, rows: int, dim: int) -> Scaled:
        return cls.of(aligned_floats(rows, dim, allocate=np.zeros))

    @classmethod
    def of(cls, vectors: NDArray[np.float32]) -> Scaled:
        return cls(vectors, np.zeros(len(vectors), np.int64))

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Scaled:
        return Scaled(self.vectors[rows], self.exponents[rows])

    def directions(self) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """Unit rows, and the reciprocal of each row's length. Both are 0 for a zero row."""
        lengths = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors, dtype=np.float64))
        reciprocals = np.divide(1.0, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        units = (self.vectors * reciprocals[:, None]).astype(np.float32)
        return units, np.ldexp(reciprocals, -self.exponents)

    def as_float64(self) -> NDArray[np.float64]:
        with np.errstate(over="ignore"):
            return np.ldexp(self.vectors.astype(np.float64), self.exponents[:, None])

    def into_float32(self) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
        """Fold the exponents into the vectors, in place. Also gives the rows that do not fit."""
        scaled = np.flatnonzero(self.exponents)
        with np.errstate(over="ignore"):
            self.vectors[scaled] = self[scaled].as_float64()
        self.exponents[scaled] = 0
        return self.vectors, scaled[non_finite_rows(self.vectors[scaled])]


def non_finite_rows(vectors: NDArray[np.float32]) -> NDArray[np.intp]:
    # One quick pass, with no array of flags. A sum of squares is finite only if every element is.
    if np.isfinite(np.vdot(vectors, vectors)):
        return np.empty(0, np.intp)
    return np.flatnonzero(~np.isfinite(vectors).all(axis=1))


def rows_a_circuit(width: int) -> int:
    return max(1, (_FLOATS_A_CIRCUIT_ON_DEVICE if accelerator() else _FLOATS_A_CIRCUIT) // width)


def run(circuit: Circuit, space: Space, out: Scaled) -> None:
    """Fill the zeroed ``out``, which has a row for each of the circuit's."""
    if device := accelerator():
        from dtkspark.algebra.torch_tape import run_on_device

        out.vectors[:], out.exponents[:] = run_on_device(circuit, space, device)
        return
    if not _has_fast_path(space):
        run_batched(circuit, space, out.vectors, out.exponents)
        return
    run_product(circuit, space, out.vectors)
    overflowed = non_finite_rows(out.vectors)
    if len(overflowed):
        careful = Scaled.zeros(*out.vectors.shape)
        run_batched(circuit, space, careful.vectors, careful.exponents)
        out.vectors[overflowed] = careful.vectors[overflowed]
        out.exponents[overflowed] = careful.exponents[overflowed]


def add_to(circuit: Circuit, space: Space, out: NDArray[np.float32]) -> None:
    """Add the circuit's rows to ``out``, in place where it can. A row that overflows is left not finite."""
    if _has_fast_path(space) and not accelerator():
        run_product(circuit, space, out)
    else:
        run(circuit, space, rows := Scaled.zeros(*out.shape))
        out += rows.into_float32()[0]


def _has_fast_path(space: Space) -> bool:
    return space.composition == "product" and space.is_blocked
