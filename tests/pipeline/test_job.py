"""A job needs no Spark: any engine that calls each task will do."""

import json

import pytest

from dtkspark import DtkError, read_vectors
from dtkspark.io.folders.commit import Staging
from dtkspark.io.location import locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline.job import Output, VectorJob
from dtkspark.pipeline.reading import Input
from tests.pipeline.test_steps import Lengths


class Reviewed(Lengths):
    def review(self, tally):
        self.tally = tally


def run(folder, lines, resume=False, stop_at=None, skips_errors=False, **options):
    """Gives the summary, the tasks that ran, and the vectorizer."""
    if not resume:
        (folder / "in.txt").write_text("".join(line + "\n" for line in lines))
    source = Input.find([str(folder / "in.txt")], ReadOptions("text", **options), skips_errors, partitions=3)
    job = VectorJob(source, Output(str(folder / "out"), resume=resume), Reviewed(), "lengths", {})
    staging, ran = Staging(locate(job.output.path)), []

    def write(setup, tasks):
        for task in tasks:
            if task[0] == stop_at:
                raise OSError("the engine stopped")
            setup.write(task)
            ran.append(task[0])

    return job.check(staging) or job.run(staging, 1, write), ran, job.vectorizer


LINES = ["x" * length for length in range(1, 21)]


def test_a_stopped_job_goes_on_with_the_unfinished_tasks(tmp_path):
    with pytest.raises(DtkError, match="add --resume"):
        run(tmp_path, LINES, stop_at=1)
    summary, ran, vectorizer = run(tmp_path, LINES, resume=True)
    table, vectors = read_vectors(tmp_path / "out")
    assert (table["text"].to_pylist(), vectors.ravel().tolist()) == (LINES, list(range(1, 21)))
    assert ran == [1, 2] and 0 < summary.resumed_rows < summary.rows == 20
    assert vectorizer.tally.counts["items"] == 20
    assert run(tmp_path, LINES, resume=True)[1] == []


def test_a_bad_record_is_named_by_its_line_in_the_file(tmp_path):
    lines = [*LINES[:18], "huge", *LINES[18:]]
    with pytest.raises(DtkError, match=r"in\.txt, line 19: huge"):
        run(tmp_path, lines)
    assert not (tmp_path / "out").exists()
    summary, _, _ = run(tmp_path, lines, skips_errors=True)
    reject = json.loads((tmp_path / "out" / "_rejects.jsonl").read_text())
    assert (summary.rows, summary.rejects, reject["line"], reject["text"]) == (20, 1, 19, "huge")


def test_the_stored_offset_holds_the_document_and_the_position(tmp_path):
    run(tmp_path, ["A. B.", "", "C. D."], documents=True)
    table, _ = read_vectors(tmp_path / "out")
    assert table["offset"].to_pylist() == [0, 1, 7 * 2**21, 7 * 2**21 + 1]
