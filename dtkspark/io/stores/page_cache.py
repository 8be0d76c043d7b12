"""Keep a job's vectors from filling the operating system's cache of files.

They would push out all else, and fresh memory costs a virtual machine several times as much as the write.
"""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress

import pyarrow as pa

from dtkspark.io.stores.base import Location

_LEAST_BYTES = 2**22
_busy = threading.Lock()
_recent: deque[str] = deque(maxlen=2)


def releasing_cache(file: Location, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches. Once a large one is in the file, it is sent on to the disk, and its memory is freed."""
    for batch in batches:
        yield batch
        is_worth_it = file.is_local and batch.nbytes >= _LEAST_BYTES and hasattr(os, "posix_fadvise")
        if is_worth_it and _busy.acquire(blocking=False):  # a slow disk must not hold up the task
            # Only what has reached the disk can be freed, so the end of a file waits for the next.
            if file.path not in _recent:
                _recent.append(file.path)
            threading.Thread(target=_release, daemon=True).start()


def _release() -> None:
    try:
        for path in _recent:
            with suppress(OSError), open(path, "rb") as file:  # it may have been committed
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        _busy.release()
