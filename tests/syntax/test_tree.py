import pickle
import random
from xml.etree import ElementTree

import nltk
import pytest

from dtkspark import DRP
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.tree import WORD, Tree, from_nltk
from tests.tregex.generating import random_tree


@pytest.mark.parametrize("seed", range(20))
def test_a_tree_answers_as_nltks_does(seed):
    tree = random_tree(random.Random(seed))
    theirs = nltk.Tree.fromstring(str(tree))
    assert tree.to_nltk() == theirs and from_nltk(theirs) == tree
    assert (tree.label(), tree.height()) == (theirs.label(), theirs.height())
    assert [each.to_nltk() for each in tree.children()] == list(theirs)
    assert [each.to_nltk() for each in tree.subtrees()] == list(theirs.subtrees())
    assert len(list(tree.subtrees("NP"))) == len(list(theirs.subtrees(lambda each: each.label() == "NP")))
    for each in tree.subtrees():
        assert tree.leaves()[slice(*each.span())] == each.leaves()


def test_a_phrase_knows_its_text_as_it_was_written():
    sentence = "We  can’t see the  old mill (yet)."
    [tree] = pickle.loads(pickle.dumps(DRP.pretrained("en").parse([sentence])))
    [phrase] = [each for each in tree.subtrees("NP") if each.leaves() == ["the", "old", "mill"]]
    assert (tree.text(), phrase.text(), phrase.span()) == (sentence, "the  old mill", (4, 7))
    assert phrase.children()[1].places() == [(19, 22)]
    given = parse_tree(str(phrase))
    assert (given.text(), given.places()) == ("the old mill", None)


@pytest.mark.parametrize("word", ["\\", "C:\\", "\\\\", "a\\b"])
def test_nltk_reads_a_word_with_a_backslash(word):
    tree = Tree([word, "SYM", "a", "NN", "NP"], [WORD, 1, WORD, 1, 2])
    assert nltk.Tree.fromstring(str(tree)).leaves() == [word, "a"] and parse_tree(str(tree)) == tree


def test_a_notebook_gets_a_drawing_in_which_text_stays_text():
    drawing = ElementTree.fromstring(parse_tree("(NP (DT <b>) (NN &amp;))")._repr_html_())
    assert [each.text for each in drawing.iter("text")] == ["<b>", "DT", "&amp;", "NN", "NP"]
    assert parse_tree("(NP" + " (NN a)" * 2000 + ")")._repr_html_() is None
