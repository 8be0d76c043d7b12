import json
import pickle
from collections import Counter

import nltk
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from dtkspark import DRP, DtkError, SubpathEncoder, TreeEncoder, explain, read_trees
from dtkspark.analysis.fragments import spell
from dtkspark.drp.inventory import Inventory
from dtkspark.syntax.brackets import parse_tree

TREE = "(S (NP (DT the) (NN cat)) (VP (VBD saw) (NP (DT a) (NN dog))))"


def productions(tree, lexical=False):
    """As NLTK counts them."""
    rules = nltk.Tree.fromstring(str(tree)).productions()
    return Counter(
        f"({rule.lhs()} {' '.join(map(str, rule.rhs()))})"
        for rule in rules
        if lexical or not rule.is_lexical()
    )


@pytest.mark.parametrize(
    "settings", [{}, {"lexical": True}, {"composition": "convolution"}, {"dim": 1001, "seed": 3}], ids=str
)
def test_a_true_vector_gives_back_its_productions_and_their_counts(trees, settings):
    encoder = TreeEncoder(**{"dim": 2048, "decay": 0} | settings)
    found = explain(encoder.transform(trees[:40]), encoder, treebank=trees, top=100)
    for weights, tree in zip(found, trees[:40], strict=True):
        assert weights == pytest.approx(productions(tree, encoder.lexical), abs=0.01)
        assert list(weights.values()) == sorted(weights.values(), reverse=True)


def test_two_productions_together_weigh_the_root_of_the_decay():
    tree = "(PP (IN in) (NP (NN bed)))"
    found = explain(tree, TreeEncoder(decay=0.25), treebank=[tree, tree])
    assert found == pytest.approx({"(PP IN NP)": 1, "(NP NN)": 1, "(PP IN (NP NN))": 0.5}, abs=0.01)


def test_leaves_are_found_when_the_encoder_counts_them():
    found = explain("(NP (NN a) (NN b))", TreeEncoder(include_leaves=True), treebank=["(NP (NN a) (NN b))"])
    assert found == pytest.approx({"NN": 2, "(NP NN NN)": 1}, abs=0.01)


def test_craft_productions_come_back(shared):
    train, dev = (read_trees(shared / "data" / "craft" / split) for split in ("train", "dev"))
    encoder, sample = TreeEncoder(decay=0), dev[::20]
    right = total = 0
    for weights, tree in zip(explain(sample, encoder, treebank=train[::2], top=100), sample, strict=True):
        found, gold = +Counter({name: round(weight) for name, weight in weights.items()}), productions(tree)
        right, total = right + (found & gold).total(), total + found.total() + gold.total()
    assert 2 * right / total >= 0.95


def test_noise_and_zero_hold_nothing(drp):
    found = explain(np.random.default_rng(0).standard_normal((100, 512)), drp)
    assert sum(map(len, found)) < 15
    assert explain(np.zeros(512), drp) == {}
    assert explain([], drp) == []


def test_a_sentence_shows_what_the_model_parsed(drp, small_model):
    sentence = "The pilot landed the plane."
    found = explain(sentence, small_model)
    assert next(iter(found)) == "(NP DT NN)"
    assert {"(S NP VP .)", "(VP VBD NP)"} < found.keys()
    assert found == pytest.approx(explain(drp.transform([sentence])[0], drp), abs=1e-4)
    assert list(explain(sentence, drp, top=2)) == list(found)[:2]
    tagged = list(
        zip(
            ["The", "pilot", "landed", "the", "plane", "."], ["DT", "NN", "VBD", "DT", "NN", "."], strict=True
        )
    )
    assert next(iter(explain(tagged, drp))) == "(NP DT NN)"
    reduced = drp.transform([sentence], components=200)[0]
    assert next(iter(explain(reduced, drp, components=200))) == "(NP DT NN)"
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_classifiers_weights_name_what_it_learned(trees):
    encoder = TreeEncoder(dim=1024, decay=0)
    has_pp = ["(PP IN NP)" in productions(tree) for tree in trees]
    weights = LogisticRegression().fit(encoder.transform(trees), has_pp).coef_
    for sign, found in zip((1, -1), explain([weights[0], -weights[0]], encoder, treebank=trees), strict=True):
        name, weight = next(iter(found.items()))
        assert (name, np.sign(weight)) == ("(PP IN NP)", sign)


