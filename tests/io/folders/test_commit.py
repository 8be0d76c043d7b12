"""The commit protocol, without Spark."""

import itertools
import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from dtkspark import DtkError, read_vectors
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.commit import Plan, Receipt, Staging, new_id, staged_name
from dtkspark.io.location import Location, locate

IDENTITY = {"input": "i", "model": "m", "settings": "s"}
SCHEMA = vector_folder.folder_schema([], "space")


class Crash(BaseException):
    """Like the death of the process, nothing catches it."""


def begin(staging, skips_errors=False, **changes):
    plan = Plan(IDENTITY | changes, 100, skips_errors)
    staging.begin(plan, resumed=False)
    return plan


def stage(staging, plan, task, value):
    """One attempt at a task of one row."""
    attempt = new_id()
    file = staging.folder / (name := staged_name(task, attempt, "0.part"))
    vector = vector_folder.vector_column(np.array([[value]], np.float32))
    with file.open_output() as stream, vector_folder.part_writer(stream, SCHEMA) as writer:
        writer.write_batch(pa.record_batch([["in"], [task], ["text"], vector], schema=SCHEMA))
    receipt = Receipt(
        plan.run, task, attempt, {name: file.info().size}, {"used_records": 1, "rejects": 0}, [1], {}
    )
    staging.write_receipt(receipt)
    return file


def commit(staging, plan, rejects=None):
    receipts = [receipt for _, receipt in sorted(staging.receipts(plan).items())]
    if rejects:
        (staging.folder / vector_folder.REJECTS).write_bytes(rejects)
    manifest = {
        "format": vector_folder.FORMAT,
        "format_version": vector_folder.FORMAT_VERSION,
        "space": "space",
        "width": 1,
        "settings": {},
        "counts": {"rows": len(receipts), "rejects": int(bool(rejects))},
    }
    staging.publish(plan, [each.files for each in receipts], manifest, {})


def staged_job(staging, values, **changes):
    plan = begin(staging, **changes)
    for task, value in enumerate(values):
        stage(staging, plan, task, value)
    return plan


def values(staging):
    return read_vectors(staging.out.name)[1].ravel().tolist()


def crash_at(step, patch):
    """From this step on, no change to the file system happens."""
    steps = itertools.count()

    def guarded(change):
        def run(*arguments):
            if next(steps) >= step:
                raise Crash
            return change(*arguments)

        return run

    for name in ("delete", "move_to", "open_output"):
        patch.setattr(Location, name, guarded(getattr(Location, name)))


@pytest.fixture(autouse=True)
def without_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


@pytest.fixture
def staging(tmp_path):
    return Staging(locate(tmp_path / "out"))


def test_one_attempt_a_task_is_published(staging):
    plan = begin(staging)
    for task in (2, 0, 1, 0, 2, 2):
        stage(staging, plan, task, task)
    commit(staging, plan)
    assert values(staging) == [0, 1, 2]
    assert len(os.listdir(staging.out.path)) == 3 + len(["_manifest.json", "_SUCCESS"])


def test_a_receipt_counts_only_with_its_whole_files_and_of_this_run(staging):
    plan = begin(staging)
    stage(staging, plan, 0, 0)
    stage(staging, plan, 1, 1).delete()
    os.truncate(stage(staging, plan, 2, 2).path, 10)
    stage(staging, replace(plan, run=new_id()), 3, 3)
    (staging.folder / staged_name(4, new_id(), "json")).write_bytes(b'{"run": ')
    finished = staging.receipts(plan)
    assert list(finished) == [0]

    staging.clear_unfinished(finished)
    assert [name[:10] for name in staging.folder.entries()] == ["plan.json", "task-00000", "task-00000"]


