"""The store itself, and the commands that need no Spark."""

import os
import pickle
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dtkspark import DRP, DtkWarning, read_counts, read_sentences, read_vectors
from dtkspark.errors import MachineFailure
from dtkspark.io.location import locate
from dtkspark.io.readers.streams import open_file
from dtkspark.io.stores import hdfs_client
from tests.spark.deployed.support import LOOPBACK, unused_port


@pytest.fixture
def name_node(cluster_folder):
    return re.search(r"hdfs://([\d.:]+)", (cluster_folder / "conf" / "core-site.xml").read_text())[1]


def test_a_file_is_the_same_under_either_uri(folder, name_node):
    content = os.urandom(300_000)
    (folder / "a b%20é=1").write_bytes(content)
    file = pickle.loads(pickle.dumps(locate(f"hdfs://{name_node}{folder.path}/a b%20é=1")))
    assert file.read_bytes() == content
    assert {name: info.size for name, info in folder.entries().items()} == {"a b%20é=1": len(content)}
    with file.open_input() as stream:
        assert stream.read_at(70_000, 200_000) == content[200_000:270_000]
        assert stream.read_at(100, 299_990) == content[-10:]
        assert stream.read_at(100, 400_000) == b""


def test_what_is_missing_is_told_from_what_is_there(folder):
    (folder / "empty").write_bytes(b"")
    assert (folder / "empty").read_bytes() == b""
    assert locate("hdfs:///").is_folder() and "tests" in locate("hdfs:///").entries()
    assert not (folder / "none").exists() and not (folder / "empty" / "below").exists()
    assert (folder / "none").entries() == {}
    with pytest.raises(FileNotFoundError):
        (folder / "none").read_bytes()


def test_a_late_task_does_not_bring_a_folder_back(folder):
    with pytest.raises(FileNotFoundError):
        (folder / "_staging" / "task").open_output()
    assert folder.entries() == {}


def test_a_file_is_never_absent_while_it_is_replaced(folder):
    file, done = folder / "model.json", threading.Event()
    file.write_json(0)

    def watch():
        seen = []
        while not done.is_set():
            seen.append(file.exists())
        return seen

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            for version in range(1, 11):
                file.write_json(version)
        finally:
            done.set()
    assert set(watching.result()) == {True}
    assert file.read_json() == 10 and list(folder.entries()) == ["model.json"]


def test_a_refused_permission_is_not_a_missing_file(folder, hdfs, cli):
    (folder / "in.txt").write_bytes(b"Otters swim.\n")
    hdfs.set_permission(folder.path, 0o000)
    message = cli("preview", folder / "in.txt", code=1).err
    assert "Permission denied: user=analyst" in message and len(message.splitlines()) == 1


def test_a_folder_that_may_only_be_read_is_refused_before_the_work(folder, hdfs, cli, demo_data):
    hdfs.set_permission(folder.path, 0o555)
    assert "Permission denied" in cli("fit", demo_data / "dev.trees", "--out", folder, code=1).err


@pytest.mark.parametrize("route", ["in this process", "Spark's setting", "Spark's writer"])
def test_output_is_private_under_a_umask_of_077(folder, hdfs, cluster_folder, demo_data, tmp_path, route):
    """Under Spark's setting only the driver knows the umask, as when executors lack its configuration."""
    conf = shutil.copytree(cluster_folder / "conf", tmp_path / "conf")
    flags = ["--master", "local[1]", "--conf", "spark.hadoop.fs.permissions.umask-mode=077"]
    if route != "Spark's setting":
        setting = "<property><name>fs.permissions.umask-mode</name><value>077</value></property>"
        site = conf / "core-site.xml"
        site.write_text(site.read_text().replace("</configuration>", f"{setting}</configuration>"))
        flags = ["--master", "local[1]", "--writer", "spark"] if route == "Spark's writer" else ["--no-spark"]
    (tmp_path / "in.trees").write_text((demo_data / "dev.trees").read_text() + "(S\n")
    job = ["encode", tmp_path / "in.trees", "--dim", 8, "--on-error", "skip", "--out", folder / "new" / "out"]
    environment = os.environ | {"HADOOP_CONF_DIR": str(conf), "YARN_CONF_DIR": str(conf)}
    subprocess.run([sys.executable, "-m", "dtkspark", *map(str, job), *flags], env=environment, check=True)

    modes = {each.path: (each.isdir, each.permission) for each in hdfs.list_status(folder.path, True)}
    assert sorted(mode for is_folder, mode in modes.values() if not is_folder) == [0o600] * 4, modes
    assert [mode for is_folder, mode in modes.values() if is_folder] == [0o700] * 2, modes
    assert len(read_vectors((folder / "new" / "out").name)[0]) == 40


def test_a_dead_name_node_is_not_a_missing_file(cli):
    with unused_port() as port:
        name = f"hdfs://{LOOPBACK}:{port}/in.txt"
        assert "HDFS does not answer" in cli("preview", name, code=1).err
        # As a fault of the input, it would cost a job its finished tasks.
        with pytest.raises(MachineFailure, match="HDFS does not answer"), open_file(name, 1):
            pass


def test_a_name_service_passes_over_a_dead_name_node(folder, name_node, tmp_path, monkeypatch):
    (folder / "in.txt").write_bytes(b"rain")
    with unused_port() as port:
        settings = {
            "dfs.ha.namenodes.pair": "dead,live",
            "dfs.namenode.rpc-address.pair.dead": f"{LOOPBACK}:{port}",
            "dfs.namenode.rpc-address.pair.live": name_node,
        }
        rows = "".join(
            f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items()
        )
        (tmp_path / "hdfs-site.xml").write_text(f"<configuration>{rows}</configuration>")
        monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
        assert locate(f"hdfs://pair{folder.path}/in.txt").read_bytes() == b"rain"


def test_no_configuration_is_named_as_the_cause(hdfs, tmp_path, monkeypatch, cli):
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    hdfs_client._client.cache_clear()
    assert "set HADOOP_CONF_DIR" in cli("preview", "hdfs:///in.txt", code=1).err


def test_a_copy_in_progress_is_not_input(folder):
    (folder / "a.txt").write_bytes(b"Otters/NNS swim/VBP\n")
    (folder / "b.txt._COPYING_").write_bytes(b"It/PRP rai")
    with pytest.warns(DtkWarning, match="still being copied"):
        assert len(read_sentences(folder.name)) == 1


def test_a_model_is_saved_over_and_loaded(folder, small_model):
    model = DRP.load(small_model)
    model.save(folder.name)
    model.save(folder.name, overwrite=True)
    np.testing.assert_array_equal(
        DRP.load(folder.name).transform(["It rained."]), model.transform(["It rained."])
    )


def test_count_is_overwritten_and_read_back(folder, demo_data, tmp_path, cli):
    for out in (folder, folder, tmp_path):
        cli("count", demo_data / "dev.trees", "--no-spark", "--overwrite", "--out", out)
    assert (read_counts(folder.name)[1] != read_counts(tmp_path)[1]).nnz == 0
