"""The local disk, by a path or a file: URI."""

from __future__ import annotations

import errno
import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn
from urllib.parse import quote, unquote

from pyarrow import OSFile
from pyarrow import fs as arrow_fs
from pyarrow.fs import FileType

from dtkspark.errors import DtkError
from dtkspark.io.stores.base import Location

SURROGATE = re.compile("[\ud800-\udfff]")  # how Python shows the bytes of a name that are not UTF-8
_DISK = arrow_fs.LocalFileSystem()
_CANNOT_SYNC = errno.EINVAL, errno.ENOTSUP, errno.EACCES  # some mounts, and folders that may not be read


def sync(path: str) -> None:
    """Wait until a file's content, or the names in a folder, are on the disk."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC:
            raise


class _Local(Location):
    def __truediv__(self, child: str) -> Location:
        return at(os.path.join(self.path, child))

    @property
    def parent(self) -> Location:
        return at(os.path.dirname(self.path))

    @property
    def is_local(self) -> bool:
        return True

    def _entries_not_in_utf8(self) -> dict[str, arrow_fs.FileInfo]:
        return _ByteNamed(self.name, self.fs, self.path).entries()

    def make_folder(self) -> None:
        if not self.is_folder():
            if not self.parent.exists():
                self.parent.make_folder()
            super().make_folder()
            sync(self.parent.path)

    def delete(self) -> None:
        if self.exists():
            super().delete()
            sync(self.parent.path)

    def move_to(self, target: Location) -> None:
        with suppress(OSError):  # there may be no such file, or no modes on this mount
            shutil.copymode(target.path, self.path)  # one that the user has made private stays so
        super().move_to(target)
        for folder in dict.fromkeys([target.parent.path, self.parent.path]):
            sync(folder)

    def adopt(self, like: Location) -> None:
        with suppress(OSError):  # it may belong to a Spark Connect server's account
            shutil.copymode(like.path, self.path)
        sync(self.path)

    @contextmanager
    def open_output(self) -> Iterator[Any]:
        with super().open_output() as stream:
            yield stream
        sync(self.path)

    def check_can_write(self) -> None:
        nearest = self.path
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK | os.X_OK):
            raise DtkError(f"cannot write {self}: {nearest} is not a writable folder; choose another path")


class _ByteNamed(_Local):
    """A local path that is not UTF-8, which pyarrow cannot name. It can be read, under a file:// URI."""

    def info(self) -> arrow_fs.FileInfo:
        if os.path.isfile(self.path):
            stat = os.stat(self.path)
            return arrow_fs.FileInfo(self.name, FileType.File, size=stat.st_size, mtime_ns=stat.st_mtime_ns)
        other = FileType.Unknown if os.path.exists(self.path) else FileType.NotFound
        return arrow_fs.FileInfo(self.name, FileType.Directory if os.path.isdir(self.path) else other)

    def entries(self) -> dict[str, arrow_fs.FileInfo]:
        names = sorted(os.listdir(self.path)) if self.exists() else []
        return {name: (self / name).info() for name in names}

    def open_input(self) -> Any:
        return OSFile(os.fsencode(self.path))

    def check_can_write(self) -> NoReturn:
        raise DtkError(f"cannot write {self}: its name is not UTF-8; choose another path")

    make_folder = open_output = delete = check_can_write


def at(path: str) -> Location:
    if SURROGATE.search(path):
        return _ByteNamed(f"file://{quote(os.fsencode(path), safe='/=')}", _DISK, path)
    return _Local(path, _DISK, path)


def path_of_file_uri(name: str, host: str | None, path: str) -> str:
    if host and host.lower() not in ("localhost", "127.0.0.1", socket.gethostname().lower()):
        raise DtkError(f"{name} names the machine {host!r}; write a local path as file:///PATH")
    # A URI escapes its path, but Hadoop prints it as it is, and Hive puts % in the names of folders.
    decoded = unquote(path, errors="surrogateescape")
    return path if os.path.exists(path) and not os.path.exists(decoded) else decoded
