import bz2
import gzip
import json
import shutil

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtkspark import DRP, DtkError, SentenceEncoder, TreeEncoder, read_trees, read_vectors

pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture(scope="module")
def trees(demo_data):
    return read_trees(demo_data / "train.trees")


@pytest.fixture(scope="module")
def lines(trees):
    return [" ".join(f"{word}/{tag}" for word, tag in tree.pos()) for tree in trees]


@pytest.fixture(scope="module")
def drp(small_model):
    return DRP.load(small_model)


@pytest.fixture
def apply(cli, small_model, tmp_path):
    def run(*arguments, code=0):
        return cli("apply", "--model", small_model, "--out", tmp_path / "out", *arguments, code=code)

    return run


def write_lines(path, lines):
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def rejects(folder):
    return [json.loads(line) for line in (folder / "_rejects.jsonl").read_text().splitlines()]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("flags", "encoder"),
    [
        (["--lexical", "--decay", 0.2, "--seed", 3], TreeEncoder(512, 0.2, True, seed=3)),
        (["--composition", "convolution"], TreeEncoder(512, composition="convolution")),
        (["--encoder", "sentence", "--max-ngram", 2], SentenceEncoder(512, 2)),
    ],
)
def test_encode_equals_transform_however_it_is_partitioned(cli, demo_data, trees, tmp_path, flags, encoder):
    results = []
    for partitions in (1, 5):
        out = tmp_path / str(partitions)
        cli(
            "encode",
            demo_data / "train.trees",
            "--out",
            out,
            "--dim",
            512,
            "--partitions",
            partitions,
            *flags,
        )
        assert len(list(out.glob("*.parquet"))) == partitions
        results.append(read_vectors(out))
        np.testing.assert_allclose(results[-1][1], encoder.transform(trees), atol=1e-5)
    assert results[0][0] == results[1][0]
    assert results[0][0]["text"].to_pylist() == [" ".join(tree.leaves()) for tree in trees]


