"""How unlike each other a group's sentences are in syntax, at equal length.

It is one minus the mean cosine between the production counts of two sentences from different documents.
Long sentences look more alike than short ones, so only those of about one length are paired, and each length
has the same weight in all groups.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import diags
from scipy.special import stdtrit

from dtkspark.encoders.forest import FlatTrees
from dtkspark.features.comparison.sample import TreeSample
from dtkspark.features.counts import count_fragments
from dtkspark.features.families import Found, Nodes
from dtkspark.pipeline.groups import Doubles, Ints, adder_of

_LENGTH_STEP = 1.1
_FOLDS = 20
_FEWEST_FOLDS = 3


class Diversity(NamedTuple):
    value: float
    low: float
    high: float
    """A 95% interval, from a jackknife over documents."""


def diversities(*samples: TreeSample) -> list[Diversity] | None:
    """None if the groups have too few sentences of equal length."""
    if not all(each.trees for each in samples):
        return None
    bands = [(np.log(each.lengths) / np.log(_LENGTH_STEP)).astype(np.int64) for each in samples]
    n_bands = max(each.max() for each in bands) + 1
    found = [_cosines(sample, own, n_bands) for sample, own in zip(samples, bands, strict=True)]
    is_shared = np.min([(sizes > 0).sum(axis=1) for _, sizes in found], axis=0) >= _FEWEST_FOLDS
    if not is_shared.any():
        return None
    weights = np.min([sizes.sum(axis=1) for _, sizes in found], axis=0)[is_shared]
    return [_estimate(cosines[is_shared], sizes[is_shared], weights) for cosines, sizes in found]


def _phrases(nodes: Nodes) -> Found:
    own = np.flatnonzero(nodes.is_phrase)
    yield own, nodes.productions.at(own)


def _cosines(sample: TreeSample, bands: Ints, n_bands: int) -> tuple[Doubles, Ints]:
    """By band of length: the summed cosines between each two folds of documents, and each fold's size."""
    counts, _ = count_fragments(FlatTrees.of(sample.trees), np.arange(len(bands)), len(bands), [_phrases])
    units = diags(1 / np.sqrt(np.maximum(np.ravel(counts.power(2).sum(axis=1)), 1))) @ counts
    cells = bands * _FOLDS + np.unique(sample.documents, return_inverse=True)[1] % _FOLDS
    sums = adder_of(cells, n_bands * _FOLDS) @ units
    by_band = (sums[start : start + _FOLDS] for start in range(0, sums.shape[0], _FOLDS))
    sizes = np.bincount(cells, minlength=sums.shape[0]).reshape(n_bands, _FOLDS)
    return np.array([(each @ each.T).toarray() for each in by_band]), sizes


def _estimate(cosines: Doubles, sizes: Ints, weights: Ints) -> Diversity:
    pairs = sizes[:, :, None] * sizes[:, None, :]

    def using(folds: np.ndarray) -> float:
        between = np.outer(folds, folds) & ~np.eye(_FOLDS, dtype=bool)
        means = cosines[:, between].sum(axis=1) / pairs[:, between].sum(axis=1)
        return 1 - float(np.average(means, weights=weights))

    present = sizes.sum(axis=0) > 0
    without = [using(present & (np.arange(_FOLDS) != fold)) for fold in np.flatnonzero(present)]
    value, freedom = using(present), len(without) - 1
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(freedom * np.var(without)))
    return Diversity(value, max(value - margin, 0.0), min(value + margin, 1.0))
