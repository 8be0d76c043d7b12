from functools import partial

import pytest
from pyspark.sql.functions import col

import dtkspark
from dtkspark import DtkError, DtkWarning, ml
from dtkspark.drp.steps import SentenceVectors
from dtkspark.messages.limits import MAX_TOKENS
from dtkspark.ml.cells import Cell, bad_row, for_model
from dtkspark.ml.transform import vectors_of
from tests.ml.support import PAIRS, TREE, assert_close, output, rows_of

WORDS, TAGS = map(list, zip(*PAIRS, strict=True))


@pytest.fixture(scope="module")
def drp(small_model):
    return dtkspark.DRP.load(small_model)


def test_fit_equals_fit_in_process_and_counts_the_rows_that_it_skips(spark, frame, questions):
    bad = rows_of(spark, [(None, False), ("(S (NP", False), ("(A (B))", True)], "tree string, dev boolean")
    trees = frame.select("tree", (col("id") % 5 == 0).alias("dev")).union(bad).repartition(2)
    stage = ml.DRP(treeCol="tree", validationIndicatorCol="dev", inputCol="question", outputCol="out")
    with pytest.warns(DtkWarning, match="passed over 3 rows of 'tree'"):
        model = stage.setParams(dim=64, decay=0.2, maxNgram=2, handleInvalid="skip").fit(trees)
    is_dev = questions.id % 5 == 0
    local = dtkspark.DRP(dim=64, decay=0.2, max_ngram=2)
    local.fit(questions.tree[~is_dev], dev=questions.tree[is_dev])
    assert (model.drp.get_params(), model.drp.ridge_) == (local.get_params(), pytest.approx(local.ridge_))
    assert_close(output(model, frame), local.transform(questions.question))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (
            {"inputCol": "question"},
            "column 'question', the row 'What does UNHCR stand for.*set handleInvalid",
        ),
        ({"treeCol": "id"}, "treeCol='id' is bigint"),
        ({"treeCol": "tree", "validationIndicatorCol": "id"}, "cast it to boolean"),
        ({"treeCol": "tree", "recipe": "best"}, "recipe"),
    ],
)
def test_fit_refuses_bad_input_in_one_line(frame, params, message):
    with pytest.raises(DtkError, match=message):
        ml.DRP(dim=64, **params).fit(frame)


def test_fit_refuses_an_empty_frame(frame):
    with pytest.raises(DtkError, match="has no trees"):
        ml.DRP(dim=64, inputCol="tree").fit(frame.limit(0))


def test_a_model_folder_is_a_stage(spark, small_model, drp):
    frame = rows_of(
        spark, [("Otters eat fish", WORDS, TAGS)], "text string, words array<string>, tags array<string>"
    )
    assert_close(output(ml.DRPModel(small_model, inputCol="text"), frame), drp.transform(["Otters eat fish"]))
    reducing = ml.DRPModel(drp, inputCol="words", tagsCol="tags", components=4)
    assert_close(output(reducing, frame), drp.transform([PAIRS], components=4))


def on_worker(drp, values, tags=None, form="auto"):
    cells = [Cell(*each, tags is not None) for each in zip(values, tags or values, strict=True)]
    vectors, failures = vectors_of(SentenceVectors(drp.model_), partial(for_model, form), cells)
    return vectors.to_pylist(), failures


def test_a_string_is_read_as_in_process(drp):
    strings = ["Otters (and gulls) eat fish.", "Otters/NNS eat/VBP fish/NN", TREE, "(Otters eat fish.)"]
    assert_close(on_worker(drp, strings)[0], drp.transform(strings))
    assert_close(on_worker(drp, [WORDS])[0], drp.transform([" ".join(WORDS)]))


def test_a_stated_format_is_not_second_guessed(drp):
    [as_text], _ = on_worker(drp, [TREE], form="text")
    assert as_text != on_worker(drp, [TREE], form="trees")[0][0]
    assert list(on_worker(drp, ["Otters eat fish", TREE, TREE[:-1]], form="trees")[1]) == [0, 2]


@pytest.mark.parametrize(
    ("value", "tags", "reason"),
    [
        (None, None, "null"),
        ("word " * (MAX_TOKENS + 1), None, "over 50,000 tokens"),
        (["Otters", None], None, "a token is null"),
        (WORDS, TAGS[:2], "3 tokens but 2 tags"),
        (WORDS, ["NNS", None, "NN"], "a tag is null"),
        (WORDS, ["NOUN", "VERB", "NOUN"], "tags are unknown to the model: NOUN VERB"),
    ],
    ids=range(6),
)
def test_a_bad_sentence_has_a_reason_and_leaves_its_neighbour_alone(drp, value, tags, reason):
    good = WORDS if tags else TREE
    (bad, vector), failures = on_worker(drp, [value, good], tags and [tags, TAGS])
    assert bad is None and reason in str(failures[0]) and "--" not in str(bad_row("text", value, failures[0]))
    assert_close([vector], drp.transform([PAIRS]))


def test_an_unfitted_drp_is_no_stage():
    with pytest.raises(DtkError, match="not fitted"):
        ml.DRPModel(dtkspark.DRP())
