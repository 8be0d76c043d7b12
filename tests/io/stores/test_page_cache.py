import os
import threading
from collections import deque

import numpy as np
import pyarrow as pa
import pytest

from dtkspark.io.location import locate
from dtkspark.io.stores import page_cache

LARGE, SMALL = (pa.record_batch({"x": np.zeros(size)}) for size in (2**19, 8))


@pytest.fixture
def advised(monkeypatch):
    """The files whose cache was released. Each call waits, as on a slow disk, until ``disk`` is set."""
    files, disk = [], threading.Event()
    monkeypatch.setattr(page_cache, "_recent", deque(maxlen=2))
    monkeypatch.setattr(os, "POSIX_FADV_DONTNEED", 4, raising=False)
    with page_cache._busy:  # an earlier test's call is over
        monkeypatch.setattr(
            os, "posix_fadvise", lambda file, *_: (disk.wait(), files.append(os.fstat(file).st_size)), False
        )
    yield files, disk
    disk.set()


def write(path, size, batches):
    path.write_bytes(bytes(size))
    assert list(page_cache.releasing_cache(locate(path), batches)) == batches


def test_a_slow_disk_does_not_hold_up_the_batches(tmp_path, advised):
    files, disk = advised
    write(tmp_path / "a", 1, [LARGE] * 3)
    disk.set()
    with page_cache._busy:
        assert files == [1]


def test_the_file_before_is_released_too_unless_it_is_gone_or_small(tmp_path, advised):
    files, disk = advised
    disk.set()
    for size, batch in (1, LARGE), (2, LARGE), (3, SMALL), (4, LARGE):
        write(tmp_path / str(size), size, [batch])
        with page_cache._busy:
            if size == 2:
                (tmp_path / "2").unlink()
    assert files == [1, 1, 2, 4]
