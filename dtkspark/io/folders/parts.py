"""Write one Parquet part of an output folder."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from dtkspark.io.folders.vector_folder import part_writer


def write_part(stream: Any, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Write each batch as a row group, with a checksum for each page."""
    with part_writer(stream, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
