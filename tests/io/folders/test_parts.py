"""Parts whose vectors bypass pyarrow's writer, as other people's readers see them."""

import io
from datetime import UTC, datetime

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtkspark.io.folders import thrift
from dtkspark.io.folders.parts import write_part
from dtkspark.io.folders.vector_folder import folder_schema, part_writer, vector_column

KEPT = [
    pa.field("when", pa.timestamp("us", "UTC")),
    pa.field("nested", pa.list_(pa.struct({"a": pa.int8()}))),
]
SCHEMA = folder_schema(KEPT, "space")


def batch_of(rows, width, seed):
    vectors = np.random.default_rng(seed).standard_normal((rows, width), np.float32)
    columns = [
        [f"file {row % 3}" for row in range(rows)],
        [seed * 10**10 + row for row in range(rows)],
        [None if row % 5 == 4 else "é" * row for row in range(rows)],
        [datetime(2000 + seed, 1, 1, tzinfo=UTC)] * rows,
        [[{"a": row % 100}] * (row % 3) for row in range(rows)],
    ]
    return pa.record_batch([*columns, vector_column(vectors)], schema=SCHEMA)


def written(path, batches):
    with pa.OSFile(str(path), "wb") as stream:
        write_part(stream, SCHEMA, iter(batches))
    return pa.Table.from_batches(batches)


@pytest.mark.parametrize(
    ("width", "sizes"),
    [(1, [1, 9]), (2, [300]), (65, [3] * 17), (4096, [130, 64, 1]), (2**18, [2])],
)
def test_every_reader_gets_the_rows_back(tmp_path, width, sizes):
    path = tmp_path / "part.parquet"
    table = written(path, [batch_of(rows, width, seed) for seed, rows in enumerate(sizes)])
    assert pq.ParquetFile(path).read().equals(table)
    assert pq.read_schema(path).metadata == SCHEMA.metadata
    by_duckdb = duckdb.sql(f"SELECT text, vector FROM '{path}'").fetchnumpy()["vector"]
    by_polars = pl.read_parquet(path)["vector"].to_numpy()
    expected = table["vector"].combine_chunks().flatten().to_numpy().reshape(-1, width)
    assert np.array_equal(np.stack(by_duckdb), expected)
    assert np.array_equal(np.stack(by_polars), expected)


def test_the_footer_accounts_for_every_byte_and_keeps_the_statistics(tmp_path):
    written(path := tmp_path / "part.parquet", [batch_of(70, 4096, 0), batch_of(9, 4096, 1)[2:]])
    footer, position = pq.read_metadata(path), 4
    for group in map(footer.row_group, range(2)):
        start = position
        for column in map(group.column, range(group.num_columns)):
            assert (column.dictionary_page_offset or column.data_page_offset) == position
            position += column.total_compressed_size
        assert (group.total_byte_size, column.num_values) == (position - start, 4096 * group.num_rows)
    assert position + footer.serialized_size + 8 == path.stat().st_size
    assert (footer.num_rows, footer.row_group(1).column(1).statistics.min) == (77, 10**10 + 2)


def test_a_footer_of_pyarrows_is_read_and_written_unchanged():
    with part_writer(sink := io.BytesIO(), SCHEMA) as writer:
        for seed in range(20):
            writer.write_batch(batch_of(3, 2, seed))
    file = sink.getvalue()
    footer = file[-8 - int.from_bytes(file[-8:-4], "little") : -8]
    assert thrift.dumps(thrift.load(io.BytesIO(footer))) == footer
    sparse = {2: (thrift.I64, -(2**63)), 40: (thrift.FALSE, None), 41: (thrift.DOUBLE, bytes(8))}
    assert thrift.load(io.BytesIO(thrift.dumps(sparse))) == sparse
