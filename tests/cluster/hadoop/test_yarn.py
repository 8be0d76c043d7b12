"""The manual's commands, on executors that have nothing but the packed environment."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from dtkspark import DRP, read_counts, read_vectors
from dtkspark.io.location import locate
from tests.encoders.manual import code_blocks
from tests.spark.deployed.support import LOOPBACK, REPOSITORY, listening, started

PACK, CLUSTER_MODE, CLIENT_MODE = code_blocks("spark.md", "sh", "Shipping the environment")[:3]
PATIENCE_SECONDS = 1800
NEWS = "hdfs:///corpora/news"


def submit(mode, *arguments):
    """The manual's ``submit``, with other arguments."""
    return f"{mode.partition('}')[0]}}}\nsubmit {shlex.join(map(str, arguments))}"


def shell(script, **options):
    return started(["bash", "-ec", script], cwd=REPOSITORY, stderr=subprocess.STDOUT, **options)


def run(script, code=0, **options):
    with shell(script, **options) as process:
        output = process.communicate(timeout=PATIENCE_SECONDS)[0]
    assert process.returncode == code, output + drivers_output(output)
    return output


def drivers_output(submit_output):
    """What each attempt's driver printed, in cluster mode."""
    logs = Path(os.environ["DTKSPARK_TEST_CLUSTER"], "logs", "containers")
    names = sorted(set(re.findall(r"application_\d+_\d+", submit_output)))
    return "".join(
        file.read_text() for name in names for file in sorted(logs.glob(f"{name}/*_000001/stdout"))
    )


def assert_same_rows(ours, local):
    assert [name.rpartition("/")[2] for name in ours["source"].to_pylist()] == [
        name.rpartition("/")[2] for name in local["source"].to_pylist()
    ]
    assert ours.drop_columns("source") == local.drop_columns("source")


def assert_same_vectors(ours, local):
    (table, vectors), (local_table, local_vectors) = read_vectors(ours), read_vectors(local)
    assert_same_rows(table, local_table)
    np.testing.assert_allclose(vectors, local_vectors, atol=1e-4)


@pytest.fixture(scope="module")
def news(hdfs, demo_data, tmp_path_factory):
    """The local copy of a corpus on HDFS. By now the archive and a treebank are there too."""
    local = tmp_path_factory.mktemp("news")
    shutil.copy(demo_data / "story.txt", local / "a.txt")
    (local / "b.txt").write_text("It rained.\nThe otters swam in the river.\n")
    for name, files in ((NEWS, local.iterdir()), ("hdfs:///corpora/treebank", [demo_data / "train.trees"])):
        locate(name).make_folder()
        for file in files:
            (locate(name) / file.name).write_bytes(file.read_bytes())
    if not locate("hdfs:///apps/dtkspark.tar.gz").exists():
        run(PACK)
    return local


@pytest.fixture
def isolated(cluster_folder):
    if not (cluster_folder / "isolated").exists():
        pytest.skip("needs mount namespaces, to hide the driver's files")


def test_cluster_mode_equals_a_local_run(news, hdfs, demo_data, tmp_path, spark, cli):
    run(CLUSTER_MODE)
    cli("fit", demo_data / "train.trees", "--dim", 1024, "--out", tmp_path / "model")
    cli("apply", news, "--model", tmp_path / "model", "--out", tmp_path / "vectors")
    assert_same_vectors("hdfs:///vectors/news", tmp_path / "vectors")
    assert DRP.load("hdfs:///models/news").dim == 1024
    written = [*hdfs.list_status("/models/news"), *hdfs.list_status("/vectors/news")]
    assert {file.owner for file in written} == {"analyst"}


def test_client_mode_equals_a_local_run(news, tmp_path, cli):
    run(CLIENT_MODE)
    cli("apply", news, "--pool", "document", "--out", tmp_path / "vectors")
    assert_same_vectors("hdfs:///vectors/documents", tmp_path / "vectors")
    cli("count", news, "--out", tmp_path / "counts")
    table, counts, names = read_counts("hdfs:///counts/news")
    local_table, local_counts, local_names = read_counts(tmp_path / "counts")
    assert_same_rows(table, local_table)
    assert list(names) == list(local_names) and counts.nnz and (counts != local_counts).nnz == 0


