"""What must hold on Spark when a worker dies, a move fails, or the server refuses things."""

import gc
import os
import signal
import stat

import numpy as np
import pyarrow as pa
import pytest
from pyspark.errors import AnalysisException

from dtkspark import DtkError, DtkWarning, read_trees
from dtkspark.io.folders.checksums import footer_checksum, read_parquet, write_parquet
from dtkspark.io.location import locate
from dtkspark.ml import DRP, DRPModel, FragmentVectorizer, TreeEncoder
from dtkspark.spark import executors
from dtkspark.spark.executors import SparkExecutor
from dtkspark.spark.hadoop import HadoopLocation
from dtkspark.spark.startup.embedded import _with_retries


def test_the_task_of_a_killed_worker_runs_again(spark, tmp_path):
    def work(number):
        if number == 1 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return 2 * number

    assert SparkExecutor(spark).map("Doubling", [0, 1, 2], work) == [0, 2, 4]
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize(
    ("given", "used"),
    [("local", "local[1,3]"), ("local[*]", "local[*,3]"), ("local[2,1]", "local[2,1]"), ("yarn", "yarn")],
)
def test_a_local_master_gets_retries_unless_it_has_its_own(given, used):
    assert _with_retries(given, "3") == used


def test_hadoop_replaces_a_file_but_spares_it_if_the_move_fails(spark, tmp_path):
    folder = HadoopLocation.of(spark, tmp_path.as_uri())
    for content in b"old", b"new":
        (folder / "plan").write_bytes(content)
    with pytest.raises(OSError):
        (folder / "missing").move_to(folder / "plan")
    assert (folder / "plan").read_bytes() == b"new" and list(folder.entries()) == ["plan"]


def test_sparks_writer_follows_the_umask_and_its_parts_are_synced(
    spark, cli, demo_data, tmp_path, monkeypatch
):
    synced, earlier = set(), os.umask(0o077)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    try:
        cli("encode", demo_data / "dev.trees", "--dim", 8, "--writer", "spark", "--out", tmp_path)
    finally:
        os.umask(earlier)
    files = [file.stat() for file in tmp_path.iterdir()]
    assert {stat.S_IMODE(file.st_mode) for file in files} == {0o600}
    assert {file.st_ino for file in files} <= synced


def test_a_worker_freezes_its_objects_once_even_where_python_starts_with_some_frozen(monkeypatch):
    calls = []
    monkeypatch.setattr(gc, "get_freeze_count", lambda: 375)  # as Python 3.12 does
    monkeypatch.setattr(gc, "freeze", lambda: calls.append("freeze"))
    executors._freeze_once.cache_clear()
    for _ in range(2):
        with executors.as_task():
            pass
    assert calls == ["freeze"]


def test_stages_need_neither_a_cache_nor_the_sessions_settings(spark, demo_data, monkeypatch):
    def refuse(*_):
        raise AnalysisException("not supported on serverless compute")

    trees = [(str(tree),) for tree in read_trees(demo_data / "dev.trees")]
    frame, get = spark.createDataFrame(trees, "tree string").coalesce(1), type(spark.conf).get
    monkeypatch.setattr(type(frame), "persist", refuse)
    monkeypatch.setattr(
        type(spark.conf), "get", lambda *args: (refuse if "caseSens" in args[1] else get)(*args)
    )
    model = DRP(inputCol="tree", outputCol="vector", dim=16).fit(frame)
    assert model.transform(frame).columns == ["tree", "vector"]
    with pytest.raises(DtkError, match="must be a new column"):
        TreeEncoder(inputCol="tree", outputCol="TREE").transform(frame)


def test_stages_say_what_was_cut_or_read_in_pieces(spark):
    frame = spark.createDataFrame([("we ran and " * 134,)], "text string").coalesce(1)
    with pytest.warns(DtkWarning, match="1 long sentence had to be read in pieces"):
        DRPModel("en", inputCol="text", outputCol="vector").transform(frame)
    frame = spark.createDataFrame([("(NP (DT the) (NN mill))",)], "tree string").coalesce(1)
    with pytest.warns(DtkWarning, match="cut to the 2 commonest fragments; to keep more, raise maxFeatures"):
        assert (
            len(FragmentVectorizer(inputCol="tree", outputCol="counts", maxFeatures=2).fit(frame).vocabulary)
            == 2
        )


def test_hadoop_reads_a_parts_footer_without_the_rest(spark, tmp_path, monkeypatch):
    table, ranges, read_range = pa.table({"x": np.arange(50_000.0)}), [], HadoopLocation._read_range
    write_parquet(local := locate(tmp_path / "part"), table)
    file = HadoopLocation.of(spark, (tmp_path / "part").as_uri())
    assert read_parquet(file) == table
    monkeypatch.setattr(
        HadoopLocation, "_read_range", lambda *args: ranges.append(args[2]) or read_range(*args)
    )
    assert footer_checksum(file) == footer_checksum(local)
    assert 0 < sum(ranges) < (tmp_path / "part").stat().st_size / 4


def test_a_saved_stage_outlives_a_failure_to_replace_it(spark, small_model, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    DRPModel(small_model, outputCol="old").save(tmp_path / "stage")
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("dtkspark.ml.drp.save_model", full)
        DRPModel(small_model, outputCol="new").write().overwrite().save(tmp_path / "stage")
    assert DRPModel.load(tmp_path / "stage").getOutputCol() == "old"
    DRPModel(small_model, outputCol="new").write().overwrite().save(tmp_path / "stage")
    assert DRPModel.load(tmp_path / "stage").getOutputCol() == "new" and os.listdir(tmp_path) == ["stage"]
