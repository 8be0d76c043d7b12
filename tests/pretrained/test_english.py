"""The shipped English model, as a user meets it."""

import json
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import dtkspark
from dtkspark import DRP, DtkError, DtkWarning, TreeEncoder, read_trees, read_vectors
from dtkspark.drp.saving import open_model
from dtkspark.evaluation.brackets import bracket_scores
from dtkspark.pretrained import SHIPPED
from pretraining.style import restyled

PLAIN = "The old bridge was rebuilt by the council."
TREE = (
    "(S (NP (DT The) (JJ old) (NN bridge)) (VP (VBD was) (VP (VBN rebuilt) "
    "(PP (IN by) (NP (DT the) (NN council))))) (. .))"
)
STORY = Path(dtkspark.__file__).parent / "data" / "story.txt"
UNLIKE = {
    "Spanish": "El viejo puente fue reconstruido por el ayuntamiento durante los meses de verano.",
    "German": "Die alte Brücke wurde im vergangenen Sommer von der Gemeinde wieder aufgebaut.",
    "Chinese": "那座旧桥去年夏天由市议会重建了，现在每天都有很多人从桥上经过。",
    "code": "for (int i = 0; i < n_rows; ++i) { out[i] += std::sqrt(x_val[i] * 0.5f); }",
    "capitals": PLAIN.upper(),
}


@pytest.fixture(scope="module")
def english():
    return DRP.pretrained()


@pytest.fixture(scope="module")
def story(english):
    return english.split(STORY.read_text())


def cosines(a, b):
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


@pytest.mark.parametrize("name", SHIPPED)
def test_it_is_small_and_holds_no_pickle(name):
    files = list(SHIPPED[name].iterdir())
    assert sum(file.stat().st_size for file in files) < 15e6
    assert {file.suffix for file in files} == {".json", ".npy"}


# Rounding a layer's inputs to bytes turns a last-bit difference between processors into a whole step.
@pytest.mark.parametrize(("name", "error"), [("en", 1e-4), ("en2", 3e-3)])
def test_its_name_always_means_the_same_vectors(name, error):
    """A better model gets a new name. Never regenerate these fixtures."""
    pinned = json.loads((Path(__file__).parents[1] / "fixtures" / "v2" / f"{name}.json").read_text())
    assert open_model(name)[1].checksum == pinned["checksum"]
    vectors = DRP.pretrained(name).transform(pinned["sentences"])
    np.testing.assert_allclose(vectors[:, ::512], pinned["elements"], atol=error)
    reduced = DRP.pretrained(name, dim=512).transform(pinned["sentences"], components=4)
    np.testing.assert_allclose(reduced, pinned["reduced"], atol=10 * error)


def test_it_parses_held_out_text_better_than_the_first_model(english, shared):
    trees = list(map(restyled, read_trees(shared / "data" / "masc" / "dev")))
    words = [tree.leaves() for tree in trees]
    first, second = (
        bracket_scores(trees, each.parse(words))["f1"] for each in (DRP.pretrained("en"), english)
    )
    assert second > 0.89 and 0.875 > first > 0.865


@pytest.mark.slow
def test_it_needs_neither_pytorch_nor_spark_nor_nltk():
    program = (
        "import sys; sys.modules.update(torch=None, pyspark=None, nltk=None); from dtkspark import DRP; "
        "drp = DRP.pretrained(); print(drp.transform(drp.split('It rained. We left.')).shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "(2, 4096)\n"


def test_it_splits_tags_and_parses(english):
    assert english.split(f"{PLAIN} Dr. Lee\nopened it.") == [PLAIN, "Dr. Lee opened it."]
    [tree] = english.parse([PLAIN])
    assert str(tree) == TREE
    assert english.tag([PLAIN]) == english.tag([tree.leaves()]) == [tree.pos()]
    assert english.tag([["(", "Yes", ")"]]) == [[("(", "-LRB-"), ("Yes", "UH"), (")", "-RRB-")]]
    with pytest.raises(DtkError, match="one document as a string"):
        english.split([PLAIN])


def test_parses_read_back_as_they_are(english, story, tmp_path):
    trees = english.parse([*story, "Brackets (of all [three] {kinds}) and a smile :) stay leaves."])
    (tmp_path / "parses.trees").write_text("\n".join(map(str, trees)))
    assert read_trees(tmp_path / "parses.trees") == trees
    assert [tree.pos() for tree in trees[:-1]] == english.tag(story)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dim": 1000, "decay": 0.2},
        {"lexical": True, "seed": 3},
        {"max_height": 2, "decay": 1, "normalize": True},
    ],
    ids=str,
)
def test_it_serves_any_space(settings):
    ours, gold = (
        DRP.pretrained(**settings).transform([PLAIN]),
        TreeEncoder(**settings).transform([TREE]),
    )
    assert cosines(ours, gold)[0] > 0.97
    assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(gold), rel=0.2)


def test_a_users_tags_are_kept_and_steer_the_phrases(english):
    words = ["They", "saw", "her", "duck", "."]
    noun, verb = (
        list(zip(words, ["PRP", "VBD", *tags, "."], strict=True)) for tags in (["PRP$", "NN"], ["PRP", "VB"])
    )
    first, second = map(str, english.parse([noun, verb]))
    assert "(NP (PRP$ her) (NN duck))" in first and "(VP (VB duck))" in second
    penn = [("``", "``"), ("Go", "VB"), ("''", "''")]
    np.testing.assert_array_equal(*english.transform([penn, [('"', '"'), ("Go", "VB"), ('"', '"')]]))


