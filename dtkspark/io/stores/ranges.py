"""A seekable file, from a client that reads any range of bytes."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from typing import Any

import pyarrow as pa

_BUFFER_BYTES = 2**16  # each read is a request


def ranged_file(size: int, read_range: Callable[[int, int], bytes]) -> pa.PythonFile:
    """``read_range(offset, count)`` is never asked for more than the file has."""
    return pa.PythonFile(io.BufferedReader(_Ranges(size, read_range), _BUFFER_BYTES), "r")


class _Ranges(io.RawIOBase):
    def __init__(self, size: int, read_range: Callable[[int, int], bytes]) -> None:
        self._size, self._read_range, self._position = size, read_range, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        count = min(most, self._size - self._position)
        data = self._read_range(self._position, count) if count > 0 else b""
        self._position += len(data)
        return data
