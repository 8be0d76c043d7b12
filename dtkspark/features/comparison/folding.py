"""Fold together fragments that describe one construction, such as ``(PP IN NP)`` and ``(PP IN ...)``."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix

from dtkspark.pipeline.groups import Doubles, Ints

_ALIKE = 0.6


def leaders(counts: csr_matrix, lengths: Ints, signs: Doubles) -> Ints:
    """For each fragment, the earlier one that it is folded into, or itself.

    ``counts`` has a row for each sentence and a column for each fragment, the strongest first. Two are alike
    if they lean the same way, and their counts correlate beyond what sentence length explains.
    """
    counts = counts.astype(np.float64)
    along = counts.T @ (lengths / np.linalg.norm(lengths))
    products = (counts.T @ counts).toarray()
    products -= np.outer(along, along)
    sizes = np.sqrt(np.maximum(products.diagonal(), 1e-9))
    leader = np.full(len(signs), -1)
    for column in range(len(signs)):
        if leader[column] < 0:
            is_alike = (products[column] >= _ALIKE * sizes[column] * sizes) & (signs == signs[column])
            leader[is_alike & (leader < 0)] = leader[column] = column
    return leader
