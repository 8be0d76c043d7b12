"""Parquet. Offsets and splits count rows."""

import json
import re
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats.tabular import Row, choose_columns, table_layout
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.streams import open_file

MAGIC = (b"PAR1\x15", b"PAR1\x00")
SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
SPARK_TYPE = b"dtkspark.spark_type"
"""In a field's metadata: the Spark SQL type, as JSON, of a column whose Parquet type does not tell it."""

_ONLY_IN_SPARK = re.compile(r'"(?:type|\w+Type)": "(?:interval|variant|udt|geometry|geography|time\()')
_BATCH_BYTES = 2**22
# With a buffer, a huge row group is streamed and not loaded whole. INT96 in nanoseconds ends in 2262.
_SETTINGS = {"buffer_size": 2**20, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
_open = partial(pq.ParquetFile, page_checksum_verification=True, **_SETTINGS)


def sniff(source: Source, file: Any, options: ReadOptions) -> Source:
    if options.format not in ("auto", "parquet"):
        raise DtkError(f"this is Parquet; drop --format {options.format}, and use --column")
    table = _open(file)
    names, rows = [field.name for field in _flattened(table.schema_arrow)], table.metadata.num_rows
    columns = choose_columns(names, options)
    batch = next(table.iter_batches(200, columns=list(dict.fromkeys(columns)), use_threads=False), None)
    cells = [] if batch is None else _cells(_column(pa.table(batch), columns[0]), is_text=True)
    layout = table_layout(columns, names, cells, options)
    # Sizes in the footer are those after dictionary encoding, which hides repeated text.
    length = rows * (sum(len(str(cell)) + 1 for cell in cells) // max(len(cells), 1))
    types = _kept_fields(file, table) if options.keep else ()
    layout = replace(layout, rows=rows, row_groups=table.num_row_groups, types=types)
    return replace(source, format="parquet", length=length, layout=layout)


def _flattened(fields: Any) -> Iterator[pa.Field]:
    """The fields, and those inside each struct under names such as ``doc.text``."""
    for field in fields:
        yield field
        if pa.types.is_struct(field.type):
            yield from _flattened(field.flatten())


def _column(table: pa.Table, name: str) -> Any:
    """The column of such a name."""
    return table[name] if name in table.column_names else _column(table.flatten(), name)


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
    return tuple(_flattened(fields))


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


def _cells(column: Any, is_text: bool) -> list[Any]:
    """Python values, but Arrow's own for times, which Python cannot all hold."""
    if is_text and "binary" in str(column.type) and not column.type.num_fields:
        column = column.cast(pa.large_string())  # as writers such as Impala store strings
    if "time64[ns]" not in str(column.type):
        with suppress(ValueError, OverflowError):
            return list(column.to_pylist())
    column.validate(full=True)
    return list(column)


def rows(source: Source, start: int, end: int) -> Iterator[Row]:
    try:
        for columns in batches(source, start, end):
            yield from rows_in(columns, source.layout.columns)
    except pa.ArrowException as error:
        raise DtkError(f"{source.name}: a cell cannot be read ({error}); write the file again") from None


def rows_in(columns: Mapping[str, Any], of_text: Container[str]) -> Iterator[Row]:
    for cells in zip(*[_cells(column, name in of_text) for name, column in columns.items()], strict=True):
        yield dict(zip(columns, cells, strict=True))


def batches(source: Source, start: int, end: int) -> Iterator[dict[str, Any]]:
    """The columns that are read or kept, some rows at a time."""
    layout = source.layout
    names = list(dict.fromkeys([*layout.columns, *(kept.column for kept in layout.kept if kept.column)]))
    batch_rows = min(max(_BATCH_BYTES * layout.rows // max(source.length, 1), 1), 4096)
    with open_file(source.name, source.size) as file:
        table = _open(file)
        fields = _kept_fields(file, table) if layout.kept else ()
        zoned = {each.name: each.type for each in fields if each.name in names and "tz=UTC" in str(each.type)}
        edges = [0, *accumulate(table.metadata.row_group(at).num_rows for at in range(table.num_row_groups))]
        groups = [at for at, (first, last) in enumerate(pairwise(edges)) if first < end and last > start]
        row = edges[groups[0]] if groups else 0
        for batch in table.iter_batches(batch_rows, groups, names, use_threads=False):
            owned = pa.table(batch[max(start - row, 0) : end - row])
            columns = {name: _column(owned, name) for name in names}
            yield columns | {name: columns[name].cast(kind) for name, kind in zoned.items()}
            if (row := row + batch.num_rows) >= end:
                return
        raise OSError("the row groups do not hold the rows that the footer states")
