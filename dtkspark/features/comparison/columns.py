"""A matrix of documents by features, written by rows and read by columns, so it need not fit in memory."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import IO

import numpy as np
from scipy.sparse import coo_matrix, csc_matrix, csr_matrix

from dtkspark.pipeline.groups import Ints

ENTRIES_AT_ONCE = 2**22
_ENTRY = np.dtype([("row", "i4"), ("column", "i4"), ("value", "f8")])


class ColumnStore:
    def __init__(self, file: IO[bytes], width: int, entries: int) -> None:
        """``entries`` is about how many will be added."""
        self._file, self._width, self._rows = file, width, 0
        n_slices = min(max(math.ceil(entries / ENTRIES_AT_ONCE), 1), max(width, 1))
        self._pieces: list[list[tuple[int, int]]] = [[] for _ in range(n_slices)]
        """The start and size in the file of each slice's pieces. Of n slices, each has every nth column."""

    def add(self, block: csr_matrix) -> None:
        found, n_slices = block.tocoo(), len(self._pieces)
        entries = np.empty(found.nnz, _ENTRY)
        entries["row"], entries["value"] = found.row + self._rows, found.data
        entries["column"], slices = np.divmod(found.col, n_slices)
        ends = np.bincount(slices, minlength=n_slices).cumsum()
        parts = np.split(entries[np.argsort(slices, kind="stable")], ends[:-1])
        for pieces, part in zip(self._pieces, parts, strict=True):
            pieces.append((self._file.tell(), self._file.write(part.tobytes())))
        self._rows += block.shape[0]

    def slices(self) -> Iterator[tuple[Ints, csc_matrix]]:
        """Some columns at a time: their numbers, and their values in all rows."""
        for first, pieces in enumerate(self._pieces):
            columns = np.arange(first, self._width, len(self._pieces))
            entries = np.frombuffer(b"".join(self._read(*piece) for piece in pieces), _ENTRY)
            arrays = entries["value"], (entries["row"], entries["column"])
            yield columns, coo_matrix(arrays, (self._rows, len(columns))).tocsc()

    def _read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        return self._file.read(size)
