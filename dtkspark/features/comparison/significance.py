"""Test a rate between two sets of documents, and give an interval for the ratio.

No one test holds for all sizes and lengths of documents, so three are made, and the largest p counts:

- Welch's test allows one group to vary more than the other. It fails for rare features.
- A randomisation test deals each document's residual to a group, with that group's share of the words as
  the chance. It holds for rare features and lopsided groups, if a long document is like many short ones.
- The same test, with both groups' documents scaled to one length, holds if a long document says no more
  about its group than a short one does.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_matrix, diags
from scipy.special import betaincinv, ndtr, stdtr, stdtrit

from dtkspark.caching import cached_property
from dtkspark.features.comparison.saddlepoint import Terms, two_sided_tails
from dtkspark.pipeline.groups import Doubles, Ints

CONFIDENCE = 0.95
_WORTH_REFINING = 0.1  # a p above this is no finding, so the normal curve serves for it
_HALF_A_COUNT = 0.5  # the continuity correction
_MOST_WEIGHT = 0.05  # of one document in its group, unless the group has under 40
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Side:
    """One group: a row for each document and a column for each feature, whose rate is counts over sizes."""

    counts: csc_matrix
    sizes: Doubles

    @cached_property
    def size(self) -> float:
        return float(self.sizes.sum())

    @cached_property
    def totals(self) -> Doubles:
        return self.counts.T @ np.ones(len(self.sizes))

    @property
    def rates(self) -> Doubles:
        return self.totals / self.size

    @cached_property
    def effective_documents(self) -> float:
        """The number of documents of equal length that would weigh as evenly (Kish)."""
        return self.size**2 / float(self.sizes @ self.sizes)

    @cached_property
    def variances(self) -> Doubles:
        """Of the totals. A long document pulls the rate to its own, so its residual is scaled up again."""
        weights = 1 / np.maximum(1 - self.sizes / self.size, _ROUNDING)
        return self.squared_residuals(self.rates, weights)

    @cached_property
    def _squares(self) -> csc_matrix:
        return self.counts.power(2)

    def evened(self) -> Side:
        """With its longest documents scaled down, so that one of them cannot drown out the rest."""
        ordered = np.sort(self.sizes[self.sizes > 0])[::-1]
        share = max(_MOST_WEIGHT, 2 / len(ordered))
        # If the k longest are cut to one size, that is ``share`` of the new total.
        cut = np.arange(min(len(ordered), int(np.ceil(1 / share))))
        caps = share * (self.size - ordered.cumsum() + ordered)[cut] / np.maximum(1 - share * cut, _ROUNDING)
        cap = caps[np.argmax(caps >= ordered[cut])]
        if cap >= ordered[0]:
            return self
        weights = cap / np.maximum(self.sizes, cap)
        return Side(csc_matrix(diags(weights) @ self.counts), weights * self.sizes)

    def squared_residuals(self, rates: Doubles, weights: Doubles | None = None) -> Doubles:
        weights = np.ones(len(self.sizes)) if weights is None else weights
        squares, products = self._squares.T @ weights, self.counts.T @ (weights * self.sizes)
        residuals = squares - 2 * rates * products + rates**2 * (weights @ self.sizes**2)
        return np.maximum(residuals, 0) + _ROUNDING * (squares + 1)

    def residual_terms(self, columns: Ints, rates: Doubles) -> tuple[Ints, Doubles, Doubles]:
        """Documents that lack a feature become equal terms, with the same sum and the same sum of squares."""
        own, each = self.counts[:, columns], np.arange(len(columns))
        sums, sizes = each.repeat(np.diff(own.indptr)), self.sizes[own.indices]
        rest = np.maximum(self.size - np.bincount(sums, sizes, len(columns)), 0)
        squares = np.maximum(self.sizes @ self.sizes - np.bincount(sums, sizes**2, len(columns)), 0)
        lengths = np.clip(squares / (rest + _ROUNDING), _ROUNDING, self.sizes.max())
        values = np.append(own.data - rates[sums] * sizes, -rates * lengths)
        return np.append(sums, each), values, np.append(np.ones(len(sums)), rest / lengths)


class Intervals(NamedTuple):
    """Of the logarithm, in base 2, of each ratio. An end is infinite if one group has no occurrence."""

    low: Doubles
    high: Doubles


def log_ratios(a: Side, b: Side) -> Doubles:
    """In base 2. One occurrence, shared out by size, is added so that a rate of 0 gives a finite ratio."""
    floor = 1 / (a.size + b.size)
    return np.log2((a.rates + floor) / (b.rates + floor))


def p_values(a: Side, b: Side) -> Doubles:
    reported, a, b = np.sign(a.rates - b.rates), a.evened(), b.evened()
    of_a, of_b = a.variances / a.size**2, b.variances / b.size**2
    t = np.abs(a.rates - b.rates) / np.sqrt(of_a + of_b)
    scale = (b.size / b.effective_documents) / (a.size / a.effective_documents)
    tests = _Randomisation(a, b, 1), _Randomisation(a, b, scale)
    p = np.maximum.reduce([2 * stdtr(_freedom(a, b), -t), *(test.by_normal_curve() for test in tests)])
    p[np.sign(a.rates - b.rates) != reported] = 1
    for test in tests:
        columns = np.flatnonzero(p < _WORTH_REFINING)
        p[columns] = np.maximum(p[columns], test.by_saddlepoint(columns))
    return p


def paired_p_values(a: Side, b: Side) -> Doubles:
    """Row i of a is paired with row i of b. The larger p of a paired t-test and of swaps within pairs counts.

    A pair's score is its count in a, less a's share of the pair's count (Mantel and Haenszel). In a swap, the
    occurrences that one side has in excess go to a with a's share of the pair's words as the chance.
    """
    is_whole = (a.sizes > 0) & (b.sizes > 0)
    shares = np.where(is_whole, a.sizes / np.maximum(a.sizes + b.sizes, _ROUNDING), 0.5)
    scores = csc_matrix(diags(is_whole * (1 - shares)) @ a.counts - diags(is_whole * shares) @ b.counts)
    pairs = Side(scores, is_whole * a.sizes * (1 - shares))
    if is_whole.sum() < 2:
        return np.ones(scores.shape[1])
    freedom = max(pairs.effective_documents - 1, 1)
    p = 2 * stdtr(freedom, -np.abs(pairs.totals) / np.sqrt(pairs.variances))
    p[np.sign(pairs.totals) != np.sign(a.rates - b.rates)] = 1  # the pairs belie the ratio that is reported
    columns = np.flatnonzero(p < _WORTH_REFINING)
    own = scores[:, columns]
    chances, sums = shares[own.indices], np.arange(len(columns)).repeat(np.diff(own.indptr))
    excess = np.where(own.data > 0, own.data / (1 - chances), -own.data / chances)
    terms = Terms(sums, excess, np.ones(len(sums)), chances)
    p[columns] = np.maximum(p[columns], two_sided_tails(terms, _corrected(pairs.totals[columns], 1)))
    return p


def intervals(a: Side, b: Side, are_paired: bool = False) -> Intervals:
    """The exact interval for a ratio of two Poisson rates, with clumps of occurrences as its events.

    A clump's size is the variance of a group's total over its mean. Each group is given one more clump of the
    size that both suggest, so that a group with few occurrences, or none, does not seem certain.
    """
    shrinkage = _left_by_pairing(a, b) if are_paired else 1
    usual = np.maximum(shrinkage * (a.variances + b.variances) / (a.totals + b.totals + _ROUNDING), 1)
    clump_a, clump_b = ((shrinkage * each.variances + usual**2) / (each.totals + usual) for each in (a, b))
    events_a, events_b = a.totals / clump_a, b.totals / clump_b
    tail = ndtr(stdtrit(_freedom(a, b), (1 - CONFIDENCE) / 2))

    def least_log_odds(own: Doubles, other: Doubles) -> Doubles:
        share = np.where(own > 0, betaincinv(np.maximum(own, _ROUNDING), other + 1, tail), 0)
        with np.errstate(divide="ignore"):
            return np.log2(share / (1 - share))

    scale = np.log2((clump_a / a.size) / (clump_b / b.size))
    return Intervals(scale + least_log_odds(events_a, events_b), scale - least_log_odds(events_b, events_a))


def q_values(p: Doubles) -> Doubles:
    """Benjamini and Hochberg's false discovery rates."""
    order, q = np.argsort(-p), np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


