"""Share the input out among tasks of about equal size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dtkspark.io.readers.layout import Source

OPEN_END = 2**62
"""The end of a file whose decoded length is only estimated."""

# A split of a compressed stream or a row group may have to decode all that comes before it.
_MAX_SPLITS_PER_STREAM = 64
# Opening a file costs about as much as reading this many bytes.
_FILE_COST_BYTES = 256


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


def work_bytes(sources: Sequence[Source]) -> int:
    """The same, but a tiny file counts for what it costs to open."""
    return sum(max(source.length, _FILE_COST_BYTES) for source in sources)


def too_few_splits(source: Source, share: int) -> str:
    """Why even the smallest splits of this file are well over one core's share of bytes, if they are."""
    most = _most_splits(source)
    if source.length <= 1.25 * share * most:
        return ""
    if source.format == "parquet":
        return f"its row groups give only {most:,} tasks. Write it with more of them."
    return f"it is read from its start, so it gives only {most} tasks. Save it as plain UTF-8, or in parts."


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
    extent = source.layout.rows or source.length
    pieces = max(min(-(-source.length // max(task_bytes, 1)), _most_splits(source), extent), 1)
    edges = [extent * piece // pieces for piece in range(pieces)] + [whole(source).end]
    return [Split(source, start, end) for start, end in pairwise(edges)]


def _most_splits(source: Source) -> int:
    is_stream = source.layout.rows or not source.storage.seekable
    return _MAX_SPLITS_PER_STREAM * source.layout.row_groups if is_stream else source.length
