"""Test each fragment's rate between two sets of documents.

A document's residual is its count, less what its length leads one to expect. Two tests are made of those,
and the larger p counts. The permutation test holds for any shape of distribution, but not for unequal spreads
in corpora of unequal size, which is where Welch's test holds.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import ndtr, stdtr

from dtkspark.pipeline.groups import Doubles, Ints

_PER_WORDS = 1000
_TINY = 1e-12


class Moments:
    """All that the tests need to know of one corpus. It does not grow with the number of documents."""

    def __init__(self, width: int) -> None:
        self.documents = self.words = self.squared_words = 0
        self.counts, self.squares, self.products = np.zeros((3, width))

    def add(self, matrix: csr_matrix, words: Ints) -> None:
        self.documents += int(np.count_nonzero(words))
        self.words += int(words.sum())
        self.squared_words += sum(each * each for each in words.tolist())
        counts, width = matrix.data.astype(np.float64), len(self.counts)
        self.counts += np.bincount(matrix.indices, counts, width)
        self.squares += np.bincount(matrix.indices, counts**2, width)
        self.products += np.bincount(matrix.indices, counts * np.repeat(words, np.diff(matrix.indptr)), width)

    @property
    def rates(self) -> Doubles:
        """For each thousand words."""
        return _PER_WORDS * self.counts / self.words

    def squared_residuals(self, rates: Doubles) -> Doubles:
        return np.maximum(self.squares - 2 * rates * self.products + rates**2 * float(self.squared_words), 0)


def log_ratios(a: Moments, b: Moments) -> Doubles:
    """In base 2. One occurrence, shared out by size, is added so that a rate of 0 gives a finite ratio."""
    floor = _PER_WORDS / (a.words + b.words)
    return np.log2((a.rates + floor) / (b.rates + floor))


def p_values(a: Moments, b: Moments) -> Doubles:
    pooled, total = (a.counts + b.counts) / (a.words + b.words), a.documents + b.documents
    spread = a.squared_residuals(pooled) + b.squared_residuals(pooled)
    variance = a.documents * b.documents / (total * (total - 1)) * spread
    # Counts are whole numbers, so half of one is taken off.
    excess = np.maximum(np.abs(a.counts - pooled * a.words) - 0.5, 0)
    by_permutation = 2 * ndtr(-excess / np.sqrt(variance + _TINY))

    of_a, of_b = (
        (each.squared_residuals(each.counts / each.words) + _TINY)
        / each.words**2
        * each.documents
        / (each.documents - 1)
        for each in (a, b)
    )
    freedom = (of_a + of_b) ** 2 / (of_a**2 / (a.documents - 1) + of_b**2 / (b.documents - 1))
    by_welch = 2 * stdtr(freedom, -np.abs(a.rates - b.rates) / _PER_WORDS / np.sqrt(of_a + of_b))
    return np.maximum(by_permutation, by_welch)


def q_values(p: Doubles) -> Doubles:
    """Benjamini and Hochberg's false discovery rates."""
    order, q = np.argsort(-p), np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q
