import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.preprocessing import normalize

from dtkspark import DtkError, cluster, explain, neighbors, read_vectors
from dtkspark.cli import main


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main([*map(str, arguments), "--quiet"])
    assert stopped.value.code == 0


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def done(spark, small_model, demo_data, tmp_path_factory):
    """The demo's sentences, applied with --components and clustered."""
    folder, model = tmp_path_factory.mktemp("job"), ["--model", small_model]
    run("apply", demo_data / "train.trees", "--out", folder / "vectors", "--components", 200, *model)
    run("cluster", folder / "vectors", "--out", folder / "out", "--k", 4, "--reduce", 16, *model)
    run("cluster", folder / "vectors", "--out", folder / "plain", "--k", 4, "--keep-length", *model)
    return folder


def test_the_outputs_agree(done, drp, spark):
    (table, matrix), out = read_vectors(done / "vectors"), done / "plain"
    assignments = pq.read_table(out / "assignments")
    assert assignments.drop_columns(["cluster", "cosine"]) == table
    assert spark.read.parquet(str(out / "assignments")).count() == 300
    labels, rows = assignments["cluster"].to_numpy(), normalize(matrix)
    names, centroids = read_vectors(out / "centroids")
    summary = json.loads((out / "clusters.json").read_text())
    assert [each["name"] for each in summary["clusters"]] == names["text"].to_pylist()
    assert [each["size"] for each in summary["clusters"]] == sorted(np.bincount(labels), reverse=True)
    report = (out / "report.html").read_text(encoding="utf-8")
    for number, each in enumerate(summary["clusters"]):
        inside, outside = rows[labels == number].mean(axis=0), rows[labels != number].mean(axis=0)
        np.testing.assert_allclose(centroids[number], inside, atol=1e-6)
        contrast = explain(inside - outside, drp, components=200)
        assert next(iter(each["fragments"])) == max(contrast, key=contrast.get)
        assert set(each["typical"]) < set(table.filter(labels == number)["text"].to_pylist())
        assert each["name"] in report


def test_the_command_on_spark_and_the_function_find_the_same_groups(done, drp):
    labels = pq.read_table(done / "out" / "assignments")["cluster"].to_pylist()
    assert labels == cluster(done / "vectors", drp, k=4, reduce=16).labels.tolist()


def test_the_other_tools_read_what_the_jobs_wrote(done, drp):
    assert "there" in neighbors(done / "vectors", "(NP EX)", drp)["text"][0].as_py().lower()
    assert len(neighbors(done / "out" / "centroids", "It rained.", drp)) == 4
    with pytest.raises(DtkError, match="holds assignments, not vectors"):
        read_vectors(done / "out" / "assignments")


def test_planted_groups_replace_earlier_output(done, cli, store, planted, tmp_path, monkeypatch):
    monkeypatch.setattr("dtkspark.analysis.clusters.passes._BYTES_PER_WAVE", 2 * 5 * 160 * 8)
    matrix, groups = np.vstack([np.zeros(160), planted[0]]), [-1, *planted[1]]
    folder, out = store(matrix, cluster=range(401)), shutil.copytree(done / "out", tmp_path / "out")
    result = cli("cluster", folder, "--out", out, "--overwrite", "--partitions", 3, "--reduce", 8)
    assert "5 clusters of 401 sentences" in result.out
    assert "no fragments or names" in result.err
    assert "step 2 of 2" in result.err
    assignments = pq.read_table(out / "assignments").to_pydict()
    assert assignments["cluster"] == groups
    assert assignments["input_cluster"] == list(range(401))
    assert assignments["cosine"][0] == 0
    assert min(assignments["cosine"][1:]) > 0.85


def test_a_failure_leaves_things_as_they_were(done, cli, store, tmp_path):
    folder, before = store(np.zeros((9, 4))), contents(done / "out")
    for out in (done / "out", tmp_path / "new"):
        assert "vectors are zero" in cli("cluster", folder, "--out", out, "--overwrite", code=1).err
    assert contents(done / "out") == before
    assert not (tmp_path / "new").exists()


def test_it_writes_over_nothing_else(done, cli, small_model, tmp_path):
    def error(out, *flags):
        return cli("cluster", done / "vectors", "--model", small_model, "--out", out, *flags, code=1).err

    assert "pass --overwrite" in error(done / "out")
    assert "not a dtkspark clustering" in error(small_model, "--overwrite")
    assert "overlaps the vectors" in error(done / "vectors" / "clusters")
    for name in ("report.html", "clusters.json"):
        (tmp_path / name).write_text("mine")
        assert "did not write" in error(tmp_path, "--overwrite")
    shutil.copytree(done / "vectors", tmp_path / "other" / "assignments")
    assert "did not write" in error(tmp_path / "other", "--overwrite")
    assert "cannot make 301 clusters" in error(tmp_path / "new", "--k", 301)