def application_master(cluster_folder, out):
    """Of the job that writes ``out``. It descends from the script that started the cluster."""
    for process in psutil.Process(int((cluster_folder / "pid").read_text())).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if {"org.apache.spark.deploy.yarn.ApplicationMaster", out} <= set(process.cmdline()):
                return process
    raise AssertionError("no application master is running")


def test_a_killed_application_master_loses_and_repeats_no_row(news, folder, cluster_folder, tmp_path, cli):
    compiled = cluster_folder / "compiled-by-executors"
    job = "jobs/apply.py", NEWS, "--partitions", 60, "--out", folder, "--resume"
    script = submit(CLUSTER_MODE, "--conf", f"spark.executorEnv.NUMBA_CACHE_DIR={compiled}", *job)

    def has_receipts():
        """Of a task that had records, since a failed run with only empty tasks is not kept."""
        names = [name for name in (folder / "_staging").entries() if re.fullmatch(r"task-.*\.json", name)]
        return any((folder / "_staging" / name).read_json()["counts"]["used_records"] for name in names)

    with (tmp_path / "log").open("w") as log, shell(script, stdout=log) as process:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not has_receipts():
            assert process.poll() is None and time.monotonic() < deadline, (tmp_path / "log").read_text()
            time.sleep(0.2)
        application_master(cluster_folder, folder.name).kill()
        code = process.wait(PATIENCE_SECONDS)
    output = drivers_output((tmp_path / "log").read_text())
    assert code == 0, output
    assert "Resuming" in output, output
    done, tasks = map(int, re.search(r"Resuming: (\d+) of (\d+) tasks", output).groups())
    assert 0 < done < tasks
    cli("apply", news, "--out", tmp_path / "vectors")
    assert_same_vectors(folder.name, tmp_path / "vectors")
    parts = {part["name"] for part in (folder / "_manifest.json").read_json()["parts"]}
    assert folder.entries().keys() == parts | {"_manifest.json", "_SUCCESS"}
    assert not list(compiled.rglob("*.nbc")), "the archive should have had all the compiled code"
    # With nothing left to do, YARN must still see a success.
    assert "final status: SUCCEEDED" in run(script)
    assert parts < folder.entries().keys()


def test_an_output_in_the_drivers_container_is_refused(news):
    job = "jobs/fit.py", "hdfs:///corpora/treebank", "--out", "model"
    output = run(submit(CLUSTER_MODE, "--conf", "spark.yarn.maxAppAttempts=1", *job), code=1)
    assert "Error: --out model is on the driver's own disk" in drivers_output(output)


def test_executors_share_nothing_with_the_driver(news, isolated, cluster_folder):
    probe = Path(__file__).with_name("probe.py")
    paths = [probe, Path(sys.executable).resolve(), os.__file__, np.__file__, *Path.home().iterdir()]
    hidden = [path for path in paths if not str(path).startswith("/usr/bin/")]  # the system's own stays
    unwritable = f"spark.executorEnv.NUMBA_CACHE_DIR={os.devnull}"
    output = run(submit(CLIENT_MODE, "--conf", unwritable, probe, *hidden))
    found = json.loads(re.search(r"(?m)^Found: (.*)", output)[1])
    assert found["visible"] == [] and found["planned cores"] == 20 * 4
    assert found["packed"] == {"dtkspark": True, "numpy": True, "os": True, "pyspark": False, "torch": False}
    # With no cache that can be written, new code goes where YARN removes it.
    assert ["/appcache/" in file for file in found["compiled"]] == [True]


def test_an_archive_of_other_code_is_refused(news, isolated, folder):
    with tempfile.TemporaryDirectory(dir=REPOSITORY / "build") as newer:  # where executors cannot look
        shutil.copytree(
            REPOSITORY / "dtkspark", Path(newer, "dtkspark"), ignore=shutil.ignore_patterns("*.nbc")
        )
        with Path(newer, "dtkspark", "errors.py").open("a") as file:
            file.write("# changed\n")
        script = submit(CLIENT_MODE, "jobs/apply.py", NEWS, "--out", folder)
        output = run(script, code=1, env=os.environ | {"PYTHONPATH": newer})
    assert re.search(r"Error: an executor has dtkspark .* but the driver has .*dtkspark pack", output), output
    assert "Traceback" not in output and folder.entries() == {}


def test_the_cluster_listens_on_loopback_only(cluster_folder):
    ports = listening(psutil.Process(int((cluster_folder / "pid").read_text())))
    assert len(ports) >= 13 and {address for address, _ in ports} == {LOOPBACK}
