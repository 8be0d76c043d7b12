"""What a release stored must keep opening, with the same vectors. Never regenerate these fixtures."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import dtkspark
from dtkspark import (
    DRP,
    DtkError,
    FragmentVectorizer,
    TreeEncoder,
    cluster,
    neighbors,
    pretrained,
    read_counts,
    read_vectors,
)
from dtkspark.encoders.base import Kernel
from dtkspark.io.folders.vector_folder import COMPARISON_FORMAT, MATCHES_FORMAT, VectorFolder

V1 = Path(__file__).parent / "fixtures" / "v1"
EXPECTED = json.loads((V1 / "expected.json").read_text())


@pytest.mark.parametrize("case", EXPECTED["encoders"], ids=lambda case: f"{case['class']}-{case['settings']}")
def test_an_encoder_gives_the_vectors_of_version_1(case):
    encoder = getattr(dtkspark, case["class"])(**case["settings"])
    [vector] = encoder.transform([case["item"]])
    np.testing.assert_allclose(vector[:: len(vector) // 6], case["elements"], rtol=1e-4, atol=1e-6)
    assert Kernel(encoder).fingerprint() == case["space"]


@pytest.mark.filterwarnings("ignore:.*(unknown to the model|unlike the model's)")
@pytest.mark.parametrize(
    "header", sorted(V1.parent.glob("v*/*/model.json")), ids=lambda file: "-".join(file.parts[-3:-1])
)
def test_a_model_of_each_version_gives_its_vectors(header):
    pinned = json.loads((header.parents[1] / "expected.json").read_text())
    drp, expected = DRP.load(header.parent), pinned["models"][header.parent.name]
    sentences = expected.get("sentences", pinned["sentences"])
    np.testing.assert_allclose(drp.transform(sentences), expected["vectors"], atol=1e-4)
    np.testing.assert_allclose(drp.transform(sentences, components=2), expected["reduced"], atol=1e-4)


def test_a_vector_folder_of_version_1_opens_whole():
    table, vectors = read_vectors(V1 / "vectors")
    assert table.select(["text", "label"]).to_pydict() == {
        "text": ["Otters swim", "Rain"],
        "label": ["a", "c"],
    }
    trees = ["(S (NP (NNS Otters)) (VP (VBP swim)))", "(NP (NN Rain))"]
    np.testing.assert_allclose(vectors, TreeEncoder(8, lexical=True).transform(trees), atol=1e-6)


def test_clusters_of_version_1_open_and_can_be_replaced(spark, cli, tmp_path):
    table, vectors = read_vectors(V1 / "vectors")
    assignments = pq.read_table(V1 / "clusters" / "assignments")
    assert assignments.drop_columns(["cluster", "cosine"]) == table
    _, centroids = read_vectors(V1 / "clusters" / "centroids")
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(centroids[assignments["cluster"].to_numpy()], units, atol=1e-6)
    out = shutil.copytree(V1 / "clusters", tmp_path / "clusters")
    command = "cluster", V1 / "vectors", "--k", 2, "--out", out
    assert "already holds clusters" in cli(*command, code=1).err
    assert "2 clusters of 2 sentences" in cli(*command, "--overwrite").out


RELEASE = V1.parent / "release-0.1.0"
PINNED = json.loads((RELEASE / "expected.json").read_text())


def test_matches_a_comparison_and_scores_of_the_first_release_open_and_can_be_replaced(cli, tmp_path):
    assert VectorFolder.open(RELEASE / "matches", MATCHES_FORMAT).rows == 6
    assert pq.read_table(RELEASE / "matches")["marked"].to_pylist() == ["It was «sold by them» ."] * 6
    corpora = VectorFolder.open(RELEASE / "comparison", COMPARISON_FORMAT).manifest["corpora"]
    assert [(each["name"], each["documents"]) for each in corpora] == [("a", 6), ("b", 6)]
    for name, (command, *flags), table in (
        ("matches", ["search", "--fragment", "(VP VBN PP)", "--keep", "side"], ""),
        ("comparison", ["compare", "--by", "side"], "comparison.parquet"),
        ("evaluation", ["evaluate", "--model", "en", "--dim", 64], None),
    ):
        out = shutil.copytree(RELEASE / name, tmp_path / name)
        job = command, RELEASE / "trees.jsonl", *flags, "--no-spark", "--out", out
        assert "already holds" in cli(*job, code=1).err
        cli(*job, "--overwrite")
        if table is not None:
            old = pq.read_table(RELEASE / name / table).schema
            assert list(pq.read_schema(min(out.glob("*.parquet"))))[: len(old)] == list(old)


def test_a_counting_stage_of_the_first_release_still_takes_trees_as_given(spark):
    from dtkspark.ml import FragmentVectorizerModel

    stage = FragmentVectorizerModel.load(RELEASE / "counting-stage")
    frame = spark.createDataFrame([(PINNED["marked"],)], "tree string")
    assert "NP-SBJ" in stage.vocabulary
    assert stage.transform(frame).first().counts.toArray().tolist() == PINNED["stage_counts"]


@pytest.fixture
def change_default(monkeypatch):
    """Makes a very small network the default model, as a later release would a better one."""

    def change():
        monkeypatch.setitem(pretrained.SHIPPED, "later", V1.parent / "v2" / "neural")
        for module in "dtkspark.drp.saving", "dtkspark.features.counts":
            monkeypatch.setattr(f"{module}.DEFAULT", "later")

    return change


@pytest.mark.filterwarnings("ignore:.*unlike the model's")
def test_counts_of_the_first_release_keep_their_model(change_default, cli, tmp_path):
    change_default()
    texts, expected = PINNED["texts"], PINNED["counts"]
    assert (
        FragmentVectorizer("later", vocabulary=RELEASE / "counts").transform(texts).toarray().tolist()
        != expected
    )
    cli("count", RELEASE / "input.jsonl", "--vocabulary", RELEASE / "counts", "--no-spark", "--out", tmp_path)
    for counts in (
        read_counts(RELEASE / "counts")[1],
        read_counts(tmp_path)[1],
        FragmentVectorizer(vocabulary=RELEASE / "counts").transform(texts),
        pickle.loads((RELEASE / "vectorizer.pickle").read_bytes()).transform(texts),
    ):
        assert counts.toarray().tolist() == expected


def test_vectors_of_the_first_release_keep_their_model(change_default, cli):
    change_default()
    for folder, row in ("sentences", 2), ("pooled", 1):
        [nearest] = neighbors(RELEASE / folder, PINNED["texts"][1], top=1).to_pylist()
        assert (nearest["row"], nearest["cosine"]) == (row, pytest.approx(1, abs=1e-4))
    assert all(cluster(RELEASE / "pooled", k=2).fragments)
    assert "(NP PRP)" in cli("explain", "--vectors", RELEASE / "clusters" / "centroids").out


@pytest.mark.filterwarnings("ignore:.*unlike the model's")
def test_what_is_stored_now_keeps_its_model_under_a_later_default(change_default, cli, tmp_path):
    texts, folder = PINNED["texts"], shutil.copytree(V1.parent / "v2" / "neural", tmp_path / "model")
    vectorizers = [FragmentVectorizer(model).fit(texts) for model in (None, folder)]
    expected, pickled = [each.transform(texts) for each in vectorizers], pickle.dumps(vectorizers)
    assert len(pickle.dumps(vectorizers[0])) < 100_000  # a shipped model is only named
    cli("apply", RELEASE / "input.jsonl", "--dim", 64, "--no-spark", "--out", tmp_path / "vectors")
    cli("cluster", tmp_path / "vectors", "--k", 2, "--no-spark", "--out", tmp_path / "groups")
    manifest = json.loads((tmp_path / "groups" / "centroids" / "_manifest.json").read_text())
    assert manifest["model"]["name"] == pretrained.DEFAULT
    change_default()
    shutil.rmtree(folder)
    for loaded, counts in zip(pickle.loads(pickled), expected, strict=True):
        assert (loaded.transform(texts) != counts).nnz == 0
    assert neighbors(tmp_path / "vectors", texts[1], top=1)["cosine"][0].as_py() == pytest.approx(1, abs=1e-4)


def replace_space(folder, part):
    table = pq.read_table(part)
    manifest = json.loads((folder / "_manifest.json").read_text())
    pq.write_table(table.replace_schema_metadata({"dtkspark.space": "another"}), part)
    manifest["parts"][0]["bytes"] = part.stat().st_size
    (folder / "_manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder, part: (folder / "_SUCCESS").unlink(), "incomplete"),
        (lambda folder, part: part.unlink(), "missing"),
        (lambda folder, part: part.write_bytes(bytes(part.stat().st_size)), "damaged"),
        (lambda folder, part: shutil.copy(part, folder / "more.parquet"), "not in the manifest"),
        (lambda folder, part: (folder / "_manifest.json").write_text("[1"), "damaged"),
        (lambda folder, part: (folder / "_manifest.json").write_text('{"format_version": 9}'), "upgrade"),
        (replace_space, "another space"),
    ],
)
def test_a_vector_folder_that_is_not_whole_is_refused(tmp_path, damage, message):
    folder = shutil.copytree(V1 / "vectors", tmp_path / "vectors")
    damage(folder, min(folder.glob("*.parquet")))
    with pytest.raises(DtkError, match=message):
        read_vectors(folder)
