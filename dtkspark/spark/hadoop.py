"""A ``Location`` on a file system that only Spark's JVM can reach, for the driver's small files."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pyarrow.fs import FileInfo, FileType
from pyspark.sql import SparkSession

from dtkspark.errors import DtkError
from dtkspark.io.location import Location
from dtkspark.io.stores.ranges import ranged_file
from dtkspark.spark.failures import SPARK_ERRORS, describe, root_cause

_PUBLISHING_WHOLE_FILES = ("s3", "s3a", "gs")


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Callers handle a file system's failures as OSError."""
    try:
        yield
    except SPARK_ERRORS as error:
        raise OSError(root_cause(describe(error))) from error


@dataclass(frozen=True)
class HadoopLocation(Location):
    """``fs`` is Hadoop's FileSystem. pyspark has no public way to it."""

    jvm: Any

    @classmethod
    def of(cls, spark: SparkSession, uri: str) -> HadoopLocation:
        jvm: Any = spark._jvm
        configuration = spark._jsparkSession.sessionState().newHadoopConf()
        uri = uri.rstrip("/")
        try:
            return cls(uri, jvm.org.apache.hadoop.fs.Path(uri).getFileSystem(configuration), uri, jvm)
        except SPARK_ERRORS as error:
            raise DtkError(
                f"{uri}: Hadoop cannot open this file system ({root_cause(describe(error))}). "
                "Check the scheme, and that Spark has its connector: S3 needs s3a:// and hadoop-aws."
            ) from None

    @property
    def jvm_path(self) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(self.path)

    @_as_os_error()
    def info(self) -> FileInfo:
        if not self.fs.exists(self.jvm_path):
            return FileInfo(self.path, FileType.NotFound)
        return _file_info(self.fs.getFileStatus(self.jvm_path))

    @_as_os_error()
    def entries(self) -> dict[str, FileInfo]:
        found = map(_file_info, self.fs.listStatus(self.jvm_path) if self.exists() else ())
        return {info.base_name: info for info in sorted(found, key=lambda info: info.base_name)}

    @_as_os_error()
    def make_folder(self) -> None:
        if not self.fs.mkdirs(self.jvm_path):
            raise OSError(f"cannot make the folder {self}")

    @_as_os_error()
    def delete(self) -> None:
        self.fs.delete(self.jvm_path, True)

    @_as_os_error()
    def move_to(self, target: Location) -> None:
        hadoop = self.jvm.org.apache.hadoop.fs
        if target.exists():  # which only a FileContext can replace, and on HDFS in one step
            overwrite = self.jvm.java.lang.reflect.Array.newInstance(
                hadoop.Options.Rename.OVERWRITE.getDeclaringClass(), 1
            )
            overwrite[0] = hadoop.Options.Rename.OVERWRITE
            context = hadoop.FileContext.getFileContext(self.fs.getUri(), self.fs.getConf())
            context.rename(self.jvm_path, hadoop.Path(target.path), overwrite)
        elif not self.fs.rename(self.jvm_path, hadoop.Path(target.path)):
            raise OSError(f"cannot move {self} to {target}")

    @_as_os_error()
    def open_input(self) -> Any:
        return ranged_file(self.fs.getFileStatus(self.jvm_path).getLen(), self._read_range)

    @_as_os_error()
    def _read_range(self, offset: int, count: int) -> bytes:
        stream = self.fs.open(self.jvm_path)
        try:
            stream.seek(offset)
            # Java 8 has no readNBytes.
            return bytes(self.jvm.org.apache.commons.io.IOUtils.toByteArray(stream, count))
        finally:
            stream.close()

    @_as_os_error()
    def open_output(self) -> Any:
        return io.BufferedWriter(_Output(self.fs.create(self.jvm_path, True)), 2**20)

    def write_bytes(self, data: bytes) -> None:
        if self.name.partition(":")[0].lower() not in _PUBLISHING_WHOLE_FILES:
            super().write_bytes(data)
            return
        with self.open_output() as stream:  # a draft would leave no file between the deletion and the copy
            stream.write(data)


class _Output(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    @_as_os_error()
    def write(self, data: Any) -> int:
        self._stream.write(bytes(data))
        return len(data)

    @_as_os_error()
    def close(self) -> None:
        if not self.closed:
            if self._stream.hasCapability("hsync"):
                self._stream.hsync()
            self._stream.close()
        super().close()


def _file_info(status: Any) -> FileInfo:
    kind = FileType.Directory if status.isDirectory() else FileType.File
    return FileInfo(status.getPath().toString(), kind, size=status.getLen())
