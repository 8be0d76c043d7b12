"""The hdfs-native client as a pyarrow file system. It needs neither Java nor a Hadoop installation."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

import pyarrow as pa
from pyarrow.fs import FileInfo, FileSelector, FileSystemHandler, FileType

from dtkspark.errors import StoreFailure
from dtkspark.io.stores.hadoop_settings import shipped_folder, umask
from dtkspark.io.stores.ranges import ranged_file

_DEFAULT_PORT = 8020
# The default waits over two minutes for another name node to take over, even where there is only one.
_NO_STANDBY = {"dfs.client.failover.max.attempts": "4"}
_UNCONFIGURED = (
    "; name the name node, or set HADOOP_CONF_DIR. "
    "Vector output may also go through --writer spark, which sees Spark's own Hadoop settings."
)
_SERVER_ERROR = re.compile(r'RPCError\("[\w.]+", "(.*?)(?:\\n|"\)$)')


@cache
def _client(root: str, process: int) -> Any:
    """One for each process, since its threads do not survive a fork."""
    from hdfs_native import Client

    folder = shipped_folder()
    try:
        return Client(root, _NO_STANDBY if re.search(r":\d+$", root) else None, folder)
    except RuntimeError as error:
        if "No NameNode hosts" not in str(error) or root.endswith("/"):
            raise
        return Client(f"{root}:{_DEFAULT_PORT}", _NO_STANDBY, folder)  # a host, then, not a name service


@contextmanager
def _as_os_error(name: str) -> Iterator[None]:
    """The client raises RuntimeError for most failures, with a Java stack trace in the text."""
    try:
        yield
    except (FileNotFoundError, FileExistsError, IsADirectoryError):
        raise
    except OSError as error:
        raise StoreFailure(
            f"{name}: HDFS does not answer ({error}); check the name node's address, and HADOOP_CONF_DIR"
        ) from None
    except RuntimeError as error:
        if refusal := _SERVER_ERROR.search(str(error)):
            cause = refusal[1].replace('\\"', '"')
            kind = NotADirectoryError if "is not a directory" in cause else StoreFailure
            raise kind(f"{name}: HDFS says: {cause}") from None
        advice = _UNCONFIGURED if "InvalidArgument" in str(error) else ""
        raise StoreFailure(f"{name}: the HDFS client failed ({str(error)[:300]}){advice}") from None


@dataclass(frozen=True)
class NativeHandler(FileSystemHandler):
    root: str
    """Such as ``hdfs://host:8020``, or ``hdfs://`` for the default file system."""

    @contextmanager
    def _at(self, path: str) -> Iterator[Any]:
        with _as_os_error(self.root + path):
            yield _client(self.root, os.getpid())

    def get_type_name(self) -> str:
        return "hdfs-native"

    def normalize_path(self, path: str) -> str:
        return path or "/"

    def get_file_info(self, paths: list[str]) -> list[FileInfo]:
        return list(map(self._info, paths))

    def _info(self, path: str) -> FileInfo:
        with suppress(FileNotFoundError, NotADirectoryError), self._at(path) as client:
            return _file_info(client.get_file_info(path or "/"))
        return FileInfo(path, FileType.NotFound)

    def get_file_info_selector(self, selector: FileSelector) -> list[FileInfo]:
        try:
            with self._at(selector.base_dir) as client:
                return list(map(_file_info, client.list_status(selector.base_dir or "/", selector.recursive)))
        except FileNotFoundError:
            if selector.allow_not_found and self._info(selector.base_dir).type == FileType.NotFound:
                return []
            raise

    def create_dir(self, path: str, recursive: bool) -> None:
        with self._at(path) as client:
            client.mkdirs(path or "/", 0o777 & ~umask(), recursive)

    def delete_dir(self, path: str) -> None:
        with self._at(path) as client:
            client.delete(path, recursive=True)

    def delete_file(self, path: str) -> None:
        with self._at(path) as client:
            client.delete(path)

    def move(self, source: str, target: str) -> None:
        with self._at(target) as client:
            # A task's machine may lack the user's settings. The driver, which moves its files, has them.
            mode = client.get_file_info(source).permission
            allowed = 0o777 & ~umask()
            with suppress(FileNotFoundError):  # a file that the user has made private stays so
                allowed &= client.get_file_info(target).permission
            if mode & ~allowed:
                client.set_permission(source, mode & allowed)
            client.rename(source, target, overwrite=True)  # one step on the name node

    def open_input_file(self, path: str) -> pa.PythonFile:
        with self._at(path) as client:
            file = client.read(path)
        # The client's own reader panics on a seek past the end.
        return ranged_file(file.size, _as_os_error(self.root + path)(file.read_range))

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: Any) -> pa.PythonFile:
        from hdfs_native import WriteOptions

        # With its parents, a task that outlives the job would bring the staging folder back.
        options = WriteOptions(permission=0o666 & ~umask(), overwrite=True, create_parent=False)
        with self._at(path) as client:
            return pa.PythonFile(_Output(client.create(path, options), self.root + path), "w")

    def _unused(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError

    copy_file = delete_dir_contents = delete_root_dir_contents = open_append_stream = _unused


def _file_info(status: Any) -> FileInfo:
    kind, size = (FileType.Directory, None) if status.isdir else (FileType.File, status.length)
    return FileInfo(status.path, kind, size=size, mtime_ns=status.modification_time * 10**6)


class _Output(io.RawIOBase):
    def __init__(self, file: Any, name: str) -> None:
        self._file, self._name = file, name

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with _as_os_error(self._name):
            return int(self._file.write(bytes(data)))

    def close(self) -> None:
        if not self.closed:
            super().close()
            with _as_os_error(self._name):
                try:
                    self._file.hsync()  # closing alone leaves it in the data nodes' memory
                except RuntimeError as error:
                    if "erasure-coded" not in str(error):  # which HDFS cannot sync
                        raise
                self._file.close()
