"""What a release stored must keep opening, with the same vectors. Never regenerate these fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import dtkspark
from dtkspark import DRP, DtkError, TreeEncoder, read_vectors
from dtkspark.encoders.base import Kernel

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
