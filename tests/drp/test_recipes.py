from dataclasses import dataclass, replace

import numpy as np
import pytest

from dtkspark import DRP, DtkError, FragmentVectorizer, read_vectors, search
from dtkspark.drp.contract import UNTAGGED, ParserFacts, Recipe
from dtkspark.drp.estimator import drp_of
from dtkspark.drp.readings import Readings
from dtkspark.drp.recipes import RECIPES
from dtkspark.drp.sampling import Survey
from dtkspark.drp.settings import Settings
from dtkspark.encoders.forest import FlatTrees
from dtkspark.evaluation.brackets import flat_tree
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.sentence import Sentence


@dataclass
class Counting:
    """A sentence's vector is its number of words, then that of the untagged ones."""

    settings: Settings
    tags: list
    width, basis, floats_a_row, reads_words = 2, None, 1, False

    def predict(self, sentences, out):
        out[:] = [(len(each.words), each.tags.count(UNTAGGED)) for each in sentences]
        return Tally()

    def to_parts(self):
        return {"tags": self.tags}, {}


class Flat(Counting):
    """It also parses: every sentence is one phrase of nouns."""

    phrases = frozenset({"S"})

    def tag(self, sentences):
        return [["NN"] * len(each.words) for each in sentences], Tally()

    def parse(self, sentences):
        return [flat_tree(Sentence(each.words, ["NN"] * len(each.words)), "S") for each in sentences], Tally()

    def flat_trees(self, sentences):
        facts = ParserFacts(*np.zeros((2, len(sentences)), np.int64), np.ones(len(sentences)))
        yield FlatTrees.of(self.parse(sentences)[0]), facts, Tally()

    def readings(self, sentences):
        yield slice(None), Readings.of_trees(self.parse(sentences)[0]), Tally()


def train_counting(settings, treebank, dev, checkpoint):
    survey = Survey.of(treebank, dev, settings.seed, False)
    return Counting(settings, survey.census.tags), survey.counts, survey.sample


@pytest.fixture
def counting(monkeypatch):
    recipe = Recipe(
        train_counting, lambda settings, meta, _: Counting(settings, meta["tags"]), (), needs_tagger=False
    )
    monkeypatch.setitem(RECIPES, "counting", recipe)


def test_a_new_recipe_is_one_entry_and_may_tag_for_itself(counting, train, tmp_path):
    DRP("counting", 2).fit(train[:20]).save(tmp_path / "model")
    items = ["It rained.", ["It", "rained"], [("Rain", "NN")], "(NP (DT the) (NN rain))"]
    assert DRP.load(tmp_path / "model").transform(items).tolist() == [[3, 3], [2, 2], [1, 0], [2, 0]]
    assert not list((tmp_path / "model").glob("text.*"))


def test_a_new_recipe_works_through_the_commands(counting, cli, demo_data, tmp_path):
    trees, model = demo_data / "dev.trees", tmp_path / "model"
    assert (
        "Fitted on 40 rows"
        in cli("fit", trees, "--recipe", "counting", "--dim", 2, "--no-spark", "--out", model).out
    )
    (tmp_path / "in.txt").write_text("It rained.\nGo\n")
    cli("apply", tmp_path / "in.txt", "--model", model, "--no-spark", "--out", tmp_path / "vectors")
    assert read_vectors(tmp_path / "vectors")[1].tolist() == [[3, 3], [1, 1]]
    assert (
        "Scored 40 rows"
        in cli("evaluate", trees, "--model", model, "--no-spark", "--out", tmp_path / "scores").out
    )
    assert "Trained" in DRP.load(model)._repr_html_()


def test_any_predictor_that_parses_serves_parse_count_and_search(counting, train):
    model = DRP("counting", 2).fit(train[:20]).model_
    drp = drp_of(replace(model, predictor=Flat(model.settings, model.tags)))
    texts = ["Go", "It rained"]
    assert str(drp.parse(texts)[1]) == "(S (NN It) (NN rained))"
    assert search(texts, "(S NN NN)", drp)["row"].to_pylist() == [1]
    vectorizer = FragmentVectorizer(drp).fit(texts)
    column = list(vectorizer.get_feature_names_out()).index("NN")
    assert vectorizer.transform(texts).toarray()[:, column].tolist() == [1, 2]


def test_the_table_says_which_settings_a_recipe_takes(counting, train):
    with pytest.raises(DtkError, match=r"rank applies to the linear and paper recipes only; .* for counting"):
        DRP("counting", rank=2).fit(train)
    with pytest.raises(DtkError, match="checkpoint applies to the neural recipe only"):
        DRP("counting").fit(train, checkpoint="file")
