"""Label vectors and their composition.

Every bit comes from SHAKE-128, so a space is the same on every worker, machine and NumPy version.
Stored vectors depend on each detail here: none of it may change.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from dtkspark.messages.checks import check_choice, check_whole
from dtkspark.messages.limits import MAX_DIM

COMPOSITIONS = ("product", "convolution")

Symbol = tuple[str, str]
"""A role and a label. The word "," and the tag "," are different symbols."""
LABEL_ROLE = "label"
WORD_ROLE = "word"

BLOCK = 8
LEFT_LANES = (1, 2, 0, 4, 5, 6, 7, 3)
RIGHT_LANES = (3, 6, 4, 1, 7, 2, 0, 5)
# Below this there are too few blocks for their order to look random.
_MIN_BLOCKED_DIM = 512


@dataclass(frozen=True)
class Space:
    dim: int
    composition: str
    seed: int

    def __post_init__(self) -> None:
        check_whole("dim", self.dim, 2, MAX_DIM)
        check_choice("composition", self.composition, COMPOSITIONS)
        check_whole("seed", self.seed, 0)

    @property
    def is_blocked(self) -> bool:
        """Whether the permutations move whole blocks of 8 numbers, which a processor does in one step."""
        return self.dim % BLOCK == 0 and self.dim >= _MIN_BLOCKED_DIM

    @property
    def permutations(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """p1 and p2, as indices: ``p1(a) = a[p1]``."""
        return _permutation(self, "left", LEFT_LANES), _permutation(self, "right", RIGHT_LANES)

    @property
    def signs(self) -> NDArray[np.float32]:
        """Two rows of ±1, which the convolution applies after p1 and p2.

        No permutation moves a vector's mean. Without signs, a fragment's mean would be the product of its
        labels' means, and one common label with a large mean would swamp all other directions.
        """
        return _signs(self)

    def bits(self, symbols: Sequence[Symbol]) -> NDArray[np.uint8]:
        """One row of packed bits a symbol, lowest bit first. A set bit is a negative element."""
        width = -(-self.dim // 8)
        digests = bytearray().join([_label_bits(self.seed, role, label, width) for role, label in symbols])
        return np.frombuffer(digests, np.uint8).reshape(len(symbols), width)

    def vector(self, role: str, label: str) -> NDArray[np.float64]:
        """A symbol's unit vector, with elements ±1/√d."""
        bits = np.unpackbits(self.bits([(role, label)])[0], count=self.dim, bitorder="little")
        return (1.0 - 2.0 * bits) / np.sqrt(self.dim)

    def compose(self, a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
        """``a∘b``: ``√d·p1(a)*p2(b)``, or the circular convolution of ``p1(a)`` and ``p2(b)``, signed."""
        p1, p2 = self.permutations
        if self.composition == "product":
            return np.sqrt(self.dim) * a[..., p1] * b[..., p2]
        left, right = self.signs
        return np.fft.irfft(np.fft.rfft(left * a[..., p1]) * np.fft.rfft(right * b[..., p2]), self.dim)


def hashed(seed: int, role: str, label: str, size: int) -> bytes:
    """``size`` random bytes that depend on the three keys alone."""
    return hashlib.shake_128(f"{seed}\0{role}\0{label}".encode("utf-8", "surrogatepass")).digest(size)


_label_bits = lru_cache(maxsize=2**14)(hashed)


def random_order(seed: int, label: str, size: int) -> NDArray[np.intp]:
    """The numbers below ``size``, shuffled by a hash."""
    return np.argsort(np.frombuffer(hashed(seed, "permutation", label, 8 * size), "<u8"), kind="stable")


@lru_cache(maxsize=32)
def _signs(space: Space) -> NDArray[np.float32]:
    return np.sign([space.vector("signs", side) for side in ("left", "right")]).astype(np.float32)


@lru_cache(maxsize=32)
def _permutation(space: Space, side: str, lanes: tuple[int, ...]) -> NDArray[np.int32]:
    if not space.is_blocked:
        lanes = (0,)
    order = random_order(space.seed, side, space.dim // len(lanes))
    # One long cycle: at a fixed point the product would commute, and so confuse (A B C) with (A C B).
    cycle = np.empty_like(order)
    cycle[order] = np.roll(order, -1)
    indices = (cycle[:, None] * len(lanes) + np.array(lanes)).ravel().astype(np.int32)
    indices.flags.writeable = False
    return indices
