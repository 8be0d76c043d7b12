from dataclasses import dataclass

import pytest

from dtkspark import DRP, DtkError
from dtkspark.drp.contract import UNTAGGED, Recipe
from dtkspark.drp.recipes import RECIPES
from dtkspark.drp.sampling import Survey
from dtkspark.drp.settings import Settings
from dtkspark.pipeline.steps import Tally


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


def test_the_table_says_which_settings_a_recipe_takes(counting, train):
    with pytest.raises(DtkError, match=r"rank applies to the linear and paper recipes only; .* for counting"):
        DRP("counting", rank=2).fit(train)
    with pytest.raises(DtkError, match="checkpoint applies to the neural recipe only"):
        DRP("counting").fit(train, checkpoint="file")
