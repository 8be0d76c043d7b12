"""The tail of a randomisation distribution, far beyond what drawing permutations could reach.

Term i has a value v and joins the sum with probability π, so the centred sum has the cumulant generating
function K(t) = Σ log(1 − π + π·exp(t·v)) − π·t·v. The tail at T comes from the t at which K′(t) = T
(Barndorff-Nielsen's r*). Unlike a normal curve, it knows that a few documents can make only a few outcomes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr

from dtkspark.pipeline.groups import Doubles, Ints

_MOST_STEPS = 30
_CLOSE_ENOUGH = 0.01  # standard deviations
_TINY = 1e-300


class Terms(NamedTuple):
    """Those of many sums. Each stands for ``repeats`` equal terms."""

    sums: Ints
    values: Doubles
    repeats: Doubles
    chances: Doubles | float


def two_sided_tails(terms: Terms, observed: Doubles) -> Doubles:
    """For each centred sum, twice the chance that it is as far out as observed, on that side."""
    sums, values, repeats, chances = terms
    values, target = values * np.sign(observed)[sums], np.abs(observed)
    odds, weighted = logit(chances), repeats * values

    def total(each: Doubles) -> Doubles:
        return np.asarray(np.bincount(sums, each, len(observed)), float)

    t = target / (total(weighted * values * chances * (1 - chances)) + _TINY)
    below, above = np.zeros(len(t)), np.full(len(t), np.inf)
    for remaining in reversed(range(_MOST_STEPS)):
        tilted = expit(odds + t[sums] * values)
        gap = total(weighted * (tilted - chances)) - target
        variance = total(weighted * values * tilted * (1 - tilted)) + _TINY
        is_open = np.abs(gap) > _CLOSE_ENOUGH * np.sqrt(variance)
        if not (remaining and is_open.any()):
            break
        below, above = np.where(gap < 0, t, below), np.where(gap < 0, above, t)
        newton = np.minimum(t - np.clip(gap, -1e300 * variance, 1e300 * variance) / variance, 4 * t)
        is_inside = (below < newton) & (newton < above)
        t = np.where(is_open, np.where(is_inside, newton, (below + np.minimum(above, 4 * t)) / 2), t)
    shifts = t[sums] * values
    cumulants = total(repeats * (np.logaddexp(0, odds + shifts) + np.log1p(-chances) - chances * shifts))
    root = np.sqrt(2 * np.maximum(t * target - cumulants, _TINY))
    adjusted = root + np.log(t * np.sqrt(variance) / root + _TINY) / root
    # Chernoff's bound holds at any t, and is exact where r* fails, at the end of the range.
    return np.minimum(2 * np.minimum(ndtr(-adjusted), np.exp(-(root**2) / 2)), 1)
