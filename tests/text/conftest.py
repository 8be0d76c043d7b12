from pathlib import Path

import pytest

import dtkspark
from dtkspark.drp.saving import open_model
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.pipeline import TextPipeline


def _sentences(paths):
    lines = [line for path in paths for line in path.read_text(encoding="utf-8").splitlines()]
    trees = [parse_tree(line) for line in lines if line.startswith("(")]
    tagged = [[pair for pair in tree.pos() if pair[1] != "-NONE-"] for tree in trees]
    return [Sentence([word for word, _ in pairs], [tag for _, tag in pairs]) for pairs in tagged if pairs]


@pytest.fixture(scope="session")
def demo_sentences():
    return _sentences([Path(dtkspark.__file__).parent / "data" / "train.trees"])


@pytest.fixture(scope="session")
def demo_pipeline(demo_sentences):
    return TextPipeline.train(demo_sentences, seed=0)


@pytest.fixture(scope="session")
def craft_sentences(shared):
    folder = shared / "data" / "craft"
    return {split: _sentences(sorted((folder / split).glob("*.tree"))) for split in ("train", "dev")}


@pytest.fixture(scope="session")
def english_text():
    return open_model("en")[0].text
