"""Jobs through a Spark Connect server."""

import json
import shutil
import sys

import pytest

from dtkspark import DRP, read_trees
from tests.spark.deployed.support import (
    LOOPBACK,
    conf_flags,
    listening,
    result_of,
    started,
    unused_port,
    wait_for,
)

pytest.importorskip("grpc")
pytest.importorskip("pyspark", "4.0", "jobs over Spark Connect need Spark 4")


@pytest.fixture(scope="module")
def master(environment, scratch):
    """The flags that name the server."""
    with unused_port() as port:
        conf = {
            "spark.connect.grpc.binding.address": LOOPBACK,
            "spark.connect.grpc.binding.port": port,
            "spark.ui.enabled": "false",
        }
    server = [
        scratch / "spark" / "bin" / "spark-submit",
        *("--master", "local[2]", *conf_flags(conf)),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
    ]
    options = {"env": environment | {"SPARK_LOCAL_IP": LOOPBACK}, "cwd": scratch / "server"}
    with (
        (scratch / "connect.log").open("w") as log,
        started(server, stdout=log, stderr=log, **options) as process,
    ):
        wait_for(lambda: (LOOPBACK, port) in listening(process), process)
        yield "--master", f"sc://{LOOPBACK}:{port}"


def test_fit(command, master, demo_data, corpus, tmp_path):
    train, dev = demo_data / "train.trees", demo_data / "dev.trees"
    command("fit", train, "--dev", dev, "--dim", 512, "--out", tmp_path, *master).succeeded()
    corpus.check_model(DRP.load(tmp_path))


def test_apply_with_settings_that_the_server_has_fixed(command, master, apply, corpus, tmp_path):
    fixed = {
        "spark.local.dir": "/a",
        "spark.task.resource.gpu.amount": 1,
        "spark.executorEnv.TOKEN": "hunter2",
    }
    flags = conf_flags(fixed | {"spark.sql.shuffle.partitions": 3})
    result = command(*apply(tmp_path, *master, *flags, "--quiet")).succeeded()
    assert [line.partition(" is ignored")[0] for line in result.err.splitlines()] == [
        "Warning: spark.local.dir=/a",
        "Warning: spark.task.resource.gpu.amount=1",
        "Warning: spark.executorEnv.TOKEN",
    ]
    corpus.check(tmp_path)


def test_apply_with_sparks_writer(command, master, apply, corpus, tmp_path):
    command(*apply(tmp_path, *master, "--writer", "spark")).succeeded()
    corpus.check(tmp_path)


def test_evaluate(command, master, demo_data, small_model, corpus, tmp_path):
    command(
        "evaluate", demo_data / "train.trees", "--model", small_model, "--out", tmp_path, *master
    ).succeeded()
    assert json.loads((tmp_path / "metrics.json").read_text())["cosine"] == pytest.approx(corpus.cosine, 1e-5)


def test_cluster(command, master, demo_data, small_model, tmp_path):
    vectors, model = tmp_path / "vectors", ("--model", small_model)
    command("apply", demo_data / "dev.trees", *model, "--out", vectors, *master).succeeded()
    command("cluster", vectors, *model, "--k", 2, "--out", tmp_path / "out", *master).succeeded()
    clusters = json.loads((tmp_path / "out" / "clusters.json").read_text())["clusters"]
    assert len(clusters) == 2
    assert sum(each["size"] for each in clusters) == 40


def test_a_model_that_the_server_cannot_see(command, master, apply, small_model, own_folder, tmp_path):
    shutil.copytree(small_model, tmp_path / "model")
    result = command(*apply(tmp_path / "out", *master, model=own_folder / "model"), cwd=tmp_path)
    assert f"an executor cannot see {own_folder}/model" in result.error()
    assert not (tmp_path / "out").exists()


def test_a_server_that_is_not_there(command, apply, tmp_path):
    with unused_port() as port:
        message = command(*apply(tmp_path, "--master", f"sc://{LOOPBACK}:{port}/;user_id=private")).error()
    assert f"cannot use the Spark Connect server at sc://{LOOPBACK}:{port} " in message
    assert "private" not in message


ML_CLIENT = """
import sys
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import SparkSession
from dtkspark.ml import DRP

url, treebank, saved = sys.argv[1:]
trees = SparkSession.builder.remote(url).getOrCreate().read.text(treebank).where("value like '(%'")
stage = DRP(inputCol="value", outputCol="vector", dim=32)
model = Pipeline(stages=[stage]).fit(trees)
model.write().overwrite().save(saved)
for each in model, PipelineModel.load(saved):
    print(list(map(float, each.transform(trees).first().vector)))
"""


def test_a_spark_ml_pipeline(master, environment, demo_data, tmp_path):
    client = [sys.executable, "-c", ML_CLIENT, master[1], demo_data / "test.trees", tmp_path]
    with started(client, env=environment) as process:
        fitted, loaded = map(json.loads, result_of(process).succeeded().out.splitlines())
    trees = read_trees(demo_data / "test.trees")
    assert loaded == fitted == pytest.approx(DRP(dim=32).fit(trees).transform(trees[:1])[0], abs=1e-3)


LARGE_MODEL_CLIENT = """
import os, sys
from pyspark.sql import SparkSession
from dtkspark import DRP
from dtkspark.ml import DRPModel

url, folder = sys.argv[1:]
drp = DRP.load(folder)
drp.model_.training["ballast"] = os.urandom(130 * 2**20)  # which a plan cannot compress
frame = SparkSession.builder.remote(url).getOrCreate().sql("SELECT 'It rained.' AS text")
stage = DRPModel(drp, inputCol="text", outputCol="vector", outputType="array")
print(stage.transform(frame).first().vector)
"""


def test_a_fitted_model_that_is_larger_than_a_message(master, environment, small_model):
    with started(
        [sys.executable, "-c", LARGE_MODEL_CLIENT, master[1], small_model], env=environment
    ) as process:
        vector = json.loads(result_of(process).succeeded().out)
    assert vector == pytest.approx(DRP.load(small_model).transform(["It rained."])[0], abs=1e-5)
