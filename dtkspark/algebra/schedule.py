"""Rewrite a tape for batched evaluation: equal steps are shared, and independent ones run together."""

from __future__ import annotations

import numpy as np
from numba import typed, types
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.tape import COLLECT, COMPOSE, GIVEN, ZERO, Steps, has_two_operands

# Preparing a composition's operand (its permutation and FFT) is a step of its own, so it is shared too.
LEFT, RIGHT = GIVEN + 1, GIVEN + 2
_N_VERBS = RIGHT + 1
_KEY = types.Tuple((types.int64,) * 4 + (types.float64,) * 2)


def schedule(steps: Steps) -> tuple[Steps, NDArray[np.int64]]:
    """The steps in batch order, and the batch of each. A batch holds one verb."""
    verbs, weights, levels = _share(*steps)
    batches = levels * _N_VERBS + verbs[:, 0]
    # Stable, so a row adds up its terms in the same order whatever else is on the tape.
    order = np.argsort(batches, kind="stable")
    moved_to = np.empty_like(order)
    moved_to[order] = np.arange(len(order))
    verbs = verbs[order]
    is_value = verbs[:, 1:] >= 0
    is_value[:, 1] &= ~np.isin(verbs[:, 0], (COLLECT, GIVEN))
    verbs[:, 1:][is_value] = moved_to[verbs[:, 1:][is_value]]
    return (verbs, weights[order]), batches[order]


@njit(cache=True)
def _share(
    verbs: NDArray[np.int64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
    shared = np.empty((3 * len(verbs), 3), np.int64)
    shared_weights = np.empty((len(shared), 2), np.float64)
    levels = np.empty(len(shared), np.int64)
    seen = typed.Dict.empty(_KEY, types.int64)

    def intern(verb: int, a: int, b: int, weight_a: float, weight_b: float, occurrence: int) -> int:
        key = (np.int64(verb), np.int64(a), np.int64(b), np.int64(occurrence), weight_a, weight_b)
        if key not in seen:
            index = len(seen)
            seen[key] = index
            shared[index, 0], shared[index, 1], shared[index, 2] = verb, a, b
            shared_weights[index, 0], shared_weights[index, 1] = weight_a, weight_b
            level_b = levels[b] if has_two_operands(verb) and b >= 0 else 0
            levels[index] = 1 + max(levels[a] if a >= 0 else 0, level_b)
        return seen[key]

    renamed = np.empty(len(verbs), np.int64)
    for step in range(len(verbs)):
        verb, a, b = verbs[step, 0], verbs[step, 1], verbs[step, 2]
        a = renamed[a] if a >= 0 else a
        b = renamed[b] if has_two_operands(verb) and b >= 0 else b
        if verb == COMPOSE:
            a, b = intern(LEFT, a, ZERO, 0.0, 0.0, 0), intern(RIGHT, b, ZERO, 0.0, 0.0, 0)
        # A fragment that occurs twice in a row counts twice, so COLLECT is never shared.
        renamed[step] = intern(verb, a, b, weights[step, 0], weights[step, 1], step * (verb == COLLECT))
    return shared[: len(seen)], shared_weights[: len(seen)], levels[: len(seen)]
