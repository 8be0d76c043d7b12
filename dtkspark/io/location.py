"""One way to name a file or folder, on the local disk or behind a URI."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from pyarrow import ArrowException
from pyarrow import fs as arrow_fs

from dtkspark.errors import DtkError, MachineFailure, StoreFailure
from dtkspark.io.stores import azure, gcs, hdfs, local, s3
from dtkspark.io.stores.base import Location

PathLike = str | os.PathLike[str]

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|(?=/))(.*)", re.DOTALL)  # Hadoop prints file:/a
_SIGNED = re.compile(r"[?&](?:sig|x-amz-signature|x-goog-signature)=", re.IGNORECASE)
# Given a URI's scheme and authority, each returns the top of that store, whose name and path end in no slash.
_ROOTS: dict[str, Callable[[str, str], Location]] = {
    "s3": s3.root,
    "s3a": s3.root,
    "gs": gcs.root,
    "gcs": gcs.root,
    "abfs": azure.root,
    "abfss": azure.root,
    "hdfs": hdfs.root,
    "viewfs": hdfs.root,
}


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """One path or several, as a list. ``locate`` refuses an item that is no path."""
    is_one = isinstance(paths, str | bytes | io.IOBase) or not isinstance(paths, Iterable)
    return [paths] if is_one else list(paths)  # type: ignore[list-item, arg-type]


def is_remote(name: str) -> bool:
    uri = _URI.fullmatch(name)
    return uri is not None and uri[1].lower() != "file"


def locate(name: PathLike | Location) -> Location:
    """Resolve a local path, or a file:, s3://, gs://, abfss:// or hdfs:// URI."""
    if isinstance(name, Location):
        return name
    if not isinstance(name, str | os.PathLike):
        raise DtkError(f"expected a path as a string or a Path, not {type(name).__name__}")
    name = os.fsdecode(name)
    if not name:
        raise DtkError("a path is empty; name a file or folder")
    uri = _URI.fullmatch(name)
    if uri is None or not is_remote(name):
        path = local.path_of_file_uri(name, uri[2], uri[3]) if uri else name
        return local.at(os.path.abspath(os.path.expanduser(path)))
    if local.SURROGATE.search(name):
        raise DtkError(f"{name!a}: a URI must be UTF-8; rename the file")
    if _SIGNED.search(name):  # which is not echoed, nor stored in a vector folder
        raise DtkError("a URI holds a signature; write it without, and put credentials in the environment")
    scheme, authority, path = uri[1].lower(), uri[2] or "", uri[3].rstrip("/")
    try:
        root = _ROOTS.get(scheme, _any_root)(scheme, authority)
    except StoreFailure as failure:
        raise MachineFailure(str(failure)) from None
    except (ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise DtkError(
            f"{name}: pyarrow cannot open this file system ({cause}). Use a local path, s3://, gs://, "
            "abfss:// or hdfs://. Vector output may also go through --writer spark."
        ) from None
    return replace(root, name=root.name + path, path=root.path + path)


@cache
def _any_root(scheme: str, authority: str) -> Location:
    fs, path = arrow_fs.FileSystem.from_uri(f"{scheme}://{authority}/")
    return Location(f"{scheme}://{authority}", fs, path.rstrip("/"))
