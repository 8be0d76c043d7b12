"""What only a large run reaches, tried on small input."""

import threading

import numpy as np
import pytest

from dtkspark.algebra.run import Scaled
from dtkspark.research.reproduction import threads, truncation
from dtkspark.research.reproduction.claims import check_claims, parser_wins, published
from dtkspark.research.reproduction.corpus import Corpus
from dtkspark.research.reproduction.grid import Results
from dtkspark.syntax.tree import WORD, Tree

ROWS = {"train": slice(0, 150), "dev": slice(150, 250), "test": slice(250, 300)}


@pytest.mark.parametrize("widest_float64", [4096, 0])
@pytest.mark.parametrize("exponent", [0, 200])
def test_the_search_for_k_stops_early_and_still_gives_the_pseudoinverse(
    monkeypatch, widest_float64, exponent
):
    monkeypatch.setattr(truncation, "_ALWAYS_TRIED", 4)
    monkeypatch.setattr(truncation, "_MAX_FLOAT64_WIDTH", widest_float64)
    random = np.random.default_rng(0)
    inputs = (random.normal(size=(300, 100)) * 0.97 ** np.arange(100)).astype(np.float32)
    golds = [
        Scaled(
            (inputs[:, :used] @ random.normal(size=(used, 30)) + random.normal(size=(300, 30))).astype(
                np.float32
            ),
            exponent + random.integers(0, 2, 300),
        )
        for used in (5, 40)
    ]
    fits = list(truncation.truncated_fits(inputs, golds, ROWS))
    assert 4 < fits[0].rank < fits[1].rank
    assert max(fits[0].dev_scores) < max(fits[1].dev_scores) < 100
    left, values, right = np.linalg.svd(inputs[ROWS["train"]].astype(float), full_matrices=False)
    for fit, gold in zip(fits, golds, strict=True):
        inverse = right[: fit.rank].T / values[: fit.rank] @ left[:, : fit.rank].T
        expected = inputs[ROWS["test"]] @ inverse @ gold[ROWS["train"]].as_float64()
        assert fit.predicted / np.linalg.norm(fit.predicted) == pytest.approx(
            expected / np.linalg.norm(expected), abs=1e-4
        )


def test_the_quick_sample_keeps_parses_with_their_trees():
    trees = [Tree([str(number), "CD", "NP"], [WORD, 1, 1]) for number in range(1000)]
    few = Corpus(trees, trees[:7], trees[:250], outside=trees[:250]).sampled()
    assert few.train == trees[::2]
    assert few.dev == trees[:7]
    assert len(few.test) == 100
    assert few.outside == few.test


def verdicts(rows, rates):
    return {each["claim"]: each["verdict"] for each in check_claims(Results(rows), rates)}


def test_every_claim_holds_for_the_published_figures():
    assert list(verdicts(published()["results"], {}).values()) == ["holds"] * 12


def test_claims_can_fail():
    rows = published()["results"]
    for row in rows:
        if row["system"] == "dsp-tags":
            row["cosine"], row["spearman"] = 0.8, 0.99
    found = verdicts(rows, {"paper": 10, "dsp-tags": 20})
    assert {claim: verdict for claim, verdict in found.items() if verdict != "holds"} == {
        "The DRP beats a parser that sees only tags": "holds in part",
        "The DRP keeps topology better than the tag-only parser": "fails",
        "The DRP is faster than parsing": "fails",
    }


def test_only_a_significant_lead_of_a_parser_is_called_a_win():
    def wins(*tests):
        named = [{"first": "linear", "second": "dsp-tags", "difference": gap, "p": p} for gap, p in tests]
        return parser_wins({"parsers": ["dsp-tags"], "t_tests": named})

    assert wins((0.1, 0.001), (-0.2, 0.3), (-0.1, None))[0].startswith("No DSP")
    assert wins((0.1, 0.001), (-0.2, 0.3), (-0.05, 0.01)) == [
        "DSP (tags only) beats DRP (linear) in 1 of 3 spaces, by up to 0.050 (p < 0.05)."
    ]


def test_tasks_run_side_by_side_and_none_starts_after_a_failure(monkeypatch):
    monkeypatch.setattr(threads, "thread_count", lambda: 2)
    meeting = threading.Barrier(2, timeout=60)
    threads.run_tasks([meeting.wait] * 4)
    later = []
    with pytest.raises(ZeroDivisionError):
        threads.run_tasks([lambda: 1 / 0, lambda: later.append(1)], at_most=1)
    assert not later
