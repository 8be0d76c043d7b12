"""A job needs no Spark: any executor that calls each task will do."""

import gzip
import json
import os

import pytest

import dtkspark
from dtkspark import DtkError, read_vectors
from dtkspark.io.readers import streams
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline import job, staged
from dtkspark.pipeline.executor import Executor
from dtkspark.pipeline.job import Job, Output
from dtkspark.pipeline.reading import Input
from tests.pipeline.test_steps import Lengths


class Reviewed(Lengths):
    def review(self, tally):
        self.tally = tally


class Stopping(Executor):
    def __init__(self, stop_at):
        self.stop_at, self.ran = stop_at, []

    def map(self, label, items, work):
        for each in items:
            if each[0] == self.stop_at:
                raise OSError("the executor stopped")
            work(each)
            self.ran.append(each[0])


def run(folder, lines, resume=False, stop_at=None, skips_errors=False, **options):
    """Gives the summary, the tasks that ran, and the step."""
    if not resume:
        (folder / "in.txt").write_text("".join(line + "\n" for line in lines))
    source = Input.find([str(folder / "*.txt")], ReadOptions("text", **options), skips_errors, partitions=3)
    step, executor = Reviewed(), Stopping(stop_at)
    summary = Job(source, step, Output(str(folder / "out"), resume=resume)).run(lambda *_: executor)
    return summary, executor.ran, step


LINES = ["x" * length for length in range(1, 21)]


def test_a_stopped_job_goes_on_with_the_unfinished_tasks(tmp_path):
    with pytest.raises(DtkError, match="add --resume"):
        run(tmp_path, LINES, stop_at=1)
    summary, ran, step = run(tmp_path, LINES, resume=True)
    table, vectors = read_vectors(tmp_path / "out")
    assert (table["text"].to_pylist(), vectors.ravel().tolist()) == (LINES, list(range(1, 21)))
    assert ran == [1, 2] and 0 < summary.resumed_rows < summary.rows == 20
    assert step.tally.counts["items"] == 20
    assert run(tmp_path, LINES, resume=True)[1] == []


def test_a_bad_record_is_named_by_its_line_in_the_file(tmp_path):
    lines = [*LINES[:18], "huge", *LINES[18:]]
    with pytest.raises(DtkError, match=r"in\.txt, line 19: huge") as raised:
        run(tmp_path, lines)
    assert raised.value.place == f"{tmp_path / 'in.txt'}, line 19"
    summary, _, _ = run(tmp_path, lines, skips_errors=True)
    reject = json.loads((tmp_path / "out" / "_rejects.jsonl").read_text())
    assert (summary.rows, summary.rejects, reject["line"], reject["text"]) == (20, 1, 19, "huge")


def test_the_stored_offset_holds_the_document_and_the_position(tmp_path):
    run(tmp_path, ["A. B.", "", "C. D."], documents=True)
    table, _ = read_vectors(tmp_path / "out")
    assert table["offset"].to_pylist() == [0, 1, 7 * 2**21, 7 * 2**21 + 1]


def test_no_row_is_lost_between_batches_or_between_files(tmp_path, monkeypatch):
    monkeypatch.setattr(Reviewed, "rows_per_batch", 1)
    monkeypatch.setattr(staged, "_ROW_GROUPS_PER_FILE", 2)
    summary, _, step = run(tmp_path, LINES)
    assert read_vectors(tmp_path / "out")[0]["text"].to_pylist() == LINES
    assert summary.rows == step.tally.counts["items"] == 20


