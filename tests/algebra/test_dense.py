import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.algebra.dense import ROWS, Dense, applied, multiply
from dtkspark.algebra.integers import TOP, UNIT, ZERO, rounded
from dtkspark.drp.neural.engine.lstm import narrow


@given(st.integers(1, 260), st.integers(1, 70), st.integers(1, 140))
def test_a_layer_is_a_matrix_product_whose_rows_ignore_each_other(n_rows, n_inputs, n_outputs):
    random = np.random.default_rng([n_rows, n_inputs, n_outputs])
    x, weights, bias = (
        random.normal(size=shape).astype(np.float32)
        for shape in [(n_rows, n_inputs), (n_outputs, n_inputs), n_outputs]
    )
    out = applied(layer := Dense.of(weights, bias), x)
    np.testing.assert_allclose(out[:, :n_outputs], x.astype(float) @ weights.T + bias, atol=1e-4)
    assert not out[:, n_outputs:].any()
    np.testing.assert_array_equal(applied(layer, x[-1:]), out[-1:])


@given(st.integers(1, 60), st.integers(1, 70), st.booleans())
def test_sums_of_bytes_are_exact_even_for_the_inputs_that_would_overflow_first(
    n_groups, n_outputs, is_lopsided
):
    random = np.random.default_rng([n_groups, n_outputs])
    weights = random.standard_t(3, (n_outputs, 4 * n_groups)) + 2 * is_lopsided
    whole, scales = rounded(weights / UNIT)
    whole = whole.reshape(weights.shape)
    assert (np.abs(whole - weights / UNIT / scales[:, None]) <= 0.5001).all()
    x = np.vstack([TOP * (whole > 0), TOP * (whole < 0), random.integers(TOP + 1, size=(ROWS, 4 * n_groups))])
    layer = Dense.in_bytes(weights)
    layer.scales[:], layer.bias[:] = 1, 0
    inputs, out = layer.inputs(len(x) + ROWS, x.shape[1]), layer.outputs(len(x))
    inputs[: len(x)] = x
    multiply(layer, inputs, 0, len(x), out)
    np.testing.assert_array_equal(out[: len(x), :n_outputs], x @ whole.T)


def test_a_layer_of_bytes_is_near_its_matrix_product():
    random = np.random.default_rng(0)
    x, weights, bias = (
        random.uniform(-1.2, 1.2, (60, 96)),
        random.normal(size=(40, 96)),
        random.normal(size=40),
    )
    layer = Dense.in_bytes(weights, bias)
    inputs, out = layer.inputs(*x.shape), layer.outputs(len(x))
    narrow(x.astype(np.float32), x.size, 1.0, inputs)
    np.testing.assert_array_equal(inputs, np.rint(UNIT * x.clip(-1, 1)) + ZERO)
    multiply(layer, inputs, 0, len(x), out)
    wanted = x.clip(-1, 1) @ weights.T + bias
    assert np.std(out[: len(x), :40] - wanted) < 0.025 * wanted.std()


@pytest.mark.slow
def test_a_processor_with_no_special_instructions_gives_the_same_sums():
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "of_bytes"]
    run = subprocess.run(
        command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, capture_output=True, text=True
    )
    assert "2 passed" in run.stdout, run.stdout
