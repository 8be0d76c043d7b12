import json
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from dtkspark import DRP, DtkError, DtkWarning, FragmentVectorizer, cluster, read_counts, read_vectors
from dtkspark.analysis.clusters import embedding, make_up
from dtkspark.analysis.clusters.naming import strongest_fragments

FIXTURES = Path(__file__).parents[1] / "fixtures"
HERE = "--no-spark", "--quiet", "--overwrite"
HABITS = {
    "<b>report</b>": [
        "The bridge was built in May.",
        "The roads were closed.",
        "A plan was quietly dropped.",
    ],
    "diary": ["I love my garden.", "I think I lost my keys.", "My sister called me."],
    "quiz": ["Who wrote this?", "Where do you live?", "What is the answer?"],
}


@pytest.fixture(scope="module")
def rows(trees):
    choose, rows = random.Random(0), []
    for number, genre in enumerate(["<b>report</b>"] * 24 + ["diary"] * 18 + ["quiz"] * 12):
        sentences = [*choose.choices(HABITS[genre], k=4), " ".join(choose.choice(trees).leaves())]
        rows.append({"text": " ".join(sentences), "genre": genre, "score": number / 2})
    return [*choose.sample(rows, len(rows)), {"text": "", "genre": None, "score": None}]


def genres(rows):
    return [list(HABITS).index(row["genre"]) if row["genre"] else -1 for row in rows]


def job(cli, command, rows, out, *flags):
    (file := out.with_suffix(".jsonl")).write_text("".join(json.dumps(row) + "\n" for row in rows))
    cli(command, file, "--model", "en", "--out", out, *flags, *HERE)
    return out


def labels_in(folder):
    return pq.read_table(folder / "assignments")["cluster"].to_pylist()


def test_documents_are_counted_and_named_by_their_constructions(rows):
    texts, kept = (
        [row["text"] for row in rows],
        {name: [row[name] for row in rows] for name in ("genre", "score")},
    )
    found = cluster(texts, "en", k=3, keep=kept)
    assert (found.unit, found.labels.tolist()) == ("document", genres(rows))
    for name, words in zip(
        found.names, ["passives", "first-person singular pronouns", "question"], strict=True
    ):
        assert words in name
    assert [each["genre"] for each in found.make_up] == [{"<b>report</b>": 24}, {"diary": 18}, {"quiz": 12}]
    assert found.make_up[2]["score"] == {"mean": 23.75}
    model, diaries = DRP.pretrained("en"), [row["text"] for row in rows if row["genre"] == "diary"]
    words = [
        word.lower() for text in diaries for tree in model.parse(model.split(text)) for word in tree.leaves()
    ]
    [rate] = [each.rate for each in found.features[1] if each.name == "first-person singular pronouns"]
    assert rate == pytest.approx(
        1000 * sum(word in ("i", "me", "my") for word in words) / len(words), rel=0.01
    )
    page = found._repr_html_()
    assert "&lt;b&gt;report&lt;/b&gt; (100%)" in page and "<b>" not in page
    found.names[2] = "Quizzes"
    again = cluster(["Who took my coat? Where is it?"], using=found)
    assert (again.labels.tolist(), again.names[2], again.sizes.tolist()) == ([2], "Quizzes", [0, 0, 1])


