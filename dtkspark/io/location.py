"""One way to name a file or folder, on the local disk or behind a URI."""

from __future__ import annotations

import io
import json
import os
import re
import socket
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NoReturn
from urllib.parse import quote, unquote

from pyarrow import ArrowException, OSFile
from pyarrow import fs as arrow_fs
from pyarrow.fs import FileType

from dtkspark.errors import DtkError

PathLike = str | os.PathLike[str]

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|(?=/))(.*)", re.DOTALL)  # Hadoop prints file:/a
_BUCKET_SCHEMES = ("s3", "s3a", "gs", "gcs")
_SURROGATE = re.compile("[\ud800-\udfff]")  # how Python shows the bytes of a name that are not UTF-8
_LOCAL = arrow_fs.LocalFileSystem()


@dataclass(frozen=True)
class Location:
    """``name`` is an absolute path or a URI. It is what users see, and what workers pass to ``locate``."""

    name: str
    fs: arrow_fs.FileSystem
    path: str

    def __str__(self) -> str:
        return self.name

    def __truediv__(self, child: str) -> Location:
        if self.is_local:
            return _local(os.path.join(self.path, child))
        return replace(self, name=f"{self.name.rstrip('/')}/{child}", path=f"{self.path.rstrip('/')}/{child}")

    @property
    def parent(self) -> Location:
        if self.is_local:
            return _local(os.path.dirname(self.path))
        name, path = (each.rpartition("/")[0] or "/" for each in (self.name, self.path))
        return replace(self, name=name, path=path)

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, arrow_fs.LocalFileSystem)

    def info(self) -> arrow_fs.FileInfo:
        return self.fs.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == FileType.Directory)

    def entries(self) -> dict[str, arrow_fs.FileInfo]:
        """What this folder holds, by name, sorted. Empty if there is no such folder."""
        found = self.fs.get_file_info(arrow_fs.FileSelector(self.path, allow_not_found=True))
        try:
            return {info.base_name: info for info in sorted(found, key=lambda info: info.base_name)}
        except UnicodeError:
            if not self.is_local:
                raise DtkError(f"{self} holds a file whose name is not UTF-8; rename it") from None
            return _ByteNamed(self.name, self.fs, self.path).entries()

    def make_folder(self) -> None:
        if self._is_object_store:
            bucket = self.path.partition("/")[0]
            # pyarrow would create it, or advise an option that does.
            if self.fs.get_file_info(bucket).type == FileType.NotFound:
                raise DtkError(
                    f"cannot write {self}: there is no bucket {bucket}; check the name, or create it"
                )
        self.fs.create_dir(self.path)

    def check_can_write(self) -> None:
        """Find out before a long job, not after it, that this folder cannot be made or written."""
        if not self.is_local:
            self.make_folder()
            return
        nearest = self.path
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK | os.X_OK):
            raise DtkError(f"cannot write {self}: {nearest} is not a writable folder; choose another path")

    def delete(self) -> None:
        """Remove this file or folder, if it is there."""
        if self.is_folder():
            self.fs.delete_dir(self.path)
        elif self.exists():
            self.fs.delete_file(self.path)

    def move_to(self, target: Location) -> None:
        self.fs.move(self.path, target.path)

    def open_input(self) -> Any:
        """A seekable binary file. It is never decompressed."""
        return self.fs.open_input_file(self.path)

    def open_output(self) -> Any:
        return self.fs.open_output_stream(self.path, compression=None)

    def read_bytes(self) -> bytes:
        with self.open_input() as stream:
            return bytes(stream.read())

    def write_bytes(self, data: bytes) -> None:
        """Write the whole file or nothing: a reader never sees part of it."""
        suffix = f".{uuid.uuid4().hex[:8]}.tmp"
        draft = replace(self, name=self.name + suffix, path=self.path + suffix)
        direct = self._is_object_store  # which publishes only whole files
        try:
            with (self if direct else draft).open_output() as stream:
                stream.write(data)
            if not direct:
                draft.move_to(self)
        except OSError:
            with suppress(OSError):
                draft.delete()
            raise

    @property
    def _is_object_store(self) -> bool:
        return self.fs.type_name in ("s3", "gcs", "abfs")

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, value: Any) -> None:
        self.write_bytes(json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")


class _ByteNamed(Location):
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


def _local(path: str) -> Location:
    if _SURROGATE.search(path):
        return _ByteNamed(f"file://{quote(os.fsencode(path), safe='/=')}", _LOCAL, path)
    return Location(path, _LOCAL, path)


def _path_of_file_uri(name: str, host: str | None, path: str) -> str:
    if host and host.lower() not in ("localhost", "127.0.0.1", socket.gethostname().lower()):
        raise DtkError(f"{name} names the machine {host!r}; write a local path as file:///PATH")
    # A URI escapes its path, but Hadoop prints it as it is, and Hive puts % in the names of folders.
    decoded = unquote(path, errors="surrogateescape")
    return path if os.path.exists(path) and not os.path.exists(decoded) else decoded


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """One path or several, as a list. ``locate`` refuses an item that is no path."""
    is_one = isinstance(paths, str | bytes | io.IOBase) or not isinstance(paths, Iterable)
    return [paths] if is_one else list(paths)  # type: ignore[list-item, arg-type]


def is_remote(name: str) -> bool:
    uri = _URI.fullmatch(name)
    return uri is not None and uri[1].lower() != "file"


def locate(name: PathLike | Location) -> Location:
    """Resolve a local path, or a file:, s3://, gs:// or hdfs:// URI."""
    if isinstance(name, Location):
        return name
    if not isinstance(name, str | os.PathLike):
        raise DtkError(f"expected a path as a string or a Path, not {type(name).__name__}")
    name = os.fsdecode(name)
    if not name:
        raise DtkError("a path is empty; name a file or folder")
    uri = _URI.fullmatch(name)
    if uri is None or not is_remote(name):
        path = _path_of_file_uri(name, uri[2], uri[3]) if uri else name
        return _local(os.path.abspath(os.path.expanduser(path)))
    if _SURROGATE.search(name):
        raise DtkError(f"{name!a}: a URI must be UTF-8; rename the file")
    scheme, authority, path = uri[1].lower(), uri[2] or "", uri[3].rstrip("/")
    if scheme in _BUCKET_SCHEMES and (not authority or "@" in authority):
        # The name is not echoed, nor stored in a vector folder, since it may hold a secret.
        raise DtkError(f"write the URI as {scheme}://BUCKET/PATH, and put credentials in the environment")
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    try:
        fs, root = _remote_root(scheme, authority, endpoint)
    except (ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise DtkError(
            f"{name}: pyarrow cannot open this file system ({cause}). Use a local path, s3://, gs://, or "
            "hdfs:// with libhdfs installed. Vector output may also go through --writer spark."
        ) from None
    return Location(f"{scheme}://{authority}{path}", fs, root.rstrip("/") + path)


@cache
def _remote_root(scheme: str, authority: str, s3_endpoint: str | None) -> tuple[arrow_fs.FileSystem, str]:
    is_s3 = scheme in ("s3", "s3a")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if is_s3 and (s3_endpoint or region):
        # from_uri would ask Amazon for the bucket's region, even when the store is elsewhere.
        return arrow_fs.S3FileSystem(endpoint_override=s3_endpoint, region=region or "us-east-1"), authority
    fs, root = arrow_fs.FileSystem.from_uri(f"{'s3' if is_s3 else scheme}://{authority}/")
    return fs, root
