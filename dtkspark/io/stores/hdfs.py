"""HDFS, through the hdfs-native package if that is installed, and otherwise through Hadoop's libhdfs."""

from __future__ import annotations

import os
import uuid
from functools import cache
from importlib.util import find_spec

from pyarrow import ArrowException
from pyarrow import fs as arrow_fs
from pyarrow.fs import FileType

from dtkspark.errors import DtkError, StoreFailure
from dtkspark.io.stores.base import Location
from dtkspark.io.stores.hdfs_client import NativeHandler


class _OnHdfs(Location):
    def check_can_write(self) -> None:
        self.make_folder()  # which succeeds for anyone, if the folder is there
        probe = self / f".{uuid.uuid4().hex}"
        probe.open_output().close()
        probe.delete()


class _ThroughLibhdfs(_OnHdfs):
    """pyarrow reports any error of libhdfs as "not found". The root tells, since it always exists."""

    def info(self) -> arrow_fs.FileInfo:
        info = super().info()
        if info.type == FileType.NotFound and self.fs.get_file_info("/").type == FileType.NotFound:
            raise StoreFailure(f"{self}: HDFS does not answer; check the name node's address, and your login")
        return info

    def entries(self) -> dict[str, arrow_fs.FileInfo]:
        return super().entries() if self.exists() else {}


@cache
def root(scheme: str, authority: str) -> Location:
    name = f"{scheme}://{authority}"
    if "CONTAINER_ID" in os.environ and "SPARK_USER" in os.environ:
        # Without Kerberos, YARN runs everyone's containers as one account. Spark's JVM then acts as the
        # user who submitted the job, and so must we. With Kerberos, both clients ignore this variable.
        os.environ.setdefault("HADOOP_USER_NAME", os.environ["SPARK_USER"])
    if find_spec("hdfs_native") and "ARROW_LIBHDFS_DIR" not in os.environ:
        return _OnHdfs(name, arrow_fs.PyFileSystem(NativeHandler(name)), "")
    try:
        # Only under the name "default" does libhdfs look up fs.defaultFS.
        fs = (
            arrow_fs.FileSystem.from_uri(f"{name}/")[0]
            if authority
            else arrow_fs.HadoopFileSystem("default", 0)
        )
    except (ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise DtkError(
            f'cannot open {name}/ ({cause}). Install the HDFS client with pip install ".[hdfs]", on the '
            "driver and on the executors, or set up libhdfs."
        ) from None
    return _ThroughLibhdfs(name, fs, "")
