import numpy as np
import pytest
from scipy.special import expit

from dtkspark.algebra.compiled import entry
from dtkspark.algebra.gates import gated, gated_tanh, gated_towards_tanh
from dtkspark.algebra.wide import WIDE, wide_load, wide_store


@entry
def all_gates(inputs, gates, values, cells, out):
    for i in range(0, len(gates), WIDE):
        gate, value, cell = wide_load(gates, i), wide_load(values, i), wide_load(cells, i)
        wide_store(out, i, gated(inputs, gate, cell))
        wide_store(out, len(gates) + i, gated_tanh(inputs, gate, value))
        wide_store(out, 2 * len(gates) + i, gated_towards_tanh(inputs, gate, value, cell))


@pytest.mark.parametrize(("kind", "error"), [(np.float32, 1e-6), (np.uint8, 0.003)])
def test_gates_are_as_exact_as_their_inputs_deserve(kind, error):
    random = np.random.default_rng(0)
    gates, values = (4 * random.standard_cauchy((2, 1000 * WIDE))).astype(np.float32)
    cells, out = random.uniform(-1, 1, len(gates)).astype(np.float32), np.empty((3, len(gates)), np.float32)
    all_gates(np.empty(0, kind), gates, values, cells, out)
    share, new = expit(gates.astype(float)), np.tanh(values.astype(float))
    np.testing.assert_allclose(out, [share * cells, share * new, cells + share * (new - cells)], atol=error)