def test_count_folders_give_the_functions_groups_and_take_new_rows(cli, rows, tmp_path):
    whole, out = job(cli, "count", rows, tmp_path / "whole", "--keep", "genre"), tmp_path / "out"
    first = job(cli, "count", rows[:30], tmp_path / "first", "--keep", "genre")
    second = job(cli, "count", rows[30:], tmp_path / "second", "--keep", "score")
    assert (
        "3 clusters of 55 documents"
        in cli("cluster", first, second, "--k", 3, "--out", out, "--partitions", 4, *HERE).out
    )
    assignments, summary = pq.read_table(out / "assignments"), json.loads((out / "clusters.json").read_text())
    assert (
        assignments["cluster"].to_pylist() == cluster(read_counts(whole), k=3).labels.tolist() == genres(rows)
    )
    assert assignments["genre"].null_count == 25 and assignments["folder"][0].as_py() == str(first)
    assert [each["name"] for each in summary["clusters"]] == cluster(whole, k=3).names
    assert sum(summary["clusters"][0]["make_up"]["folder"].values()) == 24
    assert read_vectors(out / "centroids")[1].shape[0] == 3
    cli("cluster", second, "--using", out, "--out", tmp_path / "new", *HERE)
    new = pq.read_table(tmp_path / "new" / "assignments")
    assert new["cluster"].to_pylist() == genres(rows[30:])
    assert new["cosine"].to_numpy() == pytest.approx(assignments["cosine"].to_numpy()[30:], abs=1e-5)
    assert cluster([row["text"] for row in rows[:3]], using=out).labels.tolist() == genres(rows[:3])

    cut = job(cli, "count", rows[30:], tmp_path / "cut", "--min-df", 5)
    assert "lacks the fragments" in cli("cluster", first, cut, "--out", tmp_path / "new", *HERE).err
    content = bytearray((out / "centres.npz").read_bytes())
    content[len(content) // 2] ^= 1
    (out / "centres.npz").write_bytes(content)
    assert (
        "centres.npz is damaged"
        in cli("cluster", second, "--using", out, "--out", tmp_path / "x", code=1).err
    )


def test_a_pooled_folder_serves_cluster_neighbors_and_explain(cli, rows, tmp_path):
    pooled, out = (
        job(cli, "apply", rows, tmp_path / "pooled", "--pool", "document", "--dim", 1024),
        tmp_path / "out",
    )
    assert "3 clusters of 55 documents" in cli("cluster", pooled, "--k", 3, "--out", out, *HERE).out
    assert labels_in(out) == genres(rows)
    again = cluster([row["text"] for row in rows], using=out, keep=pd.DataFrame(rows).genre)
    assert (again.unit, again.labels.tolist()) == ("document", genres(rows))
    assert again.make_up[1] == {"genre": {"diary": 18}}
    assert "?" in cli("neighbors", pooled, "Who is it?", "--top", 1).out.splitlines()[1]
    assert "SBARQ" in cli("explain", "--vectors", pooled, "--row", genres(rows).index(2)).out
    counts = FIXTURES / "release-0.1.0" / "counts"
    assert "give one kind" in cli("cluster", pooled, counts, "--out", tmp_path / "x", code=1).err
    assert "came from vectors" in cli("cluster", counts, "--using", out, "--out", tmp_path / "x", code=1).err
    other = FIXTURES / "release-0.1.0" / "pooled"
    assert "another space" in cli("cluster", other, "--using", out, "--out", tmp_path / "x", code=1).err


@pytest.mark.filterwarnings("ignore:the clusters get no fragments")
def test_sentences_are_not_grouped_by_their_length(store):
    rng = np.random.default_rng(0)
    lengths, groups = rng.integers(3, 60, 600), np.arange(600) % 3 == 0
    directions = np.linalg.qr(rng.standard_normal((20, 3)))[0].T
    matrix = (
        directions[0]
        + np.outer(np.log(lengths / 20), directions[1]) / 2
        + np.outer(groups, directions[2]) / 3
    )
    folder = store(matrix + 0.02 * rng.standard_normal((600, 20)), texts=["word " * each for each in lengths])
    found, plain = cluster(folder, k=2), cluster(folder, k=2, keep_length=True)
    assert (found.labels == groups).mean() > 0.97 and max(found.words) < 1.2 * min(found.words)
    assert max(plain.words) > 2 * min(plain.words)
    assert cluster(folder, using=found).labels.tolist() == found.labels.tolist()


def test_the_space_of_counts_is_the_principal_components_of_tf_idf(trees):
    counts = FragmentVectorizer(min_df=3).fit_transform(
        [trees[start : start + 5] for start in range(0, 300, 5)]
    )
    weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
    weighting.idf_ = weighting.idf_**1.5
    expected = normalize(PCA(8, svd_solver="full").fit_transform(weighting.transform(counts).toarray()))
    found = embedding.embedding_of_counts(counts, 8, np.random.default_rng(0)).directions(counts)
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=0.05)


def test_what_is_cut_is_reported(trees, monkeypatch):
    monkeypatch.setattr(embedding, "MAX_FRAGMENTS", 50)
    monkeypatch.setattr(make_up, "MAX_VALUES", 10)
    documents = [trees[start : start + 5] for start in range(0, 300, 5)]
    with pytest.warns(DtkWarning, match="commonest fragments are used|'id' has over"):
        found = cluster(documents, k=2, keep={"id": map("id{}".format, range(60))})
    assert len(found.centres.fragments) == 50 and len(found.cautions) == 2
    assert found.make_up == [{}, {}] and found.cautions[0] in found._repr_html_()


def test_documents_that_are_all_alike_are_refused():
    with pytest.raises(DtkError, match="nothing to cluster"):
        cluster(["It rained. We left."] * 9, "en")


@pytest.mark.filterwarnings("ignore:the clusters get no fragments")
@pytest.mark.parametrize(
    ("rows_at", "clusters_at"),
    [
        ("v1/vectors", "v1/clusters"),
        ("release-0.1.0/sentences", "release-0.1.0/clusters"),
        ("release-0.1.0/counts", "centres-v1"),
    ],
)
def test_stored_clusters_of_each_release_take_their_own_rows_again(rows_at, clusters_at, tmp_path):
    stored = shutil.copytree(FIXTURES / clusters_at, tmp_path / "clusters")
    assert cluster(FIXTURES / rows_at, using=stored).labels.tolist() == labels_in(stored)


def test_the_manuals_example_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "clusters.md").read_text("utf-8")
    code, shown = re.search(r"```python\n(.*?)```\n\n```\n(.*?)```", page, re.DOTALL).groups()
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    assert capsys.readouterr().out == shown
    assert list(names["groups"].make_up[1]) == ["label"] and Path("report.html").exists()


def test_count_folders_are_clustered_on_spark_too(spark, cli, rows, tmp_path):
    folders = [job(cli, "count", rows[start : start + 30], tmp_path / f"from{start}") for start in (0, 30)]
    cli("cluster", *folders, "--k", 3, "--partitions", 2, "--out", tmp_path / "out", "--quiet")
    assert labels_in(tmp_path / "out") == genres(rows)


def test_a_clusters_fragments_do_not_repeat_one_construction():
    names = pa.array(["(PRP$ my)", "(NP (PRP$ my) NN)", "(VP VBD NP)", "(NP DT NN)"])
    basis = np.float32([[2, 0], [1.8, 0.1], [0, 1], [-1, 0]])
    found = strongest_fragments(np.float32([1, 1]), basis, names)
    assert dict(found) == {"(PRP$ my)": 2, "(VP VBD NP)": 1}
