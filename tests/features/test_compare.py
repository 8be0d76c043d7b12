import random
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import false_discovery_control

from dtkspark import DtkError, DtkWarning, compare, read_trees, search
from dtkspark.features.comparison.diversity import diversities
from dtkspark.features.comparison.sample import TreeSample
from dtkspark.features.comparison.significance import Moments, p_values, q_values
from dtkspark.syntax.brackets import parse_tree

PLANTED = "(S (INTJ (UH <b>Gosh</b>) (UH golly)) (. !))"


@pytest.fixture(scope="module")
def documents(demo_data):
    trees, choose = read_trees(demo_data / "train.trees"), random.Random(0)
    return [choose.sample(trees, choose.randint(2, 8)) for _ in range(60)]


def moments(counts, words):
    result = Moments(counts.shape[1])
    result.add(csr_matrix(counts), words)
    return result


def test_a_planted_construction_is_found_once_with_its_rate_and_examples(documents, tmp_path):
    first = [[*each, parse_tree(PLANTED)] for each in documents[:30]]
    table = compare(first, [*documents[30:], None], names=("<i>new", "old"), page=tmp_path / "page.html")
    assert table.column_names[:6] == ["fragment", "rate_a", "rate_b", "log_ratio", "q", "examples"]
    (found,) = [row for row in table.to_pylist() if row["q"] < 0.05]
    assert "(INTJ UH UH)" in [found["fragment"], *found["similar"]]
    words = sum(len(tree.leaves()) for each in first for tree in each)
    assert (found["rate_a"], found["rate_b"]) == (pytest.approx(30_000 / words), 0)
    assert found["log_ratio"] > 3
    assert found["examples"] == search([PLANTED], found["fragment"])["marked"].to_pylist()
    page = (tmp_path / "page.html").read_text()
    assert all(part in page for part in ("<svg", "&lt;b&gt;Gosh", "&lt;i&gt;new", "95% interval"))
    with pytest.raises(DtkError, match="exists"):
        compare(first, first, page=tmp_path / "page.html")


def test_one_documents_habit_is_not_a_finding(documents):
    first = [[parse_tree(PLANTED)] * 200, *([*each, PLANTED] for each in documents[:3]), *documents[3:30]]
    second = [*([*each, PLANTED] for each in documents[30:33]), *documents[33:]]
    assert min(compare(first, second)["q"].to_pylist()) > 0.05


@pytest.mark.parametrize("sizes", [(40, 40), (8, 300), (5, 5)])
def test_p_is_not_too_small_for_bursty_counts_in_documents_of_any_length(sizes):
    rng = np.random.default_rng(0)
    words = rng.lognormal(6, 1, sum(sizes)).astype(np.int64) + 1
    rates = 10 ** rng.uniform(-4, -1, 4000) * rng.gamma(0.5, 2, (sum(sizes), 4000))
    counts, cut = rng.poisson(rates * words[:, None]), sizes[0]
    p = p_values(moments(counts[:cut], words[:cut]), moments(counts[cut:], words[cut:]))
    assert (p < 0.05).mean() < 0.06
    assert q_values(p).min() > 0.05
    assert q_values(p) == pytest.approx(false_discovery_control(p))


def test_too_few_documents_get_a_message(documents):
    with pytest.raises(DtkError, match="too few documents to compare: B has 2 documents"):
        compare(documents, [*documents[:2], "", "", ""])
    with pytest.warns(DtkWarning, match="A has only 6 documents"):
        compare(documents[:6], documents[30:])


def test_diversity_is_one_minus_the_mean_cosine_at_equal_length():
    def tree(label, length):
        return parse_tree(f"(S ({label} {'(NN a) ' * length}))")

    labels = ["NP", "NP", "VP", "PP", "NP", "VP"]
    short, long = [tree(each, 3) for each in labels], [tree("NP", 9)] * 6
    first, second = diversities(TreeSample(short, np.arange(6)), TreeSample(short + long, np.arange(12)))
    assert first.value == second.value == pytest.approx(np.mean([a != b for a, b in combinations(labels, 2)]))
    assert first.low < first.value < first.high
    assert diversities(TreeSample(short, np.arange(6)), TreeSample(long, np.arange(6))) is None
