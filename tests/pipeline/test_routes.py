"""The Python API, the jobs and the Spark ML stages give the same vectors."""

import json

import numpy as np
import pytest

from dtkspark import DRP, SentenceEncoder, ml, read_trees, read_vectors
from tests.ml.support import output, rows_of

# Read as raw text, these words would be cut again, so a route that joined them would differ.
WORDS = [["Otters", "can't", "swim,", "he", "said"], ["(", "It", "rained", ")"], ["Yes"]]
RAW = ["Otters can't swim, he said.", "It rained (a lot).", "Yes"]
PAIRS = [[("Gulls", "NNS"), ("circle", "VBP")], [("(", "("), ("Rain", "NN"), (")", ")")]]
CASES = {
    "raw": (RAW, "string"),
    "tagged": (PAIRS, "array<struct<word:string,tag:string>>"),
    "words": (WORDS, "array<string>"),
}


@pytest.fixture(scope="module")
def lexical_model(demo_data, tmp_path_factory):
    """Its vectors depend on each word as well as on its tag."""
    folder = tmp_path_factory.mktemp("lexical") / "model"
    DRP(dim=64, lexical=True, ridge=0.01).fit(read_trees(demo_data / "train.trees")).save(folder)
    return folder


def by_job(cli, folder, items, *command):
    (folder / "in.jsonl").write_text("".join(json.dumps({"cell": item}) + "\n" for item in items))
    cli(*command, folder / "in.jsonl", "--out", folder / "out")
    return read_vectors(folder / "out")[1]


@pytest.mark.parametrize("case", CASES)
def test_a_model_gives_equal_vectors_by_each_route(case, lexical_model, spark, cli, tmp_path):
    items, kind = CASES[case]
    expected = DRP.load(lexical_model).transform(items)
    assert expected.any(axis=1).all()
    np.testing.assert_array_equal(by_job(cli, tmp_path, items, "apply", "--model", lexical_model), expected)
    frame = rows_of(spark, [(item,) for item in items], f"cell {kind}")
    np.testing.assert_array_equal(output(ml.DRPModel(lexical_model, inputCol="cell"), frame), expected)


def test_an_encoder_gives_equal_vectors_by_each_route(spark, cli, tmp_path):
    items, kind = CASES["tagged"]
    expected = SentenceEncoder(dim=64).transform(items)
    stored = by_job(cli, tmp_path, items, "encode", "--encoder", "sentence", "--dim", 64)
    np.testing.assert_array_equal(stored, expected)
    frame = rows_of(spark, [(item,) for item in items], f"cell {kind}")
    np.testing.assert_array_equal(output(ml.SentenceEncoder(dim=64, inputCol="cell"), frame), expected)
