"""CSV and spreadsheets, in which a user's text is never taken for a formula."""

from __future__ import annotations

import csv
import io
import json
import math
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.messages.plurals import counted

MAX_SHEET_ROWS = 2**20
_MAX_CELL_UNITS = 2**15 - 1
_MAX_EXACT = 10**15  # a spreadsheet keeps 15 digits
_FORMULA = re.compile(r"(?![-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\Z)(?:[-+@\t\r]|\s*=)", re.ASCII)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_csv(folder: VectorFolder, stream: Any) -> None:
    _write_csv(_batches(folder), stream)


def as_csv(table: pa.Table) -> bytes:
    stream = io.BytesIO()
    _write_csv([[table.column_names], list(zip(*map(_cells, table.columns), strict=True))], stream)
    return stream.getvalue()


def _write_csv(batches: Iterable[Sequence[Sequence[Any]]], stream: Any) -> None:
    """UTF-8 with a byte-order mark, without which Excel would garble it."""
    stream.write("\ufeff".encode())
    for rows in batches:
        text = io.StringIO()
        csv.writer(text).writerows([_defused(cell) for cell in row] for row in rows)
        stream.write(text.getvalue().encode())


def write_xlsx(folder: VectorFolder, stream: Any) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if folder.rows >= MAX_SHEET_ROWS:
        raise DtkError(f"{folder.rows:,} rows are more than a spreadsheet holds; write FILE.csv or a folder")
    book, n_cut = Workbook(write_only=True), 0
    sheet = book.create_sheet("dtkspark")
    sheet.freeze_panes = "A2"

    def as_cell(value: Any) -> Any:
        nonlocal n_cut
        if not isinstance(value, str) and (value is None or _fits_a_sheet(value)):
            return value
        units = _NOT_XML.sub("\ufffd", str(value)).encode("utf-16-le")
        n_cut += len(units) > 2 * _MAX_CELL_UNITS
        cell = WriteOnlyCell(sheet, units[: 2 * _MAX_CELL_UNITS].decode("utf-16-le", "ignore"))
        cell.data_type = "s"
        return cell

    for rows in _batches(folder):
        for row in rows:
            sheet.append(list(map(as_cell, row)))
    with tempfile.TemporaryFile() as file:  # a zip file must seek, which a remote one cannot
        book.save(file)
        file.seek(0)
        shutil.copyfileobj(file, stream)
    if n_cut:
        message = (
            f"{counted(n_cut, 'cell')} had to be cut at {_MAX_CELL_UNITS:,} characters; FILE.csv has no limit"
        )
        warnings.warn(message, DtkWarning, stacklevel=2)


def _defused(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _fits_a_sheet(number: float) -> bool:
    return math.isfinite(number) if isinstance(number, float) else abs(number) < _MAX_EXACT


def _batches(folder: VectorFolder) -> Iterator[Sequence[Sequence[Any]]]:
    """The header, and then the rows, whose cells are numbers, strings or None."""
    with folder.open_part(folder.parts[0]) as part:
        names = part.schema_arrow.names
    yield [names]
    for table in folder.tables():
        yield list(zip(*map(_cells, table.columns), strict=True))


def _cells(column: pa.ChunkedArray) -> list[Any]:
    kind = column.type
    if pa.types.is_temporal(kind) or pa.types.is_decimal(kind):
        column = column.cast(pa.string())
    return [
        cell
        if isinstance(cell, str | int | float | None)
        else json.dumps(cell, ensure_ascii=False, default=str)
        for cell in column.to_pylist()
    ]