def test_vectors_come_in_any_container_and_scale(drp):
    from pyspark.ml.linalg import Vectors

    vector = drp.tree_encoder_.transform([TREE])[0].astype(np.float64)
    expected = pytest.approx(explain(vector, drp))
    assert explain(vector.tolist(), drp) == expected
    assert explain(Vectors.dense(vector), drp) == expected
    assert explain(pd.Series([vector, vector]), drp) == [expected] * 2
    assert explain(pd.Series([TREE]), drp) == [expected]
    assert explain(nltk.Tree.fromstring(TREE), drp) == expected
    assert {name: weight / 1e200 for name, weight in explain(vector * 1e200, drp).items()} == expected


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (np.ones(7), {}, "expected vectors of 512 numbers"),
        (np.ones((2, 2, 512)), {}, "expected vectors of 512 numbers"),
        (np.full(512, np.nan), {}, "NaN"),
        ([[1.0] * 512, [1.0]], {}, "differ in length"),
        (TREE[:-1], {}, "never closed"),
        (None, {}, "expected a list"),
        (TREE, {"top": 0}, "top must be"),
        (TREE, {"treebank": []}, "has no fragments"),
        (TREE, {"model": TreeEncoder()}, "no fragments to look for"),
        (TREE, {"model": SubpathEncoder(), "treebank": [TREE]}, "subpath encoder cannot be decoded"),
        (TREE, {"model": DRP()}, "not fitted"),
        (TREE, {"model": 3}, "model must be"),
        ("A cat.", {"model": TreeEncoder(), "treebank": [TREE]}, "a sentence needs a model"),
    ],
)
def test_bad_input(drp, items, options, message):
    with pytest.raises(DtkError, match=message):
        explain(items, **{"model": drp} | options)


def test_the_inventory_has_the_commonest_first_and_survives_storage(trees):
    inventory = Inventory.learn(trees, TreeEncoder(decay=0))
    counts = sum(map(productions, trees), Counter())
    names = list(map(spell, inventory.fragments()))
    assert [counts[name] for name in names] == sorted(counts.values(), reverse=True)
    assert Inventory.learn(trees[::-1], TreeEncoder(decay=0)).fragments() == inventory.fragments()
    meta, arrays = inventory.to_parts()
    assert Inventory.from_parts(meta, arrays).fragments() == inventory.fragments()
    arrays["nodes"][0, 1] = 2
    with pytest.raises(ValueError, match="do not describe fragments"):
        Inventory.from_parts(meta, arrays)
    assert not len(Inventory.learn([parse_tree(TREE)], SubpathEncoder()))


def test_the_command_reads_queries_rows_and_weights(cli, drp, small_model, store, demo_data, tmp_path):
    def printed(*arguments):
        return [json.loads(line) for line in cli("explain", *arguments, "--json").out.splitlines()]

    matrix = drp.tree_encoder_.transform(["(NP (NN rain))", TREE])
    expected = [pytest.approx(each, abs=1e-4) for each in explain(matrix, drp)]
    folder, model = store(matrix, drp), ["--model", small_model]
    np.save(tmp_path / "weights.npy", matrix)
    assert printed(TREE, *model) == [{"text": TREE, "fragments": expected[1]}]
    assert [row["fragments"] for row in printed("--weights", tmp_path / "weights.npy", *model)] == expected
    rows = printed("--vectors", folder, "--row", 1, "--row", 0, *model)
    assert rows == [{"text": f"Text {row}", "fragments": expected[row]} for row in (1, 0)]
    rows = printed("--vectors", folder, "--treebank", demo_data / "train.trees")
    assert rows[0]["fragments"] == expected[0]
    assert cli("explain", "(NP (NN rain))", *model).out == "(NP (NN rain))\n       +1  (NP NN)\n"


def test_the_command_refuses(cli, drp, small_model, store, tmp_path):
    def error(*arguments, code=1):
        return cli("explain", *arguments, "--model", small_model, code=code).err

    (tmp_path / "page.html").write_text("mine")
    assert "--overwrite" in error(TREE, "--report", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text() == "mine"
    assert "not a whole .npy file" in error("--weights", tmp_path / "page.html")
    np.save(tmp_path / "objects.npy", np.array([{}]))
    assert "not a whole .npy file" in error("--weights", tmp_path / "objects.npy")
    assert "no such file" in error("--weights", tmp_path / "none.npy")
    assert "has no row 3" in error("--vectors", store(np.ones((3, 512)), drp), "--row", 3)
    assert "seed 1, not 0" in error("--vectors", store(np.ones((3, 512)), TreeEncoder(dim=512, seed=1)))
    assert "Give one of" in error(code=2)
    assert "--row needs --vectors" in error(TREE, "--row", 0, code=2)
