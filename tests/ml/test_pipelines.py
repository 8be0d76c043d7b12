import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel

import dtkspark
from dtkspark import DtkError, ml
from tests.encoders.manual import code_blocks
from tests.ml.support import assert_close, matrix, rows_of
from tests.spark.deployed.support import REPOSITORY, result_of, started

V1 = Path(__file__).parents[1] / "fixtures" / "v1"
LOAD_AND_APPLY = """
import sys
from pyspark.ml import PipelineModel
from dtkspark.spark.session import SparkOptions, spark_session

with spark_session(SparkOptions("local[1]")) as spark:
    rows = PipelineModel.load(sys.argv[1]).transform(spark.read.parquet(sys.argv[2]))
    rows.write.parquet(sys.argv[3])
"""


@pytest.fixture(scope="module")
def example(spark, demo_data, tmp_path_factory):
    """What the Spark example of docs/pipelines.md leaves behind, and the folder that it ran in."""
    folder, names = tmp_path_factory.mktemp("example"), {"spark": spark}
    [code] = code_blocks("pipelines.md", "python", "Spark ML")
    exec(code.replace('"questions-pipeline"', repr(f"{folder}/saved")), names)
    return names, folder


def test_the_documented_pipeline_classifies_and_clusters(example):
    names, _ = example
    rows = names["predictions"].collect()
    assert np.mean([row.prediction == row.answer for row in rows]) > 0.6  # chance is 1 in 6
    assert len({row.cluster for row in rows}) > 2


def test_a_saved_pipeline_gives_the_same_output_in_a_new_process(spark, example):
    names, folder = example
    names["test"].write.parquet(str(folder / "in"))
    command = [sys.executable, "-c", LOAD_AND_APPLY, *(folder / name for name in ("saved", "in", "out"))]
    with started(command, cwd=REPOSITORY) as process:
        result_of(process).succeeded()
    loaded, expected = spark.read.parquet(str(folder / "out")), names["predictions"]
    assert loaded.columns == expected.columns
    assert sorted(loaded.collect(), key=str) == sorted(expected.collect(), key=str) != []


def test_a_pipeline_of_version_1_gives_its_output(spark):
    """Never regenerate this fixture."""
    expected = json.loads((V1 / "pipeline.json").read_text())
    frame = rows_of(spark, expected["rows"], "text string, tree string")
    rows = PipelineModel.load(str(V1 / "pipeline")).transform(frame).collect()
    for column, vectors in expected["vectors"].items():
        assert_close(matrix(rows, column), vectors)


def test_an_unfitted_pipeline_keeps_its_params(spark, tmp_path):
    stage = ml.DRP(treeCol="tree", recipe="paper", rank=5, ridge=None, handleInvalid="keep")
    Pipeline(stages=[stage]).save(str(tmp_path / "saved"))
    [loaded] = Pipeline.load(str(tmp_path / "saved")).getStages()
    assert (type(loaded), loaded.uid) == (ml.DRP, stage.uid)
    assert loaded.explainParams() == stage.explainParams()


def test_a_saved_model_is_replaced_only_on_request(spark, small_model, tmp_path):
    path = tmp_path / "a stage"
    ml.DRPModel(V1 / "linear").save(path)
    with pytest.raises(Exception, match="already exists"):
        ml.DRPModel(small_model).save(path)
    assert dtkspark.DRP.load(path / "model").dim == dtkspark.DRP.load(V1 / "linear").dim != 512
    ml.DRPModel(small_model).write().overwrite().save(path)
    assert dtkspark.DRP.load(path / "model").dim == 512
    with pytest.raises(DtkError, match=r"holds a dtkspark\.ml\.DRPModel"):
        ml.TreeEncoder.load(path)
    with pytest.raises(DtkError, match="is a model folder, not a saved stage"):
        ml.DRPModel.load(small_model)


def test_a_stage_whose_word_vectors_changed_is_refused(spark, tmp_path):
    (words := tmp_path / "words.txt").write_text("cat 1 0\ndog 0 1\n")
    ml.SmoothedTreeEncoder(wordVectors=words).save(tmp_path / "stage")
    assert ml.SmoothedTreeEncoder.load(tmp_path / "stage").getWordVectors() == str(words)
    words.write_text("cat 1 0\ndog 1 1\n")
    with pytest.raises(DtkError, match=r"words\.txt has changed"):
        ml.SmoothedTreeEncoder.load(tmp_path / "stage")


@pytest.mark.parametrize(
    ("old", "new"), [('"format_version":1', '"format_version":2'), ('"decay"', '"futureSetting"')]
)
def test_a_stage_from_a_later_release_is_refused(spark, tmp_path, old, new):
    [stage] = (V1 / "pipeline" / "stages").glob("*_TreeEncoder_*")
    [metadata] = shutil.copytree(stage, tmp_path / "stage").glob("metadata/part-*")
    metadata.write_text(metadata.read_text().replace(old, new))
    with pytest.raises(DtkError, match="too new; upgrade dtkspark"):
        ml.TreeEncoder.load(tmp_path / "stage")
