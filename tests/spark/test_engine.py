"""When a job starts Spark: not for a small input, and early for very many files."""

import json
import os
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from pyspark import SparkContext
from pyspark.sql import SparkSession

from dtkspark import DRP, DtkError, cluster, read_trees, read_vectors
from dtkspark.io.readers import sources
from dtkspark.spark import cluster_mode, launcher
from dtkspark.spark.executors import SparkExecutor

WITHOUT_PYSPARK = """
import sys
from dtkspark.cli import main
try:
    main(sys.argv[1:])
finally:
    assert "pyspark" not in sys.modules
"""


def test_a_small_job_gives_sparks_rows_without_spark(spark, cli, small_model, demo_data, tmp_path):
    job = ["apply", demo_data / "story.txt", "--split-sentences", "--model", small_model, "--out"]
    environment = {name: value for name, value in os.environ.items() if "SPARK_" not in name}
    subprocess.run(
        [sys.executable, "-c", WITHOUT_PYSPARK, *job, tmp_path / "here"], env=environment, check=True
    )
    cli(*job, tmp_path / "spark")
    (table, vectors), (expected_table, expected) = (
        read_vectors(tmp_path / name) for name in ("here", "spark")
    )
    assert table.equals(expected_table) and np.array_equal(vectors, expected)
    rows = spark.read.parquet(str(tmp_path / "here")).collect()
    assert np.array_equal([row.vector for row in sorted(rows, key=lambda row: row.offset)], vectors)


@pytest.fixture
def no_session(tmp_path, monkeypatch):
    """As in a process that has no Spark. Asking for one is an error."""

    def refuse(*_):
        raise DtkError("Spark was started")

    monkeypatch.setattr(SparkSession, "getActiveSession", lambda: None)
    monkeypatch.setattr(SparkContext, "_active_spark_context", None)
    for name in launcher._SPARK_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    monkeypatch.setattr(launcher.Launcher, "_start", refuse)


def test_any_word_of_spark_or_a_larger_input_starts_it(no_session, cli, small_model, tmp_path, monkeypatch):
    (tmp_path / "small").write_text("Moths fly.\n")
    (tmp_path / "large").write_text("Moths fly.\n" * 200_000)

    def run(*flags, name="small", code=1):
        job = "apply", tmp_path / name, "--model", small_model, "--out", tmp_path / "out", "--overwrite"
        return cli(*job, *flags, code=code).err

    run(code=0)
    for flags in ("--master=local", "--conf=a=b", "--verbose", "--partitions=2", "--writer=spark"):
        assert "Spark was started" in run(flags)
    assert "Spark was started" in run(name="large")
    for name in ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"):
        with monkeypatch.context() as patch:
            patch.setattr(cluster_mode, "_in_cluster_mode", lambda: False)
            patch.setenv(name, "1")
            assert "Spark was started" in run()
    (tmp_path / "spark-defaults.conf").touch()
    assert "Spark was started" in run()
    run("--no-spark", code=0)


def test_fit_evaluate_and_cluster_need_no_java_on_small_input(no_session, cli, demo_data, tmp_path):
    train, dev, model = demo_data / "train.trees", demo_data / "dev.trees", tmp_path / "model"
    cli("fit", train, "--dev", dev, "--dim", 64, "--out", model)
    drp = DRP(dim=64).fit(read_trees(train), dev=read_trees(dev))
    np.testing.assert_allclose(
        DRP.load(model).transform(["Moths fly."]), drp.transform(["Moths fly."]), atol=1e-4
    )
    cli("evaluate", dev, "--model", model, "--out", tmp_path / "scores")
    metrics = json.loads((tmp_path / "scores" / "metrics.json").read_text())
    assert metrics["cosine"] == pytest.approx(drp.score(read_trees(dev)), abs=1e-4)
    assert metrics["brackets"] is None
    cli("apply", train, "--model", model, "--out", tmp_path / "vectors")
    cli("cluster", tmp_path / "vectors", "--model", model, "--k", 4, "--out", tmp_path / "groups")
    labels = pq.read_table(tmp_path / "groups" / "assignments")["cluster"].to_pylist()
    assert labels == cluster(tmp_path / "vectors", model, k=4).labels.tolist()


@pytest.mark.parametrize(("flags", "labels"), [((), ["Looking at 6 files"]), (("--no-spark",), [])])
def test_executors_look_at_very_many_files(spark, cli, tmp_path, monkeypatch, flags, labels):
    monkeypatch.setattr(sources, "FILES_WORTH_SPREADING", 4)
    monkeypatch.setattr(sources, "_FILES_A_TASK", 3)
    seen, run = [], SparkExecutor.map
    monkeypatch.setattr(SparkExecutor, "map", lambda self, *given: seen.append(given[0]) or run(self, *given))
    (folder := tmp_path / "in").mkdir()
    for number in range(6):
        (folder / str(number)).write_text(f"(S (CD {number}) (NNS moths))")
    assert "6 rows" in cli("count", folder, "--out", tmp_path / "out", *flags).out
    assert seen[:1] == labels
    (folder / "4").write_bytes(b"PK\x03\x04\x14\0\0\0")
    assert (
        "in/4: this is not a text file"
        in cli("count", folder, "--out", tmp_path / "other", *flags, code=1).err
    )
