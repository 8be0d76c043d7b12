"""A tree folder in Python, as the documents that ``measure``, ``search`` and ``compare`` take."""

from __future__ import annotations

import pyarrow as pa

from dtkspark.errors import DtkError
from dtkspark.io.location import PathLike
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records
from dtkspark.io.readers.sources import find_sources
from dtkspark.io.tree_folder.format import trees_manifest
from dtkspark.syntax.tree import Tree

_PLACE = pa.field("source", pa.string()), pa.field("offset", pa.int64())


def read_documents(path: PathLike) -> tuple[pa.Table, list[list[Tree]]]:
    """A folder that ``dtkspark parse`` wrote: a table with a row for each document, and the trees of each.

    The table has ``source``, ``offset`` and the kept columns. An empty document has its row, and no trees.
    """
    if not trees_manifest(path):
        raise DtkError(f"{path} is not a tree folder; name a folder that `dtkspark parse` wrote")
    options = ReadOptions(documents=True, keeps_empty=True)
    listing = find_sources([path], options)
    records = [record for _, record in read_records(listing, options)]
    rows = [(record.source, record.offset, *record.kept) for record in records]
    table = pa.table(list(zip(*rows, strict=True)), schema=pa.schema([*_PLACE, *listing.kept_schema]))
    return table, [record.value for record in records]  # type: ignore[misc]