def test_apply_keeps_input_order_across_files_and_formats(apply, drp, trees, lines, demo_data, tmp_path):
    raw = ["Why is the tide so late?", 'She said, "Stay (for now)."']
    (tmp_path / "z.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    (tmp_path / "y.bz2").write_bytes(bz2.compress("\r\n".join(lines[:9]).encode("utf-16")))
    inputs = [
        tmp_path / "z.gz",
        write_lines(tmp_path / "a.txt", raw),
        tmp_path / "y.bz2",
        demo_data / "train.trees",
    ]
    output = apply(*inputs, "--partitions", 6)
    table, vectors = read_vectors(tmp_path / "out")
    np.testing.assert_array_equal(vectors, drp.transform([*trees, *raw, *trees[:9], *trees]))
    assert table.column_names == ["source", "offset", "text"]
    assert list(dict.fromkeys(table["source"].to_pylist())) == list(map(str, inputs))
    assert table["text"].to_pylist()[299:302] == [" ".join(trees[-1].leaves()), *raw]
    assert "611 rows, 0 rejects" in output.out
    assert f"rows/s): {tmp_path / 'out'}" in output.out


def test_stock_readers_open_the_folder(apply, spark, drp, trees, lines, tmp_path):
    apply(write_lines(tmp_path / "in.txt", lines), "--partitions", 2)
    out, expected = tmp_path / "out", drp.transform(trees)
    frame = spark.read.parquet(str(out))
    assert (
        frame.schema.simpleString() == "struct<source:string,offset:bigint,text:string,vector:array<float>>"
    )
    np.testing.assert_array_equal([row.vector for row in frame.orderBy("offset").collect()], expected)
    np.testing.assert_array_equal(np.stack(pd.read_parquet(out).sort_values("offset")["vector"]), expected)
    by_duckdb = duckdb.read_parquet(f"{out}/*.parquet").order('"offset"').select("vector").fetchall()
    np.testing.assert_array_equal([vector for (vector,) in by_duckdb], expected)


def test_kept_columns_follow_their_sentences_out_of_documents(apply, drp, tmp_path):
    documents = ["The tide fell. Did the boats stay?", "Nobody came."]
    pq.write_table(
        pa.table({"id": [7, 9], "body": documents, "label": ["=1+1", None]}), tmp_path / "in.parquet"
    )
    apply(tmp_path / "in.parquet", "--column", "body", "--keep", "id,label", "--split-sentences")
    table, vectors = read_vectors(tmp_path / "out")
    assert table.drop_columns("source").to_pydict() == {
        "offset": [0, 1, 2**21],
        "text": ["The tide fell.", "Did the boats stay?", "Nobody came."],
        "id": [7, 7, 9],
        "label": ["=1+1", "=1+1", None],
    }
    np.testing.assert_array_equal(vectors, drp.transform(table["text"].to_pylist()))


def test_components_are_narrower_and_a_space_of_their_own(apply, drp, trees, lines, tmp_path):
    apply(write_lines(tmp_path / "in.txt", lines))
    full = shutil.move(tmp_path / "out", tmp_path / "full")
    apply(tmp_path / "in.txt", "--components", 20)
    np.testing.assert_allclose(
        read_vectors(tmp_path / "out")[1], drp.transform(trees, components=20), atol=1e-5
    )
    assert len(read_vectors([full, full])[0]) == 600
    with pytest.raises(DtkError, match="different spaces"):
        read_vectors([full, tmp_path / "out"])


def test_a_bad_record_fails_with_its_line_or_is_set_aside(apply, drp, trees, lines, tmp_path):
    broken = [*lines[:250], "Plan/NN Q. failed/VBD", *lines[250:], "no tags"]
    source = write_lines(tmp_path / "in.txt", broken[:-1])
    error = apply(source, "--partitions", 4, code=1).err
    assert f"{source}, line 251: the token 'Q.'" in error
    assert "--on-error skip" in error
    assert not (tmp_path / "out" / "_SUCCESS").exists()

    output = apply(write_lines(source, broken), "--partitions", 4, "--on-error", "skip")
    assert "300 rows, 2 rejects" in output.out
    np.testing.assert_array_equal(read_vectors(tmp_path / "out")[1], drp.transform(trees))
    assert [(each["line"], each["text"]) for each in rejects(tmp_path / "out")] == [
        (251, broken[250]),
        (302, "no tags"),
    ]
    counts = json.loads((tmp_path / "out" / "_manifest.json").read_text())["counts"]
    assert counts == {"records": 302, "rows": 300, "rejects": 2}


def test_a_vector_beyond_float32_is_never_written(cli, tmp_path):
    source = write_lines(
        tmp_path / "in.trees", ["(S (A x))", "(S" + " (NP (DT a) (NN b))" * 400 + ")", "(S (B y))"]
    )
    command = ["encode", source, "--out", tmp_path / "out", "--decay", 1, "--composition", "convolution"]
    assert f"{source}, line 2: its vector is too large" in cli(*command, code=1).err
    cli(*command, "--on-error", "skip")
    table, vectors = read_vectors(tmp_path / "out")
    assert table["text"].to_pylist() == ["x", "y"]
    assert np.isfinite(vectors).all()


def test_unknown_tags_warn_then_refuse(apply, lines, tmp_path):
    foreign = ["Gates/NOUN creak/VERB loudly/ADV"]
    error = apply(write_lines(tmp_path / "most.txt", lines[:2] + foreign * 50), code=1).err
    assert "unknown to the model: ADV NOUN VERB" in error
    assert not (tmp_path / "out" / "_SUCCESS").exists()
    assert "Warning:" in apply(write_lines(tmp_path / "some.txt", lines[:90] + foreign * 50)).err


def test_output_is_replaced_only_on_request_and_only_by_a_whole_result(apply, lines, tmp_path):
    apply(write_lines(tmp_path / "in.txt", [*lines, "no tags"]), "--partitions", 3, "--on-error", "skip")
    before = contents(tmp_path / "out")
    assert "--overwrite" in apply(tmp_path / "in.txt", code=1).err
    apply(tmp_path / "in.txt", "--overwrite", "--partitions", 1, code=1)
    assert contents(tmp_path / "out") == before
    apply(write_lines(tmp_path / "in.txt", lines[:5]), "--overwrite")
    assert len(read_vectors(tmp_path / "out")[0]) == 5
    assert len(contents(tmp_path / "out")) == 3

    (tmp_path / "out" / "thesis.txt").write_text("mine")
    assert "thesis.txt" in apply(tmp_path / "in.txt", "--overwrite", code=1).err
    assert len(contents(tmp_path / "out")) == 4


def test_zero_records_is_an_error(apply, tmp_path):
    source = write_lines(tmp_path / "in.txt", ["no tags"])
    assert "no records" in apply(source, "--format", "tagged", "--on-error", "skip", code=1).err
    assert "no records" in apply(write_lines(source, []), code=1).err
    assert not (tmp_path / "out").exists()


def test_the_tree_encoder_refuses_sentences_before_any_work(cli, lines, tmp_path):
    error = cli("encode", write_lines(tmp_path / "in.txt", lines), "--out", tmp_path / "out", code=1).err
    assert "holds tagged sentences, but the tree encoder needs trees" in error


def test_a_job_never_reads_its_own_output_and_says_what_it_skips(apply, cli, small_model, lines, tmp_path):
    write_lines(tmp_path / "in.txt", lines[:2])
    (tmp_path / "_manifest.json").write_text("{}")  # someone else's
    apply(tmp_path)
    output = apply(tmp_path, "--overwrite", "--quiet")
    assert "Wrote 2 rows" in output.out
    assert f"{tmp_path / 'out'} (dtkspark's output)" in output.err
    assert "inside --out" in apply(tmp_path / "out", "--overwrite", code=1).err
