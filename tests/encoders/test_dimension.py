from dataclasses import replace

import numpy as np
import pytest

from dtkspark import DtkError, PartialTreeEncoder, StringEncoder, TreeEncoder, choose_dim, read_trees
from tests.encoders.properties import estimate


@pytest.fixture(scope="module")
def trees(demo_data):
    return read_trees(demo_data / "train.trees")[::6]


@pytest.mark.parametrize(
    ("encoder", "error"),
    [
        (TreeEncoder(), 0.05),
        (TreeEncoder(lexical=True, max_height=2, normalize=True), 0.1),
        (PartialTreeEncoder(), 0.025),
        (StringEncoder(length=2, unit="tags", composition="convolution"), 0.08),
    ],
)
def test_the_named_dimension_gives_that_error(trees, encoder, error):
    dim = choose_dim(encoder, trees, error)
    assert dim > 2048, "rounding up would blur the comparison"
    pairs = np.triu_indices(len(trees), 1)
    exact = encoder.exact(trees)[pairs]
    errors = [
        estimate(replace(encoder, dim=dim, seed=seed), trees)[pairs] - exact for seed in range(100, 116)
    ]
    assert np.sqrt(np.mean(np.square(errors)) / np.mean(exact**2)) == pytest.approx(error, rel=0.25)


def test_the_encoder_is_left_as_it_was(trees):
    encoder = TreeEncoder(dim=100, seed=5)
    assert choose_dim(encoder, trees[:10], 1) == 512
    assert encoder == TreeEncoder(dim=100, seed=5)


def test_an_error_out_of_reach_names_the_remedy(trees):
    with pytest.raises(
        DtkError, match=r"over the limit of 262,144; allow a larger error, or .*set max_height"
    ):
        choose_dim(TreeEncoder(decay=1, lexical=True), trees[:20], 0.01)


@pytest.mark.parametrize(
    ("encoder", "sample", "error", "message"),
    [
        (TreeEncoder(), [], 0.1, "give more items"),
        (TreeEncoder(), ["(S (A x))", "(T (B y))"], 0.1, "share a feature"),
        (TreeEncoder(), ["(S (A x))"] * 2, 0, "error must be"),
        (TreeEncoder, ["(S (A x))"] * 2, 0.1, "expected an encoder"),
    ],
)
def test_bad_input_is_explained(encoder, sample, error, message):
    with pytest.raises(DtkError, match=message):
        choose_dim(encoder, sample, error)
