"""Write a Parquet part, with its vectors going straight from memory to the file.

pyarrow works out two nesting levels for every float in a list, which takes several times as long as the
write itself. Vectors all have one length, so their levels are known beforehand. pyarrow therefore writes
each batch with empty vectors, and the pages of that last column are replaced.

The numbers of fields are those of ``parquet.thrift``, in Apache Parquet's specification.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

import numpy as np
import pyarrow as pa

from dtkspark.io.folders import thrift
from dtkspark.io.folders.thrift import I16, I32, I64, LIST, STRUCT, Struct, varint
from dtkspark.io.folders.vector_folder import VECTOR, part_writer, vector_column

_MAGIC = b"PAR1"
_FLOATS_A_PAGE = 2**18
_DATA_PAGE, _PLAIN, _RLE = 0, 0, 3
_FILE_ROWS, _FILE_GROUPS = 3, 4
_GROUP_CHUNKS, _GROUP_BYTES, _GROUP_ROWS, _GROUP_START, _GROUP_STORED_BYTES, _GROUP_ORDINAL = 1, 2, 3, 5, 6, 7
_CHUNK_OFFSET, _CHUNK_COLUMN = 2, 3
_TYPE, _ENCODINGS, _PATH, _CODEC, _VALUES, _BYTES, _STORED_BYTES = range(1, 8)
_FIRST_PAGE, _DICTIONARY_PAGE = 9, 11


def write_part(stream: Any, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """A row group for each batch. There is at least one, and none is empty."""
    if schema.field(-1) != VECTOR:
        with part_writer(stream, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        return
    stream.write(_MAGIC)
    position, groups = len(_MAGIC), list[Struct]()
    for batch in batches:
        others, footer = _without_vectors(batch)
        [group] = footer[_FILE_GROUPS][1][1]
        values = batch.column(VECTOR.name).flatten().to_numpy()
        pieces = list(_pages(values.reshape(len(batch), -1)))
        for piece in (others, *pieces):
            stream.write(piece)
        vector_bytes = sum(map(len, pieces))
        _place(group, position, len(others), vector_bytes, len(values))
        groups.append(group | {_GROUP_ORDINAL: (I16, len(groups))})
        position += len(others) + vector_bytes
    rows = sum(group[_GROUP_ROWS][1] for group in groups)
    packed = thrift.dumps(footer | {_FILE_ROWS: (I64, rows), _FILE_GROUPS: (LIST, (STRUCT, groups))})
    stream.write(packed + len(packed).to_bytes(4, "little") + _MAGIC)


def _without_vectors(batch: pa.RecordBatch) -> tuple[bytes, Struct]:
    """The pages of the other columns, and the footer of a file that holds just this batch."""
    empty = vector_column(np.empty((len(batch), 0), np.float32))
    with part_writer(sink := pa.BufferOutputStream(), batch.schema) as writer:
        writer.write_batch(pa.record_batch([*batch.columns[:-1], empty], schema=batch.schema), len(batch))
    file = sink.getvalue().to_pybytes()
    footer = thrift.load(BytesIO(file[-8 - int.from_bytes(file[-8:-4], "little") :]))
    [group] = footer[_FILE_GROUPS][1][1]
    vectors = group[_GROUP_CHUNKS][1][1][-1][_CHUNK_COLUMN][1]
    return file[len(_MAGIC) : vectors[_FIRST_PAGE][1]], footer


def _pages(vectors: np.ndarray) -> Iterator[bytes | memoryview]:
    """The header and levels of each page, then its floats."""
    width = vectors.shape[1]
    # Repetition level 0 starts a row, and 1 goes on with it. Definition level 1 says that a float is there.
    row_levels = _run(1, 0) + _run(width - 1, 1)
    rows = max(_FLOATS_A_PAGE // width, 1)
    for start in range(0, len(vectors), rows):
        page = vectors[start : start + rows].astype("<f4", copy=False)
        levels = _sized(row_levels * len(page)) + _sized(_run(page.size, 1))
        size = I32, len(levels) + page.nbytes
        contents = {1: (I32, page.size), 2: (I32, _PLAIN), 3: (I32, _RLE), 4: (I32, _RLE)}
        yield thrift.dumps({1: (I32, _DATA_PAGE), 2: size, 3: size, 5: (STRUCT, contents)}) + levels
        yield page.data.cast("B")


def _run(length: int, level: int) -> bytes:
    return varint(length << 1) + bytes([level]) if length else b""


def _sized(data: bytes) -> bytes:
    return len(data).to_bytes(4, "little") + data


def _place(group: Struct, start: int, other_bytes: int, vector_bytes: int, floats: int) -> None:
    """Describe a row group of ``_without_vectors`` as it lies in the part, with its vectors."""

    def shift(struct: Struct, number: int) -> None:
        if offset := struct.get(number, (I64, 0))[1]:
            struct[number] = I64, offset + start - len(_MAGIC)

    chunks = group[_GROUP_CHUNKS][1][1]
    for chunk in chunks[:-1]:
        shift(chunk, _CHUNK_OFFSET)
        shift(chunk[_CHUNK_COLUMN][1], _FIRST_PAGE)
        shift(chunk[_CHUNK_COLUMN][1], _DICTIONARY_PAGE)
    column = {number: chunks[-1][_CHUNK_COLUMN][1][number] for number in (_TYPE, _PATH, _CODEC)} | {
        _ENCODINGS: (LIST, (I32, [_PLAIN, _RLE])),
        _VALUES: (I64, floats),
        _BYTES: (I64, vector_bytes),
        _STORED_BYTES: (I64, vector_bytes),
        _FIRST_PAGE: (I64, start + other_bytes),
    }
    chunks[-1] = {_CHUNK_OFFSET: (I64, 0), _CHUNK_COLUMN: (STRUCT, column)}
    group[_GROUP_START] = I64, start
    group[_GROUP_BYTES] = group[_GROUP_STORED_BYTES] = I64, other_bytes + vector_bytes
