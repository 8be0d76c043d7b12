import numpy as np
import pytest
from scipy.linalg import lapack

from dtkspark.drp.linear import solver
from dtkspark.drp.statistics import Products
from dtkspark.messages.limits import MAX_FIT_DIM


@pytest.mark.parametrize("size", [4096, 32766, 32767, MAX_FIT_DIM])
def test_lapack_can_count_the_workspace_at_every_size_that_fit_allows(size):
    driver = solver.eigh_driver(size)
    workspace = getattr(lapack, f"dsy{driver}_lwork")(size)[0]
    assert (2 * size**2 if driver == "evd" else 26 * size) <= workspace < 2**31


def test_both_drivers_give_the_least_squares_weights(monkeypatch):
    inputs, targets = np.random.default_rng(0).standard_normal((2, 30, 8))
    for largest in 2**31 - 1, 0:
        monkeypatch.setattr(solver, "_LARGEST_WORKSPACE", largest)
        found = solver.Decomposition.of(Products(np.tril(inputs.T @ inputs), inputs.T @ targets))
        np.testing.assert_allclose(found.weights(8, 0), np.linalg.lstsq(inputs, targets)[0], atol=1e-10)
