"""The compiled network against PyTorch's, on random weights."""

import numpy as np
import pytest

from dtkspark.drp.neural.batches import Numbered
from dtkspark.drp.neural.engine.run import run_network
from dtkspark.drp.neural.engine.weights import pack

torch = pytest.importorskip("torch", reason="needs the neural extra")

from dtkspark.drp.neural.training.inference import guess_on  # noqa: E402
from dtkspark.drp.neural.training.network import seeded_network  # noqa: E402

N_ROWS, N_CHAINS, LEAST = 50, 5, 0.05
SIZES = [
    {"embedding": 64, "state": 80, "layers": 2, "edge": 64},  # as in model format 1
    {"embedding": 7, "state": 19, "layers": 3, "edge": 10, "n_tags": 70},
    {"embedding": 16, "state": 16, "layers": 1, "edge": 16, "n_tags": 3},
    {"embedding": 9, "state": 20, "layers": 2, "edge": 12, "n_tags": 4, "arcs": 1},
]


def network_and_batch(sizes):
    network, random = seeded_network(N_ROWS, N_CHAINS, sizes, 1), np.random.default_rng(0)
    with torch.no_grad():
        network.embedding.weight.mul_(8)
        network.edges.weight.mul_(8)
        network.length_scores.copy_(torch.linspace(0, -5, len(network.length_scores)))
        features = network.length_features.weight
        features.copy_(torch.from_numpy(random.normal(size=features.shape)))
    lengths = np.array([1, 2, 60, *random.integers(1, 25, 30)])
    rows = random.integers(N_ROWS, size=(40, 4), dtype=np.int32)
    return network, Numbered(rows, random.integers(40, size=lengths.sum()), lengths)


def by_span(guesses):
    return {each[:4]: each[4:] for each in zip(*guesses.spans, guesses.odds, strict=True) if each[4] > LEAST}


@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_the_engine_gives_what_pytorch_gives(sizes):
    network, batch = network_and_batch(sizes)
    ours = run_network(pack(network.arrays(), sizes, N_ROWS, N_CHAINS), batch, LEAST)
    theirs = guess_on(torch.device("cpu"), network, batch, LEAST)
    assert len(ours.odds) > len(batch.tokens) / 2
    assert list(by_span(ours)) == list(by_span(theirs))
    np.testing.assert_allclose(list(by_span(ours).values()), list(by_span(theirs).values()), atol=2e-4)
    np.testing.assert_array_equal(ours.tags, theirs.tags)
    np.testing.assert_allclose(ours.shares, theirs.shares, atol=1e-5)


def test_weights_of_the_wrong_shape_are_refused():
    network, _ = network_and_batch(SIZES[1])
    for name, array in network.arrays().items():
        with pytest.raises(ValueError, match="wrong shapes"):
            pack(network.arrays() | {name: array[:-1]}, SIZES[1], N_ROWS, N_CHAINS)