class _Randomisation:
    """The test in which a's counts and sizes are multiplied by ``scale``."""

    def __init__(self, a: Side, b: Side, scale: float) -> None:
        self._a, self._b, self._scale = a, b, scale
        size = scale * a.size + b.size
        self._share, self._rates = scale * a.size / size, (scale * a.totals + b.totals) / size
        self._observed = _corrected(scale * (a.totals - self._rates * a.size), min(scale, 1))

    def by_normal_curve(self) -> Doubles:
        of_a, of_b = (each.squared_residuals(self._rates) for each in (self._a, self._b))
        variance = self._share * (1 - self._share) * (self._scale**2 * of_a + of_b)
        return 2 * ndtr(-np.abs(self._observed) / np.sqrt(variance))

    def by_saddlepoint(self, columns: Ints) -> Doubles:
        of_a, of_b = (each.residual_terms(columns, self._rates[columns]) for each in (self._a, self._b))
        sums, repeats = np.append(of_a[0], of_b[0]), np.append(of_a[2], of_b[2])
        values = np.append(self._scale * of_a[1], of_b[1])
        return two_sided_tails(Terms(sums, values, repeats, self._share), self._observed[columns])


def _corrected(excess: Doubles, count: float) -> Doubles:
    return np.sign(excess) * np.maximum(np.abs(excess) - _HALF_A_COUNT * count, 0)


def _freedom(a: Side, b: Side) -> Doubles:
    """Satterthwaite's degrees of freedom."""
    parts = [(each.variances / each.size**2, max(each.effective_documents - 1, 1)) for each in (a, b)]
    return (parts[0][0] + parts[1][0]) ** 2 / sum(variance**2 / freedom for variance, freedom in parts)


def _left_by_pairing(a: Side, b: Side) -> Doubles:
    """The variance of the log ratio with pairs as the units, as a share of that with documents."""
    products = np.ravel(a.counts.multiply(b.counts).sum(axis=0)) + a.rates * b.rates * (a.sizes @ b.sizes)
    products -= b.rates * (a.counts.T @ b.sizes) + a.rates * (b.counts.T @ a.sizes)
    apart = a.squared_residuals(a.rates) * b.totals**2 + b.squared_residuals(b.rates) * a.totals**2
    return np.maximum(1 - 2 * products * a.totals * b.totals / (apart + _ROUNDING), 0)
