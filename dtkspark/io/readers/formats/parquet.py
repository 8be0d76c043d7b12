"""Parquet. Offsets and splits count rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dtkspark.errors import RecordError
from dtkspark.io.readers.formats.tabular import cell_reader, choose_columns, table_layout
from dtkspark.io.readers.layout import Layout, Source
from dtkspark.io.readers.lines import reject
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.io.readers.streams import open_file

MAGIC = b"PAR1"

_BATCH_BYTES = 2**22
_UNREADABLE = object()


def _open(file: Any) -> Any:
    # With a buffer, a huge row group is streamed and not loaded whole.
    return pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)


def sniff(file: Any, options: ReadOptions) -> tuple[Layout, int, list[pa.DataType]]:
    """The layout, the estimated bytes of all records, and the types of the kept columns."""
    table = _open(file)
    schema, rows = table.schema_arrow, table.metadata.num_rows
    columns = choose_columns(schema.names, options)
    batch = next(table.iter_batches(200, columns=list(dict.fromkeys(columns)), use_threads=False), None)
    cells = [] if batch is None else _cells(batch.column(columns[0]))
    layout = table_layout(columns, schema.names, [cell for cell in cells if cell is not _UNREADABLE], options)
    # Sizes in the footer are those after dictionary encoding, which hides repeated text.
    length = rows * (sum(len(str(cell)) + 1 for cell in cells) // max(len(cells), 1))
    types = [schema.field(name).type for name in layout.kept]
    types = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in types]
    return replace(layout, rows=rows, row_groups=table.num_row_groups), length, types


def _cells(column: Any, as_text: bool = True) -> list[Any]:
    """Python values. Writers such as Impala store strings as plain bytes."""
    try:
        cells = column.to_pylist()
    except (ValueError, OverflowError):
        cells = [_cell(scalar) for scalar in column]
    if as_text and (pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)):
        return [_cell(scalar) for scalar in column.cast(pa.large_binary()).view(pa.large_string())]
    return list(cells)


def _cell(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):
        return _UNREADABLE


def read(source: Source, start: int, end: int, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = source.layout
    value_of = cell_reader(layout, options)
    row = start
    for batch in _batches(source, start, end):
        records = zip(*[_cells(batch.column(name)) for name in layout.columns], strict=True)
        kept_columns = [_cells(batch.column(name), as_text=False) for name in layout.kept]
        kept_rows = zip(*kept_columns, strict=True) if kept_columns else [()] * batch.num_rows
        for cells, kept in zip(records, kept_rows, strict=True):
            try:
                if _UNREADABLE in cells or _UNREADABLE in kept:
                    raise RecordError("a cell is not valid UTF-8, or out of range for its type; rewrite it")
                yield Record(row, row - start, value_of(*cells), kept)
            except RecordError as error:
                shown = [str(cell) for cell in cells if cell is not None and cell is not _UNREADABLE]
                yield reject((row, row - start, "\t".join(shown)), error)
            row += 1


def _batches(source: Source, start: int, end: int) -> Iterator[Any]:
    layout = source.layout
    names = list(dict.fromkeys(layout.columns + layout.kept))
    batch_rows = min(max(_BATCH_BYTES * layout.rows // max(source.length, 1), 1), 4096)
    with open_file(source.name, source.size) as file:
        table = _open(file)
        group_end = 0
        for group in range(table.num_row_groups):
            row, group_end = group_end, group_end + table.metadata.row_group(group).num_rows
            if group_end <= start or row >= end:
                continue
            for batch in table.iter_batches(batch_rows, [group], names, use_threads=False):
                if row + batch.num_rows > start:
                    yield batch[max(start - row, 0) : end - row]
                row += batch.num_rows
                if row >= end:
                    return
            if row != group_end:
                raise OSError(f"row group {group} does not hold the rows that the footer states")
