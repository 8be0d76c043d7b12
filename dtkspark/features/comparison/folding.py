"""Fold together fragments that describe one construction, such as ``(PP IN NP)`` and ``(PP IN ...)``."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_matrix

from dtkspark.pipeline.groups import Doubles, Ints

_ALIKE = 0.6
_COLUMNS_AT_ONCE = 256


def leaders(counts: csr_matrix, lengths: Ints, signs: Doubles) -> Ints:
    """For each fragment, the earlier one that it is folded into, or itself.

    ``counts`` has a row for each sentence and a column for each fragment, the strongest first. Two are alike
    if they lean the same way, and their counts correlate beyond what sentence length explains.
    """
    counts = counts.astype(np.float64)
    columns, along = counts.T.tocsr(), counts.T @ (lengths / np.linalg.norm(lengths))
    sizes = np.sqrt(np.maximum(np.ravel(columns.power(2).sum(axis=1)) - along**2, 1e-9))
    leader = np.full(len(signs), -1)
    while len(waiting := np.flatnonzero(leader < 0)[:_COLUMNS_AT_ONCE]):
        products = columns[waiting] @ counts
        for column, start, end in zip(waiting, products.indptr, products.indptr[1:], strict=False):
            if leader[column] < 0:
                others = products.indices[start:end]
                beyond = products.data[start:end] - along[column] * along[others]
                is_alike = (beyond >= _ALIKE * sizes[column] * sizes[others]) & (
                    signs[others] == signs[column]
                )
                leader[others[is_alike & (leader[others] < 0)]] = leader[column] = column
    return leader
