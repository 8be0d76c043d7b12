from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csc_matrix

from dtkspark.features.comparison.saddlepoint import Terms, two_sided_tails
from dtkspark.features.comparison.significance import Side, intervals, p_values, paired_p_values, q_values


def side(counts, words):
    return Side(csc_matrix(np.asarray(counts, float)), np.asarray(words, float))


def drawn(rng, words, shape, factor=1.0, width=1500):
    """Each document has rates of its own, from a gamma distribution. A small shape makes them bursty."""
    rates = factor * np.logspace(-3.5, -1, width) * rng.gamma(shape, 1 / shape, (len(words), width))
    return side(rng.poisson(rates * np.asarray(words)[:, None]), words)


@pytest.mark.parametrize("chance", [0.5, 0.1])
def test_the_saddlepoint_gives_the_tail_of_all_the_ways_to_deal(chance):
    values = np.random.default_rng(0).gamma(2, 1, 16)
    values -= values.mean()
    deals = np.array(list(product((0, 1), repeat=len(values))))
    sums, chances = deals @ values, np.where(deals, chance, 1 - chance).prod(axis=1)
    observed = np.array([2, 2.8, -2, -2.8]) * np.sqrt(chance * (1 - chance) * values @ values)
    exact = [2 * chances[np.sign(each) * sums >= abs(each)].sum() for each in observed]
    terms = Terms(np.arange(4).repeat(16), np.tile(values, 4), np.ones(64), chance)
    assert two_sided_tails(terms, observed) == pytest.approx(exact, rel=0.25)


def test_the_saddlepoint_holds_far_out_where_the_normal_curve_fails():
    terms = Terms(np.array([0]), np.array([1.0]), np.array([200.0]), 0.01)
    [tail] = two_sided_tails(terms, np.array([15 - 0.5 - 2]))
    assert tail == pytest.approx(2 * stats.binom.sf(14, 200, 0.01), rel=0.25)


def test_with_many_equal_documents_p_is_that_of_the_t_tests():
    rng, words = np.random.default_rng(0), np.full(400, 1000)
    shared = rng.gamma(20, 5, (400, 30))
    a, b = rng.poisson(shared * 1.01), rng.poisson(shared)
    assert p_values(side(a, words), side(b, words)) == pytest.approx(
        stats.ttest_ind(a, b, equal_var=False).pvalue, rel=0.03
    )
    assert paired_p_values(side(a, words), side(b, words)) == pytest.approx(
        stats.ttest_rel(a, b).pvalue, rel=0.1
    )


LENGTHS = {
    "equal": ([300] * 40, [300] * 40),
    "five": ([500] * 5, [500] * 5),
    "few long": ([2000] * 20, [50] * 1000),
    "few short": ([30] * 20, [900] * 100),
    "one long": ([200] * 20 + [50_000], [200] * 300),
    "any": np.split(np.random.default_rng(0).lognormal(5, 1.5, 308).round() + 1, [8]),
}


@pytest.mark.parametrize("shape", [0.1, 1000], ids=["bursty", "even"])
@pytest.mark.parametrize("lengths", LENGTHS)
def test_nothing_is_found_where_the_rates_are_equal(lengths, shape):
    rng = np.random.default_rng(1)
    p = p_values(*(drawn(rng, words, shape) for words in LENGTHS[lengths]))
    assert (p < 0.05).mean() < 0.06
    assert q_values(p).min() > 0.05
    assert q_values(p) == pytest.approx(stats.false_discovery_control(p))


def test_a_small_group_that_only_varies_more_does_not_differ():
    rng = np.random.default_rng(2)
    p = p_values(drawn(rng, [2000] * 15, 4), drawn(rng, [2000] * 300, 1000))
    assert (p < 0.05).mean() < 0.07 and q_values(p).min() > 0.05


@pytest.mark.parametrize("lengths", [(400, 400), (40, 2000)])
def test_nothing_is_found_in_pairs_whose_rates_are_equal(lengths):
    rng = np.random.default_rng(3)
    rates = np.logspace(-3.5, -1, 1500) * rng.gamma(0.5, 2, (100, 1500))
    p = paired_p_values(*(side(rng.poisson(rates * each), [each] * 100) for each in lengths))
    assert (p < 0.05).mean() < 0.06 and q_values(p).min() > 0.05


@pytest.mark.parametrize("lengths", ["equal", "few long", "one long"])
def test_a_common_feature_with_four_times_the_rate_is_found(lengths):
    rng, (a, b) = np.random.default_rng(4), LENGTHS[lengths]
    assert (q_values(p_values(drawn(rng, a, 5, factor=4), drawn(rng, b, 5)))[-100:] < 0.05).all()


def test_intervals_hold_the_true_ratio_and_are_exact_for_poisson_counts():
    rng, words = np.random.default_rng(5), [500] * 60
    low, high = intervals(drawn(rng, words, 2, factor=2), drawn(rng, words, 2))
    assert 0.93 < np.mean((low < 1) & (high > 1)) < 0.99
    numbers = np.arange(2000)[:, None]
    a, b = (side(numbers < n, [10] * 2000) for n in (12, 0))
    least = stats.binomtest(12, 12).proportion_ci().low
    assert intervals(a, b) == ([pytest.approx(np.log2(least / (1 - least)), abs=0.05)], [np.inf])


def test_pairs_narrow_an_interval_that_still_holds_the_true_ratio():
    rng, words = np.random.default_rng(6), [1000] * 60
    rates = 50 * rng.gamma(1, 1, (60, 600))
    a, b = side(rng.poisson(2 * rates), words), side(rng.poisson(rates), words)
    (low, high), apart = intervals(a, b, are_paired=True), intervals(a, b)
    assert 0.92 < np.mean((low < 1) & (high > 1)) < 0.99
    assert np.median(high - low) < 0.3 * np.median(apart.high - apart.low)
