"""--writer spark."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from dtkspark import read_vectors
from tests.spark.deployed.support import assert_only_output

WRITER = ("--writer", "spark")
KEPT = {
    "number": pa.array([1, None, 3, 4], pa.int32()),
    "unsigned": pa.array([1, 2, 3, 2**32 - 1], pa.uint32()),
    "score": pa.array([0.5, 1.5, None, 2.5]),
    "flag": pa.array([True, False, None, True]),
    "label": pa.array(["a", "b", "a", None]).dictionary_encode(),
    "name": pa.array(["é", "", None, "z"], pa.large_string()),
    "raw": pa.array([b"\0", b"", None, b"\xff"]),
    "day": pa.array([date(2020, 1, day) for day in range(1, 5)]),
    "local": pa.array([datetime(2020, 1, 1, hour) for hour in range(4)], pa.timestamp("ns")),
    "instant": pa.array([datetime(2020, 1, 1, hour, tzinfo=UTC) for hour in range(4)]),
    "price": pa.array([Decimal("1.25"), None, Decimal("3.50"), Decimal("0.01")]),
    "topics": pa.array([["x", "y"], [], None, ["z"]]),
    "place": pa.array([{"page": 1}, {"page": None}, None, {"page": 4}]),
}


def test_kept_columns_and_rejects_equal_the_default_writers(cluster, apply, tmp_path):
    source = tmp_path / "in.parquet"
    trees = ["(S (NP (NN Rain)) (VP (VBZ falls)))", "(S (VP (VB Go)))", "(S (NP", "(NP (DT the) (NN wall))"]
    pq.write_table(pa.table({"tree": trees} | KEPT), source)
    flags = ("--column", "tree", "--keep", ",".join(KEPT), "--on-error", "skip")
    ours, sparks = tmp_path / "ours", tmp_path / "odd name [1] 50%"
    cluster(*apply(ours, *flags, source=source)).succeeded()
    assert "3 rows, 1 reject," in cluster(*apply(sparks, *flags, *WRITER, source=source)).succeeded().out

    (table, vectors), (expected_table, expected_vectors) = read_vectors(sparks), read_vectors(ours)
    assert table.to_pydict() == expected_table.to_pydict()
    assert vectors.tolist() == expected_vectors.tolist()
    assert (sparks / "_rejects.jsonl").read_text() == (ours / "_rejects.jsonl").read_text()
    assert_only_output(sparks)


def test_a_column_that_spark_cannot_store_is_named(cluster, apply, tmp_path):
    source = tmp_path / "in.parquet"
    pq.write_table(pa.table({"text": ["Rain falls."], "span": pa.array([1], pa.time32("s"))}), source)
    message = cluster(*apply(tmp_path / "out", "--keep", "span", *WRITER, source=source)).error()
    assert "--writer spark cannot store the column 'span'" in message
    assert not (tmp_path / "out").exists()


def test_a_file_system_that_only_hadoop_reaches(cluster, apply, corpus, gates, scratch, tmp_path):
    uri, folder, source = "viewfs://test/data/out", scratch / "mounted" / "out", tmp_path / "in.txt"
    source.write_text(corpus.path.read_text() + "untagged words\n")
    job = apply(uri, *WRITER, "--on-error", "skip", "--partitions", 18, source=source)
    assert "--writer spark" in cluster(*apply(uri)).error()

    gates.fail("start", 17)  # in the second wave
    assert "add --resume" in cluster(*job).error()
    assert not (folder / "_SUCCESS").exists()
    gates.open()
    assert "Resuming: 16 of 18 tasks are done" in cluster(*job, "--resume").succeeded().err
    corpus.check(folder)
    assert json.loads((folder / "_rejects.jsonl").read_text())["line"] == 301
    assert_only_output(folder)

    assert "pass --overwrite" in cluster(*job).error()
    cluster(*apply(uri, *WRITER, "--overwrite", "--partitions", 2)).succeeded()
    corpus.check(folder)
    assert not (folder / "_rejects.jsonl").exists()
    assert_only_output(folder)


def test_a_scheme_that_hadoop_does_not_know(cluster, apply):
    assert "Hadoop cannot open this file system" in cluster(*apply("unknown://test/out", *WRITER)).error()


def test_an_output_folder_that_executors_cannot_see(cluster, apply, own_folder):
    assert "an executor cannot see" in cluster(*apply(own_folder / "out", *WRITER)).error()
