import io
import pickle
import subprocess
import sys

import nltk
import numpy as np
import pyarrow as pa
import pytest

from dtkspark import DRP, DtkError, DtkWarning, read_trees, read_vectors

TAGGED = [("The", "DT"), ("gate", "NN"), ("creaked", "VBD"), (".", ".")]


@pytest.fixture(scope="module")
def drp(small_model):
    return DRP.load(small_model)


def units(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_predictions_beat_the_mean_vector(drp, train, unseen):
    gold = units(drp.tree_encoder_.transform(unseen))
    baseline = (gold @ units(units(drp.tree_encoder_.transform(train)).mean(axis=0))).mean()
    predicted = drp.transform([tree.pos() for tree in unseen])
    assert (predicted.dtype, predicted.shape) == (np.float32, (60, 512))
    assert (units(predicted) * gold).sum(axis=1).mean() > baseline + 0.2


def test_every_form_of_a_sentence_gives_one_vector(drp):
    tree = "(S (NP (DT The) (NN gate)) (VP (VBD creaked)) (. .))"
    forms = [[list(pair) for pair in TAGGED], nltk.Tree.fromstring(tree), tree, "The gate creaked."]
    forms += ["The/DT gate/NN creaked/VBD ./.", "The_DT gate_NN creaked_VBD ._.", np.array(TAGGED)]
    np.testing.assert_array_equal(drp.transform(iter(forms)), drp.transform([TAGGED] * len(forms)))


@pytest.mark.parametrize("text", ["(see below)", "Tea and/or", "snake_case"])
def test_prose_that_resembles_a_format_is_tagged(drp, text):
    tokens = drp._model.text.tokenize(text)
    pairs = list(zip(tokens, drp._model.text.tag([tokens])[0], strict=True))
    np.testing.assert_array_equal(drp.transform([text]), drp.transform([pairs]))


def test_brackets_tagged_as_themselves_count_as_the_treebanks(drp):
    theirs, ours = ([("(", a), ("tea", "NN"), (")", b)] for a, b in ["()", ("-LRB-", "-RRB-")])
    np.testing.assert_array_equal(drp.transform([theirs]), drp.transform([ours]))


def test_nothing_gives_nothing(drp):
    assert drp.transform([]).shape == (0, 512)
    assert not drp.transform(["", []]).any()


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ("One string.", "expected a list"),
        ([TAGGED, ("an", "ox")], r"item 1: .*\(word, tag\)"),
        ([3], "item 0"),
        ([[("a", 1)]], "item 0"),
        (TAGGED, "item 0"),
    ],
)
def test_what_is_not_a_list_of_sentences_is_refused(drp, sentences, message):
    with pytest.raises(DtkError, match=message):
        drp.transform(sentences)


def test_unknown_tags_are_named(drp):
    with pytest.warns(DtkWarning, match="20% .* NOUN"):
        drp.transform([[*TAGGED, ("x", "NOUN")]])
    with pytest.raises(DtkError, match="NOUN VERB"):
        drp.transform([[("Gates", "NOUN"), ("creak", "VERB"), (".", ".")]])


@pytest.mark.parametrize("settings", [{}, {"lexical": True}, {"recipe": "paper"}])
def test_components_are_a_projection_that_keeps_dot_products(train, dev, unseen, settings):
    drp = DRP(dim=256, **settings).fit(train, dev=dev)
    full, basis = drp.transform(unseen), drp._model.components
    np.testing.assert_allclose(basis.T @ basis, np.eye(256), atol=1e-4)
    np.testing.assert_allclose(drp.transform(unseen, components=40), full @ basis[:, :40], atol=1e-3)
    kept = np.linalg.norm(units(full) @ basis[:, :40], axis=1).mean()
    assert kept > 1.5 * np.sqrt(40 / 256)  # what a random basis would keep
    with pytest.raises(DtkError, match=r"components must be .* 256"):
        drp.transform(unseen, components=257)


