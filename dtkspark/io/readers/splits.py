"""Share the input out among tasks of about equal size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dtkspark.io.readers.layout import Source

OPEN_END = 2**62
"""The end of a file whose decoded length is only estimated."""

# Each split of a compressed stream or a row group must decode all that comes before it.
_MAX_SPLITS_PER_STREAM = 64
# Opening a file costs about as much as reading this many bytes.
_FILE_COST_BYTES = 256


@dataclass(frozen=True)
class Split:
    """A range of a file: of rows for Parquet, else of bytes in the decoded stream."""

    source: Source
    start: int
    end: int


def whole(source: Source) -> Split:
    if source.format == "parquet":
        return Split(source, 0, source.layout.rows)
    return Split(source, 0, source.size if source.storage.seekable else OPEN_END)


def input_bytes(sources: Sequence[Source]) -> int:
    """The estimated size of the input once decompressed."""
    return sum(source.length for source in sources)


def plan_tasks(sources: Sequence[Source], task_bytes: int) -> list[list[Split]]:
    """Cut large files and pack small ones, in input order, into tasks of about ``task_bytes``."""
    tasks: list[list[Split]] = []
    room = 0
    for source in sources:
        splits = _cut(source, task_bytes)
        cost = max(source.length // len(splits), _FILE_COST_BYTES)
        for split in splits:
            if split.start or cost > 2 * room:
                tasks.append([])
                room = task_bytes
            tasks[-1].append(split)
            room -= cost
    return tasks


def _cut(source: Source, task_bytes: int) -> list[Split]:
    extent, pieces = source.length, -(-source.length // max(task_bytes, 1))
    if source.format == "parquet":
        extent, pieces = source.layout.rows, min(pieces, _MAX_SPLITS_PER_STREAM * source.layout.row_groups)
    elif not source.storage.seekable:
        pieces = min(pieces, _MAX_SPLITS_PER_STREAM)
    pieces = max(min(pieces, extent), 1)
    edges = [extent * piece // pieces for piece in range(pieces)] + [whole(source).end]
    return [Split(source, start, end) for start, end in pairwise(edges)]
