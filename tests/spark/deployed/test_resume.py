"""Jobs that stop half way, and --resume."""

import os
import shutil
import subprocess

import pytest

from dtkspark import DRP, DtkError, read_trees, read_vectors
from tests.spark.deployed.support import (
    DTKSPARK,
    GATED,
    assert_only_output,
    conf_flags,
    descendants,
    has_ended,
    started,
    wait_for,
)


@pytest.fixture
def kill_driver(environment, gates, scratch):
    """Run a job one task at a time, and kill it when task 5 has written its file but no receipt."""

    def run(arguments):
        gates.hold("before-receipt", 5)
        job = [*DTKSPARK, *arguments, "--master", "local[1]", *conf_flags(GATED)]
        with started(job, env=environment, cwd=scratch / "driver") as driver:
            gates.held_worker(driver)
            orphans = descendants(driver)
            driver.kill()
        wait_for(lambda: all(map(has_ended, orphans)))
        gates.open()

    return run


def stamps(files):
    """These survive a renaming, but not a rewriting."""
    return {(file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def test_a_killed_driver_resumes_without_redoing_work(kill_driver, cluster, apply, corpus, tmp_path):
    kill_driver(apply(tmp_path))
    assert os.listdir(tmp_path) == ["_staging"]
    with pytest.raises(DtkError, match=r"incomplete.*--resume"):
        read_vectors(tmp_path)
    assert "pass --resume" in cluster(*apply(tmp_path)).error()
    finished = stamps(tmp_path.glob("_staging/task-0000[0-4]-*.part"))

    assert "Resuming: 5 of 8 tasks are done" in cluster(*apply(tmp_path, "--resume")).succeeded().err
    corpus.check(tmp_path)
    assert_only_output(tmp_path)
    assert len(finished) == 5
    assert finished < stamps(tmp_path.glob("part-*"))

    assert "(300 rows from the earlier run)" in cluster(*apply(tmp_path, "--resume")).succeeded().out


def test_old_output_stays_whole_until_the_new_is(kill_driver, cluster, apply, corpus, tmp_path):
    cluster(*apply(tmp_path, "--components", 8)).succeeded()
    _, old = read_vectors(tmp_path)
    kill_driver(apply(tmp_path, "--overwrite"))
    assert read_vectors(tmp_path)[1].tolist() == old.tolist()

    cluster(*apply(tmp_path, "--resume")).succeeded()
    corpus.check(tmp_path)
    assert_only_output(tmp_path)


def test_resume_refuses_what_has_changed(cluster, apply, corpus, demo_data, gates, tmp_path):
    source, out = shutil.copy(corpus.path, tmp_path / "in.txt"), tmp_path / "out"
    gates.fail("start", 7)
    assert "add --resume" in cluster(*apply(out, source=source)).error()
    gates.open()

    DRP(dim=512).fit(read_trees(demo_data / "test.trees")).save(tmp_path / "other")
    with_other_model = cluster(*apply(out, "--resume", source=source, model=tmp_path / "other"))
    assert "the model changed" in with_other_model.error()
    assert (
        "the settings changed" in cluster(*apply(out, "--resume", "--components", 8, source=source)).error()
    )
    source.write_text(source.read_text() + "More/JJR rain/NN ./.\n")
    assert "the input changed" in cluster(*apply(out, "--resume", source=source)).error()
    assert list(out.glob("_staging/task-*.json"))


@pytest.fixture
def small_disk(tmp_path):
    """A real file system that holds about two thirds of the output."""
    mount = ["mount", "-t", "tmpfs", "-o", "size=480k", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_and_then_resume(cluster, apply, corpus, small_disk):
    out = small_disk / "out"
    message = cluster(*apply(out)).error()
    assert f"the disk that holds {out} is full" in message
    assert "--resume" in message
    assert not (out / "_SUCCESS").exists()

    subprocess.run(["mount", "-o", "remount,size=4m", small_disk], check=True)
    assert "rows from the earlier run" in cluster(*apply(out, "--resume")).succeeded().out
    corpus.check(out)
    assert_only_output(out)


def test_a_write_that_the_system_cuts_short_and_then_resume(cluster, apply, corpus, gates, tmp_path):
    gates.limit_file_size(6)
    message = cluster(*apply(tmp_path)).error()
    assert "File too large" in message
    assert "--resume" in message
    assert not list(tmp_path.glob("_staging/task-00006-*"))

    gates.open()
    assert "rows from the earlier run" in cluster(*apply(tmp_path, "--resume")).succeeded().out
    corpus.check(tmp_path)
    assert_only_output(tmp_path)
