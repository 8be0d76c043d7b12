"""Notice input that was rewritten, while a job read it or before the job is resumed.

Only the driver compares times, since each machine may have its own copy of a local file.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pyarrow.fs import FileInfo

from dtkspark.errors import DtkError
from dtkspark.io.batching import in_threads
from dtkspark.io.digests import digest
from dtkspark.io.folders.commit import Receipt
from dtkspark.io.location import is_remote, locate
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.splits import Split
from dtkspark.io.readers.streams import read_blocks
from dtkspark.io.stretches import Stretch

_FILES_WORTH_A_LISTING = 8


class ChangedInput(DtkError):
    names: frozenset[str] = frozenset()


def work_digest(splits: Sequence[Split]) -> str:
    """Equal for two tasks only if they read the same ranges of unchanged files, in the same way."""
    return digest(repr(list(splits)))


def ranges_digest(splits: Sequence[Split]) -> str:
    """Equal for two tasks that read the same ranges in the same way, whatever the files now hold."""
    return work_digest(
        [replace(each, source=replace(each.source, size=0, mtime_ns=0, length=0)) for each in splits]
    )


def renewed(receipt: Receipt, splits: Sequence[Split]) -> Receipt | None:
    """The receipt for files that were corrected, if no byte that its task saw has changed."""
    if receipt.ranges != ranges_digest(splits) or not all(receipt.seen):
        return None
    for split, stretches in zip(splits, receipt.seen, strict=True):
        for stretch in map(Stretch._make, stretches):
            if not stretch.is_at_start_of(read_blocks(split.source, stretch.start)):
                return None
    return replace(receipt, work=work_digest(splits))


def check_unchanged(files: Sequence[Source]) -> None:
    """After a pass, whose tasks may have read two versions of one file. One that is gone did no harm."""
    folders = defaultdict[str, list[Source]](list)
    for file in files:
        folders[file.name.rpartition("/")[0]].append(file)
    if names := [name for own in in_threads(_changed, folders.values()) for name in own]:
        error = ChangedInput(f"{names[0]} changed during the job; run it again once the input is complete")
        error.names = frozenset(names)
        raise error


def _changed(siblings: list[Source]) -> list[str]:
    # A store's listing may give the time more finely than its answer about one file does.
    slack_ns = 10**9 - 1 if is_remote(siblings[0].name) else 0
    return [
        file.name
        for file, now in zip(siblings, _infos(siblings), strict=True)
        if now
        and now.is_file
        and (now.size != file.size or abs((now.mtime_ns or 0) - file.mtime_ns) > slack_ns)
    ]


def _infos(siblings: list[Source]) -> Iterator[FileInfo | None]:
    if len(siblings) < _FILES_WORTH_A_LISTING or not is_remote(siblings[0].name):
        return (locate(file.name).info() for file in siblings)
    listed = locate(siblings[0].name).parent.entries()
    return (listed.get(file.name.rpartition("/")[2]) for file in siblings)