@pytest.mark.parametrize("new_rejects", [None, b"new"])
@pytest.mark.parametrize("next_run", ["--resume", "--overwrite"])
def test_a_commit_cut_at_any_step_can_be_finished(tmp_path, monkeypatch, new_rejects, next_run):
    old, new, seen = [7, 8], [1, 2, 3], set()
    for step in itertools.count():
        staging = Staging(locate(tmp_path / str(step)))
        commit(staging, staged_job(staging, old, input="earlier"), b"old")
        plan = staged_job(staging, new)
        try:
            with monkeypatch.context() as patch:
                crash_at(step, patch)
                commit(staging, plan, new_rejects)
            break
        except Crash:
            pass

        if (staging.out / "_SUCCESS").exists():
            assert values(staging) in (old, new)
            seen.add("old" if values(staging) == old else "new")
        else:
            with pytest.raises(DtkError, match="incomplete"):
                values(staging)
            seen.add("neither")

        if next_run == "--overwrite":
            begin(staging, input="later")  # and fails at once, which must leave whole output
            assert values(staging) in (old, new)
            continue
        if not staging.finished_manifest(IDENTITY):
            assert staging.check(IDENTITY, False, overwrite=False, resume=True) == plan
            if not staging.finish_commit():
                commit(staging, plan, new_rejects)
        assert values(staging) == new
        rejects = staging.out / vector_folder.REJECTS
        assert (rejects.read_bytes() if rejects.exists() else None) == new_rejects
    assert seen == {"old", "neither", "new"}


def test_a_file_lost_before_the_commit_spares_the_old_output(staging, monkeypatch):
    commit(staging, staged_job(staging, [7, 8], input="earlier"))
    plan = staged_job(staging, [1])
    lost = stage(staging, plan, 1, 2)
    receipts = staging.receipts(plan)
    lost.delete()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="went missing"):
        patch.setattr(Staging, "receipts", lambda *_: receipts)
        commit(staging, plan)
    assert values(staging) == [7, 8]
    assert list(staging.receipts(plan)) == [0]


def test_resuming_does_not_replace_the_plan(staging):
    plan, file = begin(staging), f"{staging.folder}/plan.json"
    before = os.stat(file).st_ino
    staging.begin(plan, resumed=True)
    assert os.stat(file).st_ino == before


def test_an_unfinished_run_needs_a_flag(staging):
    plan = begin(staging)
    with pytest.raises(DtkError, match="unfinished run"):
        staging.check(IDENTITY, False, overwrite=False, resume=False)
    assert staging.check(IDENTITY, False, overwrite=False, resume=True) == plan
    assert staging.check(IDENTITY, False, overwrite=True, resume=False) is None


@pytest.mark.parametrize("part", IDENTITY)
@pytest.mark.parametrize("is_finished", [False, True])
def test_resume_names_what_changed(staging, part, is_finished):
    plan = staged_job(staging, [1])
    if is_finished:
        commit(staging, plan)
    with pytest.raises(DtkError, match=f"the {part} changed"):
        staging.check(IDENTITY | {part: "other"}, False, overwrite=False, resume=True)


def test_resume_may_begin_to_skip_errors_but_not_cease(staging):
    plan = begin(staging, skips_errors=False)
    assert staging.check(IDENTITY, True, overwrite=False, resume=True) == plan
    begin(staging, skips_errors=True)
    with pytest.raises(DtkError, match="--on-error changed"):
        staging.check(IDENTITY, False, overwrite=False, resume=True)


