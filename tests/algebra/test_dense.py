import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.algebra.dense import Dense, applied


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
