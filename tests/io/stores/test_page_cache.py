import errno
import os
import threading

import numpy as np
import pyarrow as pa
import pytest

from dtkspark.io.location import locate
from dtkspark.io.stores import page_cache

LARGE, SMALL = (pa.record_batch({"x": np.zeros(size)}) for size in (2**19, 8))


@pytest.fixture
def steps(monkeypatch):
    """Each sync and each release of the cache, in turn."""
    done = []
    monkeypatch.setattr(page_cache, "sync", lambda path: done.append("sync"))
    monkeypatch.setattr(os, "POSIX_FADV_DONTNEED", 4, raising=False)
    monkeypatch.setattr(os, "posix_fadvise", lambda *_: done.append("release"), raising=False)
    return done


@pytest.fixture
def file(tmp_path):
    (tmp_path / "part").touch()
    return locate(tmp_path / "part")


@pytest.mark.parametrize(("batch", "expected"), [(LARGE, ["sync", "release"]), (SMALL, [])])
def test_a_large_batch_is_synced_and_then_released(file, steps, batch, expected):
    assert list(page_cache.releasing_cache(file, [batch])) == [batch]
    assert steps == expected


def test_a_slow_disk_does_not_hold_up_the_batches(file, steps, monkeypatch):
    disk = threading.Event()
    monkeypatch.setattr(page_cache, "sync", lambda path: disk.wait(60))
    batches = page_cache.releasing_cache(file, [LARGE, LARGE, LARGE, SMALL])
    assert [next(batches) for _ in range(4)] == [LARGE, LARGE, LARGE, SMALL] and not steps
    disk.set()
    assert not list(batches) and steps == ["release"]


def test_a_write_that_fails_in_the_background_fails_the_task(file, steps, monkeypatch):
    def fail(path):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(page_cache, "sync", fail)
    with pytest.raises(OSError, match="Input/output"):
        list(page_cache.releasing_cache(file, [LARGE]))
