"""Logistic regression on named features, for the choices that are rare enough to be made in Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat

import numpy as np

_PENALTY = 0.3
_DECIMALS = 2


def log_odds(weights: Mapping[str, float], features: Iterable[str]) -> float:
    return sum(map(weights.get, features, repeat(0.0)))


def learn_odds(
    cases: Sequence[Sequence[str]], answers: Sequence[bool], beliefs: Mapping[str, float]
) -> dict[str, float]:
    """The weights are drawn towards ``beliefs``, which thus decide what the cases leave open."""
    from scipy import optimize, sparse, special  # slow to import, and needed only to fit

    names = sorted({*beliefs, *(feature for case in cases for feature in case)})
    columns = {name: column for column, name in enumerate(names)}
    indices = np.array([columns[feature] for case in cases for feature in case], np.int64)
    starts = np.cumsum([0, *map(len, cases)])
    design = sparse.csr_array((np.ones(len(indices)), indices, starts), shape=(len(cases), len(names)))
    prior, truth = np.array([beliefs.get(name, 0.0) for name in names]), np.array(answers, float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, change = design @ weights, weights - prior
        value = (np.logaddexp(0, scores) - truth * scores).sum() + _PENALTY / 2 * (change**2).sum()
        return value, design.T @ (special.expit(scores) - truth) + _PENALTY * change

    weights = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B").x.round(_DECIMALS)
    return {name: weight for name, weight in zip(names, weights.tolist(), strict=True) if weight}
