import re

import numpy as np
import pytest
from pyspark.errors import PythonException
from pyspark.ml.linalg import VectorUDT

import dtkspark
from dtkspark import DtkError, ml
from dtkspark.ml import transform
from dtkspark.syntax.brackets import parse_tree
from tests.ml.support import PAIRS, TREE, assert_close, matrix, output, rows_of

# At decay 1 its vector is past float32, though the tree is well formed.
HUGE = "(S" + " (A (B x))" * 600 + ")"
BAD = [None, " ", "(S (NP", "Otters eat fish", HUGE]


def test_each_stage_gives_the_vectors_of_its_encoder(frame, questions, tmp_path):
    (words := tmp_path / "words.txt").write_text("What 1 0\nWho 0.6 0.8\n")
    parsed = list(map(parse_tree, questions.tree))
    expected = {
        ml.TreeEncoder(lexical=True, maxHeight=2): dtkspark.TreeEncoder(64, lexical=True, max_height=2),
        ml.SubpathEncoder(normalize=True): dtkspark.SubpathEncoder(dim=64, normalize=True),
        ml.RouteEncoder(seed=3): dtkspark.RouteEncoder(dim=64, seed=3),
        ml.PartialTreeEncoder(nodeDecay=0.2): dtkspark.PartialTreeEncoder(dim=64, node_decay=0.2),
        ml.SmoothedTreeEncoder(wordVectors=words, matrix=True): dtkspark.SmoothedTreeEncoder(
            64, word_vectors=words, matrix=True
        ),
        ml.SentenceEncoder(maxNgram=2): dtkspark.SentenceEncoder(64, max_ngram=2),
        ml.StringEncoder(inputFormat="trees", unit="tags"): dtkspark.StringEncoder(dim=64, unit="tags"),
    }
    for stage, encoder in expected.items():
        assert_close(output(stage.setParams(inputCol="tree", dim=64), frame), encoder.transform(parsed))


def test_the_forms_of_a_sentence(spark):
    schema = (
        "line string, words array<string>, tags array<string>, pairs array<struct<word:string,tag:string>>"
    )
    words, tags = map(list, zip(*PAIRS, strict=True))
    line = " ".join(map("/".join, PAIRS))
    frame = rows_of(spark, [(line, words, tags, PAIRS)], schema)
    expected = dtkspark.SentenceEncoder(64, lexical=True).transform([PAIRS])
    for columns in {"inputCol": "line"}, {"inputCol": "words", "tagsCol": "tags"}, {"inputCol": "pairs"}:
        assert_close(output(ml.SentenceEncoder(dim=64, lexical=True, **columns), frame), expected)
    for column, item in ("line", line), ("words", words):
        expected = dtkspark.StringEncoder(dim=64).transform([item])
        assert_close(output(ml.StringEncoder(dim=64, inputCol=column), frame), expected)


def test_trees_are_normalised_unless_the_labels_are_to_stay_raw(spark):
    marked = "( (S (NP-SBJ (NNS Otters)) (VP (VBP eat) (NP (NN fish)) (NP (-NONE- *)))))"
    stages = [
        ml.TreeEncoder(dim=64, inputCol="t.1", outputCol="given", rawLabels=True),
        ml.TreeEncoder(dim=64, inputCol="nested.tree", outputCol="clean.tree"),
    ]
    frame = rows_of(spark, [(marked, (marked,))], "`t.1` string, nested struct<tree:string>")
    for stage, tree in zip(stages, (marked, TREE), strict=True):
        assert_close(output(stage, frame), dtkspark.TreeEncoder(64).transform([tree]))


def test_the_output_types(frame):
    stage = ml.TreeEncoder(dim=64, inputCol="tree", outputCol="out")
    encoded = stage.transform(frame)
    assert encoded.columns == [*frame.columns, "out"]
    assert encoded.schema["out"].dataType == VectorUDT()
    assert encoded.schema["out"].metadata == {"ml_attr": {"num_attrs": 64}}
    assert stage.transform(frame, {stage.outputType: "array"}).dtypes[-1] == ("out", "array<float>")
    assert stage.transform(frame.limit(0)).collect() == []


@pytest.fixture(scope="module")
def dirty(spark):
    values = [value for bad in BAD for value in (bad, TREE)]
    return rows_of(spark, list(enumerate(values)), "id long, tree string")


def test_bad_rows_give_null_or_are_dropped(dirty, monkeypatch):
    monkeypatch.setattr(transform, "vectors_per_batch", lambda _: 3)  # so that a batch is answered in pieces
    settings = {"dim": 64, "decay": 1.0, "composition": "convolution"}
    stage = ml.TreeEncoder(inputCol="tree", outputCol="out", handleInvalid="keep", **settings)
    expected = dtkspark.TreeEncoder(**settings).transform([TREE] * len(BAD))
    kept = stage.transform(dirty).collect()
    assert [row.out for row in kept[::2]] == [None] * len(BAD)
    assert_close(matrix(kept[1::2], "out"), expected)
    rest = stage.setParams(handleInvalid="skip", outputType="array").transform(dirty).collect()
    assert [row.id for row in rest] == [row.id for row in kept[1::2]]
    assert_close(matrix(rest, "out"), expected)


def test_a_bad_row_fails_the_job_by_default(dirty):
    with pytest.raises(PythonException, match=r"column 'tree', the row '\(S \(NP': .*set handleInvalid"):
        ml.TreeEncoder(dim=64, inputCol="tree").transform(dirty.where("id > 2")).collect()


@pytest.mark.parametrize("mode", ["error", "keep", "skip"])
def test_each_row_is_encoded_once_on_arrow_batches(frame, capsys, mode):
    ml.TreeEncoder(dim=64, inputCol="tree", handleInvalid=mode).transform(frame).explain()
    plan = capsys.readouterr().out
    assert plan.count("ArrowEvalPython") == len(re.findall(r"(encode|through_pandas)\(", plan)) == 1


def test_spark_without_arrow_udfs_gives_the_same(spark, monkeypatch):
    monkeypatch.delattr(transform.vectorized, "arrow_udf", raising=False)
    frame = rows_of(spark, [(PAIRS,), (None,)], "pairs array<struct<word:string,tag:string>>")
    stage = ml.SentenceEncoder(dim=64, inputCol="pairs", outputCol="out", handleInvalid="keep")
    good, null = stage.transform(frame).collect()
    assert null.out is None
    assert_close(np.array([good.out]), dtkspark.SentenceEncoder(64).transform([PAIRS]))


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (ml.TreeEncoder(), "inputCol is not set; name one of the columns id, tree, words"),
        (ml.TreeEncoder(inputCol="parse"), "inputCol='parse' does not name exactly one column"),
        (ml.TreeEncoder(inputCol="id"), "is bigint; give bracketed trees as strings"),
        (ml.TreeEncoder(inputCol="tree", outputCol="ID"), "outputCol='ID' must be a new column"),
        (ml.TreeEncoder(inputCol="tree", decay=2), "decay"),
        (ml.SentenceEncoder(inputCol="id"), "is bigint; give string, array<string> or"),
        (ml.SentenceEncoder(inputCol="words"), "needs the tags of the tokens; set tagsCol"),
        (ml.SentenceEncoder(inputCol="tree", tagsCol="words"), "both columns must be array<string>"),
    ],
)
def test_a_wrong_column_or_setting_is_refused_before_any_job(spark, stage, message):
    with pytest.raises(DtkError, match=message):
        stage.transform(spark.sql("select 1L id, '' tree, array('') words"))
