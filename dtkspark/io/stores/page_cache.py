"""Send a job's vectors on to the disk while it works, and free the operating system's cache of them.

The sync at the end of a file then has little to wait for. Cached vectors would also push out all else, and
fresh memory costs a virtual machine several times as much as the write.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa

from dtkspark.io.stores.base import Location
from dtkspark.io.stores.local import sync

_LEAST_BYTES = 2**22


def releasing_cache(file: Location, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches. Once a large one is in the file, a thread syncs the file and frees its memory."""
    release: Future[None] | None = None
    with ThreadPoolExecutor(1) as thread:
        for batch in batches:
            yield batch
            is_worth_it = file.is_local and batch.nbytes >= _LEAST_BYTES and hasattr(os, "posix_fadvise")
            if is_worth_it and (release is None or release.done()):  # a slow disk must not hold up the task
                wait_for(release)
                release = thread.submit(_release, file.path)
        wait_for(release)


def wait_for(release: Future[None] | None) -> None:
    """Raises its error, since the system tells only one sync of a write that failed."""
    if release:
        release.result()


def _release(path: str) -> None:
    sync(path)
    with suppress(OSError), open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
