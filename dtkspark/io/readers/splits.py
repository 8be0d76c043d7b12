"""Share the input out among tasks of about equal size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dtkspark.io.readers.layout import Source

OPEN_END = 2**62
"""The end of a file whose decoded length is only estimated."""

# A split of a compressed stream or a row group may have to decode all that comes before it.
_MAX_SPLITS_PER_STREAM = 64
# Opening a file costs about as much as reading this many bytes.
FILE_COST_BYTES = 256


@dataclass(frozen=True, slots=True)
class Split:
    """A range of a file: of its rows if it counts them, else of bytes in the decoded stream."""

    source: Source
    start: int
    end: int


def whole(source: Source) -> Split:
    return Split(source, 0, source.layout.rows or (source.size if source.storage.seekable else OPEN_END))


def input_bytes(sources: Sequence[Source]) -> int:
    """The estimated size of the input once decompressed."""
    return sum(source.length for source in sources)


def plan_tasks(sources: Sequence[Source], task_bytes: int) -> list[list[Split]]:
    """Cut large files and pack small ones, in input order, into tasks of about ``task_bytes``."""
    tasks: list[list[Split]] = []
    room = 0
    for source in sources:
        for split in _cut(source, task_bytes):
            extent = source.layout.rows or max(source.length, 1)
            cost = max(source.length * (min(split.end, extent) - split.start) // extent, FILE_COST_BYTES)
            if split.start or cost > 2 * room:
                tasks.append([])
                room = task_bytes
            tasks[-1].append(split)
            room -= cost
    return tasks


def _cut(source: Source, task_bytes: int) -> list[Split]:
    """Bytes are cut at fixed offsets, so that a correction late in a file moves no earlier cut."""
    wanted, most = math.ceil(source.length / max(task_bytes, 1)) or 1, most_splits(source) or 1
    if rows := source.layout.rows:
        pieces = min(wanted, most, rows)
        starts = [rows * piece // pieces for piece in range(pieces)]
    else:
        starts = list(range(0, source.length or 1, max(task_bytes, 1) * math.ceil(wanted / most)))
    return [Split(source, start, end) for start, end in pairwise([*starts, whole(source).end])]


def most_splits(source: Source) -> int:
    is_stream = source.layout.rows or not source.storage.seekable
    return _MAX_SPLITS_PER_STREAM * source.layout.row_groups if is_stream else source.length
