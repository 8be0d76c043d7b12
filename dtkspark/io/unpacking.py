"""Refuse a small file that would fill the memory once a library has loaded it."""

from __future__ import annotations

import io
import re
import zipfile

from dtkspark.errors import DtkError

MAX_BYTES = 2**28
MAX_CELLS = 2**25
_FILLED_CELL = re.compile(
    rb"""<(?:\w{1,20}:)?c\s[^<>]{0,200}?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]{0,200}(?<!/)>\s*+<(?!/)"""
)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise DtkError(f"it holds {size:,} bytes, and the limit is {MAX_BYTES:,}; save it as JSON Lines")


def check_unpacked(file: io.BytesIO) -> None:
    """For a spreadsheet or a Word file, most of which are zip files."""
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        check_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            if "worksheets/" in name:
                _check_extent(archive.read(name))
    file.seek(0)


def _check_extent(sheet: bytes) -> None:
    """A sheet is loaded as a full grid, however few of its cells are filled."""
    columns, rows = {b"A"}, 1
    for cell in _FILLED_CELL.finditer(sheet):
        columns.add(cell[1].upper())
        rows = max(rows, int(cell[2]))
    last, width = max(columns, key=lambda name: (len(name), name)), 0
    for letter in last:
        width = 26 * width + letter - ord("A") + 1
    if width * rows > MAX_CELLS:
        raise DtkError(
            f"a sheet reaches column {last.decode()} and row {rows:,}, which is over {MAX_CELLS:,} cells; "
            "delete any stray cells, or save it as CSV"
        )