@pytest.mark.parametrize("name", ["thesis.tex", "part-00000-of-another-program.snappy.parquet"])
def test_overwrite_refuses_a_folder_that_is_not_ours(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(DtkError, match=f"holds {name}"):
        Staging(locate(tmp_path)).check(IDENTITY, False, overwrite=True, resume=False)


def test_a_failed_run_with_little_work_is_dropped(staging):
    plan = staged_job(staging, [1, 2])
    assert not staging.drop_if_under(2, plan)
    assert len(staging.receipts(plan)) == 2
    assert staging.drop_if_under(3, plan)
    assert not staging.folder.exists()


def test_a_failed_run_spares_the_job_that_took_its_folder(staging):
    first, second = begin(staging), staged_job(staging, [1])
    staging.drop_if_under(1, first)
    assert staging.read_plan() == second
    assert list(staging.receipts(second)) == [0]


@pytest.mark.parametrize(
    "name",
    [
        "_staging",
        "_staging/thesis.tex",
        "_staging/.git/HEAD",
        "_staging/plan.json",
        "_staging/commit.json",
        "_staging/_rejects.jsonl",
        "_SUCCESS/notes.txt",
        "_manifest.json",
        "_rejects.jsonl",
    ],
)
def test_our_names_do_not_make_a_file_ours(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("{}")
    staging = Staging(locate(tmp_path))
    for overwrite in (False, True):
        with pytest.raises(DtkError, match="will not touch it"):
            staging.check(IDENTITY, False, overwrite, resume=False)
    staging.discard()
    assert (tmp_path / name).read_text() == "{}"


def test_a_file_put_among_the_staged_ones_outlives_the_job(staging):
    plan = staged_job(staging, [1])
    (staging.folder / "notes.txt").write_bytes(b"mine")
    staging.clear_unfinished(staging.receipts(plan))
    commit(staging, plan)
    assert values(staging) == [1]
    assert list(staging.folder.entries()) == ["notes.txt"]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [("part-00001*", os.remove), ("part-00000*", lambda path: os.truncate(path, 9)), ("_rej*", os.remove)],
)
def test_resume_does_not_take_a_damaged_folder_for_finished(tmp_path, staging, pattern, damage):
    commit(staging, staged_job(staging, [1, 2]), b"rejects")
    assert staging.finished_manifest(IDENTITY)
    damage(file := next((tmp_path / "out").glob(pattern)))
    assert staging.finished_manifest(IDENTITY) is None
    with pytest.raises(DtkError, match=f"{file.name} is damaged.*--overwrite"):
        staging.check(IDENTITY, False, overwrite=False, resume=True)
    assert staging.check(IDENTITY, False, overwrite=True, resume=True) is None


def test_a_receipt_does_not_count_without_its_rejects(staging):
    plan = staged_job(staging, [1])
    receipt = replace(staging.receipts(plan)[0], counts={"rows": 1, "rejects": 1})
    staging.write_receipt(receipt)
    assert not staging.receipts(plan)
    (staging.folder / receipt.rejects_file).write_bytes(b"{}")
    assert staging.receipts(plan) == {0: receipt}


def test_a_task_may_publish_several_files(staging):
    plan = begin(staging)
    staged = [stage(staging, plan, 0, value) for value in (1, 2)]
    files = {os.path.basename(file.name): file.info().size for file in staged}
    manifest = {"format": vector_folder.FORMAT, "format_version": 1, "space": "space", "width": 1}
    staging.publish(plan, [files], manifest | {"settings": {}, "counts": {"rows": 2, "rejects": 0}}, {})
    assert values(staging) == [1, 2]


def test_a_run_whose_commit_has_begun_is_never_dropped(staging, monkeypatch):
    plan = staged_job(staging, [1])
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Staging, "finish_commit", lambda _: None)
        commit(staging, plan)
    assert not staging.drop_if_under(100, plan)
    assert staging.finish_commit() and values(staging) == [1]


def test_finished_output_stands_only_for_its_own_job_and_needs_overwrite(staging):
    commit(staging, staged_job(staging, [1]))
    assert staging.finished_manifest(IDENTITY)["identity"] == IDENTITY
    assert staging.finished_manifest(IDENTITY | {"model": "other"}) is None
    with pytest.raises(DtkError, match="already holds vectors"):
        staging.check(IDENTITY, False, overwrite=False, resume=False)
    begin(staging, model="other")
    assert staging.finished_manifest(IDENTITY) is None
