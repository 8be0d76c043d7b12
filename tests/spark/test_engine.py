"""When a job starts Spark: not for a small input, and early for very many files."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from dtkspark import read_vectors
from dtkspark.io.readers import sources
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline.job import Output, VectorJob
from dtkspark.pipeline.reading import Input
from dtkspark.spark import engine
from dtkspark.spark.executors import Executors
from dtkspark.spark.startup.options import SparkOptions
from tests.pipeline.test_steps import Lengths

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


def test_any_word_of_spark_or_a_larger_input_starts_it(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "pyspark")  # as in a process that has no session
    for name in engine._SPARK_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    monkeypatch.setattr(engine, "_on_spark", lambda *_: "on Spark")
    (tmp_path / "small").write_text("Moths fly.\n")
    (tmp_path / "large").write_text("Moths fly.\n" * 200_000)

    def is_on_spark(name="small", partitions=None, writer="arrow", **options):
        source = replace(Input.find([tmp_path / name], ReadOptions()), partitions=partitions)
        job = VectorJob(source, Output(str(tmp_path / "out"), True, writer=writer), Lengths(), "lengths", {})
        return engine.run_job(job, SparkOptions(**options)) == "on Spark"

    assert not is_on_spark()
    for asked in ({"master": "local"}, {"conf": {"a": "b"}}, {"verbose": True}, {"partitions": 2}):
        assert is_on_spark(**asked)
    assert is_on_spark("large") and is_on_spark(writer="spark")
    for name in ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "1")
            assert is_on_spark()
    (tmp_path / "spark-defaults.conf").touch()
    assert is_on_spark()


@pytest.mark.parametrize(("flags", "labels"), [((), ["Looking at 6 files"]), (("--no-spark",), [])])
def test_executors_look_at_very_many_files(spark, cli, tmp_path, monkeypatch, flags, labels):
    monkeypatch.setattr(sources, "FILES_WORTH_SPREADING", 4)
    monkeypatch.setattr(sources, "_FILES_A_TASK", 3)
    seen, run = [], Executors.map
    monkeypatch.setattr(Executors, "map", lambda self, *given: seen.append(given[0]) or run(self, *given))
    (folder := tmp_path / "in").mkdir()
    for number in range(6):
        (folder / str(number)).write_text(f"(S (CD {number}) (NNS moths))")
    assert "6 rows" in cli("count", folder, "--out", tmp_path / "out", *flags).out
    assert seen[:1] == labels
    (folder / "4").write_bytes(b"PK\x03\x04")
    assert "in/4: this is an archive" in cli("count", folder, "--out", tmp_path / "other", *flags, code=1).err
