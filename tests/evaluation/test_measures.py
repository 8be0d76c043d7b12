import numpy as np
import pytest
from scipy.stats import spearmanr, t, ttest_rel

from dtkspark.algebra.run import Scaled
from dtkspark.evaluation.measures import (
    PairedTest,
    Topology,
    cosines,
    draw_pairs,
    pair_similarities,
    paired_t_test,
    topology,
)


def test_cosine_ignores_scale_and_marks_gold_vectors_without_direction():
    predicted = Scaled.of(np.array([[1, 0], [0, 0], [1, 1], [3e30, 4e30]], np.float32))
    gold = Scaled(np.array([[3, 4], [1, 0], [0, 0], [3e30, 4e30]], np.float32), np.array([900, 0, 0, 0]))
    np.testing.assert_allclose(cosines(predicted, gold), [0.6, 0, np.nan, 1])


def test_topology_is_spearman_over_100_draws_of_1000_distinct_pairs():
    gold = np.random.default_rng(0).integers(-2, 3, (50, 6)).astype(np.float32)  # small integers make ties
    predicted = gold + np.random.default_rng(1).standard_normal(gold.shape, np.float32)
    exponents = np.arange(50) % 3
    pairs = draw_pairs(50, seed=0)
    assert pairs.shape == (2, 100, 1000)
    assert (pairs[0] != pairs[1]).all()
    true_gold = gold * 2.0 ** exponents[:, None]
    grams = predicted.astype(np.float64) @ predicted.T, true_gold @ true_gold.T
    literal = [spearmanr(grams[0][a, b], grams[1][a, b]).statistic for a, b in zip(*pairs, strict=True)]
    predicted_dots, predicted_cosines = pair_similarities(Scaled.of(predicted), pairs)
    result = topology(predicted_dots, pair_similarities(Scaled(gold, exponents), pairs)[0])
    assert (result.mean, result.std) == pytest.approx((np.mean(literal), np.std(literal)), abs=1e-5)
    units = predicted / np.linalg.norm(predicted, axis=1, keepdims=True)
    np.testing.assert_allclose(predicted_cosines, (units @ units.T)[pairs[0], pairs[1]], atol=1e-6)


def test_topology_of_constant_similarities_is_undefined():
    assert topology(np.ones((2, 5)), np.arange(10.0).reshape(2, 5)) == Topology(None, None)


@pytest.mark.parametrize("size", [2, 5, 300])
def test_the_paired_t_test_matches_its_formula_and_scipy(size):
    random = np.random.default_rng(size)
    first = random.random(size)
    second = first - 0.01 + 0.1 * random.standard_normal(size)
    test = paired_t_test([*first, np.nan, 0.5], [*second, 0.5, None])
    mean, error = (first - second).mean(), (first - second).std(ddof=1) / size**0.5
    assert (test.pairs, test.difference, test.t) == pytest.approx((size, mean, mean / error))
    assert (test.t, test.p) == pytest.approx(tuple(ttest_rel(first, second)))
    assert test.interval == pytest.approx(mean + error * t.ppf([0.025, 0.975], size - 1))


def test_differences_that_do_not_vary_have_no_t():
    assert paired_t_test([1.0, 0.75], [0.5, 0.25]) == PairedTest(2, 0.5)
    assert paired_t_test([1.0], [0.5]) == PairedTest(1, 0.5)
    assert paired_t_test([np.nan], [0.5]) == PairedTest(0, None)
