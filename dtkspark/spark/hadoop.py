"""A ``Location`` on a file system that only Spark's JVM can reach, for the driver's small files."""

from __future__ import annotations

import io
from dataclasses import dataclass
from typing import Any

from pyarrow.fs import FileInfo, FileType
from pyspark.sql import SparkSession

from dtkspark.storage.location import Location


@dataclass(frozen=True)
class HadoopLocation(Location):
    """``fs`` is Hadoop's FileSystem. pyspark has no public way to it."""

    jvm: Any

    @classmethod
    def of(cls, spark: SparkSession, uri: str) -> HadoopLocation:
        jvm: Any = spark._jvm
        configuration = spark._jsparkSession.sessionState().newHadoopConf()
        uri = uri.rstrip("/")
        return cls(uri, jvm.org.apache.hadoop.fs.Path(uri).getFileSystem(configuration), uri, jvm)

    @property
    def _path(self) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(self.path)

    def info(self) -> FileInfo:
        if not self.fs.exists(self._path):
            return FileInfo(self.path, FileType.NotFound)
        return _file_info(self.fs.getFileStatus(self._path))

    def entries(self) -> dict[str, FileInfo]:
        found = map(_file_info, self.fs.listStatus(self._path) if self.exists() else ())
        return {info.base_name: info for info in sorted(found, key=lambda info: info.base_name)}

    def make_folder(self) -> None:
        self.fs.mkdirs(self._path)

    def delete(self) -> None:
        self.fs.delete(self._path, True)

    def move_to(self, target: Location) -> None:
        target.delete()  # Hadoop does not rename onto a file
        if not self.fs.rename(self._path, self.jvm.org.apache.hadoop.fs.Path(target.path)):
            raise OSError(f"cannot move {self} to {target}")

    def open_input(self) -> Any:
        stream = self.fs.open(self._path)
        try:
            return io.BytesIO(stream.readAllBytes())
        finally:
            stream.close()

    def open_output(self) -> Any:
        return io.BufferedWriter(_Output(self.fs.create(self._path, True)), 2**20)

    @property
    def _publishes_whole_files(self) -> bool:
        return False


class _Output(io.RawIOBase):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._stream.write(bytes(data))
        return len(data)

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()


def _file_info(status: Any) -> FileInfo:
    kind = FileType.Directory if status.isDirectory() else FileType.File
    return FileInfo(status.getPath().toString(), kind, size=status.getLen())
