"""Encoders and the DRP as scikit-learn transformers, and their summaries in a notebook."""

import pickle
import subprocess
import sys
from dataclasses import dataclass
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from dtkspark import DRP, CustomEncoder, DtkError, SmoothedTreeEncoder, StringEncoder, TreeEncoder, read_trees
from dtkspark.encoders.registry import ENCODERS
from tests.encoders.manual import code_blocks

MARKUP = "<img src=x onerror=alert(1)>"


@dataclass
class Words(CustomEncoder):
    prefix: str = ""

    def decompose(self, tree):
        return [(1.0, [self.prefix + word]) for word in tree.leaves()]


each_kind = pytest.mark.parametrize("kind", [*ENCODERS.values(), Words, DRP], ids=lambda kind: kind.__name__)


@pytest.fixture(scope="module")
def questions(demo_data):
    return pd.read_csv(demo_data / "questions-train.tsv", sep="\t")


@pytest.fixture(scope="module")
def trees(demo_data):
    return read_trees(demo_data / "questions-train.tsv", column="tree")


def make(kind, **settings):
    if kind is SmoothedTreeEncoder:
        settings["word_vectors"] = {"What": np.array([1.0, 0.0]), "Who": np.array([0.6, 0.8])}
    if kind is StringEncoder:
        settings["length"] = 1  # these few questions share hardly any three words
    return kind(**settings)


@each_kind
def test_a_pipeline_learns_and_survives_clone_and_pickle(kind, trees, questions):
    pipeline = make_pipeline(make(kind, dim=256, seed=2, normalize=True), LinearSVC(random_state=0))
    scores = pipeline.fit(trees[:84], questions.label[:84]).decision_function(trees[84:])
    assert pipeline.score(trees[84:], questions.label[84:]) > 1 / 3  # twice chance
    for twin in pickle.loads(pickle.dumps(pipeline)), clone(pipeline).fit(trees[:84], questions.label[:84]):
        np.testing.assert_allclose(twin.decision_function(trees[84:]), scores, atol=1e-5)


@each_kind
def test_settings_are_stored_as_given_and_checked_by_fit(kind, trees):
    estimator = clone(make(kind, dim=-1))
    assert estimator.set_params(seed=np.int64(7)).get_params()["seed"] == 7
    with pytest.raises(DtkError, match="dim"):
        estimator.fit(trees)
    with pytest.raises(ValueError, match="no setting size"):
        estimator.set_params(size=3)


def test_only_a_drp_needs_fitting(small_model, trees):
    assert make_pipeline(TreeEncoder(64)).transform(trees).shape == (len(trees), 64)
    check_is_fitted(drp := DRP.load(small_model))
    with pytest.raises(NotFittedError):
        check_is_fitted(clone(drp))


def test_a_fitted_drp_keeps_its_model_until_it_is_fitted_again(small_model, trees):
    drp = DRP.load(small_model).set_params(dim=32)
    assert drp.transform(trees).shape[1] == drp.tree_encoder_.dim == 512
    assert drp.fit_transform(iter(trees)).shape == (len(trees), 32)


def test_grid_search_tunes_a_drp_by_its_own_score(trees):
    search = GridSearchCV(DRP(dim=128), {"ridge": np.array([1e6, 1e-2])}, cv=2, error_score="raise").fit(
        trees
    )
    assert search.best_estimator_.ridge_ == 1e-2
    assert 0.6 < search.best_score_ < search.score(trees) <= 1


def test_columns_of_a_table_take_different_encoders(questions):
    trees, strings = TreeEncoder(32), StringEncoder(dim=16)
    both = make_column_transformer((trees, "tree"), (strings, "question"))
    expected = np.hstack([trees.transform(questions.tree), strings.transform(questions.question)])
    np.testing.assert_array_equal(both.fit_transform(questions), expected)


def test_the_documented_examples_run():
    names = {}
    for code in code_blocks("pipelines.md", "python", "scikit-learn"):
        exec(code, names)
    assert names["search"].best_params_["treeencoder__lexical"] is True
    assert names["search"].best_score_ > 0.6
    assert names["classifier"].predict(["Who painted the ceiling?"]) == ["HUM"]


@pytest.mark.slow
def test_importing_dtkspark_loads_neither_scikit_learn_nor_spark():
    code = (
        "import sys, dtkspark; dtkspark.DRP()._repr_html_(); print({'sklearn', 'pyspark'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


class Shown(HTMLParser):
    """What a browser would make of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts += [data] if data.strip() else []


def test_a_summary_puts_facts_and_changed_settings_first():
    texts = Shown(TreeEncoder(1024, normalize=True)._repr_html_()).texts
    first, rest = texts[: (fold := texts.index("Settings at their defaults"))], texts[fold:]
    assert {"TreeEncoder", "1,024 float32 numbers, 4 KB", "the normalised tree kernel", "dim"} <= set(first)
    assert "decay" in rest and "decay" not in first


def test_a_summary_of_a_drp_tells_its_state(small_model):
    assert "not fitted" in Shown(DRP()._repr_html_()).texts
    fitted = " ".join(Shown(DRP.load(small_model)._repr_html_()).texts)
    assert "not fitted" not in fitted and "300" in fitted


@pytest.mark.parametrize(
    "estimator",
    [
        Words(prefix=MARKUP),
        TreeEncoder(composition=MARKUP),
        SmoothedTreeEncoder(head_rules=MARKUP),
        DRP(MARKUP),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_markup_in_a_setting_stays_text(estimator):
    for html in estimator._repr_html_(), estimator_html_repr(make_pipeline(estimator, LinearSVC())):
        shown = Shown(html)
        assert "img" not in shown.tags
        assert any(MARKUP in text for text in shown.texts)


def test_markup_in_a_treebank_stays_text():
    drp = DRP(dim=16, ridge=1.0).fit(["(<b> (<i>x a) (<u> b))", "(<b> (<u> b))"])
    assert not {"b", "i", "u"} & Shown(drp._repr_html_()).tags


def test_a_column_transformer_may_pass_a_table_of_one_column_and_ask_for_names():
    frame, encoder = pd.DataFrame({"tree": ["(NP (DT a) (NN b))"], "other": [1]}), TreeEncoder(dim=4)
    columns = make_column_transformer((encoder, ["tree"]))
    np.testing.assert_array_equal(columns.fit_transform(frame), encoder.transform(frame.tree))
    assert columns.get_feature_names_out()[-1] == "treeencoder__treeencoder3"
    assert encoder in {TreeEncoder(dim=4)}
