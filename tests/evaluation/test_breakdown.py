import numpy as np
import pytest

from dtkspark.algebra.run import Scaled
from dtkspark.evaluation.breakdown import Breakdown, by_length
from dtkspark.evaluation.scoring import mean_vector_cosines
from dtkspark.syntax.sentence import Sentence


def test_parts_add_up_to_the_literal_figures():
    random = np.random.default_rng(0)
    lengths, cosines = random.integers(1, 100, 500), random.uniform(-0.2, 1, 500)
    cosines[:3], lengths[:3] = (np.nan, 1, 1), (7, 2, 7)
    sentences = [Sentence([f"w{i}"] * n, ["NN"] * n) for i, n in enumerate(lengths)]
    total = sum((Breakdown.of(sentences[i::7], cosines[i::7]) for i in range(7)), Breakdown())
    figures = total.figures()
    assert figures == Breakdown.of(sentences, cosines).figures()

    lengths, cosines = lengths[1:], cosines[1:]
    rows = by_length(total.sums)
    assert sum(row["rows"] for row in rows) == 499
    for row in rows:
        chosen = cosines[(lengths >= row["shortest"]) & (lengths <= (row["longest"] or 100))]
        assert (row["rows"], row["cosine"], row["cosine_std"]) == pytest.approx(
            (len(chosen), chosen.mean(), chosen.std())
        )
    for percent, value in figures["cosine_percentiles"].items():
        assert value == pytest.approx(np.percentile(cosines, int(percent), method="inverted_cdf"), abs=6e-4)
    histogram = figures["cosine_histogram"]
    assert histogram["rows"] == np.histogram(cosines.round(3), histogram["edges"])[0].tolist()
    assert [case["cosine"] for case in figures["worst"]] == pytest.approx(np.sort(cosines)[:10], abs=1e-4)
    best = np.sort(cosines[lengths >= 6])[:-11:-1]
    assert [case["cosine"] for case in figures["best"]] == pytest.approx(best, abs=1e-4)


def test_a_repeated_sentence_is_shown_once_and_a_long_one_is_cut():
    sentences = [Sentence(["Results"], ["NNS"])] * 20 + [Sentence(["word"] * 900, ["NN"] * 900)]
    worst = Breakdown.of(sentences, np.linspace(0, 1, 21)).figures()["worst"]
    assert [(len(case["text"]), case["tokens"]) for case in worst] == [(7, 1), (401, 900)]


def test_the_constant_vector_leaves_each_tree_out_of_its_own_guess():
    rows = np.random.default_rng(0).standard_normal((1100, 8), np.float32) + 0.3
    units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    guesses = [np.delete(units, i, axis=0).mean(axis=0) for i in range(len(rows))]
    literal = [unit @ guess / np.linalg.norm(guess) for unit, guess in zip(units, guesses, strict=True)]
    np.testing.assert_allclose(mean_vector_cosines(Scaled(rows, np.arange(1100))), literal, atol=1e-5)
    assert np.isnan(mean_vector_cosines(Scaled.of(rows[:1]))).all()
