import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.algebra.run import Scaled, add_to, run
from dtkspark.algebra.space import Space
from dtkspark.algebra.tape import COLLECT, COMPOSE, GIVEN, MIX, ZERO, Circuit

SYMBOLS = [("label", "A"), ("label", "B"), ("word", "A")]


def random_circuit(space, seed):
    """Any mix of steps, with shared and unused values, and the rows that plain NumPy gives for it."""
    random = np.random.default_rng(seed)
    dense = random.standard_normal((2, space.dim)).astype(np.float32) / np.float32(np.sqrt(space.dim))
    values = {-2 - i: space.vector(*symbol) for i, symbol in enumerate(SYMBOLS)}
    steps, expected = [], np.zeros((3, space.dim))
    for step in range(random.integers(0, 25)):
        a, b = random.choice([-2, -3, -4, *list(values)[-2:] * 2, *values], 2)
        weights, verb = random.uniform(-1, 1, 2), random.choice([COMPOSE, COMPOSE, MIX, COLLECT, GIVEN])
        if verb == COMPOSE:
            values[step] = space.compose(values[a], values[b])
        elif verb == MIX:
            values[step] = weights[0] * values[a] + weights[1] * values[b]
        elif verb == GIVEN:
            a, b = ZERO, random.integers(2)
            values[step] = dense[b]
        else:
            b = random.integers(3)
            expected[b] += weights[0] * values[a]
        steps.append([verb, a, b, *weights])
    table = np.array(steps).reshape(-1, 5)
    return Circuit((table[:, :3].astype(np.int64), table[:, 3:].copy()), SYMBOLS, 3, dense), expected


@pytest.mark.parametrize("dim", [2, 37, 512])
@pytest.mark.parametrize("composition", ["product", "convolution"])
@given(seed=st.integers(0, 10**6))
def test_any_circuit_equals_its_literal_evaluation(dim, composition, seed):
    space = Space(dim, composition, 1)
    circuit, expected = random_circuit(space, seed)
    run(circuit, space, out := Scaled.zeros(3, dim))
    np.testing.assert_allclose(out.as_float64(), expected, atol=1e-4 * max(1, np.abs(expected).max()))


def test_scale_is_kept_apart_from_direction():
    scaled = Scaled(np.array([[3, 4], [0, 0], [3, 4]], np.float32), np.array([1, 0, 500]))
    units, reciprocals = scaled.directions()
    np.testing.assert_allclose(units, [[0.6, 0.8], [0, 0], [0.6, 0.8]])
    np.testing.assert_allclose(reciprocals, [0.1, 0, 0.2 * 2.0**-500])
    vectors, too_large = scaled.into_float32()
    assert vectors[0].tolist() == [6, 8]
    assert too_large.tolist() == [2]


@pytest.mark.parametrize("composition", ["product", "convolution"])
def test_a_circuit_adds_to_what_the_rows_hold(composition):
    space = Space(512, composition, 1)
    circuit, expected = random_circuit(space, 0)
    add_to(circuit, space, out := np.ones((3, 512), np.float32))
    assert expected.any()
    np.testing.assert_allclose(out, 1 + expected, atol=1e-4)
