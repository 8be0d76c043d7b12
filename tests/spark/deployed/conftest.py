import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyspark
import pytest

import dtkspark
from dtkspark.spark.startup.java import find_java_home
from tests.spark.deployed import support
from tests.spark.deployed.support import DTKSPARK, GATED, LOOPBACK, QUICK_JVM, REPOSITORY, started


@dataclass
class Corpus:
    """The demo's training sentences in a tagged file, and what the small model makes of them in process."""

    path: Path
    sentences: list
    vectors: np.ndarray
    cosine: float

    @property
    def texts(self):
        return [" ".join(word for word, _ in sentence) for sentence in self.sentences]

    def check(self, folder):
        support.assert_vectors(folder, self.texts, self.vectors)

    def check_model(self, drp):
        np.testing.assert_allclose(drp.transform(self.sentences), self.vectors, atol=1e-3)


@pytest.fixture(scope="package")
def corpus(demo_data, small_model, tmp_path_factory):
    treebank, drp = demo_data / "train.trees", dtkspark.DRP.load(small_model)
    sentences, path = dtkspark.read_sentences(treebank), tmp_path_factory.mktemp("corpus") / "tagged.txt"
    path.write_text("".join(" ".join(map("/".join, sentence)) + "\n" for sentence in sentences))
    vectors, gold = drp.transform(sentences), drp.tree_encoder_.transform(dtkspark.read_trees(treebank))
    cosines = (vectors * gold).sum(axis=1) / np.linalg.norm(vectors, axis=1) / np.linalg.norm(gold, axis=1)
    return Corpus(path, sentences, vectors, float(cosines.mean()))


@pytest.fixture
def own_folder():
    """A path that names another folder in each process, as a local disk does on each machine."""
    if not os.path.isdir("/proc/self/cwd"):
        pytest.skip("needs Linux's /proc")
    return Path("/proc/self/cwd")


@pytest.fixture(scope="package")
def apply(corpus, small_model):
    """The arguments of an apply job of eight tasks."""

    def arguments(out, *flags, source=corpus.path, model=small_model):
        return ["apply", source, "--model", model, "--out", out, "--partitions", 8, *flags]

    return arguments


@pytest.fixture(scope="package")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    for name in ("gates", "temp", "spark", "driver", "server", "mounted"):
        (folder / name).mkdir()
    # A standalone worker writes under SPARK_HOME, which must not be the installed package.
    for name in ("bin", "jars", "python"):
        (folder / "spark" / name).symlink_to(Path(pyspark.__file__).parent / name)
    return folder


@pytest.fixture
def gates(scratch):
    gates = support.Gates(scratch / "gates")
    yield gates
    gates.open()


@pytest.fixture(scope="package")
def environment(scratch):
    """For child processes: none of the user's Spark or cloud settings, nor those of this process's Spark."""
    foreign = ("SPARK_", "PYSPARK_", "AWS_", "HADOOP_", "YARN_", "DTKSPARK_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "JAVA_HOME": find_java_home(),
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PYTHONPATH": str(REPOSITORY),
        "SPARK_HOME": str(scratch / "spark"),
        "SPARK_LOCAL_DIRS": str(scratch / "temp"),
        "SPARK_SUBMIT_OPTS": QUICK_JVM,
        "TMPDIR": str(scratch / "temp"),
        "TEST_GATES": str(scratch / "gates"),
    }


@pytest.fixture(scope="package")
def command(environment, scratch):
    """Run dtkspark in a process of its own."""

    def run(*arguments, cwd=scratch / "driver", **variables):
        with started([*DTKSPARK, *arguments], env=environment | variables, cwd=cwd) as process:
            return support.result_of(process)

    return run


@pytest.fixture(scope="package")
def submit(environment, scratch):
    """Start a job with spark-submit."""

    def start(spark_flags, arguments):
        script = REPOSITORY / "jobs" / f"{arguments[0]}.py"
        command = [scratch / "spark" / "bin" / "spark-submit", *spark_flags, script, *arguments[1:]]
        return started(command, env=environment, cwd=scratch / "driver")

    return start


def port_of(server):
    """The port that a server chose for itself."""
    [(_, port)] = support.wait_for(lambda: support.listening(server), server)
    return port


@pytest.fixture(scope="package")
def s3_variables(environment, scratch):
    """Starts an S3 server, and gives all that a client needs so that it asks no other host."""
    with (
        (scratch / "s3.log").open("w") as log,
        started(support.S3_SERVER, env=environment | support.S3_SETTINGS, stdout=log, stderr=log) as process,
    ):
        yield support.S3_SETTINGS | {"AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{port_of(process)}"}


@pytest.fixture(scope="package")
def mock_gpu(environment, scratch):
    """Properties and variables with which Spark finds a GPU number 77 and assigns it to each task."""
    tool = scratch / "tools" / "nvidia-smi"
    tool.parent.mkdir()
    tool.write_text("#!/bin/sh\necho 77\n")
    tool.chmod(0o755)
    lines = [line.split() for line in (REPOSITORY / "conf" / "gpu.properties").read_text().splitlines()]
    conf = dict(line for line in lines if line and line[0].endswith(".gpu.amount"))
    conf["spark.worker.resource.gpu.amount"] = "1"
    conf["spark.worker.resource.gpu.discoveryScript"] = str(REPOSITORY / "conf" / "find-gpus.sh")
    return conf, {"PATH": os.pathsep.join([str(tool.parent), environment["PATH"]])}


@pytest.fixture(scope="package")
def cluster(environment, s3_variables, mock_gpu, scratch):
    """Run commands on two executor processes. They reach the S3 server, and Hadoop mounts viewfs://test/data."""
    gpu_conf, gpu_variables = mock_gpu
    conf = {
        **GATED,
        **gpu_conf,
        "spark.hadoop.fs.viewfs.mounttable.test.link./data": (scratch / "mounted").as_uri(),
        "spark.executorEnv.OPENBLAS_NUM_THREADS": "2",  # so that only dtkspark can lower it
        "spark.executor.memory": "512m",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.task.maxFailures": "2",
    }
    driver = [
        sys.executable,
        "-m",
        "tests.spark.deployed.driver",
        "local-cluster[2,1,1024]",
        json.dumps(conf),
    ]
    options = {"env": environment | s3_variables | gpu_variables, "cwd": scratch / "driver", "stderr": None}
    with started(driver, stdin=subprocess.PIPE, **options) as process:
        yield support.Driver(process)
