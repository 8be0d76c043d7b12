"""A count folder: laid out as a vector folder is, with sparse rows, and a vocabulary beside them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack

from dtkspark.io.folders.checksums import damaged, read_parquet, write_parquet
from dtkspark.io.folders.vector_folder import COUNTS_FORMAT, VOCABULARY, VectorFolder
from dtkspark.io.location import Location, PathLike

_NUMBERS = pa.list_(pa.field("element", pa.int32(), nullable=False))
COUNT_FIELDS = (
    pa.field("words", pa.int64(), False),
    pa.field("indices", _NUMBERS, False),
    pa.field("counts", _NUMBERS, False),
)


def count_columns(matrix: csr_matrix, words: NDArray[np.int64]) -> list[pa.Array]:
    starts, indices, counts = (
        each.astype(np.int32, copy=False) for each in (matrix.indptr, matrix.indices, matrix.data)
    )
    return [
        pa.array(words),
        *(pa.ListArray.from_arrays(starts, each, _NUMBERS) for each in (indices, counts)),
    ]


def matrix_of(table: pa.Table, width: int) -> csr_matrix:
    indices, counts = (table[name].combine_chunks() for name in ("indices", "counts"))
    starts = indices.offsets.to_numpy()
    arrays = np.array(counts.flatten()), np.array(indices.flatten()), starts - starts[0]
    return csr_matrix(arrays, shape=(len(table), width))


def write_vocabulary(file: Location, names: pa.Array) -> None:
    table = pa.table({"index": np.arange(len(names), dtype=np.int32), "fragment": names})
    write_parquet(file, table, use_dictionary=False, write_statistics=False)


def vocabulary_in(file: Location) -> pa.Array:
    if not (table := read_parquet(file, ["fragment"])).num_columns:
        raise damaged(file, "it has no fragments")
    return table["fragment"].combine_chunks()


def read_vocabulary(path: PathLike) -> pa.Array:
    return vocabulary_in(VectorFolder.open(path, COUNTS_FORMAT).location / VOCABULARY)


def model_that_counted(path: PathLike) -> str:
    """The name or path of the model that a count folder was made with."""
    return str(VectorFolder.open(path, COUNTS_FORMAT).manifest.get("model", {}).get("name", ""))


def read_counts(path: PathLike) -> tuple[pa.Table, Any, NDArray[np.object_]]:
    """A folder that ``dtkspark count`` wrote: its other columns, a SciPy CSR matrix, and the fragments."""
    folder = VectorFolder.open(path, COUNTS_FORMAT)
    names, tables, matrices = vocabulary_in(folder.location / VOCABULARY), [], []
    for name in folder.parts:
        with folder.open_part(name) as part:
            table = part.read()
        matrices.append(matrix_of(table, len(names)))
        tables.append(table.drop_columns(["indices", "counts"]))
    matrix = vstack(matrices, format="csr")
    if matrix.shape[0] != folder.rows or not 0 <= matrix.indices.min(initial=0) <= matrix.indices.max(
        initial=0
    ) < max(len(names), 1):
        raise damaged(folder.location, "its rows do not fit its manifest")
    return pa.concat_tables(tables).replace_schema_metadata(), matrix, names.to_numpy(zero_copy_only=False)
