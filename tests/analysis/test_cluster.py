from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import normalize

from dtkspark import DtkError, DtkWarning, SubpathEncoder, TreeEncoder, cluster
from dtkspark.analysis.clusters.kmeans import WardStart, leading_directions, silhouette, units
from dtkspark.analysis.clusters.passes import RowSample
from dtkspark.analysis.clusters.totals import ClusterTotals

pytestmark = pytest.mark.filterwarnings("ignore:the clusters get no fragments")

QUESTIONS = ["Who ordered the fish?", "Who painted the fence?", "Who broke the lamp?", "Who fed the cat?"]
EXISTENTIALS = [f"There is a {noun} in the garden." for noun in ("spider", "bench", "spider", "lamp", "pond")]


@pytest.mark.parametrize("options", [{}, {"reduce": 0}, {"k": 5, "reduce": 8}], ids=str)
def test_planted_groups_and_their_number_are_found(planted, options):
    matrix, groups = planted
    found = cluster(matrix, **options)
    assert found.labels.tolist() == groups.tolist()
    assert found.sizes.tolist() == [120, 100, 80, 60, 40]
    means = [normalize(np.float64(matrix[groups == group])).mean(axis=0) for group in range(5)]
    np.testing.assert_allclose(found.centroids, means, atol=1e-6)


def test_overlapping_groups_of_documents_do_not_depend_on_the_seed():
    rng, groups = np.random.default_rng(2), np.arange(150) % 3
    rows = rng.standard_normal((150, 50)) + 2.4 * np.eye(50)[groups]
    rows = units(rows - rows.mean(axis=0))
    first, *others = (
        (rows @ WardStart(rows, np.random.default_rng(seed)).centres(3).T).argmax(axis=1) for seed in range(4)
    )
    assert adjusted_rand_score(groups, first) > 0.75
    assert min(adjusted_rand_score(first, each) for each in others) > 0.97


def test_a_small_sample_still_assigns_every_row(planted):
    matrix, groups = planted
    assert adjusted_rand_score(cluster(matrix, k=5, sample=50).labels, groups) == 1


def test_a_folder_gives_what_its_matrix_gives(store, drp, trees):
    matrix = drp.transform(trees)
    streamed, held = cluster(store(matrix, drp), drp, k=6), cluster(matrix, drp, k=6)
    assert streamed.labels.tolist() == held.labels.tolist()
    halves = cluster([store(matrix[:111], drp), str(store(matrix[111:], drp))], drp, k=6)
    assert halves.labels.tolist() == held.labels.tolist()
    assert streamed.names == held.names
    assert len(set(held.names)) == 6
    assert cluster(matrix, drp, k=6, seed=1).labels.tolist() != held.labels.tolist()


def test_raw_text_becomes_named_clusters(drp):
    found = cluster(iter([*QUESTIONS, "", *EXISTENTIALS]), drp, k=2)
    assert found.labels.tolist() == [1] * 4 + [-1] + [0] * 5
    assert "(NP EX)" in found.fragments[0]
    assert "(SBARQ WHNP SQ .)" in found.fragments[1]
    assert "existential “there”" in found.names[0] and "questions with a wh-noun phrase" in found.names[1]
    assert all(weight > 0 for fragments in found.fragments for weight in fragments.values())
    assert sorted(found.typical[0]) == sorted(set(EXISTENTIALS))
    assert "in no cluster: 1." in found._repr_html_()


def test_trees_are_their_own_treebank():
    trees = ["(NP (DT a) (NN cat))"] * 3 + ["(VP (VB go) (RP away))"] * 2
    with pytest.warns(DtkWarning, match="too few vectors differ for 3 clusters"):
        found = cluster(trees, TreeEncoder(dim=256), k=3)
    assert found.names == ["nouns with a determiner", "verb phrases made of base-form verb + particle"]
    assert found.typical == [["a cat"], ["go away"]]
    with pytest.warns(DtkWarning, match="no fragments or names: vectors of the subpath encoder"):
        assert cluster(trees, SubpathEncoder(dim=256), k=2).names == ["Cluster 0", "Cluster 1"]


def test_the_silhouette_is_scikit_learns():
    rng = np.random.default_rng(0)
    rows, labels = units(rng.standard_normal((90, 8)) + 0.5), np.append(rng.integers(4, size=89), 7)
    assert silhouette(rows, labels) == pytest.approx(
        silhouette_score(rows, labels, metric="cosine"), abs=1e-5
    )


def test_the_reduction_keeps_what_an_exact_one_keeps(drp, trees):
    rows = units(drp.transform(trees))
    basis = leading_directions(rows, 20, np.random.default_rng(0))
    np.testing.assert_allclose(basis.T @ basis, np.eye(20), atol=1e-5)
    assert np.sum((rows @ basis) ** 2) > 0.995 * np.sum(np.linalg.svd(rows)[1][:20] ** 2)


def test_a_sample_is_even_and_does_not_depend_on_the_tasks():
    sample = RowSample(0.01, seed=5)
    whole = sample.among(range(100_000))
    assert len(whole) == pytest.approx(1000, abs=5)
    assert np.bincount(whole % 4).min() > 200
    assert whole.tolist() == [*sample.among(range(777)), *sample.among(range(777, 100_000))]


def test_tallies_add_up_to_the_nearest_rows(planted):
    matrix, texts = planted[0], list(map(str, range(400)))
    centres, total = units(matrix[:3]), ClusterTotals(3, 160)
    for start in range(0, 400, 70):
        part = ClusterTotals(3, 160)
        part.assign(centres, start, texts[start : start + 70], units(matrix[start : start + 70]))
        total.add(part)
    cosines = normalize(np.float64(matrix)) @ centres.T
    for label, typical in enumerate(total.typical):
        members = np.where(cosines.argmax(axis=1) == label, cosines[:, label].round(4), -2)
        assert [row for _, row, _ in typical] == np.argsort(-members, kind="stable")[:5].tolist()


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (np.eye(3), {"k": 4}, "3 rows cannot make 4 clusters"),
        (np.eye(3), {"k": 1}, "k must be"),
        (np.eye(3), {"reduce": 1}, "one number"),
        (np.eye(3), {"sample": 3}, "sample must be"),
        (np.eye(3), {"seed": -1}, "seed must be"),
        (np.eye(3), {"model": TreeEncoder()}, "expected vectors of 4,096"),
        (np.zeros((9, 4)), {}, "vectors are zero"),
        (np.ones((9, 4)), {}, "point the same way"),
        ([], {"model": TreeEncoder()}, "0 rows"),
        (np.eye(3), {"keep": {"id": [1, 2]}}, "3 items, but 2 rows in keep"),
        (np.eye(3), {"using": "no-such-folder"}, "has no clusters.json"),
        (np.eye(3), {"using": "groups", "k": 2}, "nothing is fitted"),
        (Path(__file__).parents[1] / "fixtures" / "trees-v1", {}, "run `dtkspark count` on it"),
        ("no-such-folder", {}, "does not exist"),
        (Path(__file__), {}, "if it is text, run `dtkspark count`"),
        pytest.param("It rained. " * 99, {}, "give a list of sentences or documents", id="one text"),
    ],
)
def test_bad_input(items, options, message):
    with pytest.raises(DtkError, match=message):
        cluster(items, **options)
