"""The compiled network against PyTorch's, on random weights."""

import numpy as np
import pytest

from dtkspark.drp.neural.batches import Numbered
from dtkspark.drp.neural.engine.run import run_network
from dtkspark.drp.neural.engine.weights import pack
from dtkspark.drp.neural.structures.arcs import Arcs
from dtkspark.drp.neural.structures.phrases import Phrases
from dtkspark.drp.neural.vocabulary import Vocabulary

torch = pytest.importorskip("torch", reason="needs the neural extra")

from dtkspark.drp.neural.training.inference import predict_on  # noqa: E402
from dtkspark.drp.neural.training.network import seeded_network  # noqa: E402

CHAINS = [(label,) for label in "ABCDE"]
SIZES = [
    {"embedding": 64, "state": 80, "layers": 2, "edge": 64, "n_tags": 20},
    {"embedding": 7, "state": 19, "layers": 3, "edge": 10, "n_tags": 70},
    {"embedding": 16, "state": 16, "layers": 1, "edge": 16, "n_tags": 3},
    {"embedding": 9, "state": 20, "layers": 2, "edge": 12, "n_tags": 4, "arcs": 1},
    {"embedding": 9, "state": 40, "layers": 3, "edge": 12, "n_tags": 4, "coupled": 1},
]


def vocabulary_of(sizes):
    tags, forms = [f"T{i}" for i in range(sizes["n_tags"])], [[f"w{i}" for i in range(50)]]
    return Vocabulary(tags, forms, CHAINS, Arcs(0, 1) if "arcs" in sizes else Phrases())


def packed(arrays, sizes):
    vocabulary = vocabulary_of(sizes)
    return pack(arrays, sizes, vocabulary.size, len(CHAINS), vocabulary.structure)


def network_and_batch(sizes, n_sentences=150):
    """The sentences fill several of the engine's blocks."""
    network, random = seeded_network(vocabulary_of(sizes), sizes, 1), np.random.default_rng(0)
    with torch.no_grad():
        network.embedding.weight.mul_(8)
        network.edges.weight.mul_(8)
        network.length_scores.copy_(torch.linspace(0, -5, len(network.length_scores)))
        if "coupled" in sizes:
            for each in [*network.onwards.parameters(), *network.backwards.parameters()]:
                each.chunk(4)[1].copy_(-each.chunk(4)[0])
        features = network.length_features.weight
        features.copy_(torch.from_numpy(random.normal(size=features.shape)))
    lengths = np.array([1, 2, 60, *random.integers(1, 25, n_sentences)])
    rows = random.integers(50, size=(40, 4), dtype=np.int32)
    return network, Numbered(rows, random.integers(40, size=lengths.sum()), lengths)


def by_span(predictions):
    return {each[:4]: each[4:] for each in zip(*predictions.spans, predictions.odds, strict=True)}


@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_the_engine_gives_what_pytorch_gives(sizes):
    network, batch = network_and_batch(sizes)
    ours = run_network(engine := packed(network.arrays(), sizes), batch)
    theirs = predict_on(torch.device("cpu"), network, batch, engine.structure.least_probability)
    assert [layer.n_gates for layer in engine.layers] == (
        [4, 3, 3] if "coupled" in sizes else [4] * sizes["layers"]
    )
    assert len(ours.odds) > len(batch.tokens) / 2
    assert list(by_span(ours)) == list(by_span(theirs))
    np.testing.assert_allclose(list(by_span(ours).values()), list(by_span(theirs).values()), atol=2e-4)
    np.testing.assert_array_equal(ours.tags, theirs.tags)
    np.testing.assert_allclose(ours.shares, theirs.shares, atol=1e-5)


@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_a_network_in_bytes_gives_nearly_what_it_gives_in_floats(sizes):
    network, batch = network_and_batch(sizes)
    arrays = network.arrays()
    # Products in bytes clip their inputs at ±1.
    arrays["embedding.weight"] /= 4 * np.abs(arrays["embedding.weight"]).max()
    arrays["edges.weight"] /= 8
    arrays["length_features.weight"] /= 4
    exact, rough = (run_network(packed(arrays, sizes | {"bytes": each}), batch) for each in (0, 1))
    wanted, found = by_span(exact), by_span(rough)
    errors = [abs(wanted[span][0] - found[span][0]) for span in wanted.keys() & found.keys()]
    assert len(errors) > 0.9 * max(len(wanted), len(found)) > 100
    assert 0 < np.mean(errors) < 0.005
    np.testing.assert_allclose(rough.shares, exact.shares, atol=0.01)
    assert np.mean((exact.tags == rough.tags[:, :1]).any(axis=1)) > 0.97  # random weights leave near ties


@pytest.mark.parametrize("in_bytes", [0, 1])
def test_a_sentence_gets_the_same_bits_alone_as_in_a_batch(in_bytes):
    network, batch = network_and_batch(SIZES[1])
    engine, ends = packed(network.arrays(), SIZES[1] | {"bytes": in_bytes}), batch.lengths.cumsum()
    together = run_network(engine, batch)
    for row in range(0, len(ends), 7):
        tokens = slice(ends[row] - batch.lengths[row], ends[row])
        alone = run_network(engine, Numbered(batch.rows, batch.tokens[tokens], batch.lengths[row : row + 1]))
        np.testing.assert_array_equal(alone.shares, together.shares[tokens])
        np.testing.assert_array_equal(alone.odds, together.odds[together.spans.rows == row])


def test_weights_of_the_wrong_shape_are_refused():
    network, _ = network_and_batch(SIZES[1])
    for name, array in network.arrays().items():
        with pytest.raises(ValueError, match="wrong shapes"):
            packed(network.arrays() | {name: array[:-1]}, SIZES[1])
