"""The Python API, the jobs and the Spark ML stages give the same rows and the same warnings."""

import json
import random

import numpy as np
import pytest

from dtkspark import (
    DRP,
    DtkWarning,
    FragmentVectorizer,
    SentenceEncoder,
    ml,
    read_counts,
    read_trees,
    read_vectors,
)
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


PIECES = [
    *["DVD/CD", "TCP/IP", "and/or", "a_b", "x|y", "Otters/NNS", "swim/VBP", "(AP Photo)", "(see (Figure 1))"],
    *["(", ")", "( ( (", "(S", "(NN rain)", "(NP (NN rain))", "( (S (NP-SBJ (-NONE- *)) (VP (VB Go))) )"],
    *["It", "rained", "Yes.", "We left.", "[1]", "#1", "<b>", '"', "\\", "-LRB-", "null", "é", "你好", "🙂"],
    *["", " ", "\t", "\n", "\n\n", "\u200b", "\u00a0", "\u00ad"],
]


@pytest.fixture(scope="module")
def awkward(spark, tmp_path_factory):
    """Seeded strings: as a list, as a file and as a DataFrame."""
    draw = random.Random(0)
    drawn = [draw.choice([" ", " ", ""]).join(draw.choices(PIECES, k=draw.randint(2, 5))) for _ in range(300)]
    texts = [*drawn, *PIECES, "Otters/NNS swim/VBP", "(Reuters (UK edition)) - Shares fell."]
    file = tmp_path_factory.mktemp("awkward") / "in.jsonl"
    file.write_text("".join(json.dumps({"cell": text}) + "\n" for text in texts))
    return texts, file, rows_of(spark, [(text,) for text in texts], "cell string")


@pytest.mark.filterwarnings("ignore::dtkspark.DtkWarning")
@pytest.mark.parametrize(("is_pooled", "read_as"), [(False, "auto"), (True, "auto"), (False, "text")])
def test_awkward_strings_get_equal_vectors_by_each_route(awkward, cli, tmp_path, is_pooled, read_as):
    (texts, file, frame), drp = awkward, DRP.pretrained("en", dim=64, lexical=True)
    expected = (drp.transform_documents if is_pooled else drp.transform)(texts, read_as=read_as)
    assert len(np.unique(expected, axis=0)) > 200
    flags = ["--pool", "document"] if is_pooled else [] if read_as == "auto" else ["--read-as", read_as]
    cli("apply", file, "--model", "en", "--dim", 64, "--lexical", *flags, "--out", tmp_path / "out")
    np.testing.assert_array_equal(read_vectors(tmp_path / "out")[1], expected)
    stage = ml.DRPModel(drp, inputCol="cell", inputFormat=read_as, pool="document" if is_pooled else None)
    np.testing.assert_array_equal(output(stage, frame), expected)


@pytest.mark.filterwarnings("ignore::dtkspark.DtkWarning")
def test_awkward_strings_get_equal_counts_by_each_route(awkward, cli, tmp_path):
    (texts, file, frame), vectorizer = awkward, FragmentVectorizer("en", min_df=3)
    expected, names = vectorizer.fit_transform(texts).toarray(), list(vectorizer.get_feature_names_out())
    cli("count", file, "--model", "en", "--min-df", 3, "--out", tmp_path / "out")
    _, counts, counted = read_counts(tmp_path / "out")
    stage = ml.FragmentVectorizer("en", inputCol="cell", outputCol="counts", minDF=3).fit(frame)
    assert list(counted) == stage.vocabulary == names
    np.testing.assert_array_equal(counts.toarray(), expected)
    np.testing.assert_array_equal(
        [row.counts.toArray() for row in stage.transform(frame).collect()], expected
    )


def test_the_stage_and_the_command_fit_one_model_on_marked_trees(spark, cli, demo_data, tmp_path):
    trees = map(str, read_trees(demo_data / "dev.trees"))
    marked = [f"( {tree.replace('(NP ', '(NP-SBJ (-NONE- *) ')} )" for tree in trees]
    (tmp_path / "marked.trees").write_text("\n".join(marked))
    cli(
        "fit",
        tmp_path / "marked.trees",
        "--dim",
        32,
        "--ridge",
        0.1,
        "--out",
        tmp_path / "model",
        "--no-spark",
    )
    stage = ml.DRP(treeCol="tree", dim=32, ridge=0.1).fit(rows_of(spark, list(zip(marked)), "tree string"))
    np.testing.assert_allclose(
        stage.drp.transform(RAW), DRP.load(tmp_path / "model").transform(RAW), atol=1e-4
    )


def test_the_stages_warn_on_the_driver(spark):
    def frame(text):
        return rows_of(spark, [(text,)] * 5, "cell string")

    foreign = frame("Hyvää huomenta, tänään sataa lunta koko päivän Helsingissä")
    for run in ml.DRPModel("en", inputCol="cell").transform, ml.FragmentVectorizer("en", inputCol="cell").fit:
        with pytest.warns(DtkWarning, match="unlike the model's training text"):
            run(foreign)
    with pytest.warns(DtkWarning, match="several sentences.*pool='document'"):
        ml.DRPModel("en", inputCol="cell").transform(frame("It rained. We left."))
    with pytest.warns(DtkWarning, match="inputFormat='trees'"):
        ml.DRPModel("en", inputCol="cell").transform(frame("(S (NP (NN rain)) (VP"))
