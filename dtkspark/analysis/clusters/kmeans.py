"""k-means by cosine on rows in memory, and the measures that help to choose k. Rows have length 1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.special import softmax

Floats = NDArray[np.float32]
Labels = NDArray[np.intp]

STARTS = 3
MAX_ROUNDS = 40
SETTLED = 1e-5
"""k-means stops when no centre moves by more than this cosine distance."""
_SAME = 1e-5  # rounding leaves about this cosine distance between equal rows
_SPARE_COLUMNS = 16
_PASSES = 3
_ROWS_LINKED = 2048  # a hierarchy holds a distance for each two
_HIERARCHIES = 24
_SUBSAMPLED = 0.7
_SOFT_ROUNDS = 20
_SHARPNESS = 12  # a row's share in a centre falls by a factor of e for each 1/12 of the mean distance


@dataclass(frozen=True)
class Trial:
    k: int
    silhouette: float
    mean_cosine: float
    """Of each row with its centre."""


def units(rows: NDArray[np.floating]) -> Floats:
    """Each row at length 1. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    result = np.empty(rows.shape, np.float32)
    return np.divide(rows, np.where(lengths > 0, lengths, 1)[:, None], out=result, casting="same_kind")


def leading_directions(rows: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Up to ``count`` leading right singular vectors, as columns, by subspace iteration."""
    basis = rng.standard_normal((rows.shape[1], min(count + _SPARE_COLUMNS, *rows.shape)), np.float32)
    for _ in range(_PASSES):
        basis = linalg.qr(rows.T @ (rows @ basis), mode="economic")[0]
    return np.ascontiguousarray(basis @ linalg.svd(rows @ basis, full_matrices=False)[2][:count].T)


def sums_by_label(rows: Floats, labels: Labels, k: int) -> Floats:
    ones = np.ones(len(rows), np.float32)
    return np.asarray(sparse.csr_array((ones, (labels, np.arange(len(rows)))), (k, len(rows))) @ rows)


def spherical_kmeans(rows: Floats, k: int, rng: np.random.Generator) -> Floats:
    """The centres of the best of several starts. There are fewer than k if too few rows differ."""
    found = [_settle(rows, _spread_centres(rows, k, rng)) for _ in range(STARTS)]
    return max(found, key=lambda centres: mean_cosine(rows, centres))


class WardStart:
    """k-means that starts from Ward's hierarchies. For documents, that does better than random starts.

    One hierarchy changes much with a few rows, so several are built on subsamples, and k-means settles each.
    The start joins the rows that most of them put together.
    """

    def __init__(self, rows: Floats, rng: np.random.Generator) -> None:
        self._rows, self._some = rows, rows[:: math.ceil(len(rows) / _ROWS_LINKED)]
        size = math.ceil(_SUBSAMPLED * len(self._some))
        subsamples = [self._some[rng.permutation(len(self._some))[:size]] for _ in range(_HIERARCHIES)]
        self._hierarchies = [(each, hierarchy.linkage(each, "ward")) for each in subsamples]

    def centres(self, k: int) -> Floats:
        """There are fewer than k if too few rows differ."""
        apart = np.zeros((len(self._some),) * 2, np.uint8)
        for rows, merges in self._hierarchies:
            labels = (self._some @ _settle(rows, _cut(rows, merges, k)).T).argmax(axis=1)
            apart += labels[:, None] != labels
        merges = hierarchy.linkage(np.sqrt(squareform(apart, checks=False), dtype=np.float64), "ward")
        start = _cut(self._some, merges, k)
        # Softening can draw two centres together, so the plain start competes with it.
        found = [_settle(self._some, each) for each in (start, _soften(self._some, start))]
        return _settle(self._rows, max(found, key=lambda centres: mean_cosine(self._some, centres)))


def _cut(rows: Floats, merges: NDArray[np.float64], k: int) -> Floats:
    """The centres of up to k branches of a hierarchy. Equal rows stay together."""
    most = 1 + int(np.count_nonzero(merges[:, 2] ** 2 > 2 * _SAME))
    labels = hierarchy.fcluster(merges, min(k, most), "maxclust") - 1
    return units(sums_by_label(rows, labels, labels.max() + 1))


def by_size(centres: Floats, sizes: NDArray[np.intp]) -> Floats:
    """The largest cluster's first, and without those of empty ones."""
    return centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]


def mean_cosine(rows: Floats, centres: Floats) -> float:
    return float((rows @ centres.T).max(axis=1).mean(dtype=np.float64))


def silhouette(rows: Floats, labels: Labels) -> float:
    """The mean of ``(b − a) / max(a, b)``, for a row's mean distances to its own cluster and the next.

    The mean cosine with a cluster's rows is the dot product with their mean, so no pair is visited.
    """
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0.0
    distances = np.maximum(1 - rows @ (sums_by_label(rows, labels, len(sizes)) / sizes[:, None]).T, 0)
    own, others = (np.arange(len(rows)), labels), sizes[labels] - 1
    a = distances[own] * sizes[labels] / np.maximum(others, 1)  # its distance to itself is left out
    distances[own] = np.inf
    b = distances.min(axis=1)
    return float(np.where(others > 0, (b - a) / np.maximum(np.maximum(a, b), _SAME), 0).mean())


def bend(trials: Sequence[Trial]) -> int:
    """The k at which the mean cosine stands highest above the straight line from the first k to the last."""
    if len(trials) < 3:
        return trials[-1].k
    ks, cosines = [trial.k for trial in trials], np.array([trial.mean_cosine for trial in trials])
    heights = cosines - np.interp(ks, [ks[0], ks[-1]], cosines[[0, -1]])
    return ks[heights.argmax()]


def _spread_centres(rows: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: of a few rows drawn by their distance from the centres so far, take the best."""
    chosen = [int(rng.integers(len(rows)))]
    distances = 1 - rows @ rows[chosen[0]]
    while len(chosen) < k and distances.max() > _SAME:
        weights = np.where(distances > _SAME, distances, 0).astype(np.float64)
        drawn = rng.choice(len(rows), 2 + int(np.log(k)), p=weights / weights.sum())
        outcomes = np.minimum(distances, 1 - rows[drawn] @ rows.T)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(drawn[best])
        distances = outcomes[best]
    return rows[chosen]


def _soften(rows: Floats, centres: Floats) -> Floats:
    """Rounds of k-means in which each row is shared among the centres that are near it.

    In many directions, a row pulls its own centre so near that it never leaves. Plain k-means then stops
    close to its start, and the clusters depend on the seed.
    """
    temperature = max(1 - mean_cosine(rows, centres), _SAME) / _SHARPNESS
    for _ in range(_SOFT_ROUNDS):
        centres = units(softmax(rows @ centres.T / temperature, axis=1).T @ rows)
    return centres


def _settle(rows: Floats, centres: Floats) -> Floats:
    for _ in range(MAX_ROUNDS):
        moved = units(sums_by_label(rows, (rows @ centres.T).argmax(axis=1), len(centres)))
        is_empty = ~moved.any(axis=1)
        moved[is_empty] = centres[is_empty]
        distance = 1 - np.einsum("ij,ij->i", moved, centres).min()
        centres = moved
        if distance < SETTLED:
            break
    return centres
