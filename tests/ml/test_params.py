import dataclasses
import doctest
import importlib

import pytest
from pyspark.ml.tuning import ParamGridBuilder

import dtkspark
from dtkspark import DtkError, ml
from dtkspark.encoders.registry import ENCODERS
from dtkspark.errors import camel_case


def test_the_class_paths_that_saved_pipelines_hold():
    assert [f"{getattr(ml, name).__module__}.{name}" for name in ml.__all__] == [
        "dtkspark.ml.DRP",
        "dtkspark.ml.DRPModel",
        "dtkspark.ml.FragmentVectorizer",
        "dtkspark.ml.FragmentVectorizerModel",
        "dtkspark.ml.Measurer",
        "dtkspark.ml.Parser",
        "dtkspark.ml.PartialTreeEncoder",
        "dtkspark.ml.RouteEncoder",
        "dtkspark.ml.SentenceEncoder",
        "dtkspark.ml.SentenceSplitter",
        "dtkspark.ml.SmoothedTreeEncoder",
        "dtkspark.ml.StringEncoder",
        "dtkspark.ml.SubpathEncoder",
        "dtkspark.ml.TreeEncoder",
    ]


@pytest.mark.parametrize("kind", [*ENCODERS.values(), dtkspark.DRP], ids=lambda kind: kind.__name__)
def test_each_setting_is_a_param_with_the_same_default(kind):
    stage = getattr(ml, kind.__name__)()
    for field in dataclasses.fields(kind):
        assert stage.getOrDefault(camel_case(field.name)) == field.default
    assert stage._mirrored().get_params() == kind().get_params()


def test_getters_setters_and_copies():
    stage = ml.TreeEncoder(inputCol="tree", decay=1).setMaxHeight(2)
    [params] = ParamGridBuilder().addGrid(stage.dim, [64]).build()
    assert stage.copy(params)._mirrored() == dtkspark.TreeEncoder(64, 1.0, max_height=2)
    assert (stage.getDim(), stage.getInputCol(), ml.TreeEncoder().getMaxHeight()) == (4096, "tree", None)
    assert stage.setMaxHeight(None).getMaxHeight() is None
    assert "error, keep, skip" in stage.explainParam("handleInvalid")


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"max_height": 2}, DtkError, "no param max_height; it has .*maxHeight"),
        ({"handleInvalid": "drop"}, DtkError, "handleInvalid.*skip"),
        ({"dim": "large"}, TypeError, '"dim"'),
        ({"lexical": "no"}, TypeError, '"lexical"'),
    ],
)
def test_a_bad_param_is_refused_at_once(params, error, message):
    with pytest.raises(error, match=message):
        ml.TreeEncoder(**params)


@pytest.mark.parametrize("stage", [ml.TreeEncoder, ml.DRP, ml.Measurer])
def test_the_examples_in_docstrings_hold(stage):
    [examples] = doctest.DocTestFinder(recurse=False).find(
        stage, globs=vars(importlib.import_module("dtkspark.ml")).copy()
    )
    result = doctest.DocTestRunner().run(examples)
    assert result.attempted and not result.failed
