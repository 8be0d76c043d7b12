from concurrent.futures import ThreadPoolExecutor

import pytest

from dtkspark import DtkError, read_trees
from dtkspark.evaluation.brackets import bracket_scores
from dtkspark.research.baseline import parser as parser_module
from dtkspark.research.baseline.parser import Parser
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.sentence import Sentence

HIGH = "(S (VP (VB eat) (NP (NN rice)) (PP (IN with) (NP (NN forks)))))"
LOW = "(S (VP (VB eat) (NP (NP (NN rice)) (PP (IN of) (NP (NN Asia))))))"


@pytest.fixture(scope="module")
def parser(demo_data):
    return Parser.train(read_trees(demo_data / "train.trees"), words=False)


@pytest.fixture(scope="module")
def unseen(demo_data):
    return read_trees(demo_data / "test.trees")


@pytest.mark.parametrize("words", [False, True])
def test_unseen_sentences_are_parsed_well_and_alike_in_threads(demo_data, unseen, words):
    parser = Parser.train(read_trees(demo_data / "train.trees"), words=words)
    sentences = list(map(Sentence.of, unseen))
    parses = list(map(parser.parse, sentences))
    assert all(Sentence.of(tree) == each for tree, each in zip(parses, sentences, strict=True) if tree)
    assert bracket_scores(unseen, parses)["f1"] > 0.7
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(parser.parse, sentences)) == parses


def test_only_the_parser_with_words_can_attach_by_the_preposition():
    high, low = parse_tree(HIGH), parse_tree(LOW)
    wrong = parse_tree(HIGH.replace("with", "of").replace("forks", "Asia"))
    for words, expected in (False, wrong), (True, low):
        parser = Parser.train([high] * 60 + [low] * 40, words=words)
        assert [parser.parse(Sentence.of(tree)) for tree in (high, low)] == [high, expected]


def test_unknown_tags_stay_in_the_tree(parser):
    sentence = Sentence(["The", "blorp", "fell", "."], ["DT", "NEW", "VBD", "."])
    assert str(parser.parse(sentence)) == "(S (NP (DT The) (NEW blorp)) (VP (VBD fell)) (. .))"


def test_a_sentence_too_long_for_the_chart_is_parsed_in_pieces(parser, unseen, monkeypatch):
    sentence = Sentence(*map(list, zip(*(pair for tree in unseen[:9] for pair in tree.pos()), strict=True)))
    monkeypatch.setattr(parser_module, "CHART_BYTES", 2**17)
    assert parser.longest < len(sentence.tags) / 2
    tree = parser.parse(sentence)
    assert Sentence.of(tree) == sentence
    assert parse_tree(str(tree)) == tree


def test_the_fallback_is_flat_under_the_commonest_root(parser):
    assert str(parser.fallback(Sentence(["a", "b"], ["X", "Y"]))) == "(S (X a) (Y b))"


def test_trees_with_empty_brackets_and_untagged_words_can_be_learned():
    parser = Parser.train([parse_tree("(S (NP) (VP go (NP (NN home))))"), parse_tree("(A (B))")], words=True)
    assert str(parser.parse(Sentence(["go", "home"], ["VP", "NN"]))) == "(S (VP (VP go) (NP (NN home))))"


def test_a_treebank_without_phrases_is_refused():
    with pytest.raises(DtkError, match="nothing to learn"):
        Parser.train([parse_tree("(NN rain)")], words=False)
