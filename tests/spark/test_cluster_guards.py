"""What protects a job on a cluster, as far as it can be tested without one. See also tests/cluster."""

import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from pyspark import cloudpickle

from dtkspark import DtkError
from dtkspark.spark import cores
from dtkspark.spark.cluster_mode import check_outlives_driver
from dtkspark.spark.failures import _explain
from dtkspark.spark.same_code import on_same_code

CONF = Path(__file__).resolve().parents[2] / "conf"


def failure_on_executor(folder):
    """The driver's message, for a task that is unpickled where only this folder is installed."""
    cloudpickle_folder = Path(cloudpickle.__file__).parent
    (folder / "pyspark").mkdir()
    (folder / "pyspark" / "cloudpickle").symlink_to(cloudpickle_folder)
    worker = [sys.executable, "-ESc", "import pickle, sys; pickle.load(sys.stdin.buffer)"]
    task = cloudpickle.dumps(on_same_code(check_outlives_driver))
    ended = subprocess.run(worker, input=task, cwd=folder, capture_output=True)
    return str(_explain("Spark failed", ended.stderr.decode()))


def test_an_executor_with_another_release_is_named(tmp_path):
    (tmp_path / "dtkspark").mkdir()
    (tmp_path / "dtkspark" / "__init__.py").write_text("__version__ = '0.0.1'")
    message = failure_on_executor(tmp_path)
    assert message.startswith("an executor has dtkspark 0.0.1 (") and "dtkspark pack" in message


def test_an_executor_without_the_package_is_named(tmp_path):
    assert "the executors' Python has no module dtkspark." in failure_on_executor(tmp_path)


def context(master, settings, cores_now=lambda: 2, executors=lambda: 0):
    tracker = SimpleNamespace(getExecutorInfos=lambda: range(1 + executors()))

    class Context:
        startTime = time.time() * 1000
        defaultParallelism = property(lambda _: cores_now())
        _jsc = SimpleNamespace(sc=lambda: SimpleNamespace(statusTracker=lambda: tracker))

        def getConf(self):
            return SimpleNamespace(getAll=lambda: [(f"spark.{k}", str(v)) for k, v in settings.items()])

    Context.master = master
    return Context()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"executor.instances": 20, "executor.cores": 4}, 80),
        ({"executor.instances": 20, "default.parallelism": 2}, 2),
        ({"dynamicAllocation.enabled": True, "executor.cores": 4}, 64),
        ({"dynamicAllocation.enabled": True, "dynamicAllocation.maxExecutors": 3, "executor.cores": 4}, 12),
    ],
)
def test_a_job_plans_for_executors_that_have_not_come_yet(settings, expected):
    assert cores.expected_cores(context("yarn", settings)) == expected


def test_a_standalone_job_plans_for_its_limit():
    assert cores.expected_cores(context("spark://host:7077", {"cores.max": 40})) == 40


def test_a_standalone_job_waits_for_its_executors(monkeypatch):
    monkeypatch.setattr(cores, "_QUIET_SECONDS", 0)
    arrivals, seen = iter([0, 0, 1, 3]), [0]

    def executors():
        seen.append(next(arrivals, 3))
        return seen[-1]

    assert (
        cores.expected_cores(context("spark://host:7077", {}, lambda: max(2, 4 * seen[-1]), executors)) == 12
    )


def test_only_a_shared_folder_outlives_a_driver_in_a_container(tmp_path, monkeypatch):
    (tmp_path / "container").mkdir()
    monkeypatch.chdir(tmp_path / "container")
    near = SimpleNamespace(parallelism=2, map=lambda _, items, work: list(map(work, items)))
    far = SimpleNamespace(parallelism=2, map=lambda _, items, work: [work(items[0]), False])
    check_outlives_driver(near, str(tmp_path / "models" / "news"))
    for executors, out in ((near, "model"), (far, str(tmp_path / "models" / "news"))):
        with pytest.raises(DtkError, match="would be lost"):
            check_outlives_driver(executors, out)
    assert os.listdir(tmp_path) == ["container"]


@pytest.mark.parametrize("file", ["cluster.properties", "gpu.properties"])
@pytest.mark.parametrize("role", ["driver", "executor"])
def test_a_container_fits_yarns_default_limit(file, role):
    lines = (CONF / file).read_text().splitlines()
    sizes = [line.split()[1] for line in lines if line.startswith(f"spark.{role}.memory")]
    assert len(sizes) == 2 and sum(int(size.removesuffix("g")) for size in sizes) <= 8
