"""Write a vector as a sum of a few known ones, by stagewise orthogonal matching pursuit.

A plain correlation has the noise ``‖x‖/√d`` of everything else in x. So each round takes the atoms that
stand out, fits all taken so far by least squares, and correlates again with the smaller remainder.
"""

from __future__ import annotations

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Terms = tuple[NDArray[np.intp], NDArray[np.float64]]
"""Rows of the atoms, and their weights."""

_ROUNDS = 5
_VECTORS_PER_BATCH = 128
_FALSE_ALARMS = 0.05
"""The number of atoms that are expected to stand out from a random vector."""
_ROUNDING = 1e-3  # a remainder below this share of the vector is not worth explaining
_RIDGE = 1e-7  # with few dimensions, two atoms may coincide


def pursue(vectors: NDArray[np.floating], atoms: Floats, room: int) -> Iterator[Terms]:
    """For each vector, up to ``room`` terms, the largest in size first. ``atoms`` has the likeliest first."""
    lengths = np.sqrt(np.einsum("ij,ij->i", atoms, atoms))
    bars = _standard_errors(len(atoms))
    for start in range(0, len(vectors), _VECTORS_PER_BATCH):
        batch = vectors[start : start + _VECTORS_PER_BATCH].astype(np.float64)
        scales = np.abs(batch).max(axis=1)
        targets = (batch / np.where(scales > 0, scales, 1)[:, None]).astype(np.float32)
        for (rows, weights), scale in zip(_pursue(targets, atoms, lengths, bars, room), scales, strict=True):
            yield rows, weights * scale


def _standard_errors(count: int) -> NDArray[np.float64]:
    """How far above the noise each atom must stand. Atom i has a share 1/i of the false alarms."""
    shares = 1 / np.arange(1, count + 1)
    return -np.array(list(map(NormalDist().inv_cdf, _FALSE_ALARMS * shares / shares.sum() / 2)))


def _pursue(
    targets: Floats, atoms: Floats, lengths: Floats, bars: NDArray[np.float64], room: int
) -> Iterator[Terms]:
    dim = atoms.shape[1]
    room = min(room, max(dim // 4, 1))
    terms: list[Terms] = [(np.empty(0, np.intp), np.empty(0))] * len(targets)
    remainders, sizes = targets.copy(), np.linalg.norm(targets, axis=1)

    def noise(item: int) -> float:
        left = max(float(np.linalg.norm(remainders[item])), _ROUNDING * float(sizes[item]))
        return left / np.sqrt(dim - len(terms[item][0]))

    unfinished = list(range(len(targets)))
    for _ in range(_ROUNDS):
        correlations = np.abs(remainders[unfinished] @ atoms.T) / lengths
        for item, scores in zip(list(unfinished), correlations, strict=True):
            taken = terms[item][0]
            scores[taken] = 0
            new = np.flatnonzero(scores > bars * noise(item))
            new = new[np.argsort(-scores[new], kind="stable")[: room - len(taken)]]
            if len(new):
                rows = np.concatenate([taken, new])
                weights, remainders[item] = _least_squares(atoms[rows], targets[item])
                terms[item] = rows, weights
            if not len(new) or len(taken) + len(new) == room:
                unfinished.remove(item)
    for item, (rows, weights) in enumerate(terms):
        kept = np.flatnonzero(np.abs(weights) * lengths[rows] > bars[rows] * noise(item))
        kept = kept[np.argsort(-np.abs(weights[kept]), kind="stable")]
        yield rows[kept], weights[kept]


def _least_squares(atoms: Floats, target: Floats) -> tuple[NDArray[np.float64], Floats]:
    """The weights, and what they leave of the target."""
    weights = np.linalg.solve(atoms @ atoms.T + _RIDGE * np.eye(len(atoms)), atoms @ target)
    return weights, target - weights.astype(np.float32) @ atoms
