"""Jobs on executors that are processes of their own."""

import json
import shutil

import numpy as np
import pytest

from dtkspark import DRP, TreeEncoder, read_trees
from tests.spark.deployed.support import assert_only_output, assert_vectors, descendants


def test_fit_equals_the_fit_in_process(cluster, demo_data, corpus, tmp_path):
    train, dev = demo_data / "train.trees", demo_data / "dev.trees"
    cluster("fit", train, "--dev", dev, "--dim", 512, "--partitions", 3, "--out", tmp_path).succeeded()
    corpus.check_model(DRP.load(tmp_path))


def test_encode_equals_the_encoder(cluster, demo_data, corpus, tmp_path):
    train = demo_data / "train.trees"
    cluster("encode", train, "--dim", 256, "--lexical", "--partitions", 4, "--out", tmp_path).succeeded()
    assert_vectors(tmp_path, corpus.texts, TreeEncoder(dim=256, lexical=True).transform(read_trees(train)))


def test_apply_equals_transform(cluster, apply, corpus, tmp_path):
    result = cluster(*apply(tmp_path)).succeeded()
    assert result.out.startswith("Wrote 300 rows, 0 rejects")
    corpus.check(tmp_path)
    assert_only_output(tmp_path)


def test_evaluate_gives_the_mean_cosine(cluster, demo_data, small_model, corpus, tmp_path):
    train = demo_data / "train.trees"
    cluster("evaluate", train, "--model", small_model, "--partitions", 3, "--out", tmp_path).succeeded()
    assert json.loads((tmp_path / "metrics.json").read_text())["cosine"] == pytest.approx(corpus.cosine, 1e-5)


def test_the_callers_session_is_left_as_it_is(cluster, apply, tmp_path):
    before = cluster("settings").succeeded().out
    cluster(*apply(tmp_path, "--master", "local[1]", "--conf", "spark.sql.shuffle.partitions=3")).succeeded()
    assert cluster("settings").succeeded().out == before


def test_a_task_has_one_blas_thread(cluster):
    assert np.unique(json.loads(cluster("threads").succeeded().out)).tolist() == [1]


def test_a_task_asks_for_the_gpu_that_spark_assigned_it(cluster, apply, corpus, tmp_path):
    pytest.importorskip("torch", reason="needs the neural extra")
    message = cluster(*apply(tmp_path / "out", "--device", "cuda")).error()
    assert "needs GPU 77, which Spark assigned to this task" in message
    assert not (tmp_path / "out").exists()
    cluster(*apply(tmp_path / "out", "--device", "auto")).succeeded()
    corpus.check(tmp_path / "out")


def test_a_bad_record_is_named_and_leaves_no_output(cluster, demo_data, tmp_path):
    lines = (demo_data / "train.trees").read_text().splitlines()
    lines[200] = lines[200][:-1]
    (tmp_path / "in.trees").write_text("\n".join(lines))
    result = cluster("encode", tmp_path / "in.trees", "--dim", 64, "--out", tmp_path / "out")
    assert "in.trees, line 201" in result.error()
    assert not (tmp_path / "out" / "_SUCCESS").exists()


def test_an_output_folder_that_executors_cannot_see(cluster, apply, scratch, own_folder):
    assert f"an executor cannot see {own_folder}/out" in cluster(*apply(own_folder / "out")).error()
    assert not list((scratch / "driver").glob("out")) + list((scratch / "spark" / "work").rglob("out"))


def test_an_input_that_executors_cannot_see(cluster, apply, corpus, scratch, own_folder, tmp_path):
    shutil.copy(corpus.path, scratch / "driver" / "in.txt")
    message = cluster(*apply(tmp_path / "out", source=own_folder / "in.txt")).error()
    assert f"an executor cannot see {own_folder}/in.txt" in message
    assert "--resume" not in message
    assert not (tmp_path / "out").exists()


def test_an_input_that_changes_during_the_job(cluster, apply, corpus, gates, tmp_path):
    source = shutil.copy(corpus.path, tmp_path / "in.txt")
    gates.hold("start", 5)
    cluster.start(*apply(tmp_path / "out", source=source))
    gates.held_worker(cluster.process)
    with source.open("a") as file:
        file.write("More/JJR rain/NN ./.\n")
    gates.open()
    assert "changed during the job" in cluster.result().error()
    assert not (tmp_path / "out" / "_SUCCESS").exists()


def test_a_killed_executor_loses_and_repeats_no_row(cluster, apply, corpus, gates, tmp_path):
    gates.hold("after-receipt", 3)  # so the retry is a second complete copy of the task
    cluster.start(*apply(tmp_path))
    executor = next(each for each in gates.held_worker(cluster.process).parents() if each.name() == "java")
    assert executor in descendants(cluster.process)
    assert "org.apache.spark.executor.CoarseGrainedExecutorBackend" in executor.cmdline()
    executor.kill()
    cluster.result().succeeded()
    corpus.check(tmp_path)
    assert_only_output(tmp_path)
