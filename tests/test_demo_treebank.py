"""The bundled treebank is well formed, as judged by a reader other than ours."""

import re
from importlib.resources import files

import pytest
from nltk import Tree

SIZES = {"train": 300, "dev": 40, "test": 60}
PHRASES = set(
    re.findall(
        r"\S+",
        """S SBAR SBARQ SINV SQ ADJP ADVP CONJP FRAG INTJ LST NAC NP NX PP PRN PRT QP RRC UCP VP
        WHADJP WHADVP WHNP WHPP X""",
    )
)
TAGS = set(
    re.findall(
        r"\S+",
        """CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH
        VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB # $ . , : `` '' -LRB- -RRB-""",
    )
)


def lines(split):
    return (files("dtkspark") / "data" / f"{split}.trees").read_text(encoding="utf-8").splitlines()


def trees(split):
    return [Tree.fromstring(line) for line in lines(split)[1:]]


@pytest.mark.parametrize("split", SIZES)
def test_first_line_says_who_labelled_it(split):
    header = lines(split)[0]
    assert header.startswith("#") and "model-written" in header and "model-labelled" in header


@pytest.mark.parametrize("split", SIZES)
def test_penn_labels_and_one_word_per_tag(split):
    parsed = trees(split)
    assert len(parsed) == SIZES[split]
    for tree in parsed:
        assert 4 <= len(tree.leaves()) <= 25, tree
        for node in tree.subtrees():
            if any(isinstance(child, str) for child in node):
                assert node.label() in TAGS and len(node) == 1, tree
            else:
                assert node.label() in PHRASES and len(node) > 0, tree


def test_no_sentence_occurs_twice_within_or_across_splits():
    sentences = [" ".join(tree.leaves()).lower() for split in SIZES for tree in trees(split)]
    assert len(set(sentences)) == len(sentences)


@pytest.mark.parametrize("split", ["dev", "test"])
def test_held_out_tags_occur_in_training(split):
    def tags(name):
        return {tag for tree in trees(name) for _, tag in tree.pos()}

    assert tags(split) <= tags("train")
