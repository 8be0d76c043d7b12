import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel

import dtkspark
from dtkspark import DtkError, DtkWarning
from dtkspark.ml import DRPModel, FragmentVectorizer, Measurer, Parser, SentenceSplitter
from tests.encoders.manual import code_blocks

DOCUMENTS = ["  It rained. The bridge 😍 was built by the govern-\nment.", None, "", "Nobody left."]
SETS, PATTERNS = "l2sca,prose", {"passive": "VP < (VP < VBN)"}


def test_a_saved_pipeline_splits_parses_measures_and_pools_as_python_does(spark, tmp_path):
    drp, frame = (
        dtkspark.DRP.pretrained("en", dim=64),
        spark.createDataFrame([[each] for each in DOCUMENTS], "text string"),
    )
    stages = [
        SentenceSplitter(drp, inputCol="text", outputCol="sentences"),
        Parser(drp, inputCol="text", outputCol="parsed"),
        Measurer(drp, inputCol="parsed", outputCol="stored", sets=SETS, patterns=PATTERNS),
        Measurer(drp, inputCol="text", outputCol="direct", sets=SETS.split(","), patterns=PATTERNS),
        DRPModel(drp, inputCol="sentences", outputCol="vector", pool="document", outputType="array"),
    ]
    Pipeline(stages=stages).fit(frame).save(str(tmp_path / "saved"))
    rows = PipelineModel.load(str(tmp_path / "saved")).transform(frame.coalesce(1)).collect()
    assert [row.sentences for row in rows] == [drp.split(text or "") for text in DOCUMENTS]
    assert [each.tree for each in rows[0].parsed] == list(map(str, drp.parse(rows[0].sentences)))
    assert [each.starts for each in rows[0].parsed] == [
        [t.start for t in s] for s in drp.tokenize(DOCUMENTS[0])
    ]
    expected = dtkspark.measure(DOCUMENTS, SETS, drp, patterns=PATTERNS).to_pylist()
    assert [row.stored.asDict() for row in rows] == [row.direct.asDict() for row in rows] == expected
    np.testing.assert_allclose([row.vector for row in rows], drp.transform_documents(DOCUMENTS), atol=1e-5)


def test_bad_rows_settings_and_warnings(spark):
    frame = spark.createDataFrame([["(NP (NN a)"], ["(NP (NN b))"]], "text string").coalesce(1)
    stage = Measurer(
        "en", inputCol="text", outputCol="m", sets="l2sca", inputFormat="trees", handleInvalid="keep"
    )
    assert [row.m and row.m.W for row in stage.transform(frame).collect()] == [None, 1]
    with pytest.raises(DtkError, match="dependency trees"):
        stage.transform(spark.createDataFrame([["(root (nsubj (PRON It)) (VERB fell))"]], "text string"))
    with pytest.warns(DtkWarning, match="unlike the model's"):
        Parser("en", inputCol="text").transform(
            spark.createDataFrame([["zzv qwrtp xq7 " * 20]], "text string")
        )


def test_the_manuals_example_runs(spark):
    [code], names = (
        [each for each in code_blocks("pipelines.md", "python") if "Measurer" in each],
        {"spark": spark},
    )
    exec(code, names)
    assert names["table"].select("id", "S", "passive").collect() == [(1, 2, 1), (2, 1, 0)]


@pytest.mark.parametrize("kind", [DRPModel, Parser, FragmentVectorizer])
def test_a_sentence_that_is_read_in_pieces_gives_a_warning_after_the_first_rows(spark, kind):
    texts = ["It rained."] * 200 + ["the dog barked and " * 110 + "we left."]
    frame = spark.createDataFrame([[text] for text in texts], "text string").coalesce(1)
    with pytest.warns(DtkWarning, match="column 'text' has long sentences that were read in pieces"):
        Pipeline(stages=[kind(inputCol="text", outputCol="out")]).fit(frame).transform(frame).collect()
