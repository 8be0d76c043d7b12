"""The paper's measures: mean cosine with a paired t-test, and topology."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata, ttest_1samp

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.run import Scaled
from dtkspark.algebra.space import hashed

DRAWS = 100
PAIRS_A_DRAW = 1000
_ROUNDING = 1e-12
Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Topology:
    """Spearman's correlation over the draws. None where no draw defines one."""

    mean: float | None
    std: float | None


@dataclass(frozen=True)
class PairedTest:
    """``t``, the two-sided ``p`` and the interval are None where the differences do not vary."""

    pairs: int
    difference: float | None
    """The mean of the first system's scores less the second's."""
    t: float | None = None
    p: float | None = None
    interval: tuple[float, float] | None = None
    """The 95% confidence interval of ``difference``."""


def cosines(predicted: Scaled, gold: Scaled) -> Doubles:
    """Row by row. A zero prediction scores 0. A zero gold vector has no direction, and gives NaN."""
    dots = np.einsum("ij,ij->i", predicted.vectors, gold.vectors, dtype=np.float64)
    predicted_lengths, gold_lengths = _lengths(predicted), _lengths(gold)
    values = np.divide(dots, predicted_lengths * gold_lengths, out=np.zeros_like(dots), where=dots != 0)
    return np.where(gold_lengths > 0, values, np.nan)


def paired_t_test(first: ArrayLike, second: ArrayLike) -> PairedTest:
    """Of two systems' scores on the same sentences. A pair with a NaN or None is left out."""
    differences = np.asarray(first, np.float64) - np.asarray(second, np.float64)
    differences = differences[~np.isnan(differences)]
    if not len(differences):
        return PairedTest(0, None)
    if np.ptp(differences) < _ROUNDING:
        return PairedTest(len(differences), float(differences.mean()))
    test = ttest_1samp(differences, 0.0)
    low, high = map(float, test.confidence_interval())
    return PairedTest(
        len(differences), float(differences.mean()), float(test.statistic), float(test.pvalue), (low, high)
    )


def draw_pairs(rows: int, seed: int) -> NDArray[np.int64]:
    """(2, draws, pairs) indices. The two sentences of a pair always differ."""
    random = np.frombuffer(hashed(seed, "pairs", "", 8 * DRAWS * PAIRS_A_DRAW), "<u4").astype(np.int64)
    first, gap = random.reshape(2, DRAWS, PAIRS_A_DRAW)
    return np.stack([first % rows, (first + 1 + gap % max(rows - 1, 1)) % rows])


def pair_similarities(vectors: Scaled, pairs: NDArray[np.int64]) -> tuple[Doubles, Doubles]:
    """The dot product and the cosine of each pair."""
    first, second = pairs
    dots = _dots(vectors.vectors, first.ravel(), second.ravel()).reshape(first.shape)
    lengths = _lengths(vectors)
    pair_cosines = np.divide(dots, lengths[first] * lengths[second], out=np.zeros_like(dots), where=dots != 0)
    with np.errstate(over="ignore"):  # an infinite product still ranks last
        return np.ldexp(dots, vectors.exponents[first] + vectors.exponents[second]), pair_cosines


def spearman(a: Doubles, b: Doubles) -> Doubles:
    """Along the last axis. NaN where one side is constant."""
    ranks_a, ranks_b = (rankdata(each, axis=-1) - (each.shape[-1] + 1) / 2 for each in (a, b))
    with np.errstate(invalid="ignore"):
        return (ranks_a * ranks_b).sum(-1) / np.sqrt((ranks_a**2).sum(-1) * (ranks_b**2).sum(-1))


def topology(predicted: Doubles, gold: Doubles) -> Topology:
    """From the similarities of the same (draws, pairs) in the two spaces."""
    correlations = spearman(predicted, gold)
    defined = correlations[np.isfinite(correlations)]
    return Topology(float(defined.mean()), float(defined.std())) if len(defined) else Topology(None, None)


def _lengths(vectors: Scaled) -> Doubles:
    return np.sqrt(np.einsum("ij,ij->i", vectors.vectors, vectors.vectors, dtype=np.float64))


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _dots(vectors: NDArray[np.float32], first: NDArray[np.int64], second: NDArray[np.int64]) -> Doubles:
    dots = np.empty(len(first))
    for pair in range(len(first)):
        a, b, total = vectors[first[pair]], vectors[second[pair]], 0.0
        for i in range(len(a)):
            total += np.float64(a[i]) * np.float64(b[i])
        dots[pair] = total
    return dots
