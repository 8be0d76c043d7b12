"""HDFS, through the hdfs-native package."""

from __future__ import annotations

import os
import uuid
from functools import cache
from importlib.util import find_spec

from pyarrow import fs as arrow_fs

from dtkspark.errors import DtkError
from dtkspark.io.stores.base import Location
from dtkspark.io.stores.hdfs_client import NativeHandler


class _OnHdfs(Location):
    def check_can_write(self) -> None:
        self.make_folder()  # which succeeds for anyone, if the folder is there
        probe = self / f".{uuid.uuid4().hex}"
        probe.open_output().close()
        probe.delete()


@cache
def root(scheme: str, authority: str) -> Location:
    name = f"{scheme}://{authority}"
    if not find_spec("hdfs_native"):
        raise DtkError(
            f'cannot open {name}/ without the HDFS client. Install it with pip install ".[hdfs]", on the '
            "driver and on the executors."
        )
    if "CONTAINER_ID" in os.environ and "SPARK_USER" in os.environ:
        # Without Kerberos, YARN runs everyone's containers as one account. Spark's JVM then acts as the
        # user who submitted the job, and so must we. With Kerberos, the client ignores this variable.
        os.environ.setdefault("HADOOP_USER_NAME", os.environ["SPARK_USER"])
    return _OnHdfs(name, arrow_fs.PyFileSystem(NativeHandler(name)), "")
