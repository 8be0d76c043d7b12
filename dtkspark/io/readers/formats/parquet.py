"""Parquet. Offsets and splits count rows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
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
SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
SPARK_TYPE = b"dtkspark.spark_type"
"""In a field's metadata: the Spark SQL type, as JSON, of a column whose Parquet type does not tell it."""

_ONLY_IN_SPARK = re.compile(r'"(?:type|\w+Type)": "(?:interval|variant|udt|geometry|geography|time\()')
_BATCH_BYTES = 2**22
_UNREADABLE = object()


def _open(file: Any) -> Any:
    # With a buffer, a huge row group is streamed and not loaded whole. INT96 in nanoseconds ends in 2262.
    return pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us")


def sniff(file: Any, options: ReadOptions) -> tuple[Layout, int]:
    """The layout, and the estimated bytes of all records."""
    table = _open(file)
    schema, rows = table.schema_arrow, table.metadata.num_rows
    columns = choose_columns(schema.names, options)
    batch = next(table.iter_batches(200, columns=list(dict.fromkeys(columns)), use_threads=False), None)
    cells = [] if batch is None else _cells(batch.column(columns[0]))
    layout = table_layout(columns, schema.names, [cell for cell in cells if cell is not _UNREADABLE])
    # Sizes in the footer are those after dictionary encoding, which hides repeated text.
    length = rows * (sum(len(str(cell)) + 1 for cell in cells) // max(len(cells), 1))
    types = _kept_fields(file, table) if options.keep else ()
    return replace(layout, rows=rows, row_groups=table.num_row_groups, types=types), length


def _kept_fields(file: Any, table: Any) -> tuple[pa.Field, ...]:
    """Each column as it would be kept."""
    spark_types = {}
    with suppress(KeyError, TypeError, ValueError):
        spark_schema = json.loads(table.metadata.metadata[SPARK_SCHEMA])
        spark_types = {field["name"]: field["type"] for field in spark_schema["fields"]}
    uncoerced = pq.ParquetFile(file, metadata=table.metadata).schema_arrow
    fields = []
    for field, plain in zip(table.schema_arrow, uncoerced.types, strict=True):
        kind, metadata = field.type.value_type if pa.types.is_dictionary(field.type) else field.type, None
        if spark_type := spark_types.get(field.name):
            kind = _in_utc(kind, plain) if field.type != plain else kind
            if _ONLY_IN_SPARK.search(json.dumps({"type": spark_type})):
                metadata = {SPARK_TYPE: json.dumps(spark_type)}
        fields.append(pa.field(field.name, kind, metadata=metadata))
    return tuple(fields)


def _in_utc(kind: pa.DataType, uncoerced: pa.DataType) -> pa.DataType:
    """INT96, which is where the two types differ, states no zone. In Spark's files it is UTC."""
    if kind == uncoerced:
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", "UTC")
    fields = [kind.field(index) for index in range(kind.num_fields)]
    fields = [each.with_type(_in_utc(each.type, uncoerced.field(i).type)) for i, each in enumerate(fields)]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    return pa.map_(*fields[0].type) if pa.types.is_map(kind) else pa.list_(fields[0])


def _cells(column: Any) -> list[Any]:
    """Python values. Writers such as Impala store strings as plain bytes."""
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        column = column.cast(pa.large_binary()).view(pa.large_string())
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):
        return list(map(_cell, column))


def _cell(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):
        return _UNREADABLE


def _kept_cells(column: Any) -> list[Any]:
    """Python values, but Arrow's own for a time that Python cannot hold, such as one after 9999."""
    if "time64[ns]" in str(column.type):
        return list(column)
    try:
        return list(column.to_pylist())
    except (ValueError, OverflowError):
        return list(map(_kept_cell, column))


def _kept_cell(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except UnicodeError:
        return _UNREADABLE
    except (ValueError, OverflowError):
        return scalar


def read(source: Source, start: int, end: int, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = source.layout
    value_of = cell_reader(layout, options)
    row = start
    for batch in _batches(source, start, end):
        records = zip(*[_cells(batch.column(name)) for name in layout.columns], strict=True)
        kept_columns = [_kept_cells(batch.column(name)) for name in layout.kept]
        kept_rows = zip(*kept_columns, strict=True) if kept_columns else [()] * batch.num_rows
        for cells, kept in zip(records, kept_rows, strict=True):
            try:
                if any(cell is _UNREADABLE for cell in cells + kept):
                    raise RecordError("a cell is not valid UTF-8; rewrite it")
                yield Record(row, row - start, value_of(*cells), kept)
            except RecordError as error:
                shown = [str(cell) for cell in cells if cell is not None and cell is not _UNREADABLE]
                yield reject((row, row - start, "\t".join(shown)), error)
            row += 1


def _cast(batch: Any, types: dict[str, pa.DataType]) -> Any:
    for position, name in enumerate(batch.schema.names):
        if name in types:
            batch = batch.set_column(position, name, batch.column(position).cast(types[name]))
    return batch


def _batches(source: Source, start: int, end: int) -> Iterator[Any]:
    layout = source.layout
    names = list(dict.fromkeys(layout.columns + layout.kept))
    batch_rows = min(max(_BATCH_BYTES * layout.rows // max(source.length, 1), 1), 4096)
    with open_file(source.name, source.size) as file:
        table = _open(file)
        zoned = (
            {f.name: f.type for f in _kept_fields(file, table) if "tz=UTC" in str(f.type)}
            if layout.kept
            else {}
        )
        group_end = 0
        for group in range(table.num_row_groups):
            row, group_end = group_end, group_end + table.metadata.row_group(group).num_rows
            if group_end <= start or row >= end:
                continue
            for batch in table.iter_batches(batch_rows, [group], names, use_threads=False):
                if row + batch.num_rows > start:
                    yield _cast(batch, zoned)[max(start - row, 0) : end - row]
                row += batch.num_rows
                if row >= end:
                    return
            if row != group_end:
                raise OSError(f"row group {group} does not hold the rows that the footer states")
