"""What every store offers, in terms of a pyarrow file system. A store overrides what it does otherwise."""

from __future__ import annotations

import json
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pyarrow import fs as arrow_fs
from pyarrow.fs import FileType

from dtkspark.errors import DtkError


@dataclass(frozen=True)
class Location:
    """``name`` is an absolute path or a URI. It is what users see, and what workers pass to ``locate``.

    What a method has done outlasts a power cut: a closed file's content, a move, a deletion, a new folder.
    Only the name of a file from ``open_output`` has to wait, until the next move or deletion in its folder.
    """

    name: str
    fs: arrow_fs.FileSystem
    path: str

    def __str__(self) -> str:
        return self.name

    def __truediv__(self, child: str) -> Location:
        return replace(self, name=f"{self.name.rstrip('/')}/{child}", path=f"{self.path.rstrip('/')}/{child}")

    @property
    def parent(self) -> Location:
        name, path = (each.rpartition("/")[0] or "/" for each in (self.name, self.path))
        return replace(self, name=name, path=path)

    @property
    def is_local(self) -> bool:
        return False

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
            return self._entries_not_in_utf8()

    def _entries_not_in_utf8(self) -> dict[str, arrow_fs.FileInfo]:
        raise DtkError(f"{self} holds a file whose name is not UTF-8; rename it") from None

    def make_folder(self) -> None:
        self.fs.create_dir(self.path)

    def check_can_write(self) -> None:
        """Find out before a long job, not after it, that this folder cannot be made or written."""
        self.make_folder()

    def delete(self) -> None:
        """Remove this file or folder, if it is there."""
        if self.is_folder():
            self.fs.delete_dir(self.path)
        elif self.exists():
            self.fs.delete_file(self.path)

    def move_to(self, target: Location) -> None:
        self.fs.move(self.path, target.path)

    def adopt(self, like: Location) -> None:
        """Make a file that another program wrote as durable as one of ours, and as private as ``like``."""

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
        try:
            with draft.open_output() as stream:
                stream.write(data)
            draft.move_to(self)
        except OSError:
            with suppress(OSError):
                draft.delete()
            raise

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, value: Any) -> None:
        self.write_bytes(json.dumps(value, indent=1, allow_nan=False).encode() + b"\n")