@pytest.mark.parametrize("components", [None, 8])
def test_a_row_does_not_depend_on_its_batch_by_one_bit(story, components):
    drp = DRP.pretrained(dim=512)
    items = [*story, "", [("Rain", "NN")], ["Go", "!"]]
    together = drp.transform(items, components=components)
    np.testing.assert_array_equal(
        together, np.vstack([drp.transform([each], components=components) for each in items])
    )
    np.testing.assert_array_equal(
        together[::-1], drp.transform(items[::-1] * 30, components=components)[-len(items) :]
    )


def test_derived_components_are_orthonormal_and_keep_most_of_a_vector(story):
    drp = DRP.pretrained(dim=512, decay=0)
    basis = drp._model.components
    np.testing.assert_allclose(basis.T @ basis, np.eye(basis.shape[1]), atol=1e-4)
    kept = np.linalg.norm(drp.transform(story, components=64), axis=1) / np.linalg.norm(
        drp.transform(story), axis=1
    )
    assert kept.mean() > 0.7


def test_a_copy_keeps_its_settings_and_vectors(story, tmp_path):
    drp = DRP.pretrained(dim=512, lexical=True)
    drp.save(tmp_path)
    for copy in DRP.load(tmp_path), pickle.loads(pickle.dumps(drp)):
        np.testing.assert_array_equal(copy.transform(story), drp.transform(story))


@pytest.mark.filterwarnings("ignore:.*unlike the model's training text")
def test_odd_text_gets_a_result_and_too_much_a_refusal(english):
    long = " ".join(["the dog saw a cat and"] * 1700)
    vectors = english.transform(
        ["", " \n", "?!", "12 34 ... 56", "\0\ud800", "." * 5000, long, "a " * 10_000]
    )
    assert np.isfinite(vectors).all()
    assert not vectors[:2].any() and vectors[-2:].any(axis=1).all()
    assert english.parse([long])[0].leaves() == long.split()
    assert english.tag([""]) == [[]] and english.parse([]) == english.split("") == []
    with pytest.raises(DtkError, match="item 1: over 50,000 tokens"):
        english.parse(["Fine.", "a " * 50_001])


@pytest.mark.parametrize("kind", UNLIKE)
def test_text_unlike_english_prose_is_warned_of_once(english, kind):
    with pytest.warns(DtkWarning, match="% of the text is unlike the model's training text") as caught:
        english.transform([UNLIKE[kind]] * 20 + [PLAIN] * 5)
    assert len(caught) == 1


@pytest.mark.parametrize("method", ["tag", "parse"])
def test_tags_and_trees_of_another_language_are_warned_of_too(english, method):
    with pytest.warns(DtkWarning, match="unlike the model's training text"):
        getattr(english, method)([UNLIKE["Spanish"]] * 20)


def test_english_with_a_little_else_is_not_warned_of(english, story):
    with warnings.catch_warnings(action="error"):
        assert english.transform([*story, *UNLIKE.values()]).any()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("fr", {}, "shipped model must be"),
        ("en", {"rank": 3}, "setting of pretrained"),
        ("en", {"decay": 2}, "decay"),
    ],
)
def test_a_bad_name_or_setting_is_refused(name, settings, message):
    with pytest.raises(DtkError, match=message):
        DRP.pretrained(name, **settings)


def test_a_model_of_ones_own_keeps_its_space_and_its_folder_wins(small_model, tmp_path, monkeypatch):
    with pytest.raises(DtkError, match="fitted with dim=512, not 64"):
        open_model(small_model, dim=64)
    with pytest.raises(DtkError, match="linear recipe predicts no phrases"):
        DRP.load(small_model).parse([PLAIN])
    monkeypatch.chdir(tmp_path)
    DRP.load(small_model).save("en")
    assert (DRP.load("en").recipe, DRP.pretrained("en").recipe, open_model(None)[1].name) == (
        "linear",
        "neural",
        "en2",
    )


@pytest.mark.slow
def test_the_analysis_functions_use_it_by_default(story, cli):
    assert "(PP IN NP)" in dtkspark.explain(PLAIN)
    assert "(PP IN NP)" in cli("explain", PLAIN).out
    assert (
        dtkspark.neighbors([*story, PLAIN], "A new road was built by the army.", top=1)["text"][0].as_py()
        == PLAIN
    )


def test_the_jobs_and_the_stage_use_it_by_default(spark, cli, story, demo_data, tmp_path):
    from dtkspark.ml import DRPModel

    out, drp = tmp_path / "vectors", DRP.pretrained(dim=512)
    said = cli("apply", STORY, "--split-sentences", "--dim", 512, "--components", 8, "--out", out)
    table, vectors = read_vectors(out)
    assert table["text"].to_pylist() == story and "unlike" not in said.out
    np.testing.assert_allclose(vectors, drp.transform(story, components=8), atol=1e-5)
    assert json.loads((out / "_manifest.json").read_text())["model"]["name"] == "en2"
    assert story[3] in cli("neighbors", out, story[3], "--top", 1).out.splitlines()[1]
    assert "Cosine  " in cli("evaluate", demo_data / "test.trees", "--out", tmp_path / "scores").out
    [row] = (
        DRPModel(inputCol="text", outputCol="v")
        .transform(spark.createDataFrame([(PLAIN,)], ["text"]))
        .collect()
    )
    np.testing.assert_allclose(row.v.toArray(), DRP.pretrained().transform([PLAIN])[0], atol=1e-6)


def test_a_job_says_once_that_its_text_is_unlike_the_models(spark, cli, tmp_path):
    (tmp_path / "texto.txt").write_text(f"{UNLIKE['Spanish']}\n" * 40)
    said = cli("apply", tmp_path / "texto.txt", "--partitions", 2, "--out", tmp_path / "out")
    assert said.err.count("unlike the model's") == 1
    assert "Take care: 100% of the text is unlike" in said.out
