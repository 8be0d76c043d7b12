import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from dtkspark.io.location import locate


@pytest.fixture(scope="session", autouse=True)
def cluster_folder():
    if "DTKSPARK_TEST_CLUSTER" not in os.environ:
        pytest.skip("needs the Hadoop that `make test-cluster` starts")
    return Path(os.environ["DTKSPARK_TEST_CLUSTER"])


@pytest.fixture(scope="session")
def hdfs(cluster_folder):
    """A client for an ordinary user, as whom all jobs are submitted. The daemons' own may do anything."""
    from hdfs_native import Client

    opening = "import hdfs_native; hdfs_native.Client().set_permission('/', 0o777)"
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HADOOP_USER_NAME", raising=False)
        subprocess.run([sys.executable, "-c", opening], check=True)
        patch.setenv("HADOOP_USER_NAME", "analyst")
        yield Client()


@pytest.fixture
def folder(hdfs):
    made = locate(f"hdfs:///tests/{uuid.uuid4().hex}")
    made.make_folder()
    return made
