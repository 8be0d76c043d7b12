"""Parts, as other people's readers see them."""

from datetime import UTC, datetime

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtkspark import DtkError
from dtkspark.io.folders.parts import write_part
from dtkspark.io.folders.vector_folder import VectorFolder, folder_schema, vector_column
from dtkspark.io.location import locate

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


def test_each_batch_is_a_row_group_with_statistics(tmp_path):
    written(path := tmp_path / "part.parquet", [batch_of(70, 4096, 0), batch_of(9, 4096, 1)[2:]])
    footer = pq.read_metadata(path)
    assert [footer.row_group(group).num_rows for group in range(footer.num_row_groups)] == [70, 7]
    assert footer.row_group(1).column(1).statistics.min == 10**10 + 2


def test_a_flipped_bit_is_noticed(tmp_path):
    written(path := tmp_path / "part.parquet", [batch_of(4, 4096, 0)])
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    folder = VectorFolder(locate(tmp_path), {"space": "space"})
    with pytest.raises(DtkError, match=r"part\.parquet.*checksum"), folder.open_part(path.name) as part:
        part.read()