@pytest.mark.slow
def test_the_held_out_share_depends_on_the_seed_and_not_on_the_order(train, unseen):
    forward, backward, reseeded = (
        DRP(dim=64, seed=s).fit(t) for s, t in [(0, train), (0, train[::-1]), (1, train)]
    )
    np.testing.assert_allclose(forward.transform(unseen), backward.transform(unseen), atol=1e-4)
    assert 15 < forward._model.training["held_out"] < 45
    assert forward._model.training["held_out"] != reseeded._model.training["held_out"]


@pytest.mark.parametrize("recipe", ["linear", "paper"])
def test_one_tree_is_enough_to_fit(train, recipe):
    with pytest.warns(DtkWarning, match="too few trees"):
        drp = DRP(recipe, 32).fit(train[:1])
    assert (units(drp.transform(train[:1])) * units(drp.tree_encoder_.transform(train[:1]))).sum() > 0.99


@pytest.mark.parametrize(
    ("settings", "trees", "message"),
    [
        ({}, [], "no trees"),
        ({}, ["(A (B) (C))"], "no trees with words"),
        ({"ridge": 1}, ["(NN rain)"], "no fragments"),
        ({"recipe": "paper", "rank": 1}, ["(NN rain)"], "no fragments"),
        ({}, ["(S (NN rain)"], "item 0"),
        ({"recipe": "magic"}, [], "recipe must be"),
        ({"decay": 1.5}, [], "decay must be"),
        ({"dim": 10**6}, [], "dim must be"),
        ({"ridge": float("nan")}, [], "ridge must be"),
        ({"input_dim": 64}, [], "paper recipe only"),
    ],
)
def test_what_cannot_be_fitted_is_refused(settings, trees, message):
    with pytest.raises(DtkError, match=message):
        DRP(**{"dim": 32} | settings).fit(trees)


def test_an_unfitted_parser_says_so():
    assert not hasattr(DRP(), "tree_encoder_")
    with pytest.raises(DtkError, match="not fitted"):
        DRP().transform(["Hello."])


def test_a_pickled_parser_gives_the_same_vectors(drp):
    sentences = [TAGGED, "Why not?"]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(drp)).transform(sentences), drp.transform(sentences)
    )


@pytest.mark.slow
def test_the_library_and_preview_never_import_spark(small_model, demo_data):
    code = f"""
import sys, dtkspark, dtkspark.cli
dtkspark.DRP.load({str(small_model)!r}).transform(["It rains."])
dtkspark.cli.dtkspark.main(["preview", {str(demo_data / "dev.trees")!r}], standalone_mode=False)
assert "pyspark" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        ("( (S (NP-SBJ (-NONE- *)) (NP (DT The) (NEW gate)) (VP (VBD creaked))) )", "auto"),
        ("The|DT gate|NEW creaked|VBD", "tagged"),
    ],
)
def test_a_trace_or_an_unknown_tag_does_not_turn_a_format_into_prose(drp, text, read_as):
    with pytest.warns(DtkWarning, match="NEW"):
        as_string, as_pairs = drp.transform(
            [text, [("The", "DT"), ("gate", "NEW"), ("creaked", "VBD")]], read_as=read_as
        )
    np.testing.assert_array_equal(as_string, as_pairs)


def test_a_line_in_another_tag_set_is_refused_and_not_retagged(drp):
    with pytest.raises(DtkError, match="ADV NOUN VERB"):
        drp.transform(["Gates/NOUN creak/VERB loudly/ADV"])


def test_an_arrow_column_is_a_list_of_sentences(drp):
    np.testing.assert_array_equal(
        drp.transform(pa.chunked_array([["It rained."]])), drp.transform(["It rained."])
    )


def test_a_tree_with_no_repeated_tag_can_be_fitted():
    tree = "(S (NP (PRP It)) (VP (VBD rained)))"
    assert DRP(dim=32, ridge=0.1).fit([tree]).transform([tree]).any()


@pytest.mark.parametrize("function", [DRP.load, read_trees, read_vectors])
@pytest.mark.parametrize("path", [None, 5, b"x", io.StringIO("a\n")])
def test_what_is_not_a_path_is_refused(function, path):
    with pytest.raises(DtkError, match="expected a path"):
        function(path)
