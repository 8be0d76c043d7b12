"""One huge compressed file, and very many tiny ones."""

import gzip
import pickle
import random
import threading
import warnings
from dataclasses import replace

import pyarrow as pa
import pytest
from pyarrow.fs import LocalFileSystem

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.batching import in_threads
from dtkspark.io.location import Location
from dtkspark.io.readers import files, sources, streams
from dtkspark.io.readers.layout import Layout, Source, Storage
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.sources import Listing, find_sources
from dtkspark.io.readers.splits import plan_tasks, whole
from dtkspark.messages import limits
from dtkspark.pipeline import reading
from dtkspark.pipeline.reading import Input, TaskReader

OPTIONS = ReadOptions()


def values(splits):
    return [record.value for record in TaskReader(splits, OPTIONS, False)]


@pytest.mark.parametrize("header", ["", "text\n"])
def test_a_worker_decodes_a_file_once_for_all_its_splits(save, monkeypatch, header):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 2000)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 500)
    lines = [f"Moth number {number} flies." for number in range(4000)]
    path = save(gzip.compress((header + "\n".join(lines)).encode()), "a.csv.gz" if header else "a.gz")
    [source] = find_sources([path], OPTIONS).sources
    tasks = plan_tasks([source], source.length // 16)
    in_order = [values(task) for task in tasks]
    assert [value for some in in_order for value in some] == lines

    opened, locate = [], streams.locate
    monkeypatch.setattr(streams, "locate", lambda name: opened.append(name) or locate(name))
    assert [values(task) for task in tasks[2::3]] == in_order[2::3]
    assert len(opened) == 1
    assert [values(task) for task in tasks[::-1]] == in_order[::-1]


def test_an_open_stream_does_not_serve_a_file_that_has_changed(save):
    path = save(b"", "a.gz")
    for word in ("Moths", "Otters"):
        path.write_bytes(gzip.compress(f"{word} swim.\n".encode() * 50_000))
        tasks = plan_tasks(find_sources([path], OPTIONS).sources, 10_000)
        assert set(values(tasks[len(word)])) == {f"{word} swim."}


def test_the_length_of_a_compressed_file_is_exact_or_a_little_high(save, monkeypatch):
    text = random.Random(0).randbytes(600_000).hex("\n", 20).encode()
    path = save(gzip.compress(text, 1), "a.gz")
    assert find_sources([path], OPTIONS).sources[0].length == len(text)
    monkeypatch.setattr(streams, "_MEASURED_BLOCKS", 12)
    assert len(text) * 0.95 < find_sources([path], OPTIONS).sources[0].length < len(text) * 1.15


def huge(**fields):
    source = Source("/huge", 10**9, 0, "text", "text", 10**11)
    return Input(Listing([replace(source, **fields)], [], pa.schema([])), OPTIONS)


@pytest.mark.parametrize(
    ("fields", "remedy"),
    [
        ({"storage": Storage("gz")}, "only 64 tasks. Save it as plain UTF-8"),
        ({"storage": Storage(transcoded_from="utf-16-le")}, "Save it as plain UTF-8"),
        ({"format": "parquet", "layout": Layout(rows=10**9, row_groups=1)}, "row groups give only 64 tasks"),
    ],
)
def test_a_file_that_leaves_cores_idle_says_why(fields, remedy):
    with pytest.warns(DtkWarning, match=f"/huge cannot keep 200 cores busy: .*{remedy}"):
        huge(**fields).warn_of_idle_cores(200)
    with warnings.catch_warnings(action="error"):
        huge(**fields).warn_of_idle_cores(64)
        huge(**fields, length=2**26).warn_of_idle_cores(200)
        huge().warn_of_idle_cores(200)


@pytest.mark.parametrize("cores", [2, 7, 48])
@pytest.mark.parametrize("length", [10**8, 3 * 10**9 + 1])
def test_each_core_gets_as_many_tasks(cores, length):
    source = huge(length=length, size=length)
    assert len(plan_tasks(source.listing.sources, source.task_bytes(cores))) % cores == 0
    assert source.task_bytes(cores) <= 2**23


def test_tasks_look_at_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "FILES_WORTH_SPREADING", 4)
    monkeypatch.setattr(sources, "_FILES_A_TASK", 2)
    for number, text in enumerate(["Moths fly.", "", "(S (NN rain))", "Go on.", "It/PRP is/VBZ on/RP"]):
        (tmp_path / str(number)).write_text(text)
    sizes = []

    def last_first(label, items, work):
        sizes.append(list(map(len, items)))
        return [pickle.loads(pickle.dumps(work))(item) for item in items[::-1]][::-1]

    listing = find_sources([tmp_path], OPTIONS, last_first)
    assert sizes == [[2, 2, 1]] and listing == find_sources([tmp_path], OPTIONS)
    assert [source.format for source in listing.sources] == ["text", "trees", "text", "tagged"]
    (tmp_path / "1").write_bytes(b"PK\x03\x04\x14\0\0\0")
    with pytest.raises(DtkError, match="/1: this is not a text file"):
        find_sources([tmp_path], OPTIONS, last_first)


def test_small_remote_files_are_fetched_once_and_side_by_side(save, monkeypatch):
    paths = [save(f"Moth {number} flies.\n") for number in range(3)]
    splits = list(map(whole, find_sources(paths, OPTIONS).sources))
    together, locate = threading.Barrier(3, timeout=20), streams.locate
    monkeypatch.setattr(reading, "is_remote", lambda name: True)
    monkeypatch.setattr(streams, "locate", lambda name: (together.wait(), locate(name))[1])
    assert values(splits) == [f"Moth {number} flies." for number in range(3)]

    monkeypatch.setattr(streams, "locate", locate)
    paths[1].write_text("It has changed since.")
    with pytest.raises(DtkError, match="changed during the job"):
        values(splits)


def test_threads_keep_the_order_and_only_a_little_ahead():
    numbers = iter(range(1000))
    results = in_threads(lambda number: -number, numbers)
    assert [next(results), next(results)] == [0, -1]
    assert next(numbers) < 100


@pytest.mark.parametrize("pattern", ["", "/*"])
def test_remote_folders_are_listed_once_and_side_by_side(tmp_path, monkeypatch, pattern):
    for name in ("a/1", "b/2", "c/3", ".hidden/4"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("Moths fly.")
    listed, together = [], threading.Barrier(3, timeout=20)

    class Remote(Location):
        def entries(self):
            listed.append(self.name)
            if self.name != "store://top":
                together.wait()
            return super().entries()

    top = Remote("store://top", LocalFileSystem(), str(tmp_path))
    monkeypatch.setattr(files, "locate", lambda name: top / "*" if name.endswith("*") else top)
    found, _ = files.list_files([top.name + pattern])
    assert [file.name for file in found] == [f"store://top/{name}" for name in ("a/1", "b/2", "c/3")]
    assert sorted(listed) == ["store://top", "store://top/a", "store://top/b", "store://top/c"]
