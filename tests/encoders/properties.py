"""What must hold for every kernel, checked against a literal list of its features."""

import pickle
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less

from dtkspark.algebra.space import Space


@dataclass(frozen=True)
class Definition:
    """A kernel as its paper would state it."""

    draw: Callable
    """random.Random -> a small item"""
    features: Callable
    """(encoder, item) -> a (feature, weight) for each occurrence"""
    gamma: Callable
    """(space, feature) -> its vector"""

    def sample(self, count, seed=0):
        rng = random.Random(seed)
        return [self.draw(rng) for _ in range(count)]

    def table(self, encoder, items):
        """The distinct features, and the weight of each in each item."""
        bags = [Counter() for _ in items]
        for bag, item in zip(bags, items, strict=True):
            for feature, weight in self.features(encoder, item):
                bag[feature] += weight
        features = list(dict.fromkeys(feature for bag in bags for feature in bag))
        return features, np.array([[bag[feature] for feature in features] for bag in bags], float)

    def vectors(self, encoder, features):
        space = Space(encoder.dim, encoder.composition, encoder.seed)
        return np.array([self.gamma(space, feature) for feature in features]).reshape(-1, encoder.dim)


def estimate(encoder, items):
    vectors = encoder.transform(items).astype(np.float64)
    return vectors @ vectors.T


def check_vectors_are_sums_of_features(encoder, definition, items):
    features, weights = definition.table(encoder, items)
    expected, vectors = weights @ definition.vectors(encoder, features), encoder.transform(items)
    assert vectors.dtype == np.float32
    assert_allclose(vectors, expected, rtol=0, atol=1e-5 * np.abs(expected).max())


def check_exact_is_enumeration(encoder, definition, items):
    _, weights = definition.table(encoder, items)
    expected = weights @ weights.T
    assert_allclose(encoder.exact(items), expected, rtol=1e-9, atol=1e-200)
    assert_allclose(encoder.exact(items[:1], items[1:]), expected[:1, 1:], rtol=1e-9, atol=1e-200)


def check_features_are_near_orthogonal(encoder, definition, items, most=300):
    features = definition.table(encoder, items)[0][:most]
    assert len(features) >= 10, "too few features to tell"
    vectors = definition.vectors(replace(encoder, dim=4096), features)
    assert_allclose(vectors @ vectors.T, np.eye(len(features)), rtol=0, atol=0.2)


def check_positive_semi_definite(encoder, items):
    gram = encoder.exact(items, list(items))  # a second list, so that both triangles are computed
    assert_allclose(gram, gram.T, rtol=1e-12)
    eigenvalues = np.linalg.eigvalsh(gram)
    assert_array_less(-1e-10 * eigenvalues[-1] - 1e-200, eigenvalues)


def check_unbiased(encoder, items, seeds=60):
    estimates = np.array([estimate(replace(encoder, dim=512, seed=seed), items) for seed in range(seeds)])
    exact = encoder.exact(items)
    standard_error = estimates.std(axis=0, ddof=1) / np.sqrt(seeds)
    assert_array_less(np.abs(estimates.mean(axis=0) - exact), 4.5 * standard_error + 1e-6 * exact.max())


def check_within_bound(encoder, definition, items):
    """The error is at most ε·Σω·Σω, if the features' dot products are within ε of 0 and 1."""
    for pair in map(list, combinations(items, 2)):
        features, weights = definition.table(encoder, pair)
        vectors = definition.vectors(encoder, features)
        epsilon = np.abs(vectors @ vectors.T - np.eye(len(features))).max(initial=0)
        totals = np.abs(weights).sum(axis=1)
        error = np.abs(estimate(encoder, pair) - encoder.exact(pair))
        assert_array_less(error, (epsilon + 1e-5) * np.outer(totals, totals) + 1e-12)


def check_converges(encoder, items, seeds=9):
    """64 times the dimension gives about an eighth of the error. A few seeds show it only roughly."""
    encoder = replace(encoder, normalize=True)
    exact = encoder.exact(items)

    def error(dim):
        errors = [estimate(replace(encoder, dim=dim, seed=seed), items) - exact for seed in range(seeds)]
        return np.median(np.linalg.norm(errors, axis=(1, 2)))

    assert_array_less(error(8192), error(128) / 4)


def check_normalizes(encoder, items):
    gram, normalized = encoder.exact(items), replace(encoder, normalize=True)
    lengths = np.sqrt(np.diag(replace(encoder, **_uncapped(encoder)).exact(items)))
    lengths[lengths == 0] = 1
    assert_allclose(normalized.exact(items), gram / np.outer(lengths, lengths), rtol=1e-9)
    assert_allclose(normalized.transform(items), encoder.transform(items) / lengths[:, None], atol=1e-6)


def check_batching_is_invisible(encoder, items):
    together = encoder.transform(items)
    assert_array_equal(encoder.transform(items[::-1])[::-1], together)
    assert_array_equal(np.concatenate([encoder.transform([item]) for item in items]), together)


def check_pickles(encoder, items):
    vectors = encoder.transform(items)
    restored = pickle.loads(pickle.dumps(encoder))
    assert restored == encoder
    assert_array_equal(restored.transform(items), vectors)


def _uncapped(encoder):
    return {"max_height": None} if hasattr(encoder, "max_height") else {}
