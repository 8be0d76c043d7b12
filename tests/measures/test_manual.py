"""The examples and tables of the pages on queries and measures."""

import re
from pathlib import Path

import pytest

from dtkspark import DRP, Tregex, measure, search
from dtkspark.measures.definitions import SETS
from dtkspark.measures.measuring import Measures
from tests.encoders.manual import code_blocks

DOCS = Path(__file__).parents[2] / "docs"
[RECIPES] = code_blocks("queries.md", "tregex")


def run(page):
    names = {}
    for code in code_blocks(page, "python"):
        exec(code, names)
    return names


@pytest.mark.parametrize(("examples", "name", "pattern"), re.findall(r"# (.*)\n(\w+) = (.*)", RECIPES))
def test_a_recipe_finds_what_it_shows(examples, name, pattern):
    texts = [re.sub("[«»]", "", examples), "The mayor has closed the road, and she is leaving it."]
    found = search(texts, Tregex(pattern), "en", each_match=True, split_sentences=True)
    assert found["match"].to_pylist() == re.findall("«(.*?)»", examples)


def test_the_pages_pattern_files_count(tmp_path):
    [own] = code_blocks("measures.md", "tregex")
    (tmp_path / "own").write_text(RECIPES + own + "words = /[\\p{L}\\p{N}]/ !< __", "utf-8")
    text = "Perhaps the town bridge was sort of closed."
    [row] = measure([text], model="en", patterns=tmp_path / "own").to_pylist()
    assert (len(row), row["compounds"], row["hedges"], row["words"]) == (14, 1, 2, 8)


def test_the_examples_give_what_they_say():
    names = run("queries.md")
    assert names["lines"]["match"].to_pylist() == ["who built it", "you wrote"]
    assert (names["match"].tree.span(), names["match"].named["quality"].text()) == ((4, 7), "old")
    names = run("measures.md")
    assert names["table"].select(["W", "MLS", "DC/C"]).to_pylist()[0] == {"W": 10, "MLS": 5, "DC/C": 1 / 3}
    assert names["is_kept"].tolist() == [True, False] and names["own"]["because"].to_pylist() == [1, 0]


def test_each_measure_and_each_label_is_defined():
    defined = re.findall(r"(?m)^\| `([^`]+)` \|", (DOCS / "measures.md").read_text("utf-8"))
    assert defined[:97] == Measures(SETS).names
    model, labels = DRP.pretrained().model_, (DOCS / "queries.md").read_text("utf-8").split("## Labels")[1]
    assert {*model.tags, *model.parser.phrases} <= set(re.findall("`([^`]+)`", labels))