def test_each_file_of_a_task_has_its_own_name_and_line_numbers(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text(f"{name}\nhuge\n")
    run(tmp_path, ["x" * 99] * 2000, skips_errors=True)
    sources = read_vectors(tmp_path / "out")[0]["source"].to_pylist()
    assert sources[:4] == [str(tmp_path / f"{name}.txt") for name in ("a", "b", "c", "in")]
    rejects = map(json.loads, (tmp_path / "out" / "_rejects.jsonl").read_text().splitlines())
    assert [(each["source"], each["line"]) for each in rejects] == [(name, 2) for name in sources[:3]]
    counts = json.loads((tmp_path / "out" / "_manifest.json").read_text())["counts"]
    assert counts == {"records": 2006, "rows": 2003, "rejects": 3}


def test_a_rejected_sentence_keeps_its_position(tmp_path):
    run(tmp_path, ["A.", "", "B. huge"], documents=True, skips_errors=True)
    reject = json.loads((tmp_path / "out" / "_rejects.jsonl").read_text())
    assert (reject["offset"], reject["sentence"]) == (4, 1)


def test_a_job_does_not_resume_on_changed_input(tmp_path):
    run(tmp_path, LINES)
    (tmp_path / "in.txt").write_text("another\n")
    with pytest.raises(DtkError, match="the input changed"):
        run(tmp_path, LINES, resume=True)


def test_a_job_does_not_resume_under_other_code_of_the_same_release(tmp_path, monkeypatch):
    with pytest.raises(DtkError):
        run(tmp_path, LINES, stop_at=1)
    monkeypatch.setattr(dtkspark, "_stamp", f"{dtkspark.__version__} (0a1b2c3d)")
    with pytest.raises(DtkError, match="the version of dtkspark changed"):
        run(tmp_path, LINES, resume=True)


LATE = [*LINES, "huge"]


def run_again(folder, skips_errors=False, **flags):
    """On the input as it is. Gives the tasks that ran."""
    source = Input.find([str(folder / "in.txt")], ReadOptions("text"), skips_errors, partitions=3)
    executor = Stopping(None)
    Job(source, Reviewed(), Output(str(folder / "out"), **flags)).run(lambda *_: executor)
    return executor.ran


@pytest.mark.parametrize("resume", [False, True])
def test_a_late_bad_record_costs_only_its_own_task(tmp_path, resume):
    with pytest.raises(DtkError, match="Finished work is kept"):
        run(tmp_path, LATE)
    assert run_again(tmp_path, skips_errors=True, resume=resume) == [2]
    assert read_vectors(tmp_path / "out")[0]["text"].to_pylist() == LINES


@pytest.mark.parametrize("resume", [False, True])
def test_corrected_input_needs_no_flag(tmp_path, resume):
    with pytest.raises(DtkError):
        run(tmp_path, LATE)
    (tmp_path / "in.txt").write_text("\n".join(["mended", *LINES]))
    assert run_again(tmp_path, resume=resume) == [0, 1, 2]
    assert read_vectors(tmp_path / "out")[0]["text"].to_pylist() == ["mended", *LINES]


def test_much_finished_work_is_not_replaced_unasked(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_RECORDS_WORTH_A_FLAG", 5)
    with pytest.raises(DtkError):
        run(tmp_path, LATE)
    with pytest.raises(DtkError, match="holds an unfinished run"):
        run(tmp_path, LINES)


def test_a_failed_run_gives_no_leave_to_replace_old_output(tmp_path):
    run(tmp_path, ["old"])
    (tmp_path / "in.txt").write_text("\n".join(LATE))
    with pytest.raises(DtkError, match="huge"):
        run_again(tmp_path, overwrite=True)
    with pytest.raises(DtkError, match="already holds vectors"):
        run_again(tmp_path, skips_errors=True)
    assert read_vectors(tmp_path / "out")[0]["text"].to_pylist() == ["old"]


def test_a_bad_first_record_leaves_nothing(tmp_path):
    with pytest.raises(DtkError, match=r"skip\.$"):
        run(tmp_path, ["huge", *LINES])
    assert not (tmp_path / "out").exists()


def after_the_first_task(monkeypatch, change):
    def map_(self, label, items, work):
        for each in items:
            work(each)
            if each[0] == 0:
                change()

    monkeypatch.setattr(Stopping, "map", map_)


def test_input_that_is_rewritten_at_the_same_size_is_refused_and_none_of_it_is_kept(tmp_path, monkeypatch):
    def rewrite():
        file = tmp_path / "in.txt"
        earlier = file.stat().st_mtime_ns
        file.write_text(file.read_text().replace("x", "y"))
        os.utime(file, ns=(earlier, earlier + 10**6))

    after_the_first_task(monkeypatch, rewrite)
    with pytest.raises(DtkError, match=r"in\.txt changed during the job"):
        run(tmp_path, LINES)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [(os.remove, "was moved or deleted"), (lambda file: os.truncate(file, 9), "changed during the job")],
)
def test_a_job_in_this_process_blames_no_executor(tmp_path, monkeypatch, change, message):
    after_the_first_task(monkeypatch, lambda: change(tmp_path / "in.txt"))
    with pytest.raises(DtkError, match=message) as raised:
        run(tmp_path, LINES)
    assert not {"executor", "driver", "machines"} & set(str(raised.value).split())


def run_in_ten_tasks(file, out, text):
    """Gives the tasks that ran."""
    file.write_bytes(gzip.compress(text.encode()) if file.suffix == ".gz" else text.encode())
    source, executor = Input.find([str(file)], ReadOptions(), partitions=10), Stopping(None)
    Job(source, Reviewed(), Output(str(out), resume=True)).run(lambda *_: executor)
    return executor.ran


@pytest.mark.parametrize("name", ["in.txt", "in.csv", "in.txt.gz"])
@pytest.mark.parametrize(
    ("corrections", "repeated"),
    [
        ({990: "mended at another length"}, [9]),
        ({990: "fine", 450: "line 045O"}, [4, 9]),
        ({990: "fine", 450: "a longer line"}, [4, 5, 6, 7, 8, 9]),
        ({990: "fine", 5: "line 000S"}, [0, 9]),
    ],
)
def test_a_correction_repeats_only_the_tasks_that_it_changes(
    tmp_path, monkeypatch, name, corrections, repeated
):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 20)
    monkeypatch.setattr(streams, "_MEASURED_BLOCKS", 1000)
    file, header = tmp_path / name, ["text"] if name == "in.csv" else []
    lines = ["huge" if number == 990 else f"line {number:04}" for number in range(1000)]
    with pytest.raises(DtkError, match="huge"):
        run_in_ten_tasks(file, tmp_path / "out", "\n".join(header + lines))
    text = "\n".join(header + [corrections.get(number, line) for number, line in enumerate(lines)])
    ran = run_in_ten_tasks(file, tmp_path / "out", text)
    run_in_ten_tasks(file, tmp_path / "clean", text)
    assert read_vectors(tmp_path / "out")[0] == read_vectors(tmp_path / "clean")[0]
    if header and len(repeated) > 1:  # a split of so small a CSV file looks back to its start
        repeated = list(range(repeated[0], 10))
    assert [task for task in ran if task < 10] == repeated


def test_a_corrected_file_costs_only_its_own_tasks(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_RECORDS_WORTH_A_FLAG", 1)
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"{name * 9}\n" * 100)
    with pytest.raises(DtkError, match="huge"):
        run(tmp_path, [*["c" * 9] * 99, "huge"])
    for name in "b", "in":
        (tmp_path / f"{name}.txt").write_text("corrected\n" * 99)
    assert run(tmp_path, [], resume=True)[1] == [1, 2]
    assert read_vectors(tmp_path / "out")[0]["text"].to_pylist() == ["a" * 9] * 100 + ["corrected"] * 198
    assert run(tmp_path, [], resume=True)[1] == []
