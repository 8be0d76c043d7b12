"""The jobs on documents, through a Spark Connect server, against the same job in this process."""

import numpy as np
import pyarrow.parquet as pq
import pytest

import dtkspark
from tests.spark.deployed.conftest import command, environment, scratch  # noqa: F401
from tests.spark.deployed.test_connect import master  # noqa: F401


@pytest.fixture
def both(cli, command, master, demo_data, tmp_path):
    """The outputs of a job on the server and here."""

    def run(name, *flags):
        job = name, demo_data / "dev.trees", demo_data / "test.trees", *flags
        command(*job, "--out", tmp_path / "there", "--partitions", 3, *master).succeeded()
        cli(*job, "--out", tmp_path / "here")
        return tmp_path / "there", tmp_path / "here"

    return run


def test_count(both):
    there, here = (dtkspark.read_counts(folder)[1] for folder in both("count"))
    assert here.nnz > 0 == (there != here).nnz


def test_search(both):
    there, here = (
        pq.read_table(each)["text"].to_pylist() for each in both("search", "--fragment", "(PP IN NP)")
    )
    assert sorted(there) == sorted(here) != []


def test_compare(both):
    there, here = (pq.read_table(folder / "comparison.parquet").to_pylist() for folder in both("compare"))
    assert there == here != []


def test_pooling_across_tasks(both, small_model):
    folders = both("apply", "--pool", "file", "--model", small_model)
    there, here = (dtkspark.read_vectors(folder)[1] for folder in folders)
    assert len(here) == 2
    np.testing.assert_allclose(there, here, atol=1e-6)
