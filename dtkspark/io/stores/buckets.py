"""What object stores have in common. They hold objects with slashes in their names, and no real folders.

Nothing here needs a right on the bucket itself, or outside the folder that the user named.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar, TypeVar

from pyarrow.fs import FileInfo, FileSelector, FileType

from dtkspark.errors import DtkError
from dtkspark.io.stores import faults
from dtkspark.io.stores.base import Location

T = TypeVar("T")


class InBucket(Location):
    credentials: ClassVar[str]
    """Where they come from, for messages."""

    def info(self) -> FileInfo:
        """An object's own record cannot be trusted to rule out a folder, so a listing has the last word.

        Some tools mark a folder with an empty object. pyarrow overlooks a folder on Azure that has a
        sibling such as ``name-2``, and one on Google's store whose listing fails.
        """
        try:
            info = self._ask("look up", super().info)
        except faults.Denied:  # a role for folder/* may not ask about folder, nor about the bucket
            if not self._listed() and not self._is_bucket and self._is_listed_by_parent():
                raise
            info = FileInfo(self.path, FileType.Directory if self._is_bucket else FileType.NotFound)
        is_in_doubt = info.type == FileType.NotFound or (info.is_file and not info.size)
        return FileInfo(self.path, FileType.Directory) if is_in_doubt and self._listed() else info

    def entries(self) -> dict[str, FileInfo]:
        found: dict[str, FileInfo] = {}
        for info in self._listed():
            name, slash, _ = info.path[len(self.path) + 1 :].partition("/")
            if not name:
                raise DtkError(f"{self} holds an object with // in its name, which cannot be read; rename it")
            entry = FileInfo(f"{self.path}/{name}", FileType.Directory) if slash else info
            other = found.setdefault(name, entry)
            if other.type != entry.type:
                if other.size or entry.size:
                    raise DtkError(f"{self / name} is both a file and a folder; rename one of them")
                found[name] = entry if other.is_file else other
        return dict(sorted(found.items()))

    def make_folder(self) -> None:
        """A folder comes into being with its first object."""

    def check_can_write(self) -> None:
        trial = self / f".dtkspark-{uuid.uuid4().hex[:8]}.tmp"
        try:
            with trial.open_output():
                pass
            trial.delete()
        except faults.Denied as denial:
            raise DtkError(str(denial).replace(trial.name, self.name)) from None

    def delete(self) -> None:
        # Also not found: what a request deleted before its answer was lost, and a marker that never was.
        with suppress(FileNotFoundError):
            if not self._is_bucket:
                self._ask("delete", super().delete)

    def move_to(self, target: Location) -> None:
        try:
            self._ask("move", lambda: self._move(target))
        except FileNotFoundError:  # as when the deletion is sent twice
            if self.exists() or not target.exists():
                raise

    @contextmanager
    def open_input(self) -> Iterator[Any]:
        with self._request("read"), self._ask("read", super().open_input) as stream:
            yield stream

    @contextmanager
    def open_output(self) -> Iterator[Any]:
        try:
            stream = self._ask("write", super().open_output)
        except FileNotFoundError:
            bucket = self.path.partition("/")[0]
            raise DtkError(
                f"cannot write {self.parent}: there is no bucket {bucket}; check the name, or create it"
            ) from None
        with self._request("write"), stream:
            yield stream

    def write_bytes(self, data: bytes) -> None:
        with self.open_output() as stream:  # the store publishes only whole objects
            stream.write(data)

    def _move(self, target: Location) -> None:
        super().move_to(target)

    def _selector(self) -> FileSelector:
        return FileSelector(self.path, allow_not_found=True)

    def _listed(self) -> list[FileInfo]:
        with suppress(FileNotFoundError):
            return list(self._ask("list", lambda: self.fs.get_file_info(self._selector())))
        return []

    def _is_listed_by_parent(self) -> bool:
        with suppress(faults.Denied):
            return self.path.rpartition("/")[2] in self.parent.entries()
        return False

    @property
    def _is_bucket(self) -> bool:
        return "/" not in self.path

    def _ask(self, verb: str, action: Callable[[], T]) -> T:
        """``action`` is safe to repeat."""
        with self._request(verb):
            return action()

    def _request(self, verb: str) -> AbstractContextManager[None]:
        bucket = "/".join(self.name.split("/")[:3])
        return faults.explained(bucket, f"{verb} {self}", self.credentials)


def check_bucket_name(scheme: str, authority: str) -> None:
    if not authority or "@" in authority:
        # The name is not echoed, nor stored in a vector folder, since it may hold a secret.
        raise DtkError(f"write the URI as {scheme}://BUCKET/PATH, and put credentials in the environment")
