"""Pooling, count, search and compare on real Spark, against the same in Python."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import dtkspark
from dtkspark import DRP, read_counts, read_trees, read_vectors


@pytest.fixture
def texts(demo_data, tmp_path):
    sentences = [" ".join(tree.leaves()) for tree in read_trees(demo_data / "train.trees")[:96]]
    texts = ["", *(" ".join(sentences[i : i + 2]) for i in range(2, 96, 2))]
    (tmp_path / "in").mkdir()
    for name, rows in ("a", range(24)), ("b", range(24, 48)):
        lines = (json.dumps({"text": texts[row], "author": row % 3}) + "\n" for row in rows)
        (tmp_path / "in" / f"{name}.jsonl").write_text("".join(lines))
    return texts


@pytest.mark.parametrize(
    ("flags", "members"),
    [
        (["--pool", "document", "--keep", "author"], np.arange(48)[:, None]),
        (["--pool", "file"], np.arange(48).reshape(2, 24)),
        (["--group-by", "author"], np.arange(48).reshape(16, 3).T),
    ],
)
def test_apply_pools_across_tasks_and_files(spark, cli, texts, tmp_path, flags, members):
    space = "--dim", 128, "--function-words"
    cli("apply", tmp_path / "in", "--out", tmp_path / "out", "--partitions", 4, *space, *flags)
    drp = DRP.pretrained(dim=128, lexical="function")
    documents = [[each for row in rows for each in drp.split(texts[row])] for rows in members]
    others, vectors = read_vectors(tmp_path / "out")
    assert others["sentences"].to_pylist() == list(map(len, documents))
    np.testing.assert_allclose(vectors, drp.transform_documents(documents), atol=1e-6)


def test_count_search_and_compare(spark, cli, texts, tmp_path):
    cli("count", tmp_path / "in", "--out", tmp_path / "counts")
    assert (
        read_counts(tmp_path / "counts")[1] != dtkspark.FragmentVectorizer().fit_transform(texts)
    ).nnz == 0
    cli("search", tmp_path / "in", "--fragment", "(PP IN NP)", "--out", tmp_path / "found")
    expected = dtkspark.search(texts, "(PP IN NP)")["text"].to_pylist()
    assert sorted(pq.read_table(tmp_path / "found")["text"].to_pylist()) == sorted(expected) != []
    cli("compare", tmp_path / "in/a.jsonl", tmp_path / "in/b.jsonl", "--out", tmp_path / "compared")
    found = pq.read_table(tmp_path / "compared" / "comparison.parquet")
    assert found.to_pylist() == dtkspark.compare({"a": texts[:24], "b": texts[24:]}).to_pylist()


def test_the_stage_agrees_with_python_after_saving(spark, texts, tmp_path):
    from pyspark.ml import Pipeline, PipelineModel

    from dtkspark.ml import FragmentVectorizer

    texts = [None, *texts[:10]]
    frame = spark.createDataFrame([(each,) for each in [*texts, "word " * 50_001]], "text string")
    stage = FragmentVectorizer(inputCol="text", outputCol="counts", minDF=2, handleInvalid="skip")
    Pipeline(stages=[stage]).fit(frame).save(str(tmp_path / "saved"))
    model, vectorizer = PipelineModel.load(str(tmp_path / "saved")), dtkspark.FragmentVectorizer(min_df=2)
    found = [row.counts.toArray() for row in model.transform(frame).collect()]
    np.testing.assert_array_equal(found, vectorizer.fit_transform(texts).toarray())
    assert model.stages[0].vocabulary == list(vectorizer.get_feature_names_out())
