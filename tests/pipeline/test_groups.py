"""Groups are whole and in order however their rows are scattered, at a cost that follows the rows."""

import json
import os
import random
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pytest

from dtkspark.cli.summaries import print_summary
from dtkspark.errors import DtkError
from dtkspark.io.folders.vector_folder import TABLE_FORMAT, VectorFolder
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline import groups
from dtkspark.pipeline.job import Job, Output
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.steps import DocumentStep, Tally
from tests.pipeline.test_job import Stopping


class LengthSums(groups.Sums):
    staged_fields = finished_fields = (pa.field("length", pa.int64()),)
    rows_read = 0

    def merged(self, blocks, adder):
        return adder @ np.concatenate(blocks)

    def staged(self, values):
        return [pa.array(values)]

    def restored(self, table):
        LengthSums.rows_read += len(table)
        return table["length"].to_numpy()


class DocumentLengths(DocumentStep):
    sums = LengthSums()

    def totals(self, sentences, rows, n_rows):
        return np.bincount(rows, list(map(len, sentences)), n_rows).astype(np.int64), Tally()


@pytest.fixture
def job_on(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(LengthSums, "rows_read", 0)
    for name, value in {"_GROUPS_PER_RUN": 8, "_RANGES_PER_PASS": 4, "_BYTES_AT_ONCE": 2**14}.items():
        monkeypatch.setattr(groups, name, value)

    def job(rows, **flags):
        if not (file := tmp_path / "in.jsonl").exists():
            file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        options = ReadOptions(column=("text",), keep=("key", "mood"), documents=True)
        step = DocumentLengths(grouping=groups.Grouping(by_kept=(0,)))
        return Job(
            Input.find([str(file)], options, partitions=3), step, Output(str(tmp_path / "out"), **flags)
        )

    return job


def rows_of(keys):
    choose = random.Random(0).choice
    return [{"text": "x" * choose([1, 2, 5]), "key": key, "mood": choose("aaab")} for key in keys]


def test_scattered_groups_equal_a_literal_sum_and_each_row_is_read_a_few_times(job_on):
    rows = rows_of(random.Random(1).choices([None, *range(256)], k=1024))
    members = defaultdict(list)
    for number, row in enumerate(rows):
        members[f"alone {number}" if row["key"] is None else row["key"]].append(row)
    expected = [
        {
            "text": own[0]["text"],
            "key": own[0]["key"],
            "mood": own[0]["mood"] if len({row["mood"] for row in own}) == 1 else None,
            "sentences": len(own),
            "length": sum(len(row["text"]) for row in own),
        }
        for own in members.values()
    ]
    folder = VectorFolder.open(job_on(rows).run().out, TABLE_FORMAT)
    assert pa.concat_tables(folder.tables(list(expected[0]))).to_pylist() == expected
    assert LengthSums.rows_read < 4 * len(rows)


def test_groups_that_lie_together_are_not_sorted(job_on, monkeypatch):
    monkeypatch.delattr(groups, "_sorted")
    assert job_on(rows_of(sorted([*range(100)] * 3))).run().rows == 100


def test_a_resumed_job_does_not_credit_merged_rows_to_the_earlier_run(job_on, capsys):
    rows = rows_of([1, 2] * 30)
    with pytest.raises(DtkError, match="add --resume"):
        job_on(rows).run(lambda *_: Stopping(1))
    print_summary("Wrote", job_on(rows, resume=True).run())
    assert capsys.readouterr().out.startswith(
        "Wrote 2 rows, 0 rejects (1 of 3 tasks from the earlier run), in "
    )
