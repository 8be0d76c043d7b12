"""The commands in this process. tests/spark/test_documents.py runs them on Spark."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import dtkspark
from dtkspark import FragmentVectorizer, read_counts, read_trees
from dtkspark.io.folders import count_folder
from dtkspark.pipeline import groups, task

FIXTURE = Path(__file__).parents[1] / "fixtures" / "counts-v1"
HERE = "--no-spark", "--quiet"


@pytest.fixture
def table(demo_data, tmp_path):
    texts = [" ".join(tree.leaves()) for tree in read_trees(demo_data / "train.trees")[:120]]
    rows = [
        {"text": " ".join(texts[2 * i : 2 * i + 2]), "author": i % 20, "words": "ab"[i % 2], "n": i}
        for i in range(60)
    ]
    rows[3]["text"], rows[4]["text"] = "", None
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return [tmp_path / "in.jsonl", "--column", "text"], rows


def test_count_agrees_with_python_and_its_vocabulary_serves_new_text(cli, table, tmp_path):
    (source, rows), out, vectorizer = table, tmp_path / "out", FragmentVectorizer(min_df=2)
    cli("count", *source, "--out", out, "--min-df", 2, "--keep", "words", "--partitions", 4, *HERE)
    others, counts, names = read_counts(out)
    assert (counts != vectorizer.fit_transform([row["text"] for row in rows])).nnz == 0
    assert list(names) == list(vectorizer.get_feature_names_out())
    assert others.column_names == ["source", "offset", "text", "input_words", "sentences", "words"]
    assert others["sentences"].to_pylist()[3:5] == [0, 0]
    (tmp_path / "new.txt").write_text(text := "It was sold by the bank. We left.")
    cli("count", tmp_path / "new.txt", "--out", tmp_path / "new", "--vocabulary", out, *HERE)
    for found in read_counts(tmp_path / "new")[1], FragmentVectorizer(vocabulary=out).transform([text]):
        assert (found != vectorizer.transform([text])).nnz == 0
    with pytest.raises(dtkspark.DtkError, match="holds fragment counts, not vectors"):
        dtkspark.read_vectors(out)


@pytest.mark.parametrize("partitions", [1, 5])
def test_a_group_is_whole_however_it_was_cut(cli, table, tmp_path, monkeypatch, partitions):
    monkeypatch.setattr(groups, "_GROUPS_PER_RUN", 7)
    monkeypatch.setattr(groups, "_BYTES_AT_ONCE", 2**12)
    (source, rows), flags = table, ["--group-by", "author", "--keep", "words,n", "--partitions", partitions]
    cli("count", *source, "--out", tmp_path / "out", *flags, *HERE)
    others, counts, _ = read_counts(tmp_path / "out")
    assert others["author"].to_pylist() == list(range(20))
    assert others["input_words"].to_pylist() == ["a", "b"] * 10 and others["n"].null_count == 20
    each = FragmentVectorizer().fit_transform([row["text"] for row in rows])
    assert (counts != each[:20] + each[20:40] + each[40:]).nnz == 0


def test_resume_counts_nothing_twice(cli, table, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    command = "count", *table[0], "--out", tmp_path / "out", "--partitions", 3, *HERE
    with monkeypatch.context() as patch:
        patch.setattr(count_folder, "write_vocabulary", full)
        assert "--resume" in cli(*command, code=1).err
    monkeypatch.setattr(task.TaskSetup, "write", full)
    for _ in range(2):
        assert "60 rows from the earlier run" in cli(*command, "--resume").out
    assert read_counts(tmp_path / "out")[1].shape[0] == 60
    assert "already holds fragment counts" in cli(*command, code=1).err


def test_search_prints_or_writes_what_python_finds(cli, demo_data, tmp_path):
    file = demo_data / "train.trees"
    expected = dtkspark.search(read_trees(file), "(VP VBN PP)")["marked"].to_pylist()
    printed = cli("search", file, "--fragment", "(VP VBN PP)").out
    assert expected and printed.splitlines() == [f"1.00  {each}" for each in expected]
    for fragment, marked in ("(VP VBN PP)", expected), ("(VP VP VP VP VP)", []):
        cli("search", file, "--fragment", fragment, "--out", tmp_path / "out", "--overwrite", *HERE)
        assert pq.read_table(tmp_path / "out")["marked"].to_pylist() == marked
    assert "nearest" in cli("search", demo_data / "story.txt", "--fragment", "(VP VBM PP)", code=1).err


def test_a_stored_count_folder_opens_and_its_vocabulary_means_the_same():
    others, counts, names = read_counts(FIXTURE / "counts")
    assert others["words"].to_pylist() == [7, 5] and counts[0, list(names).index("(VP VBN PP)")] == 1
    trees = read_trees(FIXTURE / "input.trees")
    assert (FragmentVectorizer(vocabulary=FIXTURE / "counts").transform(trees) != counts).nnz == 0
