"""Training examples, and the two things that fitting asks of whatever holds them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.run import Scaled
from dtkspark.drp.settings import Settings
from dtkspark.drp.statistics import Products
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

R = TypeVar("R")
BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Example:
    """A sentence with its tree, or with the rows of S and T that ``encode`` stored for it."""

    sentence: Sentence
    tree: Tree | None = None
    stored: tuple[NDArray[np.float32], NDArray[np.float32]] | None = None

    @classmethod
    def of(cls, tree: Tree) -> Example:
        return cls(Sentence.of(tree), tree)

    def sample_key(self, seed: int) -> float:
        """A number in [0, 1) that decides which samples take the example, wherever it is stored."""
        text = "\0".join([str(seed), *self.sentence.words, *self.sentence.tags])
        digest = hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48


def target_vectors(examples: Sequence[Example], settings: Settings) -> Scaled:
    """Rows of T."""
    stored = [example.stored[1] for example in examples if example.stored]
    return Scaled.of(np.stack(stored)) if stored else settings.kernel().encode([e.tree for e in examples])


class Treebank(Protocol):
    """Examples in partitions: one in this process, or many on Spark."""

    def map(self, label: str, work: Callable[[Iterator[Example]], R]) -> list[R]:
        """The result of ``work`` on each partition."""

    def sum(
        self, work: Callable[[Iterator[Example]], Products], shape: tuple[int, int], n_rows: int
    ) -> Products:
        """The sum of ``work`` over partitions. ``shape`` is that of SᵀT."""


@dataclass(frozen=True)
class LocalTreebank:
    examples: Sequence[Example]

    def map(self, label: str, work: Callable[[Iterator[Example]], R]) -> list[R]:
        return [work(iter(self.examples))]

    def sum(self, work: Callable[[Iterator[Example]], Products], shape: Any, n_rows: int) -> Products:
        return work(iter(self.examples))
