import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.algebra.run import Scaled, add_to, non_finite_rows, run
from dtkspark.algebra.space import Space
from dtkspark.algebra.tape import COLLECT, COMPOSE, GIVEN, MIX, ZERO, Circuit, assign_registers

SYMBOLS = [("label", "A"), ("label", "B"), ("word", "A")]
A, B, WORD = -2, -3, -4


def with_expected_rows(space, steps, rows):
    """The circuit of these (verb, a, b, weight, weight), and the rows that plain NumPy gives for it."""
    dense = np.float32(np.random.default_rng(0).standard_normal((2, space.dim)) / np.sqrt(space.dim))
    values = {-2 - i: space.vector(*symbol) for i, symbol in enumerate(SYMBOLS)}
    expected = np.zeros((rows, space.dim))
    for step, (verb, a, b, weight_a, weight_b) in enumerate(steps):
        if verb == COMPOSE:
            values[step] = space.compose(values[a], values[b])
        elif verb == MIX:
            values[step] = weight_a * values[a] + weight_b * values[b]
        elif verb == GIVEN:
            values[step] = dense[b].astype(float)
        else:
            expected[b] += weight_a * values[a]
    table = np.array(steps).reshape(-1, 5)
    return Circuit((table[:, :3].astype(np.int64), table[:, 3:].copy()), SYMBOLS, rows, dense), expected


def random_circuit(space, seed):
    """Any mix of steps, with shared and unused values."""
    random, values, steps = np.random.default_rng(seed), [A, B, WORD], []
    for step in range(random.integers(0, 25)):
        a, b = random.choice([A, B, WORD, *values[-2:] * 2, *values], 2)
        weights, verb = random.uniform(-1, 1, 2), random.choice([COMPOSE, COMPOSE, MIX, COLLECT, GIVEN])
        if verb == GIVEN:
            a, b = ZERO, random.integers(2)
        if verb == COLLECT:
            b = random.integers(3)
        else:
            values.append(step)
        steps.append([verb, a, b, *weights])
    return with_expected_rows(space, steps, 3)


def assert_rows_equal(found, expected):
    largest = np.abs(expected).max(axis=1, keepdims=True)
    np.testing.assert_allclose(found / largest, expected / largest, atol=1e-4)


@pytest.mark.parametrize("dim", [2, 37, 512])
@pytest.mark.parametrize("composition", ["product", "convolution"])
@given(seed=st.integers(0, 10**6))
def test_any_circuit_equals_its_literal_evaluation(dim, composition, seed):
    space = Space(dim, composition, 1)
    circuit, expected = random_circuit(space, seed)
    run(circuit, space, out := Scaled.zeros(3, dim))
    np.testing.assert_allclose(out.as_float64(), expected, atol=1e-4 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("dim", [37, 512])
@pytest.mark.parametrize("composition", ["product", "convolution"])
def test_values_of_any_magnitude_are_mixed_and_collected(dim, composition):
    # Step i is about 2^(10·2^i), so step 4 is beyond float32.
    steps = [(MIX, A, B, 1024, 0), *((COMPOSE, i, i, 0, 0) for i in range(4))]
    steps += [(MIX, 4, 2, 1, 1), (MIX, 2, 4, 1, 1), (COMPOSE, 4, B, 0, 0), (GIVEN, ZERO, 1, 0, 0)]
    terms = [(5, 0), (6, 1), (2, 2), (7, 2), (8, 3), (2, 4)]
    steps += [(COLLECT, value, row, 1, 0) for value, row in terms]
    space = Space(dim, composition, 1)
    circuit, expected = with_expected_rows(space, steps, 5)
    run(circuit, space, out := Scaled.zeros(5, dim))
    assert_rows_equal(out.as_float64(), expected)
    add_to(circuit, space, plain := np.zeros((5, dim), np.float32))
    assert non_finite_rows(plain).tolist() == [0, 1, 2]
    assert_rows_equal(plain[3:], expected[3:])


def test_a_batch_may_be_wider_than_one_transform():
    steps = [(MIX, A, B, 1, row) for row in range(70)] + [(COMPOSE, row, WORD, 0, 0) for row in range(70)]
    steps += [(COLLECT, 70 + row, row, 1, 0) for row in range(70)]
    circuit, expected = with_expected_rows(space := Space(16, "convolution", 1), steps, 70)
    run(circuit, space, out := Scaled.zeros(70, 16))
    assert_rows_equal(out.as_float64(), expected)


def test_a_register_is_free_only_after_the_last_batch_that_reads_it():
    verbs = np.array([[MIX, A, B], [COMPOSE, 0, A], [COMPOSE, A, B], [COLLECT, 1, 0], [COLLECT, 2, 0]])
    assert assign_registers(verbs, np.arange(5))[0].tolist() == [0, 1, 0, -1, -1]
    assert assign_registers(verbs, np.array([0, 1, 1, 2, 2]))[0].tolist() == [0, 1, 2, -1, -1]


def test_one_element_makes_a_row_not_finite():
    assert non_finite_rows(np.float32([[1, 2], [np.inf, 2], [1, np.nan]])).tolist() == [1, 2]


def test_scale_is_kept_apart_from_direction():
    scaled = Scaled(np.array([[3, 4], [0, 0], [3, 4]], np.float32), np.array([1, 0, 500]))
    units, reciprocals = scaled.directions()
    np.testing.assert_allclose(units, [[0.6, 0.8], [0, 0], [0.6, 0.8]])
    np.testing.assert_allclose(reciprocals, [0.1, 0, 0.2 * 2.0**-500])
    vectors, too_large = scaled.into_float32()
    assert vectors[0].tolist() == [6, 8]
    assert too_large.tolist() == [2]
    assert scaled.as_float64()[0].tolist() == [6, 8]


@pytest.mark.parametrize("composition", ["product", "convolution"])
def test_a_circuit_adds_to_what_the_rows_hold(composition):
    space = Space(512, composition, 1)
    circuit, expected = random_circuit(space, 0)
    add_to(circuit, space, out := np.ones((3, 512), np.float32))
    assert expected.any()
    np.testing.assert_allclose(out, 1 + expected, atol=1e-4)
