"""Replay what a save does to the disk, cut at each step, and lose what was not yet synced."""

import os
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from dtkspark import DtkError, read_vectors
from dtkspark.io.folders import model_folder
from dtkspark.io.location import locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.stores import local
from dtkspark.io.writers.tables import write_csv
from dtkspark.pipeline.job import Job, Output
from dtkspark.pipeline.one_file import OneFile
from dtkspark.pipeline.reading import Input
from tests.pipeline.test_steps import Lengths

REFUSED = "refused"


@dataclass
class Operation:
    """A change to the disk. It is sure to last once all the paths in ``waits_for`` have been synced."""

    verb: str
    path: Path
    waits_for: set
    file: int = 0
    """What identifies a file under any name."""
    target: Path | None = None


class Recorder:
    """Stands in for pyarrow's local file system and for ``os.fsync``."""

    def __init__(self, root, patch):
        self.root, self.disk, self.log, self.contents = root, local._DISK, [], []
        self.files = {}
        for path in sorted(root.rglob("*")):
            self.files[path] = None if path.is_dir() else self._new_file(path.read_bytes())
        self.before = dict(self.files)
        self.n_old_files = len(self.contents)
        patch.setattr(local, "_DISK", self)
        patch.setattr(os, "fsync", self.fsync)

    def __getattr__(self, name):
        assert name in ("get_file_info", "open_input_file"), f"{name} is not recorded"
        return getattr(self.disk, name)

    def _new_file(self, content):
        self.contents.append(content)
        return len(self.contents) - 1

    def create_dir(self, path):
        self.disk.create_dir(path)
        self.log.append(Operation("make", Path(path), {Path(path).parent}, None))

    def open_output_stream(self, path, **options):
        file = self.files[Path(path)] = self._new_file(b"")
        self.log.append(Operation("make", Path(path), {Path(path).parent}, file))
        return self.disk.open_output_stream(path, **options)

    def move(self, source, target):
        self.disk.move(source, target)
        file = self.files[Path(target)] = self.files.pop(Path(source))
        self.contents[file] = Path(target).read_bytes()
        self.log.append(Operation("move", Path(source), {Path(target).parent}, file, Path(target)))

    def delete_file(self, path):
        self.disk.delete_file(path)
        self.log.append(Operation("delete", Path(path), {Path(path).parent}))

    def delete_dir(self, path):
        for child in Path(path).iterdir():
            (self.delete_dir if child.is_dir() else self.delete_file)(str(child))
        self.disk.delete_dir(path)
        self.log.append(Operation("delete", Path(path), {Path(path).parent}))

    def fsync(self, descriptor):
        for path in [self.root, *self.root.rglob("*")]:
            try:
                if os.path.samestat(path.stat(), os.fstat(descriptor)):
                    break
            except FileNotFoundError:  # another thread has moved it
                continue
        if path.is_file():
            self.contents[self.files[path]] = path.read_bytes()
        self.log.append(Operation("sync", path, set(), self.files.get(path)))

    def after_cut(self, step, chance, generator, folder):
        """The disk, if the power fails at this step and each unsynced change survives by this chance."""
        names, done = dict(self.before), self.log[:step]
        for place, each in enumerate(done):
            synced = {later.path for later in done[place:] if later.verb == "sync"}
            if each.verb == "sync" or not (each.waits_for <= synced or generator.random() < chance):
                continue
            if each.verb != "make":
                names.pop(each.path, None)
            if each.verb != "delete":
                names[each.target or each.path] = each.file
        whole = {each.file for each in done if each.verb == "sync"} | set(range(self.n_old_files))
        folder.mkdir()
        for path, file in sorted(names.items()):
            copy = folder / path.relative_to(self.root)
            if copy.parent.is_dir() and file is None:
                copy.mkdir()
            elif copy.parent.is_dir():  # a file may have its full size, and yet none of its content
                copy.write_bytes(self.contents[file] if file in whole else bytes(len(self.contents[file])))
        return folder


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Run ``save`` on a folder, and give that folder as each cut leaves it, and last as the save does."""
    (root := tmp_path / "disk").mkdir()

    def cuts(prepare, save):
        prepare(root)
        with monkeypatch.context() as patch:
            recorder = Recorder(root, patch)
            save(root)
        monkeypatch.setattr(os, "fsync", lambda _: None)
        generator = random.Random(0)
        for step in range(len(recorder.log) + 1):
            for trial, chance in enumerate([1, 0.5, 0]):
                yield recorder.after_cut(step, chance, generator, tmp_path / f"cut-{step}-{trial}")

    return cuts


def read_or_refuse(read, *arguments):
    try:
        return read(*arguments)
    except DtkError:
        return REFUSED


@pytest.fixture
def job(tmp_path):
    """The old input has two rows. The new one has three rows and a reject, in two tasks."""
    (tmp_path / "old.txt").write_text("a\nbb\n")
    (tmp_path / "new.txt").write_text("ccc\nhuge\ndddd\neeeee\n")

    def run(name, out, **flags):
        source = Input.find([str(tmp_path / f"{name}.txt")], ReadOptions("text"), True, partitions=2)
        return Job(source, Lengths(), Output(str(out), **flags)).run()

    return run


def lengths(folder):
    found = read_vectors(folder)[1].ravel().tolist()
    rejects = folder / "_rejects.jsonl"
    return found, rejects.exists() and b"huge" in rejects.read_bytes()


OLD, NEW = ([1, 2], False), ([3, 4, 5], True)


def test_a_job_over_old_output_leaves_the_old_the_new_or_a_refusal_and_loses_neither(replay, job):
    seen = []
    for disk in replay(
        lambda root: job("old", root / "out"), lambda root: job("new", root / "out", overwrite=True)
    ):
        seen.append(read_or_refuse(lengths, disk / "out"))
        assert seen[-1] in (OLD, NEW, REFUSED)
        assert (seen[-1] == REFUSED) != (disk / "out" / "_SUCCESS").exists()
        summary = job("new", disk / "out", overwrite=True, resume=True)
        assert lengths(disk / "out") == NEW
        assert seen[-1] == OLD or summary.resumed_rows == 3  # so the old went only once the new was safe
    assert (seen[0], seen[-1]) == (OLD, NEW) and REFUSED in seen


def test_a_first_job_is_on_the_disk_when_it_ends(replay, job):
    cuts = replay(lambda root: None, lambda root: job("new", root / "new" / "out"))
    seen = [read_or_refuse(lengths, disk / "new" / "out") for disk in cuts]
    assert seen[-1] == NEW and all(each in (NEW, REFUSED) for each in seen)


def test_a_model_is_the_old_or_the_new_at_every_cut(replay):
    def save(root, value):
        arrays = {"same": np.arange(3), "other": np.full(3, value)}
        model_folder.write(locate(root / "model"), {}, arrays, overwrite=True)

    def load(folder):
        return model_folder.read_arrays(folder, model_folder.read_header(folder)[0])["other"].tolist()

    seen = [
        load(locate(disk / "model"))
        for disk in replay(lambda root: save(root, 1), lambda root: save(root, 2))
    ]
    assert seen[-1] == [2] * 3 and all(each in ([1] * 3, [2] * 3) for each in seen)


def test_one_file_is_the_old_or_the_new_at_every_cut(replay, job):
    def save(root, name):
        file = OneFile(str(root / "out.csv"), write_csv, overwrite=True)
        file.made_from(job(name, file.folder))

    cuts = replay(lambda root: save(root, "old"), lambda root: save(root, "new"))
    rows = [(disk / "out.csv").read_text().count(".txt,") for disk in cuts]
    assert rows[-1] == 3 and set(rows) == {2, 3}


def test_the_replay_finds_the_loss_if_nothing_is_synced(replay, job, monkeypatch):
    monkeypatch.setattr(local, "sync", lambda _: None)
    cuts = replay(
        lambda root: job("old", root / "out"), lambda root: job("new", root / "out", overwrite=True)
    )
    assert any(
        (disk / "out" / "_SUCCESS").exists() and read_or_refuse(lengths, disk / "out") == REFUSED
        for disk in cuts
    )
