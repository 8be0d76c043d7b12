"""Jobs whose input, model and output are all in an object store. Spark here does not retry a task."""

import json
import os
import subprocess
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest

from dtkspark import DRP, read_trees, read_vectors
from dtkspark.io.location import locate
from tests.cluster.stores import tools
from tests.cluster.stores.fixtures import bucket, only, store, stores  # noqa: F401
from tests.cluster.stores.proxy import CUT_ANSWER, CUT_REQUEST
from tests.spark.deployed.support import QUICK_JVM, REPOSITORY, Driver, started

_FOREIGN = ("SPARK_", "PYSPARK_", "HADOOP_", "YARN_")


@pytest.fixture(scope="module")
def run(stores, tmp_path_factory):
    """One Spark for all the stores, whose variables it inherits. Hadoop has keys of its own."""
    hadoop = {
        "endpoint": stores["s3"].url,
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": "hadoop",
        "secret.key": "hadoop",
    }
    conf = {f"spark.hadoop.fs.s3a.{key}": value for key, value in hadoop.items()}
    with suppress(pytest.skip.Exception):  # only one test needs them
        conf["spark.driver.extraClassPath"] = f"{tools.s3a_jars()}/*"
    variables = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    variables |= {"PYTHONPATH": str(REPOSITORY), "SPARK_SUBMIT_OPTS": QUICK_JVM}
    command = [sys.executable, "-m", "tests.spark.deployed.driver", "local[2,1]", json.dumps(conf)]
    options = {"stderr": None, "env": variables, "cwd": tmp_path_factory.mktemp("driver")}
    with started(command, stdin=subprocess.PIPE, **options) as process:
        yield Driver(process)


@pytest.fixture
def job(bucket, demo_data, small_model):
    """The arguments of an apply job of four tasks, and a check of its output."""
    bucket.put("corpus/2024/dev.trees", (demo_data / "dev.trees").read_bytes())
    model = DRP.load(small_model)
    model.save(f"{bucket.uri}/model")

    def check():
        table, vectors = read_vectors(f"{bucket.uri}/out")
        np.testing.assert_allclose(vectors, model.transform(read_trees(demo_data / "dev.trees")), atol=1e-5)
        assert set(table["source"].to_pylist()) == {f"{bucket.uri}/corpus/2024/dev.trees"}
        parts = {part["name"] for part in locate(f"{bucket.uri}/out/_manifest.json").read_json()["parts"]}
        assert bucket.files("out/") == parts | {"_manifest.json", "_SUCCESS"}

    return ["apply", f"{bucket.uri}/corpus", "--model", f"{bucket.uri}/model", "--partitions", 4], check


def test_fit_writes_the_model_of_a_local_run(run, bucket, demo_data):
    bucket.put("train/a b.trees", (demo_data / "dev.trees").read_bytes())
    run("fit", f"{bucket.uri}/train", "--dim", 64, "--out", f"{bucket.uri}/model").succeeded()
    trees = read_trees(demo_data / "dev.trees")
    expected = DRP(dim=64).fit(trees).transform(trees)
    np.testing.assert_allclose(DRP.load(f"{bucket.uri}/model").transform(trees), expected, atol=1e-3)


def test_overwrite_fails_half_way_and_resumes(run, store, bucket, job):
    (apply, check), out = job, f"{bucket.uri}/out"
    run(*apply, "--out", out, "--components", 8).succeeded()
    assert "pass --overwrite" in run(*apply, "--out", out).error()

    store.spoil(lambda request: store.error(403) if "task-00003" in request.target else None)
    message = run(*apply, "--out", out, "--overwrite").error()
    assert "the store denies it" in message
    assert "add --resume" in message
    assert read_vectors(out)[1].shape == (40, 8)

    store.spoil()
    assert "rows from the earlier run" in run(*apply, "--out", out, "--resume").succeeded().out
    check()


def test_a_job_outlasts_passing_faults(run, store, bucket, job):
    apply, check = job
    faults, seen = [store.error(500), store.error(503), store.error(429), CUT_REQUEST, CUT_ANSWER], set()

    def some_first_attempts(request):
        key = f"{request.command} {request.target}"
        if key not in seen and (draw := zlib.crc32(key.encode()) % 20) < len(faults):
            seen.add(key)
            return faults[draw]

    store.spoil(some_first_attempts)
    run(*apply, "--out", f"{bucket.uri}/out").succeeded()
    assert any(store.proxy.faults())
    store.spoil()
    check()


@only("s3")
def test_s3a_through_hadoop(run, store, bucket, job):
    tools.s3a_jars()
    (apply, check), out = job, f"s3a://{bucket.name}/out"
    apply = [*apply, "--partitions", 18, "--writer", "spark", "--out", out]
    waves = set()

    def only_hadoop_and_one_wave(request):
        if request.command == "PUT" and "/wave-" in request.target:
            waves.add(request.target.partition("/wave-")[2][:8])
        is_foreign = "/out" in request.target and "Credential=hadoop/" not in request.headers["Authorization"]
        is_second = len(waves) > 1 and request.command == "PUT" and "/wave-" in request.target
        return store.error(403) if is_foreign or is_second else None

    store.spoil(only_hadoop_and_one_wave)
    assert "add --resume" in run(*apply).error()
    store.spoil()
    assert "Resuming: 16 of " in run(*apply, "--resume").succeeded().err
    check()
    assert "pass --overwrite" in run(*apply).error()
    run(*apply, "--overwrite", "--partitions", 2).succeeded()
    check()
